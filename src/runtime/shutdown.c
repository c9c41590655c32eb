/* Stopping, draining and shutting down.
 *
 * No counter of outstanding work is shared, since every task would have to touch it. Shutdown looks
 * now and then instead: the runtime is quiet if no thread of it ran between two looks, and between
 * them the queues were empty and every operation had been delivered. */
#include "base/clock.h"
#include "observe/dump.h"
#include "op/op.h"
#include "port/bridge.h"
#include "runtime/runtime.h"
#include "sched/parking.h"
#include "sched/queues.h"

enum {
    FIRST_PAUSE_NS = 50000,
    LONGEST_PAUSE_NS = 2000000
};

static int check_may_block(const quern_runtime *runtime) {
    int status = runtime_check(runtime);
    return status == 0 && current_scheduler == scheduler_of(runtime) ? QUERN_EDEADLK : status;
}

int quern_runtime_wait(quern_runtime *runtime) {
    int status = check_may_block(runtime);
    if (status == 0 && current_simulator) {
        while (status == 0 && !atomic_load(&runtime->stop_requested))
            status = current_simulator->step(QUERN_FOREVER) ? 0 : QUERN_EDEADLK;
    } else if (status == 0) {
        uv_sem_wait(&runtime->stopped);
        uv_sem_post(&runtime->stopped);
    }
    return status;
}

void quern_runtime_stop(quern_runtime *runtime) {
    if (runtime_check(runtime) == 0 && !atomic_exchange(&runtime->stop_requested, true))
        uv_sem_post(&runtime->stopped);
}

static void announce_drain(quern_task *task) {
    quern_runtime *runtime = QUERN_CONTAINER_OF(task, quern_runtime, announce_drain);
    runtime->config.on_drain(runtime, runtime->config.context);
}

void quern_runtime_drain(quern_runtime *runtime) {
    int running = PHASE_RUNNING;
    if (runtime_check(runtime) < 0 ||
        !atomic_compare_exchange_strong(&runtime->io.scheduler.phase, &running, PHASE_DRAINING))
        return;
    resources_enter_phase(scheduler_of(runtime), PHASE_DRAINING);
    if (runtime->config.on_drain) {
        runtime->announce_drain.run = announce_drain;
        executor_post(scheduler_pool(scheduler_of(runtime)), &runtime->announce_drain, POST_EVENT);
    }
}

struct look {
    struct parking_state workers;
    struct thread_pool_state blocking;
    uint64_t port_tasks_posted;
};

static struct look take_look(quern_runtime *runtime) {
    struct look look;
    look.workers = parking_state(&runtime->io.scheduler);
    look.blocking = thread_pool_state(&runtime->blocking);
    look.port_tasks_posted = scheduler_total(scheduler_of(runtime), COUNTER_PORT_TASKS_POSTED);
    return look;
}

static uint64_t undelivered(struct scheduler *scheduler) {
    return scheduler_balance(scheduler, COUNTER_OPS_STARTED, COUNTER_OPS_DELIVERED);
}

static uint64_t port_tasks(struct scheduler *scheduler) {
    return scheduler_balance(scheduler, COUNTER_PORT_TASKS_POSTED, COUNTER_PORT_TASKS_ENDED);
}

/* Timers whose callbacks overlap would never leave the runtime quiet. So they are held while they
 * account for all that runs, and go on if anything else turns up, which may be waiting for one. */
static void hold_timers_if_alone(quern_runtime *runtime) {
    struct scheduler *scheduler = scheduler_of(runtime);
    uint64_t timers = scheduler_balance(scheduler, COUNTER_TIMERS_POSTED, COUNTER_TIMERS_ENDED);
    uint64_t tasks = port_tasks(scheduler) + thread_pool_state(&runtime->blocking).unfinished;
    for (uint32_t i = 0; i < scheduler->worker_capacity; i++) {
        struct worker *worker = scheduler_worker(scheduler, i);
        tasks += worker && (LOAD_RELAXED(&worker->activity) & ACTIVITY_LANE_MASK) != 0;
    }
    STORE_RELAXED(&scheduler->timers_held, tasks <= timers && undelivered(scheduler) == 0 &&
                                               atomic_load(&scheduler->open_bridges) == 0);
}

