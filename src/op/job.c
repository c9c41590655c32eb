/* Jobs on the pool.
 *
 * Each lane has one fair queue under one lock, so all workers agree on which job is best. The
 * scheduler knows only how many wait; to run one it runs the lane's `next_job` task, which takes
 * whichever is best by then. The lane's lock is the source's lock of op/op.h. */
#include "op/job.h"

#include "base/clock.h"
#include "op/operations.h"
#include "sched/fork.h"
#include "sched/queues.h"

#include <quern/job.h>

/* A yield check reads the clock only every so many calls, to come to about this interval. */
enum {
    CLOCK_INTERVAL_NS = 4000,
    MOST_CALLS_UNTIMED = 1024
};

const char *const lane_names[QUERN_LANE_COUNT] = {"high", "normal", "low"};

/* Lies in quern_job.internal. */
struct job_state {
    struct job_lane *lane;
    quern_job_fn *run;

    /* Guarded by the lane's lock. */
    struct link running;
    bool resumed; /* Before its slice had returned. */
    atomic_bool should_yield;

    /* The running slice's. */
    bool is_owed; /* It began although more urgent work waited, so that its lane does not starve. */
    uint32_t calls_left;
    uint32_t calls_untimed;
    struct worker *worker;
    uint64_t slice_end_ns;
    uint64_t checked_ns;
};

_Static_assert(sizeof(struct job_state) <= sizeof((quern_job *)0)->internal, "job_state must fit");

static struct job_state *job_state(quern_job *job) {
    return (struct job_state *)(void *)job->internal;
}

static quern_job *job_of_entry(const quern_fair_entry *entry) {
    return QUERN_CONTAINER_OF(entry, quern_job, entry);
}

static quern_job *job_of_state(struct job_state *state) {
    return QUERN_CONTAINER_OF(state, quern_job, internal);
}

static struct scheduler *lane_scheduler(const struct job_lane *lane) {
    return lane->lane->executor.scheduler;
}

/* Every worker reads `jobs_waiting` between tasks, and asks only whether it is 0. */
static void unlock(struct job_lane *lane) {
    unsigned any = lane->queue.waiting.count != 0;
    if (LOAD_RELAXED(&lane->lane->jobs_waiting) != any)
        STORE_RELAXED(&lane->lane->jobs_waiting, any);
    spin_unlock(&lane->lock);
}

/* With the lock held. Why the job must not go on, or 0. */
static int why_stop(struct job_lane *lane, quern_job *job) {
    int status = op_reason(op_state(&job->op));
    return status == 0 && scheduler_is_cancelling(lane_scheduler(lane)) ? QUERN_ECANCELED : status;
}

/* With the lock held, which it releases. */
static void stop_and_unlock(struct job_lane *lane, quern_job *job, int status) {
    quern_fair_cancel(&lane->queue, &job->entry);
    unlock(lane);
    op_post(&job->op, status);
}

/* With the lock held. Asks the worst running job to yield, if the one that has come is better. */
static void preempt_for(struct job_lane *lane, const quern_job *arrival) {
    int64_t worst_key = fair_key(&lane->queue, entry_of(&arrival->entry));
    struct job_state *worst = NULL;
    FOR_EACH_IN_LIST(struct job_state, state, &lane->running, running) {
        int64_t key = fair_key(&lane->queue, entry_of(&job_of_state(state)->entry));
        if (key > worst_key && !LOAD_RELAXED(&state->should_yield)) {
            worst_key = key;
            worst = state;
        }
    }
    if (worst)
        STORE_RELAXED(&worst->should_yield, true);
}

static void announce_and_unlock(struct job_lane *lane, const quern_job *arrival) {
    preempt_for(lane, arrival);
    unlock(lane);
    queues_announce_job(lane->lane);
}

static void cancel(quern_op *op, int status) {
    quern_job *job = QUERN_CONTAINER_OF(op, quern_job, op);
    struct job_lane *lane = job_state(job)->lane;
    spin_lock(&lane->lock);
    if (entry_of(&job->entry)->state == ENTRY_WAITING) {
        stop_and_unlock(lane, job, status);
        return;
    }
    op_leave_reason(op_state(op), status);
    STORE_RELAXED(&job_state(job)->should_yield, true);
    spin_unlock(&lane->lock);
}

