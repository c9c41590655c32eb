/* Scopes and fibers: a cancel, a deadline, a close and a wake-up, each against the others. */
#include "scenarios.h"

enum {
    MEMBERS = 3
};

static struct scoping {
    quern_runtime *runtime;
    quern_executor *pool;
    quern_scope *outer, *inner;
    quern_channel *channel;
    struct chain {
        quern_op op;
        int steps_left;
    } chains[MEMBERS];
    quern_op closes[2];
    int started, ended, closed;
} state;

/* Either a deadline or cancel_outer ends it. */
static bool begin(void) {
    state = (struct scoping){.runtime = begin_runtime(1 + choose(2))};
    state.pool = quern_pool(state.runtime);
    bool is_timed = choose(3) == 0;
    quern_scope_config config = {
        .timeout_ns = is_timed ? (1 + (uint64_t)choose(300)) * QUERN_MICROSECOND : 0};
    REQUIRE(quern_scope_create(state.runtime, NULL, &config, &state.outer) == 0);
    REQUIRE(quern_scope_create(state.runtime, state.outer, NULL, &state.inner) == 0);
    return is_timed;
}

static void cancel_outer(void *is_timed) {
    await(&state.started, choose(MEMBERS + 1));
    if (!*(bool *)is_timed)
        quern_scope_cancel(state.outer);
}

static void on_inner_closed(quern_op *op) {
    (void)op;
    REQUIRE(state.ended == MEMBERS);
    explorer_switch();
    REQUIRE(++state.closed == 1);
}

static void on_outer_closed(quern_op *op) {
    (void)op;
    REQUIRE(++state.closed == 2);
}

static void close_both(int canceller) {
    REQUIRE(quern_scope_close(&state.closes[0], state.inner, state.pool, on_inner_closed) == 0);
    join(canceller);
    REQUIRE(quern_scope_close(&state.closes[1], state.outer, state.pool, on_outer_closed) == 0);
    await(&state.closed, 2);
    end_runtime(state.runtime);
}

static bool is_cancel(int status) {
    return status == QUERN_ECANCELED || status == QUERN_ETIMEDOUT;
}

/* The last step never ends by itself, so a cancel that is lost between two steps is a deadlock. */
static void next_step(quern_op *op) {
    struct chain *chain = QUERN_CONTAINER_OF(op, struct chain, op);
    if (chain->steps_left < 0) {
        REQUIRE(is_cancel(op->status));
        explorer_switch();
        state.ended++;
        return;
    }
    quern_op_set_scope(op, state.inner);
    REQUIRE(quern_sleep(op, state.pool, chain->steps_left-- > 0 ? 0 : QUERN_FOREVER, next_step) ==
            0);
}

static void scope_cancel_against_callbacks(void) {
    bool is_timed = begin();
    int canceller = spawn(cancel_outer, &is_timed);
    for (struct chain *chain = state.chains; chain < state.chains + MEMBERS; chain++) {
        chain->steps_left = choose(3);
        next_step(&chain->op);
        state.started++;
    }
    close_both(canceller);
}

static int sleep_for_ever(void *argument) {
    (void)argument;
    quern_op op = {0};
    REQUIRE(is_cancel(QUERN_AWAIT(quern_sleep, &op, state.pool, QUERN_FOREVER)));
    return op.status;
}

static int run_member(void *argument) {
    quern_op child = {0}, timer = {0};
    if (choose(2))
        REQUIRE(quern_fiber_spawn(NULL, NULL, sleep_for_ever, NULL, NULL) == 0);
    QUERN_START(quern_fiber_run, &child, state.pool, sleep_for_ever, NULL);
    QUERN_START(quern_sleep, &timer, state.pool, (uint64_t)choose(50) * QUERN_MICROSECOND);
    REQUIRE(quern_race((quern_op *[]){&child, &timer}, 2) >= 0 && is_cancel(child.status));
    sleep_for_ever(argument);
    state.ended++;
    return 0;
}

static void scope_cancel_against_fibers(void) {
    bool is_timed = begin();
    int canceller = spawn(cancel_outer, &is_timed);
    for (; state.started < MEMBERS; state.started++)
        REQUIRE(quern_fiber_spawn(state.pool, state.inner, run_member, NULL, NULL) == 0);
    close_both(canceller);
}

static void send_numbers(void *unused) {
    (void)unused;
    for (int number = 1; number <= MEMBERS; number++)
        REQUIRE(quern_channel_try_send(state.channel, &number) == 0);
}

static int receive_numbers(void *unused) {
    (void)unused;
    quern_op op = {0};
    for (int expected = 1, number = 0; expected <= MEMBERS; expected += op.status == 0) {
        if (choose(2))
            quern_op_set_timeout(&op, (uint64_t)choose(50) * QUERN_MICROSECOND);
        QUERN_AWAIT(quern_channel_receive, &op, state.channel, &number, state.pool);
        REQUIRE(op.status == 0 ? number == expected : op.status == QUERN_ETIMEDOUT);
    }
    return MEMBERS;
}

static void on_joined(quern_op *op) {
    REQUIRE(op->status == 0 && op->bytes == MEMBERS && ++state.closed == 1);
}

/* Nothing is cancelled, so a wake-up that is lost while the fiber switches out is a deadlock. */
static void wake_against_suspend(void) {
    state = (struct scoping){.runtime = begin_runtime(1 + choose(2))};
    state.pool = quern_pool(state.runtime);
    REQUIRE(quern_channel_create(state.runtime, sizeof(int), MEMBERS, &state.channel) == 0);
    int sender = spawn(send_numbers, NULL);
    REQUIRE(quern_fiber_run(&state.closes[0], state.pool, receive_numbers, NULL, on_joined) == 0);
    await(&state.closed, 1);
    join(sender);
    end_runtime(state.runtime);
}

const struct scenario scope_scenarios[] = {
    {"scope_cancel_against_callbacks", scope_cancel_against_callbacks},
    {"scope_cancel_against_fibers", scope_cancel_against_fibers},
    {"wake_against_suspend", wake_against_suspend},
    {NULL, NULL}};
