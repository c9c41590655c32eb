/* Where a posted task goes, and which task a worker takes next.
 *
 * A callback that makes a task or a completion usually returns at once, and its worker then gets to
 * that hand-off sooner than another could wake. So a worker whose recent tasks were all brief keeps
 * its first few: it wakes nobody, and thieves pass it by. It does the same with a batch of
 * completions from another thread, if it expects to finish them that soon. It shares its queues
 * again, and wakes a sleeper, when they grow or a task turns out long. Until that task returns, the
 * monitor is what moves the kept ones to other workers.
 *
 * Adding to a queue that is shared and not empty skips the fence, a third of a small task's cost.
 * That can miss a worker that falls asleep just as the queue is stolen empty. The task is then as
 * safe as a kept one: its owner is awake, and the monitor is watching. */
#include "sched/queues.h"

#include "sched/parking.h"

#include <assert.h>

enum {
    TAKE_BATCH = DEQUE_CAPACITY < 128 ? DEQUE_CAPACITY / 2 : 64,
    /* However many tasks wait, a lane's jobs get a slice this often on each worker. */
    JOB_BUDGET_NS = 1000000,
    /* An exchange through a channel completes both sides, and may be followed by a receive. */
    MOST_KEPT_EVENTS = 3,
    MOST_KEPT_TASKS = 1,
    /* A smaller batch of I/O is done before another worker could help. */
    IO_WORTH_A_WAKE_UP = 8
};

static bool may_take(struct scheduler *scheduler, const struct worker_group *group,
                     const struct lane *lane, enum post_kind kind) {
    if (group != &scheduler->groups[GROUP_RELIEF])
        return lane->group == group;
    return lane->group == &scheduler->groups[GROUP_GENERAL] &&
           (unsigned)lane->index < LOAD_RELAXED(&scheduler->relief_below[kind]);
}

static void notify_groups(struct lane *lane, enum post_kind kind) {
    struct scheduler *scheduler = lane->executor.scheduler;
    struct worker_group *relief = &scheduler->groups[GROUP_RELIEF];
    parking_notify_unfenced(scheduler, lane->group);
    if (UNLIKELY(atomic_load(&relief->sleeping)) && may_take(scheduler, relief, lane, kind))
        parking_notify_unfenced(scheduler, relief);
}

NEVER_INLINE void queues_post_shared(struct lane *lane, quern_task *task, enum post_kind kind) {
    kind = kind == POST_EVENT ? POST_EVENT : POST_QUEUED;
    inbox_post(&lane->queues[kind], task);
    notify_groups(lane, kind);
}

void queues_announce_job(struct lane *lane) {
    /* As in parking_notify. */
    atomic_thread_fence(memory_order_seq_cst);
    notify_groups(lane, POST_QUEUED);
}

static void stop_keeping(struct worker *worker) {
    STORE_RELAXED(&worker->keeps_tasks, false);
    if (queues_own_count(worker) != 0)
        parking_notify(worker->scheduler, worker->group);
}

void queues_share(struct worker *worker) {
    worker->brief_tasks = 0;
    if (LOAD_RELAXED(&worker->keeps_tasks))
        stop_keeping(worker);
}

static size_t most_kept(const struct worker *worker, enum post_kind kind) {
    if (kind != POST_EVENT)
        return MOST_KEPT_TASKS;
    return worker->running ? MOST_KEPT_EVENTS : IO_WORTH_A_WAKE_UP - 1;
}

static bool may_keep(struct worker *worker) {
    return worker->brief_tasks >= BRIEF_TASKS_TO_KEEP && !LOAD_RELAXED(&worker->hurry);
}

/* A task has been added to an empty queue. Keeping begins only with all queues empty, since a thief
 * may be on its way for what they hold. */
static void offer_first(struct worker *worker) {
    bool is_alone = queues_own_count(worker) <= 1;
    if (is_alone && may_keep(worker))
        STORE_RELAXED(&worker->keeps_tasks, true);
    else if (!is_alone || worker->running)
        parking_notify(worker->scheduler, worker->group);
}

void queues_post(quern_executor *executor, quern_task *task, enum post_kind kind) {
    struct lane *lane = QUERN_CONTAINER_OF(executor, struct lane, executor);
    struct worker *worker = current_worker;
    if (!worker || worker->home != lane) {
        queues_post_shared(lane, task, kind);
        return;
    }
    /* A task that posts itself again is giving others a turn. */
    if (kind == POST_SPAWNED && task == worker->running)
        kind = POST_QUEUED;
    size_t size = deque_push(&worker->queues[kind], task);
    if (UNLIKELY(size == 0))
        queues_post_shared(lane, task, kind);
    else if (LOAD_RELAXED(&worker->keeps_tasks)) {
        /* A callback that posts several tasks is spreading work, so none of its next is kept. */
        if (size > most_kept(worker, kind) && kind == POST_SPAWNED)
            queues_share(worker);
        else if (size > most_kept(worker, kind))
            stop_keeping(worker);
    } else if (size == 1)
        offer_first(worker);
    else
        parking_notify_unfenced(worker->scheduler, worker->group);
}

