#include "support.h"

quern_sim *sim;
quern_op op;
size_t echo_connections, live_blocks;
static bool is_done;

void begin(uint64_t seed, quern_sim_faults faults) {
    assert_int_equal(quern_sim_create(&(quern_sim_config){.seed = seed, .faults = faults}, &sim),
                     0);
}

int end(void **state) {
    (void)state;
    int status = quern_sim_destroy(sim);
    sim = NULL;
    op = (quern_op){0};
    return status;
}

static quern_executor *start_with(unsigned host, const quern_config *config) {
    quern_runtime *runtime;
    assert_int_equal(quern_sim_use_host(sim, host), 0);
    assert_int_equal(quern_runtime_create(config, &runtime), 0);
    return quern_pool(runtime);
}

quern_executor *start_host(unsigned host) {
    return start_with(host, NULL);
}

static void *allocate(void *context, size_t size) {
    (void)context;
    live_blocks++;
    return malloc(size);
}

static void release(void *context, void *block) {
    (void)context;
    live_blocks--;
    free(block);
}

quern_executor *start_counted_host(unsigned host) {
    live_blocks = 0;
    return start_with(host, &(quern_config){.allocator = {allocate, release, NULL}});
}

quern_address address_of(const char *host, long port) {
    quern_address address;
    assert_int_equal(quern_address_parse(&address, host, port), 0);
    return address;
}

uint64_t number_from_environment(const char *name, uint64_t otherwise) {
    const char *text = getenv(name);
    return text ? strtoull(text, NULL, 10) : otherwise;
}

void note_done(quern_op *done) {
    (void)done;
    is_done = true;
}

int await_started(int started) {
    assert_int_equal(started, 0);
    is_done = false;
    for (uint64_t span_ns = 1000; !is_done && span_ns < 1000 * QUERN_SECOND; span_ns *= 2)
        quern_sim_run(sim, span_ns);
    assert_true(is_done);
    return op.status;
}

static void on_received(quern_op *echo);

static void on_closed(quern_op *echo) {
    echo_connections--;
    free(echo);
}

static void on_sent(quern_op *echo) {
    quern_buffer_release(echo->buffer);
    if (echo->status < 0)
        quern_close_abortively(echo, echo->handle, on_closed);
    else
        quern_receive_pooled(echo, echo->handle, on_received);
}

static void on_received(quern_op *echo) {
    if (echo->buffer)
        quern_send(echo, echo->handle, quern_buffer_data(echo->buffer), echo->bytes, on_sent);
    else
        quern_close(echo, echo->handle, on_closed);
}

static void on_accepted(quern_op *accept) {
    if (accept->status < 0) {
        assert_int_equal(accept->status, QUERN_ECANCELED);
        free(accept);
        return;
    }
    echo_connections++;
    assert_int_equal(quern_receive_pooled(calloc(1, sizeof op), accept->opened, on_received), 0);
    quern_accept(accept, accept->handle, NULL, on_accepted);
}

void serve_echo(quern_executor *pool, const quern_socket_config *config) {
    quern_handle *listener;
    quern_address address = address_of("::", ECHO_PORT);
    assert_int_equal(quern_listen(pool, &address, config, &listener), 0);
    assert_int_equal(quern_accept(calloc(1, sizeof op), listener, NULL, on_accepted), 0);
}
