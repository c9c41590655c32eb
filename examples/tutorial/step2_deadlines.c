#include "server.h"
#include <string.h>

/* Returns 1 after a line, 0 at the end of the stream, or an error. */
static int echo_line(quern_handle *client) {
    uint64_t deadline = quern_now() + 10 * QUERN_SECOND;
    char line[1024];
    quern_op op = {0};
    quern_op_set_deadline(&op, deadline);
    if (QUERN_AWAIT(quern_receive_until, &op, client, "\n", line, sizeof line) < 0 || op.bytes == 0)
        return op.status;
    quern_op_set_deadline(&op, deadline);
    return QUERN_AWAIT(quern_send, &op, client, line, op.bytes) < 0 ? op.status : 1;
}

static int say(quern_handle *client, const char *text) {
    quern_op op = {0};
    quern_op_set_timeout(&op, QUERN_SECOND);
    return QUERN_AWAIT(quern_send, &op, client, text, strlen(text));
}

static int echo(quern_handle *client, void *context) {
    (void)context;
    int status = 1;
    while (status > 0)
        status = echo_line(client);
    return status == QUERN_ETIMEDOUT ? say(client, "too slow\n") : status;
}

int serve(void *config) {
    quern_server_config *server = config;
    server->serve = echo;
    quern_op op = {0};
    return QUERN_AWAIT(quern_serve, &op, quern_current_executor(), server);
}
