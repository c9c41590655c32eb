/* Quoted in doc/relaying.md. */
#include <quern.h>

int forward(quern_handle *client, void *target) {
    quern_op op = {0};
    if (QUERN_AWAIT(quern_connect, &op, quern_current_executor(), target, NULL) < 0)
        return op.status;
    quern_handle *server = op.opened;
    quern_relay_config config = {.idle_timeout_ns = 300 * QUERN_SECOND};
    int status = QUERN_AWAIT(quern_relay, &op, client, server, &config);
    quern_discard(server);
    return status;
}
