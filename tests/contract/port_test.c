/* Ports: completions that the program's own threads pull. */
#include "connection.h"

static quern_packet next_packet(quern_port *port) {
    quern_packet packet;
    uint64_t deadline_ns = quern_now() + PATIENCE_NS;
    int count;
    do
        count = quern_port_wait(port, &packet, 1, PATIENCE_NS);
    while (count == 0 && quern_now() < deadline_ns);
    assert_int_equal(count, 1);
    return packet;
}

static void pull_until_done(quern_port *port, struct probe *probe) {
    quern_packet packet;
    while (counter_value(&probe->completions) == 0)
        assert_int_equal(quern_port_wait(port, &packet, 1, PATIENCE_NS), 0);
    assert_int_equal(probe->thread, this_thread());
}

TEST(posted_packets_come_out_in_order_up_to_the_capacity) {
    quern_port *port = new_port();
    assert_ptr_equal(quern_executor_runtime(quern_port_executor(port)), runtime());
    char *keys = scratch(10);
    for (size_t i = 0; i < 5; i++)
        assert_ok(quern_port_post(port, keys + i, i, keys + 5 + i));
    quern_packet packets[8];
    assert_int_equal(quern_port_wait(port, packets, 3, 0), 3);
    assert_int_equal(quern_port_wait(port, packets + 3, 5, QUERN_FOREVER), 2);
    for (size_t i = 0; i < 5; i++) {
        assert_null(packets[i].op);
        assert_ptr_equal(packets[i].key, keys + i);
        assert_int_equal(packets[i].bytes, i);
        assert_ptr_equal(packets[i].pointer, keys + 5 + i);
    }
    quern_port_destroy(port);
}

TEST(a_wait_on_an_empty_port_times_out_and_not_early) {
    quern_port *port = new_port();
    quern_packet packet;
    assert_status(quern_port_wait(port, &packet, 1, 0), QUERN_ETIMEDOUT);
    uint64_t started_ns = quern_now();
    assert_status(quern_port_wait(port, &packet, 1, SOON_NS), QUERN_ETIMEDOUT);
    assert_true(quern_now() - started_ns >= SOON_NS);
}

TEST(bad_arguments_to_a_port_are_refused) {
    quern_port *port = new_port();
    quern_packet packet;
    assert_status(quern_port_wait(port, &packet, 0, 0), QUERN_EINVAL);
    assert_status(quern_port_wait(port, &packet, -1, 0), QUERN_EINVAL);
    assert_status(quern_port_create(NULL, 0, &port), QUERN_EINVAL);
    assert_status(quern_port_create(runtime(), 0, NULL), QUERN_EINVAL);
    quern_port_destroy(NULL);
}

TEST(packets_past_the_limit_are_refused_until_there_is_room) {
    start_runtime((quern_config){.port_packet_limit = 2});
    quern_port *port = new_port();
    assert_ok(quern_port_post(port, NULL, 1, NULL));
    assert_ok(quern_port_post(port, NULL, 2, NULL));
    assert_status(quern_port_post(port, NULL, 3, NULL), QUERN_ENOBUFS);
    assert_int_equal(next_packet(port).bytes, 1);
    assert_ok(quern_port_post(port, NULL, 4, NULL));
    assert_int_equal(next_packet(port).bytes, 2);
    assert_int_equal(next_packet(port).bytes, 4);
}

static void fire_probe(quern_timer *timer, void *context) {
    (void)timer;
    probe_run(&((struct probe *)context)->task);
}

TEST(callbacks_on_a_port_run_in_order_on_the_thread_that_waits) {
    quern_port *port = new_port();
    quern_executor *executor = quern_port_executor(port);
    struct probe *first = post_probe(executor), *second = post_probe(executor);
    struct probe *stranded = post_probe(new_strand(executor));
    struct probe *sleep = start_sleep(new_probe(), executor, 1), *fired = new_probe();
    quern_timer *timer;
    assert_ok(quern_timer_create(executor, fire_probe, fired, &timer));
    assert_ok(quern_timer_start(timer, 1, 0));
    assert_pending(first);
    struct probe *probes[] = {first, second, stranded, sleep, fired};
    for (size_t i = 0; i < COUNT_OF(probes); i++)
        pull_until_done(port, probes[i]);
    assert_true(first->order < second->order);
}

