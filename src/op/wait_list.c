#include "op/wait_list.h"

void wait_list_free(struct resource *resource) {
    memory_release(resource->scheduler->allocator, resource);
}

static void cancel(quern_op *op, int status) {
    struct op_state *state = op_state(op);
    struct wait_list *list = state->list;
    spin_lock(&list->lock);
    bool waiting = state->place == PLACE_QUEUED;
    if (waiting) {
        op_queue_remove(&list->queue, state);
        list->length--;
    } else {
        op_leave_reason(state, status);
    }
    if (waiting && list->unlock_after_cancel)
        list->unlock_after_cancel(list);
    else
        spin_unlock(&list->lock);
    if (waiting)
        op_post(op, status);
}

bool wait_list_admit(struct wait_list *list, quern_op *op) {
    struct op_state *state = op_state(op);
    op_hold_executor(op);
    state->list = list;
    if (list->resource.type->free) {
        resource_retain(&list->resource);
        state->flags |= OP_HOLDS_LIST;
    }
    int status = op_arm_cancellable(op, cancel, QUERN_FOREVER);
    if (status == 0) {
        spin_lock(&list->lock);
        status = op_reason(state);
        if (status == 0)
            return true;
        spin_unlock(&list->lock);
    }
    op_post(op, status);
    return false;
}

void wait_list_append(struct wait_list *list, quern_op *op) {
    op_queue_append(&list->queue, op_state(op));
    list->length++;
}

quern_op *wait_list_pop(struct wait_list *list) {
    struct op_state *state = list->queue.first;
    if (!state)
        return NULL;
    op_queue_remove(&list->queue, state);
    list->length--;
    return op_of(state);
}

void wait_list_serve(struct wait_list *list, bool (*take)(void *context, quern_op *op),
                     void *context) {
    struct task_list served = {NULL};
    while (list->queue.first && take(context, op_of(list->queue.first)))
        task_list_append(&served, &op_state(wait_list_pop(list))->task);
    spin_unlock(&list->lock);
    for (quern_task *task; (task = task_list_pop(&served));)
        op_post(op_of_task(task), op_of_task(task)->status);
}

static bool give_status(void *status, quern_op *op) {
    op->status = *(int *)status;
    return true;
}

void wait_list_finish_all(struct wait_list *list, int status) {
    wait_list_serve(list, give_status, &status);
}
