/* The work-stealing scheduler's state, which the files of this folder and the monitor share.
 *
 * Each lane has shared queues. Each worker also has queues of its own for one lane, its home; what
 * it posts to other lanes goes to their shared queues, where every worker sees its urgency. */
#ifndef SCHED_SCHEDULER_H
#define SCHED_SCHEDULER_H

#include "base/clock.h"
#include "base/simulator.h"
#include "base/slab.h"
#include "base/system.h"
#include "base/thread.h"
#include "sched/blocking_wait.h"
#include "sched/deque.h"
#include "sched/driver.h"
#include "sched/executor.h"
#include "sched/idle.h"
#include "sched/inbox.h"
#include "sched/posted_tasks.h"
#include "sched/resource.h"
#include "sched/shard.h"

#include <quern/status.h>

/* A lane has a shared queue for each post_kind up to this; spawned tasks share the last. */
enum {
    SHARED_QUEUES = POST_QUEUED + 1,
    OWN_QUEUES = POST_SPAWNED + 1
};

/* A group is a set of workers that can do each other's work. An isolated lane has its own, whose
 * index is the lane's. A relief is a stand-in that takes only completions and urgent tasks, while
 * all workers compute. A guest is a thread of the program that waits on a port or runs a bridge: it
 * does I/O work, but takes no lane's tasks. */
enum {
    GROUP_GENERAL = QUERN_LANE_COUNT,
    GROUP_RELIEF,
    GROUP_GUESTS,
    GROUP_COUNT
};

struct worker_group {
    atomic_uint sleeping;  /* Written under the parking mutex. */
    atomic_uint searching; /* Awake without work: they will find what is posted. */
    uint32_t size;         /* Permanent workers. */
    struct blocking_waits waits;
    char padding[CACHE_LINE_BYTES];
};

struct lane {
    quern_executor executor;
    quern_lane index;
    struct worker_group *group;
    /* Runs a slice of the lane's best job. It is never queued, so any worker may run it. */
    quern_task next_job;
    /* Lists that only grow; see fork.c. */
    _Atomic(struct fork_stack *) fork_stacks[THREAD_STRIPES];
    char padding[CACHE_LINE_BYTES];
    atomic_uint jobs_waiting;
    char more_padding[CACHE_LINE_BYTES];
    struct inbox queues[SHARED_QUEUES];
};

/* Each worker keeps its own, so that counting shares nothing. */
enum counter {
    COUNTER_OPS_STARTED,
    COUNTER_OPS_DELIVERED,
    COUNTER_TASKS_RUN,
    COUNTER_STEALS,
    COUNTER_SOCKET_REQUESTS,
    COUNTER_BYTES_RECEIVED,
    COUNTER_BYTES_SENT,
    COUNTER_ACCEPTS,
    COUNTER_FILE_REQUESTS,
    COUNTER_BYTES_READ,
    COUNTER_BYTES_WRITTEN,
    COUNTER_SLOW_CALLBACKS,
    COUNTER_PORT_WAITS_BEGUN,
    COUNTER_PORT_WAITS_ENDED,
    COUNTER_PORT_TASKS_POSTED,
    COUNTER_PORT_TASKS_ENDED,
    COUNTER_TIMERS_POSTED,
    COUNTER_TIMERS_ENDED,
    COUNTER_COUNT
};

/* The counters of guests, and of threads that are not workers. */
struct counter_stripe {
    _Atomic uint64_t counters[COUNTER_COUNT];
    char padding[CACHE_LINE_BYTES];
};

typedef void any_fn(void);

/* The low bits of `worker.activity`: the lane of the running task plus one, or 0 between tasks. */
enum {
    ACTIVITY_LANE_MASK = 3,
    ACTIVITY_STEP = 4
};

/* Whether a thread offers to wait in the driver when it next sleeps. Only parking.c decides. */
enum poll_offer {
    POLL_OFFERED,
    POLL_LEFT_TO_OTHERS, /* Its last events were for other threads, which should poll next. */
    POLL_LEFT_TO_WORKERS /* It is a guest, and the monitor has asked for a worker in its place. */
};

struct worker {
    /* Fixed while it runs. */
    struct scheduler *scheduler;
    struct worker_group *group;
    struct lane *home; /* NULL for a stand-in, which keeps no tasks of its own. */
    struct lane *order[QUERN_LANE_COUNT];
    uint32_t lane_count;
    uint32_t slot;
    uint32_t shard;
    bool is_guest;

