/* Seeded random workloads on streams. */
#include "connection.h"

enum {
    STREAMS = 4,
    WINDOW = 4,
    MOST_SLICES = 6,
    MOST_BYTES = 1 << 16
};

#define STREAM_BYTES (2 * MIB)

/* One direction of one stream. After start-up only that stream's strand touches it. */
struct flow {
    quern_handle *stream;
    uint64_t random;
    bool cancelling, ended;
    size_t total, offset, started, completed, interruptions;
    /* The first thing that went wrong. */
    const char *fault;
    struct counter finished;
    struct request {
        quern_op op;
        struct flow *flow;
        size_t number, size;
        bool pooled;
        quern_ticket ticket;
        quern_slice slices[MOST_SLICES];
        char data[MOST_BYTES];
    } requests[WINDOW];
    /* Tickets for other threads to cancel, in time or too late. */
    struct board {
        uv_mutex_t lock;
        quern_ticket tickets[16];
        struct counter gate;
    } * board;
};

static void require(struct flow *flow, bool condition, const char *fault) {
    if (!condition && !flow->fault)
        flow->fault = fault;
}

/* Sizes of every scale from 1 to MOST_BYTES. */
static size_t random_size(struct flow *flow) {
    return 1 + random_below(&flow->random, (size_t)1 << random_below(&flow->random, 17));
}

static void prepare(struct request *request) {
    struct flow *flow = request->flow;
    request->number = flow->started++;
    if (!flow->cancelling)
        return;
    quern_op_set_ticket(&request->op, &request->ticket);
    if (random_below(&flow->random, 2))
        quern_op_set_timeout(&request->op, random_below(&flow->random, 200 * QUERN_MICROSECOND));
}

static void publish(struct request *request) {
    struct flow *flow = request->flow;
    if (!flow->cancelling)
        return;
    uv_mutex_lock(&flow->board->lock);
    flow->board->tickets[random_below(&flow->random, COUNT_OF(flow->board->tickets))] =
        request->ticket;
    uv_mutex_unlock(&flow->board->lock);
}

/* Returns whether the operation ran to its end. */
static bool account_for(struct request *request) {
    struct flow *flow = request->flow;
    int status = request->op.status;
    bool interrupted = flow->cancelling && (status == QUERN_ECANCELED || status == QUERN_ETIMEDOUT);
    require(flow, status == QUERN_OK || interrupted, quern_status_name(status));
    require(flow, request->number != SIZE_MAX, "an operation completed twice");
    require(flow, flow->cancelling || request->number == flow->completed, "out of order");
    request->number = SIZE_MAX;
    flow->completed++;
    flow->interruptions += interrupted;
    return status == QUERN_OK;
}

static void finish_if_idle(struct flow *flow) {
    if (flow->completed == flow->started)
        counter_add(&flow->finished);
}

static void send_next(struct request *request);

static void on_sent(quern_op *op) {
    struct request *request = QUERN_CONTAINER_OF(op, struct request, op);
    account_for(request);
    require(request->flow, op->bytes == request->size, "a send was not whole");
    send_next(request);
    finish_if_idle(request->flow);
}

static void send_next(struct request *request) {
    struct flow *flow = request->flow;
    if (flow->ended || flow->fault)
        return;
    prepare(request);
    request->size = 0;
    if (flow->offset == flow->total) {
        flow->ended = true;
        quern_shutdown(&request->op, flow->stream, on_sent);
        return;
    }
    size_t count = 1 + random_below(&flow->random, MOST_SLICES);
    for (size_t i = 0; i < count; i++) {
        size_t size = random_size(flow) - 1, left = flow->total - flow->offset;
        request->slices[i] = (quern_slice){pattern_at(flow->offset), size < left ? size : left};
        flow->offset += request->slices[i].size;
        request->size += request->slices[i].size;
    }
    if (count == 1)
        quern_send(&request->op, flow->stream, request->slices[0].data, request->size, on_sent);
    else
        quern_send_vectored(&request->op, flow->stream, request->slices, count, on_sent);
}

