#include "op/blocking.h"

#include "sched/pooled_task.h"

static void run_first(void *context) {
    struct io *io = context;
    struct blocking_queue *queue = &io->blocking_queue;
    spin_lock(&queue->list.lock);
    queue->errands--;
    quern_op *op = wait_list_pop(&queue->list);
    spin_unlock(&queue->list.lock);
    if (op)
        op_post(op, op_state(op)->work(op));
}

void blocking_start(quern_op *op, quern_blocking_fn *work) {
    struct io *io = io_of(op_state(op)->executor);
    struct blocking_queue *queue = &io->blocking_queue;
    struct errand *errand = errand_create(io, run_first, io);
    if (!errand) {
        op_finish_early(op, QUERN_ENOMEM);
        return;
    }
    op_state(op)->work = work;
    bool needed = false;
    if (wait_list_admit(&queue->list, op)) {
        bool full = queue->list.length >= queue->limit;
        if (!full)
            wait_list_append(&queue->list, op);
        /* The errands of cancelled operations are still queued, and serve new ones. */
        needed = queue->errands < queue->list.length;
        queue->errands += needed;
        spin_unlock(&queue->list.lock);
        if (full)
            op_post(op, QUERN_ENOBUFS);
    }
    if (needed)
        errand_send(errand, io->blocking);
    else
        errand_destroy(errand);
}

int blocking_start_with_path(quern_op *op, quern_executor *home, quern_blocking_fn *work,
                             const struct path_parcel *arguments) {
    size_t size = strlen(arguments->path) + 1;
    size_t second_size = arguments->second_path ? strlen(arguments->second_path) + 1 : 0;
    struct path_parcel *copy = op_hold_parcel(op, home, sizeof *copy + size + second_size);
    if (!copy)
        return op_finish_early(op, QUERN_ENOMEM);
    char *text = (char *)(copy + 1);
    copy->path = memcpy(text, arguments->path, size);
    if (arguments->second_path)
        copy->second_path = memcpy(text + size, arguments->second_path, second_size);
    copy->flags = arguments->flags;
    copy->result = arguments->result;
    blocking_start(op, work);
    return 0;
}

int quern_run_blocking(quern_op *op, quern_executor *executor, quern_blocking_fn *work,
                       quern_op_fn *done) {
    int status = work ? op_prepare(op, OP_WAIT, executor, done) : QUERN_EINVAL;
    if (status == 0)
        blocking_start(op, work);
    return status;
}
