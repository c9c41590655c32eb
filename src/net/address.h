/* Between Quern's addresses and the OS's. */
#ifndef NET_ADDRESS_H
#define NET_ADDRESS_H

#include <quern/net.h>
#include <uv.h>

union socket_address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
    struct sockaddr_storage storage;
};

/* Returns the length of the result. */
int address_to_system(const quern_address *address, union socket_address *system);

/* Returns 0 or QUERN_EAFNOSUPPORT. */
int address_from_system(const struct sockaddr *system, quern_address *address);

#endif
