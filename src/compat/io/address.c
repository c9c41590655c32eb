/* Socket addresses: checking them, and converting them to Quern's form and to text. */
#include "compat/io/socket.h"

socklen_t compat_address_size(int family) {
    return family == AF_INET ? sizeof(struct sockaddr_in) : sizeof(struct sockaddr_in6);
}

NTSTATUS compat_address_check(const struct socket *socket, const struct sockaddr *address,
                              int size) {
    if (!address || size < (int)compat_address_size(socket->family))
        return STATUS_ACCESS_VIOLATION;
    return address->sa_family == socket->family ? STATUS_SUCCESS : STATUS_OF(WSAEAFNOSUPPORT);
}

quern_address compat_address_to_native(const struct sockaddr *address) {
    union address given = {0};
    memcpy(&given, address, compat_address_size(address->sa_family));
    quern_address native = {QUERN_IPV4, ntohs(given.v4.sin_port), 0, {0}};
    if (given.any.sa_family == AF_INET) {
        memcpy(native.bytes, &given.v4.sin_addr, sizeof given.v4.sin_addr);
    } else {
        native =
            (quern_address){QUERN_IPV6, ntohs(given.v6.sin6_port), given.v6.sin6_scope_id, {0}};
        memcpy(native.bytes, &given.v6.sin6_addr, sizeof given.v6.sin6_addr);
    }
    return native;
}

union address compat_address_from_native(const quern_address *native) {
    union address address = {.v6 = {0}};
    if (native->family == QUERN_IPV4) {
        address.v4 = (struct sockaddr_in){.sin_family = AF_INET, .sin_port = htons(native->port)};
        memcpy(&address.v4.sin_addr, native->bytes, sizeof address.v4.sin_addr);
    } else {
        address.v6.sin6_family = AF_INET6;
        address.v6.sin6_port = htons(native->port);
        address.v6.sin6_scope_id = native->scope;
        memcpy(&address.v6.sin6_addr, native->bytes, sizeof address.v6.sin6_addr);
    }
    return address;
}
