/* Setting the scheduler up, and taking it down. */
#include "sched/scheduler.h"

#include "base/clock.h"
#include "base/process_state.h"
#include "base/sharding.h"
#include "base/status.h"
#include "sched/pooled_task.h"
#include "sched/queues.h"
#include "sched/strand.h"
#include "sched/timer.h"

THREAD_LOCAL struct worker *current_worker;
THREAD_LOCAL struct scheduler *current_scheduler;
THREAD_LOCAL struct quern_fiber *current_fiber;

static struct worker *create_worker(struct scheduler *scheduler, uint32_t index) {
    struct worker *worker = memory_zeroed(scheduler->allocator, sizeof *worker);
    if (!worker)
        return NULL;
    if (uv_cond_init(&worker->woken) != 0) {
        memory_release(scheduler->allocator, worker);
        return NULL;
    }
    worker->scheduler = scheduler;
    worker->slot = index < scheduler->worker_count ? index : NO_SLOT;
    worker->shard = index % scheduler->shard_count;
    worker->next_victim = index + 1;
    STORE_RELEASE(&scheduler->workers[index], worker);
    return worker;
}

/* The worker serves `first`, if any, and then the other lanes of `group` by urgency. */
static void order_lanes(struct worker *worker, struct lane *first,
                        const struct worker_group *group) {
    worker->lane_count = 0;
    if (first)
        worker->order[worker->lane_count++] = first;
    for (int i = 0; i < QUERN_LANE_COUNT; i++) {
        struct lane *lane = &worker->scheduler->lanes[i];
        if (lane != first && lane->group == group)
            worker->order[worker->lane_count++] = lane;
    }
}

/* The lane that the worker at `index` is assigned to, or NULL. */
static struct lane *assigned_lane(struct scheduler *scheduler, const quern_config *config,
                                  uint32_t index) {
    for (int i = 0; i < QUERN_LANE_COUNT; i++) {
        if (index < config->lanes[i].workers)
            return &scheduler->lanes[i];
        index -= config->lanes[i].workers;
    }
    return NULL;
}

static void assign(struct worker *worker, struct lane *lane) {
    struct scheduler *scheduler = worker->scheduler;
    struct lane *normal = &scheduler->lanes[QUERN_LANE_NORMAL];
    worker->group = lane ? lane->group : &scheduler->groups[GROUP_GENERAL];
    worker->group->size++;
    order_lanes(worker, lane, worker->group);
    if (lane)
        worker->home = lane;
    else
        worker->home = normal->group == worker->group ? normal : worker->order[0];
}

static bool create_shards(struct scheduler *scheduler) {
    scheduler->shard_count = sharding_count(scheduler->worker_count);
    scheduler->shards =
        memory_zeroed(scheduler->allocator, scheduler->shard_count * sizeof *scheduler->shards);
    for (uint32_t i = 0; scheduler->shards && i < scheduler->shard_count; i++) {
        scheduler->shards[i].scheduler = scheduler;
        scheduler->shards[i].index = i;
        wheel_init(&scheduler->shards[i].wheel, clock_now());
    }
    return scheduler->shards != NULL;
}

int scheduler_init(struct scheduler *scheduler, const quern_config *config, struct driver *driver) {
    static const struct executor_type lane_type = {.post = queues_post};
    int status = waitable_init(&scheduler->parking, &scheduler->monitor_woken);
    if (status < 0)
        return status;
    scheduler->driver = driver;
    scheduler->config = config;
    scheduler->allocator = &config->allocator;
    scheduler->fork_generation = system_fork_generation;
    scheduler->cpu_count = current_simulator ? 1 : system_cpu_count();
    scheduler->groups[GROUP_GUESTS].size = scheduler->cpu_count;
    scheduler->has_barrier = system_barrier_prepare();
    scheduler->worker_count = config->workers;
    list_init(&scheduler->sleepers);
    slab_init(&scheduler->strands, scheduler->allocator, sizeof(struct strand), 0);
    slab_init(&scheduler->pooled_tasks, scheduler->allocator, sizeof(struct pooled_task), 0);
    list_init(&scheduler->resources.all);
    timers_init(scheduler);
    for (int i = 0; i < QUERN_LANE_COUNT; i++) {
        struct lane *lane = &scheduler->lanes[i];
        lane->executor = (quern_executor){&lane_type, scheduler};
        lane->index = (quern_lane)i;
        lane->group = &scheduler->groups[config->lanes[i].isolated ? i : GROUP_GENERAL];
    }

    uint32_t capacity = config->workers + config->stand_ins;
    if (create_shards(scheduler))
        scheduler->workers =
            memory_zeroed(scheduler->allocator, capacity * sizeof *scheduler->workers);
    scheduler->worker_capacity = scheduler->workers ? capacity : 0;
    for (uint32_t i = 0; i < config->workers; i++) {
        struct worker *worker = scheduler->workers ? create_worker(scheduler, i) : NULL;
        if (!worker) {
            scheduler_destroy(scheduler);
            return QUERN_ENOMEM;
        }
        assign(worker, assigned_lane(scheduler, config, i));
    }
    return 0;
}

