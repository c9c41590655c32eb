/* Channels. */
#include "harness.h"

static quern_channel *new_channel(size_t capacity) {
    quern_channel *channel = NULL;
    assert_ok(quern_channel_create(runtime(), sizeof(int), capacity, &channel));
    return channel;
}

static struct probe *send_item(struct probe *probe, quern_channel *channel, int item) {
    probe->data = memcpy(scratch(sizeof item), &item, sizeof item);
    assert_ok(quern_channel_send(&probe->op, channel, probe->data, pool(), probe_done));
    return probe;
}

static struct probe *receive_item(struct probe *probe, quern_channel *channel) {
    probe->data = scratch(sizeof(int));
    assert_ok(quern_channel_receive(&probe->op, channel, probe->data, pool(), probe_done));
    return probe;
}

static int item_of(struct probe *probe) {
    int item;
    assert_transfers(probe, sizeof item);
    memcpy(&item, probe->data, sizeof item);
    return item;
}

TEST(items_and_waiting_senders_keep_their_order) {
    for (size_t capacity = 0; capacity < 4; capacity++) {
        quern_channel *channel = new_channel(capacity);
        struct probe *sends[7];
        for (int i = 0; i < 7; i++)
            sends[i] = send_item(new_probe(), channel, i);
        assert_pending(sends[capacity]);
        assert_status(quern_channel_try_send(channel, &(int){9}), QUERN_EAGAIN);
        for (int i = 0; i < 7; i++) {
            assert_int_equal(item_of(receive_item(new_probe(), channel)), i);
            assert_transfers(sends[i], sizeof(int));
        }
        assert_status(quern_channel_try_receive(channel, &(int){0}), QUERN_EAGAIN);
        quern_channel_destroy(channel);
    }
}

TEST(waiting_receivers_are_served_in_order) {
    quern_channel *channel = new_channel(0);
    struct probe *receives[5];
    for (int i = 0; i < 5; i++)
        receives[i] = receive_item(new_probe(), channel);
    for (int i = 0; i < 5; i++) {
        assert_ok(quern_channel_try_send(channel, &i));
        assert_int_equal(item_of(receives[i]), i);
    }
    quern_channel_destroy(channel);
}

TEST(a_channel_wait_that_is_cancelled_or_times_out_moves_no_item) {
    quern_channel *channel = new_channel(1);
    struct probe *cancelled = receive_item(ticketed_probe(), channel);
    assert_completes(receive_item(timed_probe(SOON_NS), channel), QUERN_ETIMEDOUT);
    quern_cancel(cancelled->ticket);
    assert_completes(cancelled, QUERN_ECANCELED);

    assert_ok(quern_channel_try_send(channel, &(int){1}));
    cancelled = send_item(ticketed_probe(), channel, 2);
    struct probe *late = send_item(timed_probe(SOON_NS), channel, 3);
    send_item(new_probe(), channel, 4);
    assert_completes(late, QUERN_ETIMEDOUT);
    quern_cancel(cancelled->ticket);
    assert_completes(cancelled, QUERN_ECANCELED);
    assert_int_equal(cancelled->op.bytes, 0);
    assert_int_equal(item_of(receive_item(new_probe(), channel)), 1);
    assert_int_equal(item_of(receive_item(new_probe(), channel)), 4);
    quern_channel_destroy(channel);
}

TEST(a_closed_channel_refuses_sends_and_gives_up_what_it_holds) {
    quern_channel *channel = new_channel(1);
    assert_ok(quern_channel_try_send(channel, &(int){1}));
    struct probe *waiting = send_item(new_probe(), channel, 2);
    quern_channel_close(channel);
    quern_channel_close(channel);
    assert_completes(waiting, QUERN_ECLOSED);
    assert_completes(send_item(new_probe(), channel, 3), QUERN_ECLOSED);
    assert_int_equal(item_of(receive_item(new_probe(), channel)), 1);
    assert_completes(receive_item(new_probe(), channel), QUERN_ECLOSED);
    assert_status(quern_channel_try_send(channel, &(int){4}), QUERN_ECLOSED);
    assert_status(quern_channel_try_receive(channel, &(int){0}), QUERN_ECLOSED);
    quern_channel_destroy(channel);
}

TEST(destroying_a_channel_ends_its_waits_and_a_late_cancel_is_harmless) {
    quern_channel *channel = new_channel(1);
    struct probe *waiting = receive_item(ticketed_probe(), channel);
    quern_channel_destroy(channel);
    quern_cancel(waiting->ticket);
    assert_completes(waiting, QUERN_ECLOSED);
}

static void destroy_channel(quern_op *op) {
    quern_channel_destroy(op->context);
    probe_done(op);
}

TEST(shutdown_cancels_a_channel_wait) {
    struct probe *probe = new_probe();
    probe->op.context = new_channel(1);
    assert_ok(
        quern_channel_receive(&probe->op, probe->op.context, NEW(int), pool(), destroy_channel));
    assert_ok(end_runtime(runtime(), 0, PATIENCE_NS, NULL));
    assert_completes(probe, QUERN_ECANCELED);
}

static quern_executor *late_pool;

