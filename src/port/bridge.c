/* The libuv bridge: a queue of tasks, and a bell that has the loop run them.
 *
 * The bell keeps the loop alive exactly while the queue has tasks or the pending count is not 0.
 * Only the loop's thread may change that, so others ring and leave it to `settle`. Ringers are
 * counted, so that the bell is not closed under one.
 *
 * A busy connection should not change threads at each receive. So a loop that has earned trust
 * listens to the backend and polls as a guest, and a worker that transfers for it then leaves the
 * driver, as it would for a port. The loop holds nothing between polls: if it stops coming, the
 * monitor finds another poller. */
#include "port/bridge.h"

#include "base/clock.h"
#include "port/loop_waker.h"
#include "runtime/runtime.h"
#include "runtime/trust.h"
#include "sched/parking.h"
#include "sched/queues.h"
#include "sched/worker.h"

enum {
    /* How many times one turn of the loop goes back for tasks that were posted meanwhile. */
    ROUNDS = 16,
    /* The monitor may take this long to find a poller. */
    UNWATCHED_NS = 3 * MONITOR_TICK_NS
};

struct quern_uv_bridge {
    quern_executor executor;
    atomic_size_t references;
    /* Changed with the lock of the runtime's bridges held. */
    struct link link;
    bool counted_open;

    const void *thread; /* The loop's, as the address of its `running_bridge`. */

    /* The loop's thread's own. */
    int64_t unsettled; /* Changes that the tasks being run have made to `pending`. */
    struct trust trust;
    quern_uv_closed_fn *closed;
    void *context;
    struct worker guest;

