/* Hand-offs that a worker keeps, between tasks and between fibers. */
#include "scenarios.h"

#include "sched/parking.h"
#include "sched/queues.h"

enum {
    MOST_CHILDREN = 5,
    LONG_TASK_NS = 200000
};

static struct handing_off {
    quern_runtime *runtime;
    quern_executor *pool;
    quern_task links[2], children[MOST_CHILDREN];
    quern_task_fn *last;
    quern_handle *stream;
    quern_channel *channel;
    quern_op op;
    char byte;
    int steps, started, party, finished, thread, quiet_tasks;
} state;

static void begin(int workers) {
    state = (struct handing_off){.runtime = begin_runtime(workers)};
    state.pool = quern_pool(state.runtime);
}

static void post(quern_task *task, quern_task_fn *run) {
    REQUIRE(quern_post(task, state.pool, run) == QUERN_OK);
}

static void hand_on(quern_task_fn *run) {
    post(&state.links[state.steps++ % 2], run);
}

static void warm_up(quern_task *task) {
    if (LOAD_RELAXED(&current_worker->keeps_tasks))
        state.last(task);
    else
        hand_on(warm_up);
}

/* Runs `last` at the end of a chain of brief tasks. */
static void run_after_brief_tasks(quern_task_fn *last) {
    state.last = last;
    slow_clock(true);
    hand_on(warm_up);
    await(&state.finished, 1);
    end_runtime(state.runtime);
}

/* A thief that is on its way may take even a task that is kept. */
static void let_others_sleep(void) {
    struct worker_group *group = current_worker->group;
    while (atomic_load(&group->sleeping) != group->size - 1)
        explorer_yield();
}

static void meet(quern_task *task) {
    (void)task;
    state.started++;
    await(&state.started, state.party);
}

static void post_and_meet(quern_task *task) {
    slow_clock(false);
    for (int i = 0; i < state.party - 1; i++)
        post(&state.children[i], meet);
    meet(task);
    state.finished++;
}

/* Only the monitor can move a lone hand-off whose maker goes on. */
static void kept_hand_off_against_the_monitor(void) {
    begin(1 + choose(3));
    state.party = 2;
    run_after_brief_tasks(post_and_meet);
}

static void post_and_meet_alone(quern_task *task) {
    let_others_sleep();
    post_and_meet(task);
}

/* More than one is shared at once. */
static void hand_offs_without_the_monitor(void) {
    int workers = 3 + choose(2);
    begin(workers);
    hold_deadlines(true);
    state.party = workers;
    run_after_brief_tasks(post_and_meet_alone);
}

static void stay_on_thread(quern_task *task) {
    (void)task;
    if (state.started++ == 0) {
        let_others_sleep();
        state.thread = explorer_self();
    }
    REQUIRE(explorer_self() == state.thread);
    if (state.started < 20)
        hand_on(stay_on_thread);
    else
        state.finished++;
}

static void hand_offs_stay_on_their_worker(void) {
    begin(2 + choose(2));
    hold_deadlines(true);
    run_after_brief_tasks(stay_on_thread);
}

/* As if another thread had completed them while this worker was the one awake. */
static void add_completions(quern_task_fn *run) {
    state.thread = explorer_self();
    for (int i = 0; i < state.party; i++) {
        state.children[i].run = run;
        inbox_post(&current_worker->home->queues[POST_EVENT], &state.children[i]);
    }
}

static void count_on_same_thread(quern_task *task) {
    (void)task;
    REQUIRE(explorer_self() == state.thread);
    state.finished += ++state.started == state.party;
}

/* First the others must be asleep, one of them in the driver, or they would take the batch. It
 * waits in brief tasks, since one long task would end the keeping. */
static void add_brief_completions(quern_task *task) {
    (void)task;
    struct worker_group *group = current_worker->group;
    bool is_quiet = atomic_load(&group->sleeping) == group->size - 1 &&
                    LOAD_RELAXED(&current_worker->scheduler->sleeping_poller);
    state.quiet_tasks = is_quiet ? state.quiet_tasks + 1 : 0;
    explorer_yield();
    if (state.quiet_tasks < 2 * BRIEF_TASKS_TO_KEEP)
        hand_on(add_brief_completions);
    else
        add_completions(count_on_same_thread);
}

static void brief_completions_stay_on_their_worker(void) {
    begin(2 + choose(2));
    hold_deadlines(true);
    state.party = 3;
    run_after_brief_tasks(add_brief_completions);
}

static void meet_and_finish(quern_task *task) {
    slow_clock(false);
    meet(task);
    state.finished += task == state.children;
}

