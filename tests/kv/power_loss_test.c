/* kv_server in the simulator, through power losses, disk errors and a full disk.
 *
 * Each writer pipelines commands on keys of its own, and keeps the state that each would leave.
 * After a restart its keys must be in one of those, from the last that was acknowledged on. A
 * reader looks at the writers' counters meanwhile, and what it has seen must survive too.
 *
 * QUERN_SIM_SEEDS and QUERN_TEST_SEED choose how many seeds, and the first. */
#include "../sim/support.h"

#include "kv_server/server.h"

#include <stdarg.h>
#include <stdio.h>

enum {
    PORT = 6379,
    WRITERS = 3,
    STRINGS = 3,
    DEPTH = 4,
    LIVES = 3,
    LINE_BYTES = 1024,
    NIL = -1
};

/* A value is a number and some padding. */
struct keys {
    int strings[STRINGS];
    int expires[STRINGS];
    int counter;
    int head, tail; /* The list has the numbers from one up to the other. */
};

static struct writer {
    int number;
    struct keys states[1 + DEPTH];
    int acknowledged, sent; /* Indexes of those. */
    int counter_seen;
} writers[WRITERS];

static struct options options;
static quern_executor *clients;
static uint64_t seed;
static struct {
    unsigned acknowledged, torn_tails, failed_writes, failed_rewrites, rewrites, damage;
} totals;

static int below(int bound) {
    return (int)quern_sim_random(sim, (uint64_t)bound);
}

static int64_t now_ms(void) {
    return (int64_t)(quern_now() / QUERN_MILLISECOND);
}

static bool announce(quern_runtime *runtime, const quern_address *address) {
    (void)runtime;
    (void)address;
    return true;
}

static void report(const char *format, ...) {
    totals.torn_tails += strstr(format, "torn tail") != NULL;
    totals.failed_rewrites += strstr(format, "try again") != NULL;
    totals.damage += strstr(format, "damaged") != NULL;
}

