/* The server. Its clients, its log and its timer share one strand, so nothing here needs a lock,
 * and what a fiber does between two awaits is atomic. */
#ifndef KV_SERVER_H
#define KV_SERVER_H

#include "log.h"
#include "queues.h"
#include "request.h"

struct server {
    const struct options *options;
    quern_executor *strand;
    quern_scope *serving; /* It is cancelled when the server begins to stop. */
    struct store store;
    struct log *log; /* NULL if there is none. */
    quern_timer *expiry_timer;
    struct queues channels;
    struct queues list_waiters;
    struct request lookahead; /* Scratch space for any client. */
    bool failed_to_announce;
};

/* The main fiber, whose argument is a `struct options`. It serves until it is cancelled.
 * Returns 0; 1 after a failure that it has reported; or an error that kept it from starting. */
int server_main(void *options);

/* Call it when a key may have become the next to expire. */
void server_watch_expiry(struct server *server);

#endif