TEST(an_operation_without_a_callback_is_a_packet_keyed_by_its_handle) {
    quern_port *port = new_port();
    struct connection *connection = new_connection(quern_port_executor(port));
    assert_null(quern_handle_context(connection->stream));
    quern_handle_set_context(connection->stream, connection);
    assert_ptr_equal(quern_handle_context(connection->stream), connection);
    quern_op *op = NEW(quern_op);
    assert_ok(quern_receive(op, connection->stream, scratch(16), 16, NULL));
    peer_send(connection, 3);
    quern_packet packet = next_packet(port);
    assert_ptr_equal(packet.op, op);
    assert_ptr_equal(packet.pointer, op);
    assert_ptr_equal(packet.key, connection);
    assert_int_equal(packet.bytes, 3);
    assert_ok(op->status);

    assert_ok(quern_close(op, connection->stream, NULL));
    packet = next_packet(port);
    assert_ptr_equal(packet.op, op);
    assert_ptr_equal(packet.key, connection);
}

TEST(a_packet_without_a_handle_or_sent_elsewhere_is_keyed_by_its_operation) {
    quern_port *port = new_port();
    quern_op *op = NEW(quern_op);
    op->context = scratch(1);
    assert_ok(quern_sleep(op, quern_port_executor(port), 1, NULL));
    assert_ptr_equal(next_packet(port).key, op->context);

    struct connection *connection = new_connection(pool());
    quern_handle_set_context(connection->stream, connection);
    assert_ok(quern_op_set_executor(op, quern_port_executor(port)));
    assert_ok(quern_send(op, connection->stream, "x", 1, NULL));
    assert_ptr_equal(next_packet(port).key, op->context);
}

TEST(packets_of_one_stream_keep_their_order) {
    quern_port *port = new_port();
    struct connection *connection = new_connection(quern_port_executor(port));
    quern_op *ops = NEW_ARRAY(quern_op, 100);
    for (size_t i = 0; i < 100; i++)
        assert_ok(quern_send(&ops[i], connection->stream, pattern_at(i), 1, NULL));
    for (size_t i = 0; i < 100; i++)
        assert_ptr_equal(next_packet(port).op, &ops[i]);
    assert_true(peer_receives(connection, 100));
}

TEST(two_ports_never_see_each_others_completions) {
    quern_port *ports[] = {new_port(), new_port()};
    struct connection *connection = new_connection(quern_port_executor(ports[0]));
    quern_op *op = NEW(quern_op);
    assert_ok(quern_receive(op, connection->stream, scratch(1), 1, NULL));
    peer_send(connection, 1);
    quern_packet packet;
    assert_status(quern_port_wait(ports[1], &packet, 1, 2 * SOON_NS), QUERN_ETIMEDOUT);
    assert_ptr_equal(next_packet(ports[0]).op, op);
}

TEST(a_thread_that_waits_on_a_port_runs_no_work_of_the_pool) {
    quern_port *port = new_port();
    struct probe *sleeps[20];
    for (size_t i = 0; i < COUNT_OF(sleeps); i++)
        sleeps[i] = start_sleep(new_probe(), pool(), i * SOON_NS / COUNT_OF(sleeps));
    quern_packet packet;
    assert_status(quern_port_wait(port, &packet, 1, 2 * SOON_NS), QUERN_ETIMEDOUT);
    for (size_t i = 0; i < COUNT_OF(sleeps); i++) {
        assert_completes(sleeps[i], QUERN_OK);
        assert_int_not_equal(sleeps[i]->thread, this_thread());
    }
}

enum {
    PACKETS = 5000,
    PULLERS = 3
};

struct pullers {
    quern_port *port;
    struct counter taken, closed;
    atomic_uint seen[PACKETS];
};

static void pull(void *argument) {
    struct pullers *pullers = argument;
    quern_packet packets[4];
    int count;
    while ((count = quern_port_wait(pullers->port, packets, 4, 2 * PATIENCE_NS)) >= 0) {
        for (int i = 0; i < count; i++) {
            atomic_fetch_add(&pullers->seen[packets[i].bytes], 1);
            counter_add(&pullers->taken);
        }
    }
    if (count == QUERN_ECLOSED)
        counter_add(&pullers->closed);
}

TEST(threads_that_share_a_port_get_each_packet_once_and_all_see_it_close) {
    struct pullers *pullers = NEW(struct pullers);
    pullers->port = new_port();
    for (int i = 0; i < PULLERS; i++)
        start_thread(pull, pullers);
    for (size_t i = 0; i < PACKETS; i++)
        assert_ok(quern_port_post(pullers->port, NULL, i, NULL));
    assert_reaches(&pullers->taken, PACKETS);
    quern_port_close(pullers->port);
    assert_reaches(&pullers->closed, PULLERS);
    for (size_t i = 0; i < PACKETS; i++)
        assert_int_equal(atomic_load(&pullers->seen[i]), 1);
}

