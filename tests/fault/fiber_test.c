/* Fibers, scopes and the one-call server, under faults. */
#include "faults.h"

static struct served {
    quern_address address;
    struct counter is_settled; /* It listens, or has failed. */
    quern_op op;
} served;

static int echo_line(quern_handle *client, void *context) {
    (void)context;
    char line[16];
    quern_op op = {0};
    if (QUERN_AWAIT(quern_receive_until, &op, client, "\n", line, sizeof line) == 0)
        QUERN_AWAIT(quern_send_buffered, &op, client, line, op.bytes);
    return op.status;
}

static void note_address(const quern_address *address, void *context) {
    (void)context;
    served.address = *address;
    counter_add(&served.is_settled);
}

static void on_served(quern_op *op) {
    (void)op;
    counter_add(&served.is_settled);
}

static int ask(void *client) {
    const struct served_client *how = client;
    char line[16];
    quern_op op = {0};
    if (QUERN_AWAIT(quern_connect, &op, quern_current_executor(), &served.address, NULL) < 0)
        return op.status;
    if (how->secure && how->secure(&op) < 0)
        return op.status;
    quern_handle *stream = op.opened;
    if (QUERN_AWAIT(quern_send, &op, stream, "hello\n", 6) == 0)
        QUERN_AWAIT(quern_receive_until, &op, stream, "\n", line, sizeof line);
    quern_discard(stream);
    if (op.status == 0 && op.bytes != 0 && (op.bytes != 6 || memcmp(line, "hello\n", 6) != 0))
        abort();
    return op.status == 0 && op.bytes == 0 ? QUERN_ECONNRESET : op.status;
}

/* A fault at the server's end reaches the client as a broken connection. */
void use_server(const struct served_client *client) {
    quern_op *op;
    served = (struct served){0};
    quern_server_config config = {
        .serve = echo_line, .on_listen = note_address, .layer = client->layer};
    assert_ok(quern_serve(&served.op, pool(), &config, on_served));
    assert_reaches(&served.is_settled, 1);
    if (served.address.port == 0) {
        assert_false(went_well(served.op.status));
        return;
    }
    START(op, quern_fiber_run, pool(), ask, (void *)client);
    int status = finished(op);
    bool is_broken = status == QUERN_ECONNRESET || status == QUERN_ECONNREFUSED ||
                     status == QUERN_EPIPE || status == client->truncated;
    if (!is_broken || injected_error == 0)
        went_well(status);
}

static void use_plain_server(void) {
    static const struct served_client plain = {.truncated = QUERN_EEOF};
    use_server(&plain);
}

TEST(a_server_on_fibers_survives_each_fault) {
    sweep(use_plain_server, false);
}

static int sleep_for(void *delay_ns) {
    quern_op op = {0};
    return QUERN_AWAIT(quern_sleep, &op, quern_current_executor(), *(const uint64_t *)delay_ns);
}

static int race_in_a_scope(void *argument) {
    (void)argument;
    static uint64_t delays_ns[] = {1, NEVER_NS};
    quern_op ops[2] = {{0}};
    int status = quern_scope_enter(&(quern_scope_config){.timeout_ns = NEVER_NS});
    if (status == 0)
        status = quern_fiber_spawn(NULL, NULL, sleep_for, &delays_ns[1], NULL);
    if (status < 0)
        return status;
    for (size_t i = 0; i < 2; i++)
        QUERN_START(quern_fiber_run, &ops[i], quern_current_executor(), sleep_for, &delays_ns[i]);
    return ops[quern_race((quern_op *[]){&ops[0], &ops[1]}, 2)].status;
}

static void use_scopes(void) {
    quern_op *op;
    RUN(op, quern_fiber_run, pool(), race_in_a_scope, NULL);
}

TEST(scopes_and_races_survive_each_fault) {
    sweep(use_scopes, false);
}
