/* The operations that end in a TLS stream.
 *
 * Each is a chain of steps, one at a time: connect, load what a client trusts, and then call
 * OpenSSL, send what it wrote and wait for input, until it is done. The steps are parts of the
 * program's operation, so they get its deadline and its cancel. They complete on the low lane,
 * which is where OpenSSL does its costly work. */
#include "tls/context.h"
#include "tls/error.h"
#include "tls/sessions.h"
#include "tls/stream.h"

#include <openssl/x509v3.h>
#include <quern.h>
#include <string.h>

enum {
    MOST_READS_A_STEP = 8
};

struct handshake {
    quern_cleanup cleanup; /* The end of a simulation may free it while it is under way. */
    quern_op *op;
    quern_op step;
    quern_task task;
    quern_runtime *runtime;
    quern_handle *lower;
    struct tls_settings *settings; /* NULL until the default context has been made. */
    struct tls_stream *stream;
    uint64_t deadline_ns;
    int status; /* What OpenSSL said last, or the failure. */
    bool is_server;
    char name[QUERN_HOST_NAME_SIZE];
};

static quern_executor *low_lane(const struct handshake *handshake) {
    return quern_pool_lane(handshake->runtime, QUERN_LANE_LOW);
}

static struct handshake *handshake_of(quern_op *step) {
    return QUERN_CONTAINER_OF(step, struct handshake, step);
}

static quern_op *next_step(struct handshake *handshake) {
    quern_op_set_parent(&handshake->step, handshake->op);
    quern_op_set_deadline(&handshake->step, handshake->deadline_ns);
    quern_op_set_executor(&handshake->step, low_lane(handshake));
    return &handshake->step;
}

static void free_handshake(quern_cleanup *cleanup) {
    struct handshake *handshake = QUERN_CONTAINER_OF(cleanup, struct handshake, cleanup);
    const quern_allocator *allocator = quern_runtime_allocator(handshake->runtime);
    tls_stream_free(handshake->stream);
    tls_settings_release(handshake->settings);
    allocator->release(allocator->context, handshake);
}

/* `opened` is NULL if the handshake has failed. */
static void complete(struct handshake *handshake, quern_handle *opened) {
    quern_op *op = handshake->op;
    int status = handshake->status;
    quern_cleanup_run(&handshake->cleanup);
    if (opened)
        quern_op_complete_opened(op, opened);
    else
        quern_op_complete(op, status);
}

static void on_closed(quern_op *step) {
    complete(handshake_of(step), NULL);
}

static void fail(struct handshake *handshake, int status) {
    bool trusts_nobody = status == QUERN_ECERTSIGNER && handshake->settings->trusts_nobody;
    handshake->status = trusts_nobody ? QUERN_ENOTRUST : status;
    tls_stream_free(handshake->stream);
    handshake->stream = NULL;
    if (!handshake->lower) {
        complete(handshake, NULL);
        return;
    }
    quern_op_set_executor(&handshake->step, quern_shared_lane(handshake->runtime));
    quern_close(&handshake->step, handshake->lower, on_closed);
}

static void call_openssl(struct handshake *handshake);

static void on_input(quern_op *step) {
    struct handshake *handshake = handshake_of(step);
    if (step->status < 0) {
        fail(handshake, step->status);
        return;
    }
    handshake->stream->wire.reads_left = MOST_READS_A_STEP;
    call_openssl(handshake);
}

/* The other options are the socket's, which the two streams share. */
static int inherit(quern_handle *stream, quern_handle *lower) {
    static const quern_option options[] = {QUERN_OPTION_PROGRESS_TIMEOUT_NS,
                                           QUERN_OPTION_SEND_LIMIT, QUERN_OPTION_SEND_TIMEOUT_NS};
    quern_handle_set_context(stream, quern_handle_context(lower));
    int status = 0;
    for (size_t i = 0; i < sizeof options / sizeof *options && status == 0; i++) {
        uint64_t value;
        if (quern_get_option(lower, options[i], &value) == 0 && value != 0)
            status = quern_set_option(stream, options[i], value);
    }
    return status;
}

