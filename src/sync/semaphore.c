/* Semaphores. A waiting operation keeps the number of permits that it wants in its `offset`.
 *
 * Events and locks are semaphores with at most one permit. They differ in whether it is there at
 * first. */
#include "op/wait_list.h"

#include <quern/event.h>
#include <quern/semaphore.h>

struct quern_semaphore {
    struct wait_list waiting;
    uint64_t most_permits;
    uint64_t permits; /* Guarded by the list's lock. */
};

static int check(const quern_semaphore *semaphore) {
    return semaphore ? wait_list_check(&semaphore->waiting) : QUERN_EINVAL;
}

static bool grant(void *context, quern_op *op) {
    quern_semaphore *semaphore = context;
    bool available = op_state(op)->offset <= semaphore->permits;
    semaphore->permits -= available ? op_state(op)->offset : 0;
    return available;
}

/* Also follows a cancel, which may have removed the waiter that held up the others. */
static void grant_and_unlock(struct wait_list *list) {
    wait_list_serve(list, grant, QUERN_CONTAINER_OF(list, quern_semaphore, waiting));
}

static int create(quern_runtime *runtime, uint64_t permits, uint64_t most_permits,
                  quern_semaphore **semaphore) {
    static const struct resource_type type = {.free = wait_list_free};
    int status = semaphore ? runtime_check(runtime) : QUERN_EINVAL;
    if (status < 0)
        return status;
    quern_semaphore *created = memory_zeroed(scheduler_of(runtime)->allocator, sizeof *created);
    if (!created)
        return QUERN_ENOMEM;
    resource_add(&created->waiting.resource, &type, scheduler_of(runtime));
    created->waiting.unlock_after_cancel = grant_and_unlock;
    created->most_permits = most_permits;
    created->permits = permits;
    *semaphore = created;
    return 0;
}

int quern_semaphore_create(quern_runtime *runtime, uint64_t permits, quern_semaphore **semaphore) {
    return create(runtime, permits, UINT64_MAX, semaphore);
}

void quern_semaphore_destroy(quern_semaphore *semaphore) {
    if (check(semaphore) == 0) {
        spin_lock(&semaphore->waiting.lock);
        wait_list_finish_all(&semaphore->waiting, QUERN_ECLOSED);
        resource_release(&semaphore->waiting.resource);
    }
}

int quern_semaphore_acquire(quern_op *op, quern_semaphore *semaphore, uint64_t permits,
                            quern_executor *executor, quern_op_fn *done) {
    int status =
        wait_list_prepare(semaphore ? &semaphore->waiting : NULL, op, OP_SEMAPHORE, executor, done);
    if (status < 0)
        return status;
    status = op_why_not_start(op);
    if (status == 0)
        status = quern_semaphore_try_acquire(semaphore, permits);
    if (status != QUERN_EAGAIN)
        return op_finish_early(op, status);
    op_state(op)->offset = permits;
    if (wait_list_admit(&semaphore->waiting, op)) {
        wait_list_append(&semaphore->waiting, op);
        grant_and_unlock(&semaphore->waiting);
    }
    return 0;
}

int quern_semaphore_try_acquire(quern_semaphore *semaphore, uint64_t permits) {
    int status = check(semaphore);
    if (status < 0)
        return status;
    spin_lock(&semaphore->waiting.lock);
    /* Whoever changes the permits or the queue serves it before unlocking. */
    assert(!semaphore->waiting.queue.first ||
           semaphore->waiting.queue.first->offset > semaphore->permits);
    bool available = semaphore->waiting.length == 0 && permits <= semaphore->permits;
    semaphore->permits -= available ? permits : 0;
    spin_unlock(&semaphore->waiting.lock);
    return available ? 0 : QUERN_EAGAIN;
}

int quern_semaphore_release(quern_semaphore *semaphore, uint64_t permits) {
    int status = check(semaphore);
    if (status < 0)
        return status;
    spin_lock(&semaphore->waiting.lock);
    bool fits = permits <= semaphore->most_permits - semaphore->permits;
    semaphore->permits += fits ? permits : 0;
    grant_and_unlock(&semaphore->waiting);
    return fits ? 0 : QUERN_EINVAL;
}

int quern_event_create(quern_runtime *runtime, quern_event **event) {
    quern_semaphore *created = NULL;
    int status = event ? create(runtime, 0, 1, &created) : QUERN_EINVAL;
    if (status == 0)
        *event = (quern_event *)created;
    return status;
}

void quern_event_destroy(quern_event *event) {
    quern_semaphore_destroy((quern_semaphore *)event);
}

void quern_event_notify(quern_event *event) {
    quern_semaphore_release((quern_semaphore *)event, 1);
}

int quern_event_wait(quern_op *op, quern_event *event, quern_executor *executor,
                     quern_op_fn *done) {
    return quern_semaphore_acquire(op, (quern_semaphore *)event, 1, executor, done);
}

int quern_lock_create(quern_runtime *runtime, quern_lock **lock) {
    quern_semaphore *created = NULL;
    int status = lock ? create(runtime, 1, 1, &created) : QUERN_EINVAL;
    if (status == 0)
        *lock = (quern_lock *)created;
    return status;
}

void quern_lock_destroy(quern_lock *lock) {
    quern_semaphore_destroy((quern_semaphore *)lock);
}

int quern_lock_acquire(quern_op *op, quern_lock *lock, quern_executor *executor,
                       quern_op_fn *done) {
    return quern_semaphore_acquire(op, (quern_semaphore *)lock, 1, executor, done);
}

int quern_lock_try_acquire(quern_lock *lock) {
    return quern_semaphore_try_acquire((quern_semaphore *)lock, 1);
}

int quern_lock_release(quern_lock *lock) {
    return quern_semaphore_release((quern_semaphore *)lock, 1);
}
