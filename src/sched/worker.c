/* What a worker does with its time.
 *
 * It works in rounds: tasks until there are none or the round's time is up, then the I/O work that
 * those tasks left, then a poll if one is due. Leaving I/O work to the end of a round lets sends
 * merge, and transfers share a system call. */
#include "sched/worker.h"

#include "base/clock.h"
#include "sched/parking.h"
#include "sched/queues.h"

#include <assert.h>

enum {
    ROUND_NS = 100000,
    /* The clock is read after 1, 2, 4... tasks of a round, and then at this interval. */
    MOST_TASKS_UNTIMED = 128,
    /* And at this one while I/O work waits, in case the tasks have turned slow. */
    MOST_TASKS_UNTIMED_BEFORE_IO = 4,
    /* A thread that was last busy for longer finds another to poll before it is busy again. */
    LONG_BUSY_NS = 50000
};

static NEVER_INLINE void end_search(struct worker *worker) {
    parking_end_search(worker);
    /* On one CPU, a thread that polled in a guest's place could only preempt it. */
    if (worker->was_busy_long && (worker->scheduler->cpu_count > 1 || !worker->is_guest))
        parking_find_poller(worker->scheduler);
}

static ALWAYS_INLINE void run_task(struct worker *worker, struct pick pick) {
    unsigned count = LOAD_RELAXED(&worker->activity) & ~(unsigned)ACTIVITY_LANE_MASK;
    STORE_RELAXED(&worker->activity, count + ACTIVITY_STEP + (unsigned)pick.lane->index + 1);
    worker->running = pick.task;
    scheduler_run(worker->scheduler, pick.task);
}

/* Reads the clock, `count` tasks after the last reading. */
static void time_tasks(struct worker *worker, unsigned count) {
    uint64_t elapsed_ns = clock_now() - worker->now_ns;
    worker->now_ns += elapsed_ns;
    worker->task_ns = elapsed_ns / count;
    if (elapsed_ns > SMALLER((uint64_t)count * BRIEF_TASK_NS, ROUND_NS))
        queues_share(worker);
    else if (worker->brief_tasks < BRIEF_TASKS_TO_KEEP)
        worker->brief_tasks += count;
}

static void run_tasks(struct worker *worker, struct pick pick) {
    if (worker->searching)
        end_search(worker);
    uint64_t start_ns = worker->now_ns = clock_now();
    unsigned ran = 0, timed = 0, next_check = 1;
    do {
        run_task(worker, pick);
        ran++;
        if (UNLIKELY(LOAD_RELAXED(&worker->hurry)))
            break;
        if (UNLIKELY(ran == next_check) ||
            (ran % MOST_TASKS_UNTIMED_BEFORE_IO == 0 && deque_size(&worker->io_work) != 0)) {
            time_tasks(worker, ran - timed);
            timed = ran;
            if (worker->now_ns - start_ns >= ROUND_NS)
                break;
            next_check = ran + SMALLER(ran, MOST_TASKS_UNTIMED);
        }
        pick = queues_pick(worker);
    } while (pick.task);
    if (ran != timed)
        time_tasks(worker, ran - timed);
    worker_count(worker, COUNTER_TASKS_RUN, ran);
    worker->running = NULL;
    worker->was_busy_long = worker->now_ns - start_ns > LONG_BUSY_NS;
    parking_offer_to_poll(worker);
    STORE_RELAXED(&worker->activity,
                  LOAD_RELAXED(&worker->activity) & ~(unsigned)ACTIVITY_LANE_MASK);
}

/* What is queued meanwhile waits for the next round, so one busy stream cannot hold the worker. */
bool worker_do_io_work(struct worker *worker) {
    struct driver *driver = worker->scheduler->driver;
    size_t left = deque_size(&worker->io_work);
    bool any = false;
    while (left > 0) {
        void *items[IO_WORK_BATCH];
        size_t count = deque_take(&worker->io_work, items, SMALLER(left, IO_WORK_BATCH));
        if (count == 0)
            break;
        if (worker->searching)
            end_search(worker);
        driver->do_io_work(driver, items, count, worker->slot);
        left -= count;
        any = true;
    }
    return any;
}

