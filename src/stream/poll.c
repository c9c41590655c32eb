/* Polls: a level-triggered watch, made of any backend's events and its VERB_WAIT requests.
 *
 * A poll has a handle only to be attached and to get events. No operation is ever queued there, so
 * discarding the handle detaches at once.
 *
 * A direction of interest is *announced* by an event, *unchecked* when the interest is new, or else
 * waiting: the backend has answered QUERN_EAGAIN, which promises an event. The poll's task takes
 * the marks, finds what is ready, and calls back. Then it asks the backend about those directions
 * again, so each is either announced once more or waiting, and no readiness is lost.
 *
 * That costs a system call, so a busy poll lets a backend that can do so repeat its events instead.
 * But then other threads get the same event for as long as the callback is late. After a few such
 * repeats the poll goes back to edges, and waits twice as long before it tries again.
 *
 * Whoever sets SCHEDULED posts the task, and the poll stays until the task has cleared it. */
#include "stream/poll.h"

#include "base/thread.h"

#include <quern/poll.h>

enum {
    BOTH_DIRECTIONS = QUERN_READABLE | QUERN_WRITABLE,
    UNCHECKED_SHIFT = 2,
    SCHEDULED = 1 << 4,
    DESTROYED = 1 << 5,
    LEAST_CALLS_BEFORE_LEVEL = 16,
    MOST_CALLS_BEFORE_LEVEL = 4096,
    MOST_REPEATS = 4
};

_Static_assert((int)QUERN_READABLE == (int)EVENT_READABLE &&
                   (int)QUERN_WRITABLE == (int)EVENT_WRITABLE,
               "events are passed on as they are");

struct quern_poll {
    quern_task task;
    quern_executor *executor; /* Retained. */
    quern_poll_fn *ready;
    void *context;
    /* Announced, unchecked << UNCHECKED_SHIFT, SCHEDULED and DESTROYED. Every change is
     * acquire-release, so one run of the task precedes the next, and the last precedes the free. */
    atomic_uint marks;
    /* Changed under the mutex. An event that misses a change comes before the check of it. */
    atomic_uint interest;

    atomic_bool is_level; /* Changed under the mutex. */
    atomic_uint repeats;  /* Events since the task was last posted. */

    /* Held across calls of the backend. A detach may wait for events unless the backend has
     * `set_level`, so only then does an event take it. */
    uv_mutex_t mutex;
    quern_handle *handle; /* NULL while stopped. */
    /* An event will do without a check. That is never so for the first callback. */
    bool believes_events;
    unsigned calls_with_edges, calls_before_level;

    struct resource resource;
};

static struct backend *backend_of(const quern_poll *poll) {
    return io_of(poll->executor)->backend;
}

/* Returns whether the caller must post the task. */
static bool mark(quern_poll *poll, unsigned marks) {
    return !(atomic_fetch_or(&poll->marks, marks | SCHEDULED) & SCHEDULED);
}

/* These need the mutex. */

static void use_edges(quern_poll *poll) {
    if (LOAD_RELAXED(&poll->is_level))
        backend_of(poll)->type->set_level(backend_of(poll), &poll->handle->endpoint, 0);
    STORE_RELAXED(&poll->is_level, false);
    poll->calls_with_edges = 0;
}

/* After a callback. Returns whether the backend repeats its events. */
static bool use_level_if_busy(quern_poll *poll) {
    struct backend *backend = backend_of(poll);
    if (!LOAD_RELAXED(&poll->is_level) && backend->type->set_level &&
        ++poll->calls_with_edges == poll->calls_before_level)
        STORE_RELAXED(&poll->is_level, backend->type->set_level(backend, &poll->handle->endpoint,
                                                                LOAD_RELAXED(&poll->interest)));
    return LOAD_RELAXED(&poll->is_level);
}

static void detach(quern_poll *poll) {
    if (!poll->handle)
        return;
    atomic_store(&poll->interest, 0);
    quern_discard(poll->handle);
    poll->handle = NULL;
    STORE_RELAXED(&poll->is_level, false);
    executor_count_pending(poll->executor, -1);
}

static int attach(quern_poll *poll, quern_native native) {
    struct endpoint endpoint = {native, NULL, ENDPOINT_FOREIGN, TRAIT_POLLED};
    if (scheduler_is_cancelling(poll->executor->scheduler))
        return QUERN_ECANCELED;
    int status =
        native == NO_NATIVE ? QUERN_EBADF : handle_create(poll->executor, &endpoint, &poll->handle);
    if (status < 0)
        return status;
    handle_lock(poll->handle);
    poll->handle->context = poll;
    spin_unlock(&poll->handle->strand.lock);
    poll->believes_events = false;
    poll->calls_before_level = LEAST_CALLS_BEFORE_LEVEL;
    executor_count_pending(poll->executor, 1);
    return 0;
}

