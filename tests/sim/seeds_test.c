/* Random worlds: clients of an echo server, which cancel, time out and close in every way, beside
 * jobs, blocking work and a file. Each operation must complete once, bytes must keep their order,
 * and nothing may hang, outlive its handle or leak.
 *
 * QUERN_SIM_SEEDS says how many seeds, and QUERN_TEST_SEED the first. QUERN_SIM_TRACE=1 prints the
 * trace. */
#include "support.h"

#include <stdio.h>

enum {
    MOST_CLIENTS = 6,
    SENDS = 4,
    MOST_SEND_BYTES = 1500,
    STREAM_BYTES = SENDS * MOST_SEND_BYTES
};

struct client {
    quern_executor *strand;
    quern_handle *stream;
    quern_op connect, sends[SENDS], receive, close, pause;
    quern_ticket ticket;
    size_t size, received;
    int sends_done;
    bool closing, closed;
    unsigned char sink[700];
};

static struct world {
    uint64_t seed;
    bool harsh; /* Connections may break, or lose their peer without a word. */
    quern_wait_group *unfinished;
    quern_handle *file;
    struct client clients[MOST_CLIENTS];
    quern_op work;
    quern_job job;
    int slices_left;
    size_t allocations;
    size_t in_flight;
} world;

static unsigned char pattern[STREAM_BYTES];
static struct { uint64_t whole, broken, cancelled, timed_out; } seen;

static void check(bool holds, const char *what) {
    if (holds)
        return;
    print_error("seed %llu: not true that %s\n", (unsigned long long)world.seed, what);
    exit(EXIT_FAILURE); /* The runtime is in no state to go on with. */
}

static uint64_t below(uint64_t bound) {
    return quern_sim_random(sim, bound);
}

/* An operation's context is its owner while it is in flight. */
static quern_op *track(quern_op *started, void *owner) {
    started->context = owner;
    world.in_flight++;
    quern_wait_group_add(world.unfinished, 1);
    return started;
}

static void *complete(quern_op *done) {
    void *owner = done->context;
    check(owner != NULL, "each operation completes once");
    done->context = NULL;
    world.in_flight--;
    quern_wait_group_done(world.unfinished);
    return owner;
}

static void on_closed(quern_op *done) {
    struct client *client = complete(done);
    check(client->sends_done == SENDS && !client->receive.context, "a close completes last");
    client->closed = true;
}

static void close_client(struct client *client) {
    if (client->closing)
        return;
    client->closing = true;
    quern_op *close = track(&client->close, client);
    uint64_t way = below(3);
    if (way == 0)
        quern_close(close, client->stream, on_closed);
    else if (way == 1)
        quern_close_abortively(close, client->stream, on_closed);
    else
        quern_close_gracefully(close, client->stream, world.harsh ? QUERN_SECOND : QUERN_FOREVER,
                               on_closed);
}

static void on_sent(quern_op *done) {
    struct client *client = complete(done);
    check(!client->closed, "nothing follows a close");
    check(done == &client->sends[client->sends_done++], "sends complete in order");
    check(done->status == 0 || world.harsh || client->closing, "a send succeeds");
}

static void on_paused(quern_op *done) {
    struct client *client = complete(done);
    if (client->received < client->size && below(16) == 0)
        close_client(client);
    else
        quern_cancel(client->ticket);
}

static void on_received(quern_op *done);

/* Once all has come back, only the cancel can end the receive. */
static void receive(struct client *client) {
    quern_op *next = track(&client->receive, client);
    quern_op_set_ticket(next, &client->ticket);
    if (world.harsh && client->received < client->size)
        quern_op_set_timeout(next, 100 * QUERN_SECOND);
    else if (client->received < client->size && below(4) == 0)
        quern_op_set_timeout(next, below(200 * QUERN_MICROSECOND));
    if (!client->pause.context && (client->received == client->size || below(4) == 0))
        quern_sleep(track(&client->pause, client), client->strand, below(100 * QUERN_MICROSECOND),
                    on_paused);
    next->buffer = NULL;
    if (below(2) == 0)
        quern_receive_pooled(next, client->stream, on_received);
    else
        quern_receive(next, client->stream, client->sink, 1 + (size_t)below(sizeof client->sink),
                      on_received);
}

