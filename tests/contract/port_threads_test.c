/* The threads of a port: who is woken, and how many work at once. */
#include "connection.h"

/* A thread that takes one packet, and then keeps its slot in the given way until it is released. */
struct puller {
    quern_port *port;
    enum {
        COMPUTES,
        BLOCKS,
        SAYS_IT_BLOCKS,
        LEAVES,
        EXITS
    } then;
    uint64_t id;
    int result;
    quern_packet packet;
    struct counter started, returned, gate;
    struct thread *thread;
};

static void pull(void *argument) {
    struct puller *puller = argument;
    puller->id = quern_port_thread();
    counter_add(&puller->started);
    puller->result = quern_port_wait(puller->port, &puller->packet, 1, QUERN_FOREVER);
    if (puller->then == SAYS_IT_BLOCKS)
        quern_port_block_begin();
    else if (puller->then == LEAVES)
        quern_port_leave();
    counter_add(&puller->returned);
    /* Whoever gives up its slot goes on computing, so that the monitor cannot be the cause. */
    if (puller->then != EXITS)
        occupy_thread(&puller->gate, puller->then == BLOCKS ? BLOCKING : COMPUTING);
}

static uint64_t wake_ups(void) {
    quern_stats stats;
    assert_ok(quern_runtime_stats(runtime(), &stats));
    return stats.wake_ups;
}

static struct puller *start_puller(quern_port *port, int then) {
    struct puller *puller = NEW(struct puller);
    puller->port = port;
    puller->then = then;
    puller->thread = start_thread(pull, puller);
    assert_reaches(&puller->started, 1);
    return puller;
}

/* A thread that starts to wait counts as a wake-up. Once its workers have started, an idle runtime
 * has no others. */
static struct puller *start_waiting_puller(quern_port *port, int then) {
    assert_eventually(wake_ups() >= quern_runtime_workers(runtime()));
    uint64_t before;
    do {
        before = wake_ups();
        settle();
    } while (wake_ups() != before);
    struct puller *puller = start_puller(port, then);
    assert_eventually(wake_ups() != before);
    return puller;
}

static quern_port *limited_port(uint32_t concurrency) {
    quern_port *port = NULL;
    start_runtime((quern_config){.workers = 1});
    assert_ok(quern_port_create(runtime(), concurrency, &port));
    assert_reaches(&usage.started[QUERN_THREAD_WORKER], 1);
    assert_completes(post_probe(pool()), QUERN_OK);
    return port;
}

TEST(the_waiter_that_came_last_is_woken_first) {
    quern_port *port = limited_port(8);
    struct puller *pullers[4];
    for (size_t i = 0; i < COUNT_OF(pullers); i++)
        pullers[i] = start_waiting_puller(port, EXITS);
    for (size_t i = COUNT_OF(pullers); i-- > 0;) {
        assert_ok(quern_port_post(port, NULL, i, NULL));
        assert_reaches(&pullers[i]->returned, 1);
        assert_int_equal(pullers[i]->packet.bytes, i);
    }
}

static void pull_twice(void *argument) {
    struct puller *puller = argument;
    pull(puller);
    puller->result = quern_port_wait(puller->port, &puller->packet, 1, PATIENCE_NS);
    counter_add(&puller->returned);
}

TEST(no_more_threads_work_at_once_than_the_limit) {
    quern_port *port = limited_port(1);
    struct puller *first = NEW(struct puller);
    first->port = port;
    start_thread(pull_twice, first);
    assert_ok(quern_port_post(port, NULL, 1, NULL));
    /* Waking this thread would take a lock, on which the holder could block and lose its slot. */
    assert_eventually(counter_value(&first->returned) == 1);

    struct puller *second = start_puller(port, EXITS);
    assert_ok(quern_port_post(port, NULL, 2, NULL));
    quern_packet packet;
    assert_status(quern_port_wait(port, &packet, 1, 4 * SOON_NS), QUERN_ETIMEDOUT);
    assert_int_equal(counter_value(&second->returned), 0);

    /* The thread that holds the slot takes the packet, without waking the other. */
    counter_add(&first->gate);
    assert_reaches(&first->returned, 2);
    assert_int_equal(first->packet.bytes, 2);
    quern_port_close(port);
    assert_reaches(&second->returned, 1);
    assert_status(second->result, QUERN_ECLOSED);
}

static void check_that_the_slot_is_given_up(int how) {
    quern_port *port = limited_port(1);
    struct puller *first = start_puller(port, how);
    assert_ok(quern_port_post(port, NULL, 1, NULL));
    assert_reaches(&first->returned, 1);
    assert_ok(quern_port_post(port, NULL, 2, NULL));
    quern_packet packet;
    assert_int_equal(quern_port_wait(port, &packet, 1, PATIENCE_NS), 1);
    assert_int_equal(packet.bytes, 2);
    counter_add(&first->gate);
}

TEST(a_thread_that_blocks_gives_up_its_slot) {
    check_that_the_slot_is_given_up(BLOCKS);
}

TEST(a_thread_that_says_it_blocks_gives_up_its_slot) {
    check_that_the_slot_is_given_up(SAYS_IT_BLOCKS);
}

TEST(a_thread_that_leaves_gives_up_its_slot) {
    check_that_the_slot_is_given_up(LEAVES);
}

TEST(a_thread_that_exits_gives_up_its_slot) {
    check_that_the_slot_is_given_up(EXITS);
}