bool queues_add_io_work(struct worker *worker, void *item) {
    size_t size = deque_push(&worker->io_work, item);
    if (size == IO_WORTH_A_WAKE_UP && worker->home)
        parking_notify(worker->scheduler, worker->group);
    return size != 0;
}

static size_t room_in(struct deque *deque) {
    return SMALLER(TAKE_BATCH, DEQUE_CAPACITY - deque_size(deque));
}

/* Only the owner fills a deque, so the room that it measured is still there. */
static void push_all(struct deque *deque, void **items, size_t count) {
    assert(deque_size(deque) + count <= DEQUE_CAPACITY);
    for (size_t i = 0; i < count; i++)
        deque_push(deque, items[i]);
}

/* Queues all of a batch but the first. Others can steal them, unless it `keeps` them. */
static void queue_rest(struct worker *worker, int kind, void **tasks, size_t count, bool keeps) {
    if (count > 1) {
        STORE_RELAXED(&worker->keeps_tasks, keeps);
        push_all(&worker->queues[kind], tasks + 1, count - 1);
    }
}

quern_task *queues_take_shared(struct worker *worker, struct lane *lane, enum post_kind kind) {
    if (!may_take(worker->scheduler, worker->group, lane, kind))
        return NULL;
    void *tasks[TAKE_BATCH + 1];
    size_t extra = lane == worker->home ? room_in(&worker->queues[kind]) : 0;
    size_t count = inbox_take(&lane->queues[kind], tasks, extra + 1);
    if (count == 0)
        return NULL;
    bool keeps = kind == POST_EVENT && count * worker->task_ns < BRIEF_TASK_NS &&
                 may_keep(worker) && queues_own_count(worker) == 0;
    queue_rest(worker, kind, tasks, count, keeps);
    /* The inbox looked empty for a moment, in which others may have gone to sleep. A searcher
     * wakes one when its search ends. */
    bool wakes_later = worker->searching && worker->group == lane->group;
    if (!wakes_later && ((count > 1 && !keeps) || !inbox_is_empty(&lane->queues[kind])))
        parking_notify(worker->scheduler, lane->group);
    return tasks[0];
}

quern_task *queues_take_job(struct worker *worker, struct lane *lane) {
    return may_take(worker->scheduler, worker->group, lane, POST_QUEUED) ? &lane->next_job : NULL;
}

static quern_task *pick_overdue_job(struct worker *worker, struct lane *lane) {
    uint64_t *ran_ns = &worker->job_ran_ns[lane->index];
    if (LOAD_RELAXED(&lane->jobs_waiting) == 0)
        *ran_ns = worker->now_ns;
    return worker->now_ns >= *ran_ns + JOB_BUDGET_NS ? queues_take_job(worker, lane) : NULL;
}

/* Spawned tasks run newest first, so the oldest gets a pick of its own once a round. */
static quern_task *pick_spawned(struct worker *worker) {
    struct deque *deque = &worker->queues[POST_SPAWNED];
    if (!worker->take_oldest)
        return deque_pop(deque);
    worker->take_oldest = false;
    return deque_take_one(deque);
}

struct pick queues_pick_in_turn(struct worker *worker) {
    const uint32_t sources = SHARED_QUEUES + 1; /* Of each lane; the last is its jobs. */
    uint32_t shared = worker->lane_count * sources;
    uint32_t turns = shared + OWN_QUEUES;
    for (uint32_t tried = 0; tried < turns; tried++) {
        uint32_t turn = worker->next_turn < turns ? worker->next_turn : 0;
        worker->next_turn = turn + 1;
        struct pick pick = {NULL, worker->home};
        if (turn < shared) {
            enum post_kind kind = (enum post_kind)(turn % sources);
            pick.lane = worker->order[turn / sources];
            if (turn % sources == SHARED_QUEUES)
                pick.task = pick_overdue_job(worker, pick.lane);
            else if (!inbox_is_empty(&pick.lane->queues[kind]))
                pick.task = queues_take_shared(worker, pick.lane, kind);
        } else if (turn - shared == POST_SPAWNED) {
            pick.task = pick_spawned(worker);
        } else {
            pick.task = deque_take_one(&worker->queues[turn - shared]);
        }
        if (pick.task)
            return pick;
    }
    return (struct pick){NULL, NULL};
}

static size_t half_of(struct deque *deque) {
    return (deque_size(deque) + 1) / 2;
}

