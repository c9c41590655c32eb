/* Buffered receives and sends. */
#include "connection.h"

struct pair {
    quern_handle *ours, *theirs;
};

/* Both ends are Quern's. Ours has a transport if the suite asks for one; TLS takes both. */
static struct pair open_pair(void) {
    struct listener listener = listen_on(pool(), NULL);
    quern_op op = {0}, accept = {0};
    assert_ok(WAIT_FOR(quern_connect, &op, pool(), &listener.address, NULL));
    assert_ok(WAIT_FOR(quern_accept, &accept, listener.handle, NULL));
    const char *transport = getenv("QUERN_TEST_TRANSPORT");
    if (transport && strcmp(transport, "tls") == 0)
        secure_pair(&accept.opened, &op.opened);
    else if (transport)
        accept.opened = stack_transport(accept.opened, strcmp(transport, "buffering") == 0);
    return (struct pair){accept.opened, op.opened};
}

static void say(quern_handle *stream, const char *text) {
    quern_op op = {0};
    assert_ok(WAIT_FOR(quern_send, &op, stream, text, strlen(text)));
}

static void assert_line(quern_handle *stream, const char *delimiter, const char *expected) {
    quern_op op = {0};
    char line[64];
    assert_ok(WAIT_FOR(quern_receive_until, &op, stream, delimiter, line, sizeof line));
    assert_int_equal(op.bytes, strlen(expected));
    assert_memory_equal(line, expected, op.bytes);
}

TEST(buffered_and_plain_receives_share_one_run_of_bytes) {
    struct pair pair = open_pair();
    say(pair.theirs, "one\r\r\ntwo\n123456789");
    assert_line(pair.ours, "\r\n", "one\r\r\n");
    quern_op op = {0};
    quern_slice view = {0};
    assert_ok(WAIT_FOR(quern_peek, &op, pair.ours, 13, &view));
    assert_int_equal(view.size, 13);
    assert_memory_equal(view.data, "two\n123456789", 13);
    assert_status(quern_skip(pair.ours, 14), QUERN_EINVAL);
    assert_ok(quern_skip(pair.ours, 4));
    char data[7];
    size_t received;
    assert_ok(WAIT_FOR(quern_receive_exactly, &op, pair.ours, data, 3));
    assert_ok(WAIT_FOR(quern_receive, &op, pair.ours, data + 3, 2));
    assert_ok(quern_try_receive(pair.ours, data + 5, 2, &received));
    assert_memory_equal(data, "1234567", 7);
    assert_ok(WAIT_FOR(quern_receive_pooled, &op, pair.ours));
    assert_int_equal(op.bytes, 2);
    assert_memory_equal(quern_buffer_data(op.buffer), "89", 2);
    quern_buffer_release(op.buffer);
}

TEST(a_line_that_is_too_long_or_unfinished_fails_and_stays_buffered) {
    struct pair pair = open_pair();
    quern_op op = {0};
    char line[8];
    say(pair.theirs, "12345678\nrest");
    assert_status(WAIT_FOR(quern_receive_until, &op, pair.ours, "\n", line, 8), QUERN_EMSGSIZE);
    assert_int_equal(op.bytes, 0);
    assert_line(pair.ours, "\n", "12345678\n");
    assert_ok(WAIT_FOR(quern_shutdown, &op, pair.theirs));
    assert_status(WAIT_FOR(quern_receive_until, &op, pair.ours, "\n", line, 8), QUERN_EEOF);
    assert_status(WAIT_FOR(quern_receive_exactly, &op, pair.ours, line, 5), QUERN_EEOF);
    assert_line(pair.ours, "st", "rest");
    assert_line(pair.ours, "\n", "");
    assert_status(WAIT_FOR(quern_receive_until, &op, pair.ours, "", line, 8), QUERN_EINVAL);
}

TEST(a_buffered_receive_that_times_out_loses_no_byte) {
    static const size_t sizes[] = {100, 300 * KIB};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        struct pair pair = open_pair();
        size_t size = sizes[i];
        char *data = scratch(size);
        quern_op op = {0};
        struct probe *send = new_probe();
        assert_ok(quern_send(&send->op, pair.theirs, pattern_at(0), size - 1, probe_done));
        do {
            quern_op_set_timeout(&op, SOON_NS);
            assert_status(WAIT_FOR(quern_receive_exactly, &op, pair.ours, data, size),
                          QUERN_ETIMEDOUT);
            assert_int_equal(op.bytes, 0);
        } while (counter_value(&send->completions) == 0);
        memset(data, 0, size);
        assert_ok(WAIT_FOR(quern_send, &op, pair.theirs, pattern_at(size - 1), 1));
        assert_ok(WAIT_FOR(quern_receive_exactly, &op, pair.ours, data, size));
        assert_true(op.bytes == size && is_pattern(data, size, 0));
    }
}