int quern_job_submit(quern_job *job, quern_executor *lane, const quern_job_spec *spec,
                     quern_job_fn *run, quern_op_fn *done) {
    int status = job && run ? op_prepare(&job->op, OP_JOB, lane, done) : BAD_ARGUMENT;
    if (status < 0)
        return status;
    struct job_lane *jobs = &lane->scheduler->operations->jobs[fork_lane_of(lane)->index];
    if (lane != &jobs->lane->executor)
        return op_finish_early(&job->op, QUERN_EINVAL);
    struct job_state *state = job_state(job);
    state->lane = jobs;
    state->run = run;
    uint64_t now_ns = clock_now();
    state->calls_untimed = 1;
    state->resumed = false;
    status = op_arm(&job->op, cancel);

    spin_lock(&jobs->lock);
    if (status == 0)
        status = why_stop(jobs, job);
    if (status == 0)
        status = quern_fair_submit(&jobs->queue, &job->entry, spec, now_ns);
    if (status == 0) {
        announce_and_unlock(jobs, job);
        return 0;
    }
    jobs->queue.cancelled += status == QUERN_ECANCELED || status == QUERN_ETIMEDOUT;
    spin_unlock(&jobs->lock);
    op_post(&job->op, status);
    return 0;
}

static void end_slice(struct job_lane *lane, quern_job *job, int step) {
    struct job_state *state = job_state(job);
    uint64_t now_ns = clock_now();
    spin_lock(&lane->lock);
    link_remove(&state->running);
    if (step != QUERN_JOB_MORE && step != QUERN_JOB_WAIT) {
        quern_fair_finish(&lane->queue, &job->entry, now_ns);
        unlock(lane);
        op_post(&job->op, step > 0 ? QUERN_EINVAL : step);
    } else if (step == QUERN_JOB_WAIT && !state->resumed) {
        quern_fair_suspend(&lane->queue, &job->entry, now_ns);
        unlock(lane);
    } else if (why_stop(lane, job) < 0) {
        stop_and_unlock(lane, job, why_stop(lane, job));
    } else {
        state->resumed &= step != QUERN_JOB_WAIT;
        quern_fair_requeue(&lane->queue, &job->entry, now_ns);
        /* A lone job is left for this worker, so that it does not move at every slice. */
        bool others_wait = lane->queue.waiting.count > 1;
        unlock(lane);
        if (others_wait)
            queues_announce_job(lane->lane);
    }
}

void jobs_run_next(quern_task *task) {
    struct lane *source = QUERN_CONTAINER_OF(task, struct lane, next_job);
    struct scheduler *scheduler = source->executor.scheduler;
    struct job_lane *lane = &scheduler->operations->jobs[source->index];
    uint64_t now_ns = clock_now();
    spin_lock(&lane->lock);
    quern_fair_entry *entry = quern_fair_pick(&lane->queue, now_ns);
    if (!entry) {
        spin_unlock(&lane->lock);
        return;
    }
    quern_job *job = job_of_entry(entry);
    struct job_state *state = job_state(job);
    list_append(&lane->running, &state->running);
    STORE_RELAXED(&state->should_yield, false);
    unlock(lane);

    state->worker = current_worker;
    state->worker->job_ran_ns[source->index] = state->checked_ns = now_ns;
    state->slice_end_ns = clock_add(now_ns, scheduler->config->job_slice_ns);
    state->calls_left = state->calls_untimed;
    state->is_owed = queues_have_more_urgent_work(state->worker, source);
    bool observed = scheduler->run_observed != NULL;
    struct span span = {"job", entry_of(entry)->name, (any_fn *)state->run, now_ns};
    if (UNLIKELY(observed))
        scheduler_begin_span(&span);
    int step = state->run(job);
    if (UNLIKELY(observed))
        scheduler_end_span(scheduler, &span);
    /* What came in during a long slice is seen to before the next. */
    if (step == QUERN_JOB_MORE && state->checked_ns >= state->slice_end_ns)
        STORE_RELAXED(&state->worker->hurry, true);
    state->worker->running = NULL;
    end_slice(lane, job, step);
}

