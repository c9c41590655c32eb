/* Polls. A connection's peer is the foreign socket, and Quern's stream is its server. */
#include "connection.h"

struct watcher {
    quern_poll *poll;
    struct connection *connection;
    struct counter calls;
    atomic_int seen; /* Every event so far. */
    struct overlap overlap;
    bool failed;
};

static void count_call(quern_poll *poll, int events, void *context) {
    (void)poll;
    struct watcher *watcher = context;
    atomic_fetch_or(&watcher->seen, events);
    counter_add(&watcher->calls);
}

static struct watcher *new_watcher(quern_executor *executor, quern_poll_fn *ready) {
    struct watcher *watcher = NEW(struct watcher);
    watcher->connection = new_connection(pool());
    assert_ok(quern_poll_create(executor, ready, watcher, &watcher->poll));
    return watcher;
}

static void watch(struct watcher *watcher, unsigned events) {
    assert_ok(quern_poll_start(watcher->poll, watcher->connection->peer, events));
}

static void send_to(struct watcher *watcher, size_t size) {
    assert_transfers(start_send(new_probe(), watcher->connection, size), size);
}

static void do_nothing(void *unused) {
    (void)unused;
}

/* Whatever callback had begun on `strand` is over, and no other comes. */
static void assert_quiet(struct watcher *watcher, quern_executor *strand) {
    run_on(strand, do_nothing, NULL);
    size_t calls = counter_value(&watcher->calls);
    settle();
    assert_int_equal(counter_value(&watcher->calls), calls);
}

static void read_one_byte(quern_poll *poll, int events, void *context) {
    struct watcher *watcher = context;
    struct connection *connection = watcher->connection;
    overlap_enter(&watcher->overlap);
    bool has_byte = os_readable(connection->peer);
    watcher->failed |= has_byte && !peer_receives(connection, connection->peer_received + 1);
    overlap_leave(&watcher->overlap);
    if (has_byte)
        count_call(poll, events, watcher);
}

TEST(a_poll_calls_back_until_all_input_is_read_and_again_for_more) {
    struct watcher *watcher = new_watcher(pool(), read_one_byte);
    send_to(watcher, 3);
    watch(watcher, QUERN_READABLE);
    uint64_t random = random_seed(0);
    for (size_t round = 0; round < 200; round++) {
        send_to(watcher, 1 + random_below(&random, 5));
        if (round == 199 || random_below(&random, 2) == 0)
            assert_reaches(&watcher->calls, watcher->connection->sent);
    }
    assert_true(process_rests());
    assert_false(watcher->failed);
    assert_int_equal(atomic_load(&watcher->overlap.seen), 0);
    assert_int_equal(atomic_load(&watcher->seen), QUERN_READABLE);
}

/* It has been busy, which on Linux has the kernel repeat its events. */
TEST(no_thread_spins_while_a_ready_poll_s_callback_is_held_up) {
    quern_executor *strand = new_strand(pool());
    struct watcher *watcher = new_watcher(strand, read_one_byte);
    watch(watcher, QUERN_READABLE);
    for (size_t round = 0; round < 2; round++) {
        send_to(watcher, 40);
        assert_reaches(&watcher->calls, watcher->connection->sent);
        struct hold *hold = hold_thread(strand, BLOCKING);
        send_to(watcher, 2);
        assert_true(process_rests());
        release_hold(hold);
        assert_reaches(&watcher->calls, watcher->connection->sent);
    }
    assert_false(watcher->failed);
}

TEST(a_poll_reports_only_its_current_interest) {
    quern_executor *strand = new_strand(pool());
    struct watcher *watcher = new_watcher(strand, count_call);
    watch(watcher, QUERN_READABLE);
    settle();
    assert_int_equal(counter_value(&watcher->calls), 0);
    watch(watcher, QUERN_READABLE | QUERN_WRITABLE);
    assert_reaches(&watcher->calls, 100);
    watch(watcher, 0);
    send_to(watcher, 1);
    assert_true(process_rests());
    assert_quiet(watcher, strand);
    assert_int_equal(atomic_exchange(&watcher->seen, 0), QUERN_WRITABLE);
    watch(watcher, QUERN_READABLE);
    assert_reaches(&watcher->calls, counter_value(&watcher->calls) + 10);
    assert_int_equal(atomic_load(&watcher->seen), QUERN_READABLE);
    quern_poll_stop(watcher->poll);
    assert_quiet(watcher, strand);
}

TEST(the_end_of_input_stays_readable_and_does_not_hold_up_shutdown) {
    struct watcher *watcher = new_watcher(pool(), count_call);
    watch(watcher, QUERN_READABLE);
    assert_completes(start_shutdown(watcher->connection->stream), QUERN_OK);
    assert_reaches(&watcher->calls, 10);
    assert_ok(end_runtime(runtime(), 0, PATIENCE_NS, NULL));
}

TEST(an_idle_poll_does_not_hold_up_a_drain) {
    struct watcher *watcher = new_watcher(pool(), count_call);
    watch(watcher, QUERN_READABLE);
    assert_ok(end_runtime(runtime(), NEVER_NS, PATIENCE_NS, NULL));
    assert_int_equal(counter_value(&watcher->calls), 0);
}

static void stop_itself(quern_poll *poll, int events, void *watcher) {
    quern_poll_stop(poll);
    count_call(poll, events, watcher);
}