    /* Its own thread's. */
    quern_task *running; /* NULL while no callback runs. */
    uint32_t picks;
    uint32_t next_turn;
    uint32_t next_victim;
    uint32_t shard_turn;
    bool searching;
    bool take_oldest;
    bool was_busy_long;
    enum poll_offer poll_offer; /* While it sleeps, guarded by the parking mutex. */
    uint32_t brief_tasks;       /* How many it has run since the last long one, up to a limit. */
    uint64_t task_ns;           /* The mean time of those that it timed last. */
    struct idle_history idle_history;
    uint64_t now_ns; /* A recent reading of the clock. */
    uint64_t poll_due_ns;
    uint64_t job_ran_ns[QUERN_LANE_COUNT];

    /* Written by its own thread, read by others. */
    atomic_uint activity;    /* Changes with each task. */
    atomic_bool keeps_tasks; /* Its few queued tasks are not to be stolen; see queues.c. */
    atomic_bool joining;     /* Asleep until another thread has computed its fork. */
    _Atomic uint64_t counters[COUNTER_COUNT];
    /* What it runs, if tasks are observed. */
    _Atomic(any_fn *) callback;
    _Atomic(const char *) callback_kind;

    /* Written by others. */
    atomic_bool hurry; /* End the round at the next chance. */
    atomic_bool leave; /* Return from worker_run. */

    /* Guarded by the parking mutex. */
    struct link sleeper;
    uv_cond_t woken;

    char padding[CACHE_LINE_BYTES];
    struct deque queues[OWN_QUEUES];
    struct deque io_work;
};

/* One run of a callback, for the trace and for the report of slow callbacks. */
struct span {
    const char *kind;
    const char *name; /* The program's, or NULL. */
    any_fn *callback;
    uint64_t start_ns;
};

/* Where spans go while QUERN_TRACE is set. */
struct tracer {
    void (*name_thread)(const char *name);
    void (*add)(const struct span *span); /* It ends now. */
    void (*flush)(void);
};

struct scheduler {
    /* Read often and written seldom. */
    struct driver *driver;
    const quern_config *config; /* With its defaults filled in. */
    const quern_allocator *allocator;
    struct operations *operations; /* The state of src/op. */
    quern_executor *blocking;      /* The blocking pool. */
    struct monitor *monitor;
    const struct tracer *tracer; /* Or NULL. */
    /* If set, runs each task in place of the executor, to observe it. */
    void (*run_observed)(struct scheduler *scheduler, quern_task *task);
    struct simulator *simulator; /* If set, it stands in for every thread. */
    unsigned fork_generation;
    atomic_int phase;
    atomic_bool shutting_down; /* A thread has called quern_runtime_shutdown. */
    atomic_bool timers_held;   /* Shutdown is putting off their firing. */
    /* For each shared queue, a relief takes from the lanes whose index is below this. */
    atomic_uint relief_below[SHARED_QUEUES];
    uint32_t cpu_count;
    bool has_barrier;           /* system_barrier works. */
    atomic_bool counts_pending; /* Set once any executor has `count_pending`. */
    uint32_t worker_count;
    /* The permanent workers, then the stand-ins, which are made when first needed. */
    _Atomic(struct worker *) *workers;
    uint32_t worker_capacity;
    uint32_t shard_count;
    struct shard *shards;
    char padding[CACHE_LINE_BYTES];

    struct worker_group groups[GROUP_COUNT];
    struct lane lanes[QUERN_LANE_COUNT];

    atomic_uint outside_turn; /* See shard_nearest. */
    char more_padding[CACHE_LINE_BYTES];

    uv_mutex_t parking;
    /* Guarded by the parking mutex. */
    struct link sleepers; /* The most recent first, and the one in the driver last. */
    _Atomic(struct worker *) sleeping_poller;
    uint32_t awake;
    uint64_t wake_ups;
    uint64_t wake_ups_seen; /* At the monitor's last look. */
    bool monitor_asleep;
    bool monitor_wanted;
    uv_cond_t monitor_woken;

    char last_padding[CACHE_LINE_BYTES];
    struct counter_stripe stripes[THREAD_STRIPES];
    struct slab strands;
    struct slab timers;
    struct slab pooled_tasks;
    struct posted_tasks posted_tasks;
    struct resource_list resources;
    struct resource timer_resource;
    atomic_uint open_bridges;
    atomic_uint outside_posts; /* The program's threads that are posting a custom completion. */
};

extern THREAD_LOCAL struct worker *current_worker;
/* The runtime whose callbacks the calling thread runs, or NULL. */
extern THREAD_LOCAL struct scheduler *current_scheduler;
/* The fiber whose code the calling thread runs, or NULL. */
extern THREAD_LOCAL struct quern_fiber *current_fiber;

struct caller {
    struct scheduler *scheduler;
    struct quern_fiber *fiber;
};

/* Around callbacks that run inside a call of the program's. If a fiber made that call, they are on
 * its stack, but must neither join its scope nor suspend it. */
