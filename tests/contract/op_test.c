/* The rules that every operation follows. */
#include "connection.h"

/* Something of every kind to start operations on. */
struct world {
    quern_executor *executor;
    struct listener listener;
    struct connection *connection;
    quern_handle *file;
    quern_wait_group *group;
    const char *missing;
    char data[16];
    quern_slice slice;
};

enum kind {
    SLEEP,
    JOB,
    AWAIT,
    OPEN,
    READ,
    WRITE,
    CONNECT,
    ACCEPT,
    SEND,
    SEND_VECTORED,
    RECEIVE,
    RECEIVE_POOLED,
    SHUTDOWN,
    CLOSE,
    CLOSE_GRACEFULLY,
    CLOSE_ABORTIVELY,
    KIND_COUNT
};

static int start_kind(struct world *world, enum kind kind, quern_op *op, quern_op_fn *done) {
    quern_handle *stream = world->connection->stream;
    switch (kind) {
    case SLEEP:
        return quern_sleep(op, world->executor, 0, done);
    case JOB:
        return quern_run_blocking(op, world->executor, empty_work, done);
    case AWAIT:
        return quern_wait_group_await(op, world->group, world->executor, done);
    case OPEN:
        return quern_file_open(op, world->executor, world->missing, QUERN_OPEN_READ, done);
    case READ:
        return quern_file_read(op, world->file, world->data, 1, 0, done);
    case WRITE:
        return quern_file_write(op, world->file, "x", 1, 0, done);
    case CONNECT:
        return quern_connect(op, world->executor, &world->listener.address, NULL, done);
    case ACCEPT:
        return quern_accept(op, world->listener.handle, NULL, done);
    case SEND:
        return quern_send(op, stream, "x", 1, done);
    case SEND_VECTORED:
        return quern_send_vectored(op, stream, &world->slice, 1, done);
    case RECEIVE:
        return quern_receive(op, stream, world->data, 1, done);
    case RECEIVE_POOLED:
        return quern_receive_pooled(op, stream, done);
    case SHUTDOWN:
        return quern_shutdown(op, stream, done);
    case CLOSE:
        return quern_close(op, stream, done);
    case CLOSE_GRACEFULLY:
        return quern_close_gracefully(op, world->file, NEVER_NS, done);
    default:
        return quern_close_abortively(op, world->listener.handle, done);
    }
}

/* Started in order, each kind can finish at once, and all but OPEN succeed. */
static struct world *new_world(quern_executor *executor) {
    struct world *world = NEW(struct world);
    world->executor = executor;
    world->listener = listen_on(executor, NULL);
    world->connection = new_connection(executor);
    world->file = pattern_file(executor, KIB);
    world->missing = temporary_path("missing");
    world->slice = (quern_slice){pattern_at(0), 1};
    assert_ok(quern_wait_group_create(runtime(), &world->group));
    peer_send(world->connection, 2);
    return world;
}

static int status_of(enum kind kind) {
    return kind == OPEN ? QUERN_ENOENT : QUERN_OK;
}

static _Thread_local bool starting;

struct attempt {
    struct probe probe;
    struct world *world;
    enum kind kind;
    int returned;
    bool nested;
};

static void note_nesting(quern_op *op) {
    QUERN_CONTAINER_OF(op, struct attempt, probe.op)->nested = starting;
    probe_done(op);
}

static void make_attempt(void *argument) {
    struct attempt *attempt = argument;
    starting = true;
    attempt->returned = start_kind(attempt->world, attempt->kind, &attempt->probe.op, note_nesting);
    starting = false;
}

/* @p starter NULL means a thread of the program's own, which then exits. */
static void check_every_kind_completes(quern_executor *executor, quern_executor *starter) {
    struct world *world = new_world(executor);
    for (int kind = 0; kind < KIND_COUNT; kind++) {
        struct attempt *attempt = NEW(struct attempt);
        attempt->world = world;
        attempt->kind = (enum kind)kind;
        attempt->probe.op.context = world;
        if (starter)
            run_on(starter, make_attempt, attempt);
        else
            join_thread(start_thread(make_attempt, attempt));
        assert_ok(attempt->returned);
        assert_completes(&attempt->probe, status_of(attempt->kind));
        assert_false(attempt->nested);
        assert_ptr_equal(attempt->probe.op.context, world);
    }
    quern_wait_group_destroy(world->group);
}

TEST(no_operation_completes_on_the_stack_of_its_start) {
    quern_executor *strand = new_strand(pool());
    check_every_kind_completes(strand, strand);
    check_every_kind_completes(pool(), pool());
    check_every_kind_completes(pool(), quern_blocking_pool(runtime()));
    check_every_kind_completes(pool(), NULL);
}

TEST(every_kind_of_operation_can_complete_on_the_blocking_pool) {
    check_every_kind_completes(quern_blocking_pool(runtime()), pool());
}