    atomic_uint ringers;
    struct spin lock;
    /* Guarded by the lock. */
    struct bell *bell; /* NULL once it is closed. */
    struct task_list queue;
    int64_t pending;
    int crossings; /* Batches that workers have transferred for it since its last turn began. */
    bool awake;    /* The bell has been rung, or tasks are being run: `settle` will follow. */
    bool keeps_alive;
    bool listens;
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

/* These need the lock. */

static bool is_busy(const quern_uv_bridge *bridge) {
    return bridge->pending > 0 || !task_list_is_empty(&bridge->queue);
}

static NEVER_INLINE void ring_and_unlock(quern_uv_bridge *bridge) {
    struct bell *bell = bridge->bell;
    bridge->awake = true;
    atomic_fetch_add_explicit(&bridge->ringers, 1, memory_order_relaxed);
    spin_unlock(&bridge->lock);
    bell_ring(bell);
    /* Pairs with the acquire in finish_closing. */
    atomic_fetch_sub_explicit(&bridge->ringers, 1, memory_order_release);
}

static inline void unlock(quern_uv_bridge *bridge, bool needs_the_loop) {
    if (needs_the_loop && !bridge->awake)
        ring_and_unlock(bridge);
    else
        spin_unlock(&bridge->lock);
}

static void keep_alive(quern_uv_bridge *bridge, bool keep) {
    if (keep != bridge->keeps_alive)
        bell_keep_alive(bridge->bell, keep);
    bridge->keeps_alive = keep;
}

/* The loop hears no alarms, so one that is near needs a worker in the driver. */
static bool alarm_is_near(struct scheduler *scheduler, uint64_t now_ns) {
    return shards_next_alarm(scheduler) < now_ns + UNWATCHED_NS;
}

/* A loop that has not answered the last ring may be stuck, and is not relied on. */
static void note_crossing(quern_uv_bridge *bridge) {
    struct worker *worker = scheduler_own_worker(bridge->executor.scheduler);
    if (!worker || !worker->doing_chores)
        return;
    bridge->crossings += task_list_is_empty(&bridge->queue);
    if (bridge->listens && !bridge->awake && !alarm_is_near(worker->scheduler, worker->now_ns))
        worker->polled_for_others = true;
}

static void post(quern_executor *executor, quern_task *task, enum post_kind kind) {
    quern_uv_bridge *bridge = bridge_of(executor);
    spin_lock(&bridge->lock);
    bool open = bridge->bell != NULL;
    if (open) {
        note_crossing(bridge);
        task_list_append(&bridge->queue, task);
        if (is_loop_thread(bridge))
            keep_alive(bridge, true);
    }
    unlock(bridge, open);
    if (!open)
        executor_post(io_pool(io_of(executor)), task, kind);
}

static void count_pending(quern_executor *executor, int change) {
    quern_uv_bridge *bridge = bridge_of(executor);
    if (running_bridge == bridge) {
        bridge->unsettled += change;
        return;
    }
    spin_lock(&bridge->lock);
    bridge->pending += change;
    if (bridge->bell && is_loop_thread(bridge) && !bridge->closing)
        keep_alive(bridge, is_busy(bridge));
    unlock(bridge, bridge->bell && is_busy(bridge) != bridge->keeps_alive);
}

/* Lowering the count comes last, since the runtime may be freed at once. */
static void finish_closing(quern_uv_bridge *bridge, struct bell *bell) {
    struct bridges *bridges = &runtime_of(&bridge->executor)->bridges;
    for (unsigned tries = 0; LOAD_ACQUIRE(&bridge->ringers) != 0; tries++)
        spin_pause(tries);
    bell_close(bell, bridge->closed, bridge->context);
    parking_find_poller(bridge->executor.scheduler);
    spin_lock(&bridges->lock);
    bridge->counted_open = false;
    spin_unlock(&bridges->lock);
    release(&bridge->executor);
    spin_lock(&bridges->lock);
    bridges->open--;
    spin_unlock(&bridges->lock);
}

/* On the loop's thread, between tasks, with the lock held, which it releases. */
static void settle_and_unlock(quern_uv_bridge *bridge) {
    struct bell *bell = bridge->bell;
    keep_alive(bridge, is_busy(bridge));
    bool finished = bridge->closing && !is_busy(bridge);
    if (finished)
        bridge->bell = NULL;
    unlock(bridge, !task_list_is_empty(&bridge->queue));
    if (finished)
        finish_closing(bridge, bell);
}

/* As on a worker, the transfers that a round's callbacks start are chores, done together after
 * it. */
static void run_rounds(quern_uv_bridge *bridge, struct turn *turn) {
    for (int round = 0; round < ROUNDS; round++) {
        turn->transfers += worker_do_chores(&bridge->guest);
        spin_lock(&bridge->lock);
        struct task_list batch = task_list_take(&bridge->queue);
        spin_unlock(&bridge->lock);
        if (task_list_is_empty(&batch))
            break;
        turn->fruitless = false;
        for (quern_task *task; (task = task_list_pop(&batch));)
            scheduler_run(bridge->executor.scheduler, task);
    }
}

static void decide_who_polls(quern_uv_bridge *bridge, struct turn *turn) {
    struct scheduler *scheduler = bridge->executor.scheduler;
    bool polled = bridge->trust.polls;
    if (!polled && turn->transfers == 0)
        return;
    turn->end_ns = clock_now();
    turn->others_work = scheduler_total(scheduler, COUNTER_TASKS_RUN) +
                        scheduler_total(scheduler, COUNTER_PORT_WAITS_ENDED);
    trust_update(&bridge->trust, turn);
    if (bridge->trust.polls && !polled && !bell_listen(bridge->bell))
        trust_withdraw(&bridge->trust);
    if (!bridge->trust.polls)
        bell_stop_listening(bridge->bell);
    if (bridge->trust.polls && !alarm_is_near(scheduler, turn->end_ns)) {
        if (turn->transfers != 0)
            parking_relieve_poller(scheduler);
    } else if (polled) {
        parking_find_poller(scheduler);
    }
}

/* Returns whether another thread held the shard that is readable. */
static bool take_turn(quern_uv_bridge *bridge, uint32_t readable, int crossings) {
    struct scheduler *scheduler = bridge->executor.scheduler;
    struct worker *outer = worker_enter(&bridge->guest);
    struct turn turn = {.start_ns = bridge->guest.now_ns, .transfers = crossings};
    bool polls = readable != BELL_RUNG;
    bool was_held = polls && !shard_poll(&scheduler->shards[readable], turn.start_ns);
    turn.fruitless = polls && !was_held;
    run_rounds(bridge, &turn);
    worker_exit(&bridge->guest, outer);
    decide_who_polls(bridge, &turn);
    return was_held;
}

static void answer_bell(void *owner, uint32_t readable) {
    quern_uv_bridge *bridge = owner;
    /* A forked child's descriptors are its parent's, and so are their events. */
    if (scheduler_is_forked(bridge->executor.scheduler)) {
        bell_stop_listening(bridge->bell);
        return;
    }
    spin_lock(&bridge->lock);
    int crossings = bridge->crossings;
    bridge->crossings = 0;
    bridge->awake = true;
    spin_unlock(&bridge->lock);

    quern_uv_bridge *outer_bridge = running_bridge;
    quern_runtime *outer_runtime = current_runtime;
    running_bridge = bridge;
    current_runtime = runtime_of(&bridge->executor);
    bool was_held = take_turn(bridge, readable, crossings);
    running_bridge = outer_bridge;
    current_runtime = outer_runtime;

    spin_lock(&bridge->lock);
    bridge->awake = false;
    bridge->listens = bridge->trust.polls;
    bridge->pending += bridge->unsettled;
    bridge->unsettled = 0;
    settle_and_unlock(bridge);
    /* The same event may have woken a worker, which waits for this processor. */
    if (was_held)
        system_yield();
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
    if (!created)
        return QUERN_ENOMEM;
    created->executor = (quern_executor){&type, &runtime->io.scheduler};
    atomic_init(&created->references, 1);
    created->thread = &running_bridge;
    worker_prepare_guest(&created->guest, &runtime->io.scheduler);
    const struct backend *backend = runtime->io.backend;
    struct bell_plan plan = {.loop = loop,
                             .allocator = allocator,
                             .answer = answer_bell,
                             .owner = created,
                             .descriptors = backend->descriptors,
                             .descriptor_count = backend->descriptor_count};
    status = bell_open(&plan, &created->bell);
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
    spin_lock(&bridge->lock);
    bridge->closing = true;
    bridge->closed = closed;
    bridge->context = context;
    if (running_bridge == bridge)
        spin_unlock(&bridge->lock);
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

/* One that has chores, retained and moved behind the others; or NULL. */
static quern_uv_bridge *next_to_relieve(struct bridges *bridges) {
    quern_uv_bridge *found = NULL;
    spin_lock(&bridges->lock);
    for (struct link *link = bridges->all.next; link != &bridges->all && !found;
         link = link->next) {
        quern_uv_bridge *bridge = QUERN_CONTAINER_OF(link, quern_uv_bridge, link);
        if (bridge->counted_open && deque_size(&bridge->guest.chores) != 0)
            found = bridge;
    }
    if (found) {
        retain(&found->executor);
        link_remove(&found->link);
        list_append(&bridges->all, &found->link);
    }
    spin_unlock(&bridges->lock);
    return found;
}

void bridges_relieve(struct bridges *bridges) {
    quern_uv_bridge *bridge;
    for (uint32_t left = bridges_open(bridges); left > 0 && (bridge = next_to_relieve(bridges));
         left--) {
        queues_evacuate(&bridge->guest);
        release(&bridge->executor);
    }
}

void bridges_destroy(struct bridges *bridges) {
    for (struct link *link = bridges->all.next, *next; link != &bridges->all; link = next) {
        next = link->next;
        free_bridge(QUERN_CONTAINER_OF(link, quern_uv_bridge, link));
    }
}
