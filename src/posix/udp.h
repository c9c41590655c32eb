/* What goes beside a datagram's data on Unix systems: control messages, and the options for them.
 */
#ifndef POSIX_UDP_H
#define POSIX_UDP_H

#include "posix/calls.h"

/* Room for Quern's control messages, and for those that a program's options add. */
union udp_control {
    size_t aligned;
    char bytes[256];
};

/* Has each datagram that arrives from now on come with its destination and its ECN. */
void udp_ask_for_control(int socket, quern_family family);

/* TRAIT_OFFLOAD and TRAIT_COALESCES, where they apply. */
uint16_t udp_traits(int socket);

/* See REQUEST_START_COALESCING. */
void udp_start_coalescing(int socket);

/* `message->peer` has been stored. */
void udp_read_control(struct msghdr *header, quern_message *message);

/* The socket's own traffic classes for IPv6 and IPv4, which the sends of one request look up only
 * once. Zero it first. */
struct traffic_classes {
    bool known[2];
    uint64_t values[2];
};

/* These add to a header whose `msg_control` is a `union udp_control`. The first is for a datagram
 * that has a message, and the second needs TRAIT_OFFLOAD. */
void udp_write_message(struct msghdr *header, const struct endpoint *endpoint,
                       const struct datagram *datagram, struct traffic_classes *classes);
void udp_write_segment_size(struct msghdr *header, uint16_t size);

#endif
