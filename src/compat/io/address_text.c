/* Socket addresses as text, with their ports. */
#include "compat/crt/wide.h"
#include "compat/io/socket.h"

#include <ws2tcpip.h>

enum {
    TEXT_SIZE = sizeof "[%4294967295]:65535" + INET6_ADDRSTRLEN
};

static NTSTATUS format(const struct sockaddr *given, DWORD size, const void *provider,
                       char text[TEXT_SIZE]) {
    if (!given || size < sizeof(struct sockaddr_in))
        return STATUS_ACCESS_VIOLATION;
    if (provider || (given->sa_family != AF_INET && given->sa_family != AF_INET6))
        return STATUS_INVALID_PARAMETER;
    if (size < compat_address_size(given->sa_family))
        return STATUS_ACCESS_VIOLATION;
    quern_address address = compat_address_to_native(given);
    char host[INET6_ADDRSTRLEN], scope[12] = "", port[8] = "";
    bool has_brackets = address.family == QUERN_IPV6 && address.port != 0;
    inet_ntop(given->sa_family, address.bytes, host, sizeof host);
    if (address.scope != 0)
        snprintf(scope, sizeof scope, "%%%u", (unsigned)address.scope);
    if (address.port != 0)
        snprintf(port, sizeof port, ":%u", (unsigned)address.port);
    snprintf(text, TEXT_SIZE, has_brackets ? "[%s%s]%s" : "%s%s%s", host, scope, port);
    return STATUS_SUCCESS;
}

/* Stores the size that `text` takes. Returns whether there was that much room. */
static bool make_room(const char *text, const void *place, DWORD *room) {
    if (!room)
        return false;
    bool fits = place && *room > strlen(text);
    *room = (DWORD)strlen(text) + 1;
    return fits;
}

INT WSAAddressToStringA(LPSOCKADDR address, DWORD size, LPWSAPROTOCOL_INFOA provider, LPSTR text,
                        DWORD *room) {
    char whole[TEXT_SIZE];
    NTSTATUS status = format(address, size, provider, whole);
    if (status == STATUS_SUCCESS && !make_room(whole, text, room))
        status = STATUS_ACCESS_VIOLATION;
    if (status == STATUS_SUCCESS)
        memcpy(text, whole, *room);
    return compat_winsock_result(status);
}

INT WSAAddressToStringW(LPSOCKADDR address, DWORD size, LPWSAPROTOCOL_INFOW provider, LPWSTR text,
                        DWORD *room) {
    char whole[TEXT_SIZE];
    NTSTATUS status = format(address, size, provider, whole);
    if (status == STATUS_SUCCESS && !make_room(whole, text, room))
        status = STATUS_ACCESS_VIOLATION;
    if (status == STATUS_SUCCESS)
        compat_copy_wide(whole, text, *room);
    return compat_winsock_result(status);
}

/* Cuts `text` at `mark`, if it has one, and reads the decimal number behind that. */
static bool cut_number(char *text, char mark, uint32_t most, uint32_t *number) {
    char *digits = strchr(text, mark);
    *number = 0;
    if (!digits)
        return true;
    *digits++ = '\0';
    if (!*digits || digits[strspn(digits, "0123456789")])
        return false;
    unsigned long long value = strtoull(digits, NULL, 10);
    *number = (uint32_t)value;
    return value <= most;
}

static bool parse(char *text, int family, union address *address) {
    uint32_t port = 0;
    if (family == AF_INET) {
        bool valid = cut_number(text, ':', UINT16_MAX, &port) && !strpbrk(text, " \t\n\v\f\r");
        address->v4 =
            (struct sockaddr_in){.sin_family = AF_INET, .sin_port = htons((uint16_t)port)};
        return valid && inet_aton(text, &address->v4.sin_addr);
    }
    if (*text == '[') {
        char *end = strchr(++text, ']');
        if (!end || !cut_number(end + 1, ':', UINT16_MAX, &port) || end[1])
            return false;
        *end = '\0';
    }
    address->v6 =
        (struct sockaddr_in6){.sin6_family = AF_INET6, .sin6_port = htons((uint16_t)port)};
    return cut_number(text, '%', UINT32_MAX, &address->v6.sin6_scope_id) &&
           inet_pton(AF_INET6, text, &address->v6.sin6_addr) == 1;
}

INT WSAStringToAddressA(LPSTR text, INT family, LPWSAPROTOCOL_INFOA provider, LPSOCKADDR address,
                        LPINT size) {
    if (!address || !size)
        return compat_winsock_result(STATUS_ACCESS_VIOLATION);
    if (!text || provider || (family != AF_INET && family != AF_INET6))
        return compat_winsock_result(STATUS_INVALID_PARAMETER);
    int room = *size, exact = (int)compat_address_size(family);
    char copy[TEXT_SIZE];
    union address parsed;
    if (room >= exact && (strnlen(text, sizeof copy) == sizeof copy ||
                          !parse(memcpy(copy, text, strlen(text) + 1), family, &parsed)))
        return compat_winsock_result(STATUS_INVALID_PARAMETER);
    *size = exact;
    if (room < exact)
        return compat_winsock_result(STATUS_ACCESS_VIOLATION);
    memcpy(address, &parsed, (size_t)exact);
    return 0;
}

INT WSAStringToAddressW(LPWSTR text, INT family, LPWSAPROTOCOL_INFOW provider, LPSOCKADDR address,
                        LPINT size) {
    WITH_NARROW(INT, text, SOCKET_ERROR,
                WSAStringToAddressA(narrow, family, provider, address, size));
}

int GetHostNameW(PWSTR name, int size) {
    char narrow[256] = "";
    if (gethostname(narrow, sizeof narrow - 1) < 0)
        return compat_winsock_result(compat_from_errno(errno));
    bool fits = name && size > 0 && compat_copy_wide(narrow, name, (size_t)size) < (size_t)size;
    return compat_winsock_result(fits ? STATUS_SUCCESS : STATUS_ACCESS_VIOLATION);
}
