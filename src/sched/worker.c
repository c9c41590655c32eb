/* What a worker does with its time.
 *
 * It works in rounds: tasks until there are none or the round's time is up, then the I/O work items
 * that those tasks left, then a look at the driver if one is due. Leaving I/O work items to the end
 * of a round is what lets sends merge, and transfers share a system call. */
#include "sched/worker.h"

#include "base/clock.h"
#include "sched/parking.h"
#include "sched/queues.h"

enum {
    ROUND_NS = 100000,
    /* The clock is read after 1, 2, 4... tasks of a round, and then at this interval. */
    MOST_TASKS_UNTIMED = 128,
    SPIN_NS = 60000,
    SPIN_ALONE_NS = 2000,
    LOST_PROCESSOR_NS = 500000,
    NO_SPIN_NS = 20000000,
    /* Spinning is tried again after a sleep so short that a spin would nearly have covered it. */
    SHORT_SLEEP_NS = 2 * SPIN_NS,
    /* A worker whose last stretch of work was longer finds another poller before its next. */
    LONG_STRETCH_NS = 50000
};

static NEVER_INLINE void begin_stretch(struct worker *worker) {
    parking_end_search(worker);
    worker->busy_since_ns = worker->now_ns;
    struct scheduler *scheduler = worker->scheduler;
    /* A guest always has sleepers to turn to, but on one processor they could only preempt it. */
    if (worker->was_busy_long && (scheduler->may_spin || !worker->is_guest))
        parking_find_poller(scheduler);
}

static ALWAYS_INLINE void run_task(struct worker *worker, struct pick pick) {
    unsigned count = LOAD_RELAXED(&worker->activity) & ~(unsigned)ACTIVITY_LANE_MASK;
    STORE_RELAXED(&worker->activity, count + ACTIVITY_STEP + (unsigned)pick.lane->index + 1);
    worker->running = pick.task;
    scheduler_run(worker->scheduler, pick.task);
}

static void run_tasks(struct worker *worker, struct pick pick) {
    if (worker->searching)
        begin_stretch(worker);
    uint64_t end_ns = worker->now_ns + ROUND_NS;
    unsigned ran = 0, next_check = 1;
    do {
        run_task(worker, pick);
        ran++;
        if (UNLIKELY(LOAD_RELAXED(&worker->hurry)))
            break;
        if (UNLIKELY(ran == next_check)) {
            if (clock_now() >= end_ns)
                break;
            next_check += SMALLER(ran, MOST_TASKS_UNTIMED);
        }
        pick = queues_pick(worker);
    } while (pick.task);
    worker_count(worker, COUNTER_TASKS_RUN, ran);
    worker->running = NULL;
    worker->polled_for_others = false;
    STORE_RELAXED(&worker->activity,
                  LOAD_RELAXED(&worker->activity) & ~(unsigned)ACTIVITY_LANE_MASK);
}

/* I/O work items that these I/O work items queue wait for the next round, so one busy stream cannot
 * hold on. */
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
            begin_stretch(worker);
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
    if (!worker_do_io_work(worker) && !pick.task)
        return false;

    worker->now_ns = clock_now();
    if (worker->now_ns >= worker->poll_due_ns) {
        worker->poll_due_ns = worker->now_ns + ROUND_NS;
        worker->take_oldest = true;
        shards_poll_some(worker);
        parking_find_poller(worker->scheduler);
    }
    return true;
}

/* The thread that will make the work may be waiting for this very processor, so a spin that has
 * not paid at once yields. If that gave the processor to a stranger for long, sleeping is better
 * for a while, since a thread that wakes is run sooner than one that yielded. */
static void pause_spin(struct worker *worker, uint64_t start_ns) {
    uint64_t before_ns = worker->now_ns;
    if (before_ns - start_ns >= SPIN_ALONE_NS)
        system_yield();
    else
        for (int i = 0; i < 8; i++)
            cpu_relax();
    worker->now_ns = clock_now();
    if (worker->now_ns - before_ns > LOST_PROCESSOR_NS)
        worker->spin_again_ns = worker->now_ns + NO_SPIN_NS;
}

/* Returns true if work turned up. */
static bool spin(struct worker *worker, uint64_t deadline_ns) {
    struct scheduler *scheduler = worker->scheduler;
    uint64_t start_ns = worker->now_ns;
    uint64_t end_ns =
        SMALLER(clock_add(start_ns, LARGER(SPIN_NS, scheduler->config->busy_poll_ns)), deadline_ns);
    do {
        shards_poll_some(worker);
        if (deque_size(&worker->io_work) != 0 || LOAD_RELAXED(&worker->leave) ||
            queues_have_work(scheduler, worker->group))
            return true;
        pause_spin(worker, start_ns);
    } while (worker->now_ns < end_ns);
    return false;
}

void worker_begin_idle(struct worker *worker) {
    if (!worker->searching)
        worker->was_busy_long = worker->now_ns - worker->busy_since_ns > LONG_STRETCH_NS;
}

void worker_end_idle(struct worker *worker) {
    worker->poll_due_ns = worker->now_ns + ROUND_NS;
}

/* Among many workers, one whose own shard has events goes on without a word to the others. */
static bool refill(struct worker *worker) {
    if (worker->scheduler->shard_count == 1 || worker->searching || worker->polled_for_others)
        return false;
    shards_poll_own(worker);
    return deque_size(&worker->io_work) != 0;
}

static void idle(struct worker *worker, uint64_t deadline_ns) {
    if (refill(worker))
        return;
    worker_begin_idle(worker);
    uint64_t start_ns = worker->now_ns;
    bool spins = worker->spin_pays && start_ns >= worker->spin_again_ns &&
                 !worker->polled_for_others && parking_begin_search(worker);
    if (!spins || !spin(worker, deadline_ns)) {
        parking_sleep(worker, deadline_ns);
        worker->spin_pays =
            worker->scheduler->may_spin && worker->now_ns - start_ns < SHORT_SLEEP_NS;
    }
    worker_end_idle(worker);
}

struct worker *worker_enter(struct worker *worker) {
    struct worker *outer = current_worker;
    current_worker = worker;
    worker->now_ns = clock_now();
    worker->polled_for_others = false;
    parking_join(worker->scheduler);
    return outer;
}

/* It stops being the thread's worker before its last I/O work items, so that they queue no more. */
void worker_exit(struct worker *worker, struct worker *outer) {
    current_worker = outer;
    worker_do_io_work(worker);
    if (worker->searching)
        parking_end_search(worker);
    parking_leave(worker->scheduler);
}

void worker_run(struct worker *worker) {
    worker_enter(worker);
    worker->busy_since_ns = worker->now_ns;
    while (!LOAD_RELAXED(&worker->leave))
        if (!worker_step(worker))
            idle(worker, QUERN_FOREVER);
    worker_exit(worker, NULL);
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
    struct worker *outer = worker_enter(worker);
    uint64_t deadline_ns = clock_add(worker->now_ns, timeout_ns);
    /* A guest may be the only thread that polls, so it calls each shard its own in turn. */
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
        begin_stretch(worker);
    worker_exit(worker, outer);
}