static void count_completion(quern_op *op) {
    counter_add(op->context);
}

TEST(one_operation_can_be_reused_for_every_kind) {
    struct world *world = new_world(pool());
    quern_op *op = NEW(quern_op);
    struct counter *completions = op->context = NEW(struct counter);
    for (int kind = 0; kind < KIND_COUNT; kind++) {
        assert_ok(start_kind(world, (enum kind)kind, op, count_completion));
        assert_reaches(completions, (size_t)kind + 1);
        assert_status(op->status, status_of((enum kind)kind));
        bool transfers = kind == READ || kind == WRITE || (kind >= SEND && kind <= RECEIVE_POOLED);
        assert_int_equal(op->bytes, transfers);
        assert_int_equal(op->flags, 0);
        if (kind >= SEND && kind <= SHUTDOWN)
            assert_ptr_equal(op->handle, world->connection->stream);
        if (kind == OPEN)
            assert_null(op->opened);
    }
    quern_wait_group_destroy(world->group);
}

TEST(an_operation_in_flight_is_refused_by_every_call_and_left_unharmed) {
    struct world *world = new_world(pool());
    struct connection *connection = new_connection(pool());
    struct probe *receive = start_receive(new_probe(), connection->stream, 8);
    for (int kind = 0; kind < KIND_COUNT; kind++)
        assert_status(start_kind(world, (enum kind)kind, &receive->op, probe_done),
                      QUERN_EINFLIGHT);
    assert_status(quern_op_set_deadline(&receive->op, 0), QUERN_EINFLIGHT);
    assert_status(quern_op_set_timeout(&receive->op, 0), QUERN_EINFLIGHT);
    assert_status(quern_op_set_ticket(&receive->op, &receive->ticket), QUERN_EINFLIGHT);
    assert_status(quern_op_set_executor(&receive->op, pool()), QUERN_EINFLIGHT);
    peer_send(connection, 3);
    assert_transfers(receive, 3);
    assert_transfers(start_send(new_probe(), world->connection, 1), 1);
    quern_wait_group_destroy(world->group);
}

TEST(a_null_argument_is_refused_and_starts_nothing) {
    struct world *world = new_world(pool()), *empty = NEW(struct world);
    empty->connection = NEW(struct connection);
    struct probe *probe = new_probe();
    for (int kind = 0; kind < KIND_COUNT; kind++) {
        assert_status(start_kind(world, (enum kind)kind, NULL, probe_done), QUERN_EINVAL);
        assert_status(start_kind(world, (enum kind)kind, &probe->op, NULL), QUERN_EINVAL);
        assert_status(start_kind(empty, (enum kind)kind, &probe->op, probe_done), QUERN_EINVAL);
    }
    assert_status(quern_run_blocking(&probe->op, pool(), NULL, probe_done), QUERN_EINVAL);
    assert_status(quern_connect(&probe->op, pool(), NULL, NULL, probe_done), QUERN_EINVAL);
    assert_status(quern_file_open(&probe->op, pool(), NULL, QUERN_OPEN_READ, probe_done),
                  QUERN_EINVAL);
    assert_pending(probe);
    assert_transfers(start_send(probe, world->connection, 1), 1);
    quern_wait_group_destroy(world->group);
}

static void scribble_over(quern_op *op) {
    struct counter *completions = op->context;
    memset(op, 0x5a, sizeof *op);
    counter_add(completions);
}

TEST(an_operation_is_never_touched_once_its_callback_starts) {
    struct world *world = new_world(pool());
    struct counter *completions = NEW(struct counter);
    quern_op *ops = NEW_ARRAY(quern_op, KIND_COUNT), scribbled;
    quern_ticket *tickets = NEW_ARRAY(quern_ticket, KIND_COUNT);
    for (int kind = 0; kind < KIND_COUNT; kind++) {
        ops[kind].context = completions;
        assert_ok(quern_op_set_timeout(&ops[kind], NEVER_NS));
        assert_ok(quern_op_set_ticket(&ops[kind], &tickets[kind]));
        assert_ok(start_kind(world, (enum kind)kind, &ops[kind], scribble_over));
        assert_reaches(completions, (size_t)kind + 1);
        quern_cancel(tickets[kind]);
    }
    quern_wait_group_destroy(world->group);
    assert_ok(end_runtime(runtime(), 0, PATIENCE_NS, NULL));
    memset(&scribbled, 0x5a, sizeof scribbled);
    for (int kind = 0; kind < KIND_COUNT; kind++)
        assert_memory_equal(&ops[kind], &scribbled, sizeof scribbled);
}

static void free_operation(quern_op *op) {
    struct counter *completions = op->context;
    free(op);
    counter_add(completions);
}

