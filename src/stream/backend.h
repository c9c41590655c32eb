/* What a backend supplies.
 *
 * A backend performs single requests, and runs no user code. Everything else is written once above
 * it: order, short transfers, deadlines, cancelling, closing and buffers. So it can rely on this:
 *
 * - Any endpoint but a file has at most one request in flight in each direction. Calls of `submit`
 *   and `cancel` for one direction never overlap; those for its two directions may. A file may
 *   have any number of requests.
 * - `detach` comes after the endpoint's last request has ended, and overlaps no call for it.
 * - One thread at a time polls each queue. The other functions are called from any thread.
 * - An endpoint's memory stays valid until the backend is closed, so a readiness event may be
 *   spurious, or late, or even for an endpoint that has been detached. */
#ifndef STREAM_BACKEND_H
#define STREAM_BACKEND_H

#include "base/memory.h"
#include "base/spin.h"

#include <quern/file.h>
#include <quern/handle.h>
#include <quern/net.h>
#include <quern/path.h>
#include <quern/runtime.h>
#include <quern/status.h>
#include <quern/udp.h>

#define NO_NATIVE QUERN_NO_SOCKET

enum endpoint_kind {
    ENDPOINT_STREAM,
    ENDPOINT_LISTENER,
    ENDPOINT_DATAGRAM,
    ENDPOINT_FOREIGN, /* Only waited on: its modes are left alone, and it is never closed. */
    ENDPOINT_FILE
};

#define KIND_BIT(kind) (1u << (kind))

enum endpoint_trait {
    TRAIT_TCP = 1 << 0,  /* A receive that comes back short has emptied the socket. */
    TRAIT_PIPE = 1 << 1, /* Not a socket, or not treated as one: it is never asked to shut down. */
    /* Shared with other programs, so its transfers block, and are left to `perform`. */
    TRAIT_BLOCKING = 1 << 2,
    TRAIT_ALWAYS_READY = 1 << 3, /* The same, and readiness cannot be waited for: a file, say. */
    TRAIT_OWNS_NAME = 1 << 4,    /* A local listener, whose name goes when it closes. */
    TRAIT_DIRECT = 1 << 5,       /* QUERN_OPEN_DIRECT. */
    TRAIT_APPEND = 1 << 6,       /* QUERN_OPEN_APPEND. */
    TRAIT_ADOPTED = 1 << 7,      /* A listener that the program made. */
    TRAIT_RECEIVED = 1 << 11,    /* A passed socket that is tied to its sender's completion port. */
    TRAIT_OFFLOAD = 1 << 12,     /* UDP: the OS can split and coalesce datagrams (GSO and GRO). */
    TRAIT_COALESCES = 1 << 13,   /* UDP: it was coalescing already when it became a handle. */
    TRAIT_POLLED = 1 << 14,      /* A foreign descriptor that a poll has, and no other handle. */
    TRAIT_TRANSPORT = 1 << 15    /* The program moves its bytes. No backend sees it. */
};

/* The backend's view of a handle. */
struct endpoint {
    quern_native native;
    void *data; /* The backend's own, from `attach` to `detach`. */
    uint8_t kind;
    uint16_t traits;
};

/* Whether a readiness backend has anything to watch. */
static inline bool endpoint_has_readiness(const struct endpoint *endpoint) {
    return endpoint->kind != ENDPOINT_FILE && !(endpoint->traits & TRAIT_ALWAYS_READY);
}

/* Whether another handle may watch the same descriptor. */
static inline bool endpoint_is_shared(const struct endpoint *endpoint) {
    return endpoint->kind == ENDPOINT_FOREIGN && !(endpoint->traits & TRAIT_POLLED);
}

enum direction {
    DIRECTION_IN,
    DIRECTION_OUT
};

enum verb {
    VERB_RECEIVE, /* Into the one slice, which is not empty; 0 bytes is the end of the stream. */
    VERB_PEEK,    /* Succeeds once a receive would not have to wait. Consumes nothing. */
    VERB_ACCEPT,  /* Gives `accepted`: set up like its listener's kind of stream, not attached. */
    VERB_RECEIVE_DATAGRAMS, /* At least one, or else an error. Always REQUEST_IMMEDIATE. */
    VERB_WAIT_READABLE,     /* Succeeds if the endpoint is so, or has failed or hung up. */
    /* Splices up to `size` bytes into the empty pipe `source`. 0 bytes proves nothing, and only
     * says that VERB_RECEIVE must go on from here. */
    VERB_RECEIVE_TO_PIPE,
    /* Gives `accepted`, or NO_NATIVE at the end of the stream. QUERN_EBUSY if other bytes come
     * first; one that it had to take to see that is in the slice, and counted. */
    VERB_RECEIVE_HANDLE,

