#include "server.h"
#include <quern/tls.h>
#include <stdio.h>

int main(void) {
    char cause[512] = "";
    quern_server_config config = {
        .port = 7000, .error_text = cause, .error_text_size = sizeof cause};
    config.layer = QUERN_TLS_FILES("chain.pem", "key.pem");
    int status = quern_main(NULL, serve, &config);
    if (status < 0)
        fprintf(stderr, "server: %s\n", cause[0] ? cause : quern_strerror(status));
    return status < 0;
}