static void send_and_destroy(quern_op *op) {
    struct probe *send = op->context;
    quern_channel *channel = send->op.context;
    quern_channel_send(&send->op, channel, send->data, late_pool, probe_done);
    quern_channel_destroy(channel);
    probe_done(op);
}

TEST(once_shutdown_cancels_even_a_send_that_has_room_is_refused) {
    struct probe *sleep = new_probe(), *send = new_probe();
    late_pool = pool();
    sleep->op.context = send;
    send->op.context = new_channel(1);
    send->data = scratch(sizeof(int));
    assert_ok(quern_sleep(&sleep->op, pool(), NEVER_NS, send_and_destroy));
    assert_ok(end_runtime(runtime(), 0, PATIENCE_NS, NULL));
    assert_completes(send, QUERN_ECANCELED);
}

TEST(misuse_of_a_channel_is_refused) {
    quern_channel *channel = new_channel(1), *none;
    quern_op *op = &new_probe()->op;
    assert_status(quern_channel_create(runtime(), 0, 1, &none), QUERN_EINVAL);
    assert_status(quern_channel_create(NULL, 1, 1, &none), QUERN_EINVAL);
    assert_status(quern_channel_create(runtime(), 4, SIZE_MAX / 2, &none), QUERN_ENOMEM);
    assert_status(quern_channel_send(op, NULL, op, pool(), probe_done), QUERN_EINVAL);
    assert_status(quern_channel_receive(op, channel, NULL, pool(), probe_done), QUERN_EINVAL);
    quern_executor *foreign = quern_pool(start_runtime((quern_config){0}));
    assert_status(quern_channel_send(op, channel, op, foreign, probe_done), QUERN_EINVAL);
    assert_status(quern_channel_try_send(channel, NULL), QUERN_EINVAL);
    quern_channel_destroy(channel);
    quern_channel_destroy(NULL);
}

enum {
    PARTIES = 3,
    ITEMS = 300
};

/* A thread that sends or receives, and often gives up a wait by a cancel or a deadline. */
struct party {
    struct probe probe;
    quern_channel *channel;
    quern_executor *executor;
    uint64_t random;
    size_t starts;
    int first, item, count;
    int received[PARTIES * ITEMS];
};

static void count_completion(quern_op *op) {
    counter_add(&QUERN_CONTAINER_OF(op, struct probe, op)->completions);
}

static int exchange(struct party *party, bool sending) {
    quern_op *op = &party->probe.op;
    size_t way = random_below(&party->random, 4);
    if (way == 0)
        return sending ? quern_channel_try_send(party->channel, &party->item)
                       : quern_channel_try_receive(party->channel, &party->item);
    quern_op_set_ticket(op, &party->probe.ticket);
    if (way == 1)
        quern_op_set_timeout(op, random_below(&party->random, 20000));
    if (sending)
        quern_channel_send(op, party->channel, &party->item, party->executor, count_completion);
    else
        quern_channel_receive(op, party->channel, &party->item, party->executor, count_completion);
    if (way == 2)
        quern_cancel(party->probe.ticket);
    return counter_wait(&party->probe.completions, ++party->starts) ? op->status : QUERN_ECLOSED;
}

static void produce(void *argument) {
    struct party *party = argument;
    for (int status = 0; party->count < ITEMS && status != QUERN_ECLOSED;) {
        party->item = party->first + party->count;
        status = exchange(party, true);
        party->count += status == QUERN_OK;
    }
}

static void consume(void *argument) {
    struct party *party = argument;
    for (int status; (status = exchange(party, false)) != QUERN_ECLOSED;)
        if (status == QUERN_OK && party->count < PARTIES * ITEMS)
            party->received[party->count++] = party->item;
}

TEST(many_threads_pass_each_item_once_and_in_order) {
    for (unsigned capacity = 0; capacity <= 3; capacity += 3) {
        quern_channel *channel = new_channel(capacity);
        struct party *parties = NEW_ARRAY(struct party, 2 * PARTIES);
        struct thread *threads[2 * PARTIES];
        for (unsigned i = 0; i < 2 * PARTIES; i++) {
            parties[i].channel = channel;
            parties[i].executor = pool();
            parties[i].random = random_seed(10 * capacity + i);
            parties[i].first = (int)i * ITEMS;
            threads[i] = start_thread(i < PARTIES ? produce : consume, &parties[i]);
        }
        for (size_t i = 0; i < 2 * PARTIES; i++) {
            if (i == PARTIES)
                quern_channel_close(channel);
            join_thread(threads[i]);
        }
        int times[PARTIES * ITEMS] = {0};
        for (struct party *party = parties + PARTIES; party < parties + 2 * PARTIES; party++) {
            int least[PARTIES] = {0};
            for (int i = 0; i < party->count; i++) {
                int item = party->received[i];
                assert_in_range(item, least[item / ITEMS], PARTIES * ITEMS - 1);
                least[item / ITEMS] = item;
                times[item]++;
            }
        }
        for (size_t i = 0; i < COUNT_OF(times); i++)
            assert_int_equal(times[i], 1);
        quern_channel_destroy(channel);
    }
}