void scheduler_destroy(struct scheduler *scheduler) {
    for (uint32_t i = 0; i < scheduler->worker_capacity; i++) {
        struct worker *worker = scheduler_worker(scheduler, i);
        if (worker)
            uv_cond_destroy(&worker->woken);
        memory_release(scheduler->allocator, worker);
    }
    memory_release(scheduler->allocator, (void *)scheduler->workers);
    memory_release(scheduler->allocator, scheduler->shards);
    slab_destroy(&scheduler->strands);
    slab_destroy(&scheduler->timers);
    slab_destroy(&scheduler->pooled_tasks);
    waitable_destroy(&scheduler->parking, &scheduler->monitor_woken);
}

struct worker *scheduler_prepare_stand_in(struct scheduler *scheduler, uint32_t index,
                                          unsigned group) {
    struct worker *worker = scheduler_worker(scheduler, index);
    if (!worker)
        worker = create_worker(scheduler, index);
    if (worker) {
        worker->group = &scheduler->groups[group];
        order_lanes(worker, NULL, &scheduler->groups[GROUP_GENERAL]);
        STORE_RELAXED(&worker->leave, false);
    }
    return worker;
}

quern_executor *scheduler_shared_lane(struct scheduler *scheduler) {
    for (int i = 0; i < QUERN_LANE_COUNT; i++)
        if (scheduler->lanes[i].group == &scheduler->groups[GROUP_GENERAL])
            return &scheduler->lanes[i].executor;
    return &scheduler->lanes[QUERN_LANE_HIGH].executor;
}

void scheduler_enter_thread(struct scheduler *scheduler, quern_thread_role role) {
    static const char *const names[] = {"worker", "stand-in", "blocking"};
    current_scheduler = scheduler;
    process_state_unblock_after_fork();
    if (scheduler->tracer)
        scheduler->tracer->name_thread(names[role]);
    if (scheduler->config->on_thread_start)
        scheduler->config->on_thread_start(role, scheduler->config->context);
}

void scheduler_leave_thread(struct scheduler *scheduler, quern_thread_role role) {
    if (scheduler->config->on_thread_stop)
        scheduler->config->on_thread_stop(role, scheduler->config->context);
}

void scheduler_begin_span(const struct span *span) {
    if (current_worker) {
        STORE_RELAXED(&current_worker->callback, span->callback);
        STORE_RELAXED(&current_worker->callback_kind, span->kind);
    }
}

void scheduler_end_span(struct scheduler *scheduler, const struct span *span) {
    if (scheduler->tracer)
        scheduler->tracer->add(span);
}

uint64_t scheduler_total(struct scheduler *scheduler, enum counter counter) {
    uint64_t total = 0;
    for (int i = 0; i < THREAD_STRIPES; i++)
        total += LOAD_ACQUIRE(&scheduler->stripes[i].counters[counter]);
    for (uint32_t i = 0; i < scheduler->worker_capacity; i++) {
        struct worker *worker = scheduler_worker(scheduler, i);
        if (worker)
            total += LOAD_ACQUIRE(&worker->counters[counter]);
    }
    return total;
}

uint64_t scheduler_balance(struct scheduler *scheduler, enum counter begun, enum counter ended) {
    uint64_t ends = scheduler_total(scheduler, ended);
    return scheduler_total(scheduler, begun) - ends;
}
