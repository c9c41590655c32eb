/* Awaiting operations. */
#include "fibers.h"

#include <limits.h>
#include <quern/sim.h>

static int echo(void *stream) {
    char data[2048];
    quern_op op = {0};
    while (QUERN_AWAIT(quern_receive, &op, stream, data, sizeof data) == 0 && op.bytes > 0)
        CHECK(QUERN_AWAIT(quern_send, &op, stream, data, op.bytes) == 0);
    CHECK(op.status == 0);
    return QUERN_AWAIT(quern_close, &op, stream);
}

static int talk_to_an_echo(void *argument) {
    struct listener *listener = argument;
    quern_op accept = {0}, op = {0}, send = {0};
    CHECK(QUERN_START(quern_accept, &accept, listener->handle, NULL) == 0);
    CHECK(QUERN_AWAIT(quern_connect, &op, pool(), &listener->address, NULL) == 0);
    CHECK(quern_await(&accept) == 0);
    quern_handle *stream = op.opened;
    quern_fiber *server;
    CHECK(quern_fiber_spawn(NULL, NULL, echo, accept.opened, &server) == 0);
    CHECK(QUERN_START(quern_send, &send, stream, pattern_at(0), MIB) == 0);
    char data[4096];
    for (size_t got = 0; got < MIB; got += op.bytes) {
        CHECK(QUERN_AWAIT(quern_receive, &op, stream, data, sizeof data) == 0);
        CHECK(op.bytes > 0 && is_pattern(data, op.bytes, got));
    }
    CHECK(quern_await(&send) == 0 && send.bytes == MIB);
    CHECK(QUERN_AWAIT(quern_close, &op, stream) == 0);
    return join_fiber(server);
}

TEST(fibers_connect_accept_and_echo) {
    struct listener listener = listen_on(pool(), NULL);
    pattern_at(0);
    run_fiber(talk_to_an_echo, &listener);
}

static int count_slices(quern_job *job) {
    return ++job->op.bytes < 3 ? QUERN_JOB_MORE : 0;
}

static int answer(quern_op *op, size_t value, quern_op_fn *done) {
    int status;
    if (quern_op_begin(op, pool(), "answer", done, &status)) {
        op->bytes = value;
        quern_op_complete(op, 0);
    }
    return status;
}

static int await_each_kind(void *path) {
    quern_op op = {.context = path};
    CHECK(QUERN_AWAIT(answer, &op, 42) == 0 && op.bytes == 42 && op.context == path);
    CHECK(QUERN_AWAIT(quern_run_blocking, &op, pool(), empty_work) == 0);
    CHECK(QUERN_AWAIT(quern_file_open, &op, pool(), path, QUERN_OPEN_READ) == QUERN_ENOENT);
    quern_job job = {0};
    CHECK(QUERN_AWAIT(quern_job_submit, &job, pool(), NULL, count_slices) == 0);
    CHECK(job.op.bytes == 3);
    quern_op_set_timeout(&op, SOON_NS);
    CHECK(QUERN_AWAIT(quern_sleep, &op, pool(), NEVER_NS) == QUERN_ETIMEDOUT);
    return 0;
}

TEST(a_fiber_awaits_any_kind_of_operation) {
    runtime();
    run_fiber(await_each_kind, (void *)temporary_path("missing"));
}

TEST(a_thread_of_the_program_awaits_by_blocking) {
    runtime();
    assert_ok(await_each_kind((void *)temporary_path("missing")));
    quern_op op = {0};
    assert_ok(QUERN_AWAIT(quern_sleep, &op, quern_pool(start_runtime((quern_config){0})), 1));
}

static void await_in_callback(void *op) {
    ((quern_op *)op)->context = (void *)(intptr_t)QUERN_AWAIT(answer, (quern_op *)op, 1);
}

TEST(awaiting_in_a_plain_callback_starts_nothing) {
    quern_op *op = NEW(quern_op);
    run_on(pool(), await_in_callback, op);
    assert_status((int)(intptr_t)op->context, QUERN_EDEADLK);
    assert_status(op->status, QUERN_EDEADLK);
    assert_int_equal(op->bytes, 0);
}

static int misuse(void *argument) {
    struct probe *foreign = argument;
    quern_op op = {0};
    char byte;
    CHECK(QUERN_AWAIT(quern_receive, &op, NULL, &byte, 1) == QUERN_EINVAL);
    CHECK(op.status == QUERN_EINVAL);
    CHECK(QUERN_START(quern_sleep, &op, pool(), 1) == 0);
    CHECK(QUERN_AWAIT(quern_sleep, &op, pool(), 1) == QUERN_EINFLIGHT);
    CHECK(quern_await(&op) == 0 && quern_await(&op) == 0);
    CHECK(quern_await(&foreign->op) == QUERN_EINVAL && quern_await(NULL) == QUERN_EINVAL);
    CHECK(quern_scope_leave() == QUERN_EINVAL);
    return 0;
}

TEST(a_misused_await_returns_an_error_and_leaves_the_operation_usable) {
    run_fiber(misuse, start_sleep(new_probe(), pool(), NEVER_NS));
}

static int keep_errno(void *moves) {
    for (int i = 1; i <= 200; i++) {
        unsigned before = this_thread();
        errno = i;
        CHECK((i % 2 ? nap(1) : quern_yield()) == 0);
        CHECK(errno == i);
        CHECK(strtol("99999999999999999999999", NULL, 10) == LONG_MAX && errno == ERANGE);
        *(int *)moves += this_thread() != before;
    }
    return 0;
}

