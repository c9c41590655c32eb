/* The libuv bridge: a queue of tasks, and a waker that has the loop run them.
 *
 * The waker keeps the loop alive exactly while the queue has tasks or the pending count is not 0.
 * Only the loop's thread may change that, so other threads wake it, and it does so in
 * settle_and_unlock. Threads that are waking it are counted, so that it is not closed under one.
 *
 * While the loop runs tasks it acts as a worker, so that their sends merge. It never polls. */
#include "port/bridge.h"

#include "base/status.h"
#include "sched/queues.h"
#include "sched/task_list.h"
#include "sched/worker.h"

#include <quern/uv.h>

enum {
    /* How many times one turn of the loop goes back for tasks that were posted meanwhile. */
    ROUNDS = 16
};

/* Allocated apart from the bridge, since libuv may finish closing it after the runtime has gone. */
struct waker {
    uv_async_t async; /* Its data is the bridge. */
    quern_allocator allocator;
    quern_uv_closed_fn *closed;
    void *context;
};

struct quern_uv_bridge {
    quern_executor executor;
    struct resource resource;
    const void *thread;  /* The loop's, as the address of its `running_bridge`. */
    struct worker guest; /* The loop's thread's own. */

    atomic_uint waking;
    struct spin lock;
    /* Guarded by the lock. */
    struct waker *waker; /* NULL once it is closed. Only the loop's thread changes it. */
    struct task_list queue;
    int64_t pending;
    bool awake; /* The loop has been woken or is running tasks, so settle_and_unlock follows. */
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

static quern_uv_bridge *bridge_of_resource(struct resource *resource) {
    return QUERN_CONTAINER_OF(resource, quern_uv_bridge, resource);
}

static void free_bridge(struct resource *resource) {
    memory_release(resource->scheduler->allocator, bridge_of_resource(resource));
}

/* Does the transfers that wait for a callback on the loop to return. */
static bool on_tick(struct resource *resource, uint64_t elapsed_ns) {
    (void)elapsed_ns;
    queues_evacuate(&bridge_of_resource(resource)->guest);
    return false;
}

static const struct resource_type resource_type = {.on_tick = on_tick, .free = free_bridge};

static void retain(quern_executor *executor) {
    resource_retain(&bridge_of(executor)->resource);
}

static void release(quern_executor *executor) {
    resource_release(&bridge_of(executor)->resource);
}

/* These need the lock. */

static bool is_busy(const quern_uv_bridge *bridge) {
    return bridge->pending > 0 || !task_list_is_empty(&bridge->queue);
}

static NEVER_INLINE void wake_and_unlock(quern_uv_bridge *bridge) {
    struct waker *waker = bridge->waker;
    bridge->awake = true;
    atomic_fetch_add_explicit(&bridge->waking, 1, memory_order_relaxed);
    spin_unlock(&bridge->lock);
    uv_async_send(&waker->async);
    /* Pairs with the acquire in finish_closing. */
    atomic_fetch_sub_explicit(&bridge->waking, 1, memory_order_release);
}

static inline void unlock(quern_uv_bridge *bridge, bool needs_the_loop) {
    if (needs_the_loop && !bridge->awake)
        wake_and_unlock(bridge);
    else
        spin_unlock(&bridge->lock);
}

static void keep_alive(quern_uv_bridge *bridge, bool keep) {
    if (keep != bridge->keeps_alive)
        (keep ? uv_ref : uv_unref)((uv_handle_t *)&bridge->waker->async);
    bridge->keeps_alive = keep;
}

static void post(quern_executor *executor, quern_task *task, enum post_kind kind) {
    quern_uv_bridge *bridge = bridge_of(executor);
    spin_lock(&bridge->lock);
    bool open = bridge->waker != NULL;
    if (open) {
        task_list_append(&bridge->queue, task);
        if (is_loop_thread(bridge))
            keep_alive(bridge, true);
    }
    unlock(bridge, open);
    if (!open)
        executor_post(scheduler_pool(executor->scheduler), task, kind);
}

static void count_pending(quern_executor *executor, int change) {
    quern_uv_bridge *bridge = bridge_of(executor);
    spin_lock(&bridge->lock);
    bridge->pending += change;
    if (bridge->waker && is_loop_thread(bridge) && !bridge->closing)
        keep_alive(bridge, is_busy(bridge));
    unlock(bridge, bridge->waker && is_busy(bridge) != bridge->keeps_alive);
}

static void free_waker(uv_handle_t *async) {
    struct waker copy = *(struct waker *)async;
    memory_release(&copy.allocator, async);
    if (copy.closed)
        copy.closed(copy.context);
}

/* Lowering the count comes last, since the runtime may be freed at once. */
static void finish_closing(quern_uv_bridge *bridge, struct waker *waker) {
    struct scheduler *scheduler = bridge->executor.scheduler;
    for (unsigned tries = 0; LOAD_ACQUIRE(&bridge->waking) != 0; tries++)
        spin_pause(tries);
    uv_close((uv_handle_t *)&waker->async, free_waker);
    release(&bridge->executor);
    atomic_fetch_sub(&scheduler->open_bridges, 1);
}

/* On the loop's thread, between tasks, with the lock held, which it releases. */
static void settle_and_unlock(quern_uv_bridge *bridge) {
    struct waker *waker = bridge->waker;
    keep_alive(bridge, is_busy(bridge));
    bool finished = bridge->closing && !is_busy(bridge);
    if (finished)
        bridge->waker = NULL;
    unlock(bridge, !task_list_is_empty(&bridge->queue));
    if (finished)
        finish_closing(bridge, waker);
}

/* As on a worker, the transfers that a round's callbacks start are done together after it. */
static void run_rounds(quern_uv_bridge *bridge) {
    for (int round = 0; round < ROUNDS; round++) {
        worker_do_io_work(&bridge->guest);
        spin_lock(&bridge->lock);
        struct task_list batch = task_list_take(&bridge->queue);
        spin_unlock(&bridge->lock);
        if (task_list_is_empty(&batch))
            break;
        for (quern_task *task; (task = task_list_pop(&batch));)
            scheduler_run(bridge->executor.scheduler, task);
    }
}

static void run_turn(uv_async_t *async) {
    quern_uv_bridge *bridge = async->data;
    if (scheduler_is_forked(bridge->executor.scheduler))
        return;
    spin_lock(&bridge->lock);
    bridge->awake = true;
    spin_unlock(&bridge->lock);

    quern_uv_bridge *outer_bridge = running_bridge;
    running_bridge = bridge;
    struct caller caller = callbacks_begin(bridge->executor.scheduler);
    struct worker *outer_worker = worker_enter(&bridge->guest);
    run_rounds(bridge);
    worker_exit(&bridge->guest, outer_worker);
    running_bridge = outer_bridge;
    callbacks_end(caller);

    spin_lock(&bridge->lock);
    bridge->awake = false;
    settle_and_unlock(bridge);
}

int quern_uv_bridge_create(quern_runtime *runtime, uv_loop_t *loop, quern_uv_bridge **bridge) {
    static const struct executor_type type = {
        .post = post, .retain = retain, .release = release, .count_pending = count_pending};
    int status = loop && bridge ? runtime_check(runtime) : QUERN_EINVAL;
    if (status == 0 && current_simulator)
        status = QUERN_ENOTSUP;
    if (status < 0)
        return status;
    const quern_allocator *allocator = scheduler_of(runtime)->allocator;
    quern_uv_bridge *created = memory_zeroed(allocator, sizeof *created);
    struct waker *waker = created ? memory_zeroed(allocator, sizeof *waker) : NULL;
    status = waker ? status_from_uv(uv_async_init(loop, &waker->async, run_turn)) : QUERN_ENOMEM;
    if (status != 0) {
        memory_release(allocator, waker);
        memory_release(allocator, created);
        return status;
    }
    waker->async.data = created;
    waker->allocator = *allocator;
    uv_unref((uv_handle_t *)&waker->async);
    created->waker = waker;
    created->executor = (quern_executor){&type, scheduler_of(runtime)};
    created->thread = &running_bridge;
    worker_prepare_guest(&created->guest, scheduler_of(runtime));
    STORE_RELAXED(&scheduler_of(runtime)->counts_pending, true);
    atomic_fetch_add(&scheduler_of(runtime)->open_bridges, 1);
    resource_add(&created->resource, &resource_type, scheduler_of(runtime));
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
    spin_lock(&bridge->lock);
    bridge->closing = true;
    bridge->waker->closed = closed;
    bridge->waker->context = context;
    if (running_bridge == bridge)
        spin_unlock(&bridge->lock);
    else
        settle_and_unlock(bridge);
}

static bool is_open_on_this_thread(struct resource *resource, void *unused) {
    (void)unused;
    quern_uv_bridge *bridge = bridge_of_resource(resource);
    return resource->type == &resource_type && is_loop_thread(bridge) && bridge->waker;
}

bool bridges_need_this_thread(struct scheduler *scheduler) {
    return resources_visit(scheduler, true, is_open_on_this_thread, NULL);
}