/* The sanitizers see any late touch, by the starter, the canceller or the worker. */
TEST(a_callback_may_free_its_operation_while_its_start_is_still_returning) {
    struct world *world = new_world(pool());
    struct counter *completions = NEW(struct counter);
    const enum kind kinds[] = {SLEEP, JOB, AWAIT, READ, SEND, RECEIVE};
    for (size_t i = 0; i < 1200; i++) {
        quern_op *op = calloc(1, sizeof *op);
        if (!op)
            abort();
        quern_ticket ticket;
        op->context = completions;
        quern_op_set_ticket(op, &ticket);
        assert_ok(start_kind(world, kinds[i % COUNT_OF(kinds)], op, free_operation));
        quern_cancel(ticket);
        assert_reaches(completions, i + 1);
    }
    quern_wait_group_destroy(world->group);
}

struct departure {
    struct connection *connection;
    struct listener listener;
    quern_executor *executor;
    struct probe receive, send, accept, sleep;
    char byte;
};

static void start_and_exit(void *argument) {
    struct departure *work = argument;
    quern_handle *stream = work->connection->stream;
    quern_receive(&work->receive.op, stream, &work->byte, 1, probe_done);
    quern_send(&work->send.op, stream, pattern_at(0), STALLED_SIZE, probe_done);
    quern_accept(&work->accept.op, work->listener.handle, NULL, probe_done);
    quern_sleep(&work->sleep.op, work->executor, SOON_NS, probe_done);
}

TEST(operations_outlive_the_thread_that_started_them) {
    struct departure *work = NEW(struct departure);
    work->executor = pool();
    work->connection = new_connection(pool());
    work->listener = listen_on(pool(), NULL);
    join_thread(start_thread(start_and_exit, work));
    assert_pending(&work->receive);
    peer_send(work->connection, 1);
    connect_peer(&work->listener);
    assert_true(peer_receives(work->connection, STALLED_SIZE));
    assert_transfers(&work->receive, 1);
    assert_transfers(&work->send, STALLED_SIZE);
    assert_completes(&work->accept, QUERN_OK);
    assert_completes(&work->sleep, QUERN_OK);
}

TEST(one_start_can_be_sent_to_another_executor) {
    struct connection *connection = new_connection(pool());
    struct hold *hold = hold_thread(quern_handle_executor(connection->stream), BLOCKING);
    struct probe *send = new_probe();
    assert_ok(quern_op_set_executor(&send->op, quern_blocking_pool(runtime())));
    assert_transfers(start_send(send, connection, 1), 1);
    assert_int_equal(send->role, QUERN_THREAD_BLOCKING);

    atomic_store(&send->completions.value, 0);
    assert_pending(start_send(send, connection, 1));
    release_hold(hold);
    assert_transfers(send, 1);
    assert_int_not_equal(send->role, QUERN_THREAD_BLOCKING);
}

TEST(a_start_cannot_be_sent_to_another_runtime) {
    quern_executor *own = pool(), *other = quern_pool(start_runtime((quern_config){0}));
    struct probe *sleep = new_probe();
    assert_ok(quern_op_set_executor(&sleep->op, other));
    assert_status(quern_sleep(&sleep->op, own, 0, probe_done), QUERN_EINVAL);
}

static _Thread_local void *owner_of_thread;

static void claim_thread(quern_thread_role role, void *context) {
    (void)role;
    owner_of_thread = context;
}

static void note_owner(quern_op *op) {
    op->context = owner_of_thread;
    probe_done(op);
}

struct crossing {
    quern_handle *stream;
    struct probe send, receive;
    char byte;
};

static void start_crossing(void *argument) {
    struct crossing *crossing = argument;
    quern_send(&crossing->send.op, crossing->stream, "x", 1, note_owner);
    quern_receive(&crossing->receive.op, crossing->stream, &crossing->byte, 1, note_owner);
}

TEST(two_runtimes_never_see_each_others_completions) {
    char *owners = scratch(2);
    quern_executor *pools[2];
    struct connection *connections[2];
    for (size_t i = 0; i < 2; i++) {
        pools[i] = quern_pool(
            start_runtime((quern_config){.on_thread_start = claim_thread, .context = owners + i}));
        connections[i] = new_connection(pools[i]);
    }
    for (size_t round = 0; round < 40; round++) {
        size_t owner = round % 2;
        struct crossing *crossing = NEW(struct crossing);
        crossing->stream = connections[owner]->stream;
        run_on(pools[1 - owner], start_crossing, crossing);
        peer_send(connections[owner], 1);
        assert_transfers(&crossing->send, 1);
        assert_transfers(&crossing->receive, 1);
        assert_ptr_equal(crossing->send.op.context, owners + owner);
        assert_ptr_equal(crossing->receive.op.context, owners + owner);
    }
    assert_ok(end_runtime(quern_executor_runtime(pools[0]), 0, PATIENCE_NS, NULL));
    assert_transfers(start_send(new_probe(), connections[1], 1), 1);
}