static bool is_quiet(quern_runtime *runtime) {
    struct scheduler *scheduler = &runtime->io.scheduler;
    /* First, since a closing bridge may leave work to the pool. */
    if (atomic_load(&scheduler->open_bridges) != 0)
        return false;
    struct look before = take_look(runtime);
    if (before.workers.awake != 0 || before.blocking.unfinished != 0 ||
        port_tasks(scheduler) != 0 || undelivered(scheduler) != 0 ||
        atomic_load(&scheduler->outside_posts) != 0)
        return false;
    /* Ports are closed only once it is cancelling. */
    if (scheduler_is_cancelling(scheduler) &&
        scheduler_balance(scheduler, COUNTER_PORT_WAITS_BEGUN, COUNTER_PORT_WAITS_ENDED) != 0)
        return false;
    for (int i = 0; i <= GROUP_GENERAL; i++)
        if (queues_have_work(scheduler, &scheduler->groups[i]))
            return false;
    struct look after = take_look(runtime);
    return after.workers.wake_ups == before.workers.wake_ups &&
           after.blocking.posted == before.blocking.posted &&
           after.port_tasks_posted == before.port_tasks_posted;
}

static bool close_resource(struct resource *resource, void *count) {
    bool is_closing = resource->type->on_quiet && resource->type->on_quiet(resource);
    *(uint64_t *)count += is_closing;
    return is_closing;
}

/* Objects close what the program has left open once everything is cancelled and quiet, when no
 * callback can be using it. Stores how many are still closing. */
static bool is_finished(quern_runtime *runtime, uint64_t *closing) {
    struct scheduler *scheduler = scheduler_of(runtime);
    if (!is_quiet(runtime))
        return false;
    if (!scheduler_is_cancelling(scheduler))
        return true;
    *closing = 0;
    /* One that has just finished may have left a task behind. */
    return !resources_visit(scheduler, false, close_resource, closing) && is_quiet(runtime);
}

static bool wait_until_quiet(quern_runtime *runtime, uint64_t timeout_ns, uint64_t *closing) {
    uint64_t deadline_ns = clock_after(timeout_ns);
    for (uint64_t pause_ns = FIRST_PAUSE_NS; !is_finished(runtime, closing);) {
        uint64_t left_ns = clock_until(deadline_ns);
        if (left_ns == 0)
            return false;
        if (deliver_thread_mailbox)
            deliver_thread_mailbox();
        hold_timers_if_alone(runtime);
        thread_pool_move_if_starved(&runtime->blocking,
                                    scheduler_shared_lane(scheduler_of(runtime)));
        if (!current_simulator)
            system_sleep(SMALLER(pause_ns, left_ns));
        else if (!current_simulator->step(deadline_ns))
            return false;
        pause_ns = SMALLER(2 * pause_ns, LONGEST_PAUSE_NS);
    }
    return true;
}

int quern_runtime_shutdown(quern_runtime *runtime, uint64_t drain_ns, uint64_t cancel_ns,
                           quern_shutdown_report *report) {
    int status = check_may_block(runtime);
    if (status == 0 && bridges_need_this_thread(scheduler_of(runtime)))
        status = QUERN_EDEADLK;
    if (report)
        *report = (quern_shutdown_report){0};
    if (status < 0)
        return status;
    struct scheduler *scheduler = &runtime->io.scheduler;
    uint64_t deadline_ns = clock_add(clock_after(drain_ns), cancel_ns);
    uint64_t closing = 0;
    memory_release(scheduler->allocator, runtime->dump);
    runtime->dump = NULL;
    STORE_RELAXED(&scheduler->shutting_down, true);
    if (!scheduler_is_cancelling(scheduler)) {
        quern_runtime_drain(runtime);
        wait_until_quiet(runtime, drain_ns, &closing);
        atomic_store(&scheduler->phase, PHASE_CANCELLING);
        resources_enter_phase(scheduler, PHASE_CANCELLING);
    }
    if (wait_until_quiet(runtime, clock_until(deadline_ns), &closing)) {
        runtime_free(runtime);
        return 0;
    }
    if (report) {
        struct look look = take_look(runtime);
        report->operations =
            undelivered(scheduler) + atomic_load(&scheduler->open_bridges) + closing;
        report->busy_workers = look.workers.awake;
        report->blocking_jobs = look.blocking.unfinished;
        report->dump = runtime->dump = dump_create(&runtime->io);
    }
    return QUERN_ETIMEDOUT;
}

int quern_runtime_destroy(quern_runtime *runtime) {
    return runtime ? quern_runtime_shutdown(runtime, 0, QUERN_FOREVER, NULL) : 0;
}