static void receive_next(struct request *request);

static void on_received(quern_op *op) {
    struct request *request = QUERN_CONTAINER_OF(op, struct request, op);
    struct flow *flow = request->flow;
    if (account_for(request) && op->bytes == 0)
        flow->ended = true;
    if (op->bytes > 0) {
        void *data = request->pooled ? quern_buffer_data(op->buffer) : request->data;
        require(flow, op->status == QUERN_OK, "a failed receive had bytes");
        require(flow, request->pooled || op->bytes <= request->size, "a receive overflowed");
        require(flow, is_pattern(data, op->bytes, flow->offset), "wrong bytes");
        flow->offset += op->bytes;
        if (request->pooled)
            quern_buffer_release(op->buffer);
    }
    receive_next(request);
    finish_if_idle(flow);
}

static void receive_next(struct request *request) {
    struct flow *flow = request->flow;
    if (flow->ended || flow->fault)
        return;
    prepare(request);
    request->size = random_size(flow);
    request->pooled = random_below(&flow->random, 4) == 0;
    if (request->pooled)
        quern_receive_pooled(&request->op, flow->stream, on_received);
    else
        quern_receive(&request->op, flow->stream, request->data, request->size, on_received);
    publish(request);
}

static void start_sending(void *argument) {
    struct flow *flow = argument;
    for (size_t i = 0; i < WINDOW; i++)
        send_next(&flow->requests[i]);
}

static void start_receiving(void *argument) {
    struct flow *flow = argument;
    for (size_t i = 0; i < WINDOW; i++)
        receive_next(&flow->requests[i]);
}

static struct flow *new_flow(quern_handle *stream, size_t total, unsigned number) {
    struct flow *flow = NEW(struct flow);
    flow->stream = stream;
    flow->total = total;
    flow->random = random_seed(number);
    for (size_t i = 0; i < WINDOW; i++)
        flow->requests[i].flow = flow;
    return flow;
}

static void check_flow(struct flow *flow) {
    assert_reaches(&flow->finished, 1);
    assert_string_equal(flow->fault ? flow->fault : "none", "none");
    assert_int_equal(flow->offset, flow->total);
}

TEST(random_sends_and_receives_keep_every_byte_in_order) {
    start_runtime((quern_config){.workers = 4});
    struct listener listener = listen_on(pool(), NULL);
    quern_socket_config config = {.send_buffer = OS_SOCKET_BUFFER};
    struct flow *flows[STREAMS * 2];
    for (unsigned i = 0; i < COUNT_OF(flows); i += 4) {
        struct probe *ends[] = {start_connect(new_probe(), &listener.address, &config),
                                start_accept(new_probe(), listener.handle)};
        for (unsigned j = 0; j < 4; j++) {
            assert_completes(ends[j / 2], QUERN_OK);
            flows[i + j] = new_flow(ends[j / 2]->op.opened, STREAM_BYTES, i + j);
        }
    }
    for (size_t i = 0; i < COUNT_OF(flows); i++)
        run_on(quern_handle_executor(flows[i]->stream), i % 2 ? start_sending : start_receiving,
               flows[i]);
    for (size_t i = 0; i < COUNT_OF(flows); i++)
        check_flow(flows[i]);
}

static void cancel_at_random(void *argument) {
    struct board *board = argument;
    uint64_t random = random_seed(100 + this_thread());
    for (size_t count = 1; !gate_is_open(&board->gate); count++) {
        uv_mutex_lock(&board->lock);
        quern_ticket ticket = board->tickets[random_below(&random, COUNT_OF(board->tickets))];
        uv_mutex_unlock(&board->lock);
        quern_cancel(ticket);
        if (count % 256 == 0)
            uv_sleep(1);
    }
}

static void destroy_lock(void *lock) {
    uv_mutex_destroy(lock);
}