    /* Any leading part of the slices, none of which is empty. Progress shows only when a request
     * ends, so one that pends should be kept small. */
    VERB_SEND,
    VERB_SEND_FILE, /* Any leading part of `size` bytes at `offset` in `source`; 0 at its end. */
    VERB_SHUTDOWN,  /* Ends the sending direction. */
    VERB_CONNECT,   /* To `address`. */
    VERB_SEND_DATAGRAMS,
    VERB_WAIT_WRITABLE,
    VERB_SEND_FROM_PIPE, /* Any leading part of the `size` bytes that the pipe `source` holds. */
    VERB_SEND_HANDLE,    /* A copy of `source`, whole or not at all. It counts as one byte. */

    VERB_READ,  /* Any leading part, at `offset`; 0 bytes is the true end of the file. */
    VERB_WRITE, /* Any leading part, at `offset`. */
    /* These three are only given to `perform`, which finishes them. An append sets `offset` to
     * where it began, may have no slices, and comes one at a time for each file. */
    VERB_APPEND,
    VERB_SYNC,
    VERB_SYNC_DATA
};

/* Of a verb that is not for files. */
static inline enum direction verb_direction(enum verb verb) {
    return verb >= VERB_SEND ? DIRECTION_OUT : DIRECTION_IN;
}

/* Answers to a request, besides 0, an error, and QUERN_EAGAIN. The last means that nothing was
 * done and nothing is held, and promises a readiness event for that direction. */
enum {
    STATUS_PENDING = 1, /* Exactly one finished event follows, perhaps before `submit` returns. */
    STATUS_UNSUPPORTED =
        2 /* Have `perform` do it on the blocking pool. Not for datagrams or waits. */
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
    bool had_surplus;   /* More handles came than the one that is `accepted`, and were closed. */
    unsigned datagrams; /* How many of the request's were moved. */
    uint16_t refused_segment_size; /* Not 0: the OS would not split a send at this size. */
};

enum request_flag {
    /* The data is valid only during `submit`, which must not answer STATUS_PENDING. */
    REQUEST_IMMEDIATE = 1 << 0,
    /* The data is a pooled buffer: do not hold it while the peer is silent. */
    REQUEST_POOLED = 1 << 1,
    /* A connect or file send whose operation has made a request before. */
    REQUEST_REPEATED = 1 << 2,
    /* A receive of datagrams, with TRAIT_OFFLOAD: from now on the OS may coalesce them. Each
     * `struct datagram` of this and later receives has a message and QUERN_BATCH_SIZE bytes. */
    REQUEST_START_COALESCING = 1 << 7
};

enum {
    REQUEST_MOST_SLICES = 1024,
    REQUEST_MOST_DATAGRAMS = 64,
    REQUEST_MOST_BYTES = 1 << 30,
    /* No device has smaller blocks, so a direct read that ends inside one has met the end. */
    SMALLEST_BLOCK = 512
};

struct datagram {
    const quern_slice *slices; /* They may be empty. */
    uint32_t slice_count;
    size_t size;         /* Of all the slices. */
    quern_address *peer; /* Where to send, or to store the source. May be NULL. */
    /* May be NULL. A send uses `local` and `ecn`. A receive stores `local`, `received_ecn` and, for
     * datagrams that were coalesced, `segment_size`; those come in as zeros. */
    quern_message *message;
    size_t *received; /* To store how many bytes came. */
    uint32_t *flags;  /* To store QUERN_TRUNCATED. */
};

/* A request, its array of slices and its address are valid only during the call. The data that the
 * slices point to is valid until the request ends. */
struct request {
    struct request_name name;
    unsigned flags;
    unsigned slice_count;
    unsigned datagram_count;
    uint16_t refused_segment_size; /* The least that an outcome has told of, or 0. */
    const quern_slice *slices;
    size_t size; /* Of all the slices. */
    uint64_t offset;
    union {
        const quern_address *address;
        const struct endpoint *source;
        const struct datagram *datagrams;
    };
    struct outcome outcome; /* Comes in as success with 0 bytes. */
};

