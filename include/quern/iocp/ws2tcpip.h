/* Name lookup. Its errors are Winsock's. */
#ifndef QUERN_IOCP_WS2TCPIP_H
#define QUERN_IOCP_WS2TCPIP_H

#include "winsock2.h"

typedef struct addrinfo ADDRINFO, ADDRINFOA, ADDRINFOT, *PADDRINFOA, *LPADDRINFO;

QUERN_IOCP_BSD(int, getaddrinfo, const char *host, const char *service,
               const struct addrinfo *hints, struct addrinfo **found);
QUERN_IOCP_BSD(int, getnameinfo, const struct sockaddr *address, int size, char *host,
               DWORD host_size, char *service, DWORD service_size, int flags);
QUERN_IOCP_API char *gai_strerrorA(int error);

#ifndef QUERN_IOCP_BUILDING
#define GetAddrInfo getaddrinfo
#define GetAddrInfoA getaddrinfo
#define GetNameInfo getnameinfo
#define GetNameInfoA getnameinfo
#define FreeAddrInfo freeaddrinfo
#define FreeAddrInfoA freeaddrinfo
#define InetPton inet_pton
#define InetPtonA inet_pton
#define InetNtop inet_ntop
#define InetNtopA inet_ntop
#define gai_strerror gai_strerrorA
#undef EAI_AGAIN
#define EAI_AGAIN WSATRY_AGAIN
#undef EAI_BADFLAGS
#define EAI_BADFLAGS WSAEINVAL
#undef EAI_FAIL
#define EAI_FAIL WSANO_RECOVERY
#undef EAI_FAMILY
#define EAI_FAMILY WSAEAFNOSUPPORT
#undef EAI_MEMORY
#define EAI_MEMORY WSA_NOT_ENOUGH_MEMORY
#undef EAI_NODATA
#define EAI_NODATA WSAHOST_NOT_FOUND
#undef EAI_NONAME
#define EAI_NONAME WSAHOST_NOT_FOUND
#undef EAI_SERVICE
#define EAI_SERVICE WSATYPE_NOT_FOUND
#undef EAI_SOCKTYPE
#define EAI_SOCKTYPE WSAESOCKTNOSUPPORT
#endif

#endif
