/* Streams whose requests go to the program's functions in place of the backend.
 *
 * To the rest of this layer a transport is a readiness backend for one endpoint. Its functions run
 * one at a time, under `busy`; a request that finds that taken is answered QUERN_EAGAIN, and gets
 * its event when the flag is given up. A send whose bytes the transport still keeps is pending
 * until a flush has passed them on. */
#ifndef STREAM_TRANSPORT_H
#define STREAM_TRANSPORT_H

#include "stream/handle.h"

#include <quern/transport.h>

/* A piece of a file that is being sent. */
struct file_chunk;

struct transport {
    const quern_transport *functions;
    void *context;
    quern_handle *handle;
    quern_handle *lower; /* Or NULL. */
    /* They pump each side, and flush or close, for threads that are not workers. */
    quern_task pumps[2], flush_or_close;
    quern_op lower_close;
    bool has_called_close;

    /* Guarded by the handle's lock. */
    bool busy;
    bool contended;       /* Someone found it busy. */
    bool keeps_output;    /* The last flush left some. */
    bool flush_is_posted; /* That task is a user of the handle. */

    /* Guarded by `busy`. */
    bool has_peeked_byte;
    bool is_shut_down;
    char peeked_byte;
    struct request_name pending_send; /* Its endpoint is NULL if there is none. */
    size_t pending_bytes;

    struct file_chunk *chunk; /* Only the output side's request touches it. */
};

static inline bool handle_has_transport(const quern_handle *handle) {
    return handle->endpoint.traits & TRAIT_TRANSPORT;
}

static inline struct transport *transport_of(const quern_handle *handle) {
    return handle->endpoint.data;
}

/* The OS's stream under a stack of transports, or else the lowest of them. The caller is a user of
 * `handle`. */
static inline quern_handle *transport_lowest(quern_handle *handle) {
    while (handle_has_transport(handle) && transport_of(handle)->lower)
        handle = transport_of(handle)->lower;
    return handle;
}

/* With the lock held. The stream that is stacked on this one, or NULL. */
static inline quern_handle *transport_upper(const quern_handle *handle) {
    return handle->extras ? handle->extras->upper : NULL;
}

/* As a backend's `submit` and `cancel`. */
void transport_submit(struct request *request);
void transport_cancel(quern_handle *handle);

/* Has a claimed side pumped on the pool. */
void transport_post_pump(quern_handle *handle, enum direction direction);

/* With the lock held, at each event. */
void transport_note_event(quern_handle *handle);

/* With the lock held, once the handle is detaching. Ends in close_finish. */
void transport_start_close(quern_handle *handle);

/* Once nothing runs any more. */
void transport_abandon(quern_handle *handle);

/* transport_file.c. Gives the bytes that a VERB_SEND_FILE should send next; or else returns
 * STATUS_PENDING, and ends the request itself once it has read them. Returns a status. */
int transport_file_bytes(struct transport *transport, const struct request *request,
                         quern_slice *bytes);
void transport_free_chunk(struct transport *transport);

#endif
