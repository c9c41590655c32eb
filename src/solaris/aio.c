/* The Solaris backend: aioread and aiowrite carry the transfers, and idle sockets wait in the port.
 *
 * A request that blocks in libc holds up all that libc has queued behind it. So libc gets only what
 * soon ends by itself: transfers of non-blocking streams, and of files on a disk. The rest are
 * plain calls, on the blocking pool if they can block. */
#include "base/slices.h"
#include "posix/calls.h"
#include "solaris/event_port.h"
#include "solaris/reaper.h"

#include <sys/stat.h>

/* Copying this much costs less than the two thread hand-offs of a further aiowrite. */
enum {
    BLOCK_BYTES = 16 * 1024
};

struct aio {
    struct event_port port;
    struct slab transfers;
    struct slab blocks;
    struct mailbox mailbox;
};

static struct aio *aio_of(struct backend *backend) {
    return QUERN_CONTAINER_OF(backend, struct aio, port.backend);
}

static int open_backend(struct backend *backend, const quern_config *config, const char **step) {
    int status = reaper_join(step);
    if (status < 0)
        return status;
    status = event_port_open(backend, config, step);
    if (status < 0) {
        reaper_leave();
        return status;
    }
    struct aio *aio = aio_of(backend);
    slab_init(&aio->transfers, &config->allocator, sizeof(struct transfer), 0);
    slab_init(&aio->blocks, &config->allocator, 0, BLOCK_BYTES);
    aio->mailbox.backend = backend;
    list_init(&aio->mailbox.ended);
    return 0;
}

static void close_backend(struct backend *backend) {
    reaper_leave();
    slab_destroy(&aio_of(backend)->blocks);
    slab_destroy(&aio_of(backend)->transfers);
    event_port_close(backend);
}

/* A file's `data` is not NULL if it is on a disk. */
static int attach(struct backend *backend, struct endpoint *endpoint) {
    if (endpoint->kind != ENDPOINT_FILE)
        return event_port_attach(backend, endpoint);
    struct stat about;
    bool on_disk = fstat((int)endpoint->native, &about) == 0 &&
                   (S_ISREG(about.st_mode) || S_ISBLK(about.st_mode));
    endpoint->data = on_disk ? backend : NULL;
    return 0;
}

/* One visit to the blocking pool beats a turn in libc for each slice of a vectored file request.
 * libc writes to an appending file with write(), which moves the position that appends depend on.
 */
static bool suits_libc(const struct request *request) {
    const struct endpoint *endpoint = request->name.endpoint;
    switch (request->name.verb) {
    case VERB_RECEIVE:
    case VERB_SEND:
        return endpoint->kind == ENDPOINT_STREAM && !(request->flags & REQUEST_IMMEDIATE) &&
               !(endpoint->traits & (TRAIT_BLOCKING | TRAIT_ALWAYS_READY));
    case VERB_READ:
        return endpoint->data && request->slice_count == 1;
    case VERB_WRITE:
        return endpoint->data && request->slice_count == 1 && !(endpoint->traits & TRAIT_APPEND);
    default:
        return false;
    }
}

/* NULL unless the request is a send that could go through libc. */
static atomic_bool *shortage_of(const struct request *request) {
    struct association *association = request->name.endpoint->data;
    return request->name.verb == VERB_SEND && suits_libc(request)
               ? &association->is_short_of_buffers
               : NULL;
}

/* Covers a leading part of `request`. NULL when memory has run out. */
static struct transfer *create_transfer(struct aio *aio, const struct request *request) {
    struct transfer *transfer = slab_take(&aio->transfers);
    if (!transfer)
        return NULL;
    transfer->mailbox = &aio->mailbox;
    request_copy(&transfer->request, request, &transfer->slice, 1);
    bool joins = request->slice_count > 1 && request->slices[0].size < BLOCK_BYTES;
    transfer->block = joins ? slab_take(&aio->blocks) : NULL;
    if (transfer->block) {
        transfer->request.size =
            slices_join(transfer->block, BLOCK_BYTES, request->slices, request->slice_count);
        transfer->slice = (quern_slice){transfer->block, transfer->request.size};
    }
    return transfer;
}

