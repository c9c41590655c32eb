/* Handles.
 *
 * One lock, the embedded strand's, guards a handle. It is never held across a system call or while
 * posting to another executor. Code under the lock only changes state; handle_advance_and_unlock
 * then does whatever that state calls for: it posts completions, schedules sides, and carries a
 * close on.
 *
 *   free -> open -> closing -> detaching -> closed -> free
 *
 * Closing lasts until no side and no thread is using the descriptor, which is why a reused number
 * never gets another handle's I/O. The close operation completes after every other callback: those
 * on the handle's own strand are ahead of it there, and any others are counted. */
#ifndef STREAM_HANDLE_H
#define STREAM_HANDLE_H

#include "sched/strand.h"
#include "stream/io.h"

enum side_flag {
    SIDE_OWNED = 1 << 0,        /* It is in a worker's queue, or a thread is pumping it. */
    SIDE_READY = 1 << 1,        /* A request is worth trying. */
    SIDE_IN_FLIGHT = 1 << 2,    /* A request is in the backend. */
    SIDE_WANTS_CANCEL = 1 << 3, /* That request should end early... */
    SIDE_CANCEL_SENT = 1 << 4,  /* ...and the backend is not to be told so again. */
    SIDE_PAUSED = 1 << 5,       /* It waits for a buffer, a descriptor or the other side. */
    SIDE_ENDED = 1 << 6,        /* It has seen the end of the stream, or sent it. */
    SIDE_CALLING = 1 << 7       /* Its owner may be inside the backend. */
};

/* One direction of a handle. Files use neither. */
struct side {
    struct op_queue queue;
    uint8_t flags;
    uint8_t direction;
    int16_t error;  /* Once set, every transfer fails with it. */
    uint32_t asked; /* The size of the request in flight. */
};

enum handle_state {
    HANDLE_FREE,
    HANDLE_OPEN,
    HANDLE_CLOSING,
    HANDLE_DETACHING,
    HANDLE_CLOSED
};

enum handle_flag {
    HANDLE_ACTIVATE = 1 << 0,     /* The strand has become scheduled, and must be posted. */
    HANDLE_POSTING = 1 << 1,      /* A thread is emptying the outbox. */
    HANDLE_IRREGULAR = 1 << 2,    /* See EVENT_IRREGULAR. */
    HANDLE_GRACEFUL = 1 << 3,     /* Closing, but still flushing and draining. */
    HANDLE_RESET = 1 << 4,        /* Any close is abortive. */
    HANDLE_CLOSE_QUEUED = 1 << 5, /* The close waits its turn on the strand. */
    HANDLE_BROKEN = 1 << 6,       /* A send has met a reset. */
    HANDLE_END_UNSURE = 1 << 7    /* An end of stream waits to see whether a send met a reset. */
};

/* Limits how long operations may be pending while no byte moves. */
struct stall_timer {
    uint64_t timeout_ns; /* 0 is off. */
    uint64_t since_ns;   /* When bytes last moved, or the wait for them began. */
};

/* What few handles need, kept apart so that an idle connection stays small. Guarded by the lock of
 * its handle. */
struct extras {
    void *slab_link;
    _Atomic(quern_handle *) handle;
    struct alarm alarm;
    uint64_t alarm_ns;
    uint64_t resume_ns;          /* When a paused listener, or a file's parked locks, try again. */
    struct stall_timer progress; /* QUERN_OPTION_PROGRESS_TIMEOUT_NS. */
    struct stall_timer sending;  /* QUERN_OPTION_SEND_TIMEOUT_NS. */
    uint64_t send_limit;
    struct input *input;           /* Bytes that were received and not consumed, or NULL. */
    quern_handle *upper;           /* The stream whose transport is stacked on this one, or NULL. */
    struct spill *spill;           /* Coalesced datagrams that no receive has taken yet, or NULL. */
    uint16_t refused_segment_size; /* See struct request. */
    bool coalesces;                /* REQUEST_START_COALESCING has been sent. */
    /* A listener that has been found with no connection waiting. Only its request touches this. */
    bool was_emptied;
    struct link waiter; /* For a pooled buffer. Guarded by the pool's lock. */
};

enum {
    HANDLE_TIME_SHIFT = 24
};

struct quern_handle {
    /* Its target is the executor that the handle was given. */
    struct strand strand;
    uint8_t state;
    uint8_t flags;
    bool has_own_strand;     /* Fixed. */
    bool has_dropped_copies; /* Bytes of a buffered send that had succeeded could not be sent. */
    uint32_t buffers;        /* Pooled ones that are lent; together they hold one reference. */
    struct side sides[2];
    struct task_list outbox; /* Completions for other executors, in order, and pooled tasks. */
    struct extras *extras;
    struct endpoint endpoint;
    union {
        uint64_t queued_bytes;
        struct file_state *file;
    };
    uint32_t counted; /* Operations; each holds a reference. */
    uint32_t users;   /* Of the descriptor, besides the sides. */
    /* Sends or appends that have failed, and whose callbacks have not begun. Until they have, the
     * program cannot know that bytes are missing, so no later one may succeed. */
    uint32_t unreported_failures;
    /* For dumps, from handle_time. The others are when each side's queue was last empty; a file
     * has only the first, for its latest operation. */
    uint32_t opened_at;
    uint32_t pending_since[2];
    quern_op *close_op;
    void *context;
};

