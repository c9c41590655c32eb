/* Many clients on 200 workers. QUERN_SIM_CLIENTS is the larger of the two crowds that it compares;
 * the other is a tenth of that. */
#include "support.h"

#include <time.h>

#ifdef __GNUC__
#define UNCHECKED_READS __attribute__((no_sanitize_address))
#else
#define UNCHECKED_READS
#endif

enum {
    WORKERS = 200,
    ROUNDS = 3,
    MOST_BLOCKS = 4096,
    PAINT = 0xa5,
    MESSAGE_BYTES = 64,
    /* Clients act at this pace in both crowds, so that only their number differs. */
    PACE_NS = 50000
};

struct client {
    quern_op op;
    quern_handle *stream;
    size_t received;
    char reply[MESSAGE_BYTES];
};

/* Of the server, for each client. */
struct cost {
    double bytes, tasks, requests, steps;
};

static const char message[MESSAGE_BYTES] = "The same message comes back.";
static size_t replies;

/* The runtime asks for large chunks ahead of need, which cost nothing until they are touched. So
 * each block is painted, and counts as far as its paint has been written over. */
static struct {
    bool counting;
    size_t count, asked;
    quern_slice blocks[MOST_BLOCKS];
} memory;

static void *allocate(void *context, size_t size) {
    (void)context;
    void *block = malloc(size);
    if (block && memory.counting) {
        assert_true(memory.count < MOST_BLOCKS);
        memory.blocks[memory.count++] = (quern_slice){memset(block, PAINT, size), size};
        memory.asked += size;
    }
    return block;
}

/* What grows with the clients is kept until the runtime ends. */
static void release(void *context, void *block) {
    (void)context;
    assert_false(memory.counting);
    free(block);
}

/* It reads free objects too, which AddressSanitizer has poisoned. */
UNCHECKED_READS static size_t bytes_touched(void) {
    size_t total = 0;
    for (size_t i = 0; i < memory.count; i++) {
        size_t size = memory.blocks[i].size;
        while (size != 0 && ((const unsigned char *)memory.blocks[i].data)[size - 1] == PAINT)
            size--;
        total += size;
    }
    return total;
}

static void on_received(quern_op *done) {
    struct client *client = QUERN_CONTAINER_OF(done, struct client, op);
    assert_true(done->status == 0 && done->bytes != 0);
    client->received += done->bytes;
    if (client->received < MESSAGE_BYTES) {
        quern_receive(done, client->stream, client->reply + client->received,
                      MESSAGE_BYTES - client->received, on_received);
        return;
    }
    assert_memory_equal(client->reply, message, MESSAGE_BYTES);
    replies++;
}

static void on_sent(quern_op *done) {
    struct client *client = QUERN_CONTAINER_OF(done, struct client, op);
    assert_int_equal(done->status, 0);
    client->received = 0;
    quern_receive(done, client->stream, client->reply, MESSAGE_BYTES, on_received);
}

static void on_connected(quern_op *done) {
    assert_int_equal(done->status, 0);
    QUERN_CONTAINER_OF(done, struct client, op)->stream = done->opened;
}

static struct cost serve(size_t count) {
    struct client *clients = calloc(count, sizeof *clients);
    assert_non_null(clients);
    clock_t start = clock();
    begin(1, (quern_sim_faults){0});
    quern_runtime *server;
    quern_config config = {
        .workers = WORKERS, .buffer_size = 256, .allocator = {allocate, release, NULL}};
    assert_int_equal(quern_runtime_create(&config, &server), 0);
    memory.count = memory.asked = replies = 0;
    memory.counting = true;
    serve_echo(quern_pool(server), NULL);
    quern_executor *pool = start_host(2);
    quern_address address = address_of("10.0.0.1", ECHO_PORT);
    quern_sim_run(sim, QUERN_FOREVER);
    uint64_t steps_before = quern_sim_steps(sim);

    for (int round = 0; round <= ROUNDS; round++) {
        for (struct client *client = clients; client < clients + count; client++) {
            if (round == 0)
                quern_connect(&client->op, pool, &address, NULL, on_connected);
            else
                quern_send(&client->op, client->stream, message, MESSAGE_BYTES, on_sent);
            quern_sim_run(sim, PACE_NS);
        }
        assert_int_equal(quern_sim_run(sim, QUERN_FOREVER), 0);
        assert_int_equal(echo_connections, count);
        assert_int_equal(replies, round * count);
    }

    memory.counting = false;
    quern_stats stats;
    quern_runtime_stats(server, &stats);
    double each = 1 / (double)count;
    struct cost cost = {(double)bytes_touched() * each, (double)stats.tasks_run * each,
                        (double)stats.socket_requests * each,
                        (double)(quern_sim_steps(sim) - steps_before) * each};
    assert_int_equal(quern_runtime_destroy(server), 0);
    assert_int_equal(quern_runtime_destroy(quern_executor_runtime(pool)), 0);
    end(NULL);
    free(clients);
    print_message("%lu clients, each: %.0f bytes touched of %.0f, %.2f tasks, %.2f requests, "
                  "%.1f steps, %.0f us\n",
                  (unsigned long)count, cost.bytes, (double)memory.asked * each, cost.tasks,
                  cost.requests, cost.steps,
                  (double)(clock() - start) * 1e6 / CLOCKS_PER_SEC * each);
    return cost;
}

static void memory_and_work_for_each_client_stay_flat(void **state) {
    (void)state;
    size_t count = (size_t)number_from_environment("QUERN_SIM_CLIENTS", 2000);
    struct cost few = serve(count / 10), many = serve(count);
    assert_true(many.bytes <= 1.1 * few.bytes);
    assert_true(many.tasks <= 1.1 * few.tasks);
    assert_true(many.requests <= 1.1 * few.requests);
    assert_true(many.steps <= 1.1 * few.steps);
}

int main(void) {
    const struct CMUnitTest tests[] = {SIM_TEST(memory_and_work_for_each_client_stay_flat)};
    return cmocka_run_group_tests_name("sim_scale", tests, NULL, NULL);
}
