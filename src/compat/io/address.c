/* Socket addresses: checking them, and converting them to Quern's form. */
#include "compat/io/socket.h"

#include "net/address.h"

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
    quern_address native = {0};
    address_from_system(&given.any, &native);
    return native;
}

union address compat_address_from_native(const quern_address *native) {
    union socket_address system = {.v6 = {0}};
    union address address;
    address_to_system(native, &system);
    memcpy(&address, &system, sizeof address);
    return address;
}
