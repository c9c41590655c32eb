/* Strands, and the handles and timers that share them. */
#include "connection.h"

enum {
    PRODUCERS = 3,
    ITEMS = 2000
};

struct line {
    quern_executor *strand;
    struct overlap overlap;
    /* Plain on purpose: the strand alone guards them. */
    size_t total, out_of_order;
    struct counter finished;
    struct producer {
        struct line *line;
        size_t next;
        struct item {
            quern_task task;
            struct producer *producer;
        } items[ITEMS];
    } producers[PRODUCERS];
};

static void run_item(quern_task *task) {
    struct item *item = QUERN_CONTAINER_OF(task, struct item, task);
    struct producer *producer = item->producer;
    struct line *line = producer->line;
    overlap_enter(&line->overlap);
    line->out_of_order += item != &producer->items[producer->next++];
    bool last = ++line->total == PRODUCERS * ITEMS;
    overlap_leave(&line->overlap);
    if (last)
        counter_add(&line->finished);
}

static void produce(void *argument) {
    struct producer *producer = argument;
    for (size_t i = 0; i < ITEMS; i++) {
        producer->items[i].producer = producer;
        quern_post(&producer->items[i].task, producer->line->strand, run_item);
    }
}

TEST(a_strand_runs_tasks_one_at_a_time_in_the_order_posted) {
    start_runtime((quern_config){.workers = 4});
    quern_executor *targets[] = {pool(), quern_blocking_pool(runtime())};
    for (size_t target = 0; target < COUNT_OF(targets); target++) {
        struct line *line = NEW(struct line);
        line->strand = new_strand(targets[target]);
        for (size_t i = 0; i < PRODUCERS; i++)
            line->producers[i].line = line;
        for (size_t i = 1; i < PRODUCERS; i++)
            start_thread(produce, &line->producers[i]);
        run_on(pool(), produce, &line->producers[0]);
        assert_reaches(&line->finished, 1);
        assert_int_equal(line->out_of_order, 0);
        assert_int_equal(atomic_load(&line->overlap.seen), 0);
    }
}

TEST(a_strand_runs_on_its_target) {
    struct probe *probe = post_probe(new_strand(quern_blocking_pool(runtime())));
    assert_completes(probe, QUERN_OK);
    assert_int_equal(probe->role, QUERN_THREAD_BLOCKING);
}

TEST(a_strand_cannot_target_a_strand) {
    quern_executor *nested;
    assert_status(quern_strand_create(new_strand(pool()), &nested), QUERN_EINVAL);
}

TEST(a_released_strand_still_runs_its_queued_and_pending_work) {
    quern_executor *strand = new_strand(pool());
    struct hold *hold = hold_thread(strand, BLOCKING);
    struct probe *task = post_probe(strand),
                 *sleep = start_sleep(ticketed_probe(), strand, NEVER_NS);
    struct connection *connection = new_connection(strand);
    quern_executor_release(strand);
    release_hold(hold);
    assert_completes(task, QUERN_OK);
    check_round_trip(connection);
    assert_completes(start_close(connection->stream), QUERN_OK);
    quern_cancel(sleep->ticket);
    assert_completes(sleep, QUERN_ECANCELED);
}

TEST(a_blocked_callback_holds_up_its_own_stream_and_no_other) {
    struct listener listener = listen_on(pool(), NULL);
    struct connection *held = accept_peer(&listener, NULL), *other = accept_peer(&listener, NULL);
    struct hold *hold = hold_thread(quern_handle_executor(held->stream), BLOCKING);
    struct probe *receive = start_receive(new_probe(), held->stream, 1);
    struct probe *send = start_send(new_probe(), held, 1);
    peer_send(held, 1);
    check_round_trip(other);
    check_round_trip(accept_peer(&listener, NULL));
    assert_pending(receive);
    assert_pending(send);
    release_hold(hold);
    assert_transfers(receive, 1);
    assert_transfers(send, 1);
}

TEST(a_stream_accepted_onto_no_executor_does_not_share_its_listeners_strand) {
    quern_executor *strand = new_strand(pool());
    struct listener listener = listen_on(strand, NULL);
    struct connection *connection = accept_peer(&listener, NULL);
    hold_thread(strand, BLOCKING);
    check_round_trip(connection);
}

TEST(everything_that_shares_a_strand_waits_for_it) {
    quern_executor *strand = new_strand(pool());
    struct listener listener = listen_on(strand, NULL);
    struct connection *connection = accept_peer(&listener, strand);
    quern_handle *file = pattern_file(strand, KIB);
    assert_ptr_equal(quern_handle_executor(listener.handle), strand);
    assert_ptr_equal(quern_handle_executor(connection->stream), strand);
    assert_ptr_equal(quern_handle_executor(file), strand);

    struct hold *hold = hold_thread(strand, BLOCKING);
    struct probe *connect = new_probe();
    assert_ok(quern_connect(&connect->op, strand, &listener.address, NULL, probe_done));
    struct probe *probes[] = {connect,
                              start_accept(new_probe(), listener.handle),
                              start_send(new_probe(), connection, 1),
                              start_read(new_probe(), file, KIB, 0),
                              start_sleep(new_probe(), strand, 0),
                              post_probe(strand)};
    settle();
    release_hold(hold);
    for (size_t i = 0; i < COUNT_OF(probes); i++) {
        assert_completes(probes[i], QUERN_OK);
        assert_true(probes[i]->order > hold->probe.order);
    }
    assert_ptr_equal(quern_handle_executor(connect->op.opened), strand);
}

enum {
    DUPLEX_BYTES = 3000
};

struct duplex {
    struct connection *connection;
    quern_op send, receive;
    char byte;
    struct overlap overlap;
    size_t callbacks, sent, received;
    struct counter finished;
};

static void on_duplex_byte(quern_op *op) {
    struct duplex *duplex = op->context;
    quern_handle *stream = duplex->connection->stream;
    overlap_enter(&duplex->overlap);
    duplex->callbacks++;
    bool sending = op == &duplex->send;
    bool more = op->status == 0 && ++*(sending ? &duplex->sent : &duplex->received) < DUPLEX_BYTES;
    if (more && sending)
        quern_send(op, stream, pattern_at(duplex->sent), 1, on_duplex_byte);
    else if (more)
        quern_receive(op, stream, &duplex->byte, 1, on_duplex_byte);
    overlap_leave(&duplex->overlap);
    if (!more)
        counter_add(&duplex->finished);
}

TEST(send_and_receive_callbacks_of_one_stream_never_overlap) {
    start_runtime((quern_config){.workers = 4});
    struct duplex *duplex = NEW(struct duplex);
    duplex->connection = new_connection(pool());
    duplex->send.context = duplex->receive.context = duplex;
    quern_handle *stream = duplex->connection->stream;
    assert_ok(quern_receive(&duplex->receive, stream, &duplex->byte, 1, on_duplex_byte));
    assert_ok(quern_send(&duplex->send, stream, pattern_at(0), 1, on_duplex_byte));
    peer_send(duplex->connection, DUPLEX_BYTES);
    assert_true(peer_receives(duplex->connection, DUPLEX_BYTES));
    assert_reaches(&duplex->finished, 2);
    assert_int_equal(duplex->callbacks, 2 * DUPLEX_BYTES);
    assert_int_equal(atomic_load(&duplex->overlap.seen), 0);
}