static int send_line(quern_handle *server, const char *format, ...) {
    char line[LINE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    int size = vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    return quern_try_send_buffered(server, line, (size_t)size, SIZE_MAX);
}

/* Stores the number that a reply ends with. Returns whether it came, and was no error. */
static bool read_reply(quern_handle *server, int *number) {
    quern_op io = {0};
    char line[LINE_BYTES] = "";
    for (int lines = 1; lines > 0; lines--) {
        QUERN_AWAIT(quern_receive_until, &io, server, "\r\n", line, sizeof line);
        totals.failed_writes += io.bytes != 0 && line[0] == '-';
        if (io.bytes == 0 || line[0] == '-')
            return false;
        *number = (int)strtol(line + (strchr("*$:", line[0]) != NULL), NULL, 10);
        if (*number != NIL)
            lines += line[0] == '*' ? *number : line[0] == '$';
    }
    return true;
}

static quern_handle *connect_to_server(void) {
    quern_address address = address_of("10.0.0.1", PORT);
    quern_op io = {0};
    while (QUERN_AWAIT(quern_connect, &io, clients, &address, NULL) == QUERN_ECONNREFUSED)
        QUERN_AWAIT(quern_sleep, &io, clients, QUERN_MILLISECOND);
    return io.status == 0 ? io.opened : NULL;
}

static void send_command(quern_handle *server, int writer, struct keys *keys) {
    int choice = below(12), i = below(STRINGS);
    if (choice < 4) {
        keys->strings[i] = below(1000000);
        keys->expires[i] = false;
        send_line(server, "SET s%d.%d %d_%0*d\r\n", writer, i, keys->strings[i], below(900), 0);
    } else if (choice == 4) {
        keys->strings[i] = NIL;
        keys->expires[i] = false;
        send_line(server, "DEL s%d.%d\r\n", writer, i);
    } else if (choice == 5) {
        keys->expires[i] = keys->strings[i] != NIL;
        send_line(server, "EXPIRE s%d.%d 100000\r\n", writer, i);
    } else if (choice == 6) {
        send_line(server, "SET brief%d 1 PX %d\r\n", writer, 1 + below(3));
    } else if (choice < 9) {
        keys->counter++;
        send_line(server, "INCR c%d\r\n", writer);
    } else if (choice == 9 && keys->head < keys->tail) {
        keys->head++;
        send_line(server, "BLPOP l%d 0\r\n", writer);
    } else {
        send_line(server, "RPUSH l%d %d\r\n", writer, keys->tail++);
    }
}

static int run_writer(void *argument) {
    struct writer *writer = argument;
    quern_handle *server = connect_to_server();
    while (server && writer->acknowledged == writer->sent) {
        writer->states[0] = writer->states[writer->sent];
        writer->acknowledged = 0;
        writer->sent = 1 + below(DEPTH);
        for (int i = 1; i <= writer->sent; i++) {
            writer->states[i] = writer->states[i - 1];
            send_command(server, writer->number, &writer->states[i]);
        }
        for (int reply; writer->acknowledged < writer->sent && read_reply(server, &reply);)
            writer->acknowledged++, totals.acknowledged++;
    }
    if (server)
        quern_discard(server);
    return 0;
}

static int run_reader(void *argument) {
    (void)argument;
    quern_handle *server = connect_to_server();
    for (int i = 0; server && send_line(server, "GET c%d\r\n", i) == 0; i = below(WRITERS)) {
        int counter;
        if (!read_reply(server, &counter))
            break;
        writers[i].counter_seen = counter;
    }
    if (server)
        quern_discard(server);
    return 0;
}

static int ask(quern_handle *server, const char *format, int writer, int i) {
    int number = 0;
    if (send_line(server, format, writer, i) < 0 || !read_reply(server, &number))
        fail_msg("seed %u: no reply to %s", (unsigned)seed, format);
    return number;
}

/* It empties the list, which is the only way to read it. */
static void check_writer(quern_handle *server, struct writer *writer) {
    struct keys found = {.counter = ask(server, "GET c%d\r\n", writer->number, 0)};
    found.counter = found.counter == NIL ? 0 : found.counter;
    for (int i = 0; i < STRINGS; i++) {
        found.strings[i] = ask(server, "GET s%d.%d\r\n", writer->number, i);
        found.expires[i] = ask(server, "TTL s%d.%d\r\n", writer->number, i) > 0;
    }
    bool is_right = ask(server, "GET brief%d\r\n", writer->number, 0) == NIL &&
                    found.counter >= writer->counter_seen;
    for (int element; (element = ask(server, "BLPOP l%d 0.0001\r\n", writer->number, 0)) != NIL;) {
        if (found.tail == 0)
            found.head = found.tail = element;
        is_right &= element == found.tail++;
    }
    bool is_known = false;
    for (int i = writer->acknowledged; i <= writer->sent; i++) {
        struct keys expected = writer->states[i];
        if (expected.head == expected.tail)
            expected.head = expected.tail = 0;
        is_known |= memcmp(&expected, &found, sizeof found) == 0;
    }
    if (!is_right || !is_known)
        fail_msg("seed %u: the keys of writer %d are wrong", (unsigned)seed, writer->number);
    found.head = found.tail = 0;
    *writer = (struct writer){.number = writer->number, .states = {found}};
}

static void start_server(void) {
    assert_int_equal(quern_sim_start(sim, 1, &(quern_config){.workers = 2}, server_main, &options),
                     0);
}

static void restart_and_check(void) {
    quern_sim_set_faults(sim, NULL);
    quern_sim_run(sim, 5 * QUERN_MILLISECOND);
    start_server();
    if (quern_sim_wait(sim, 1, 5 * QUERN_MILLISECOND, NULL) != QUERN_ETIMEDOUT)
        fail_msg("seed %u: the server did not start", (unsigned)seed);
    quern_handle *server = connect_to_server();
    for (int i = 0; i < WRITERS; i++)
        check_writer(server, &writers[i]);
    quern_discard(server);
}

static void run_load_and_cut_power(void) {
    quern_sim_faults faults = {.short_transfers = 0.2, .stalls = 0.001, .overlaps = 0.1};
    faults.disk_errors = below(4) == 0 ? 0.02 : 0;
    faults.disk_bytes = below(4) == 0 ? 12000 + (uint64_t)below(20000) : 0;
    quern_sim_set_faults(sim, &faults);
    quern_scope *load;
    assert_int_equal(quern_scope_create(quern_executor_runtime(clients), NULL, NULL, &load), 0);
    for (int i = 0; i < WRITERS; i++)
        assert_int_equal(quern_fiber_spawn(clients, load, run_writer, &writers[i], NULL), 0);
    assert_int_equal(quern_fiber_spawn(clients, load, run_reader, NULL, NULL), 0);
    quern_sim_run(sim, (uint64_t)below(10000) * QUERN_MICROSECOND);
    if (below(4) == 0) {
        quern_sim_signal(sim, 1, QUERN_SIGTERM);
        quern_sim_run(sim, (uint64_t)below(2000) * QUERN_MICROSECOND);
    }
    quern_sim_power_loss(sim, 1);
    assert_int_equal(quern_sim_wait(sim, 1, QUERN_FOREVER, NULL), 0);
    quern_scope_cancel(load);
    assert_int_equal(QUERN_AWAIT(quern_scope_close, &op, load, clients), 0);
}

static void cut_power_during_start(void) {
    start_server();
    quern_sim_run(sim, (uint64_t)below(1200) * QUERN_MICROSECOND);
    quern_sim_power_loss(sim, 1);
    assert_int_equal(quern_sim_wait(sim, 1, QUERN_FOREVER, NULL), 0);
}

static uint64_t log_identity(quern_executor *host) {
    quern_file_info info = {0};
    assert_int_equal(QUERN_AWAIT(quern_stat, &op, host, "data/kv.log", true, &info), 0);
    return info.inode;
}

static void make_world(void) {
    begin(seed, (quern_sim_faults){0});
    clients = start_host(2);
    options = (struct options){.host = "0.0.0.0",
                               .port = PORT,
                               .directory = "data",
                               .log_slack_bytes = 1 + (uint64_t)below(3000),
                               .hash_key = {{seed}},
                               .now_ms = now_ms,
                               .on_listen = announce,
                               .report = report};
}

static void try_seed(void) {
    make_world();
    for (int i = 0; i < WRITERS; i++)
        writers[i] = (struct writer){.number = i, .states = {{.strings = {NIL, NIL, NIL}}}};
    uint64_t identity = 0;
    for (int life = 0; life <= LIVES; life++) {
        if (below(2) == 0)
            cut_power_during_start();
        restart_and_check();
        quern_executor *host = start_host(1);
        uint64_t last_identity = identity;
        identity = log_identity(host);
        totals.rewrites += life > 0 && identity != last_identity;
        quern_runtime_destroy(quern_executor_runtime(host));
        if (life < LIVES)
            run_load_and_cut_power();
    }
    int result = -1;
    assert_int_equal(quern_sim_signal(sim, 1, QUERN_SIGTERM), 0);
    assert_int_equal(quern_sim_wait(sim, 1, 10 * QUERN_SECOND, &result), 0);
    assert_int_equal(result, 0);
    assert_int_equal(totals.damage, 0);
    end(NULL);
}

static void what_was_acknowledged_or_seen_survives(void **state) {
    (void)state;
    uint64_t first = number_from_environment("QUERN_TEST_SEED", 1);
    uint64_t count = number_from_environment("QUERN_SIM_SEEDS", 1000);
    for (seed = first; seed < first + count; seed++)
        try_seed();
    print_message("%u commands acknowledged, %u refused; %u torn tails; %u lives with a rewrite; "
                  "%u failed rewrites\n",
                  totals.acknowledged, totals.failed_writes, totals.torn_tails, totals.rewrites,
                  totals.failed_rewrites);
    assert_true(count < 100 || (totals.acknowledged && totals.failed_writes && totals.torn_tails &&
                                totals.rewrites && totals.failed_rewrites));
}

static void an_element_goes_to_the_next_waiter_if_its_client_leaves_during_the_sync(void **state) {
    (void)state;
    for (seed = 1; seed <= 30; seed++) {
        make_world();
        start_server();
        quern_handle *pusher = connect_to_server(), *waiters[3];
        for (int i = 0; i < 3; i++) {
            assert_int_equal(send_line(waiters[i] = connect_to_server(), "BLPOP l 100000\r\n"), 0);
            quern_sim_run(sim, QUERN_SECOND);
        }
        quern_sim_set_faults(sim, &(quern_sim_faults){.disk_latency_ns = 10 * QUERN_SECOND});
        assert_int_equal(send_line(pusher, "RPUSH l 7\r\n"), 0);
        quern_sim_run(sim, QUERN_MILLISECOND);
        quern_discard(waiters[0]);
        int element = 0;
        assert_true(read_reply(waiters[1], &element));
        assert_int_equal(element, 7);

        quern_sim_signal(sim, 1, QUERN_SIGTERM);
        assert_false(read_reply(waiters[2], &element));
        assert_int_equal(quern_sim_wait(sim, 1, QUERN_FOREVER, NULL), 0);
        end(NULL);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SIM_TEST(what_was_acknowledged_or_seen_survives),
        SIM_TEST(an_element_goes_to_the_next_waiter_if_its_client_leaves_during_the_sync),
    };
    return cmocka_run_group_tests_name("kv_power_loss", tests, NULL, NULL);
}
