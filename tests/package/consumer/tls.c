/* A user's program: its TLS server has no certificate file, and it prints the cause. */
#include <quern.h>
#include <quern/tls.h>
#include <stdio.h>

static int serve_client(quern_handle *client, void *context) {
    (void)client, (void)context;
    return 0;
}

static int run(void *unused) {
    (void)unused;
    char cause[512];
    quern_server_config config = {.serve = serve_client,
                                  .layer = QUERN_TLS_FILES("missing.pem", NULL),
                                  .error_text = cause,
                                  .error_text_size = sizeof cause};
    quern_op op = {0};
    QUERN_AWAIT(quern_serve, &op, quern_current_executor(), &config);
    puts(cause);
    return op.status;
}

int main(void) {
    return quern_main(NULL, run, NULL) != QUERN_ENOENT;
}