static void start(struct backend *backend, struct request *request) {
    atomic_bool *shortage = shortage_of(request);
    bool uses_libc =
        suits_libc(request) && !reaper_has_rival() && !(shortage && LOAD_RELAXED(shortage));
    struct transfer *transfer = uses_libc ? create_transfer(aio_of(backend), request) : NULL;
    if (!transfer) {
        event_port_submit(backend, request);
        if (shortage)
            STORE_RELAXED(shortage, request->outcome.status == STATUS_UNSUPPORTED);
        return;
    }
    if (request->name.verb == VERB_RECEIVE)
        ((struct association *)request->name.endpoint->data)->last_receive = transfer;
    request->outcome.status = STATUS_PENDING;
    reaper_submit(transfer);
}

static void submit(struct backend *backend, struct request *requests, size_t count, uint32_t slot) {
    (void)slot;
    for (struct request *request = requests; request < requests + count; request++)
        if (!event_port_defer(backend, request))
            start(backend, request);
}

/* A send keeps its turn: it never waits for the peer, and a plain close, which cancels too, must
 * still let out what the socket has room for. */
static void cancel(struct backend *backend, struct endpoint *endpoint, enum direction direction) {
    (void)backend;
    const struct association *association = endpoint->data;
    if (direction == DIRECTION_IN && endpoint_has_readiness(endpoint) && association->last_receive)
        reaper_withdraw_receive(association->last_receive, endpoint);
}

static bool has_mail(struct mailbox *mailbox) {
    spin_lock(&mailbox->lock);
    bool any = !list_is_empty(&mailbox->ended);
    spin_unlock(&mailbox->lock);
    return any;
}

static struct transfer *take_mail(struct mailbox *mailbox) {
    spin_lock(&mailbox->lock);
    struct transfer *transfer = TAKE_FROM_LIST(struct transfer, &mailbox->ended, link);
    spin_unlock(&mailbox->lock);
    return transfer;
}

/* It may have met the end of the file, or a file system that stops anywhere. The plain call can
 * tell which. */
static bool is_doubtful_direct_read(const struct request *request) {
    return request->name.verb == VERB_READ && (request->name.endpoint->traits & TRAIT_DIRECT) &&
           request->outcome.bytes % SMALLEST_BLOCK != 0;
}

static struct event finish(struct backend *backend, struct transfer *transfer) {
    struct request *request = &transfer->request;
    if (request->outcome.status == STATUS_UNSUPPORTED || is_doubtful_direct_read(request)) {
        request->outcome = (struct outcome){0};
        event_port_submit(backend, request);
    } else {
        event_port_conclude(backend, request);
    }
    /* Only a submit can pass a send on to the blocking pool, which waits a shortage out. So this
     * one ends in the way that has it submitted again. */
    atomic_bool *shortage = shortage_of(request);
    if (shortage && (request->outcome.status == QUERN_ENOBUFS ||
                     request->outcome.status == STATUS_UNSUPPORTED)) {
        STORE_RELAXED(shortage, true);
        request->outcome.status = QUERN_ECANCELED;
    }
    struct event event = {EVENT_FINISHED, request->name, request->outcome};
    if (transfer->block)
        slab_give(&aio_of(backend)->blocks, transfer->block);
    slab_give(&aio_of(backend)->transfers, transfer);
    return event;
}

/* Half the room is kept for ended transfers, so that readiness cannot crowd them out. */
static size_t poll_backend(struct backend *backend, uint32_t queue, uint64_t deadline_ns,
                           struct event *events, size_t capacity) {
    struct mailbox *mailbox = &aio_of(backend)->mailbox;
    size_t stored = event_port_poll(backend, queue, has_mail(mailbox) ? 0 : deadline_ns, events,
                                    (capacity + 1) / 2);
    for (struct transfer *transfer; stored < capacity && (transfer = take_mail(mailbox));)
        events[stored++] = finish(backend, transfer);
    return stored;
}

const struct backend_type solaris_backend = {
    .name = "solaris",
    .size = sizeof(struct aio),
    .calls = &posix_calls,
    .reports_reset_once = true,
    .open = open_backend,
    .close = close_backend,
    .attach = attach,
    .detach = event_port_detach,
    .submit = submit,
    .cancel = cancel,
    .poll = poll_backend,
    .wake = event_port_wake,
};