static NEVER_INLINE bool check_clock(struct job_state *state) {
    uint64_t now_ns = clock_now(), elapsed_ns = now_ns - state->checked_ns;
    uint64_t calls = state->calls_untimed;
    calls = elapsed_ns * 2 < CLOCK_INTERVAL_NS ? calls * 2 : calls * CLOCK_INTERVAL_NS / elapsed_ns;
    state->calls_left = state->calls_untimed =
        (uint32_t)SMALLER(LARGER(calls, 1), MOST_CALLS_UNTIMED);
    state->checked_ns = now_ns;
    bool yield =
        now_ns >= state->slice_end_ns ||
        (!state->is_owed && queues_have_more_urgent_work(state->worker, state->lane->lane));
    if (yield)
        STORE_RELAXED(&state->should_yield, true);
    return yield;
}

/* The monitor's `hurry` covers a job whose checks suddenly become rare. */
bool quern_job_should_yield(quern_job *job) {
    struct job_state *state = job_state(job);
    if (UNLIKELY(LOAD_RELAXED(&state->should_yield)))
        return true;
    if (UNLIKELY(LOAD_RELAXED(&state->worker->hurry)))
        state->calls_left = 1;
    return UNLIKELY(--state->calls_left == 0) && check_clock(state);
}

void quern_job_set_remaining(quern_job *job, uint64_t remaining_ns) {
    struct job_lane *lane = job_state(job)->lane;
    uint64_t now_ns = clock_now();
    spin_lock(&lane->lock);
    quern_fair_set_remaining(&lane->queue, &job->entry, remaining_ns, now_ns);
    spin_unlock(&lane->lock);
}

int quern_job_resume(quern_job *job) {
    struct job_lane *lane = job ? job_state(job)->lane : NULL;
    if (!lane)
        return QUERN_EINVAL;
    if (scheduler_is_forked(lane_scheduler(lane)))
        return QUERN_EFORKED;
    uint64_t now_ns = clock_now();
    spin_lock(&lane->lock);
    enum entry_state state = (enum entry_state)entry_of(&job->entry)->state;
    if (state != ENTRY_SUSPENDED) {
        job_state(job)->resumed |= state == ENTRY_RUNNING;
        spin_unlock(&lane->lock);
        return state == ENTRY_RUNNING ? 0 : QUERN_EINVAL;
    }
    if (why_stop(lane, job) < 0) {
        stop_and_unlock(lane, job, why_stop(lane, job));
    } else {
        quern_fair_requeue(&lane->queue, &job->entry, now_ns);
        announce_and_unlock(lane, job);
    }
    return 0;
}

void jobs_init(struct scheduler *scheduler) {
    for (int i = 0; i < QUERN_LANE_COUNT; i++) {
        struct job_lane *lane = &scheduler->operations->jobs[i];
        lane->lane = &scheduler->lanes[i];
        lane->lane->next_job.run = jobs_run_next;
        list_init(&lane->running);
        fair_init(&lane->queue, &scheduler->config->jobs, &scheduler->config->allocator,
                  lane_names[i]);
    }
}

void jobs_destroy(struct scheduler *scheduler) {
    for (int i = 0; i < QUERN_LANE_COUNT; i++)
        fair_free(&scheduler->operations->jobs[i].queue);
}

void jobs_visit(struct scheduler *scheduler,
                void (*visit)(quern_job *job, bool is_running, void *context), void *context) {
    for (int i = 0; i < QUERN_LANE_COUNT; i++) {
        struct job_lane *lane = &scheduler->operations->jobs[i];
        spin_lock(&lane->lock);
        FOR_EACH_IN_LIST(struct job_state, state, &lane->running, running)
            visit(job_of_state(state), true, context);
        for (uint32_t position = 0; position < lane->queue.waiting.count; position++)
            visit(job_of_entry(entry_public(fair_entry_at(&lane->queue, position))), false,
                  context);
        spin_unlock(&lane->lock);
    }
}

void jobs_cancel_all(struct scheduler *scheduler) {
    for (int i = 0; i < QUERN_LANE_COUNT; i++) {
        struct job_lane *lane = &scheduler->operations->jobs[i];
        spin_lock(&lane->lock);
        FOR_EACH_IN_LIST(struct job_state, state, &lane->running, running)
            STORE_RELAXED(&state->should_yield, true);
        while (lane->queue.waiting.count != 0) {
            const struct entry *last = fair_entry_at(&lane->queue, lane->queue.waiting.count - 1);
            stop_and_unlock(lane, job_of_entry(entry_public(last)), QUERN_ECANCELED);
            spin_lock(&lane->lock);
        }
        spin_unlock(&lane->lock);
    }
}
