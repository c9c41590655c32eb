/* Clients, a proxy and an echo server in one runtime. The first broken promise ends the process. */
#ifndef QUERN_TESTS_SOAK_H
#define QUERN_TESTS_SOAK_H

#include "harness.h"

enum {
    CLIENTS = 32,
    CHUNK_BYTES = 16384
};

extern struct tally {
    atomic_ullong sessions, resets, cut_sends, cancels, deadlines, blocked_callbacks;
    /* Of the sessions that were not reset. */
    atomic_ullong bytes_sent, bytes_echoed;
    atomic_ullong bytes_relayed, bytes_spliced;
    atomic_ullong fiber_sessions;
    struct counter fibers_begun, fibers_ended; /* Of the servers. */
    struct counter accepted, server_closed, proxy_accepted, proxy_closed, clients_resting;
} tally;

void require(bool condition, const char *what, int status);

/* Gives the next start of @p op a ticket, and now and then a deadline. */
void endanger(quern_op *op, quern_ticket *ticket, uint64_t *random);
/* Leaves @p ticket for the main thread to cancel, in time or too late. */
void publish(quern_ticket ticket, uint64_t *random);
/* Counts a cancel or a deadline, and returns whether @p op ended by one. */
bool was_interrupted(const quern_op *op);
void sometimes_block(uint64_t *random);

void server_start(quern_executor *executor, quern_address *address);
void proxy_start(quern_executor *executor, const quern_address *server, quern_address *address);
/* Half of the clients use each of the two @p servers.
 * Each client runs session after session until @p until_ns, then adds to `clients_resting`. */
void clients_start(quern_executor *executor, const quern_address servers[2], uint64_t until_ns);

void fiber_servers_start(quern_executor *executor);
/* Returns the scope of clients that run until @p until_ns. */
quern_scope *fiber_clients_start(quern_executor *executor, uint64_t until_ns);

#endif
