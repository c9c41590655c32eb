/* Operations of the program's own. */
#include "connection.h"

static bool begin(struct probe *probe, quern_executor *executor) {
    int status;
    bool begun = quern_op_begin(&probe->op, executor, "custom", probe_done, &status);
    assert_ok(status);
    return begun;
}

static void complete_as_asked(quern_op *op, int status, void *calls) {
    counter_add(calls);
    quern_op_complete(op, status);
}

static struct counter *begin_cancellable(struct probe *probe, quern_executor *cancel_on) {
    struct counter *calls = NEW(struct counter);
    if (begin(probe, pool()))
        quern_op_on_cancel(&probe->op, cancel_on, complete_as_asked, calls);
    return calls;
}

static struct probe *step_of(struct probe *parent) {
    struct probe *step = new_probe();
    assert_ok(quern_op_set_parent(&step->op, &parent->op));
    return step;
}

TEST(an_operation_of_one_s_own_completes_once_with_its_results) {
    struct probe *probe = new_probe();
    assert_true(begin(probe, pool()));
    int status;
    assert_false(quern_op_begin(&probe->op, pool(), "custom", probe_done, &status));
    assert_status(status, QUERN_EINFLIGHT);
    assert_pending(probe);
    probe->op.bytes = 7;
    quern_op_complete(&probe->op, 0);
    assert_transfers(probe, 7);
    assert_int_equal(probe->role == ROLE_NONE, false);
}

TEST(a_ticket_a_deadline_and_shutdown_each_reach_the_cancel_function) {
    struct probe *cancelled = ticketed_probe(), *timed = timed_probe(SOON_NS), *left = new_probe();
    struct counter *calls = begin_cancellable(cancelled, pool());
    begin_cancellable(timed, pool());
    begin_cancellable(left, pool());
    quern_cancel(cancelled->ticket);
    quern_cancel(cancelled->ticket);
    assert_completes(cancelled, QUERN_ECANCELED);
    assert_int_equal(counter_value(calls), 1);
    assert_completes(timed, QUERN_ETIMEDOUT);
    assert_ok(end_runtime(runtime(), 0, NEVER_NS, NULL));
    assert_completes(left, QUERN_ECANCELED);
}

TEST(an_operation_of_one_s_own_that_starts_late_is_not_begun) {
    struct probe *probe = timed_probe(0);
    assert_false(begin(probe, pool()));
    assert_completes(probe, QUERN_ETIMEDOUT);
}

TEST(a_cancel_before_the_cancel_function_is_given_is_not_lost) {
    struct probe *probe = ticketed_probe();
    assert_true(begin(probe, pool()));
    assert_ok(quern_op_cancelled(&probe->op));
    quern_cancel(probe->ticket);
    assert_status(quern_op_cancelled(&probe->op), QUERN_ECANCELED);
    quern_op_on_cancel(&probe->op, pool(), complete_as_asked, NEW(struct counter));
    assert_completes(probe, QUERN_ECANCELED);
}

TEST(the_cancel_function_does_not_begin_once_the_operation_has_been_completed) {
    quern_executor *strand = new_strand(pool());
    struct hold *hold = hold_thread(strand, BLOCKING);
    struct probe *probe = ticketed_probe();
    struct counter *calls = begin_cancellable(probe, strand);
    quern_cancel(probe->ticket);
    quern_op_complete(&probe->op, 0);
    release_hold(hold);
    assert_completes(probe, QUERN_OK);
    assert_int_equal(counter_value(calls), 0);
}

static void stay_in_cancel(quern_op *op, int status, void *context) {
    (void)op, (void)status;
    struct hold *hold = context;
    counter_add(&hold->entered);
    gate_wait(&hold->gate);
}

