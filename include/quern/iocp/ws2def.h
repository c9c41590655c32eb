/* Addresses, and the names that Winsock shares with the C library.
 *
 * Constants and layouts are the system's. The calls that have a namesake there are exported as
 * quern_iocp_NAME. Where it can, this header hides the system's declaration and gives its own an
 * assembler name, so that a method called `send`, or std::bind, is left alone. If the system's
 * headers came first, the names have to be macros. */
#ifndef QUERN_IOCP_WS2DEF_H
#define QUERN_IOCP_WS2DEF_H

#include "windef.h"

#include <sys/select.h>
#include <sys/time.h>
#include <sys/types.h>

#if defined(__linux__) && !defined(SOL_SOCKET) && !defined(QUERN_IOCP_BUILDING)
#define QUERN_IOCP_HIDES_SYSTEM
#define accept quern_iocp_system_accept
#define bind quern_iocp_system_bind
#define connect quern_iocp_system_connect
#define getaddrinfo quern_iocp_system_getaddrinfo
#define gethostbyname quern_iocp_system_gethostbyname
#define getnameinfo quern_iocp_system_getnameinfo
#define getpeername quern_iocp_system_getpeername
#define getsockname quern_iocp_system_getsockname
#define getsockopt quern_iocp_system_getsockopt
#define inet_ntoa quern_iocp_system_inet_ntoa
#define listen quern_iocp_system_listen
#define recv quern_iocp_system_recv
#define recvfrom quern_iocp_system_recvfrom
#define send quern_iocp_system_send
#define sendto quern_iocp_system_sendto
#define setsockopt quern_iocp_system_setsockopt
#define shutdown quern_iocp_system_shutdown
#define socket quern_iocp_system_socket
#endif

/* These give the members of glibc's in6_addr the names that they have on Windows. */
#if defined(__GLIBC__) && !defined(_NETINET_IN_H) && !defined(QUERN_IOCP_BUILDING)
#define __in6_u u
#define __u6_addr8 Byte
#define __u6_addr16 Word
#endif

#include <arpa/inet.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#ifdef __sun
#include <sys/filio.h>
#endif
#ifdef __GLIBC__
/* All of unistd.h would take many short names from the program. */
EXTERN_C int gethostname(char *name, size_t size) __THROW; /* NOLINT */
#else
#include <unistd.h>
#endif

#ifndef QUERN_IOCP_BUILDING
#undef accept
#undef bind
#undef connect
#undef getaddrinfo
#undef gethostbyname
#undef getnameinfo
#undef getpeername
#undef getsockname
#undef getsockopt
#undef inet_ntoa
#undef listen
#undef recv
#undef recvfrom
#undef send
#undef sendto
#undef setsockopt
#undef shutdown
#undef socket
#endif

#ifdef QUERN_IOCP_HIDES_SYSTEM
#define QUERN_IOCP_BSD(type, name, ...)                                                            \
    QUERN_IOCP_API type name(__VA_ARGS__) __asm__("quern_iocp_" #name)
#else
#define QUERN_IOCP_BSD(type, name, ...) QUERN_IOCP_API type quern_iocp_##name(__VA_ARGS__)
#endif

#if !defined(QUERN_IOCP_HIDES_SYSTEM) && !defined(QUERN_IOCP_BUILDING)
#ifdef __cplusplus
#include <functional>
extern "C++" {
namespace std {
template <typename... Values>
auto quern_iocp_bind(Values &&...values) -> decltype(std::bind(std::forward<Values>(values)...)) {
    return std::bind(std::forward<Values>(values)...);
}
} // namespace std
}
#endif
#define accept quern_iocp_accept
#define bind quern_iocp_bind
#define connect quern_iocp_connect
#define getaddrinfo quern_iocp_getaddrinfo
#define gethostbyname quern_iocp_gethostbyname
#define getnameinfo quern_iocp_getnameinfo
#define getpeername quern_iocp_getpeername
#define getsockname quern_iocp_getsockname
#define getsockopt quern_iocp_getsockopt
#define inet_ntoa quern_iocp_inet_ntoa
#define listen quern_iocp_listen
#define recv quern_iocp_recv
#define recvfrom quern_iocp_recvfrom
#define send quern_iocp_send
#define sendto quern_iocp_sendto
#define setsockopt quern_iocp_setsockopt
#define shutdown quern_iocp_shutdown
#define socket quern_iocp_socket
#endif

typedef UINT_PTR SOCKET;

struct quern_iocp_linger {
    USHORT l_onoff;
    USHORT l_linger;
};

#ifndef QUERN_IOCP_BUILDING
#define linger quern_iocp_linger
#define u_long ULONG
#define socklen_t INT

/* illumos has S_un already. */
#ifndef s_addr
struct quern_iocp_in_addr {
    __extension__ union {
        ULONG s_addr;
        union {
            struct {
                UCHAR s_b1, s_b2, s_b3, s_b4;
            } S_un_b;
            struct {
                USHORT s_w1, s_w2;
            } S_un_w;
            ULONG S_addr;
        } S_un;
    };
};

struct quern_iocp_sockaddr_in {
#ifdef SIN6_LEN
    UCHAR sin_len;
#endif
    sa_family_t sin_family;
    USHORT sin_port;
    struct quern_iocp_in_addr sin_addr;
    CHAR sin_zero[8];
};

struct quern_iocp_ip_mreq {
    struct quern_iocp_in_addr imr_multiaddr, imr_interface;
};
#define ip_mreq quern_iocp_ip_mreq
#define in_addr quern_iocp_in_addr
#define sockaddr_in quern_iocp_sockaddr_in
#endif
#endif

typedef sa_family_t ADDRESS_FAMILY;
typedef struct quern_iocp_linger LINGER, *PLINGER, *LPLINGER;
typedef struct in_addr IN_ADDR, *PIN_ADDR, *LPIN_ADDR;
typedef struct in6_addr IN6_ADDR, *PIN6_ADDR;
typedef struct sockaddr SOCKADDR, *PSOCKADDR, *LPSOCKADDR;
typedef struct sockaddr_in SOCKADDR_IN, *PSOCKADDR_IN, *LPSOCKADDR_IN;
typedef struct sockaddr_in6 SOCKADDR_IN6, *PSOCKADDR_IN6, *LPSOCKADDR_IN6;
typedef struct sockaddr_storage SOCKADDR_STORAGE, *PSOCKADDR_STORAGE, *LPSOCKADDR_STORAGE;
typedef struct hostent HOSTENT, *PHOSTENT, *LPHOSTENT;
typedef struct timeval TIMEVAL, *PTIMEVAL, *LPTIMEVAL;

typedef union _SOCKADDR_INET {
    SOCKADDR_IN Ipv4;
    SOCKADDR_IN6 Ipv6;
#ifndef SIN6_LEN /* There the family is not first. */
    ADDRESS_FAMILY si_family;
#endif
} SOCKADDR_INET, *PSOCKADDR_INET;

typedef struct ip_mreq IP_MREQ, *PIP_MREQ;
typedef struct ipv6_mreq IPV6_MREQ, *PIPV6_MREQ;

#define ADDR_ANY INADDR_ANY

#if defined(QUERN_PORT) && !defined(htonll) && !defined(__sun)
#if __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__
#define htonll(number) ((UINT64)(number))
#else
#define htonll __builtin_bswap64
#endif
#define ntohll htonll
#endif

#endif
