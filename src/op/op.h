/* The life of an operation.
 *
 *   idle --op_prepare--> started --its source takes it--> waiting --op_post--> posted --> idle
 *
 * A source is what an operation waits in: a wait list, or a handle, whose op_post is
 * handle_complete. The source's lock decides every race between finishing and cancelling: whoever
 * takes the operation out of the source's queue completes it, and nobody else can. A cancel that
 * finds the operation inside the backend only leaves its reason there, and the true outcome is
 * delivered if there is one. A cancel that comes before the source has the operation leaves its
 * reason too, and the source refuses it.
 *
 * Delivery runs on the executor. It first cuts the operation's cancel slot loose, so no cancel or
 * deadline can reach it, then marks it idle, and calls the callback last. */
#ifndef OP_OP_H
#define OP_OP_H

#include "sched/scheduler.h"

#include <quern/custom.h>
#include <quern/net.h>
#include <quern/op.h>

enum op_kind {
    OP_RECEIVE,
    OP_RECEIVE_POOLED,
    OP_RECEIVE_MESSAGE,
    OP_RECEIVE_BATCH,
    OP_RECEIVE_EXACTLY,
    OP_RECEIVE_UNTIL,
    OP_PEEK,
    OP_RECEIVE_TO_PIPE,
    OP_RECEIVE_HANDLE,
    OP_ACCEPT,
    OP_WAIT_READABLE,
    OP_SEND, /* From here on, those of a socket belong to its output side. */
    OP_SEND_MESSAGE,
    OP_SEND_FROM_PIPE,
    OP_SEND_HANDLE,
    OP_SEND_FILE, /* The last of the sends. */
    OP_SHUTDOWN,
    OP_CONNECT,
    OP_WAIT_WRITABLE,
    OP_READ,
    OP_WRITE,
    OP_APPEND,
    OP_SYNC,
    OP_CONTROL,
    OP_PATH,
    OP_OPEN,
    OP_CLOSE,
    OP_JOB,
    OP_CUSTOM,
    OP_CLOSE_SCOPE,
    OP_JOIN,
    OP_SLEEP,
    OP_BLOCKING,
    OP_CHANNEL,
    OP_SEMAPHORE,
    OP_WAIT_GROUP,
    OP_WAIT /* For a signal, a child or a change to a file. */
};

/* Fixed before anyone else can see the operation. */
enum op_flag {
    OP_HAS_DEADLINE = 1 << 0,    /* While idle: `deadline_ns` is for the next start. */
    OP_DIRECTED = 1 << 1,        /* `executor` is from quern_op_set_executor. */
    OP_HOLDS_EXECUTOR = 1 << 2,  /* `executor` is retained. */
    OP_HOLDS_HOME = 1 << 3,      /* `home` is retained. */
    OP_HOLDS_LIST = 1 << 4,      /* `list` is retained. */
    OP_HOLDS_ARGUMENTS = 1 << 5, /* It owns `arguments`. */
    OP_VECTORED = 1 << 6,
    OP_HOLDS_FILE = 1 << 7 /* It is a user of `file`. */
};

enum op_place {
    PLACE_NOWHERE,
    PLACE_QUEUED,
    PLACE_ACTIVE, /* Queued, and being worked on. */
    PLACE_PARKED  /* A file lock between tries, or a sync whose batch waits for changes. */
};

enum cancel_reason {
    REASON_NONE,
    REASON_CANCELLED,
    REASON_TIMED_OUT
};

/* The arguments of an operation on a path, which do not fit in the operation. */
struct path_arguments {
    quern_executor *home; /* Retained by the operation's copy. */
    const char *path;
    const char *second_path; /* Or NULL. */
    unsigned flags;
    void *result;
};