static int never_receive(void *context, void *data, size_t size, size_t *received) {
    (void)context, (void)data, (void)size, (void)received;
    return QUERN_EAGAIN;
}

static int never_send(void *context, const quern_slice *slices, size_t count, size_t *sent) {
    (void)context, (void)slices, (void)count, (void)sent;
    return QUERN_EAGAIN;
}

TEST(a_stream_with_buffered_input_cannot_be_stacked_on) {
    static const quern_transport transport = {.receive = never_receive, .send = never_send};
    quern_handle *ours, *theirs, *upper;
    assert_ok(quern_stream_pair(pool(), 64, &ours, &theirs));
    say(theirs, "STARTTLS\nsmuggled");
    assert_line(ours, "\n", "STARTTLS\n");
    assert_status(quern_stream_create(pool(), &transport, NULL, ours, &upper), QUERN_EBUSY);
}

TEST(an_idle_stream_holds_no_buffer) {
    enum {
        STREAMS = 40
    };
    struct pair pairs[STREAMS];
    quern_op op = {0};
    size_t before = 0;
    for (int i = 0; i < STREAMS; i++)
        pairs[i] = open_pair();
    for (int i = 0; i < STREAMS; i++) {
        assert_ok(WAIT_FOR(quern_send_buffered, &op, pairs[i].ours, pattern_at(0), 30 * KIB));
        assert_ok(
            WAIT_FOR(quern_receive_exactly, &op, pairs[i].theirs, scratch(30 * KIB), 30 * KIB));
        struct probe *probe = new_probe();
        assert_ok(
            quern_receive_until(&probe->op, pairs[i].theirs, "\n", scratch(8), 8, probe_done));
        if (i == STREAMS / 2) /* By now, AddressSanitizer's quarantine of buffers is full. */
            before = atomic_load(&usage.live_bytes);
    }
    assert_eventually(atomic_load(&usage.live_bytes) < before + 8 * 30 * KIB);
}

static void write_small_pieces(void *stream) {
    for (size_t i = 0; i < 1000; i++)
        quern_try_send_buffered(stream, pattern_at(10 * i), 10, SIZE_MAX);
}

TEST(copied_sends_leave_without_a_flush_and_in_order_with_plain_ones) {
    struct pair pair = open_pair();
    pattern_at(0);
    run_on(pool(), write_small_pieces, pair.ours);
    struct probe *plain = new_probe();
    assert_ok(quern_send(&plain->op, pair.ours, pattern_at(10000), 5, probe_done));
    quern_op op = {0};
    char *data = scratch(10010);
    memcpy(data, pattern_at(10005), 5);
    assert_ok(WAIT_FOR(quern_send_buffered, &op, pair.ours, data, 5));
    memset(data, 0, 5);
    assert_ok(WAIT_FOR(quern_receive_exactly, &op, pair.theirs, data, 10010));
    assert_true(is_pattern(data, 10010, 0));
    assert_ok(WAIT_FOR(quern_flush, &op, pair.ours));
}

TEST(a_writer_waits_once_the_buffer_is_full_and_learns_if_copied_bytes_are_dropped) {
    quern_handle *ours, *theirs;
    assert_ok(quern_stream_pair(pool(), 16, &ours, &theirs));
    quern_op op = {0};
    assert_ok(WAIT_FOR(quern_send_buffered, &op, ours, pattern_at(0), QUERN_SEND_BUFFER_SIZE));
    assert_status(quern_try_send_buffered(ours, pattern_at(0), 100, QUERN_SEND_BUFFER_SIZE),
                  QUERN_EAGAIN);
    struct probe *held = new_probe();
    assert_ok(quern_send_buffered(&held->op, ours, pattern_at(0), 100, probe_done));
    assert_pending(held);
    quern_cancel_all(ours);
    assert_completes(held, QUERN_ECANCELED);
    assert_status(WAIT_FOR(quern_send_buffered, &op, ours, "x", 1), QUERN_ECANCELED);
    assert_status(WAIT_FOR(quern_flush, &op, ours), QUERN_ECANCELED);
    assert_status(WAIT_FOR(quern_close_gracefully, &op, ours, NEVER_NS), QUERN_ECANCELED);
}

TEST(a_plain_close_that_drops_copied_bytes_says_so_to_both_ends) {
    struct connection *connection = new_connection(pool());
    quern_op op = {0};
    fill_connection(connection);
    assert_ok(quern_try_send_buffered(connection->stream, pattern_at(connection->sent),
                                      STALLED_SIZE, SIZE_MAX));
    assert_status(WAIT_FOR(quern_close, &op, connection->stream), QUERN_ECANCELED);
    assert_int_equal(peer_receive_to_end(connection), OS_RESET);
}

