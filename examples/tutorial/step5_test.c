#include "server.h"
#include <stdio.h>
#include <string.h>

static bool hears(quern_handle *server, const char *expected) {
    char line[64] = "";
    quern_op op = {0};
    QUERN_AWAIT(quern_receive_until, &op, server, "\n", line, sizeof line - 1);
    return strcmp(line, expected) == 0;
}

static int client(void *farewell) {
    quern_op op = {0};
    if (QUERN_AWAIT(quern_connect_by_name, &op, quern_current_executor(), "10.0.0.1", 7000, NULL) <
        0)
        return op.status;
    quern_handle *server = op.opened;
    QUERN_AWAIT(quern_send, &op, server, "hello\n", 6);
    bool right = hears(server, "hello\n") && hears(server, farewell);
    quern_discard(server);
    return right ? 0 : QUERN_EIO;
}

/* Stops the server after some seconds, and checks what its client is told. */
static bool passes(uint64_t seed, uint64_t seconds, char *farewell) {
    quern_sim *sim;
    if (quern_sim_create(&(quern_sim_config){.seed = seed, .faults.short_transfers = 0.5}, &sim) <
        0)
        return false;
    quern_server_config config = {.host = "10.0.0.1", .port = 7000};
    quern_sim_start(sim, 1, NULL, serve, &config);
    quern_sim_run(sim, QUERN_SECOND);
    quern_sim_start(sim, 2, NULL, client, farewell);
    quern_sim_run(sim, seconds * QUERN_SECOND);
    quern_sim_signal(sim, 1, QUERN_SIGTERM);
    int served = -1, heard = -1;
    quern_sim_wait(sim, 1, 10 * QUERN_SECOND, &served);
    quern_sim_wait(sim, 2, QUERN_SECOND, &heard);
    quern_sim_destroy(sim);
    if (served < 0 || heard < 0)
        fprintf(stderr, "seed %d: expected %s", (int)seed, farewell);
    return served == 0 && heard == 0;
}

int main(void) {
    for (uint64_t seed = 1; seed <= 100; seed++)
        if (!passes(seed, 60, "too slow\n") || !passes(seed, 1, "shutting down\n"))
            return 1;
    return 0;
}