static void go_on(struct handshake *handshake) {
    if (handshake->status == QUERN_EAGAIN) {
        quern_receive(next_step(handshake), handshake->lower, NULL, 0, on_input);
        return;
    }
    int status = tls_stream_open(handshake->stream);
    if (status == 0) {
        status = inherit(handshake->stream->handle, handshake->lower);
        handshake->lower = handshake->stream->handle; /* A failure now closes both. */
        handshake->stream = NULL;
    }
    if (status < 0)
        fail(handshake, status);
    else
        complete(handshake, handshake->lower);
}

static void on_sent(quern_op *step) {
    struct handshake *handshake = handshake_of(step);
    struct wire *wire = &handshake->stream->wire;
    wire_drop_output(wire);
    if (step->status < 0)
        fail(handshake, step->status);
    else
        go_on(handshake);
}

static void call_openssl(struct handshake *handshake) {
    SSL *ssl = handshake->stream->ssl;
    struct wire *wire = &handshake->stream->wire;
    tls_clear_errors();
    int result = SSL_do_handshake(ssl);
    int status = result == 1 ? 0 : wire_status(wire, ssl, result);
    if (result != 1 && status != QUERN_EAGAIN) {
        /* The alert tells the peer why, if it can be sent at once. */
        wire_flush(wire);
        wire_discard_input(wire);
        fail(handshake, status == 0 ? QUERN_ETRUNCATED : status);
        return;
    }
    handshake->status = status;
    if (wire_kept(wire) != 0)
        quern_send(next_step(handshake), handshake->lower, wire->output, wire->end, on_sent);
    else
        go_on(handshake);
}

