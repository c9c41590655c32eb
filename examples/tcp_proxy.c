/* A TCP proxy: a fiber for each client connects to the target, and quern_relay() does the rest. */
#include "common/descriptors.h"
#include "common/flags.h"
#include "common/program.h"
#include "common/resolve.h"

#include <stdlib.h>

#define CONNECT_TIMEOUT_NS (10 * QUERN_SECOND)
#define KEEP_ALIVE_NS (60 * QUERN_SECOND)

static struct addresses target;

/* Tries each address in turn. The new socket shares the fiber's strand. */
static quern_handle *connect_to_target(void) {
    quern_op op = {0};
    for (size_t i = 0; i < target.count; i++) {
        quern_op_set_timeout(&op, CONNECT_TIMEOUT_NS);
        if (QUERN_AWAIT(quern_connect, &op, quern_current_executor(), &target.list[i], NULL) == 0)
            return op.opened;
    }
    char text[QUERN_ADDRESS_TEXT_SIZE];
    if (op.status != QUERN_ECANCELED)
        program_complain("tcp_proxy", "cannot connect to %s: %s",
                         quern_address_format(&target.list[target.count - 1], text),
                         quern_strerror(op.status));
    return NULL;
}

static int tunnel(void *argument) {
    quern_handle *client = argument, *server = connect_to_target();
    quern_op op = {0};
    int status = QUERN_ECONNREFUSED;
    if (server != NULL) {
        /* Silence is allowed, so only probes can find a peer that has vanished. */
        quern_set_option(client, QUERN_OPTION_KEEP_ALIVE_NS, KEEP_ALIVE_NS);
        quern_set_option(server, QUERN_OPTION_KEEP_ALIVE_NS, KEEP_ALIVE_NS);
        status = QUERN_AWAIT(quern_relay, &op, client, server, NULL);
        QUERN_AWAIT(status < 0 ? quern_close_abortively : quern_close, &op, server);
    }
    QUERN_AWAIT(status < 0 ? quern_close_abortively : quern_close, &op, client);
    program_client_left();
    return 0;
}

static bool serve(quern_handle *client) {
    return quern_fiber_spawn(quern_handle_executor(client), NULL, tunnel, client, NULL) == 0;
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
    /* A client that took the last descriptor would leave none for its server. The relays'
     * pipes may take a sixteenth. */
    uint64_t available = descriptors_available(), for_pipes = descriptors_raise_limit() / 16;
    program_limit_clients(available > for_pipes ? (available - for_pipes) / 2 + 1 : 1);
    program_serve(host, (uint16_t)port, serve);
    return program_finish();
}