TEST(random_cancels_and_deadlines_complete_once_and_lose_no_byte) {
    start_runtime((quern_config){.workers = 3});
    struct board *board = NEW(struct board);
    assert_int_equal(uv_mutex_init(&board->lock), 0);
    defer(destroy_lock, &board->lock);
    struct connection *connections[STREAMS];
    struct flow *flows[STREAMS];
    for (unsigned i = 0; i < STREAMS; i++) {
        connections[i] = new_connection(pool());
        flows[i] = new_flow(connections[i]->stream, 256 * KIB, i);
        flows[i]->cancelling = true;
        flows[i]->board = board;
    }
    for (unsigned i = 0; i < STREAMS; i++)
        run_on(quern_handle_executor(flows[i]->stream), start_receiving, flows[i]);
    start_thread(cancel_at_random, board);
    start_thread(cancel_at_random, board);

    uint64_t random = random_seed(STREAMS);
    for (size_t left = STREAMS * 256 * KIB; left > 0;) {
        struct connection *connection = connections[random_below(&random, STREAMS)];
        size_t size = 1 + random_below(&random, 500);
        size_t room = 256 * KIB - (size_t)connection->peer_sent;
        size = size < room ? size : room;
        peer_send(connection, size);
        left -= size;
        if (random_below(&random, 64) == 0)
            uv_sleep(1);
        if (random_below(&random, 16) == 0)
            quern_cancel_all(connection->stream);
    }
    size_t interruptions = 0;
    for (size_t i = 0; i < STREAMS; i++) {
        os_shutdown(connections[i]->peer);
        check_flow(flows[i]);
        interruptions += flows[i]->interruptions;
    }
    assert_int_not_equal(interruptions, 0);
}

struct reader {
    struct connection *connection;
    char received[PATTERN_SPAN];
    size_t size;
    long ending;
};

static void read_to_end(void *argument) {
    struct reader *reader = argument;
    while ((reader->ending = os_receive(reader->connection->peer, reader->received + reader->size,
                                        sizeof reader->received - reader->size)) > 0)
        reader->size += (size_t)reader->ending;
}

TEST(whatever_is_cancelled_the_peer_gets_exactly_the_bytes_reported_as_sent) {
    uint64_t random = random_seed(0);
    struct reader *reader = NEW(struct reader);
    for (int round = 0; round < 20; round++) {
        struct connection *connection = reader->connection = new_connection(pool());
        reader->size = 0;
        struct thread *thread = start_thread(read_to_end, reader);
        struct probe *sends[40];
        size_t offsets[COUNT_OF(sends) + 1] = {0};
        for (size_t i = 0; i < COUNT_OF(sends); i++) {
            bool timed = random_below(&random, 4) == 0;
            sends[i] = timed ? timed_probe(random_below(&random, SOON_NS / 10)) : ticketed_probe();
            start_send(sends[i], connection, 1 + random_below(&random, 100000));
            offsets[i + 1] = (size_t)connection->sent;
            if (random_below(&random, 3) == 0)
                quern_cancel(sends[random_below(&random, i + 1)]->ticket);
        }
        for (size_t i = 0; i < COUNT_OF(sends); i++)
            probe_wait(sends[i]);
        start_close(connection->stream);
        join_thread(thread);
        assert_int_equal(reader->ending, 0);

        size_t position = 0;
        bool broken = false;
        for (size_t i = 0; i < COUNT_OF(sends); i++) {
            size_t bytes = sends[i]->op.bytes;
            bool whole = bytes == offsets[i + 1] - offsets[i];
            assert_int_equal(probe_wait(sends[i]) == QUERN_OK, whole);
            assert_false(broken && bytes > 0);
            broken |= bytes > 0 && !whole;
            assert_true(is_pattern(reader->received + position, bytes, offsets[i]));
            position += bytes;
        }
        assert_int_equal(position, reader->size);
    }
}
