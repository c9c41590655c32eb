/* The sweep's cases of sending: long queues, vectors and files.
 *
 * So that the server sets the rate, the generator has the kernel discard most of what arrives. It
 * counts every byte, and compares one receive in sixteen. */
#include "reply.h"

#include "sweep.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

int reply_file;

static char payload[3 * REPLY_PERIOD]; /* Repeated, so that no piece or comparison wraps. */
static const reply_plan *load_plan;
static size_t reply_size;

static struct client {
    int stream;
    size_t awaited;
} clients[REPLY_MOST_STREAMS];

char *reply_piece(const reply_plan *plan, size_t index) {
    size_t copy = plan->way == REPLY_IN_TURN ? 0 : index % 2;
    return payload + copy * REPLY_PERIOD + index * plan->piece_size % REPLY_PERIOD;
}

static void make_file(void) {
    reply_file = bench_scratch_file();
    for (size_t size = 0; size < reply_size; size += REPLY_PERIOD)
        if (write(reply_file, payload, REPLY_PERIOD) != REPLY_PERIOD)
            bench_fail("%s: the disk is full", bench_scratch_folder());
}

bench_server reply_start(bench_serve_fn *serve, const bench_trial *trial) {
    load_plan = (const reply_plan *)trial->plan;
    reply_size = load_plan->pieces * load_plan->piece_size;
    uint64_t seed = 0;
    for (size_t i = 0; i < sizeof payload; i++)
        payload[i] =
            (char)(i < REPLY_PERIOD ? (char)bench_random(&seed, 256) : payload[i - REPLY_PERIOD]);
    if (load_plan->way == REPLY_FROM_FILE)
        make_file();
    bench_server server = bench_server_start(serve, trial);
    for (size_t i = 0; i < load_plan->streams; i++)
        clients[i].stream = bench_connect(&server.address);
    return server;
}

static void receive_some(struct client *client) {
    static char data[REPLY_PERIOD];
    static uint64_t random;
    static bool comparing = true;
    ssize_t count = comparing ? recv(client->stream, data, sizeof data, MSG_DONTWAIT)
                              : recv(client->stream, NULL, reply_size, MSG_DONTWAIT | MSG_TRUNC);
    if (count < 0 && errno == EAGAIN)
        return;
    size_t size = (size_t)bench_check_os(count, "recv");
    const char *expected = payload + (reply_size - client->awaited) % REPLY_PERIOD;
    if (size == 0 || size > client->awaited || (comparing && memcmp(data, expected, size) != 0))
        bench_fail("a stream's bytes are wrong");
    client->awaited -= size;
    comparing = bench_random(&random, 16) == 0;
}

double reply_load(const bench_server *server, uint64_t end_ns) {
    (void)server;
    size_t pieces = 0;
    for (bool active = true; active;) {
        bool asking = pieces == 0 || bench_now_ns() < end_ns;
        active = asking;
        for (struct client *client = clients; client < clients + load_plan->streams; client++) {
            if (client->awaited == 0 && asking) {
                bench_check_os(send(client->stream, "?", 1, 0), "send");
                client->awaited = reply_size;
                pieces += load_plan->pieces;
            }
            if (client->awaited > 0) {
                receive_some(client);
                active = true;
            }
        }
    }
    return (double)pieces;
}

static void measure(bench_serve_fn *serve, const bench_trial *trial, double *values) {
    bench_server server = reply_start(serve, trial);
    /* One reply of that many sends takes libuv far longer than a slice. */
    if (load_plan->way == REPLY_QUEUED)
        rate_measure(&server, reply_load, 2, 10 * QUERN_MILLISECOND, values);
    else
        sweep_measure(&server, reply_load, values);
}

static void with_quern(const bench_trial *trial, double *values) {
    measure(reply_serve_quern, trial, values);
}

static void with_libuv(const bench_trial *trial, double *values) {
    measure(reply_serve_libuv, trial, values);
}

static void with_win32(const bench_trial *trial, double *values) {
    measure(reply_serve_win32, trial, values);
}

#define SIDES(name, its_plan)                                                                      \
    SWEEP_PLANNED(name, its_plan, with_quern, with_libuv), .win32 = with_win32

static const reply_plan long_queue = {REPLY_QUEUED, 90, 100000, 1};

static const bench_variant queues[] = {{SIDES("100000", long_queue)}};

SWEEP_CASE(send_queued, "send-queued", "send", 1, queues,
           "100,000 sends of 90 B, started at once on one stream")

static const reply_plan few_slices = {REPLY_VECTORED, 200, 5, 8},
                        many_slices = {REPLY_VECTORED, 90, 3000, 8};

static const bench_variant vectors[] = {{SIDES("5", few_slices)}, {SIDES("3000", many_slices)}};

SWEEP_CASE(send_vectored, "send-vectored", "slice", 3, vectors,
           "sends of 5 slices of 200 B, and of 3,000 of 90 B, on 8 streams")

static const reply_plan small_file = {REPLY_FROM_FILE, 20500, 1, 8},
                        large_file = {REPLY_FROM_FILE, 16 << 20, 1, 1};

static const bench_variant files[] = {{SIDES("20KiBx8", small_file)},
                                      {SIDES("16MiBx1", large_file)}};

SWEEP_CASE(send_file, "send-file", "file", 3, files,
           "a cached file of 20 KiB to 8 streams, and one of 16 MiB to one")