/* An address is matched as one, and is not sent as SNI. */
static int set_name(struct handshake *handshake) {
    SSL *ssl = handshake->stream->ssl;
    X509_VERIFY_PARAM *checks = SSL_get0_param(ssl);
    const char *name = handshake->name;
    quern_address address, peer = {0};
    X509_VERIFY_PARAM_set_hostflags(checks, X509_VERIFY_PARAM_get_hostflags(checks) |
                                                X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
    bool is_set =
        quern_address_parse(&address, name, 0) == 0
            ? X509_VERIFY_PARAM_set1_ip(checks, address.bytes,
                                        address.family == QUERN_IPV4 ? 4 : 16)
            : X509_VERIFY_PARAM_set1_host(checks, name, 0) && SSL_set_tlsext_host_name(ssl, name);
    /* OpenSSL 4 refuses a name that it would match with no certificate. */
    if (!is_set)
        return tls_take_error(ssl) == QUERN_ENOMEM ? QUERN_ENOMEM : QUERN_ECERTNAME;
    quern_peer_address(handshake->lower, &peer); /* A stream that is not TCP has port 0. */
    tls_sessions_resume(ssl, name, peer.port);
    return 0;
}

static void shake_hands(struct handshake *handshake) {
    handshake->stream = tls_stream_create(handshake->settings->native, handshake->lower);
    int status = !handshake->stream ? QUERN_ENOMEM : handshake->is_server ? 0 : set_name(handshake);
    if (status < 0) {
        fail(handshake, status);
        return;
    }
    (handshake->is_server ? SSL_set_accept_state : SSL_set_connect_state)(handshake->stream->ssl);
    handshake->stream->wire.reads_left = handshake->is_server ? MOST_READS_A_STEP : 0;
    call_openssl(handshake);
}

static void on_prepared(quern_op *step) {
    if (step->status < 0)
        fail(handshake_of(step), step->status);
    else
        shake_hands(handshake_of(step));
}

static void start_clock(struct handshake *handshake) {
    uint64_t now_ns = quern_now(), timeout_ns = handshake->settings->handshake_timeout_ns;
    handshake->deadline_ns =
        timeout_ns < QUERN_FOREVER - now_ns ? now_ns + timeout_ns : QUERN_FOREVER;
}

static int load_trust(quern_op *step) {
    struct handshake *handshake = handshake_of(step);
    if (!handshake->settings) {
        quern_tls_context *context = tls_default_context(true);
        if (!context)
            return QUERN_ETLS;
        handshake->settings = tls_settings_acquire(context);
    }
    tls_settings_load_trust(handshake->settings);
    return 0;
}

static void on_trust_loaded(quern_op *step) {
    if (step->status == 0)
        start_clock(handshake_of(step));
    on_prepared(step);
}

static void run_client(quern_task *task) {
    shake_hands(QUERN_CONTAINER_OF(task, struct handshake, task));
}

/* A server spends nothing on OpenSSL until its client has sent something. */
static void prepare(struct handshake *handshake) {
    if (!handshake->settings || atomic_load(&handshake->settings->needs_system_trust)) {
        quern_run_blocking(next_step(handshake), low_lane(handshake), load_trust, on_trust_loaded);
        return;
    }
    start_clock(handshake);
    if (handshake->is_server)
        quern_receive(next_step(handshake), handshake->lower, NULL, 0, on_prepared);
    else
        quern_post(&handshake->task, low_lane(handshake), run_client);
}

/* Certificates have a name without its last dot. OpenSSL would take a first dot for a wildcard,
 * and an empty name for no check at all. */
static int copy_name(char copy[QUERN_HOST_NAME_SIZE], const char *name) {
    int status = quern_host_name_to_ascii(name, copy);
    if (status < 0)
        return status;
    size_t length = strlen(copy);
    if (length != 0 && copy[length - 1] == '.')
        copy[length - 1] = '\0';
    return *copy == '\0' || *copy == '.' ? QUERN_EINVAL : 0;
}

/* Begins `op`. Returns NULL if it has not started or has been completed; `lower`, if there is one,
 * is closed in the second case. A server has no `name`. */
static struct handshake *begin(quern_op *op, quern_executor *executor, quern_handle *lower,
                               const char *name, quern_tls_context *context, quern_op_fn *done,
                               int *status) {
    *status = QUERN_EINVAL;
    if (!executor || (context ? context->is_server == (name != NULL) : !name))
        return NULL;
    quern_runtime *runtime = quern_executor_runtime(executor);
    const quern_allocator *allocator = quern_runtime_allocator(runtime);
    bool has_begun = quern_op_begin(op, executor, "tls_handshake", done, status);
    struct handshake *handshake =
        has_begun ? allocator->allocate(allocator->context, sizeof *handshake) : NULL;
    if (!handshake) {
        size_t none;
        if (*status == 0 && lower && quern_try_receive(lower, NULL, 0, &none) != QUERN_ECLOSED)
            quern_discard(lower);
        if (has_begun)
            quern_op_complete(op, QUERN_ENOMEM);
        return NULL;
    }
    if (!context)
        context = tls_default_context(false);
    *handshake = (struct handshake){.op = op,
                                    .runtime = runtime,
                                    .lower = lower,
                                    .settings = context ? tls_settings_acquire(context) : NULL,
                                    .deadline_ns = QUERN_FOREVER,
                                    .is_server = !name};
    quern_cleanup_add(&handshake->cleanup, runtime, free_handshake);
    int refusal = name ? copy_name(handshake->name, name) : 0;
    if (refusal < 0)
        fail(handshake, refusal);
    return refusal < 0 ? NULL : handshake;
}

static int start(quern_op *op, quern_handle *stream, const char *name, quern_tls_context *context,
                 quern_op_fn *done) {
    int status = QUERN_EINVAL;
    struct handshake *handshake =
        stream ? begin(op, quern_handle_executor(stream), stream, name, context, done, &status)
               : NULL;
    if (handshake)
        prepare(handshake);
    return status;
}

int quern_tls_start_server(quern_op *op, quern_handle *stream, quern_tls_context *context,
                           quern_op_fn *done) {
    return start(op, stream, NULL, context, done);
}

int quern_tls_start_client(quern_op *op, quern_handle *stream, const char *name,
                           quern_tls_context *context, quern_op_fn *done) {
    return name ? start(op, stream, name, context, done) : QUERN_EINVAL;
}

static void on_connected(quern_op *step) {
    struct handshake *handshake = handshake_of(step);
    if (step->status < 0) {
        fail(handshake, step->status);
        return;
    }
    handshake->lower = step->opened;
    prepare(handshake);
}

int quern_tls_connect(quern_op *op, quern_executor *executor, const char *host, long port,
                      quern_tls_context *context, quern_op_fn *done) {
    int status = QUERN_EINVAL;
    struct handshake *handshake =
        host ? begin(op, executor, NULL, host, context, done, &status) : NULL;
    if (handshake)
        quern_connect_by_name(next_step(handshake), executor, host, port, NULL, on_connected);
    return status;
}