static inline uint32_t handle_time(void) {
    return (uint32_t)(scheduler_recent_time() >> HANDLE_TIME_SHIFT);
}

static inline quern_handle *handle_of(struct endpoint *endpoint) {
    return QUERN_CONTAINER_OF(endpoint, quern_handle, endpoint);
}

static inline quern_handle *handle_of_side(struct side *side) {
    return QUERN_CONTAINER_OF(side - side->direction, quern_handle, sides);
}

static inline struct io *handle_io(const quern_handle *handle) {
    return io_of(&handle->strand.executor);
}

static inline quern_executor *handle_executor(quern_handle *handle) {
    return handle->has_own_strand ? &handle->strand.executor : handle->strand.target;
}

/* Where the alarm of its extras is kept. */
static inline struct shard *handle_shard(quern_handle *handle) {
    return shard_for(&handle->strand.executor);
}

static inline bool handle_is_forked(const quern_handle *handle) {
    return scheduler_is_forked(handle->strand.executor.scheduler);
}

static inline void handle_prefetch(const quern_handle *handle) {
    PREFETCH(&handle->strand.lock);
    PREFETCH(&handle->endpoint);
}

/* Attaches `endpoint` and makes an open handle of it. On failure it is still the caller's. */
int handle_create(quern_executor *executor, const struct endpoint *endpoint, quern_handle **handle);

/* The same, but closes the endpoint on failure. */
int handle_create_or_close(quern_executor *executor, const struct endpoint *endpoint,
                           quern_handle **handle);

/* Makes a stream of one end of a uv_pipe() that was created with UV_NONBLOCK_PIPE. It closes
 * `descriptor`, whether it succeeds or not. */
int handle_take_pipe_end(quern_executor *executor, int descriptor, quern_handle **stream);

static inline void handle_lock(quern_handle *handle) {
    spin_lock(&handle->strand.lock);
}

/* For a visitor that holds no reference, and may find the handle freed. */
static inline bool handle_lock_if_live(quern_handle *handle) {
    handle_lock(handle);
    if (LIKELY(handle->state == HANDLE_OPEN || handle->state == HANDLE_CLOSING))
        return true;
    spin_unlock(&handle->strand.lock);
    return false;
}

void handle_advance_and_unlock(quern_handle *handle);

/* Keeps the descriptor open until handle_end_use. Returns a status. */
int handle_begin_use(quern_handle *handle);

/* op_prepare for an operation on `handle`, which may be NULL. */
static inline int handle_prepare(quern_handle *handle, quern_op *op, enum op_kind kind,
                                 quern_op_fn *done) {
    int status = op_prepare(op, kind, handle ? handle_executor(handle) : NULL, done);
    if (LIKELY(status == 0))
        op->handle = handle;
    return status;
}

/* Arms a prepared operation and locks its handle. Returns false, unlocked, if the operation has
 * been completed instead: `kinds` has the KIND_BIT of each that the handle may be. */
bool handle_admit(quern_op *op, unsigned kinds);

/* The op_cancel_fn of every operation on a handle. */
void handle_cancel_op(quern_op *op, int status);

/* Completes an admitted operation without queueing it, and unlocks. */
void handle_refuse(quern_handle *handle, struct op_state *state, int status);

/* For slab_visit, once nothing runs any more: closes the descriptor if it is open. */
void handle_abandon(void *object, void *context);

/* The rest need the lock. */

void handle_check_invariants(const quern_handle *handle);

/* Whether a close has begun that cancels sends which would have to wait. Those to a shared
 * descriptor go on, as they would under fclose(): a slow reader of a program's output is normal.
 * They do not outlast a graceful close that has been cancelled or is out of time. */
static inline bool handle_close_ends_waits(const quern_handle *handle) {
    return handle->state != HANDLE_OPEN && !(handle->flags & HANDLE_GRACEFUL) &&
           (!(handle->endpoint.traits & TRAIT_BLOCKING) ||
            (handle->close_op && handle->close_op->status < 0));
}

/* Has the close wait for this operation's callback. */
static inline void handle_count(quern_handle *handle, struct op_state *state) {
    state->counted = true;
    handle->counted++;
    handle->strand.references++;
}

static inline void handle_append_to_strand(quern_handle *handle, quern_task *task) {
    if (strand_append(&handle->strand, task, POST_EVENT))
        handle->flags |= HANDLE_ACTIVATE;
}

/* Completes an operation that is in no queue. */
static inline void handle_complete(quern_handle *handle, struct op_state *state, int status) {
    assert(state->place == PLACE_NOWHERE && status <= 0);
    op_of(state)->status = status;
    if (UNLIKELY(status < 0) && op_is_sequential(state))
        handle->unreported_failures++;
    if (LIKELY(state->executor == &handle->strand.executor))
        handle_append_to_strand(handle, &state->task);
    else
        task_list_append(&handle->outbox, &state->task);
}

/* Has `run(handle)` called on the blocking pool, once the handle is unlocked. Returns a status. */
int handle_run_blocking(quern_handle *handle, void (*run)(void *handle));

void handle_cancel_all(quern_handle *handle, int status);

/* NULL when memory has run out. */
struct extras *handle_extras(quern_handle *handle);

#endif
