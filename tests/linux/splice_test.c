/* The relay's pipes. */
#include "census.h"
#include "connection.h"

#include <signal.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

struct tunnel {
    struct connection *source, *destination;
    struct probe *relay;
    quern_relay_counts counts;
};

static struct tunnel *start_tunnel(void) {
    struct tunnel *tunnel = NEW(struct tunnel);
    *tunnel = (struct tunnel){new_connection(pool()), new_connection(pool()), new_probe(), {0}};
    quern_relay_config config = {.one_way = true, .forward = &tunnel->counts};
    /* The first receive is then large, however the rest are timed. */
    quern_slice view;
    peer_send(tunnel->source, 32 * KIB);
    assert_ok(QUERN_AWAIT(quern_peek, &tunnel->relay->op, tunnel->source->stream, 32 * KIB, &view));
    assert_ok(quern_relay(&tunnel->relay->op, tunnel->source->stream, tunnel->destination->stream,
                          &config, probe_done));
    assert_true(peer_receives(tunnel->destination, 32 * KIB));
    return tunnel;
}

static void pass(struct tunnel *tunnel, size_t size) {
    peer_send(tunnel->source, size);
    assert_true(peer_receives(tunnel->destination, tunnel->source->peer_sent));
}

static void finish(struct tunnel *tunnel) {
    shut_down_peer(tunnel->source);
    assert_int_equal(peer_receive_to_end(tunnel->destination), 0);
    assert_transfers(tunnel->relay, tunnel->source->peer_sent);
}

static bool splices(void) {
    const char *backend = quern_runtime_backend(runtime());
    return strcmp(backend, "epoll") == 0 || strcmp(backend, "io_uring") == 0;
}

TEST(bulk_data_is_spliced_and_an_idle_relay_holds_no_pipe) {
    check_round_trip(new_connection(pool()));
    size_t before = census_descriptors();
    struct tunnel *tunnel = start_tunnel();
    pass(tunnel, 32 * KIB);
    assert_eventually(census_descriptors() <= before + 4);
    finish(tunnel);
    assert_int_equal(tunnel->counts.spliced != 0, splices());
}

static struct rlimit usual;

static void restore_limit(void *unused) {
    (void)unused;
    setrlimit(RLIMIT_NOFILE, &usual);
}

TEST(a_relay_copies_when_no_descriptor_is_left) {
    struct tunnel *tunnel = NEW(struct tunnel);
    *tunnel = (struct tunnel){new_connection(pool()), new_connection(pool()), new_probe(), {0}};
    int taken[128], count = 0;
    assert_int_equal(getrlimit(RLIMIT_NOFILE, &usual), 0);
    defer(restore_limit, NULL);
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &(struct rlimit){COUNT_OF(taken), usual.rlim_max}),
                     0);
    while ((taken[count] = dup(STDERR_FILENO)) >= 0)
        count++;
    assert_ok(quern_relay(&tunnel->relay->op, tunnel->source->stream, tunnel->destination->stream,
                          &(quern_relay_config){.one_way = true, .forward = &tunnel->counts},
                          probe_done));
    for (int i = 0; i < 8; i++)
        pass(tunnel, 48 * KIB);
    finish(tunnel);
    while (count > 0)
        close(taken[--count]);
    assert_int_equal(tunnel->counts.spliced, 0);
}

/* A splice stops there, and takes a later end of the stream for the end of the data. */
TEST(a_relay_goes_on_past_an_urgent_mark) {
    for (int ends = 0; ends < 2; ends++) {
        struct tunnel *tunnel = start_tunnel();
        assert_int_equal(send((int)tunnel->source->peer, "!", 1, MSG_OOB), 1);
        peer_send(tunnel->source, 1000);
        if (!ends)
            assert_true(peer_receives(tunnel->destination, tunnel->source->peer_sent));
        finish(tunnel);
    }
}

/* The first bytes bring the reset, and a later splice meets it as a broken pipe. */
TEST(splicing_to_a_peer_that_has_gone_raises_no_signal) {
    assert_true(signal(SIGPIPE, SIG_DFL) != SIG_ERR);
    struct tunnel *tunnel = start_tunnel();
    close_peer(tunnel->destination);
    assert_eventually(
        (send((int)tunnel->source->peer, pattern_at(0), 32 * KIB, MSG_DONTWAIT | MSG_NOSIGNAL),
         counter_value(&tunnel->relay->completions) != 0));
    assert_completes(tunnel->relay, QUERN_ECONNRESET);
}