/* Returns those of `directions` that are ready, or an error. An event will follow for the rest. */
static int check(quern_poll *poll, unsigned directions) {
    int ready = 0;
    for (int event = QUERN_READABLE; event <= QUERN_WRITABLE; event *= 2) {
        if (!(directions & (unsigned)event))
            continue;
        struct request request = {
            .name = {&poll->handle->endpoint, NULL,
                     event == QUERN_READABLE ? VERB_WAIT_READABLE : VERB_WAIT_WRITABLE},
            .flags = REQUEST_IMMEDIATE};
        backend_of(poll)->type->submit(backend_of(poll), &request, 1, NO_SLOT);
        assert(request.outcome.status <= 0);
        if (request.outcome.status == 0)
            ready |= event;
        else if (request.outcome.status != QUERN_EAGAIN)
            return request.outcome.status;
    }
    return ready;
}

static NEVER_INLINE void stop_repeats(quern_poll *poll) {
    uv_mutex_lock(&poll->mutex);
    if (LOAD_RELAXED(&poll->is_level)) {
        use_edges(poll);
        poll->calls_before_level = SMALLER(2 * poll->calls_before_level, MOST_CALLS_BEFORE_LEVEL);
    }
    uv_mutex_unlock(&poll->mutex);
    resource_release(&poll->resource);
}

void poll_note_event_and_unlock(quern_handle *handle, unsigned event_flags) {
    quern_poll *poll = handle->context;
    unsigned wanted = poll ? event_flags & atomic_load(&poll->interest) : 0;
    bool must_post = wanted != 0 && mark(poll, wanted);
    if (must_post)
        STORE_RELAXED(&poll->repeats, 0);
    bool repeats =
        wanted != 0 && !must_post && LOAD_RELAXED(&poll->is_level) &&
        atomic_fetch_add_explicit(&poll->repeats, 1, memory_order_relaxed) >= MOST_REPEATS;
    if (repeats)
        resource_retain(&poll->resource);
    spin_unlock(&handle->strand.lock);
    if (must_post)
        executor_post(poll->executor, &poll->task, POST_EVENT);
    else if (repeats)
        stop_repeats(poll);
}

/* What to call back with, or 0. */
static int find_ready(quern_poll *poll) {
    uv_mutex_lock(&poll->mutex);
    unsigned marks = atomic_fetch_and(&poll->marks, SCHEDULED | DESTROYED);
    unsigned interest = LOAD_RELAXED(&poll->interest), unchecked = marks >> UNCHECKED_SHIFT;
    unsigned believed = poll->believes_events ? marks & ~unchecked & interest : 0;
    int ready = check(poll, (marks | unchecked) & interest & ~believed);
    if (ready < 0)
        detach(poll);
    else if ((ready |= (int)believed) != 0)
        poll->believes_events = backend_of(poll)->type->edge_triggered;
    uv_mutex_unlock(&poll->mutex);
    return ready;
}

/* The callback may have left some of what was `reported`. An error is met again by the next run. */
static void check_again(quern_poll *poll, unsigned reported) {
    uv_mutex_lock(&poll->mutex);
    reported &= LOAD_RELAXED(&poll->interest);
    /* The check is more recent than any event so far. */
    if (LOAD_RELAXED(&poll->marks) & reported)
        atomic_fetch_and(&poll->marks, ~reported);
    int ready = reported == 0 || use_level_if_busy(poll) ? 0 : check(poll, reported);
    if (ready != 0)
        mark(poll, ready < 0 ? reported << UNCHECKED_SHIFT : (unsigned)ready);
    uv_mutex_unlock(&poll->mutex);
}

static void release(quern_poll *poll) {
    quern_executor_release(poll->executor);
    resource_release(&poll->resource);
}

static void run(quern_task *task) {
    quern_poll *poll = QUERN_CONTAINER_OF(task, quern_poll, task);
    int ready = find_ready(poll);
    if (ready != 0)
        poll->ready(poll, ready, poll->context);
    if (ready > 0)
        check_again(poll, (unsigned)ready);
    unsigned marks = SCHEDULED;
    if (atomic_compare_exchange_strong(&poll->marks, &marks, 0))
        return;
    if (marks & DESTROYED)
        release(poll);
    else
        executor_post(poll->executor, task, POST_QUEUED);
}

