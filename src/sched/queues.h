/* Where a posted task goes, and which task a worker takes next. */
#ifndef SCHED_QUEUES_H
#define SCHED_QUEUES_H

#include "sched/scheduler.h"

struct pick {
    quern_task *task; /* NULL if there is none. */
    struct lane *lane;
};

/* A lane's `post`. */
void queues_post(quern_executor *executor, quern_task *task, enum post_kind kind);

/* Posts to the lane's shared queues, for a task that is meant for another worker. */
void queues_post_shared(struct lane *lane, quern_task *task, enum post_kind kind);

enum {
    /* Another worker could have been woken within a longer task. */
    BRIEF_TASK_NS = 20000,
    /* How many brief tasks in a row a worker must run before it keeps hand-offs to itself. */
    BRIEF_TASKS_TO_KEEP = 128
};

/* The calling worker's task is long, or about to block: others may have what it has queued. */
void queues_share(struct worker *worker);

/* Queues an item of I/O work on the calling worker. Returns false if its queue is full. */
bool queues_add_io_work(struct worker *worker, void *item);

/* Follows a rise in `lane->jobs_waiting`. */
void queues_announce_job(struct lane *lane);

/* The slower halves of queues_pick. */
struct pick queues_pick_in_turn(struct worker *worker);
quern_task *queues_take_job(struct worker *worker, struct lane *lane);
quern_task *queues_take_shared(struct worker *worker, struct lane *lane, enum post_kind kind);

/* Takes a task from another worker, or else moves I/O work from one into its own queue. */
struct pick queues_steal(struct worker *thief);

/* Whether a lane's shared queues hold something that a member of `group` may take. */
bool queues_have_shared_work(struct scheduler *scheduler, const struct worker_group *group);

/* The same, counting also what it could steal. */
bool queues_have_work(struct scheduler *scheduler, const struct worker_group *group);

static inline size_t queues_own_count(struct worker *worker) {
    size_t count = 0;
    for (int kind = 0; kind < OWN_QUEUES; kind++)
        count += deque_size(&worker->queues[kind]);
    return count;
}

/* Whether the calling worker has a task to run or work to steal. */
static inline bool queues_have_work_for(struct worker *worker) {
    return queues_own_count(worker) != 0 || queues_have_work(worker->scheduler, worker->group);
}

/* Whether a lane that `worker` serves before `lane` has work, and nobody is idle to take it. */
bool queues_have_more_urgent_work(struct worker *worker, const struct lane *lane);

/* How many tasks wait in a lane. */
size_t queues_depth(struct lane *lane);

/* Moves a stuck worker's tasks to the shared queues, and does its I/O work. Any thread. */
void queues_evacuate(struct worker *worker);

/* Every so many picks go to the next queue in turn, whatever its urgency, so that none starves. */
enum {
    PICKS_A_TURN = 16
};

static ALWAYS_INLINE quern_task *queues_pick_from(struct worker *worker, struct lane *lane,
                                                  enum post_kind kind) {
    if (lane == worker->home && deque_size(&worker->queues[kind]) != 0) {
        quern_task *task = deque_take_one(&worker->queues[kind]);
        if (task)
            return task;
    }
    return inbox_is_empty(&lane->queues[kind]) ? NULL : queues_take_shared(worker, lane, kind);
}

/* Lanes go by the worker's order; within one, events, then spawned tasks, then queued ones, then
 * jobs, which wait for the worker's I/O work too. So does the low lane, unless it is the worker's
 * own: that work belongs to more urgent tasks. */
static ALWAYS_INLINE struct pick queues_pick(struct worker *worker) {
    if (UNLIKELY(++worker->picks % PICKS_A_TURN == 0)) {
        struct pick pick = queues_pick_in_turn(worker);
        if (pick.task)
            return pick;
    }
    for (uint32_t i = 0; i < worker->lane_count; i++) {
        struct lane *lane = worker->order[i];
        if (lane->index == QUERN_LANE_LOW && lane != worker->home &&
            deque_size(&worker->io_work) != 0)
            continue;
        quern_task *task = queues_pick_from(worker, lane, POST_EVENT);
        if (!task && lane == worker->home)
            task = deque_pop(&worker->queues[POST_SPAWNED]);
        if (!task)
            task = queues_pick_from(worker, lane, POST_QUEUED);
        if (!task && UNLIKELY(LOAD_RELAXED(&lane->jobs_waiting)) &&
            deque_size(&worker->io_work) == 0)
            task = queues_take_job(worker, lane);
        if (task)
            return (struct pick){task, lane};
    }
    return (struct pick){NULL, NULL};
}

#endif
