/* Between Quern's addresses and the OS's. The Win32 layer shares the inline functions. */
#ifndef NET_ADDRESS_H
#define NET_ADDRESS_H

#include <quern/status.h>
#include <quern/udp.h>
#include <string.h>
#include <uv.h>

union socket_address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
    struct sockaddr_storage storage;
};

/* Returns the length of the result. */
static inline int address_to_system(const quern_address *address, union socket_address *system) {
    if (address->family == QUERN_IPV4) {
        system->v4 = (struct sockaddr_in){.sin_family = AF_INET, .sin_port = htons(address->port)};
        memcpy(&system->v4.sin_addr, address->bytes, sizeof system->v4.sin_addr);
        return sizeof system->v4;
    }
    system->v6 = (struct sockaddr_in6){.sin6_family = AF_INET6, .sin6_port = htons(address->port)};
    system->v6.sin6_scope_id = address->scope;
    memcpy(&system->v6.sin6_addr, address->bytes, sizeof system->v6.sin6_addr);
    return sizeof system->v6;
}

/* Returns 0 or QUERN_EAFNOSUPPORT. */
static inline int address_from_system(const struct sockaddr *system, quern_address *address) {
    if (system->sa_family == AF_INET) {
        const struct sockaddr_in *v4 = (const void *)system;
        *address = (quern_address){.family = QUERN_IPV4, .port = ntohs(v4->sin_port)};
        memcpy(address->bytes, &v4->sin_addr, sizeof v4->sin_addr);
    } else if (system->sa_family == AF_INET6) {
        const struct sockaddr_in6 *v6 = (const void *)system;
        *address = (quern_address){QUERN_IPV6, ntohs(v6->sin6_port), v6->sin6_scope_id, {0}};
        memcpy(address->bytes, &v6->sin6_addr, sizeof v6->sin6_addr);
    } else {
        return QUERN_EAFNOSUPPORT;
    }
    return 0;
}

/* Whether it is an IPv4 address in its IPv6 form. */
bool address_is_mapped(const quern_address *address);

/* The four bytes of an IPv4 address in either form; NULL for any other. */
const uint8_t *address_ipv4_bytes(const quern_address *address);

/* Stores the address that a datagram came to, in the family of its source, `message->peer`. One
 * that cannot be a reply's source is stored as zeros. `size` is 4 or 16. */
void address_store_local(quern_message *message, const void *bytes, size_t size,
                         uint32_t interface_index);

#endif
