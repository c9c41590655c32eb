/* A client, and sending it replies once they may be seen. */
#ifndef KV_CLIENT_H
#define KV_CLIENT_H

#include "reply.h"
#include "request.h"
#include "server.h"

struct client {
    struct server *server;
    quern_handle *stream;
    size_t buffered; /* How much input the stream is known to hold. */
    struct request request;
    bool is_closing; /* It gets the replies so far, and no more. */

    struct replies replies;
    size_t unanswered; /* How many commands those are for. */
    bool used_store;   /* They depend on it, so they wait for the log. */

    struct memberships channels;
    size_t largest_message;
    bool is_dropped;

    struct memberships awaited_lists;
    uint64_t deadline_ns;
    quern_event *list_ready; /* Once it has been blocked. */
};

static inline struct text client_argument(const struct client *client, size_t index) {
    return request_argument(&client->request, index);
}

/* Waits for an operation that has been started, and buffers the client's input meanwhile. So it
 * sees the client leave, and one that writes all its requests before it reads is not stuck.
 * Returns 0 once `op` has completed. Otherwise `op` may still be pending, and it returns
 * QUERN_EEOF, QUERN_ENOBUFS if too much input has come, or the receive's error. */
int client_read_ahead(struct client *client, quern_op *op);

/* Sends the replies, once what they depend on is durable. If that fails, the client gets errors in
 * their place, and is closing. It may move the stream's input. Returns a status. */
int client_flush(struct client *client);

#endif
