/* A runtime in a forked child. */
#include "child.h"
#include "connection.h"

struct inheritance {
    quern_runtime *runtime;
    struct connection *connection;
    struct probe *receive;
    quern_timer *timer;
    quern_port *port;
    quern_wait_group *group;
};

static void ignore_timer(quern_timer *timer, void *context) {
    (void)timer;
    (void)context;
}

static void use_inheritance(void *argument) {
    struct inheritance *old = argument, made;
    quern_executor *executor = quern_pool(old->runtime), *strand;
    quern_handle *stream = old->connection->stream, *handle;
    quern_address address = address_of(NULL);
    quern_op *op = NEW(quern_op);
    quern_packet packet;
    size_t count;
    const int results[] = {
        quern_post(NEW(quern_task), executor, probe_run),
        quern_sleep(op, executor, 0, probe_done),
        quern_send(op, stream, "x", 1, probe_done),
        quern_try_send(stream, "x", 1, &count),
        quern_close(op, stream, probe_done),
        quern_file_open(op, executor, "", QUERN_OPEN_READ, probe_done),
        quern_listen(executor, &address, NULL, &handle),
        quern_socket_adopt(executor, old->connection->peer, &handle),
        quern_strand_create(executor, &strand),
        quern_timer_create(executor, ignore_timer, NULL, &made.timer),
        quern_timer_start(old->timer, 0, 0),
        quern_port_create(old->runtime, 0, &made.port),
        quern_port_post(old->port, NULL, 0, NULL),
        quern_port_wait(old->port, &packet, 1, QUERN_FOREVER),
        quern_wait_group_create(old->runtime, &made.group),
        quern_wait_group_done(old->group),
        quern_wait_group_wait(old->group, QUERN_FOREVER),
        quern_runtime_wait(old->runtime),
        quern_runtime_shutdown(old->runtime, QUERN_FOREVER, QUERN_FOREVER, NULL),
        quern_runtime_destroy(old->runtime),
    };
    for (size_t i = 0; i < COUNT_OF(results); i++)
        if (!status_is(results[i], QUERN_EFORKED))
            print_error("from call %zu\n", i);
    quern_cancel(old->receive->ticket);
    quern_cancel_all(stream);
    quern_timer_destroy(old->timer);
    quern_port_destroy(old->port);
    quern_wait_group_destroy(old->group);
    quern_runtime_drain(old->runtime);
    quern_runtime_stop(old->runtime);
}

TEST(in_a_forked_child_every_call_fails_clearly_and_the_parent_is_unharmed) {
    struct inheritance old = {.runtime = runtime(), .port = new_port()};
    old.connection = new_connection(pool());
    old.receive = start_receive(ticketed_probe(), old.connection->stream, 1);
    assert_ok(quern_timer_create(pool(), ignore_timer, NULL, &old.timer));
    assert_ok(quern_wait_group_create(runtime(), &old.group));
    quern_wait_group_add(old.group, 1);
    bool succeeded = child_succeeds(use_inheritance, &old);
    quern_wait_group_destroy(old.group);
    assert_true(succeeded);
    peer_send(old.connection, 1);
    assert_transfers(old.receive, 1);
    check_round_trip(old.connection);
}

static void use_new_runtime(void *argument) {
    (void)argument;
    quern_runtime *fresh = start_runtime((quern_config){0});
    check_round_trip(new_connection(quern_pool(fresh)));
    assert_ok(end_runtime(fresh, 0, PATIENCE_NS, NULL));
}

TEST(a_new_runtime_works_in_a_forked_child) {
    assert_completes(post_probe(pool()), QUERN_OK);
    /* A sanitizer's or qemu-user's own state does not survive a fork while other threads run. */
    if (INSTRUMENTED)
        assert_ok(end_runtime(runtime(), 0, PATIENCE_NS, NULL));
    assert_true(child_succeeds(use_new_runtime, NULL));
}