bool worker_step(struct worker *worker) {
    if (UNLIKELY(LOAD_RELAXED(&worker->hurry)))
        STORE_RELAXED(&worker->hurry, false);
    struct pick pick = queues_pick(worker);
    if (!pick.task && deque_size(&worker->io_work) == 0)
        pick = queues_steal(worker);
    if (pick.task)
        run_tasks(worker, pick);
    if (worker_do_io_work(worker))
        worker->now_ns = clock_now();
    else if (!pick.task)
        return false;

    if (worker->now_ns >= worker->poll_due_ns) {
        worker->poll_due_ns = worker->now_ns + ROUND_NS;
        worker->take_oldest = true;
        shards_poll_some(worker);
        parking_find_poller(worker->scheduler);
    }
    return true;
}

static bool poll_for_work(void *context, uint64_t now_ns) {
    struct worker *worker = context;
    worker->now_ns = now_ns;
    shards_poll_some(worker);
    return deque_size(&worker->io_work) != 0 || LOAD_RELAXED(&worker->leave) ||
           queues_have_work_for(worker);
}

void worker_end_idle(struct worker *worker) {
    worker->poll_due_ns = worker->now_ns + ROUND_NS;
}

/* With several shards, a look at its own spares a busy worker the shared count of searchers. */
static bool own_shard_has_work(struct worker *worker) {
    if (worker->scheduler->shard_count == 1 || worker->searching)
        return false;
    shards_poll_own(worker);
    return deque_size(&worker->io_work) != 0 || queues_own_count(worker) != 0;
}

static void idle(struct worker *worker, uint64_t deadline_ns) {
    struct scheduler *scheduler = worker->scheduler;
    bool polls = parking_offers_to_poll(worker);
    if (polls && own_shard_has_work(worker))
        return;
    bool spins =
        polls && idle_should_spin(&worker->idle_history, scheduler) && parking_begin_search(worker);
    if (!spins || !idle_spin(&worker->idle_history, scheduler, deadline_ns, poll_for_work, worker))
        parking_sleep(worker, deadline_ns);
    worker_end_idle(worker);
}

struct worker *worker_enter(struct worker *worker) {
    struct worker *outer = current_worker;
    current_worker = worker;
    worker->now_ns = clock_now();
    parking_offer_to_poll(worker);
    parking_join(worker->scheduler);
    return outer;
}

/* It stops being the thread's worker before its last I/O work, so that this queues no more. */
void worker_exit(struct worker *worker, struct worker *outer) {
    current_worker = outer;
    worker_do_io_work(worker);
    assert(deque_size(&worker->io_work) == 0);
    if (worker->searching)
        parking_end_search(worker);
    parking_leave(worker->scheduler);
}

void worker_run(struct worker *worker) {
    worker_enter(worker);
    while (!LOAD_RELAXED(&worker->leave))
        if (!worker_step(worker))
            idle(worker, QUERN_FOREVER);
    worker_exit(worker, NULL);
    /* It may have requeued a job, for which it woke nobody. */
    struct worker_group *general = &worker->scheduler->groups[GROUP_GENERAL];
    if (queues_have_shared_work(worker->scheduler, general))
        parking_notify(worker->scheduler, general);
    parking_find_poller(worker->scheduler);
}

void worker_prepare_guest(struct worker *worker, struct scheduler *scheduler) {
    worker->scheduler = scheduler;
    worker->group = &scheduler->groups[GROUP_GUESTS];
    worker->slot = NO_SLOT;
    worker->is_guest = true;
    STORE_RELAXED(&worker->leave, false);
}

void worker_run_guest(struct worker *worker, uint64_t timeout_ns) {
    assert(worker->is_guest);
    uint64_t returned_ns = worker->now_ns;
    struct worker *outer = worker_enter(worker);
    worker->was_busy_long = worker->now_ns - returned_ns > LONG_BUSY_NS;
    uint64_t deadline_ns = clock_add(worker->now_ns, timeout_ns);
    /* A guest may be the only thread that polls, so it takes each shard in turn. */
    worker->shard = (worker->shard + 1) % worker->scheduler->shard_count;
    if (timeout_ns == 0)
        shards_poll_all(worker->scheduler, worker->now_ns);
    while (!LOAD_RELAXED(&worker->leave) && worker->now_ns < deadline_ns) {
        if (worker_do_io_work(worker))
            worker->now_ns = clock_now();
        else
            idle(worker, deadline_ns);
    }
    if (worker->searching)
        end_search(worker);
    worker_exit(worker, outer);
}