TEST(the_callback_waits_for_a_cancel_function_that_is_running) {
    struct probe *probe = ticketed_probe();
    struct hold *hold = NEW(struct hold);
    assert_true(begin(probe, pool()));
    quern_op_on_cancel(&probe->op, pool(), stay_in_cancel, hold);
    quern_cancel(probe->ticket);
    assert_reaches(&hold->entered, 1);
    quern_op_complete(&probe->op, 0);
    assert_pending(probe);
    counter_add(&hold->gate);
    assert_completes(probe, QUERN_OK);
}

TEST(a_parent_s_cancel_reaches_its_steps_and_theirs_and_stays_in_force) {
    struct connection *connection = new_connection(pool());
    struct probe *parent = ticketed_probe();
    assert_true(begin(parent, pool()));
    struct probe *middle = step_of(parent);
    assert_true(begin(middle, pool()));
    struct probe *receive = start_receive(step_of(middle), connection->stream, 1);
    struct probe *sleep = start_sleep(step_of(parent), pool(), NEVER_NS);
    quern_cancel(parent->ticket);
    assert_completes(receive, QUERN_ECANCELED);
    assert_completes(sleep, QUERN_ECANCELED);
    struct probe *send = step_of(middle);
    assert_ok(quern_send(&send->op, connection->stream, "lost", 4, probe_done));
    assert_completes(send, QUERN_ECANCELED);
    quern_op_complete(&middle->op, 0);
    quern_op_complete(&parent->op, 0);
    check_round_trip(connection);
}

TEST(a_step_has_the_earlier_of_its_own_deadline_and_its_parent_s) {
    struct probe *patient = timed_probe(NEVER_NS);
    assert_true(begin(patient, pool()));
    struct probe *step = step_of(patient), *middle = step_of(patient);
    assert_ok(quern_op_set_timeout(&step->op, SOON_NS));
    assert_completes(start_sleep(step, pool(), NEVER_NS), QUERN_ETIMEDOUT);
    assert_completes(start_sleep(step_of(patient), pool(), SOON_NS), QUERN_OK);
    assert_true(begin(middle, pool()));
    assert_int_equal(quern_op_deadline(&middle->op), quern_op_deadline(&patient->op));
    quern_op_complete(&middle->op, 0);
    quern_op_complete(&patient->op, 0);

    struct probe *hasty = timed_probe(10 * SOON_NS);
    if (begin(hasty, pool())) {
        assert_completes(start_sleep(step_of(hasty), pool(), NEVER_NS), QUERN_ETIMEDOUT);
        assert_completes(start_sleep(step_of(hasty), pool(), 0), QUERN_ETIMEDOUT);
        quern_op_complete(&hasty->op, QUERN_ETIMEDOUT);
    }
    assert_completes(hasty, QUERN_ETIMEDOUT);
}

TEST(completing_a_parent_cancels_the_steps_that_are_left) {
    quern_executor *strand = new_strand(pool());
    struct hold *hold = hold_thread(strand, BLOCKING);
    struct probe *parent = new_probe();
    assert_true(begin(parent, pool()));
    struct probe *step = start_sleep(step_of(parent), strand, NEVER_NS);
    quern_op_complete(&parent->op, 0);
    assert_completes(parent, QUERN_OK);
    assert_status(quern_op_set_parent(&new_probe()->op, &parent->op), QUERN_EINVAL);
    release_hold(hold);
    assert_completes(step, QUERN_ECANCELED);
}

TEST(an_operation_of_one_s_own_comes_out_of_a_port_as_a_packet) {
    quern_port *port = new_port();
    quern_op *op = NEW(quern_op);
    op->context = port;
    int status;
    assert_true(quern_op_begin(op, quern_port_executor(port), "custom", NULL, &status));
    op->bytes = 3;
    quern_op_complete(op, 0);
    quern_packet packet;
    assert_int_equal(quern_port_wait(port, &packet, 1, PATIENCE_NS), 1);
    assert_ptr_equal(packet.op, op);
    assert_ptr_equal(packet.key, port);
    assert_int_equal(packet.bytes, 3);
}
