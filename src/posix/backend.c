/* The portable backend: plain calls on sockets that libuv's poll handles report ready, and the
 * blocking pool for files.
 *
 * The handles live on the service thread, which acts on each event itself. Polling is therefore
 * only a wait on a condition, which keeps finer deadlines than libuv's milliseconds.
 *
 * A direction is *wanted* from a request's QUERN_EAGAIN until its event, and *armed* while libuv
 * watches it. Readiness is level-triggered, but acting on an event usually uses it up, so the
 * direction stays armed and the next wait costs no message and no call. It is disarmed only when it
 * is ready and not wanted. Both marks are in one atomic word: a requester either sees that the
 * direction is disarmed, and sends a message, or has its wish seen by the service thread.
 *
 * The few descriptors that libuv cannot be given go to the selector, and are never armed. */
#include "base/service.h"
#include "base/slab.h"
#include "base/status.h"
#include "posix/calls.h"
#include "posix/facilities.h"
#include "posix/selector.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

/* Directions are sets of these bits, which are libuv's too. */
enum {
    BOTH_DIRECTIONS = EVENT_READABLE | EVENT_WRITABLE,
    ARMED_SHIFT = 2,
    EVER_WANTED = 1 << 4
};

_Static_assert((int)EVENT_READABLE == (int)UV_READABLE && (int)EVENT_WRITABLE == (int)UV_WRITABLE,
               "directions are passed to libuv as they are");

struct portable {
    struct backend backend;
    struct slab watches;
    struct selector selector;
    uv_mutex_t mutex;
    uv_cond_t condition;
    bool woken; /* Guarded by the mutex. */
};

struct poll_watch {
    struct portable *portable;
    struct endpoint *endpoint;
    struct message arm;
    atomic_uint marks;    /* Wanted, armed << ARMED_SHIFT, and EVER_WANTED. */
    atomic_int refusal;   /* Why it could not be watched, until a request has been told. */
    atomic_bool selected; /* The selector watches it, and not libuv. */
    struct selection selection;

    /* The service thread's own. */
    bool in_loop;
    int copy; /* Once in the loop: a descriptor of its own, or -1. */
    uv_poll_t poll;
};

static struct portable *portable_of(struct backend *backend) {
    return QUERN_CONTAINER_OF(backend, struct portable, backend);
}

static unsigned armed_in(unsigned marks) {
    return marks >> ARMED_SHIFT & BOTH_DIRECTIONS;
}

/* The watch may have been detached when this returns. */
static void report(const struct poll_watch *watch, unsigned directions) {
    if (directions != 0)
        io_dispatch(&(struct event){.flags = directions, .name.endpoint = watch->endpoint});
}

/* Returns the wanted directions, and leaves none wanted or armed. */
static unsigned take_wanted(struct poll_watch *watch) {
    return atomic_fetch_and(&watch->marks, EVER_WANTED) & BOTH_DIRECTIONS;
}

static void on_ready(uv_poll_t *poll, int error, int events) {
    struct poll_watch *watch = QUERN_CONTAINER_OF(poll, struct poll_watch, poll);
    /* Any error on the socket comes as UV_EBADF, and stops the handle. Whatever waits must then
     * make its call again. */
    if (error < 0) {
        report(watch, take_wanted(watch));
        return;
    }
    unsigned ready = (unsigned)events & BOTH_DIRECTIONS;
    unsigned before = atomic_load(&watch->marks), after;
    do
        after = before & ~(ready | (ready & ~before) << ARMED_SHIFT);
    while (!atomic_compare_exchange_weak(&watch->marks, &before, after));
    if (armed_in(after) != armed_in(before))
        uv_poll_start(poll, (int)armed_in(after), on_ready);
    report(watch, ready & before);
}