static void stop(quern_poll *poll) {
    uv_mutex_lock(&poll->mutex);
    detach(poll);
    uv_mutex_unlock(&poll->mutex);
}

static void on_phase(struct resource *resource, enum phase phase) {
    if (phase >= PHASE_CANCELLING)
        stop(QUERN_CONTAINER_OF(resource, quern_poll, resource));
}

static void free_poll(struct resource *resource) {
    quern_poll *poll = QUERN_CONTAINER_OF(resource, quern_poll, resource);
    assert(!poll->handle);
    uv_mutex_destroy(&poll->mutex);
    memory_release(resource->scheduler->allocator, poll);
}

int quern_poll_create(quern_executor *executor, quern_poll_fn *ready, void *context,
                      quern_poll **poll) {
    static const struct resource_type type = {.on_phase = on_phase, .free = free_poll};
    int status = io_check(executor, ready && poll);
    if (status < 0)
        return status;
    const quern_allocator *allocator = executor->scheduler->allocator;
    quern_poll *created = memory_zeroed(allocator, sizeof *created);
    if (!created || uv_mutex_init(&created->mutex) < 0) {
        memory_release(allocator, created);
        return QUERN_ENOMEM;
    }
    created->task.run = run;
    created->executor = quern_executor_retain(executor);
    created->ready = ready;
    created->context = context;
    resource_add(&created->resource, &type, executor->scheduler);
    *poll = created;
    return 0;
}

int quern_poll_start(quern_poll *poll, quern_native native, unsigned events) {
    int status = io_check(poll ? poll->executor : NULL, (events & ~BOTH_DIRECTIONS) == 0);
    if (status < 0)
        return status;
    uv_mutex_lock(&poll->mutex);
    if (!poll->handle || poll->handle->endpoint.native != native) {
        detach(poll);
        status = attach(poll, native);
    }
    if (status == 0 && events != LOAD_RELAXED(&poll->interest))
        use_edges(poll);
    unsigned added = status < 0 ? 0 : events & ~atomic_exchange(&poll->interest, events);
    bool must_post = added != 0 && mark(poll, added << UNCHECKED_SHIFT);
    uv_mutex_unlock(&poll->mutex);
    if (must_post)
        executor_post(poll->executor, &poll->task, POST_QUEUED);
    return status;
}

static bool is_usable(const quern_poll *poll) {
    return poll && !scheduler_is_forked(poll->resource.scheduler);
}

void quern_poll_stop(quern_poll *poll) {
    if (is_usable(poll))
        stop(poll);
}

void quern_poll_destroy(quern_poll *poll) {
    quern_poll_stop(poll);
    if (is_usable(poll) && mark(poll, DESTROYED))
        release(poll);
}

/* A single wait is a poll on a strand, where its callback and its cancel exclude each other. */

static void end_wait(quern_poll *poll, int events, void *context) {
    quern_op *op = context;
    quern_poll_destroy(poll);
    op->flags = (uint32_t)LARGER(events, 0);
    quern_op_complete(op, SMALLER(events, 0));
}

static void cancel_wait(quern_op *op, int status, void *poll) {
    end_wait(poll, status, op);
}

static int start_wait(quern_op *op, quern_executor *strand, quern_native native, unsigned events) {
    quern_poll *poll;
    int status = quern_poll_create(strand, end_wait, op, &poll);
    if (status < 0)
        return status;
    /* Holds the task back, and keeps the poll, until the cancel function is in place. */
    mark(poll, 0);
    status = quern_poll_start(poll, native, events);
    if (status < 0)
        quern_poll_destroy(poll);
    else
        quern_op_on_cancel(op, strand, cancel_wait, poll);
    executor_post(strand, &poll->task, POST_QUEUED);
    return status;
}

int quern_wait_ready(quern_op *op, quern_executor *executor, quern_native native, unsigned events,
                     quern_op_fn *done) {
    int status;
    if (!quern_op_begin(op, executor, "wait_ready", done, &status))
        return status;
    quern_executor *strand = NULL;
    status = events == 0 ? QUERN_EINVAL : quern_strand_create(executor_base(executor), &strand);
    if (status == 0)
        status = start_wait(op, strand, native, events);
    quern_executor_release(strand);
    if (status < 0)
        quern_op_complete(op, status);
    return 0;
}
