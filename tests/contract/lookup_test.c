/* Lookups and connections by name, against a mock of the resolver that the linker puts in.
 *
 * A name is a list of addresses with commas between; "missing" and "broken" fail, and
 * INTERNATIONAL has one address. With "slow," in front it waits for a gate. A connect to SILENT
 * never gets an answer, and one to NO_ROUTE fails; neither reaches the OS. */
#include "connection.h"

#include <stdio.h>

#define INTERNATIONAL u8"b\u00FCcher.test"
#define SILENT "127.0.0.98"
#define NO_ROUTE "127.0.0.99"

static struct mock {
    struct counter entered, gate, connects;
    quern_address tried[64];
} * mock;

struct answer {
    struct addrinfo entry;
    struct sockaddr_in6 address;
};

int __wrap_quern__resolver_find_addresses(const char *host, const struct addrinfo *hints,
                                          struct addrinfo **entries);
void __wrap_quern__resolver_free(struct addrinfo *entry);
int __wrap_quern__resolver_find_name(const quern_address *address, char *name);
int __wrap_quern_connect(quern_op *op, quern_executor *executor, const quern_address *address,
                         const quern_socket_config *config, quern_op_fn *done);
int __real_quern_connect(quern_op *op, quern_executor *executor, const quern_address *address,
                         const quern_socket_config *config, quern_op_fn *done);

static struct addrinfo *make_entry(const char *text, size_t length) {
    char host[64];
    snprintf(host, sizeof host, "%.*s", (int)length, text);
    struct answer *answer = calloc(1, sizeof *answer);
    if (!answer || (uv_ip4_addr(host, 0, (struct sockaddr_in *)&answer->address) != 0 &&
                    uv_ip6_addr(host, 0, &answer->address) != 0))
        abort();
    answer->entry.ai_addr = (struct sockaddr *)&answer->address;
    return &answer->entry;
}

int __wrap_quern__resolver_find_addresses(const char *host, const struct addrinfo *hints,
                                          struct addrinfo **entries) {
    counter_add(&mock->entered);
    if (strncmp(host, "slow,", 5) == 0) {
        gate_wait(&mock->gate);
        host += 5;
    }
    if (strcmp(host, "missing") == 0 || strcmp(host, "broken") == 0)
        return *host == 'm' ? QUERN_ENONAME : QUERN_ELOOKUP;
    if (strstr(host, ".test")) {
        if (strcmp(host, "xn--bcher-kva.test") != 0)
            return QUERN_ENONAME;
        host = "127.0.0.9";
    }
    struct addrinfo **next = entries;
    for (*next = NULL; *host != '\0'; host += *host == ',') {
        size_t length = strcspn(host, ",");
        struct addrinfo *entry = make_entry(host, length);
        host += length;
        if (hints->ai_family == AF_UNSPEC || hints->ai_family == entry->ai_addr->sa_family) {
            *next = entry;
            next = &entry->ai_next;
        } else {
            free(entry);
        }
    }
    return 0;
}

void __wrap_quern__resolver_free(struct addrinfo *entry) {
    for (struct addrinfo *next; entry; entry = next) {
        next = entry->ai_next;
        free(entry);
    }
}

/* Always slow. Only IPv4 addresses have a name. */
int __wrap_quern__resolver_find_name(const quern_address *address, char *name) {
    counter_add(&mock->entered);
    gate_wait(&mock->gate);
    snprintf(name, QUERN_HOST_NAME_SIZE, "mock.test");
    return address->family == QUERN_IPV4 ? 0 : QUERN_ENONAME;
}

static int lack_route(quern_op *op) {
    (void)op;
    return QUERN_ENETUNREACH;
}

static atomic_size_t tried_count;

