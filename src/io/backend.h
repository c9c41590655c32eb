/* What a backend supplies.
 *
 * A backend performs single requests, and runs no user code. Everything else is written once above
 * it: order, short transfers, deadlines, cancelling, closing and buffers. So it can rely on this:
 *
 * - A stream or listener has at most one request in flight in each direction. Calls of `submit` and
 *   `cancel` for one direction never overlap; those for its two directions may. A file may have any
 *   number of requests.
 * - `detach` comes after the endpoint's last request has ended, and overlaps no call for it.
 * - One thread at a time polls. The other functions are called from any thread.
 * - An endpoint's memory stays valid until the backend is closed, so a readiness event may be
 *   spurious, or late, or even for an endpoint that has been detached. */
#ifndef IO_BACKEND_H
#define IO_BACKEND_H

#include <quern/handle.h>
#include <quern/net.h>
#include <quern/runtime.h>
#include <quern/status.h>

#define NO_NATIVE ((quern_native)-1)

enum endpoint_kind {
    ENDPOINT_STREAM,
    ENDPOINT_LISTENER,
    ENDPOINT_FILE
};

enum endpoint_trait {
    TRAIT_TCP = 1 << 0 /* A receive that comes back short has emptied the socket. */
};

/* The backend's view of a handle. */
struct endpoint {
    quern_native native;
    void *data; /* The backend's own, from `attach` to `detach`. */
    uint8_t kind;
    uint8_t traits;
};

enum direction {
    DIRECTION_IN,
    DIRECTION_OUT
};

enum verb {
    VERB_RECEIVE,  /* Into the one slice, which is not empty; 0 bytes is the end of the stream. */
    VERB_PEEK,     /* Succeeds once a receive would not have to wait. Consumes nothing. */
    VERB_ACCEPT,   /* Gives `accepted`: set up like a socket from `open_socket`, not attached. */
    VERB_SEND,     /* Any leading part of the slices, none of which is empty. */
    VERB_SHUTDOWN, /* Ends the sending direction. */
    VERB_CONNECT,  /* To `address`. */
    VERB_READ,     /* Any leading part, at `offset`; 0 bytes is the true end of the file. */
    VERB_WRITE     /* Any leading part, at `offset`. */
};

static inline enum direction verb_direction(enum verb verb) {
    return verb == VERB_SEND || verb == VERB_SHUTDOWN || verb == VERB_CONNECT ? DIRECTION_OUT
                                                                              : DIRECTION_IN;
}

/* Answers to a request, besides 0, an error, and QUERN_EAGAIN. The last means that nothing was
 * done and nothing is held, and promises a readiness event for that direction. */
enum {
    STATUS_PENDING = 1, /* Exactly one finished event follows, perhaps before `submit` returns. */
    STATUS_UNSUPPORTED = 2 /* Files only: have `perform` do it on the blocking pool. */
};

/* Says which request an event is about. A backend copies it from the request. */
struct request_name {
    struct endpoint *endpoint;
    void *cookie;
    enum verb verb;
};

struct outcome {
    int status;
    size_t bytes; /* Also on failure: how many really moved. */
    quern_native accepted;
};

enum request_flag {
    /* The data is valid only during `submit`, which must not answer STATUS_PENDING. */
    REQUEST_IMMEDIATE = 1 << 0,
    /* The data is a pooled buffer: do not hold it while the peer is silent. */
    REQUEST_POOLED = 1 << 1,
    /* A connect that was answered QUERN_EAGAIN before. */
    REQUEST_REPEATED = 1 << 2
};

enum {
    REQUEST_MOST_SLICES = 256,
    REQUEST_MOST_BYTES = 1 << 30
};

/* A request, its array of slices and its address are valid only during the call. The data that the
 * slices point to is valid until the request ends. */
struct request {
    struct request_name name;
    unsigned flags;
    unsigned slice_count;
    const quern_slice *slices;
    size_t size; /* Of all the slices. */
    uint64_t offset;
    const quern_address *address;
    struct outcome outcome; /* Comes in as success with 0 bytes. */
};