static quern_task *steal_task(struct worker *thief, struct worker *victim) {
    for (int kind = 0; kind < OWN_QUEUES; kind++) {
        size_t most = half_of(&victim->queues[kind]);
        if (most == 0)
            continue;
        bool in_bulk = kind != POST_SPAWNED && thief->home == victim->home;
        size_t extra = in_bulk ? room_in(&thief->queues[kind]) : 0;
        void *tasks[TAKE_BATCH + 1];
        size_t count = deque_take(&victim->queues[kind], tasks, SMALLER(most, extra + 1));
        if (count == 0)
            continue;
        queue_rest(thief, kind, tasks, count, false);
        if (count > 1 && !thief->searching)
            parking_notify(thief->scheduler, thief->group);
        return tasks[0];
    }
    return NULL;
}

static bool steal_io_work(struct worker *thief, struct worker *victim) {
    void *items[TAKE_BATCH];
    size_t half = half_of(&victim->io_work);
    size_t room = room_in(&thief->io_work);
    size_t count = half ? deque_take(&victim->io_work, items, SMALLER(half, room)) : 0;
    push_all(&thief->io_work, items, count);
    return count != 0;
}

struct pick queues_steal(struct worker *thief) {
    struct scheduler *scheduler = thief->scheduler;
    for (uint32_t i = 0; i < scheduler->worker_count; i++) {
        uint32_t index = thief->next_victim++ % scheduler->worker_count;
        struct worker *victim = scheduler_worker(scheduler, index);
        if (victim == thief || victim->group != thief->group)
            continue;
        quern_task *task = LOAD_RELAXED(&victim->keeps_tasks) ? NULL : steal_task(thief, victim);
        if (task || steal_io_work(thief, victim)) {
            worker_count(thief, COUNTER_STEALS, 1);
            return (struct pick){task, victim->home};
        }
    }
    return (struct pick){NULL, NULL};
}

static bool lane_has_work(struct scheduler *scheduler, const struct worker_group *group,
                          struct lane *lane) {
    if (!inbox_is_empty(&lane->queues[POST_EVENT]) && may_take(scheduler, group, lane, POST_EVENT))
        return true;
    return (!inbox_is_empty(&lane->queues[POST_QUEUED]) || LOAD_RELAXED(&lane->jobs_waiting)) &&
           may_take(scheduler, group, lane, POST_QUEUED);
}

bool queues_have_shared_work(struct scheduler *scheduler, const struct worker_group *group) {
    for (int i = 0; i < QUERN_LANE_COUNT; i++)
        if (lane_has_work(scheduler, group, &scheduler->lanes[i]))
            return true;
    return false;
}

bool queues_have_more_urgent_work(struct worker *worker, const struct lane *lane) {
    for (uint32_t i = 0; worker->order[i] != lane; i++)
        if (lane_has_work(worker->scheduler, worker->group, worker->order[i]))
            return LOAD_RELAXED(&worker->group->searching) == 0;
    return false;
}

size_t queues_depth(struct lane *lane) {
    struct scheduler *scheduler = lane->executor.scheduler;
    size_t depth =
        inbox_length(&lane->queues[POST_EVENT]) + inbox_length(&lane->queues[POST_QUEUED]);
    for (uint32_t i = 0; i < scheduler->worker_count; i++) {
        struct worker *worker = scheduler_worker(scheduler, i);
        for (int kind = 0; kind < OWN_QUEUES && worker->home == lane; kind++)
            depth += deque_size(&worker->queues[kind]);
    }
    return depth;
}

bool queues_have_work(struct scheduler *scheduler, const struct worker_group *group) {
    for (uint32_t i = 0; i < scheduler->worker_count; i++) {
        struct worker *worker = scheduler_worker(scheduler, i);
        if (worker->group == group &&
            (deque_size(&worker->io_work) != 0 ||
             (!LOAD_RELAXED(&worker->keeps_tasks) && queues_own_count(worker) != 0)))
            return true;
    }
    return queues_have_shared_work(scheduler, group);
}

/* Each loop is bounded, since the worker may go on meanwhile and refill its queues. */
static void evacuate(struct worker *worker) {
    for (int kind = 0; kind < OWN_QUEUES; kind++) {
        for (size_t left = deque_size(&worker->queues[kind]); left > 0; left--) {
            quern_task *task = deque_take_one(&worker->queues[kind]);
            if (task)
                queues_post_shared(worker->home, task, (enum post_kind)kind);
        }
    }
    struct driver *driver = worker->scheduler->driver;
    for (size_t left = deque_size(&worker->io_work); left > 0;) {
        void *items[IO_WORK_BATCH];
        size_t count = deque_take(&worker->io_work, items, SMALLER(left, IO_WORK_BATCH));
        if (count == 0)
            break;
        driver->do_io_work(driver, items, count, NO_SLOT);
        left -= count;
    }
}

/* The caller counts as awake while it has work in hand, or a shutdown could miss that work. */
void queues_evacuate(struct worker *worker) {
    if (queues_own_count(worker) + deque_size(&worker->io_work) != 0) {
        parking_join(worker->scheduler);
        evacuate(worker);
        parking_leave(worker->scheduler);
    }
}
