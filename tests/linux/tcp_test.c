/* What only Linux's TCP lets a test observe. */
#include "connection.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

struct batch {
    quern_handle *stream;
    struct probe sends[16];
};

static void send_batch(void *argument) {
    struct batch *batch = argument;
    for (size_t i = 0; i < COUNT_OF(batch->sends); i++)
        quern_send(&batch->sends[i].op, batch->stream, pattern_at(i), 1, probe_done);
}

/* The kernel's tcp_info: the C library's stops short of the last field. */
struct tcp_facts {
    char before[24];
    uint32_t backlog_length; /* tcpi_unacked, on a listener. */
    char between[124];
    uint32_t segments_received; /* tcpi_data_segs_in. */
};

static struct tcp_facts facts_of(quern_native socket) {
    struct tcp_facts facts = {0};
    socklen_t size = sizeof facts;
    assert_int_equal(getsockopt((int)socket, IPPROTO_TCP, TCP_INFO, &facts, &size), 0);
    if (size < sizeof facts)
        skip();
    return facts;
}

/* The monitor would rightly send the first part of the batch of a callback that is held up. */
TEST(sends_that_one_callback_starts_leave_together) {
    start_unmonitored_worker();
    struct connection *connection = new_connection(pool());
    struct batch *batch = NEW(struct batch);
    batch->stream = connection->stream;
    run_on(quern_handle_executor(batch->stream), send_batch, batch);
    assert_true(peer_receives(connection, COUNT_OF(batch->sends)));
    assert_int_equal(facts_of(connection->peer).segments_received, 1);
}

/* Linux ignores connection requests to a listener that holds one more than its backlog. */
TEST(a_connect_that_gets_no_answer_can_time_out_or_be_cancelled) {
    struct listener listener = {.address = address_of(NULL)};
    quern_socket_config config = {.backlog = 1};
    assert_ok(quern_listen(pool(), &listener.address, &config, &listener.handle));
    assert_ok(quern_local_address(listener.handle, &listener.address));
    quern_native native;
    assert_ok(quern_handle_native(listener.handle, &native));
    for (uint32_t waiting = 1; waiting <= 2; waiting++) {
        connect_peer(&listener);
        assert_eventually(facts_of(native).backlog_length == waiting);
    }
    assert_completes(start_connect(timed_probe(SOON_NS), &listener.address, NULL), QUERN_ETIMEDOUT);
    struct probe *cancelled = start_connect(ticketed_probe(), &listener.address, NULL);
    struct probe *abandoned = start_connect(new_probe(), &listener.address, NULL);
    assert_pending(cancelled);
    quern_cancel(cancelled->ticket);
    assert_completes(cancelled, QUERN_ECANCELED);
    assert_null(cancelled->op.opened);
    assert_ok(end_runtime(runtime(), 0, PATIENCE_NS, NULL));
    assert_completes(abandoned, QUERN_ECANCELED);
}

/* The OS does this by chance, when it chooses the target's port for the connecting end. */
TEST(a_connect_that_meets_itself_is_refused_and_leaves_the_port_free) {
    /* Nothing else uses this address, so nothing can take the port in between. */
    struct listener gone = listen_on(pool(), "127.81.82.83");
    assert_completes(start_close(gone.handle), QUERN_OK);
    quern_socket_config config = {.local = &gone.address};
    struct probe *connect = start_connect(new_probe(), &gone.address, &config);
    assert_completes(connect, QUERN_ECONNREFUSED);
    assert_null(connect->op.opened);
    assert_ok(quern_listen(pool(), &gone.address, NULL, &gone.handle));

    /* The same port at another address is another socket. */
    quern_address neighbour = address_of("127.81.82.84");
    neighbour.port = gone.address.port;
    config.local = &neighbour;
    assert_completes(start_connect(new_probe(), &gone.address, &config), QUERN_OK);
}
