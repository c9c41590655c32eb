/* The snippets of doc/tls.md. */
#include <quern.h>
#include <quern/tls.h>
#include <stdio.h>

quern_client_fn serve_client;

int run_server(void *unused) {
    char cause[512];
    quern_server_config config = {.serve = serve_client,
                                  .port = 8443,
                                  .layer = QUERN_TLS_FILES("chain.pem", "key.pem"),
                                  .error_text = cause,
                                  .error_text_size = sizeof cause};
    quern_op op = {0};
    if (QUERN_AWAIT(quern_serve, &op, quern_current_executor(), &config) < 0)
        fprintf(stderr, "%s\n", cause);
    return op.status;
}

int greet(quern_executor *executor) {
    quern_op op = {0};
    if (QUERN_AWAIT(quern_tls_connect, &op, executor, "example.com", 443, NULL) < 0)
        return op.status;
    quern_handle *stream = op.opened;
    return QUERN_AWAIT(quern_close, &op, stream);
}
