/* The interface that lanes, strands, ports and the blocking pool share. */
#ifndef SCHED_EXECUTOR_H
#define SCHED_EXECUTOR_H

#include <quern/executor.h>
#include <quern/op.h>
#include <quern/task.h>

/* Why a task is posted. Only lanes tell the kinds apart. */
enum post_kind {
    POST_EVENT,  /* A completion or a timer: runs before other tasks, in order. */
    POST_QUEUED, /* Runs behind the tasks that already wait. */
    POST_SPAWNED /* May run next on the worker that posted it, while its data is in cache. */
};

struct executor_type {
    void (*post)(quern_executor *executor, quern_task *task, enum post_kind kind);
    /* NULL for executors that live as long as the runtime. */
    void (*retain)(quern_executor *executor);
    void (*release)(quern_executor *executor);
    /* Strands only: frees one that has no references and no work. */
    void (*dispose)(quern_executor *executor);
    /* Ports only: gives an operation that has no callback to the thread that is running its task.
     * Returns false if no thread is there to take it. */
    bool (*hand_out)(quern_executor *executor, quern_op *op, void *key);
    /* Bridges only: `change` more operations or timers will end here. */
    void (*count_pending)(quern_executor *executor, int change);
};

struct quern_executor {
    const struct executor_type *type;
    struct scheduler *scheduler;
};

static inline void executor_post(quern_executor *executor, quern_task *task, enum post_kind kind) {
    executor->type->post(executor, task, kind);
}

/* Tells the executor that `executor` runs on in the end, if it asks, of operations and timers. */
void executor_count_pending(quern_executor *executor, int change);

#endif