static void add_completions_that_meet(quern_task *task) {
    (void)task;
    add_completions(meet_and_finish);
}

static void kept_batch_against_the_monitor(void) {
    begin(2 + choose(2));
    state.party = 2 + choose(2);
    run_after_brief_tasks(add_completions_that_meet);
}

/* Each of the tasks gets a worker. */
static void posts_that_share_a_wake_up(void) {
    int party = 2 + choose(2);
    begin(party);
    hold_deadlines(true);
    state.party = party;
    struct wake_batch batch;
    parking_begin_batch(&batch);
    for (int i = 0; i < party; i++)
        post(&state.children[i], meet_and_finish);
    parking_end_batch(state.pool->scheduler, &batch);
    await(&state.finished, 1);
    end_runtime(state.runtime);
}

static void finish_group(quern_task *task) {
    (void)task;
    REQUIRE(quern_wait_group_done(state.op.context) == QUERN_OK);
}

static void post_and_wait(quern_task *task) {
    (void)task;
    slow_clock(false);
    quern_wait_group *group;
    REQUIRE(quern_wait_group_create(state.runtime, &group) == QUERN_OK);
    quern_wait_group_add(group, 1);
    state.op.context = group;
    post(&state.children[0], finish_group);
    REQUIRE(quern_wait_group_wait(group, QUERN_FOREVER) == QUERN_OK);
    state.finished++;
}

/* Quern's own blocking call shares what the worker has kept. */
static void kept_hand_off_against_a_wait(void) {
    begin(2);
    hold_deadlines(true);
    run_after_brief_tasks(post_and_wait);
}

static void on_received(quern_op *op) {
    REQUIRE(op->status == QUERN_OK && op->bytes == 1);
}

static void run_long(quern_task *task) {
    (void)task;
    if (stream_taken() != 0) {
        state.finished++;
        return;
    }
    REQUIRE(++state.started <= 5);
    for (uint64_t end_ns = explorer_now() + LONG_TASK_NS; explorer_now() < end_ns;)
        continue;
    hand_on(run_long);
}

static void receive_and_turn_slow(quern_task *task) {
    slow_clock(false);
    stream_feed();
    REQUIRE(quern_receive(&state.op, state.stream, &state.byte, 1, on_received) == QUERN_OK);
    run_long(task);
}

/* A worker that seldom reads the clock, as its tasks were brief, still gets to its I/O soon. */
static void io_behind_tasks_that_turn_slow(void) {
    begin(1);
    hold_deadlines(true);
    state.stream = open_stream(state.pool);
    run_after_brief_tasks(receive_and_turn_slow);
}

static int exchange_numbers(void *sends) {
    quern_op op = {0};
    for (int i = 0; i < 4; i++) {
        int number = sends ? i : -1;
        if (sends)
            QUERN_AWAIT(quern_channel_send, &op, state.channel, &number, state.pool);
        else
            QUERN_AWAIT(quern_channel_receive, &op, state.channel, &number, state.pool);
        REQUIRE(op.status == QUERN_OK && number == i);
    }
    state.finished += ++state.started == 2;
    return 0;
}

static void spawn_fibers(quern_task *task) {
    (void)task;
    slow_clock(choose(2));
    REQUIRE(quern_fiber_spawn(state.pool, NULL, exchange_numbers, NULL, NULL) == QUERN_OK);
    REQUIRE(quern_fiber_spawn(state.pool, NULL, exchange_numbers, &state, NULL) == QUERN_OK);
}

/* Each wakes the other, which may not have switched out yet. */
static void fibers_that_hand_off(void) {
    begin(2);
    hold_deadlines(true);
    size_t capacity = (size_t)choose(2);
    REQUIRE(quern_channel_create(state.runtime, sizeof(int), capacity, &state.channel) == QUERN_OK);
    run_after_brief_tasks(spawn_fibers);
}

const struct scenario hand_off_scenarios[] = {
    {"kept_hand_off_against_the_monitor", kept_hand_off_against_the_monitor},
    {"kept_hand_off_against_a_wait", kept_hand_off_against_a_wait},
    {"hand_offs_without_the_monitor", hand_offs_without_the_monitor},
    {"hand_offs_stay_on_their_worker", hand_offs_stay_on_their_worker},
    {"brief_completions_stay_on_their_worker", brief_completions_stay_on_their_worker},
    {"kept_batch_against_the_monitor", kept_batch_against_the_monitor},
    {"posts_that_share_a_wake_up", posts_that_share_a_wake_up},
    {"io_behind_tasks_that_turn_slow", io_behind_tasks_that_turn_slow},
    {"fibers_that_hand_off", fibers_that_hand_off},
    {NULL, NULL}};
