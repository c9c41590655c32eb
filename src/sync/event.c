/* Events and locks. Each is a semaphore with at most one permit, and they differ in whether it is
 * there at first. While it is there, nothing waits. */
#include "op/wait_list.h"

#include <quern/event.h>

struct binary_semaphore {
    struct wait_list waiting;
    bool has_permit; /* Guarded by the list's lock. */
};

static struct binary_semaphore *semaphore_of(void *event_or_lock) {
    return event_or_lock;
}

static int check(const struct binary_semaphore *semaphore) {
    return semaphore ? wait_list_check(&semaphore->waiting) : QUERN_EINVAL;
}

static void *create(quern_runtime *runtime, bool has_permit, bool has_place, int *status) {
    *status = has_place ? runtime_check(runtime) : QUERN_EINVAL;
    if (*status < 0)
        return NULL;
    struct binary_semaphore *created =
        memory_zeroed(scheduler_of(runtime)->allocator, sizeof *created);
    if (!created) {
        *status = QUERN_ENOMEM;
        return NULL;
    }
    created->has_permit = has_permit;
    resource_add(&created->waiting.resource, &wait_list_type, scheduler_of(runtime));
    return created;
}

static void destroy(struct binary_semaphore *semaphore) {
    if (check(semaphore) == 0) {
        spin_lock(&semaphore->waiting.lock);
        wait_list_finish_all(&semaphore->waiting, QUERN_ECLOSED);
        resource_release(&semaphore->waiting.resource);
    }
}

static int give(struct binary_semaphore *semaphore) {
    int status = check(semaphore);
    if (status < 0)
        return status;
    spin_lock(&semaphore->waiting.lock);
    quern_op *op = wait_list_pop(&semaphore->waiting);
    bool had_permit = semaphore->has_permit;
    assert(!op || !had_permit);
    semaphore->has_permit = !op;
    spin_unlock(&semaphore->waiting.lock);
    if (op)
        op_post(op, 0);
    return had_permit ? QUERN_EINVAL : 0;
}

/* With the lock held, which it releases. If there is no permit, `op` waits, unless it is NULL. */
static bool take_and_unlock(struct binary_semaphore *semaphore, quern_op *op) {
    bool had_permit = semaphore->has_permit;
    semaphore->has_permit = false;
    if (!had_permit && op)
        wait_list_append(&semaphore->waiting, op);
    spin_unlock(&semaphore->waiting.lock);
    return had_permit;
}

static int try_take(struct binary_semaphore *semaphore) {
    spin_lock(&semaphore->waiting.lock);
    return take_and_unlock(semaphore, NULL) ? 0 : QUERN_EAGAIN;
}

static int start_take(quern_op *op, struct binary_semaphore *semaphore, quern_executor *executor,
                      quern_op_fn *done) {
    int status =
        wait_list_prepare(semaphore ? &semaphore->waiting : NULL, op, OP_SEMAPHORE, executor, done);
    if (status < 0)
        return status;
    status = op_why_not_start(op);
    if (status == 0)
        status = try_take(semaphore);
    if (status != QUERN_EAGAIN)
        return op_finish_early(op, status);
    if (wait_list_admit(&semaphore->waiting, op) && take_and_unlock(semaphore, op))
        op_post(op, 0);
    return 0;
}

int quern_event_create(quern_runtime *runtime, quern_event **event) {
    int status;
    quern_event *created = create(runtime, false, event != NULL, &status);
    if (created)
        *event = created;
    return status;
}

void quern_event_destroy(quern_event *event) {
    destroy(semaphore_of(event));
}

void quern_event_notify(quern_event *event) {
    give(semaphore_of(event));
}

int quern_event_wait(quern_op *op, quern_event *event, quern_executor *executor,
                     quern_op_fn *done) {
    return start_take(op, semaphore_of(event), executor, done);
}

int quern_lock_create(quern_runtime *runtime, quern_lock **lock) {
    int status;
    quern_lock *created = create(runtime, true, lock != NULL, &status);
    if (created)
        *lock = created;
    return status;
}

void quern_lock_destroy(quern_lock *lock) {
    destroy(semaphore_of(lock));
}

int quern_lock_acquire(quern_op *op, quern_lock *lock, quern_executor *executor,
                       quern_op_fn *done) {
    return start_take(op, semaphore_of(lock), executor, done);
}

int quern_lock_try_acquire(quern_lock *lock) {
    int status = check(semaphore_of(lock));
    return status < 0 ? status : try_take(semaphore_of(lock));
}

int quern_lock_release(quern_lock *lock) {
    return give(semaphore_of(lock));
}