/* Lies in quern_op.internal. */
struct op_state {
    union {
        quern_task task; /* While it is queued in a source, `task.next` links the queue. */
        struct cancel_slot *parent; /* Until it is armed. */
    };
    union {
        quern_ticket *ticket;      /* Until it is armed. */
        struct op_state *previous; /* While queued. */
    };
    quern_op_fn *done;
    quern_executor *executor;
    union {
        uint64_t deadline_ns;     /* While idle. */
        struct cancel_slot *slot; /* Once started. */
    };
    union {
        struct {
            /* What is left to transfer. For a vector, `data` is the first unfinished slice,
             * `count` how many are left, and `size` how much of the first has gone. */
            union {
                void *data;
                quern_executor *home; /* Of the handle to be opened. */
                struct path_arguments *arguments;
                quern_handle *file;          /* To send from, or the handle to pass. */
                const struct endpoint *pipe; /* The end to splice with. */
            };
            union {
                size_t size;
                uint64_t length; /* Of a file control. */
                struct wait_list *list;
            };
            union {
                uint64_t offset;
                quern_address *peer; /* Of a datagram. */
                struct quern_message *message;
                quern_blocking_fn *work;
                const char *delimiter;
                char byte; /* Received where a handle was expected. */
            };
        };
        quern_address address;
        struct {
            quern_cancel_fn *function;
            quern_executor *executor; /* Retained. */
            void *context;
        } on_cancel;
    };
    union {
        uint32_t count;
        struct {
            uint16_t action;
            uint16_t mode;
        } control;
    };
    uint8_t flags;
    uint8_t kind;
    atomic_bool in_flight;
    /* Guarded by the source's lock. */
    uint8_t place : 2;
    uint8_t reason : 2;   /* A cancel_reason. */
    uint8_t counted : 1;  /* Its handle's close waits for its callback to return. */
    uint8_t closes : 1;   /* Delivering it gives up the handle. */
    uint8_t repeated : 1; /* A connect or file send that has been tried. */
    uint8_t epoch : 1;    /* Of a change to a file. */
};

_Static_assert(sizeof(struct op_state) <= sizeof((quern_op *)0)->internal, "op_state must fit");

static inline struct op_state *op_state(quern_op *op) {
    return (struct op_state *)(void *)op->internal;
}

static inline quern_op *op_of(struct op_state *state) {
    return QUERN_CONTAINER_OF(state, quern_op, internal);
}

static inline quern_op *op_of_task(quern_task *task) {
    return op_of((struct op_state *)task);
}

/* The first reason stands. `status` is QUERN_ECANCELED or QUERN_ETIMEDOUT. */
static inline void op_leave_reason(struct op_state *state, int status) {
    if (state->reason == REASON_NONE)
        state->reason = status == QUERN_ETIMEDOUT ? REASON_TIMED_OUT : REASON_CANCELLED;
}

/* The status of the cancel that has reached the operation, or 0. */
static inline int op_reason(const struct op_state *state) {
    if (LIKELY(state->reason == REASON_NONE))
        return 0;
    return state->reason == REASON_TIMED_OUT ? QUERN_ETIMEDOUT : QUERN_ECANCELED;
}

static inline bool op_is_send(const struct op_state *state) {
    return state->kind >= OP_SEND && state->kind <= OP_SEND_FILE;
}

/* Sends and appends: each continues the bytes of the one before it. */
static inline bool op_is_sequential(const struct op_state *state) {
    return op_is_send(state) || state->kind == OP_APPEND;
}

/* Takes the operation out of its source and completes it with `status`, or leaves that as its
 * reason. Called at most once a start, with the cancel slot's lock held. */
typedef void op_cancel_fn(quern_op *op, int status);

void op_deliver(quern_task *task);

/* The callback of QUERN_AWAIT and QUERN_START. It does nothing. */
QUERN_API void quern_await_done(quern_op *op); /* NOLINT(readability-redundant-declaration) */

/* Delivers what the calling thread has started with QUERN_START and what has completed, which only
 * that thread can do. NULL until it first awaits, so that other programs link no fibers. */
typedef void mailbox_fn(void);
extern THREAD_LOCAL mailbox_fn *deliver_thread_mailbox;

static inline bool op_is_awaited(const struct op_state *state) {
    return state->done == quern_await_done;
}

/* What delivery tells an operation's handle; src/stream implements these. The first comes just
 * before the callback of a send or append that failed, and the second after the callback of a
 * counted operation. The third ends a use of the descriptor. */
void handle_report_failure(quern_handle *handle);
void handle_uncount(quern_handle *handle);
void handle_end_use(quern_handle *handle);

const char *op_name(const struct op_state *state);

const char *op_kind_name(enum op_kind kind);

/* Returns `status`, the misuse for which an operation does not start. */
static inline int op_refuse(enum op_kind kind, int status, const char *cause) {
    return misuse_start(status, QUERN_CHECKS ? op_kind_name(kind) : NULL, cause);
}

/* op_arm that gives it a cancel slot in any case, whose deadline is at most `deadline_ns`. Only an
 * operation of the program's own has a name. */
int op_arm_named(quern_op *op, op_cancel_fn *on_cancel, uint64_t deadline_ns, const char *name);

static inline int op_arm_cancellable(quern_op *op, op_cancel_fn *on_cancel, uint64_t deadline_ns) {
    return op_arm_named(op, on_cancel, deadline_ns, NULL);
}

