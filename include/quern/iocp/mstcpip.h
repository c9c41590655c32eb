/* TCP's control codes for WSAIoctl. */
#ifndef QUERN_IOCP_MSTCPIP_H
#define QUERN_IOCP_MSTCPIP_H

#include "winsock2.h"

#define SIO_KEEPALIVE_VALS 0x98000004u
#define SIO_LOOPBACK_FAST_PATH 0x98000010u /* Refused, as by Windows 7. Programs expect that. */

struct tcp_keepalive {
    ULONG onoff;
    ULONG keepalivetime;
    ULONG keepaliveinterval;
};

#endif