int __wrap_quern_connect(quern_op *op, quern_executor *executor, const quern_address *address,
                         const quern_socket_config *config, quern_op_fn *done) {
    size_t index = atomic_fetch_add(&tried_count, 1);
    if (index < COUNT_OF(mock->tried))
        mock->tried[index] = *address;
    counter_add(&mock->connects);
    if (address->bytes[3] == 98)
        return quern_sleep(op, executor, NEVER_NS, done);
    if (address->bytes[3] == 99)
        return quern_run_blocking(op, executor, lack_route, done);
    return __real_quern_connect(op, executor, address, config, done);
}

static void start_mock(quern_config config) {
    mock = NEW(struct mock);
    atomic_store(&tried_count, 0);
    start_runtime(config);
}

static struct probe *start_resolve(struct probe *probe, const char *host, size_t capacity) {
    quern_address *addresses = probe->op.context = NEW_ARRAY(quern_address, capacity);
    assert_ok(quern_resolve(&probe->op, pool(), host, 80, 0, addresses, capacity, probe_done));
    return probe;
}

static struct probe *start_dial(struct probe *probe, const char *host, long port) {
    assert_ok(quern_connect_by_name(&probe->op, pool(), host, port, NULL, probe_done));
    return probe;
}

static void check_address(const quern_address *address, const char *expected) {
    char text[QUERN_ADDRESS_TEXT_SIZE];
    assert_string_equal(quern_address_format(address, text), expected);
}

TEST(addresses_come_in_order_once_each_and_only_as_many_as_fit) {
    start_mock((quern_config){0});
    const char *host = "127.0.0.3,::1,127.0.0.3,127.0.0.2";
    struct probe *all = start_resolve(new_probe(), host, 8);
    assert_transfers(all, 3);
    const quern_address *addresses = all->op.context;
    check_address(&addresses[0], "127.0.0.3:80");
    check_address(&addresses[1], "[::1]:80");
    check_address(&addresses[2], "127.0.0.2:80");
    assert_transfers(start_resolve(new_probe(), host, 2), 2);
}

TEST(a_missing_name_differs_from_a_broken_resolver) {
    start_mock((quern_config){0});
    assert_completes(start_resolve(new_probe(), "missing", 1), QUERN_ENONAME);
    assert_completes(start_resolve(new_probe(), "broken", 1), QUERN_ELOOKUP);
    struct probe *dial = start_dial(new_probe(), "missing", 80);
    assert_completes(dial, QUERN_ENONAME);
    assert_null(dial->op.opened);
    assert_completes(start_dial(new_probe(), "127.0.0.1,", 65536), QUERN_EINVAL);
}

TEST(an_international_name_is_found_however_it_is_spelled) {
    start_mock((quern_config){0});
    const char *spellings[] = {INTERNATIONAL, u8"B\u00DCCHER.test", u8"bu\u0308cher.test"};
    for (size_t i = 0; i < COUNT_OF(spellings); i++)
        assert_transfers(start_resolve(new_probe(), spellings[i], 1), 1);
    assert_completes(start_resolve(new_probe(), "b\xFCr.test", 1), QUERN_EINVAL);
    assert_completes(start_resolve(new_probe(), u8"\u00AD", 1), QUERN_ENONAME);
    assert_int_equal(counter_value(&mock->entered), COUNT_OF(spellings));
}

static struct probe *start_reverse(struct probe *probe, const char *host) {
    quern_address address = address_of(host);
    probe->data = scratch(QUERN_HOST_NAME_SIZE);
    assert_ok(quern_resolve_address(&probe->op, pool(), &address, probe->data, probe_done));
    return probe;
}

TEST(an_address_gives_its_name_or_says_that_it_has_none) {
    start_mock((quern_config){0});
    counter_add(&mock->gate);
    struct probe *named = start_reverse(new_probe(), "127.0.0.1");
    assert_transfers(named, strlen("mock.test"));
    assert_string_equal(named->data, "mock.test");
    assert_completes(start_reverse(new_probe(), "::1"), QUERN_ENONAME);
}