enum event_flag {
    EVENT_READABLE = 1 << DIRECTION_IN,
    EVENT_WRITABLE = 1 << DIRECTION_OUT,
    /* An end, an error or an urgent mark lies ahead, so a short receive proves nothing. */
    EVENT_IRREGULAR = 1 << 2,
    /* A pending request has ended, in `outcome`, which may also be QUERN_EAGAIN or, for a file,
     * STATUS_UNSUPPORTED. Without this flag only `name.endpoint` is set. */
    EVENT_FINISHED = 1 << 3
};

struct event {
    unsigned flags;
    struct request_name name;
    struct outcome outcome;
};

/* Acts on an event as if `poll` had returned it. For a backend's own threads, which must hold no
 * lock: it may call back into the backend. */
void io_dispatch(const struct event *event);

struct socket_plan {
    quern_family family;
    const quern_address *local; /* NULL for any. */
    bool listen;
    const quern_socket_config *config; /* Its `local` is not used. */
};

struct backend;

/* Calls that answer at once, or that the blocking pool makes. Backends of one OS share them. */
struct system_calls {
    /* Makes a TCP socket, non-blocking, not inherited, and without Nagle's delay. */
    int (*open_socket)(struct backend *backend, const struct socket_plan *plan,
                       struct endpoint *endpoint);
    /* Fills in the kind and traits of `endpoint->native`, and sets it up like the above. */
    int (*adopt_socket)(struct backend *backend, struct endpoint *endpoint);
    /* Sets `*value` if `set`, or else reads it. Only options that belong to the OS come here. */
    int (*option)(struct backend *backend, const struct endpoint *endpoint, quern_option option,
                  bool set, uint64_t *value);
    int (*address)(struct backend *backend, const struct endpoint *endpoint, bool peer,
                   quern_address *address);
    /* These two may block. `perform` may also answer STATUS_PENDING. */
    int (*open_file)(struct backend *backend, const char *path, unsigned flags,
                     struct endpoint *endpoint);
    void (*perform)(struct backend *backend, struct request *request);
    /* With `reset`, a connection is aborted. May block for a file. */
    int (*close)(struct backend *backend, const struct endpoint *endpoint, bool reset);
};

struct backend_type {
    const char *name;
    const struct system_calls *calls;
    /* New data always raises a readiness event, even if no request was answered QUERN_EAGAIN. */
    bool edge_triggered;
    /* The OS reports a reset to one call only, and to later receives a clean end. */
    bool reports_reset_once;
    /* The service thread is started with the runtime, rather than when first needed. */
    bool needs_service;

    /* `config` has its defaults filled in, and outlives the backend. On failure, `*step` may name
     * what failed. */
    int (*open)(const quern_config *config, struct backend **backend, const char **step);
    /* Every endpoint has been detached. Joins the backend's threads. */
    void (*close)(struct backend *backend);
    int (*attach)(struct backend *backend, struct endpoint *endpoint);
    void (*detach)(struct backend *backend, struct endpoint *endpoint);
    /* Fills in each outcome without blocking. Files come one at a time. `slot` is less than
     * `config->workers` and unique to the calling thread, or else UINT32_MAX. */
    void (*submit)(struct backend *backend, struct request *requests, size_t count, uint32_t slot);
    /* Hurries the end of a socket's pending request, if it has not ended: as QUERN_ECANCELED or
     * with its true result. NULL if pending requests end soon anyway. */
    void (*cancel)(struct backend *backend, struct endpoint *endpoint, enum direction direction);
    /* Waits until there are events, or `wake`, or the deadline (0: no wait; QUERN_FOREVER: none),
     * which it keeps to well under a millisecond. It may return early. */
    size_t (*poll)(struct backend *backend, uint64_t deadline_ns, struct event *events,
                   size_t capacity);
    /* Ends the current poll, or else the next. */
    void (*wake)(struct backend *backend);
};

/* The first field of each backend's own struct. */
struct backend {
    const struct backend_type *type;
    struct service *service; /* The runtime's, set after `open`. */
};

/* The backends that are built in, best first, then NULL. */
extern const struct backend_type *const backend_types[];

#endif
