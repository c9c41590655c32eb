/* The types of Hyper-V sockets. Making one fails with WSAEAFNOSUPPORT. */
#ifndef QUERN_IOCP_HVSOCKET_H
#define QUERN_IOCP_HVSOCKET_H

#include "winsock2.h"

#define AF_HYPERV 34
#define HV_PROTOCOL_RAW 1

typedef struct _SOCKADDR_HV {
    ADDRESS_FAMILY Family;
    USHORT Reserved;
    GUID VmId, ServiceId;
} SOCKADDR_HV, *PSOCKADDR_HV;

__attribute__((unused)) static const GUID HV_GUID_VSOCK_TEMPLATE = {
    0, 0xFACB, 0x11E6, {0xBD, 0x58, 0x64, 0x00, 0x6A, 0x79, 0x86, 0xD3}};

#endif
