/* The libuv bridge: a queue of tasks, and an async handle (the bell) that has the loop run them.
 *
 * The bell is referenced exactly while the queue has tasks or the pending count is not 0. Only the
 * loop's thread may change that, so others ring and leave it to `settle`. The bell is rung with the
 * mutex held, so that it cannot have been closed by then. */
#include "runtime/bridge.h"

#include "base/status.h"
#include "runtime/runtime.h"

#include <quern/uv.h>

/* How many times one turn of the loop goes back for tasks that were posted meanwhile. */
enum {
    ROUNDS = 16
};

/* Apart from the bridge, since libuv may finish closing it after the runtime has gone. */
struct bell {
    uv_async_t handle;
    quern_uv_bridge *bridge;
    quern_allocator allocator;
    quern_uv_closed_fn *closed;
    void *context;
};

struct quern_uv_bridge {
    quern_executor executor;
    atomic_size_t references;
    /* Changed with the lock of the runtime's bridges held. */
    struct link link;
    bool counted_open;

    const void *thread; /* The loop's, as the address of its `running_bridge`. */
    /* Changes that the tasks being run have made to `pending`. The loop's thread's own. */
    int64_t unsettled;

    uv_mutex_t mutex;
    /* Guarded by the mutex. */
    struct bell *bell; /* NULL once it is closed. */
    struct task_list queue;
    int64_t pending;
    bool awake; /* The bell has been rung, or tasks are being run: `settle` will follow. */
    bool keeps_alive;
    bool closing;
};

static THREAD_LOCAL quern_uv_bridge *running_bridge;

static quern_uv_bridge *bridge_of(quern_executor *executor) {
    return QUERN_CONTAINER_OF(executor, quern_uv_bridge, executor);
}

static bool is_loop_thread(const quern_uv_bridge *bridge) {
    return bridge->thread == &running_bridge;
}

static void free_bridge(quern_uv_bridge *bridge) {
    uv_mutex_destroy(&bridge->mutex);
    memory_release(&runtime_of(&bridge->executor)->config.allocator, bridge);
}

static void retain(quern_executor *executor) {
    atomic_fetch_add_explicit(&bridge_of(executor)->references, 1, memory_order_relaxed);
}

static void release(quern_executor *executor) {
    quern_uv_bridge *bridge = bridge_of(executor);
    struct bridges *bridges = &runtime_of(executor)->bridges;
    /* Orders every holder's use before the freeing. */
    if (atomic_fetch_sub_explicit(&bridge->references, 1, memory_order_acq_rel) != 1)
        return;
    spin_lock(&bridges->lock);
    link_remove(&bridge->link);
    spin_unlock(&bridges->lock);
    free_bridge(bridge);
}

/* The next three need the mutex, and an open bridge. */

static bool is_busy(const quern_uv_bridge *bridge) {
    return bridge->pending > 0 || !task_list_is_empty(&bridge->queue);
}

static void ring(quern_uv_bridge *bridge) {
    if (!bridge->awake)
        uv_async_send(&bridge->bell->handle);
    bridge->awake = true;
}

static void keep_alive(quern_uv_bridge *bridge, bool keep) {
    if (keep != bridge->keeps_alive)
        (keep ? uv_ref : uv_unref)((uv_handle_t *)&bridge->bell->handle);
    bridge->keeps_alive = keep;
}

static void post(quern_executor *executor, quern_task *task, enum post_kind kind) {
    quern_uv_bridge *bridge = bridge_of(executor);
    uv_mutex_lock(&bridge->mutex);
    bool open = bridge->bell != NULL;
    if (open) {
        task_list_append(&bridge->queue, task);
        if (is_loop_thread(bridge))
            keep_alive(bridge, true);
        ring(bridge);
    }
    uv_mutex_unlock(&bridge->mutex);
    if (!open)
        executor_post(io_pool(io_of(executor)), task, kind);
}

static void count_pending(quern_executor *executor, int change) {
    quern_uv_bridge *bridge = bridge_of(executor);
    if (running_bridge == bridge) {
        bridge->unsettled += change;
        return;
    }
    uv_mutex_lock(&bridge->mutex);
    bridge->pending += change;
    if (bridge->bell && is_loop_thread(bridge) && !bridge->closing)
        keep_alive(bridge, is_busy(bridge));
    else if (bridge->bell && is_busy(bridge) != bridge->keeps_alive)
        ring(bridge);
    uv_mutex_unlock(&bridge->mutex);
}

static void free_bell(uv_handle_t *handle) {
    struct bell *bell = QUERN_CONTAINER_OF(handle, struct bell, handle);
    struct bell copy = *bell;
    memory_release(&copy.allocator, bell);
    if (copy.closed)
        copy.closed(copy.context);
}

/* Lowering the count comes last, since the runtime may be freed at once. */
static void finish_closing(quern_uv_bridge *bridge, struct bell *bell) {
    struct bridges *bridges = &runtime_of(&bridge->executor)->bridges;
    uv_close((uv_handle_t *)&bell->handle, free_bell);
    spin_lock(&bridges->lock);
    bridge->counted_open = false;
    spin_unlock(&bridges->lock);
    release(&bridge->executor);
    spin_lock(&bridges->lock);
    bridges->open--;
    spin_unlock(&bridges->lock);
}

