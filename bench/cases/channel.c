/* channel: a number goes back and forth between two callback chains, over two channels that hold
 * one item each. Every side has its default threads on both cores, and pins nothing.
 *
 * Each chain sends and then receives, as the peers' loops do. A send finds room, so it is
 * quern_channel_try_send(), as it is an immediate send for them. */
#include "peer.h"

enum {
    TRIPS = 300000
};

struct chain {
    quern_op op;
    uint64_t number;
};

static quern_executor *pool;
static quern_channel *there, *back;
static quern_wait_group *finished;
static struct chain server, client;
static uint64_t trip, trips;

static void send_number(quern_channel *channel, uint64_t number) {
    bench_check(quern_channel_try_send(channel, &number), "quern_channel_try_send");
}

static void receive_number(struct chain *chain, quern_channel *channel, quern_op_fn *done) {
    bench_check(quern_channel_receive(&chain->op, channel, &chain->number, pool, done),
                "quern_channel_receive");
}

static void on_request(quern_op *op) {
    bench_check(op->status, "receive");
    send_number(back, server.number + 1);
    receive_number(&server, there, on_request);
}

static void on_reply(quern_op *op) {
    bench_check(op->status, "receive");
    if (client.number != ++trip)
        bench_fail("a wrong number came back");
    if (trip == trips) {
        bench_check(quern_wait_group_done(finished), "quern_wait_group_done");
        return;
    }
    send_number(there, trip);
    receive_number(&client, back, on_reply);
}

static void run(uint64_t count) {
    trip = 0;
    trips = count;
    quern_wait_group_add(finished, 1);
    send_number(there, 0);
    receive_number(&client, back, on_reply);
    bench_check(quern_wait_group_wait(finished, QUERN_FOREVER), "quern_wait_group_wait");
}

static void with_quern(const bench_trial *trial, double *values) {
    quern_runtime *runtime = bench_runtime(trial);
    pool = quern_pool(runtime);
    bench_check(quern_channel_create(runtime, sizeof trip, 1, &there), "quern_channel_create");
    bench_check(quern_channel_create(runtime, sizeof trip, 1, &back), "quern_channel_create");
    bench_check(quern_wait_group_create(runtime, &finished), "quern_wait_group_create");
    receive_number(&server, there, on_request);
    run(TRIPS / 10);
    bench_measure(run, TRIPS, TRIPS, values);
}

static void with_go(const bench_trial *trial, double *values) {
    (void)trial;
    peer_measure("go/channel", TRIPS, values);
}

static void with_tokio(const bench_trial *trial, double *values) {
    (void)trial;
    peer_measure("rust/channel", TRIPS, values);
}

static const bench_variant variants[] = {
    {.name = "main", .quern = with_quern, .peer = with_go, .peer_name = "Go", .target = 1.5},
    {.name = "tokio", .quern = with_quern, .peer = with_tokio, .peer_name = "Tokio"},
};

static const bench_case channel = {
    .name = "channel",
    .summary = "a round trip over two channels, between two callback chains on the pool",
    .rounds = 7,
    .metrics = {{.name = "time", .unit = "ns/trip"}, {.name = "cpu", .unit = "ns/trip"}},
    .variants = variants,
    .variant_count = BENCH_COUNT(variants),
};
BENCH_REGISTER(channel)
