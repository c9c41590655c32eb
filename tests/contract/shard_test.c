/* With many workers, events and alarms are divided among shards. A program must not notice. */
#include "connection.h"

enum {
    WORKERS = 13,
    CONNECTIONS = 40,
    TIMERS = 40
};

static void check_traffic_and_sleeps(struct connection **connections) {
    for (size_t i = 0; i < CONNECTIONS; i++) {
        struct probe *receive = start_receive(new_probe(), connections[i]->stream, 8);
        struct probe *sleep = start_sleep(new_probe(), pool(), i * 20 * QUERN_MICROSECOND);
        peer_send(connections[i], 1);
        assert_transfers(receive, 1);
        assert_completes(sleep, QUERN_OK);
    }
}

static struct connection **connect_many(void) {
    struct connection **connections = NEW_ARRAY(struct connection *, CONNECTIONS);
    struct listener listener = listen_on(pool(), NULL);
    for (size_t i = 0; i < CONNECTIONS; i++)
        connections[i] = accept_peer(&listener, pool());
    return connections;
}

TEST(idle_workers_wake_for_the_events_and_alarms_of_every_shard) {
    start_runtime((quern_config){.workers = WORKERS});
    struct connection **connections = connect_many();
    check_traffic_and_sleeps(connections);
    assert_true(process_rests());
    check_traffic_and_sleeps(connections);
}

TEST(no_shard_waits_for_its_own_stuck_workers) {
    start_runtime((quern_config){.workers = WORKERS});
    struct connection **connections = connect_many();
    for (int held = 1; held <= WORKERS; held++) {
        hold_thread(pool(), BLOCKING);
        if (held >= WORKERS - 1)
            check_traffic_and_sleeps(connections);
    }
}

static void fire_probe(quern_timer *timer, void *probe) {
    quern_timer_destroy(timer);
    probe_run(&((struct probe *)probe)->task);
}

TEST(a_strands_timers_fire_in_order_when_they_come_due_together) {
    start_runtime((quern_config){.workers = WORKERS});
    quern_executor *strand = new_strand(pool());
    struct probe *probes[TIMERS];
    /* Earliest first, so that the order holds however slowly they are started. */
    uint64_t first_ns = quern_now() + SOON_NS;
    for (size_t i = 0; i < TIMERS; i++) {
        quern_timer *timer;
        assert_ok(quern_timer_create(strand, fire_probe, probes[i] = new_probe(), &timer));
        assert_ok(quern_timer_start_at(timer, first_ns + 2 * i * QUERN_MICROSECOND, 0));
    }
    for (size_t i = 0; i < TIMERS; i++) {
        assert_completes(probes[i], QUERN_OK);
        assert_true(i == 0 || probes[i - 1]->order < probes[i]->order);
    }
}