TEST(a_running_lookup_is_cancelled_at_once_and_its_late_answer_is_discarded) {
    start_mock((quern_config){0});
    struct probe *forward = start_resolve(ticketed_probe(), "slow,127.0.0.1", 1);
    struct probe *reverse = start_reverse(ticketed_probe(), "127.0.0.1");
    struct probe *dial = start_dial(ticketed_probe(), "slow,127.0.0.1", 1);
    assert_reaches(&mock->entered, 3);
    struct probe *probes[] = {forward, reverse, dial};
    for (size_t i = 0; i < COUNT_OF(probes); i++) {
        quern_cancel(probes[i]->ticket);
        assert_completes(probes[i], QUERN_ECANCELED);
    }
    assert_completes(start_resolve(timed_probe(SOON_NS), "slow,::1", 1), QUERN_ETIMEDOUT);
    counter_add(&mock->gate);
    assert_ok(end_runtime(runtime(), PATIENCE_NS, 0, NULL));
    assert_int_equal(((quern_address *)forward->op.context)->family, 0);
    assert_string_equal(reverse->data, "");
}

TEST(shutdown_cancels_a_stuck_lookup_and_reports_it) {
    start_mock((quern_config){0});
    struct probe *probe = start_resolve(new_probe(), "slow,127.0.0.1", 1);
    assert_reaches(&mock->entered, 1);
    quern_shutdown_report report;
    assert_status(end_runtime(runtime(), 0, SOON_NS, &report), QUERN_ETIMEDOUT);
    assert_int_equal(report.blocking_jobs, 1);
    assert_completes(probe, QUERN_ECANCELED);
    assert_completes(start_resolve(new_probe(), "::1,", 1), QUERN_ECANCELED);
    assert_completes(start_dial(new_probe(), "127.0.0.1", 1), QUERN_ECANCELED);
    counter_add(&mock->gate);
    assert_ok(end_runtime(runtime(), 0, PATIENCE_NS, NULL));
}

TEST(many_slow_lookups_hold_up_neither_files_nor_other_jobs) {
    start_mock((quern_config){.blocking_threads = 8});
    struct probe *lookups[200];
    for (size_t i = 0; i < COUNT_OF(lookups); i++)
        lookups[i] = start_resolve(new_probe(), "slow,127.0.0.1", 1);
    assert_reaches(&mock->entered, 4);
    assert_transfers(start_read(new_probe(), pattern_file(pool(), KIB), KIB, 0), KIB);
    for (int i = 0; i < 4; i++)
        hold_blocking_job(runtime());
    assert_int_equal(counter_value(&mock->entered), 4);
    counter_add(&mock->gate);
    for (size_t i = 0; i < COUNT_OF(lookups); i++)
        assert_transfers(lookups[i], 1);
}

TEST(waiting_lookups_are_limited_and_a_cancelled_one_never_runs) {
    start_mock((quern_config){.blocking_threads = 1, .blocking_queue_limit = 1});
    start_resolve(new_probe(), "slow,127.0.0.1", 1);
    assert_reaches(&mock->entered, 1);
    /* Either may reach the queue first. */
    struct probe *first = start_resolve(ticketed_probe(), "missing", 1);
    struct probe *second = start_resolve(ticketed_probe(), "missing", 1);
    assert_eventually(counter_value(&first->completions) + counter_value(&second->completions) !=
                      0);
    struct probe *waiting = counter_value(&first->completions) != 0 ? second : first;
    assert_completes(waiting == first ? second : first, QUERN_ENOBUFS);
    quern_cancel(waiting->ticket);
    assert_completes(waiting, QUERN_ECANCELED);
    struct probe *last = start_resolve(new_probe(), "::1,", 1);
    counter_add(&mock->gate);
    assert_transfers(last, 1);
    assert_int_equal(counter_value(&mock->entered), 2);
}

