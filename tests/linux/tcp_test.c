/* What only Linux's TCP lets a test observe. */
#include "connection.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

struct batch {
    quern_handle *stream;
    uint64_t offset;
    struct probe sends[16];
};

static void send_batch(void *argument) {
    struct batch *batch = argument;
    for (size_t i = 0; i < COUNT_OF(batch->sends); i++)
        quern_send(&batch->sends[i].op, batch->stream, pattern_at(batch->offset + i), 1,
                   probe_done);
}

static uint32_t segments_received(quern_native socket) {
    /* The kernel's tcp_info: the C library's stops short of this field. */
    struct {
        char earlier_fields[152];
        uint32_t tcpi_data_segs_in;
    } info = {0};
    socklen_t size = sizeof info;
    assert_int_equal(getsockopt((int)socket, IPPROTO_TCP, TCP_INFO, &info, &size), 0);
    if (size < sizeof info)
        skip();
    return info.tcpi_data_segs_in;
}

/* A callback that is held up part-way rightly has its first sends go ahead, so one whole batch is
 * enough: sends that left one by one would never make one. */
TEST(sends_that_one_callback_starts_leave_together) {
    struct connection *connection = new_connection(pool());
    uint32_t segments = 0;
    for (int round = 0; round < 10 && segments != 1; round++) {
        struct batch *batch = NEW(struct batch);
        batch->stream = connection->stream;
        batch->offset = connection->peer_received;
        uint32_t before = segments_received(connection->peer);
        run_on(quern_handle_executor(batch->stream), send_batch, batch);
        assert_true(peer_receives(connection, batch->offset + COUNT_OF(batch->sends)));
        assert_transfers(&batch->sends[COUNT_OF(batch->sends) - 1], 1);
        segments = segments_received(connection->peer) - before;
    }
    assert_int_equal(segments, 1);
}

/* Linux ignores connection requests to a listener whose backlog is full. */
TEST(a_connect_that_gets_no_answer_can_time_out_or_be_cancelled) {
    struct listener listener = {.address = address_of(NULL)};
    quern_socket_config config = {.backlog = 1};
    assert_ok(quern_listen(pool(), &listener.address, &config, &listener.handle));
    assert_ok(quern_local_address(listener.handle, &listener.address));
    int status = QUERN_OK;
    for (int i = 0; i < 8; i++)
        status = probe_wait(start_connect(timed_probe(SOON_NS), &listener.address, NULL));
    assert_status(status, QUERN_ETIMEDOUT);
    struct probe *cancelled = start_connect(ticketed_probe(), &listener.address, NULL);
    struct probe *abandoned = start_connect(new_probe(), &listener.address, NULL);
    assert_pending(cancelled);
    quern_cancel(cancelled->ticket);
    assert_completes(cancelled, QUERN_ECANCELED);
    assert_null(cancelled->op.opened);
    assert_ok(end_runtime(runtime(), 0, PATIENCE_NS, NULL));
    assert_completes(abandoned, QUERN_ECANCELED);
}
