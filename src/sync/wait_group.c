/* Wait groups.
 *
 * The count reaches zero only under the mutex, which waiters and quern_wait_group_destroy take too.
 * So a waiter that has seen zero may destroy the group while the last `done` is still returning. */
#include "base/clock.h"
#include "op/wait_list.h"

#include <quern/wait_group.h>

struct quern_wait_group {
    struct wait_list awaiting;
    atomic_size_t count;

    uv_mutex_t mutex;
    /* Guarded by the mutex. */
    uv_cond_t emptied;
    uint64_t times_emptied;
};

static void dispose(struct resource *resource) {
    quern_wait_group *group = QUERN_CONTAINER_OF(resource, quern_wait_group, awaiting.resource);
    waitable_destroy(&group->mutex, &group->emptied);
    wait_list_free(resource);
}

static const struct resource_type type = {.free = dispose};

static int check(const quern_wait_group *group) {
    return group ? wait_list_check(&group->awaiting) : QUERN_EINVAL;
}

int quern_wait_group_create(quern_runtime *runtime, quern_wait_group **group) {
    int status = group ? runtime_check(runtime) : QUERN_EINVAL;
    if (status < 0)
        return status;
    quern_wait_group *created = memory_zeroed(scheduler_of(runtime)->allocator, sizeof *created);
    status = created ? waitable_init(&created->mutex, &created->emptied) : QUERN_ENOMEM;
    if (status < 0) {
        memory_release(scheduler_of(runtime)->allocator, created);
        return status;
    }
    resource_add(&created->awaiting.resource, &type, scheduler_of(runtime));
    *group = created;
    return 0;
}

void quern_wait_group_destroy(quern_wait_group *group) {
    if (check(group) < 0)
        return;
    uv_mutex_lock(&group->mutex);
    spin_lock(&group->awaiting.lock);
    wait_list_finish_all(&group->awaiting, QUERN_ECLOSED);
    uv_mutex_unlock(&group->mutex);
    resource_release(&group->awaiting.resource);
}

void quern_wait_group_add(quern_wait_group *group, size_t count) {
    atomic_fetch_add_explicit(&group->count, count, memory_order_relaxed);
}

/* Returns the count that it found, which it has lowered unless that was `least` or less. */
static size_t lower(quern_wait_group *group, size_t least) {
    size_t count = LOAD_RELAXED(&group->count);
    /* Releases the caller's work to the last to finish, who passes it on to the waiters. */
    while (count > least &&
           !atomic_compare_exchange_weak_explicit(&group->count, &count, count - 1,
                                                  memory_order_acq_rel, memory_order_relaxed)) {
    }
    return count;
}

int quern_wait_group_done(quern_wait_group *group) {
    int status = check(group);
    if (status < 0 || lower(group, 1) > 1)
        return status;
    uv_mutex_lock(&group->mutex);
    spin_lock(&group->awaiting.lock);
    size_t count = lower(group, 0);
    assert(count != 0 || group->awaiting.length == 0);
    if (count == 1) {
        wait_list_finish_all(&group->awaiting, 0);
        group->times_emptied++;
        uv_cond_broadcast(&group->emptied);
    } else {
        spin_unlock(&group->awaiting.lock);
    }
    uv_mutex_unlock(&group->mutex);
    return count == 0 ? QUERN_EINVAL : 0;
}

struct waiter {
    quern_wait_group *group;
    uint64_t times_emptied;
};

static bool has_emptied(void *context) {
    const struct waiter *waiter = context;
    return LOAD_ACQUIRE(&waiter->group->count) == 0 ||
           waiter->group->times_emptied != waiter->times_emptied;
}

int quern_wait_group_wait(quern_wait_group *group, uint64_t timeout_ns) {
    int status = check(group);
    if (status < 0)
        return status;
    uint64_t deadline_ns = clock_after(timeout_ns);
    uv_mutex_lock(&group->mutex);
    struct waiter waiter = {group, group->times_emptied};
    status = blocking_wait(&group->emptied, &group->mutex, deadline_ns, has_emptied, &waiter);
    uv_mutex_unlock(&group->mutex);
    return status;
}

int quern_wait_group_await(quern_op *op, quern_wait_group *group, quern_executor *executor,
                           quern_op_fn *done) {
    int status =
        wait_list_prepare(group ? &group->awaiting : NULL, op, OP_WAIT_GROUP, executor, done);
    if (status < 0 || !wait_list_admit(&group->awaiting, op))
        return status;
    bool finished = LOAD_ACQUIRE(&group->count) == 0;
    if (!finished)
        wait_list_append(&group->awaiting, op);
    spin_unlock(&group->awaiting.lock);
    if (finished)
        op_post(op, 0);
    return 0;
}