TEST(a_connection_passes_over_addresses_that_fail_or_never_answer) {
    start_mock((quern_config){0});
    struct listener listener = listen_on(pool(), "127.0.0.1");
    struct probe *dial =
        start_dial(timed_probe(NEVER_NS), NO_ROUTE "," SILENT ",127.0.0.1", listener.address.port);
    assert_completes(dial, QUERN_OK);
    quern_address peer;
    assert_ok(quern_peer_address(dial->op.opened, &peer));
    assert_memory_equal(&peer, &listener.address, sizeof peer);
    /* It would not drain if the silent attempt went on. */
    assert_ok(end_runtime(runtime(), PATIENCE_NS, 0, NULL));
}

TEST(one_deadline_or_ticket_ends_every_attempt) {
    start_mock((quern_config){0});
    struct probe *cancelled = start_dial(ticketed_probe(), SILENT ",127.0.1.98", 1);
    assert_reaches(&mock->connects, 2);
    quern_cancel(cancelled->ticket);
    assert_completes(cancelled, QUERN_ECANCELED);
    struct probe *late = start_dial(timed_probe(SOON_NS), SILENT ",127.0.1.98", 1);
    assert_completes(late, QUERN_ETIMEDOUT);
    assert_null(late->op.opened);
    assert_ok(end_runtime(runtime(), PATIENCE_NS, 0, NULL));
}

TEST(families_take_turns_unless_a_local_address_settles_it) {
    start_mock((quern_config){0});
    /* The mock's connect knows these, like NO_ROUTE, by their fourth byte. */
    const char *host = "0:63::1,0:63::2,0:63::3," NO_ROUTE ",127.0.1.99";
    assert_completes(start_dial(new_probe(), host, 1), QUERN_ENETUNREACH);
    const char *order[] = {"[0:63::1]:1", "127.0.0.99:1", "[0:63::2]:1", "127.0.1.99:1",
                           "[0:63::3]:1"};
    for (size_t i = 0; i < COUNT_OF(order); i++)
        check_address(&mock->tried[i], order[i]);
    quern_address local = address_of("127.0.0.1");
    struct probe *probe = new_probe();
    assert_ok(quern_connect_by_name(&probe->op, pool(), host, 1,
                                    &(quern_socket_config){.local = &local}, probe_done));
    assert_completes(probe, QUERN_ENETUNREACH);
    assert_int_equal(counter_value(&mock->connects), COUNT_OF(order) + 2);
}

TEST(a_lack_of_route_does_not_hide_a_refusal) {
    start_mock((quern_config){0});
    uint16_t port = refusing_address().port;
    assert_completes(start_dial(new_probe(), "127.0.0.1," NO_ROUTE, port), QUERN_ECONNREFUSED);
    assert_completes(start_dial(new_probe(), NO_ROUTE ",127.0.0.1", port), QUERN_ECONNREFUSED);
}

TEST(whenever_a_deadline_strikes_a_connection_is_delivered_or_closed) {
    start_mock((quern_config){0});
    struct listener listener = listen_on(pool(), "127.0.0.1");
    uint64_t random = random_seed(0);
    for (int i = 0; i < 100; i++) {
        uint64_t timeout_ns = random_below(&random, 1500) * QUERN_MICROSECOND;
        struct probe *dial =
            start_dial(timed_probe(timeout_ns), SILENT ",127.0.0.1", listener.address.port);
        if (probe_wait(dial) == QUERN_OK)
            assert_completes(start_close(dial->op.opened), QUERN_OK);
        else
            assert_completes(dial, QUERN_ETIMEDOUT);
    }
    /* The listener hands connections out in order, so this one is the last. */
    struct connection *last = connect_peer(&listener);
    peer_send(last, 1);
    for (size_t bytes = 0; bytes == 0;) {
        struct probe *accept = start_accept(new_probe(), listener.handle);
        assert_completes(accept, QUERN_OK);
        struct probe *receive = start_receive(new_probe(), accept->op.opened, 1);
        assert_int_not_equal(probe_wait(receive), PROBE_STUCK);
        bytes = receive->op.bytes;
    }
}