/* Copies a request, with as many of its slices as fit in `room`, for doing it later. */
static inline void request_copy(struct request *copy, const struct request *request,
                                quern_slice *room, unsigned capacity) {
    *copy = *request;
    copy->outcome.status = 0;
    copy->slices = room;
    if (copy->slice_count > capacity)
        copy->slice_count = capacity;
    if (copy->slice_count != 0)
        copy->size = 0;
    for (unsigned i = 0; i < copy->slice_count; i++) {
        room[i] = request->slices[i];
        copy->size += room[i].size;
    }
}

enum event_flag {
    EVENT_READABLE = 1 << DIRECTION_IN,
    EVENT_WRITABLE = 1 << DIRECTION_OUT,
    /* An end, an error or an urgent mark is queued, so a short receive may have left some. */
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
    bool datagram;
    const quern_socket_config *config; /* Its `local` is not used. */
    const quern_address *address;      /* For the config's hook. */
};

/* Whatever makes a socket calls this once, last before it binds or connects. Returns a status. */
static inline int socket_run_hook(const quern_socket_config *config, quern_native socket,
                                  const quern_address *address) {
    int status = config->configure ? config->configure(socket, address, config->context) : 0;
    return status > 0 ? QUERN_EINVAL : status;
}

enum routing {
    ROUTING_CONNECT,
    ROUTING_JOIN,
    ROUTING_LEAVE,
    ROUTING_VIA
};

enum file_action {
    ACTION_STAT,        /* Into `result`, a quern_file_info. */
    ACTION_TRUNCATE,    /* To `size`. */
    ACTION_PREALLOCATE, /* The first `size` bytes. */
    ACTION_LOCK,        /* `mode` is a quern_lock_flags. Never waits: QUERN_EBUSY. */
    ACTION_ADVISE,      /* `mode` is a quern_advice. */
    ACTION_MAP /* Into `result`, an empty quern_mapping. `mode` is whether it is writable. */
};

/* The arguments of the function in quern/file.h that is named like the action. */
struct file_control {
    enum file_action action;
    unsigned mode;
    uint64_t offset;
    uint64_t size;
    void *result;
};

/* Each OS folder implements these, since a mapping outlives its backend. */
void system_unmap(void *data, size_t size);
int system_advise_memory(void *data, size_t size, quern_advice advice);
int system_page_in(void *data, size_t size); /* As quern_mapping_page_in. */

struct backend;
struct quern_credentials;

/* A directory's names, as they are being collected. */
struct listing;

/* Copies `name` into the listing. Returns false if memory has run out. */
bool listing_add(struct listing *listing, const char *name, quern_file_type type);

/* The functions of quern/path.h. */
struct path_calls {
    int (*stat)(struct backend *backend, const char *path, bool follow_links,
                quern_file_info *info);
    int (*rename)(struct backend *backend, const char *path, const char *new_path);
    int (*remove)(struct backend *backend, const char *path, quern_file_type type);
    int (*mkdir)(struct backend *backend, const char *path);
    /* Gives each name to listing_add(), in any order. */
    int (*list)(struct backend *backend, const char *path, struct listing *listing);
};

/* Calls that answer at once, or that the blocking pool makes. Backends of one OS share them. */
struct system_calls {
    /* Makes a TCP or UDP socket, non-blocking, not inherited, and without Nagle's delay. */
    int (*open_socket)(struct backend *backend, const struct socket_plan *plan,
                       struct endpoint *endpoint);
    /* Fills in the kind and traits of `endpoint->native`, and sets it up like the above. */
    int (*adopt_socket)(struct endpoint *endpoint);
    /* Sets `*value` if `set`, or else reads it. Only options that belong to the OS come here. */
    int (*option)(const struct endpoint *endpoint, quern_option option, bool set, uint64_t *value);
    int (*address)(const struct endpoint *endpoint, bool peer, quern_address *address);
    /* As the function in quern/udp.h that is named like the routing. `via` may be NULL. */
    int (*route)(const struct endpoint *endpoint, enum routing routing,
                 const quern_address *address, const quern_address *via);
    /* Makes `endpoint` a copy of a C library descriptor, which is from uv_pipe() with
     * UV_NONBLOCK_PIPE unless TRAIT_BLOCKING is set. May add traits. */
    int (*copy_descriptor)(struct backend *backend, int descriptor, struct endpoint *endpoint);
    /* Fills in the kind and traits of what VERB_RECEIVE_HANDLE gave, and sets it up, or else
     * closes it. */
    int (*adopt_received)(struct backend *backend, struct endpoint *endpoint);
    int (*peer_credentials)(const struct endpoint *endpoint, struct quern_credentials *credentials);
    /* Whether a connection has failed, which a receive no longer tells once it has met the end. */
    bool (*has_failed)(const struct endpoint *endpoint);

