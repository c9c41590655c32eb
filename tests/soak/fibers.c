/* Fibers at both ends of connections, plain and over TLS. A session is a scope with a writer and a
 * reader, and many are cancelled or time out at some point of their life. */
#include "soak.h"

#if WITH_TLS
#include "peer.h"
#endif

enum {
    FIBER_CLIENTS = 8,
    FRAME_BYTES = 700
};

#define PAUSE_NS (100 * QUERN_MILLISECOND)

static struct target {
    quern_op serving;
    quern_address address;
    struct quern_tls_context *tls; /* The client's, or NULL. */
} targets[1 + WITH_TLS];
static struct counter listening;

struct session {
    const struct target *target;
    quern_handle *stream;
    uint64_t random, until_ns;
    size_t frames;
};

static int echo_frames(quern_handle *client, void *context) {
    (void)context;
    char frame[FRAME_BYTES];
    quern_op op = {0};
    counter_add(&tally.fibers_begun);
    while (QUERN_AWAIT(quern_receive_exactly, &op, client, frame, sizeof frame) == 0 &&
           op.bytes > 0 && QUERN_AWAIT(quern_send_buffered, &op, client, frame, sizeof frame) == 0)
        continue;
    counter_add(&tally.fibers_ended);
    return op.status;
}

static int write_frames(void *argument) {
    const struct session *session = argument;
    quern_op op = {0};
    for (size_t i = 0; i < session->frames && op.status == 0; i++)
        QUERN_AWAIT(quern_send_buffered, &op, session->stream, pattern_at(i * FRAME_BYTES),
                    FRAME_BYTES);
    return op.status < 0 ? op.status : QUERN_AWAIT(quern_shutdown, &op, session->stream);
}

static int read_frames(struct session *session) {
    char frame[FRAME_BYTES];
    quern_op op = {0};
    quern_ticket ticket;
    for (size_t count = 0; quern_scope_cancelled(quern_current_scope()) == 0;) {
        endanger(&op, &ticket, &session->random);
        QUERN_START(quern_receive_exactly, &op, session->stream, frame, sizeof frame);
        publish(ticket, &session->random);
        quern_await(&op);
        if (was_interrupted(&op))
            continue;
        require(op.status == 0, "a fiber's receive", op.status);
        if (op.bytes == 0) {
            require(count == session->frames, "a fiber's stream ended early", 0);
            return 0;
        }
        require(is_pattern(frame, sizeof frame, count++ * FRAME_BYTES), "a fiber's bytes", 0);
    }
    return quern_scope_cancelled(quern_current_scope());
}

static int connect_to(quern_op *op, const struct target *target) {
    quern_executor *executor = quern_current_executor();
#if WITH_TLS
    if (target->tls)
        return QUERN_AWAIT(quern_tls_connect, op, executor, "127.0.0.1", target->address.port,
                           target->tls);
#endif
    return QUERN_AWAIT(quern_connect, op, executor, &target->address, NULL);
}

static int run_session(void *argument) {
    struct session *session = argument;
    quern_op op = {0};
    if (connect_to(&op, session->target) < 0)
        return op.status;
    session->stream = op.opened;
    QUERN_START(quern_fiber_run, &op, quern_current_executor(), write_frames, session);
    int status = read_frames(session), written = quern_await(&op);
    QUERN_AWAIT(quern_close_abortively, &op, session->stream);
    return status < 0 ? status : written;
}

static int run_client(void *argument) {
    struct session *session = argument;
    quern_op op = {0};
    while (quern_now() < session->until_ns) {
        session->frames =
            random_below(&session->random, (size_t)1 << random_below(&session->random, 11));
        if (random_below(&session->random, 3) == 0)
            quern_op_set_timeout(&op, random_below(&session->random, 3 * QUERN_MILLISECOND));
        QUERN_AWAIT(quern_fiber_run, &op, quern_current_executor(), run_session, session);
        require(op.status == 0 || was_interrupted(&op), "a fiber's session", op.status);
        tally.fiber_sessions++;
        QUERN_AWAIT(quern_sleep, &op, quern_current_executor(),
                    random_below(&session->random, 2 * PAUSE_NS));
    }
    return 0;
}

static void note_address(const quern_address *address, void *target) {
    ((struct target *)target)->address = *address;
    counter_add(&listening);
}

static void on_served(quern_op *op) {
    require(op->status == 0, "the fibers' server", op->status);
}

void fiber_servers_start(quern_executor *executor) {
    for (struct target *target = targets; target < targets + COUNT_OF(targets); target++) {
        quern_server_config config = {
            .serve = echo_frames, .context = target, .on_listen = note_address};
#if WITH_TLS
        if (target != targets) {
            config.layer = quern_tls_layer(new_server_context((quern_tls_config){0}));
            target->tls = new_client_context((quern_tls_config){0});
        }
#endif
        quern_serve(&target->serving, executor, &config, on_served);
    }
    require(counter_wait(&listening, COUNT_OF(targets)), "the fibers' servers do not listen", 0);
}

quern_scope *fiber_clients_start(quern_executor *executor, uint64_t until_ns) {
    static struct session sessions[FIBER_CLIENTS];
    quern_scope *scope;
    int status = quern_scope_create(quern_executor_runtime(executor), NULL, NULL, &scope);
    for (unsigned i = 0; i < FIBER_CLIENTS && status == 0; i++) {
        if (!sessions[i].target)
            sessions[i] = (struct session){.target = &targets[i % COUNT_OF(targets)],
                                           .random = random_seed(CLIENTS + i)};
        sessions[i].until_ns = until_ns;
        status = quern_fiber_spawn(executor, scope, run_client, &sessions[i], NULL);
    }
    require(status == 0, "starting fibers", status);
    return scope;
}