static void on_received(quern_op *done) {
    struct client *client = complete(done);
    const void *data = done->buffer ? quern_buffer_data(done->buffer) : client->sink;
    check(!client->closed, "nothing follows a close");
    check(done->bytes <= client->size - client->received &&
              memcmp(data, pattern + client->received, done->bytes) == 0,
          "bytes come back in order");
    quern_buffer_release(done->buffer);
    client->received += done->bytes;
    seen.cancelled += done->status == QUERN_ECANCELED;
    seen.timed_out += done->status == QUERN_ETIMEDOUT;
    bool interrupted =
        done->status == QUERN_ECANCELED || (done->status == QUERN_ETIMEDOUT && !world.harsh);
    if (client->closing)
        return;
    if (done->bytes != 0 || (interrupted && client->received < client->size)) {
        receive(client);
        return;
    }
    check(interrupted || world.harsh, "a connection stays whole");
    seen.whole += interrupted;
    seen.broken += !interrupted;
    close_client(client);
}

static void on_connected(quern_op *done) {
    struct client *client = complete(done);
    check(done->status == 0 || world.harsh, "a connect succeeds");
    client->stream = done->opened;
    if (!client->stream)
        return;
    for (int i = 0; i < SENDS; i++) {
        size_t size = 1 + (size_t)below(MOST_SEND_BYTES);
        quern_op *send = track(&client->sends[i], client);
        if (below(4) == 0)
            quern_send_file(send, client->stream, world.file, client->size, size, on_sent);
        else
            quern_send(send, client->stream, pattern + client->size, size, on_sent);
        client->size += size;
    }
    receive(client);
}

static int run_slice(quern_job *job) {
    while (!quern_job_should_yield(job)) {
    }
    return --world.slices_left > 0 ? QUERN_JOB_MORE : 0;
}

static int work(quern_op *blocking) {
    blocking->bytes = 1;
    return 0;
}

static void on_worked(quern_op *done) {
    complete(done);
    check(done->status == 0, "work succeeds");
}

static void *allocate(void *context, size_t size) {
    (void)context;
    world.allocations++;
    return malloc(size);
}

static void release(void *context, void *memory) {
    (void)context;
    world.allocations--;
    free(memory);
}

static quern_runtime *start_runtime(unsigned host) {
    quern_config config = {.workers = 2 + (uint32_t)below(5),
                           .blocking_threads = 1 + (uint32_t)below(3),
                           .buffer_size = 64u << below(6),
                           .buffer_limit = 8,
                           .job_slice_ns = 10 * QUERN_MICROSECOND,
                           .allocator = {allocate, release, NULL}};
    if (below(4) == 0)
        config.workers = 1;
    else if (below(4) == 0)
        config.lanes[QUERN_LANE_LOW] = (quern_lane_config){1, true};
    quern_runtime *runtime;
    quern_sim_use_host(sim, host);
    check(quern_runtime_create(&config, &runtime) == 0, "a runtime starts");
    return runtime;
}

static double maybe(double chance) {
    return below(2) == 0 ? chance : 0;
}

static void choose_faults(void) {
    quern_sim_faults faults = {.latency_ns = UINT64_C(1000) << below(12)};
    faults.stalls = maybe(0.02);
    faults.overlaps = maybe(0.5);
    faults.short_transfers = maybe(0.4);
    world.harsh = below(3) == 0;
    if (world.harsh) {
        faults.resets = maybe(0.03);
        faults.refusals = maybe(0.2);
    }
    quern_sim_set_faults(sim, &faults);
}

static void start_clients(quern_runtime *runtime) {
    for (uint64_t i = 0, count = 1 + below(MOST_CLIENTS); i < count; i++) {
        struct client *client = &world.clients[i];
        quern_address server = address_of(below(2) ? "10.0.0.1" : "fd00::1", ECHO_PORT);
        quern_socket_config config = {.send_buffer = 100u << below(8)};
        config.receive_buffer = 100u << below(8);
        quern_strand_create(quern_pool_lane(runtime, (quern_lane)below(QUERN_LANE_COUNT)),
                            &client->strand);
        quern_connect(track(&client->connect, client), client->strand, &server, &config,
                      on_connected);
    }
}