TEST(a_closed_port_refuses_packets_and_passes_callbacks_to_the_pool) {
    quern_port *port = new_port();
    struct connection *connection = new_connection(quern_port_executor(port));
    struct probe *queued = post_probe(quern_port_executor(port));
    assert_ok(quern_port_post(port, NULL, 0, NULL));
    quern_port_close(port);
    quern_port_close(port);
    quern_packet packet;
    assert_status(quern_port_wait(port, &packet, 1, QUERN_FOREVER), QUERN_ECLOSED);
    assert_status(quern_port_post(port, NULL, 0, NULL), QUERN_ECLOSED);
    assert_completes(queued, QUERN_OK);
    assert_completes(post_probe(quern_port_executor(port)), QUERN_OK);
    quern_port_destroy(port);
    check_round_trip(connection);
}

TEST(a_closed_port_closes_the_connections_in_its_dropped_packets) {
    quern_port *port = new_port();
    struct listener listener = listen_on(quern_port_executor(port), NULL);
    quern_port_close(port);
    assert_ok(quern_accept(NEW(quern_op), listener.handle, NULL, NULL));
    assert_int_not_equal(peer_receive_to_end(connect_peer(&listener)), OS_FAILED);
}

/* A stream may hold two buffers here, so the receives would stall if these were kept. */
TEST(a_closed_port_releases_the_buffers_in_its_dropped_packets) {
    enum {
        DROPPED = 4,
        SIZE = 100
    };
    start_runtime((quern_config){.buffer_size = SIZE, .buffer_limit = 8});
    quern_port *port = new_port();
    struct connection *connection = new_connection(quern_port_executor(port));
    quern_port_close(port);
    for (int i = 0; i < DROPPED; i++)
        assert_ok(quern_receive_pooled(NEW(quern_op), connection->stream, NULL));
    struct probe *behind = start_receive(new_probe(), connection->stream, 1);
    peer_send(connection, DROPPED * SIZE + 1);
    assert_transfers(behind, 1);
}

static void wait_once(void *argument) {
    struct probe *probe = argument;
    quern_packet packet;
    probe->op.status = quern_port_wait(probe->op.context, &packet, 1, PATIENCE_NS);
    probe_done(&probe->op);
}

TEST(a_port_may_be_destroyed_while_a_thread_is_inside_its_wait) {
    quern_port *port = new_port();
    struct probe *wait = new_probe();
    wait->op.context = port;
    start_thread(wait_once, wait);
    /* Only a callback that the wait runs can prove that the thread is inside it. */
    struct hold *inside = hold_thread(quern_port_executor(port), BLOCKING);
    struct probe *queued = post_probe(quern_port_executor(port));
    quern_port_destroy(port);
    release_hold(inside);
    int status = probe_wait(wait);
    assert_true(status == 0 || status == QUERN_ECLOSED);
    assert_completes(queued, QUERN_OK);
}

struct item {
    quern_op op;
    quern_task task;
    quern_port *port;
};

static void emit_item(quern_task *task) {
    struct item *item = QUERN_CONTAINER_OF(task, struct item, task);
    quern_port_emit(item->port, NULL, 0, item);
}

TEST(packets_operations_and_tasks_keep_their_order_however_they_are_mixed_and_taken) {
    enum {
        ITEMS = 5000,
        MOST_TAKEN = 40
    };
    uint64_t random = random_seed(0);
    quern_port *port = new_port();
    quern_executor *executor = quern_port_executor(port);
    quern_semaphore *semaphore;
    assert_ok(quern_semaphore_create(runtime(), ITEMS, &semaphore));
    struct item *items = NEW_ARRAY(struct item, ITEMS);
    for (size_t added = 0, taken = 0; taken < ITEMS;) {
        size_t sort = random_below(&random, 3);
        for (size_t left = 1 + random_below(&random, 50); left > 0 && added < ITEMS; left--) {
            struct item *item = &items[added++];
            item->port = port;
            assert_ok(sort == 0 ? quern_port_post(port, NULL, 0, item)
                      : sort == 1
                          ? quern_post(&item->task, executor, emit_item)
                          : quern_semaphore_acquire(&item->op, semaphore, 1, executor, NULL));
        }
        quern_packet packets[MOST_TAKEN];
        size_t capacity = 1 + random_below(&random, MOST_TAKEN);
        size_t expected = added - taken < capacity ? added - taken : capacity;
        assert_int_equal(quern_port_wait(port, packets, (int)capacity, PATIENCE_NS), expected);
        for (size_t i = 0; i < expected; i++)
            assert_ptr_equal(packets[i].pointer, &items[taken++]);
    }
    quern_semaphore_destroy(semaphore);
}