/* Only a descriptor that is shared with others can be blocking, or a named FIFO. */
static bool needs_selector(const struct endpoint *endpoint) {
    if (endpoint->kind != ENDPOINT_FOREIGN && !(endpoint->traits & TRAIT_BLOCKING))
        return false;
    int descriptor = (int)endpoint->native;
    if (!(fcntl(descriptor, F_GETFL) & O_NONBLOCK))
        return true;
#ifdef NAMED_FIFO_NEEDS_SELECT
    /* On macOS, a pipe without a name is on no device. */
    struct stat about;
    return fstat(descriptor, &about) == 0 && S_ISFIFO(about.st_mode) && about.st_dev != 0;
#else
    return false;
#endif
}

/* A shared descriptor is watched through a copy, since two handles may be given the same one, and
 * libuv cannot tell their watches apart. */
static int enter_loop(struct poll_watch *watch, uv_loop_t *loop) {
    int descriptor = (int)watch->endpoint->native;
    bool copies = endpoint_is_shared(watch->endpoint);
    if (copies && (descriptor = fcntl(descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1)) < 0)
        return uv_translate_sys_error(errno);
    int error = uv_poll_init(loop, &watch->poll, descriptor);
    if (error < 0) {
        if (copies)
            close(descriptor);
        return error;
    }
    watch->in_loop = true;
    watch->copy = copies ? descriptor : -1;
    return 0;
}

/* Returns a status. */
static int arm_in_loop(struct poll_watch *watch, uv_loop_t *loop) {
    int error = watch->in_loop ? 0 : enter_loop(watch, loop);
    if (error == 0) {
        unsigned wanted = atomic_load(&watch->marks) & BOTH_DIRECTIONS;
        unsigned armed = armed_in(atomic_fetch_or(&watch->marks, wanted << ARMED_SHIFT));
        if (wanted & ~armed)
            error = uv_poll_start(&watch->poll, (int)(wanted | armed), on_ready);
    }
    return status_from_uv(error);
}

static void refuse(struct poll_watch *watch, int status, unsigned directions) {
    atomic_store(&watch->refusal, status);
    report(watch, directions);
}

static void arm(struct message *message, uv_loop_t *loop) {
    struct poll_watch *watch = QUERN_CONTAINER_OF(message, struct poll_watch, arm);
    if (!watch->in_loop && (LOAD_RELAXED(&watch->selected) || needs_selector(watch->endpoint))) {
        atomic_store(&watch->selected, true);
        unsigned wanted = take_wanted(watch);
        int status = selector_add(&watch->portable->selector, &watch->selection, wanted);
        if (status < 0)
            refuse(watch, status, wanted);
        return;
    }
    int status = arm_in_loop(watch, loop);
    if (status < 0)
        refuse(watch, status, take_wanted(watch));
}

/* Returns QUERN_EAGAIN, or why no event can be promised. */
static int await(struct poll_watch *watch, enum direction direction) {
    int refusal = LOAD_RELAXED(&watch->refusal) ? atomic_exchange(&watch->refusal, 0) : 0;
    if (UNLIKELY(refusal < 0))
        return refusal;
    unsigned wanted = 1u << direction;
    if (!(armed_in(atomic_fetch_or(&watch->marks, wanted | EVER_WANTED)) & wanted))
        service_post(watch->portable->backend.service, &watch->arm);
    return QUERN_EAGAIN;
}

/* Answers a request that posix_submit() found not ready. That asks poll(), which may miss what
 * select() has reported. */
static int await_request(const struct request *request) {
    struct poll_watch *watch = request->name.endpoint->data;
    enum verb verb = request->name.verb;
    if (UNLIKELY(atomic_load(&watch->selected)) &&
        selector_finds_ready(watch->endpoint, verb_direction(verb))) {
        bool only_waits =
            verb == VERB_PEEK || verb == VERB_WAIT_READABLE || verb == VERB_WAIT_WRITABLE;
        return only_waits ? 0 : STATUS_UNSUPPORTED;
    }
    return await(watch, verb_direction(verb));
}

