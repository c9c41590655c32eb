/* Signals: Quern raises none, changes no handling, and is not upset by the program's. */
#include "child.h"
#include "connection.h"

#include <pthread.h>
#include <signal.h>

#define LAST_SIGNAL 31

static void do_some_of_everything(void) {
    struct connection *connection = new_connection(pool());
    check_round_trip(connection);
    assert_transfers(start_read(new_probe(), pattern_file(pool(), KIB), KIB, 0), KIB);
    hold_thread(pool(), BLOCKING);
    hold_thread(pool(), BLOCKING);
    assert_completes(start_sleep(new_probe(), pool(), 1), QUERN_OK);
    close_peer(connection);
    while (probe_wait(start_send(new_probe(), connection, 16 * KIB)) == QUERN_OK)
        continue;
    assert_true(probe_wait(start_send(new_probe(), connection, 1)) < 0);

    connection = new_connection(pool());
    close_peer(connection);
    size_t sent;
    int status;
    do
        status = quern_try_send(connection->stream, "x", 1, &sent);
    while (status == QUERN_OK || status == QUERN_EAGAIN);
    assert_status(status, QUERN_ECONNRESET);
}

static atomic_int signals_caught;

static void count_signal(int number) {
    (void)number;
    atomic_fetch_add(&signals_caught, 1);
}

/* Without SA_RESTART, so that the signal interrupts whatever it can. */
static void catch_signal(int number, void (*handler)(int)) {
    struct sigaction action = {.sa_handler = handler};
    assert_int_equal(sigaction(number, &action, NULL), 0);
}

static void watch_signal_state(void *argument) {
    (void)argument;
    catch_signal(SIGPIPE, count_signal);
    struct sigaction before[LAST_SIGNAL + 1] = {0}, after = {0};
    sigset_t mask_before, mask_after;
    pthread_sigmask(SIG_SETMASK, NULL, &mask_before);
    for (int number = 1; number <= LAST_SIGNAL; number++)
        sigaction(number, NULL, &before[number]);
    do_some_of_everything();
    pthread_sigmask(SIG_SETMASK, NULL, &mask_after);
    for (int number = 1; number <= LAST_SIGNAL; number++) {
        if (sigaction(number, NULL, &after) == 0)
            assert_true(after.sa_handler == before[number].sa_handler);
        assert_int_equal(sigismember(&mask_after, number), sigismember(&mask_before, number));
    }
    quern_runtime *refused;
    assert_status(try_start_runtime((quern_config){.workers = 9999}, &refused), QUERN_EINVAL);
    assert_int_equal(harness_end(NULL), 0);
    assert_int_equal(atomic_load(&signals_caught), 0);
}

TEST(the_runtime_prints_nothing_raises_no_sigpipe_and_changes_no_signal_handling) {
    assert_true(child_succeeds(watch_signal_state, NULL));
}

struct storm {
    pthread_t targets[3];
    struct counter enlisted, gate;
    atomic_size_t next;
};

static void enlist(quern_thread_role role, void *context) {
    struct storm *storm = context;
    if (role != QUERN_THREAD_WORKER)
        return;
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGUSR1);
    pthread_sigmask(SIG_UNBLOCK, &set, NULL);
    storm->targets[atomic_fetch_add(&storm->next, 1)] = pthread_self();
    counter_add(&storm->enlisted);
}

static void rain_signals(void *argument) {
    struct storm *storm = argument;
    for (; !gate_is_open(&storm->gate); uv_sleep(1))
        for (size_t i = 0; i < COUNT_OF(storm->targets); i++)
            pthread_kill(storm->targets[i], SIGUSR1);
}

/* Signals come far more often than the timeouts, so a wait that started afresh would never end. */
TEST(waits_that_signals_interrupt_keep_their_deadlines) {
    const uint64_t timeout_ns = 6 * SOON_NS;
    catch_signal(SIGUSR1, count_signal);
    struct storm *storm = NEW(struct storm);
    start_runtime((quern_config){.on_thread_start = enlist, .context = storm});
    enlist(QUERN_THREAD_WORKER, storm);
    assert_reaches(&storm->enlisted, COUNT_OF(storm->targets));
    struct connection *connection = new_connection(pool());
    quern_port *port = new_port();
    quern_wait_group *group;
    assert_ok(quern_wait_group_create(runtime(), &group));
    quern_wait_group_add(group, 1);
    int caught_before = atomic_load(&signals_caught);
    start_thread(rain_signals, storm);
    assert_eventually(atomic_load(&signals_caught) != caught_before);

    quern_packet packet;
    uint64_t started_ns = quern_now();
    assert_status(quern_port_wait(port, &packet, 1, timeout_ns), QUERN_ETIMEDOUT);
    assert_status(quern_wait_group_wait(group, timeout_ns), QUERN_ETIMEDOUT);
    assert_completes(start_receive(timed_probe(timeout_ns), connection->stream, 1),
                     QUERN_ETIMEDOUT);
    assert_true(quern_now() - started_ns >= 3 * timeout_ns);
    struct probe *send = start_stalled_send(new_probe(), connection);
    assert_true(peer_receives(connection, connection->sent));
    assert_transfers(send, STALLED_SIZE);
    assert_transfers(start_read(new_probe(), pattern_file(pool(), MIB), MIB, 0), MIB);
    quern_wait_group_destroy(group);
}

static quern_runtime *_Atomic stopped_by_signal;

static void stop_on_signal(int number) {
    (void)number;
    quern_runtime_stop(atomic_load(&stopped_by_signal));
}

struct interruption {
    pthread_t target;
    atomic_bool stopping;
};

static void interrupt_then_stop(void *argument) {
    struct interruption *interruption = argument;
    settle();
    pthread_kill(interruption->target, SIGUSR1);
    settle();
    atomic_store(&interruption->stopping, true);
    raise(SIGUSR2);
}

TEST(a_signal_ends_the_wait_for_a_runtime_only_if_its_handler_stops_it) {
    atomic_store(&stopped_by_signal, runtime());
    catch_signal(SIGUSR1, count_signal);
    catch_signal(SIGUSR2, stop_on_signal);
    struct interruption *interruption = NEW(struct interruption);
    interruption->target = pthread_self();
    start_thread(interrupt_then_stop, interruption);
    assert_ok(quern_runtime_wait(runtime()));
    assert_true(atomic_load(&interruption->stopping));
}
