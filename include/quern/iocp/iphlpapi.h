/* Counters of the network stack. They come from /proc, and cover both families for TCP. The
 * tables of connections and their extended statistics give ERROR_NOT_SUPPORTED. */
#ifndef QUERN_IOCP_IPHLPAPI_H
#define QUERN_IOCP_IPHLPAPI_H

#include "tcpestats.h"
#include "winsock2.h"

typedef struct {
    DWORD dwRtoAlgorithm, dwRtoMin, dwRtoMax, dwMaxConn, dwActiveOpens, dwPassiveOpens,
        dwAttemptFails, dwEstabResets, dwCurrEstab, dwInSegs, dwOutSegs, dwRetransSegs, dwInErrs,
        dwOutRsts;
} MIB_TCPSTATS, *PMIB_TCPSTATS;

typedef struct {
    DWORD RtoAlgorithm, dwRtoMin, dwRtoMax, dwMaxConn, dwActiveOpens, dwPassiveOpens,
        dwAttemptFails, dwEstabResets, dwCurrEstab;
    DWORD64 dw64InSegs, dw64OutSegs;
    DWORD dwRetransSegs, dwInErrs, dwOutRsts;
} MIB_TCPSTATS2, *PMIB_TCPSTATS2;

typedef struct {
    DWORD dwInDatagrams, dwNoPorts, dwInErrors, dwOutDatagrams;
} MIB_UDPSTATS, *PMIB_UDPSTATS;

typedef struct {
    DWORD64 dw64InDatagrams;
    DWORD dwNoPorts, dwInErrors;
    DWORD64 dw64OutDatagrams;
} MIB_UDPSTATS2, *PMIB_UDPSTATS2;

QUERN_IOCP_API ULONG GetTcpStatisticsEx(PMIB_TCPSTATS statistics, ULONG family);
QUERN_IOCP_API ULONG GetTcpStatisticsEx2(PMIB_TCPSTATS2 statistics, ULONG family);
QUERN_IOCP_API ULONG GetUdpStatisticsEx(PMIB_UDPSTATS statistics, ULONG family);
QUERN_IOCP_API ULONG GetUdpStatisticsEx2(PMIB_UDPSTATS2 statistics, ULONG family);
#define GetTcpStatistics(statistics) GetTcpStatisticsEx(statistics, AF_INET)
#define GetUdpStatistics(statistics) GetUdpStatisticsEx(statistics, AF_INET)

typedef enum {
    MIB_TCP_STATE_CLOSED = 1,
    MIB_TCP_STATE_LISTEN,
    MIB_TCP_STATE_SYN_SENT,
    MIB_TCP_STATE_SYN_RCVD,
    MIB_TCP_STATE_ESTAB,
    MIB_TCP_STATE_FIN_WAIT1,
    MIB_TCP_STATE_FIN_WAIT2,
    MIB_TCP_STATE_CLOSE_WAIT,
    MIB_TCP_STATE_CLOSING,
    MIB_TCP_STATE_LAST_ACK,
    MIB_TCP_STATE_TIME_WAIT,
    MIB_TCP_STATE_DELETE_TCB
} MIB_TCP_STATE;

typedef struct {
    __extension__ union {
        DWORD dwState;
        MIB_TCP_STATE State;
    };
    DWORD dwLocalAddr, dwLocalPort, dwRemoteAddr, dwRemotePort;
} MIB_TCPROW, *PMIB_TCPROW;

typedef struct {
    MIB_TCP_STATE State;
    IN6_ADDR LocalAddr;
    DWORD dwLocalScopeId, dwLocalPort;
    IN6_ADDR RemoteAddr;
    DWORD dwRemoteScopeId, dwRemotePort;
} MIB_TCP6ROW, *PMIB_TCP6ROW;

typedef struct {
    DWORD dwNumEntries;
    MIB_TCPROW table[ANYSIZE_ARRAY];
} MIB_TCPTABLE, *PMIB_TCPTABLE;

typedef struct {
    DWORD dwNumEntries;
    MIB_TCP6ROW table[ANYSIZE_ARRAY];
} MIB_TCP6TABLE, *PMIB_TCP6TABLE;

QUERN_IOCP_API ULONG GetTcpTable(PMIB_TCPTABLE table, PULONG size, BOOL sorted);
QUERN_IOCP_API ULONG GetTcp6Table(PMIB_TCP6TABLE table, PULONG size, BOOL sorted);
QUERN_IOCP_API ULONG GetPerTcpConnectionEStats(PMIB_TCPROW row, TCP_ESTATS_TYPE type, ...);
QUERN_IOCP_API ULONG SetPerTcpConnectionEStats(PMIB_TCPROW row, TCP_ESTATS_TYPE type, ...);
QUERN_IOCP_API ULONG GetPerTcp6ConnectionEStats(PMIB_TCP6ROW row, TCP_ESTATS_TYPE type, ...);
QUERN_IOCP_API ULONG SetPerTcp6ConnectionEStats(PMIB_TCP6ROW row, TCP_ESTATS_TYPE type, ...);

typedef struct _IP_ADDR_STRING {
    struct _IP_ADDR_STRING *Next;
    struct {
        char String[16];
    } IpAddress, IpMask;
} IP_ADDR_STRING, *PIP_ADDR_STRING;

/* There is one for each IPv4 address that is not of the loopback. */
typedef struct _IP_ADAPTER_INFO {
    struct _IP_ADAPTER_INFO *Next;
    char AdapterName[260], Description[132];
    UINT AddressLength;
    BYTE Address[8];
    DWORD Index;
    IP_ADDR_STRING IpAddressList;
} IP_ADAPTER_INFO, *PIP_ADAPTER_INFO;

typedef struct _MIB_IFROW {
    DWORD dwIndex, dwInOctets, dwOutOctets;
} MIB_IFROW, *PMIB_IFROW;

QUERN_IOCP_API ULONG GetAdaptersInfo(PIP_ADAPTER_INFO adapters, PULONG size);
QUERN_IOCP_API ULONG GetIfEntry(PMIB_IFROW row);

#endif
