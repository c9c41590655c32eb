/* Between Quern's addresses and the OS's. */
#ifndef NET_ADDRESS_H
#define NET_ADDRESS_H

#include <quern/udp.h>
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

/* Whether it is an IPv4 address in its IPv6 form. */
bool address_is_mapped(const quern_address *address);

/* The four bytes of an IPv4 address in either form; NULL for any other. */
const uint8_t *address_ipv4_bytes(const quern_address *address);

/* Stores the address that a datagram came to, in the family of its source, `message->peer`. One
 * that cannot be a reply's source is stored as zeros. `size` is 4 or 16. */
void address_store_local(quern_message *message, const void *bytes, size_t size,
                         uint32_t interface_index);

#endif