TEST(a_thread_that_waits_on_another_port_gives_up_its_slot) {
    quern_port *port = limited_port(1);
    quern_packet packet;
    assert_ok(quern_port_post(port, NULL, 1, NULL));
    assert_int_equal(quern_port_wait(port, &packet, 1, 0), 1);
    assert_ok(quern_port_post(port, NULL, 2, NULL));
    assert_status(quern_port_wait(new_port(), &packet, 1, 0), QUERN_ETIMEDOUT);
    struct puller *other = start_puller(port, EXITS);
    for (uint64_t end_ns = quern_now() + PATIENCE_NS; counter_value(&other->returned) == 0;)
        assert_true(quern_now() < end_ns);
    assert_int_equal(other->packet.bytes, 2);
}

TEST(a_thread_may_outlive_its_port_and_runtime) {
    struct puller *puller = start_puller(limited_port(1), BLOCKS);
    assert_ok(quern_port_post(puller->port, NULL, 1, NULL));
    assert_reaches(&puller->returned, 1);
    assert_ok(end_runtime(runtime(), 0, PATIENCE_NS, NULL));
    counter_add(&puller->gate);
    join_thread(puller->thread);
}

TEST(a_runtime_may_end_while_one_of_two_members_seems_blocked) {
    quern_port *port = limited_port(1);
    assert_true(quern_port_thread() != 0); /* The older member is the first to be removed. */
    struct puller *puller = start_puller(port, BLOCKS);
    assert_ok(quern_port_post(port, NULL, 1, NULL));
    assert_reaches(&puller->returned, 1);
    assert_ok(quern_port_post(port, NULL, 2, NULL));
    quern_packet packet;
    assert_int_equal(quern_port_wait(port, &packet, 1, PATIENCE_NS), 1);
    assert_ok(end_runtime(runtime(), 0, PATIENCE_NS, NULL));
    counter_add(&puller->gate);
    join_thread(puller->thread);
}

TEST(an_interruption_ends_one_wait_of_one_thread) {
    quern_port *port = limited_port(4);
    struct puller *target = start_puller(port, EXITS), *bystander = start_puller(port, EXITS);
    assert_ok(quern_port_interrupt(port, target->id));
    join_thread(target->thread);
    assert_status(target->result, QUERN_EAGAIN);
    assert_status(quern_port_interrupt(port, target->id), QUERN_ESRCH);

    quern_packet packet;
    assert_ok(quern_port_interrupt(port, quern_port_thread()));
    assert_status(quern_port_wait(port, &packet, 1, PATIENCE_NS), QUERN_EAGAIN);
    assert_status(quern_port_wait(port, &packet, 1, 0), QUERN_ETIMEDOUT);
    assert_int_equal(counter_value(&bystander->returned), 0);
    quern_port_close(port);
    join_thread(bystander->thread);
}

struct emitter {
    quern_task task;
    quern_port *port;
};

static void emit_three(quern_task *task) {
    for (size_t i = 0; i < 3; i++)
        quern_port_emit(QUERN_CONTAINER_OF(task, struct emitter, task)->port, NULL, i, NULL);
}

TEST(emitted_packets_fill_the_running_wait_and_then_the_queue) {
    struct emitter *emitter = NEW(struct emitter);
    emitter->port = new_port();
    assert_ok(quern_post(&emitter->task, quern_port_executor(emitter->port), emit_three));
    quern_packet packets[4];
    assert_int_equal(quern_port_wait(emitter->port, packets, 2, 0), 2);
    assert_int_equal(quern_port_wait(emitter->port, packets + 2, 2, 0), 1);
    for (size_t i = 0; i < 3; i++)
        assert_int_equal(packets[i].bytes, i);
}

enum {
    CROWD = 4,
    CROWD_PACKETS = 4000
};

struct crowd {
    quern_port *port;
    struct counter taken;
    atomic_uint seen[CROWD_PACKETS];
};

static void pull_in_crowd(void *argument) {
    struct crowd *crowd = argument;
    uint64_t random = random_seed(this_thread());
    quern_packet packets[3];
    for (int count = 0; count != QUERN_ECLOSED;) {
        uint64_t timeout_ns =
            random_below(&random, 2) ? QUERN_FOREVER : random_below(&random, 9000);
        count =
            quern_port_wait(crowd->port, packets, 1 + (int)random_below(&random, 3), timeout_ns);
        for (int i = 0; i < count; i++) {
            atomic_fetch_add(&crowd->seen[packets[i].bytes], 1);
            counter_add(&crowd->taken);
        }
        if (random_below(&random, 8) == 0) {
            quern_port_block_begin();
            quern_port_block_end();
        } else if (random_below(&random, 8) == 0) {
            quern_port_leave();
        }
    }
}

TEST(every_packet_reaches_one_of_a_crowd_that_comes_and_goes) {
    struct crowd *crowd = NEW(struct crowd);
    crowd->port = limited_port(2);
    struct thread *threads[CROWD];
    for (size_t i = 0; i < CROWD; i++)
        threads[i] = start_thread(pull_in_crowd, crowd);
    uint64_t random = random_seed(0);
    for (size_t i = 0; i < CROWD_PACKETS; i++) {
        assert_ok(quern_port_post(crowd->port, NULL, i, NULL));
        if (random_below(&random, 16) == 0)
            assert_reaches(&crowd->taken, i + 1);
    }
    assert_reaches(&crowd->taken, CROWD_PACKETS);
    quern_port_close(crowd->port);
    for (size_t i = 0; i < CROWD; i++)
        join_thread(threads[i]);
    for (size_t i = 0; i < CROWD_PACKETS; i++)
        assert_int_equal(atomic_load(&crowd->seen[i]), 1);
}