/* Each new socket usually gets the number of the one that was just closed. */
TEST(a_stopped_poll_s_socket_can_be_closed_and_replaced_at_once) {
    struct listener listener = listen_on(pool(), "127.0.0.1");
    struct watcher *watcher = new_watcher(pool(), stop_itself);
    for (size_t round = 1; round <= 30; round++) {
        watch(watcher, QUERN_READABLE);
        if (round % 10 == 0)
            settle();
        quern_poll_stop(watcher->poll);
        close_peer(watcher->connection);
        struct connection *old = watcher->connection;
        watcher->connection = accept_peer(&listener, pool());
        assert_completes(start_close(old->stream), QUERN_OK);
        watch(watcher, QUERN_READABLE);
        send_to(watcher, 1);
        assert_reaches(&watcher->calls, round);
        assert_true(peer_receives(watcher->connection, 1));
    }
    assert_int_equal(counter_value(&watcher->calls), 30);
}

TEST(a_poll_moves_to_another_socket) {
    struct watcher *watcher = new_watcher(pool(), stop_itself);
    struct connection *first = watcher->connection;
    watch(watcher, QUERN_READABLE);
    watcher->connection = new_connection(pool());
    watch(watcher, QUERN_READABLE);
    assert_transfers(start_send(new_probe(), first, 1), 1);
    settle();
    assert_int_equal(counter_value(&watcher->calls), 0);
    send_to(watcher, 1);
    assert_reaches(&watcher->calls, 1);
}

static void destroy_itself(quern_poll *poll, int events, void *watcher) {
    quern_poll_destroy(poll);
    count_call(NULL, events, watcher);
}

static void start_and_destroy(void *context) {
    struct watcher *watcher = context;
    watcher->failed =
        quern_poll_start(watcher->poll, watcher->connection->peer, QUERN_WRITABLE) < 0;
    quern_poll_destroy(watcher->poll);
}

TEST(a_poll_can_be_destroyed_in_its_callback_or_with_one_queued) {
    quern_executor *strand = new_strand(pool());
    struct watcher *once = new_watcher(strand, destroy_itself);
    struct watcher *never = new_watcher(strand, count_call);
    watch(once, QUERN_WRITABLE);
    assert_reaches(&once->calls, 1);
    run_on(strand, start_and_destroy, never);
    assert_quiet(once, strand);
    assert_false(never->failed);
    assert_int_equal(counter_value(&once->calls), 1);
    assert_int_equal(counter_value(&never->calls), 0);
}

TEST(a_poll_refuses_bad_arguments) {
    struct watcher *watcher = new_watcher(pool(), count_call);
    quern_poll *poll;
    assert_status(quern_poll_create(NULL, count_call, NULL, &poll), QUERN_EINVAL);
    assert_status(quern_poll_create(pool(), NULL, NULL, &poll), QUERN_EINVAL);
    assert_status(quern_poll_start(NULL, watcher->connection->peer, 0), QUERN_EINVAL);
    assert_status(quern_poll_start(watcher->poll, watcher->connection->peer, 4), QUERN_EINVAL);
    assert_status(quern_poll_start(watcher->poll, OS_NO_SOCKET, QUERN_READABLE), QUERN_EBADF);
    assert_status(quern_poll_start(watcher->poll, 1000000, QUERN_READABLE), QUERN_EBADF);
    quern_poll_stop(NULL);
    quern_poll_destroy(NULL);
    fail_allocations_after(0);
    assert_status(quern_poll_create(pool(), count_call, NULL, &poll), QUERN_ENOMEM);
}

static struct probe *wait_ready(struct probe *probe, quern_native native, unsigned events) {
    assert_ok(quern_wait_ready(&probe->op, pool(), native, events, probe_done));
    return probe;
}

TEST(a_single_wait_says_what_is_ready) {
    struct connection *connection = new_connection(pool());
    struct probe *either =
        wait_ready(new_probe(), connection->peer, QUERN_READABLE | QUERN_WRITABLE);
    assert_completes(either, QUERN_OK);
    assert_int_equal(either->op.flags, QUERN_WRITABLE);
    struct probe *input = wait_ready(new_probe(), connection->peer, QUERN_READABLE);
    assert_pending(input);
    assert_transfers(start_send(new_probe(), connection, 1), 1);
    assert_completes(input, QUERN_OK);
    assert_int_equal(input->op.flags, QUERN_READABLE);
    assert_completes(wait_ready(new_probe(), connection->peer, 0), QUERN_EINVAL);
    assert_completes(wait_ready(new_probe(), OS_NO_SOCKET, QUERN_READABLE), QUERN_EBADF);
}

TEST(a_single_wait_ends_by_deadline_cancel_or_shutdown) {
    quern_native silent = new_connection(pool())->peer;
    assert_completes(wait_ready(timed_probe(SOON_NS), silent, QUERN_READABLE), QUERN_ETIMEDOUT);
    for (size_t round = 0; round < 100; round++) {
        struct probe *wait = wait_ready(ticketed_probe(), silent, 1 + round % 2);
        quern_cancel(wait->ticket);
        int status = probe_wait(wait);
        assert_status(status, wait->op.flags == QUERN_WRITABLE ? QUERN_OK : QUERN_ECANCELED);
    }
    struct probe *left = wait_ready(new_probe(), silent, QUERN_READABLE);
    assert_ok(end_runtime(runtime(), 0, PATIENCE_NS, NULL));
    assert_completes(left, QUERN_ECANCELED);
}
