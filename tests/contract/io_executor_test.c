/* The executor whose completions run on the thread that did the transfer. */
#include "connection.h"

TEST(a_stream_on_the_io_executor_completes_its_receives_in_order) {
    struct connection *connection = new_connection(quern_io_executor(runtime()));
    struct probe *first = start_receive(new_probe(), connection->stream, 1);
    struct probe *second = start_receive(new_probe(), connection->stream, 1);
    peer_send(connection, 2);
    assert_int_equal(probe_wait_bytes(first), 1);
    assert_int_equal(probe_wait_bytes(second), 1);
    assert_true(first->order < second->order);
    assert_ok(probe_wait(start_close(connection->stream)));
}

TEST(what_is_ready_at_once_does_not_run_on_the_starting_thread) {
    quern_executor *executor = quern_io_executor(runtime());
    assert_ptr_equal(quern_executor_runtime(executor), runtime());
    struct connection *connection = new_connection(executor);
    struct probe *probes[] = {start_send(new_probe(), connection, 1), post_probe(executor)};
    for (size_t i = 0; i < 2; i++) {
        assert_ok(probe_wait(probes[i]));
        assert_int_not_equal(probes[i]->thread, this_thread());
    }
}

TEST(an_inline_cancel_runs_only_the_io_executors_completions_on_the_caller) {
    quern_executor *executors[] = {quern_io_executor(runtime()), pool()};
    for (size_t i = 0; i < COUNT_OF(executors); i++) {
        struct probe *sleep = ticketed_probe();
        assert_ok(quern_sleep(&sleep->op, executors[i], NEVER_NS, probe_done));
        quern_cancel_inline(sleep->ticket);
        assert_completes(sleep, QUERN_ECANCELED);
        assert_int_equal(sleep->thread == this_thread(), executors[i] != pool());
        quern_cancel_inline(sleep->ticket);
    }
    quern_cancel_inline((quern_ticket){0});
}

TEST(an_inline_cancel_ends_a_receive_and_leaves_the_stream_usable) {
    struct connection *connection = new_connection(quern_io_executor(runtime()));
    struct probe *receive = start_receive(ticketed_probe(), connection->stream, 8);
    quern_cancel_inline(receive->ticket);
    assert_completes(receive, QUERN_ECANCELED);
    check_round_trip(connection);
}
