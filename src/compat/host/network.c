/* The network stack's counters. */
#include "compat/status.h"

#include <iphlpapi.h>
#include <ws2tcpip.h>

/* Reads the first numbers of the row of /proc/net/snmp that has this label. */
static ULONG read_row(const char *label, uint64_t *numbers, size_t count) {
    FILE *file = fopen("/proc/net/snmp", "re");
    char line[512];
    size_t found = 0, length = strlen(label);
    while (file && found == 0 && fgets(line, sizeof line, file)) {
        char *at = line + length, *end;
        for (; strncmp(line, label, length) == 0 && found < count; found++, at = end) {
            numbers[found] = strtoull(at, &end, 10);
            if (end == at)
                break;
        }
    }
    if (file)
        fclose(file);
    return found == count ? NO_ERROR : ERROR_NOT_SUPPORTED;
}

/* The system's columns are those of the MIB, as Windows's fields are. */
ULONG GetTcpStatisticsEx2(PMIB_TCPSTATS2 statistics, ULONG family) {
    uint64_t row[14];
    ULONG error = statistics && (family == AF_INET || family == AF_INET6)
                      ? read_row("Tcp:", row, ARRAYSIZE(row))
                      : ERROR_INVALID_PARAMETER;
    if (error == NO_ERROR)
        *statistics = (MIB_TCPSTATS2){(DWORD)row[0],  (DWORD)row[1], (DWORD)row[2], (DWORD)row[3],
                                      (DWORD)row[4],  (DWORD)row[5], (DWORD)row[6], (DWORD)row[7],
                                      (DWORD)row[8],  row[9],        row[10],       (DWORD)row[11],
                                      (DWORD)row[12], (DWORD)row[13]};
    return error;
}

ULONG GetTcpStatisticsEx(PMIB_TCPSTATS statistics, ULONG family) {
    MIB_TCPSTATS2 wide;
    ULONG error = GetTcpStatisticsEx2(statistics ? &wide : NULL, family);
    if (error == NO_ERROR)
        *statistics = (MIB_TCPSTATS){
            wide.RtoAlgorithm,  wide.dwRtoMin,          wide.dwRtoMax,           wide.dwMaxConn,
            wide.dwActiveOpens, wide.dwPassiveOpens,    wide.dwAttemptFails,     wide.dwEstabResets,
            wide.dwCurrEstab,   (DWORD)wide.dw64InSegs, (DWORD)wide.dw64OutSegs, wide.dwRetransSegs,
            wide.dwInErrs,      wide.dwOutRsts};
    return error;
}

ULONG GetUdpStatisticsEx2(PMIB_UDPSTATS2 statistics, ULONG family) {
    uint64_t row[4];
    ULONG error = family == AF_INET6                ? ERROR_NOT_SUPPORTED
                  : statistics && family == AF_INET ? read_row("Udp:", row, ARRAYSIZE(row))
                                                    : ERROR_INVALID_PARAMETER;
    if (error == NO_ERROR)
        *statistics = (MIB_UDPSTATS2){row[0], (DWORD)row[1], (DWORD)row[2], row[3]};
    return error;
}

ULONG GetUdpStatisticsEx(PMIB_UDPSTATS statistics, ULONG family) {
    MIB_UDPSTATS2 wide;
    ULONG error = GetUdpStatisticsEx2(statistics ? &wide : NULL, family);
    if (error == NO_ERROR)
        *statistics = (MIB_UDPSTATS){(DWORD)wide.dw64InDatagrams, wide.dwNoPorts, wide.dwInErrors,
                                     (DWORD)wide.dw64OutDatagrams};
    return error;
}

/* Programs look these up when they start, and give up if one is absent. */
#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters,readability-non-const-parameter) */

ULONG GetTcpTable(PMIB_TCPTABLE table, PULONG size, BOOL sorted) {
    return ERROR_NOT_SUPPORTED;
}

ULONG GetTcp6Table(PMIB_TCP6TABLE table, PULONG size, BOOL sorted) {
    return ERROR_NOT_SUPPORTED;
}

ULONG GetPerTcpConnectionEStats(PMIB_TCPROW row, TCP_ESTATS_TYPE type, ...) {
    return ERROR_NOT_SUPPORTED;
}

ULONG SetPerTcpConnectionEStats(PMIB_TCPROW row, TCP_ESTATS_TYPE type, ...) {
    return ERROR_NOT_SUPPORTED;
}

ULONG GetPerTcp6ConnectionEStats(PMIB_TCP6ROW row, TCP_ESTATS_TYPE type, ...) {
    return ERROR_NOT_SUPPORTED;
}

ULONG SetPerTcp6ConnectionEStats(PMIB_TCP6ROW row, TCP_ESTATS_TYPE type, ...) {
    return ERROR_NOT_SUPPORTED;
}

int WSASetUdpSendMessageSize(SOCKET handle, DWORD size) {
    return compat_winsock_result(STATUS_OF(WSAENOPROTOOPT));
}

int WSASetUdpRecvMaxCoalescedSize(SOCKET handle, DWORD size) {
    return compat_winsock_result(STATUS_OF(WSAENOPROTOOPT));
}
/* NOLINTEND(misc-unused-parameters,readability-non-const-parameter) */