/* On the loop's thread, between tasks, with the mutex held, which it releases. */
static void settle_and_unlock(quern_uv_bridge *bridge) {
    struct bell *bell = bridge->bell;
    keep_alive(bridge, is_busy(bridge));
    if (!task_list_is_empty(&bridge->queue))
        ring(bridge);
    bool finished = bridge->closing && !is_busy(bridge);
    if (finished)
        bridge->bell = NULL;
    uv_mutex_unlock(&bridge->mutex);
    if (finished)
        finish_closing(bridge, bell);
}

static void run_tasks(uv_async_t *handle) {
    quern_uv_bridge *bridge = QUERN_CONTAINER_OF(handle, struct bell, handle)->bridge;
    quern_uv_bridge *outer_bridge = running_bridge;
    quern_runtime *outer_runtime = current_runtime;
    running_bridge = bridge;
    current_runtime = runtime_of(&bridge->executor);

    uv_mutex_lock(&bridge->mutex);
    bridge->awake = true;
    for (int round = 0; round < ROUNDS && !task_list_is_empty(&bridge->queue); round++) {
        struct task_list batch = task_list_take(&bridge->queue);
        uv_mutex_unlock(&bridge->mutex);
        for (quern_task *task; (task = task_list_pop(&batch));)
            scheduler_run(bridge->executor.scheduler, task);
        uv_mutex_lock(&bridge->mutex);
    }
    bridge->awake = false;
    bridge->pending += bridge->unsettled;
    bridge->unsettled = 0;
    running_bridge = outer_bridge;
    current_runtime = outer_runtime;
    settle_and_unlock(bridge);
}

static int open_bell(quern_uv_bridge *bridge, uv_loop_t *loop, const quern_allocator *allocator) {
    struct bell *bell = memory_zeroed(allocator, sizeof *bell);
    int status =
        bell ? status_from_uv(uv_async_init(loop, &bell->handle, run_tasks)) : QUERN_ENOMEM;
    if (status < 0) {
        memory_release(allocator, bell);
        return status;
    }
    uv_unref((uv_handle_t *)&bell->handle);
    bell->bridge = bridge;
    bell->allocator = *allocator;
    bridge->bell = bell;
    return 0;
}

int quern_uv_bridge_create(quern_runtime *runtime, uv_loop_t *loop, quern_uv_bridge **bridge) {
    static const struct executor_type type = {
        .post = post, .retain = retain, .release = release, .count_pending = count_pending};
    int status = loop && bridge ? runtime_check(runtime) : QUERN_EINVAL;
    if (status == 0 && current_simulator)
        status = QUERN_ENOTSUP;
    if (status < 0)
        return status;
    const quern_allocator *allocator = &runtime->config.allocator;
    quern_uv_bridge *created = memory_zeroed(allocator, sizeof *created);
    status = created ? status_from_uv(uv_mutex_init(&created->mutex)) : QUERN_ENOMEM;
    if (status < 0) {
        memory_release(allocator, created);
        return status;
    }
    created->executor = (quern_executor){&type, &runtime->io.scheduler};
    atomic_init(&created->references, 1);
    created->thread = &running_bridge;
    status = open_bell(created, loop, allocator);
    if (status < 0) {
        free_bridge(created);
        return status;
    }
    STORE_RELAXED(&runtime->io.scheduler.counts_pending, true);
    spin_lock(&runtime->bridges.lock);
    list_append(&runtime->bridges.all, &created->link);
    created->counted_open = true;
    runtime->bridges.open++;
    spin_unlock(&runtime->bridges.lock);
    *bridge = created;
    return 0;
}

quern_executor *quern_uv_bridge_executor(quern_uv_bridge *bridge) {
    return bridge ? &bridge->executor : NULL;
}

static bool is_usable(const quern_uv_bridge *bridge) {
    return bridge && !scheduler_is_forked(bridge->executor.scheduler);
}

void quern_uv_bridge_hold(quern_uv_bridge *bridge) {
    if (is_usable(bridge))
        count_pending(&bridge->executor, 1);
}

void quern_uv_bridge_unhold(quern_uv_bridge *bridge) {
    if (is_usable(bridge))
        count_pending(&bridge->executor, -1);
}

void quern_uv_bridge_close(quern_uv_bridge *bridge, quern_uv_closed_fn *closed, void *context) {
    if (!is_usable(bridge))
        return;
    uv_mutex_lock(&bridge->mutex);
    bridge->closing = true;
    bridge->bell->closed = closed;
    bridge->bell->context = context;
    if (running_bridge == bridge)
        uv_mutex_unlock(&bridge->mutex);
    else
        settle_and_unlock(bridge);
}

uint32_t bridges_open(struct bridges *bridges) {
    spin_lock(&bridges->lock);
    uint32_t open = bridges->open;
    spin_unlock(&bridges->lock);
    return open;
}

bool bridges_need_this_thread(struct bridges *bridges) {
    bool needed = false;
    spin_lock(&bridges->lock);
    for (struct link *link = bridges->all.next; link != &bridges->all; link = link->next) {
        const quern_uv_bridge *bridge = QUERN_CONTAINER_OF(link, quern_uv_bridge, link);
        needed |= bridge->counted_open && is_loop_thread(bridge);
    }
    spin_unlock(&bridges->lock);
    return needed;
}

void bridges_destroy(struct bridges *bridges) {
    for (struct link *link = bridges->all.next, *next; link != &bridges->all; link = next) {
        next = link->next;
        free_bridge(QUERN_CONTAINER_OF(link, quern_uv_bridge, link));
    }
}