TEST(errno_is_the_fiber_s_own_whichever_thread_runs_it) {
    int *moves = NEW(int);
    runtime();
    run_fiber(keep_errno, moves);
    assert_true(!fibers_migrate() || *moves >= 100);
}

static int keep_registers(void *seed) {
    uint64_t a = (uintptr_t)seed, b = a * 3, c = a * 5, d = a * 7, e = a * 11, f = a * 13;
    double x = (double)a, y = x / 2, z = x / 4;
    for (int i = 0; i < 100; i++) {
        a += 1, b += 2, c += 3, d += 4, e += 5, f += 6, x += 1, y += 2, z += 3;
        quern_yield();
    }
    uint64_t start = (uintptr_t)seed;
    CHECK(a + b + c + d + e + f == start * 40 + 2100);
    CHECK(x + y + z == (double)start * 1.75 + 600);
    return 0;
}

static int compute_in_many(void *unused) {
    (void)unused;
    CHECK(quern_scope_enter(NULL) == 0);
    for (uintptr_t i = 1; i <= 8; i++)
        CHECK(quern_fiber_spawn(NULL, NULL, keep_registers, (void *)i, NULL) == 0);
    return quern_scope_leave();
}

TEST(integers_and_floating_point_values_survive_switches) {
    run_fiber(compute_in_many, NULL);
}

static int set_flag(void *flag) {
    *(bool *)flag = true;
    return 0;
}

static int await_without_waiting(void *flag) {
    CHECK(quern_fiber_spawn(NULL, NULL, set_flag, flag, NULL) == 0);
    quern_op op = {0};
    for (int i = 0; i < 1000 && !*(bool *)flag; i++)
        CHECK(QUERN_AWAIT(answer, &op, 1) == 0);
    CHECK(*(bool *)flag);
    return 0;
}

TEST(a_fiber_whose_operations_all_finish_at_once_still_lets_others_run) {
    run_fiber_on(new_strand(pool()), await_without_waiting, NEW(bool));
}

static int close_under_own_receive(void *stream) {
    quern_op receive = {0}, close = {0};
    char byte;
    CHECK(QUERN_START(quern_receive, &receive, stream, &byte, 1) == 0);
    CHECK(QUERN_AWAIT(quern_close, &close, stream) == 0);
    CHECK(quern_await(&receive) == QUERN_ECANCELED);
    return 0;
}

TEST(a_fiber_on_a_handle_s_strand_closes_it_under_its_own_receive) {
    quern_handle *stream, *other;
    assert_ok(quern_stream_pair(pool(), 16, &stream, &other));
    run_fiber_on(quern_handle_executor(stream), close_under_own_receive, stream);
}

TEST(a_thread_may_shut_down_before_it_awaits_what_it_started) {
    quern_op *op = NEW(quern_op);
    assert_ok(QUERN_START(quern_sleep, op, pool(), NEVER_NS));
    int status = end_runtime(runtime(), 0, PATIENCE_NS, NULL);
    assert_status(quern_await(op), QUERN_ECANCELED);
    assert_ok(status);
}

struct nested {
    quern_task task;
    quern_port *port;
    quern_wait_group *group;
    bool has_run, saw_fiber;
};

static void look_for_a_fiber(quern_task *task) {
    struct nested *nested = QUERN_CONTAINER_OF(task, struct nested, task);
    nested->has_run = true;
    nested->saw_fiber = quern_current_scope() != NULL;
    if (nested->group)
        quern_wait_group_done(nested->group);
}

static int run_a_callback_from_a_port(void *argument) {
    struct nested *nested = argument;
    quern_packet packet;
    CHECK(quern_post(&nested->task, quern_port_executor(nested->port), look_for_a_fiber) == 0);
    CHECK(quern_port_wait(nested->port, &packet, 1, PATIENCE_NS) == 0);
    CHECK(nested->has_run && !nested->saw_fiber && quern_current_scope());
    return 0;
}

static int block_until_a_callback_has_run(void *argument) {
    struct nested *nested = argument;
    quern_runtime *own = quern_executor_runtime(quern_current_executor());
    CHECK(quern_wait_group_create(own, &nested->group) == 0);
    quern_wait_group_add(nested->group, 1);
    CHECK(quern_post(&nested->task, quern_blocking_pool(own), look_for_a_fiber) == 0);
    CHECK(quern_wait_group_wait(nested->group, QUERN_FOREVER) == 0);
    return nested->saw_fiber || !quern_current_scope() ? QUERN_EIO : 0;
}

TEST(a_callback_that_a_fiber_runs_from_a_port_is_not_part_of_the_fiber) {
    struct nested *nested = NEW(struct nested);
    nested->port = new_port();
    run_fiber_on(quern_blocking_pool(runtime()), run_a_callback_from_a_port, nested);
}

TEST(a_simulated_callback_is_not_part_of_the_fiber_that_it_overlaps) {
    quern_sim *sim;
    quern_runtime *simulated;
    struct nested nested = {.port = NULL};
    quern_op op = {0};
    assert_ok(quern_sim_create(&(quern_sim_config){.seed = random_seed(0)}, &sim));
    assert_ok(quern_runtime_create(NULL, &simulated));
    QUERN_AWAIT(quern_fiber_run, &op, quern_pool(simulated), block_until_a_callback_has_run,
                &nested);
    assert_ok(quern_runtime_destroy(simulated));
    assert_ok(quern_sim_destroy(sim));
    assert_ok(op.status);
}
