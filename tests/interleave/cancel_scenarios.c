/* Cancels, deadlines, closes and shutdown, each against an operation's own completion. */
#include "scenarios.h"

#include <string.h>

enum {
    OPS = 4
};

static struct cancelling {
    quern_runtime *runtime;
    quern_handle *stream;
    struct slot {
        quern_op op;
        quern_ticket ticket;
        int started, completions, worked;
        bool timed;
        char byte;
    } slots[OPS];
    quern_op closing;
    int completed, received, closed;
} state;

static void begin(void) {
    state = (struct cancelling){.runtime = begin_runtime(1 + choose(2))};
}

static quern_op *prepare(struct slot *slot) {
    quern_op_set_ticket(&slot->op, &slot->ticket);
    slot->timed = choose(3) == 0;
    if (slot->timed)
        quern_op_set_timeout(&slot->op, (uint64_t)choose(200) * QUERN_MICROSECOND);
    return &slot->op;
}

/* Spoils the operation, which the runtime may not touch again. */
static void complete(quern_op *op) {
    struct slot *slot = QUERN_CONTAINER_OF(op, struct slot, op);
    REQUIRE(++slot->completions == 1);
    REQUIRE(op->status == QUERN_OK || op->status == QUERN_ECANCELED ||
            (op->status == QUERN_ETIMEDOUT && slot->timed));
    memset(op, 0xDD, sizeof *op);
    state.completed++;
}

static void on_received(quern_op *op) {
    REQUIRE(!state.closed);
    REQUIRE(op->bytes == (op->status == QUERN_OK));
    if (op->status == QUERN_OK)
        REQUIRE(QUERN_CONTAINER_OF(op, struct slot, op)->byte == state.received++);
    complete(op);
}

static void on_closed(quern_op *op) {
    REQUIRE(op->status == QUERN_OK && state.completed == OPS && ++state.closed == 1);
}

static void cancel_each(void *unused) {
    (void)unused;
    for (struct slot *slot = state.slots; slot < state.slots + OPS; slot++) {
        await(&slot->started, 1);
        quern_cancel(slot->ticket);
    }
}

static void feed(void *count) {
    for (int i = 0; i < *(int *)count; i++) {
        await(&state.slots[choose(OPS)].started, 1);
        stream_feed();
    }
}

static void start_receives(bool one_at_a_time) {
    state.stream = open_stream(quern_pool(state.runtime));
    for (struct slot *slot = state.slots; slot < state.slots + OPS; slot++) {
        REQUIRE(quern_receive(prepare(slot), state.stream, &slot->byte, 1, on_received) == 0);
        slot->started = 1;
        if (one_at_a_time)
            await(&slot->completions, 1);
    }
}

static void end_stream(int feeder) {
    join(feeder);
    end_runtime(state.runtime);
    REQUIRE(state.completed == OPS && state.received == stream_taken());
}

/* Fewer bytes come than are asked for, so a lost cancel leaves a receive waiting for ever. */
static void cancel_against_receive(void) {
    begin();
    int bytes = choose(OPS), feeder = spawn(feed, &bytes);
    int cancellers[] = {spawn(cancel_each, NULL), spawn(cancel_each, NULL)};
    start_receives(choose(2));
    await(&state.completed, OPS);
    join(cancellers[0]);
    join(cancellers[1]);
    end_stream(feeder);
}

/* Nothing is cancelled, so a lost event leaves a receive waiting for ever. */
static void data_against_receive(void) {
    begin();
    int bytes = OPS, feeder = spawn(feed, &bytes);
    start_receives(false);
    await(&state.completed, OPS);
    end_stream(feeder);
}

static void close_against_receive(void) {
    begin();
    int bytes = choose(OPS), feeder = spawn(feed, &bytes), canceller = spawn(cancel_each, NULL);
    start_receives(false);
    REQUIRE(quern_close(&state.closing, state.stream, on_closed) == QUERN_OK);
    await(&state.closed, 1);
    join(canceller);
    end_stream(feeder);
}

static void shutdown_against_receive(void) {
    begin();
    int bytes = choose(OPS), feeder = spawn(feed, &bytes);
    start_receives(false);
    end_runtime(state.runtime);
    join(feeder);
    REQUIRE(state.completed == OPS && state.received == stream_taken());
}

static int work(quern_op *op) {
    QUERN_CONTAINER_OF(op, struct slot, op)->worked++;
    explorer_switch();
    return QUERN_OK;
}

static void on_worked(quern_op *op) {
    REQUIRE(QUERN_CONTAINER_OF(op, struct slot, op)->worked == (op->status == QUERN_OK));
    complete(op);
}

static void cancel_against_sleep_and_work(void) {
    begin();
    quern_executor *pool = quern_pool(state.runtime);
    int canceller = spawn(cancel_each, NULL);
    for (struct slot *slot = state.slots; slot < state.slots + OPS; slot++) {
        uint64_t delay_ns = choose(2) ? QUERN_FOREVER : (uint64_t)choose(100) * QUERN_MICROSECOND;
        if (choose(2))
            REQUIRE(quern_sleep(prepare(slot), pool, delay_ns, complete) == QUERN_OK);
        else
            REQUIRE(quern_run_blocking(prepare(slot), pool, work, on_worked) == QUERN_OK);
        slot->started = 1;
    }
    await(&state.completed, OPS);
    join(canceller);
    end_runtime(state.runtime);
}

const struct scenario cancel_scenarios[] = {
    {"cancel_against_receive", cancel_against_receive},
    {"data_against_receive", data_against_receive},
    {"close_against_receive", close_against_receive},
    {"shutdown_against_receive", shutdown_against_receive},
    {"cancel_against_sleep_and_work", cancel_against_sleep_and_work},
    {NULL, NULL}};