static inline struct caller callbacks_begin(struct scheduler *scheduler) {
    struct caller caller = {current_scheduler, current_fiber};
    current_scheduler = scheduler;
    current_fiber = NULL;
    return caller;
}

static inline void callbacks_end(struct caller caller) {
    current_scheduler = caller.scheduler;
    current_fiber = caller.fiber;
}

/* A runtime begins with its scheduler. `runtime` may be NULL. */
static inline struct scheduler *scheduler_of(const quern_runtime *runtime) {
    return (struct scheduler *)(void *)runtime;
}

/* `config` has its defaults filled in, and outlives the scheduler. */
int scheduler_init(struct scheduler *scheduler, const quern_config *config, struct driver *driver);
void scheduler_destroy(struct scheduler *scheduler);

static inline struct worker *scheduler_worker(struct scheduler *scheduler, uint32_t index) {
    /* Pairs with the release that publishes a new stand-in. */
    return LOAD_ACQUIRE(&scheduler->workers[index]);
}

/* Readies the unused stand-in at `index` to join `group`. NULL when memory has run out. */
struct worker *scheduler_prepare_stand_in(struct scheduler *scheduler, uint32_t index,
                                          unsigned group);

/* The calling thread's worker, if it is one of this scheduler's. */
static inline struct worker *scheduler_own_worker(const struct scheduler *scheduler) {
    struct worker *worker = current_worker;
    return worker && worker->scheduler == scheduler ? worker : NULL;
}

static inline bool scheduler_is_forked(const struct scheduler *scheduler) {
    return scheduler->fork_generation != system_fork_generation;
}

/* 0, QUERN_EINVAL or QUERN_EFORKED. */
static inline int runtime_check(const quern_runtime *runtime) {
    if (!runtime)
        return QUERN_EINVAL;
    return scheduler_is_forked(scheduler_of(runtime)) ? QUERN_EFORKED : 0;
}

static inline quern_executor *scheduler_pool(struct scheduler *scheduler) {
    return &scheduler->lanes[QUERN_LANE_NORMAL].executor;
}

/* For the runtime's own small tasks, which must not wait behind an isolated lane. */
quern_executor *scheduler_shared_lane(struct scheduler *scheduler);

/* Around the life of each thread that runs callbacks. */
void scheduler_enter_thread(struct scheduler *scheduler, quern_thread_role role);
void scheduler_leave_thread(struct scheduler *scheduler, quern_thread_role role);

static inline bool scheduler_counts_pending(struct scheduler *scheduler) {
    return UNLIKELY(LOAD_RELAXED(&scheduler->counts_pending));
}

/* Shutdown sets the phase and then visits each object under its lock, so one that reads the phase
 * under that lock needs no other ordering. */
static inline enum phase scheduler_phase(struct scheduler *scheduler) {
    return (enum phase)LOAD_RELAXED(&scheduler->phase);
}

static inline bool scheduler_is_cancelling(struct scheduler *scheduler) {
    return scheduler_phase(scheduler) >= PHASE_CANCELLING;
}

/* The releases pair with scheduler_total: whoever sees an operation delivered also sees those that
 * its callback started. */
static inline void worker_count(struct worker *worker, enum counter counter, uint64_t amount) {
    STORE_RELEASE(&worker->counters[counter], LOAD_RELAXED(&worker->counters[counter]) + amount);
}

static inline void scheduler_count(struct scheduler *scheduler, enum counter counter,
                                   uint64_t amount) {
    struct worker *worker = scheduler_own_worker(scheduler);
    /* A guest is in no list, so the totals would not find its counters. */
    if (LIKELY(worker && !worker->is_guest))
        worker_count(worker, counter, amount);
    else
        atomic_fetch_add_explicit(&scheduler->stripes[thread_stripe()].counters[counter], amount,
                                  memory_order_release);
}

/* How every executor runs a task. */
static inline void scheduler_run(struct scheduler *scheduler, quern_task *task) {
    posted_tasks_remove(&scheduler->posted_tasks, task);
    if (UNLIKELY(scheduler->run_observed))
        scheduler->run_observed(scheduler, task);
    else
        task->run(task);
}

/* Around a callback, while `run_observed` is set. */
void scheduler_begin_span(const struct span *span);
void scheduler_end_span(struct scheduler *scheduler, const struct span *span);

/* On a worker, when it last read the clock, which costs nothing. Elsewhere, the time. */
static inline uint64_t scheduler_recent_time(void) {
    return LIKELY(current_worker) ? current_worker->now_ns : clock_now();
}

uint64_t scheduler_total(struct scheduler *scheduler, enum counter counter);

/* How many more were counted as `begun` than as `ended`. It never misses one that is under way. */
uint64_t scheduler_balance(struct scheduler *scheduler, enum counter begun, enum counter ended);

#endif