/* Completes an operation that is not on a handle. */
static inline void op_post(quern_op *op, int status) {
    op->status = status;
    executor_post(op_state(op)->executor, &op_state(op)->task, POST_EVENT);
}

/* Why a prepared operation must not take effect, or 0: shutdown is cancelling, its parent has been
 * cancelled, or its deadline has passed. Arming checks this too, so it is only for an operation
 * that may finish unarmed. */
int op_why_not_start(quern_op *op);

/* Completes a prepared operation that has not been armed. Returns 0. */
int op_finish_early(quern_op *op, int status);

/* For operations that are not on a handle, which would otherwise keep the executor alive. */
void op_hold_executor(quern_op *op);

/* Keeps the executor that a new handle will have. */
void op_hold_home(quern_op *op, quern_executor *home);

/* The rare cases of op_prepare: a directed operation, or one without a callback. */
int op_choose_executor(struct op_state *state, quern_executor *executor, quern_op_fn *done);

/* Checks for misuse, and otherwise claims `op`. It completes on `executor` unless it was directed
 * elsewhere. The caller fills in the arguments and then calls op_arm. */
static inline int op_prepare(quern_op *op, enum op_kind kind, quern_executor *executor,
                             quern_op_fn *done) {
    if (UNLIKELY(!op || !executor))
        return op_refuse(kind, QUERN_EINVAL,
                         op ? "its handle or executor is NULL" : "the quern_op is NULL");
    struct op_state *state = op_state(op);
    if (UNLIKELY(scheduler_is_forked(executor->scheduler)))
        return op_refuse(kind, QUERN_EFORKED, "the runtime belongs to the parent process");
    /* Pairs with the release in op_deliver. */
    if (UNLIKELY(LOAD_ACQUIRE(&state->in_flight)))
        return op_refuse(kind, QUERN_EINFLIGHT, "the quern_op is in flight, or was never zeroed");
    if (LIKELY(done && !(state->flags & OP_DIRECTED)))
        state->executor = executor;
    else if (op_choose_executor(state, executor, done) < 0)
        return op_refuse(kind, QUERN_EINVAL,
                         "it has no callback and no port, or an executor of another runtime");

    STORE_RELAXED(&state->in_flight, true);
    state->task.run = op_deliver;
    state->kind = kind;
    state->done = done;
    state->place = state->reason = state->counted = state->closes = state->repeated = 0;
    op->status = 0;
    op->flags = 0;
    op->bytes = 0;
    op->handle = NULL;
    scheduler_count(executor->scheduler, COUNTER_OPS_STARTED, 1);
    if (scheduler_counts_pending(executor->scheduler))
        executor_count_pending(state->executor, 1);
    return 0;
}

static inline bool op_needs_cancel_slot(quern_op *op) {
    const struct op_state *state = op_state(op);
    return state->ticket || state->parent || (state->flags & OP_HAS_DEADLINE);
}

/* Gives the operation a cancel slot if it has a deadline, a ticket or a parent. From here on
 * `cancel` may be called. Returns an error for the caller to complete the operation with, if that
 * fails. */
static inline int op_arm(quern_op *op, op_cancel_fn *cancel) {
    if (UNLIKELY(op_needs_cancel_slot(op)))
        return op_arm_cancellable(op, cancel, QUERN_FOREVER);
    return 0;
}

/* A queue of operations in one word: a ring, from which any can be removed. Zero is empty. */
struct op_queue {
    struct op_state *first;
};

static inline struct op_state *op_after(const struct op_state *state) {
    return (struct op_state *)state->task.next;
}

/* NULL after the last. */
static inline struct op_state *op_queue_next(const struct op_queue *queue,
                                             const struct op_state *state) {
    return op_after(state) == queue->first ? NULL : op_after(state);
}

static inline void op_queue_append(struct op_queue *queue, struct op_state *state) {
    struct op_state *first = queue->first;
    state->place = PLACE_QUEUED;
    if (!first) {
        queue->first = state->previous = state;
        state->task.next = &state->task;
        return;
    }
    state->task.next = &first->task;
    state->previous = first->previous;
    first->previous->task.next = &state->task;
    first->previous = state;
}

static inline void op_queue_remove(struct op_queue *queue, struct op_state *state) {
    struct op_state *next = op_after(state);
    state->place = PLACE_NOWHERE;
    next->previous = state->previous;
    state->previous->task.next = &next->task;
    if (queue->first == state)
        queue->first = next == state ? NULL : next;
}

#endif
