/* Name lookup. Its errors are Winsock's. */
#ifndef QUERN_IOCP_WS2TCPIP_H
#define QUERN_IOCP_WS2TCPIP_H

#include "winsock2.h"

typedef struct addrinfo ADDRINFO, ADDRINFOA, *PADDRINFOA, *LPADDRINFO;

typedef struct addrinfoW {
    int ai_flags, ai_family, ai_socktype, ai_protocol;
    size_t ai_addrlen;
    PWSTR ai_canonname;
    struct sockaddr *ai_addr;
    struct addrinfoW *ai_next;
} ADDRINFOW, *PADDRINFOW;
typedef QUERN_IOCP_AW(ADDRINFO) ADDRINFOT, *PADDRINFOT;

QUERN_IOCP_BSD(int, getaddrinfo, const char *host, const char *service,
               const struct addrinfo *hints, struct addrinfo **found);
QUERN_IOCP_BSD(int, getnameinfo, const struct sockaddr *address, int size, char *host,
               DWORD host_size, char *service, DWORD service_size, int flags);
QUERN_IOCP_API char *gai_strerrorA(int error);
QUERN_IOCP_API WCHAR *gai_strerrorW(int error);
QUERN_IOCP_API int GetAddrInfoW(PCWSTR host, PCWSTR service, const ADDRINFOW *hints,
                                PADDRINFOW *found);
QUERN_IOCP_API void FreeAddrInfoW(PADDRINFOW found);
QUERN_IOCP_API int GetNameInfoW(const struct sockaddr *address, int size, PWSTR host,
                                DWORD host_size, PWSTR service, DWORD service_size, int flags);
QUERN_IOCP_API int InetPtonW(int family, PCWSTR text, PVOID address);
QUERN_IOCP_API PCWSTR InetNtopW(int family, const void *address, PWSTR text, size_t size);

/* UDP offload, which fails with WSAENOPROTOOPT. */
QUERN_IOCP_API int WSASetUdpSendMessageSize(SOCKET handle, DWORD size);
QUERN_IOCP_API int WSASetUdpRecvMaxCoalescedSize(SOCKET handle, DWORD size);

typedef int (*LPFN_GETADDRINFO)(PCSTR host, PCSTR service, const ADDRINFOA *hints,
                                PADDRINFOA *found);
typedef void (*LPFN_FREEADDRINFO)(PADDRINFOA found);

#ifndef QUERN_IOCP_BUILDING
#define GetAddrInfo QUERN_IOCP_AW(GetAddrInfo)
#define GetAddrInfoA getaddrinfo
#define GetNameInfo QUERN_IOCP_AW(GetNameInfo)
#define GetNameInfoA getnameinfo
#define FreeAddrInfo QUERN_IOCP_AW(FreeAddrInfo)
#define FreeAddrInfoA freeaddrinfo
#define InetPton QUERN_IOCP_AW(InetPton)
#define InetPtonA inet_pton
#define InetNtop QUERN_IOCP_AW(InetNtop)
#define InetNtopA inet_ntop
#define gai_strerror QUERN_IOCP_AW(gai_strerror)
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
