/* Parking, stand-ins, strands and ports, in a whole runtime. */
#include "scenarios.h"

enum {
    TASKS = 24,
    POSTS = 4
};

static struct scheduling {
    quern_runtime *runtime;
    quern_executor *executor;
    quern_port *port;
    quern_task tasks[TASKS];
    int runs[TASKS], posted, ran, finished, party, inside;
    uint64_t timeout_ns;
} state;

static void begin(int workers) {
    state = (struct scheduling){.runtime = begin_runtime(workers)};
    state.executor = quern_pool(state.runtime);
}

static int note_run(quern_task *task) {
    int number = (int)(task - state.tasks);
    REQUIRE(++state.runs[number] == 1);
    state.ran++;
    return number;
}

static void post_next(quern_task_fn *run) {
    REQUIRE(quern_post(&state.tasks[state.posted++], state.executor, run) == QUERN_OK);
}

/* Holds its thread until the whole party runs, so each member needs a wake-up of its own. */
static void meet(quern_task *task) {
    note_run(task);
    if (state.posted < state.party && choose(2))
        post_next(meet);
    await(&state.ran, state.party);
    state.finished++;
}

static void hold_parties(int size, int count) {
    for (int i = 0; i < count; i++) {
        state.party += size;
        while (state.posted < state.party)
            post_next(meet);
        await(&state.finished, state.party);
        for (int pause = choose(3) * choose(60); pause > 0; pause--)
            explorer_yield();
    }
    end_runtime(state.runtime);
}

static void parking_without_the_monitor(void) {
    int workers = 1 + choose(3);
    begin(workers);
    hold_deadlines(true);
    hold_parties(1 + choose(workers), 4);
}

static void stand_ins(void) {
    int workers = 1 + choose(2);
    begin(workers);
    hold_parties(workers + 1 + choose(2), 2);
}

static void branch(quern_task *task) {
    note_run(task);
    for (int children = 1 + choose(12); children > 0 && state.posted < TASKS; children--)
        post_next(branch);
}

/* A drain must not take the runtime for quiet while a task is between two queues. */
static void overflow_against_drain(void) {
    begin(1 + choose(3));
    post_next(branch);
    end_runtime(state.runtime);
    REQUIRE(state.ran == TASKS);
}

static void run_alone(quern_task *task) {
    int number = note_run(task);
    REQUIRE(state.inside++ == 0);
    REQUIRE(number % POSTS == 0 || state.runs[number - 1] == 1);
    explorer_switch();
    state.inside--;
}

static void post_to_strand(void *first) {
    for (int i = 0; i < POSTS; i++)
        REQUIRE(quern_post((quern_task *)first + i, state.executor, run_alone) == QUERN_OK);
    quern_executor_release(state.executor);
}

static void strand_order(void) {
    begin(2);
    hold_deadlines(true);
    quern_executor *target = choose(4) ? state.executor : quern_blocking_pool(state.runtime);
    REQUIRE(quern_strand_create(target, &state.executor) == QUERN_OK);
    quern_executor_retain(state.executor);
    int other = spawn(post_to_strand, &state.tasks[POSTS]);
    post_to_strand(state.tasks);
    await(&state.ran, 2 * POSTS);
    join(other);
    end_runtime(state.runtime);
}

static void serve_port(void *unused) {
    (void)unused;
    for (;;) {
        quern_packet packets[2];
        int count = quern_port_wait(state.port, packets, 1 + choose(2), state.timeout_ns);
        if (count == QUERN_ECLOSED)
            return;
        REQUIRE(count >= 0 || (count == QUERN_ETIMEDOUT && state.timeout_ns != QUERN_FOREVER));
        for (int i = 0; i < count; i++)
            note_run(packets[i].pointer);
        if (count < 0)
            explorer_yield();
        else if (choose(4) == 0)
            quern_port_leave();
    }
}

static void run_plainly(quern_task *task) {
    note_run(task);
}

static void use_port(uint64_t timeout_ns) {
    begin(1);
    hold_deadlines(timeout_ns == QUERN_FOREVER);
    state.timeout_ns = timeout_ns;
    REQUIRE(quern_port_create(state.runtime, 1 + (uint32_t)choose(2), &state.port) == QUERN_OK);
    state.executor = quern_port_executor(state.port);
    int waiters[] = {spawn(serve_port, NULL), spawn(serve_port, NULL)};
    while (state.posted < 2 * POSTS) {
        if (choose(2))
            post_next(run_plainly);
        else
            REQUIRE(quern_port_post(state.port, NULL, 0, &state.tasks[state.posted++]) == QUERN_OK);
        if (choose(2))
            await(&state.ran, state.posted);
    }
    await(&state.ran, state.posted);
    /* Whether a waiter takes this or the close hands it to the pool, it runs once. */
    post_next(run_plainly);
    quern_port_close(state.port);
    await(&state.ran, state.posted);
    join(waiters[0]);
    join(waiters[1]);
    quern_port_destroy(state.port);
    end_runtime(state.runtime);
}

static void port_without_the_monitor(void) {
    use_port(QUERN_FOREVER);
}

static void port_against_timeouts(void) {
    use_port((uint64_t)choose(100) * QUERN_MICROSECOND);
}

static void note_completion(quern_op *op) {
    REQUIRE(op->status == QUERN_OK);
    state.finished++;
}

static void note_woken(quern_op *op) {
    REQUIRE(op->status == QUERN_OK);
    state.ran++;
}

static void sleep_on_pool(void) {
    quern_op op = {0};
    int target = state.ran + 1;
    REQUIRE(quern_sleep(&op, state.executor, QUERN_MILLISECOND, note_woken) == QUERN_OK);
    await(&state.ran, target);
}

/* A port's thread comes to poll for everyone, and then cannot run, as in a signal handler. */
static void suspended_port_thread(void) {
    begin(1 + choose(2));
    state.timeout_ns = QUERN_FOREVER;
    REQUIRE(quern_port_create(state.runtime, 1, &state.port) == QUERN_OK);
    int waiter = spawn(serve_port, NULL);
    suspend_in_backend(waiter);
    quern_op ops[POSTS] = {0};
    int started = 0;
    while (started < POSTS && !is_suspended_in_backend()) {
        REQUIRE(quern_sleep(&ops[started++], quern_port_executor(state.port), QUERN_MILLISECOND,
                            note_completion) == QUERN_OK);
        sleep_on_pool();
    }
    sleep_on_pool();
    sleep_on_pool();
    suspend_in_backend(NO_THREAD);
    await(&state.finished, started);
    quern_port_close(state.port);
    join(waiter);
    end_runtime(state.runtime);
}

const struct scenario scheduler_scenarios[] = {
    {"parking_without_the_monitor", parking_without_the_monitor},
    {"stand_ins", stand_ins},
    {"overflow_against_drain", overflow_against_drain},
    {"strand_order", strand_order},
    {"port_without_the_monitor", port_without_the_monitor},
    {"port_against_timeouts", port_against_timeouts},
    {"suspended_port_thread", suspended_port_thread},
    {NULL, NULL}};