    /* Whether `open_local` connects without waiting for the listener. */
    bool connects_locally_at_once;

    /* These may block. */

    /* Listens or connects, by `endpoint->kind`. May add traits. */
    int (*open_local)(struct backend *backend, const char *path, const quern_socket_config *config,
                      struct endpoint *endpoint);
    const struct path_calls *paths;
    int (*sync_directory)(struct backend *backend, const char *path);
    int (*control_file)(const struct endpoint *endpoint, const struct file_control *control);
    int (*open_file)(struct backend *backend, const char *path, unsigned flags,
                     struct endpoint *endpoint);
    /* It may also answer STATUS_PENDING, or for a stream QUERN_EAGAIN, which promises no event:
     * an immediate VERB_WAIT_READABLE or VERB_WAIT_WRITABLE follows. */
    void (*perform)(struct backend *backend, struct request *request);
    /* With `reset`, a connection is aborted. May block for a file. */
    int (*close)(struct backend *backend, const struct endpoint *endpoint, bool reset);
};

struct backend_type {
    const char *name;
    size_t size; /* Of its own struct, which the runtime allocates, zeroes and frees. */
    const struct system_calls *calls;
    /* New data always raises a readiness event, even if no request was answered QUERN_EAGAIN. */
    bool edge_triggered;
    /* The OS reports a reset to one call only, and to later receives a clean end. Such a backend
     * never keeps a send pending for long. */
    bool reports_reset_once;
    /* The service thread is started with the runtime, rather than when first needed. */
    bool needs_service;

    /* `config` has its defaults filled in, and outlives the backend. On failure, `*step` may name
     * what failed. */
    int (*open)(struct backend *backend, const quern_config *config, const char **step);
    /* Every endpoint has been detached, and the service thread has ended. Joins its own threads. */
    void (*close)(struct backend *backend);
    int (*attach)(struct backend *backend, struct endpoint *endpoint);
    void (*detach)(struct backend *backend, struct endpoint *endpoint);
    /* For a poll's endpoint: raises events at every poll while any of these directions is ready.
     * With none, goes back to edges, of which present readiness is one. Returns whether it did.
     * It may be NULL, and must be if `detach` waits for events. */
    bool (*set_level)(struct backend *backend, struct endpoint *endpoint, unsigned event_flags);
    /* Fills in each outcome without blocking. Files come one at a time. `slot` is less than
     * `config->workers` and unique to the calling thread, or else UINT32_MAX. */
    void (*submit)(struct backend *backend, struct request *requests, size_t count, uint32_t slot);
    /* Hurries the end of a socket's pending request, if it has not ended: as QUERN_ECANCELED or
     * with its true result. The request may be one that went to `perform`.
     * NULL if pending requests end soon anyway. */
    void (*cancel)(struct backend *backend, struct endpoint *endpoint, enum direction direction);
    /* With a deadline of 0, takes the events of `queue`. Otherwise `queue` is 0, and it waits until
     * any queue has events, or `wake`, or the deadline (QUERN_FOREVER: none), which it keeps to
     * well under a millisecond. It may return early. One thread waits at a time, but polls with a
     * deadline of 0 may overlap that wait and each other. */
    size_t (*poll)(struct backend *backend, uint32_t queue, uint64_t deadline_ns,
                   struct event *events, size_t capacity);
    /* Ends the current wait, or else the next poll of the first queue. */
    void (*wake)(struct backend *backend);
    /* Makes a pipe for the two verbs that splice, its reading end first, unless `count`, how many
     * the runtime has already, is enough. Returns whether it did. NULL if it cannot splice. */
    bool (*open_pipe)(struct backend *backend, unsigned count, struct endpoint ends[2]);
};

/* The first field of each backend's own struct. */
struct backend {
    const struct backend_type *type;
    const quern_allocator *allocator;
    struct service *service;   /* The runtime's, set after `open`. */
    uint32_t queue_count;      /* Of events. There is one, unless `open` sets one for each shard. */
    atomic_bool is_cancelling; /* Shutdown is, so a request may end with its progress unknown. */
    /* For the system calls: the names that local listeners have created. */
    struct spin local_names_lock;
    struct local_name *local_names;
};

static inline void backend_destroy(struct backend *backend) {
    backend->type->close(backend);
    memory_release(backend->allocator, backend);
}

/* The backends that are built in, best first, then NULL. */
extern const struct backend_type *const backend_types[];

#endif
