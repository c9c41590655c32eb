/* Streams of the program's own. The other tests of streams run over transports too. */
#include "connection.h"
#include "files.h"

struct pair {
    quern_handle *first, *second;
};

static struct pair new_pair(size_t capacity) {
    struct pair pair;
    assert_ok(quern_stream_pair(pool(), capacity, &pair.first, &pair.second));
    return pair;
}

static struct probe *send_pattern(struct probe *probe, quern_handle *stream, size_t size) {
    assert_ok(quern_send(&probe->op, stream, pattern_at(0), size, probe_done));
    return probe;
}

static void receive_pattern(quern_handle *stream, size_t total, uint64_t *random) {
    for (size_t received = 0; received < total;) {
        size_t size = random_below(random, 3000);
        struct probe *receive = start_receive(new_probe(), stream, size);
        assert_completes(receive, QUERN_OK);
        assert_true(size == 0 || receive->op.bytes != 0);
        assert_true(is_pattern(receive->data, receive->op.bytes, received));
        received += receive->op.bytes;
    }
}

TEST(a_pair_carries_bytes_whatever_its_capacity_and_whatever_is_stacked_on_it) {
    uint64_t random = random_seed(0);
    for (int round = 0; round < 16; round++) {
        struct pair pair = new_pair(1 + random_below(&random, 2000));
        for (int depth = 0; depth < round % 4; depth++) {
            pair.first = stack_transport(pair.first, random_below(&random, 2));
            pair.second = stack_transport(pair.second, random_below(&random, 2));
        }
        size_t size = 1 + random_below(&random, 40 * KIB);
        struct probe *send = round % 3 == 0 ? start_send_file(new_probe(), pair.first,
                                                              pattern_file(pool(), size), 0, size)
                                            : send_pattern(new_probe(), pair.first, size);
        struct probe *shutdown = start_shutdown(pair.first);
        receive_pattern(pair.second, size, &random);
        assert_transfers(send, size);
        assert_completes(shutdown, QUERN_OK);
        assert_transfers(start_receive(new_probe(), pair.second, 1), 0);
        assert_transfers(send_pattern(new_probe(), pair.second, 1), 1);
        assert_transfers(start_pooled_receive(new_probe(), pair.first), 1);
        assert_completes(start_close(pair.first), QUERN_OK);
    }
}

TEST(operations_on_a_pair_time_out_and_are_cancelled) {
    struct pair pair = new_pair(10);
    assert_completes(start_receive(timed_probe(SOON_NS), pair.first, 1), QUERN_ETIMEDOUT);
    struct probe *send = send_pattern(ticketed_probe(), pair.first, 100);
    assert_transfers(start_receive(new_probe(), pair.second, 0), 0);
    quern_cancel(send->ticket);
    assert_completes(send, QUERN_ECANCELED);
    assert_true(send->op.bytes == 10 || send->op.bytes == 11);
    assert_completes(send_pattern(new_probe(), pair.first, 1), QUERN_EPIPE);
}

TEST(the_peer_of_a_pair_tells_a_close_from_a_reset) {
    struct pair closed = new_pair(10), reset = new_pair(10);
    assert_completes(start_close(closed.first), QUERN_OK);
    assert_transfers(start_receive(new_probe(), closed.second, 1), 0);
    assert_completes(send_pattern(new_probe(), closed.second, 1), QUERN_ECONNRESET);
    struct probe *receive = start_receive(new_probe(), reset.second, 1), *close = new_probe();
    assert_ok(quern_close_abortively(&close->op, reset.first, probe_done));
    assert_completes(receive, QUERN_ECONNRESET);
}

TEST(a_pair_is_no_socket) {
    struct pair pair = new_pair(1);
    quern_native native;
    assert_status(quern_handle_native(pair.first, &native), QUERN_ENOTSUP);
    assert_status(quern_peer_address(pair.first, NEW(quern_address)), QUERN_ENOTSOCK);
    assert_status(quern_set_option(pair.first, QUERN_OPTION_NO_DELAY, 1), QUERN_ENOTSOCK);
    assert_ok(quern_set_option(pair.first, QUERN_OPTION_SEND_LIMIT, 1));
    assert_status(quern_stream_pair(pool(), 0, &pair.first, &pair.second), QUERN_EINVAL);
}

static int fail_to_receive(void *context, void *data, size_t size, size_t *received) {
    (void)context, (void)data, (void)size;
    *received = 0;
    return QUERN_EIO;
}

static int never_send(void *context, const quern_slice *slices, size_t count, size_t *sent) {
    (void)context, (void)slices, (void)count;
    *sent = 0;
    return QUERN_EAGAIN;
}

static void count_close(void *closes, bool abortive) {
    (void)abortive;
    counter_add(closes);
}

static const quern_transport broken = {
    .receive = fail_to_receive, .send = never_send, .close = count_close};

TEST(only_the_transport_may_use_the_lower_stream) {
    struct connection *connection = new_connection(pool());
    quern_handle *lower = connection->stream, *other;
    struct probe *pending = start_receive(ticketed_probe(), lower, 1);
    assert_status(quern_stream_create(pool(), &broken, NULL, lower, &other), QUERN_EBUSY);
    quern_cancel(pending->ticket);
    assert_completes(pending, QUERN_ECANCELED);
    connection->stream = stack_transport(lower, false);
    assert_status(quern_stream_create(pool(), &broken, NULL, lower, &other), QUERN_EBUSY);
    assert_completes(send_pattern(new_probe(), lower, 1), QUERN_EBUSY);
    assert_completes(start_receive(new_probe(), lower, 1), QUERN_EBUSY);
    assert_completes(start_close(lower), QUERN_EBUSY);
    check_round_trip(connection);
    assert_status(quern_stream_create(pool(), &broken, NULL, pattern_file(pool(), 1), &other),
                  QUERN_ENOTSUP);
}