static void disturb(void) {
    quern_sim_run(sim, below(2 * QUERN_MILLISECOND));
    if (world.harsh && below(4) == 0) {
        quern_sim_power_loss(sim, 1);
    } else if (below(4) == 0) {
        quern_sim_partition(sim, 1, 2, true);
        quern_sim_run(sim, below(world.harsh ? 120 * QUERN_SECOND : QUERN_MILLISECOND));
        quern_sim_partition(sim, 1, 2, false);
    }
}

/* The group also empties when a callback is about to start more. */
static void finish_all(void) {
    while (world.in_flight != 0)
        check(quern_wait_group_wait(world.unfinished, QUERN_FOREVER) == 0, "nothing hangs");
}

static void print_line(const char *line, void *context) {
    (void)context;
    puts(line);
}

static uint64_t run_seed(uint64_t seed) {
    world = (struct world){.seed = seed, .slices_left = 3};
    quern_sim_config config = {.seed = seed};
    config.on_trace = number_from_environment("QUERN_SIM_TRACE", 0) ? print_line : NULL;
    check(quern_sim_create(&config, &sim) == 0, "a simulation starts");
    choose_faults();
    quern_runtime *server = start_runtime(1), *runtime = start_runtime(2);
    serve_echo(quern_pool(server), &(quern_socket_config){.backlog = (uint32_t)below(4)});
    quern_wait_group_create(runtime, &world.unfinished);
    unsigned flags = QUERN_OPEN_READ | QUERN_OPEN_WRITE | QUERN_OPEN_CREATE;
    check(AWAIT(quern_file_open, quern_pool(runtime), "pattern", flags) == 0, "a file opens");
    world.file = op.opened;
    check(AWAIT(quern_file_write, world.file, pattern, sizeof pattern, 0) == 0, "a write succeeds");

    start_clients(runtime);
    disturb();
    track(&world.job.op, &world);
    quern_job_submit(&world.job, quern_pool(runtime), NULL, run_slice, on_worked);
    finish_all();
    /* By now every worker sleeps, and must be woken for this. */
    check(quern_sim_run(sim, QUERN_FOREVER) == 0, "the world comes to rest");
    quern_run_blocking(track(&world.work, &world), quern_pool(runtime), work, on_worked);
    finish_all();
    check(echo_connections == 0 || world.harsh, "the server sees each client go");

    quern_wait_group_destroy(world.unfinished);
    check(quern_runtime_destroy(runtime) == 0, "the clients shut down");
    check(quern_runtime_destroy(server) == 0, "the server shuts down");
    check(echo_connections == 0 && world.allocations == 0, "nothing is left");
    uint64_t hash = quern_sim_hash(sim);
    end(NULL);
    return hash;
}

static void every_seed_passes_and_repeats(void **state) {
    (void)state;
    uint64_t first = number_from_environment("QUERN_TEST_SEED", 1);
    uint64_t count = number_from_environment("QUERN_SIM_SEEDS", 150), previous = 0, all = 0;
    for (size_t i = 0; i < sizeof pattern; i++)
        pattern[i] = (unsigned char)(i * 7 + i / 251);
    for (uint64_t seed = first; seed < first + count; seed++) {
        uint64_t hash = run_seed(seed);
        check(hash != previous, "another seed gives another trace");
        check(run_seed(seed) == hash, "the same seed gives the same trace");
        all ^= previous = hash;
    }
    print_message(
        "hash %016llx: %llu connections whole, %llu broken; %llu cancels, %llu timeouts\n",
        (unsigned long long)all, (unsigned long long)seen.whole, (unsigned long long)seen.broken,
        (unsigned long long)seen.cancelled, (unsigned long long)seen.timed_out);
    if (count >= 100)
        assert_true(seen.whole && seen.broken && seen.cancelled && seen.timed_out);
}

/* A simulation is left only by a failed assertion or a crash. */
static int name_failed_seed(void **state) {
    (void)state;
    check(sim == NULL, "it runs to its end");
    return 0;
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(every_seed_passes_and_repeats, name_failed_seed)};
    return cmocka_run_group_tests_name("sim_seeds", tests, NULL, NULL);
}
