#include "op/blocking.h"

#include "op/operations.h"
#include "sched/pooled_task.h"

void blocking_queue_init(struct blocking_queue *queue, struct scheduler *scheduler,
                         size_t most_threads) {
    static const struct resource_type part_of_the_runtime;
    resource_add(&queue->list.resource, &part_of_the_runtime, scheduler);
    queue->most_threads = most_threads;
}

/* With the lock held. The tasks of cancelled operations are still queued, and serve new ones. */
static bool needs_task(const struct blocking_queue *queue) {
    return queue->tasks_waiting < queue->list.length && queue->tasks < queue->most_threads;
}

static void run_first(void *context) {
    struct blocking_queue *queue = context;
    spin_lock(&queue->list.lock);
    queue->tasks_waiting--;
    do {
        quern_op *op = wait_list_pop(&queue->list);
        spin_unlock(&queue->list.lock);
        if (op)
            op_post(op, op_state(op)->work(op));
        spin_lock(&queue->list.lock);
    } while (queue->tasks_waiting < queue->list.length);
    queue->tasks--;
    spin_unlock(&queue->list.lock);
}

void blocking_start(quern_op *op, struct blocking_queue *queue, quern_blocking_fn *work) {
    struct scheduler *scheduler = queue->list.resource.scheduler;
    struct pooled_task *task = pooled_task_create(scheduler, run_first, queue);
    if (!task) {
        op_finish_early(op, QUERN_ENOMEM);
        return;
    }
    op_state(op)->work = work;
    bool needed = false;
    if (wait_list_admit(&queue->list, op)) {
        bool full = queue->list.length >= scheduler->config->blocking_queue_limit;
        if (!full)
            wait_list_append(&queue->list, op);
        needed = needs_task(queue);
        queue->tasks_waiting += needed;
        queue->tasks += needed;
        spin_unlock(&queue->list.lock);
        if (full)
            op_post(op, QUERN_ENOBUFS);
    }
    if (needed)
        executor_post(scheduler->blocking, &task->task, POST_EVENT);
    else
        pooled_task_destroy(task);
}

int blocking_start_with_path(quern_op *op, quern_executor *home, quern_blocking_fn *work,
                             const struct path_arguments *arguments) {
    size_t size = strlen(arguments->path) + 1;
    size_t second_size = arguments->second_path ? strlen(arguments->second_path) + 1 : 0;
    struct path_arguments *copy =
        memory_allocate(home->scheduler->allocator, sizeof *copy + size + second_size);
    if (!copy)
        return op_finish_early(op, QUERN_ENOMEM);
    char *text = (char *)(copy + 1);
    *copy = *arguments;
    copy->home = quern_executor_retain(home);
    copy->path = memcpy(text, arguments->path, size);
    if (arguments->second_path)
        copy->second_path = memcpy(text + size, arguments->second_path, second_size);
    op_state(op)->arguments = copy;
    op_state(op)->flags |= OP_HOLDS_ARGUMENTS;
    blocking_start(op, &home->scheduler->operations->blocking, work);
    return 0;
}

int quern_run_blocking(quern_op *op, quern_executor *executor, quern_blocking_fn *work,
                       quern_op_fn *done) {
    int status = work ? op_prepare(op, OP_BLOCKING, executor, done) : BAD_ARGUMENT;
    if (status == 0)
        blocking_start(op, &executor->scheduler->operations->blocking, work);
    return status;
}