TEST(a_graceful_close_learns_that_a_pipe_did_not_take_copied_bytes) {
    quern_handle *reader, *writer;
    quern_op op = {0};
    assert_ok(quern_pipe(pool(), &reader, &writer));
    assert_completes(start_close(reader), QUERN_OK);
    assert_ok(WAIT_FOR(quern_send_buffered, &op, writer, "x", 1));
    assert_eventually(quern_queued_bytes(writer) == 0);
    assert_status(WAIT_FOR(quern_close_gracefully, &op, writer, NEVER_NS), QUERN_EPIPE);
}

TEST(a_pooled_receive_that_waited_for_a_buffer_gets_buffered_bytes_from_a_silent_socket) {
    start_runtime((quern_config){.buffer_size = 16, .buffer_limit = 1});
    struct connection *connection = new_connection(pool());
    peer_send(connection, 40);
    settle(); /* So that no event is still to come. */
    quern_op op = {0};
    quern_slice view;
    assert_ok(WAIT_FOR(quern_peek, &op, connection->stream, 40, &view));
    struct probe *first = start_pooled_receive(new_probe(), connection->stream);
    assert_transfers(first, 16);
    assert_transfers(start_pooled_receive(new_probe(), connection->stream), 16);
    struct probe *starved = start_pooled_receive(new_probe(), connection->stream);
    assert_pending(starved);
    quern_buffer_release(first->op.buffer);
    assert_transfers(starved, 8);
    assert_true(is_pattern(quern_buffer_data(starved->op.buffer), 8, 32));
}

enum {
    TOTAL = 600 * 1000
};

static int write_at_random(void *stream) {
    uint64_t random = random_seed(1);
    quern_op op = {0};
    for (size_t sent = 0, size; sent < TOTAL; sent += size) {
        size = 1 + random_below(&random, (size_t)2 << random_below(&random, 17));
        size = size < TOTAL - sent ? size : TOTAL - sent;
        if (random_below(&random, 4) == 0)
            QUERN_AWAIT(quern_send, &op, stream, pattern_at(sent), size);
        else
            QUERN_AWAIT(quern_send_buffered, &op, stream, pattern_at(sent), size);
        if (op.status == 0 && random_below(&random, 8) == 0)
            QUERN_AWAIT(quern_sleep, &op, pool(), 100 * QUERN_MICROSECOND);
        if (op.status < 0)
            return op.status;
    }
    return 0;
}

/* The length of the pattern from @p offset through the first @p delimiter; 0 if more than @p size.
 */
static size_t length_through(size_t offset, size_t size, const char *delimiter) {
    size_t length = strlen(delimiter);
    for (size_t end = length; end <= size; end++)
        if (memcmp(pattern_at(offset + end - length), delimiter, length) == 0)
            return end;
    return 0;
}

TEST(random_buffered_receives_with_timeouts_get_each_byte_once) {
    struct pair pair = open_pair();
    char *data = scratch(TOTAL);
    pattern_at(0);
    assert_ok(quern_fiber_spawn(pool(), NULL, write_at_random, pair.theirs, NULL));
    uint64_t random = random_seed(2);
    quern_op op = {0};
    for (size_t got = 0; got < TOTAL;) {
        size_t size = 1 + random_below(&random, (size_t)2 << random_below(&random, 17));
        size = size < TOTAL - got ? size : TOTAL - got;
        if (random_below(&random, 2))
            quern_op_set_timeout(&op, random_below(&random, 200) * QUERN_MICROSECOND);
        size_t kind = random_below(&random, 4), expected = size;
        quern_slice view = {data, 0};
        char delimiter[3] = {(char)(1 + random_below(&random, 255)), 0, 0};
        if (random_below(&random, 2) && size > 2 && *pattern_at(got + size - 2))
            memcpy(delimiter, pattern_at(got + size - 2), 2);
        if (kind == 0) {
            WAIT_FOR(quern_receive_exactly, &op, pair.ours, data, size);
        } else if (kind == 1) {
            WAIT_FOR(quern_receive_until, &op, pair.ours, delimiter, data, size);
            expected = length_through(got, size, delimiter);
        } else if (kind == 2) {
            WAIT_FOR(quern_peek, &op, pair.ours, size, &view);
        } else {
            WAIT_FOR(quern_receive, &op, pair.ours, data, size);
            expected = op.bytes ? op.bytes : 1;
        }
        if (op.status == QUERN_ETIMEDOUT)
            continue;
        assert_status(op.status, expected ? QUERN_OK : QUERN_EMSGSIZE);
        assert_true(kind == 2 ? op.bytes >= size : op.bytes == expected);
        assert_true(is_pattern(view.data, op.bytes, got));
        if (kind == 2)
            assert_ok(quern_skip(pair.ours, size));
        got += expected;
    }
}
