/* What both Solaris backends do with the event port. */
#include "steering.h"

#include <sys/resource.h>

enum {
    IDLE_CONNECTIONS = 10000,
    SPARE_DESCRIPTORS = 100
};

/* Each connection takes a descriptor for either end. */
static size_t connections_that_fit(void) {
    struct rlimit limit;
    assert_int_equal(getrlimit(RLIMIT_NOFILE, &limit), 0);
    rlim_t wanted = 2 * IDLE_CONNECTIONS + SPARE_DESCRIPTORS;
    limit.rlim_cur = limit.rlim_max < wanted ? limit.rlim_max : wanted;
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &limit), 0);
    return (size_t)(limit.rlim_cur - SPARE_DESCRIPTORS) / 2;
}

struct crowd {
    size_t count;
    struct connection **connections;
    struct probe **receives;
};

static struct crowd start_idle_crowd(size_t count) {
    struct crowd crowd = {count, NEW_ARRAY(struct connection *, count),
                          NEW_ARRAY(struct probe *, count)};
    struct listener listener = listen_on(pool(), NULL);
    for (size_t i = 0; i < count; i++) {
        crowd.connections[i] = accept_peer(&listener, pool());
        crowd.receives[i] = start_receive(new_probe(), crowd.connections[i]->stream, 8);
    }
    assert_completes(start_close(listener.handle), QUERN_OK);
    return crowd;
}

static void check_crowd_receives(const struct crowd *crowd) {
    for (size_t i = 0; i < crowd->count; i++)
        peer_send(crowd->connections[i], 1);
    for (size_t i = 0; i < crowd->count; i++)
        assert_transfers(crowd->receives[i], 1);
}

TEST(idle_connections_tie_up_no_libc_thread_and_starve_nothing) {
    steer_model(0);
    struct model_census before = model_census();
    struct crowd crowd = start_idle_crowd(connections_that_fit());
    print_message("%zu idle connections\n", crowd.count);
    assert_eventually(model_associations() == crowd.count);
    assert_int_equal(model_census().reads, before.reads);
    assert_int_equal(model_census().busy_workers, 0);
    assert_int_equal(model_census().workers, before.workers);

    check_round_trip(new_connection(pool()));
    assert_transfers(start_read(new_probe(), pattern_file(pool(), KIB), KIB, 0), KIB);
    check_crowd_receives(&crowd);
}

TEST(connections_beyond_the_ports_limit_are_still_served) {
    steer_model(0);
    model_set_port_limit(8);
    struct crowd crowd = start_idle_crowd(100);
    assert_eventually(model_associations() >= 7);
    assert_true(process_rests());
    check_round_trip(new_connection(pool()));
    assert_completes(start_close(crowd.connections[--crowd.count]->stream), QUERN_OK);
    check_crowd_receives(&crowd);
}

TEST(a_port_that_refuses_user_events_still_wakes) {
    steer_model(0);
    model_set_fault(FAULT_SEND_EAGAIN, 1);
    size_t before = model_faults_injected(FAULT_SEND_EAGAIN);
    start_runtime((quern_config){.workers = 1});
    assert_eventually(probe_wait(post_probe(pool())) == QUERN_OK &&
                      model_faults_injected(FAULT_SEND_EAGAIN) > before + 10);
    check_round_trip(new_connection(pool()));
}

TEST(each_direction_stays_associated_when_the_other_fires) {
    steer_model(0);
    struct connection *connection = new_connection(pool());
    struct probe *send = start_stalled_send(new_probe(), connection);
    struct probe *receive = start_receive(new_probe(), connection->stream, 8);
    settle();
    peer_send(connection, 1);
    assert_transfers(receive, 1);
    assert_true(peer_receives(connection, connection->sent));
    assert_transfers(send, STALLED_SIZE);

    receive = start_receive(new_probe(), connection->stream, 8);
    send = start_stalled_send(new_probe(), connection);
    assert_true(peer_receives(connection, connection->sent));
    assert_transfers(send, STALLED_SIZE);
    peer_send(connection, 1);
    assert_transfers(receive, 1);
}

TEST(two_handles_can_wait_on_one_foreign_descriptor) {
    steer_model(0);
    struct pair *pair = new_pair();
    struct probe *waits[2];
    for (size_t i = 0; i < COUNT_OF(waits); i++) {
        quern_handle *foreign = NULL;
        assert_ok(quern_foreign_open(pool(), pair->near, &foreign));
        waits[i] = new_probe();
        assert_ok(quern_wait_readable(&waits[i]->op, foreign, probe_done));
    }
    assert_eventually(model_associations() == COUNT_OF(waits));
    put_byte(pair->far);
    for (size_t i = 0; i < COUNT_OF(waits); i++)
        assert_completes(waits[i], QUERN_OK);
}

TEST(traffic_survives_a_fault_in_every_third_call) {
    steer_model(3);
    size_t before[FAULT_COUNT];
    for (enum model_fault fault = 0; fault < FAULT_COUNT; fault++)
        before[fault] = model_faults_injected(fault);
    bool uses_aio =
        strcmp(quern_runtime_backend(start_runtime((quern_config){.workers = 1})), "solaris") == 0;
    struct connection *connection = new_connection(pool());
    quern_handle *file = pattern_file(pool(), 4 * KIB);
    /* With a timer pending, the port is polled with a timeout. */
    start_sleep(new_probe(), pool(), NEVER_NS);
    for (size_t i = 0; i < 300; i++) {
        /* A worker that spins through the traffic is never woken, and makes no timed wait. */
        if (i % 4 == 0) {
            assert_eventually(model_port_sleepers() != 0);
            assert_completes(post_probe(pool()), QUERN_OK);
        }
        check_round_trip(connection);
        struct probe *read = start_read(new_probe(), file, KIB, i);
        assert_transfers(read, KIB);
        assert_true(is_pattern(read->data, KIB, i));
    }
    for (enum model_fault fault = uses_aio ? 0 : FAULT_ASSOCIATE_EAGAIN; fault < FAULT_COUNT;
         fault++)
        assert_true(model_faults_injected(fault) > before[fault]);
}
