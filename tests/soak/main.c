/* Runs the load in rounds. Between them the runtime comes to rest, and its resources are counted.
 */
#include "soak.h"

#include "census.h"

#include <stdio.h>

enum {
    ROUND_SECONDS = 30,
    /* Pools keep the memory of their busiest moment, which a later round may still exceed. */
    HEAP_SLACK_BYTES = 512 * 1024,
    RESIDENT_SLACK_BYTES = 4 * 1024 * 1024
};

struct sample {
    size_t heap_bytes, resident_bytes, descriptors, threads;
};

struct tally tally;
static uv_mutex_t board_lock;
static quern_ticket board[16];

void require(bool condition, const char *what, int status) {
    if (condition)
        return;
    fprintf(stderr, "soak failed: %s%s%s\n", what, status ? ": " : "",
            status ? quern_status_name(status) : "");
    _Exit(1);
}

void endanger(quern_op *op, quern_ticket *ticket, uint64_t *random) {
    quern_op_set_ticket(op, ticket);
    if (random_below(random, 8) == 0)
        quern_op_set_timeout(op, random_below(random, 500 * QUERN_MICROSECOND));
}

void publish(quern_ticket ticket, uint64_t *random) {
    uv_mutex_lock(&board_lock);
    board[random_below(random, COUNT_OF(board))] = ticket;
    uv_mutex_unlock(&board_lock);
}

bool was_interrupted(const quern_op *op) {
    tally.cancels += op->status == QUERN_ECANCELED;
    tally.deadlines += op->status == QUERN_ETIMEDOUT;
    return op->status == QUERN_ECANCELED || op->status == QUERN_ETIMEDOUT;
}

void sometimes_block(uint64_t *random) {
    if (random_below(random, 256) == 0) {
        tally.blocked_callbacks++;
        uv_sleep(1 + (unsigned)random_below(random, 10));
    }
}

static void cancel_until(uint64_t until_ns, uint64_t *random) {
    while (quern_now() < until_ns) {
        uv_mutex_lock(&board_lock);
        quern_ticket ticket = board[random_below(random, COUNT_OF(board))];
        uv_mutex_unlock(&board_lock);
        quern_cancel(ticket);
        uv_sleep(1);
    }
}

/* Waits for the threads that were lent or started on demand to retire. */
static struct sample sample_at_rest(const struct sample *start) {
    struct sample now;
    uint64_t limit_ns = quern_now() + PATIENCE_NS;
    do {
        settle();
        now = (struct sample){.heap_bytes = usage.live_bytes,
                              .descriptors = census_descriptors(),
                              .threads = census_threads()};
    } while ((now.threads > start->threads || now.descriptors > start->descriptors) &&
             quern_now() < limit_ns);
    uv_resident_set_memory(&now.resident_bytes);
    return now;
}

static void run_round(const quern_address servers[2], uint64_t duration_ns, uint64_t *random) {
    size_t resting = counter_value(&tally.clients_resting);
    uint64_t until_ns = quern_now() + duration_ns;
    clients_start(pool(), servers, until_ns);
    static struct probe closing;
    size_t closes = counter_value(&closing.completions);
    quern_scope_close(&closing.op, fiber_clients_start(pool(), until_ns), pool(), probe_done);
    cancel_until(until_ns, random);
    require(counter_wait(&closing.completions, closes + 1), "a client's fiber is stuck", 0);
    require(counter_wait(&tally.fibers_ended, counter_value(&tally.fibers_begun)),
            "a server's fiber is stuck", 0);
    require(counter_wait(&tally.clients_resting, resting + CLIENTS), "a client is stuck", 0);
    require(counter_wait(&tally.server_closed, tally.sessions), "the server is stuck", 0);
    require(counter_wait(&tally.proxy_closed, counter_value(&tally.proxy_accepted)),
            "a relay is stuck", 0);
}

int main(int argc, char **argv) {
    char *end = NULL;
    long seconds = argc == 3 ? strtol(argv[2], &end, 10) : 0;
    if (seconds <= 0 || *end != '\0') {
        fprintf(stderr, "usage: %s BACKEND SECONDS\n", argv[0]);
        return 2;
    }
    harness_start(1, argv, NULL, 0);
    require(uv_mutex_init(&board_lock) == 0, "a mutex", 0);
    quern_runtime *created;
    quern_config config = {
        .backend = argv[1], .workers = 2, .buffer_size = 8192, .thread_linger_ns = 10 * SOON_NS};
    int status = try_start_runtime(config, &created);
    require(status == QUERN_OK, "creating the runtime", status);
    quern_address servers[2];
    server_start(pool(), &servers[0]);
    proxy_start(pool(), &servers[0], &servers[1]);
    fiber_servers_start(pool());

    long rounds = (seconds + ROUND_SECONDS - 1) / ROUND_SECONDS;
    uint64_t random = random_seed(0);
    struct sample first = {.descriptors = SIZE_MAX, .threads = census_threads()};
    for (long round = 1; round <= rounds; round++) {
        run_round(servers, (uint64_t)seconds * QUERN_SECOND / (uint64_t)rounds, &random);
        struct sample now = sample_at_rest(&first);
        printf("%s round %ld/%ld: %llu sessions, heap %zu KiB, resident %zu KiB, "
               "%zu descriptors, %zu threads\n",
               argv[1], round, rounds, tally.sessions, now.heap_bytes / KIB,
               now.resident_bytes / KIB, now.descriptors, now.threads);
        fflush(stdout);
        require(now.threads <= first.threads, "threads grew", 0);
        if (round == 1)
            first = now;
        require(now.descriptors <= first.descriptors, "descriptors grew", 0);
        require(now.heap_bytes <= first.heap_bytes + HEAP_SLACK_BYTES, "the heap grew", 0);
        require(now.resident_bytes <= first.resident_bytes + RESIDENT_SLACK_BYTES, "memory grew",
                0);
    }
    require(harness_end(NULL) == 0, "shutdown left something", 0);
    printf("%s passed: %llu bytes sent and %llu echoed in whole sessions; %llu resets, %llu cut "
           "sends, %llu cancels, %llu deadlines, %llu blocked callbacks; %llu bytes relayed, %llu "
           "of them spliced; %llu sessions on fibers\n",
           argv[1], tally.bytes_sent, tally.bytes_echoed, tally.resets, tally.cut_sends,
           tally.cancels, tally.deadlines, tally.blocked_callbacks, tally.bytes_relayed,
           tally.bytes_spliced, tally.fiber_sessions);
    return 0;
}