TEST(a_transport_s_error_ends_both_directions_and_shutdown_closes_it) {
    struct counter *closes = NEW(struct counter);
    quern_handle *stream;
    assert_ok(quern_stream_create(pool(), &broken, closes, NULL, &stream));
    assert_ptr_equal(quern_stream_context(stream, &broken), closes);
    assert_null(quern_stream_context(new_pair(1).first, &broken));
    struct probe *send = send_pattern(new_probe(), stream, 1);
    assert_completes(start_receive(new_probe(), stream, 1), QUERN_EIO);
    assert_completes(send, QUERN_EIO);
    assert_ok(end_runtime(runtime(), 0, NEVER_NS, NULL));
    assert_int_equal(counter_value(closes), 1);
}

/* A transport that has a file of its own, such as a log. */
struct owner {
    quern_handle *file;
    bool discards;
    quern_op close;
};

static void ignore_close(quern_op *op) {
    (void)op;
}

static void close_own_file(void *context, bool abortive) {
    (void)abortive;
    struct owner *owner = context;
    if (owner->discards)
        quern_discard(owner->file);
    else
        quern_close(&owner->close, owner->file, ignore_close);
}

/* Shutdown comes to some of the files before their streams, and to some after. */
TEST(a_transport_that_shutdown_closes_may_close_a_handle_of_its_own) {
    static const quern_transport owning = {
        .receive = fail_to_receive, .send = never_send, .close = close_own_file};
    for (int i = 0; i < 4; i++) {
        struct owner *owner = NEW(struct owner);
        quern_handle *stream;
        owner->discards = i < 2;
        if (i % 2 == 0)
            owner->file = pattern_file(pool(), 1);
        assert_ok(quern_stream_create(pool(), &owning, owner, NULL, &stream));
        if (i % 2 != 0)
            owner->file = pattern_file(pool(), 1);
    }
    assert_ok(end_runtime(runtime(), 0, PATIENCE_NS, NULL));
}

/* A transport whose sends and flushes wait for as long as the test says. */
struct stalling {
    quern_handle *stream;
    atomic_bool stalls_sends;
    atomic_int flush_status;
    struct counter sends, flushes;
    char sent[10];
};

static int receive_end(void *context, void *data, size_t size, size_t *received) {
    (void)context, (void)data, (void)size;
    *received = 0;
    return 0;
}

static int send_or_stall(void *context, const quern_slice *slices, size_t count, size_t *sent) {
    (void)count;
    struct stalling *self = context;
    bool stalls = atomic_load(&self->stalls_sends);
    *sent = slices->size < sizeof self->sent ? slices->size : sizeof self->sent;
    memcpy(self->sent, slices->data, *sent);
    counter_add(&self->sends);
    return stalls ? QUERN_EAGAIN : 0;
}

static int flush_or_stall(void *context) {
    struct stalling *self = context;
    int status = atomic_load(&self->flush_status);
    counter_add(&self->flushes);
    return status;
}

static struct stalling *new_stalling(void) {
    static const quern_transport transport = {
        .receive = receive_end, .send = send_or_stall, .flush = flush_or_stall};
    struct stalling *self = NEW(struct stalling);
    assert_ok(quern_stream_create(pool(), &transport, self, NULL, &self->stream));
    return self;
}

static void end_stall(struct stalling *self, int flush_status) {
    atomic_store(&self->stalls_sends, false);
    atomic_store(&self->flush_status, flush_status);
    quern_stream_notify(self->stream);
}

static void count_completion(quern_op *op) {
    counter_add(op->context);
}

TEST(a_send_of_a_file_never_gets_the_bytes_that_a_cancelled_one_had_read) {
    struct stalling *self = new_stalling();
    struct counter *completions = NEW(struct counter);
    quern_handle *other = open_file(pool(), temporary_path("other"), OPEN_BOTH_WAYS);
    quern_op *op = NEW(quern_op);
    assert_ok(QUERN_AWAIT(quern_file_write, op, other, "other file", 10, 0));
    op->context = completions;
    atomic_store(&self->stalls_sends, true);
    assert_ok(quern_send_file(op, self->stream, other, 0, 10, count_completion));
    assert_reaches(&self->sends, 1);
    quern_cancel_all(self->stream);
    assert_reaches(completions, 1);
    assert_status(op->status, QUERN_ECANCELED);

    atomic_store(&self->flush_status, QUERN_EAGAIN);
    assert_transfers(start_receive(new_probe(), self->stream, 1), 0);
    size_t flushes = counter_value(&self->flushes);
    assert_ok(quern_send_file(op, self->stream, pattern_file(pool(), 10), 0, 10, count_completion));
    assert_reaches(&self->flushes, flushes + 1);
    end_stall(self, 0);
    assert_reaches(completions, 2);
    assert_ok(op->status);
    assert_true(is_pattern(self->sent, 10, 0));
}

TEST(a_flush_waits_for_the_output_that_a_transport_keeps) {
    static const int results[] = {QUERN_OK, QUERN_EIO, QUERN_ECANCELED};
    for (size_t i = 0; i < COUNT_OF(results); i++) {
        struct stalling *self = new_stalling();
        struct probe *flush = new_probe();
        size_t sent;
        atomic_store(&self->flush_status, QUERN_EAGAIN);
        assert_ok(quern_try_send(self->stream, "x", 1, &sent));
        assert_ok(quern_flush(&flush->op, self->stream, probe_done));
        assert_pending(flush);
        if (results[i] == QUERN_ECANCELED)
            assert_completes(start_close(self->stream), QUERN_OK);
        else
            end_stall(self, results[i]);
        assert_completes(flush, results[i]);
    }
}
