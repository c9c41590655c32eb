#include <quern.h>
#include <stdio.h>

static int echo(quern_handle *client, void *context) {
    (void)context;
    char data[2048];
    quern_op op = {0};
    while (QUERN_AWAIT(quern_receive, &op, client, data, sizeof data) == 0 && op.bytes > 0)
        if (QUERN_AWAIT(quern_send, &op, client, data, op.bytes) < 0)
            break;
    return op.status; /* The server closes the client. */
}

static int serve(void *config) {
    quern_op op = {0};
    return QUERN_AWAIT(quern_serve, &op, quern_current_executor(), config);
}

int main(void) { /* On SIGINT or SIGTERM it stops accepting, and gives its clients 5 s. */
    int status = quern_main(NULL, serve, &(quern_server_config){.serve = echo, .port = 7000});
    if (status < 0)
        fprintf(stderr, "cannot serve port 7000: %s\n", quern_strerror(status));
    return status < 0;
}
