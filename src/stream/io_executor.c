#include "stream/io_executor.h"

#include "op/cancel_slot.h"

static THREAD_LOCAL struct io_batch *current_batch;

/* A lane wakes nobody for a worker's first event, and that worker may be about to wait for it. */
static void post(quern_executor *executor, quern_task *task, enum post_kind kind) {
    struct io_batch *batch = current_batch;
    if (kind == POST_EVENT && batch && batch->io == io_of(executor))
        task_list_append(&batch->completions, task);
    else
        executor_post(io_shared_lane(io_of(executor)), task, POST_QUEUED);
}

const struct executor_type io_executor_type = {.post = post};

void io_batch_begin(struct io_batch *batch, struct io *io) {
    *batch = (struct io_batch){.io = io, .outer = current_batch};
    current_batch = batch;
}

void io_batch_end(struct io_batch *batch) {
    current_batch = batch->outer;
    if (LIKELY(task_list_is_empty(&batch->completions)))
        return;
    struct caller caller = callbacks_begin(&batch->io->scheduler);
    for (quern_task *task; (task = task_list_pop(&batch->completions));)
        scheduler_run(&batch->io->scheduler, task);
    callbacks_end(caller);
}

void quern_cancel_inline(quern_ticket ticket) {
    const struct cancel_slot *slot = ticket.record;
    struct scheduler *scheduler = slot ? LOAD_RELAXED(&slot->scheduler) : NULL;
    if (!scheduler)
        return;
    struct io_batch batch;
    io_batch_begin(&batch, io_of(scheduler_pool(scheduler)));
    quern_cancel(ticket);
    io_batch_end(&batch);
}

quern_executor *quern_io_executor(quern_runtime *runtime) {
    return runtime ? &io_of(scheduler_pool(scheduler_of(runtime)))->executor : NULL;
}
