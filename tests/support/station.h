/* UDP sockets of a test's own. Their datagrams stay on the loopback interface. */
#ifndef QUERN_TESTS_STATION_H
#define QUERN_TESTS_STATION_H

#include "connection.h"

struct station {
    quern_handle *socket;
    quern_address address;
};

/* Binds `station->address`, and fills in its port. */
int try_open(struct station *station, const quern_socket_config *config);

/* On 127.0.0.1. */
struct station *new_station(void);

/* Skips the test if this machine does not have @p host. */
struct station *new_station_at(const char *host, const quern_socket_config *config);

/* A message to @p peer, which may be NULL. */
quern_message *message_to(const struct station *peer, size_t segment_size);

/* Sends the first @p size bytes of the pattern. */
struct probe *start_send_message(struct station *from, size_t size, const quern_message *message);

/* The message is in `op.context`. */
struct probe *start_receive_message(struct probe *probe, struct station *at, size_t size);
struct probe *start_receive_batch(struct probe *probe, struct station *at, size_t size);

static inline quern_message *message_of(const struct probe *probe) {
    return probe->op.context;
}

/* Receives the first @p total bytes of the pattern, one datagram of @p segment_size at a time. */
void check_segments(struct station *at, size_t total, size_t segment_size);

/* Queues sends of these sizes in one callback. Together they are the pattern. */
struct probe *send_together(struct station *from, const quern_address *peer, const size_t *sizes,
                            size_t count);

#endif
