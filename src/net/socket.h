/* Making sockets. */
#ifndef NET_SOCKET_H
#define NET_SOCKET_H

#include "stream/handle.h"

static inline bool address_is_known(const quern_address *address) {
    return address->family == QUERN_IPV4 || address->family == QUERN_IPV6;
}

extern const quern_socket_config socket_defaults;

bool socket_config_is_valid(const quern_socket_config *config);

/* `address` is the peer of a stream, and otherwise the local one. `config` may be NULL. */
int socket_open(quern_executor *executor, enum endpoint_kind kind, const quern_address *address,
                const quern_socket_config *config, quern_handle **handle);

#endif