static void submit(struct backend *backend, struct request *requests, size_t count, uint32_t slot) {
    (void)slot;
    for (struct request *request = requests; request < requests + count; request++) {
        posix_submit(backend, request);
        if (request->outcome.status == QUERN_EAGAIN)
            request->outcome.status = await_request(request);
    }
}

static int attach(struct backend *backend, struct endpoint *endpoint) {
    if (!endpoint_has_readiness(endpoint))
        return 0;
    if (endpoint->kind == ENDPOINT_FOREIGN && fcntl((int)endpoint->native, F_GETFD) < 0)
        return posix_status(errno);
    struct portable *portable = portable_of(backend);
    struct poll_watch *watch = slab_take(&portable->watches);
    if (!watch)
        return QUERN_ENOMEM;
    *watch = (struct poll_watch){
        .portable = portable, .endpoint = endpoint, .arm.run = arm, .selection.endpoint = endpoint};
    endpoint->data = watch;
    return 0;
}

static void on_closed(uv_handle_t *poll) {
    struct poll_watch *watch = QUERN_CONTAINER_OF(poll, struct poll_watch, poll);
    slab_give(&watch->portable->watches, watch);
}

/* The descriptor leaves the loop at once, though libuv keeps the handle a little longer. */
static void leave_loop(void *argument, uv_loop_t *loop) {
    (void)loop;
    struct poll_watch *watch = argument;
    struct portable *portable = watch->portable;
    service_withdraw(portable->backend.service, &watch->arm);
    if (!watch->in_loop) {
        selector_remove(&portable->selector, &watch->selection);
        slab_give(&portable->watches, watch);
        return;
    }
    uv_close((uv_handle_t *)&watch->poll, on_closed);
    if (watch->copy >= 0)
        close(watch->copy);
}

static void detach(struct backend *backend, struct endpoint *endpoint) {
    if (!endpoint_has_readiness(endpoint))
        return;
    struct poll_watch *watch = endpoint->data;
    if (atomic_load(&watch->marks) & EVER_WANTED)
        service_call(backend->service, leave_loop, watch);
    else
        slab_give(&portable_of(backend)->watches, watch);
}

static size_t wait_for_wake(struct backend *backend, uint32_t queue, uint64_t deadline_ns,
                            struct event *events, size_t capacity) {
    (void)queue;
    (void)events;
    (void)capacity;
    if (deadline_ns == 0)
        return 0;
    struct portable *portable = portable_of(backend);
    uv_mutex_lock(&portable->mutex);
    if (!portable->woken)
        condition_wait_until(&portable->condition, &portable->mutex, deadline_ns);
    portable->woken = false;
    uv_mutex_unlock(&portable->mutex);
    return 0;
}

static void wake(struct backend *backend) {
    struct portable *portable = portable_of(backend);
    uv_mutex_lock(&portable->mutex);
    portable->woken = true;
    uv_mutex_unlock(&portable->mutex);
    uv_cond_signal(&portable->condition);
}

static int open_backend(struct backend *backend, const quern_config *config, const char **step) {
    (void)step;
    struct portable *portable = portable_of(backend);
    slab_init(&portable->watches, &config->allocator, sizeof(struct poll_watch), 0);
    int status = waitable_init(&portable->mutex, &portable->condition);
    if (status < 0)
        return status;
    status = selector_init(&portable->selector);
    if (status < 0)
        waitable_destroy(&portable->mutex, &portable->condition);
    return status;
}

static void close_backend(struct backend *backend) {
    struct portable *portable = portable_of(backend);
    selector_destroy(&portable->selector);
    waitable_destroy(&portable->mutex, &portable->condition);
    slab_destroy(&portable->watches);
}

const struct backend_type posix_backend = {
    .name = "posix",
    .size = sizeof(struct portable),
    .calls = &posix_calls,
    .reports_reset_once = true,
    .needs_service = true,
    .open = open_backend,
    .close = close_backend,
    .attach = attach,
    .detach = detach,
    .submit = submit,
    .poll = wait_for_wake,
    .wake = wake,
};
