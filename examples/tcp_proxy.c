/* A TCP proxy.
 *
 * Each direction is one operation that receives a buffer, sends it on, and only then receives
 * again. That is the backpressure: a side that does not read stops the other from being read, and a
 * connection never holds more than two buffers. Both sockets share a strand, so nothing is locked.
 */
#include "common/descriptors.h"
#include "common/flags.h"
#include "common/program.h"
#include "common/resolve.h"

#include <stdlib.h>

#define CONNECT_TIMEOUT_NS (10 * QUERN_SECOND)
#define KEEP_ALIVE_NS (60 * QUERN_SECOND)

struct end {
    quern_handle *socket;
    quern_op relay; /* Carries what this end sends to the other one. */
    quern_op close;
};

/* It is the context of all its operations. */
struct tunnel {
    struct end client;
    struct end server;
    size_t addresses_tried;
    int ended_directions;
    int open_sockets;
    bool closing;
};

static struct addresses target;

static void on_received(quern_op *op);

/* A close completes after its socket's other callbacks, so the last one may free. */
static void on_closed(quern_op *op) {
    struct tunnel *tunnel = op->context;
    if (--tunnel->open_sockets == 0) {
        free(tunnel);
        program_client_left();
    }
}

static void close_end(struct end *end, bool reset) {
    if (end->socket != NULL)
        (reset ? quern_close_abortively : quern_close)(&end->close, end->socket, on_closed);
}

static void close_tunnel(struct tunnel *tunnel, bool reset) {
    tunnel->closing = true;
    close_end(&tunnel->client, reset);
    close_end(&tunnel->server, reset);
}

/* A failure resets both ends, so that neither takes a cut stream for a whole one. */
static bool may_go_on(const quern_op *op) {
    struct tunnel *tunnel = op->context;
    if (op->status < 0 && !tunnel->closing)
        close_tunnel(tunnel, true);
    return !tunnel->closing;
}

static quern_handle *other_socket(const quern_op *op) {
    struct tunnel *tunnel = op->context;
    return op->handle == tunnel->client.socket ? tunnel->server.socket : tunnel->client.socket;
}

static void on_sent(quern_op *op) {
    quern_buffer_release(op->buffer);
    if (may_go_on(op))
        quern_receive_pooled(op, other_socket(op), on_received);
}

static void on_shut_down(quern_op *op) {
    struct tunnel *tunnel = op->context;
    if (may_go_on(op) && ++tunnel->ended_directions == 2)
        close_tunnel(tunnel, false);
}

static void on_received(quern_op *op) {
    if (!may_go_on(op))
        quern_buffer_release(op->buffer);
    else if (op->buffer == NULL)
        quern_shutdown(op, other_socket(op), on_shut_down);
    else
        quern_send(op, other_socket(op), quern_buffer_data(op->buffer), op->bytes, on_sent);
}

static void start_relay(struct end *end) {
    /* Silence is allowed, so only probes can find a peer that has vanished. */
    quern_set_option(end->socket, QUERN_OPTION_KEEP_ALIVE_NS, KEEP_ALIVE_NS);
    quern_receive_pooled(&end->relay, end->socket, on_received);
}

static void on_connected(quern_op *op);

static void connect_next(struct tunnel *tunnel) {
    quern_op_set_timeout(&tunnel->server.relay, CONNECT_TIMEOUT_NS);
    quern_connect(&tunnel->server.relay, quern_handle_executor(tunnel->client.socket),
                  &target.list[tunnel->addresses_tried++], NULL, on_connected);
}

static void on_connected(quern_op *op) {
    struct tunnel *tunnel = op->context;
    if (op->status == 0) {
        tunnel->server.socket = op->opened;
        tunnel->open_sockets++;
        start_relay(&tunnel->client);
        start_relay(&tunnel->server);
    } else if (tunnel->addresses_tried < target.count) {
        connect_next(tunnel);
    } else {
        char text[QUERN_ADDRESS_TEXT_SIZE];
        if (op->status != QUERN_ECANCELED)
            program_complain("tcp_proxy", "cannot connect to %s: %s",
                             quern_address_format(&target.list[target.count - 1], text),
                             quern_strerror(op->status));
        close_tunnel(tunnel, true);
    }
}

static bool serve(quern_handle *client) {
    struct tunnel *tunnel = malloc(sizeof *tunnel);
    if (tunnel == NULL)
        return false;
    struct end end = {.relay.context = tunnel, .close.context = tunnel};
    *tunnel = (struct tunnel){.client = end, .server = end, .open_sockets = 1};
    tunnel->client.socket = client;
    connect_next(tunnel);
    return true;
}

int main(int argc, char **argv) {
    uint64_t port = 0;
    uint64_t target_port = 0;
    uint64_t workers = 0;
    const char *host = NULL;
    const char *target_host = NULL;
    quern_config config = {0};
    const struct flag flags[] = {
        {"--port", "N", "the port to listen on; 0 picks a free one", .required = true,
         .whole = &port, .most = UINT16_MAX},
        {"--target-port", "N", "the port to connect to", .required = true, .whole = &target_port,
         .least = 1, .most = UINT16_MAX},
        {"--target-host", "H", "the address or name to connect to (default: 127.0.0.1)",
         .text = &target_host},
        {"--host", "ADDR", "the address to listen on (default: 127.0.0.1)", .text = &host},
        {"--workers", "N", "how many threads serve (default: one for each CPU)", .whole = &workers,
         .least = 1, .most = 1024},
        {"--backend", "NAME", "the I/O backend (default: QUERN_BACKEND, or the best that works)",
         .text = &config.backend},
        {0}};
    flags_parse("tcp_proxy", "Relays each TCP client to a server, until SIGINT or SIGTERM.", flags,
                argc, argv);
    config.workers = (uint32_t)workers;

    const char *problem = resolve(target_host, (uint16_t)target_port, &target);
    if (problem != NULL) {
        program_complain("tcp_proxy", "cannot resolve '%s': %s", target_host, problem);
        return EXIT_FAILURE;
    }
    program_start("tcp_proxy", &config);
    /* A client that took the last descriptor would leave none for its server. */
    program_limit_clients(descriptors_available() / 2 + 1);
    program_serve(host, (uint16_t)port, serve);
    return program_finish();
}
