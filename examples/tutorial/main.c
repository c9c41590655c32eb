#include "server.h"
#include <stdio.h>

int main(void) {
    char cause[512] = "";
    quern_server_config config = {
        .port = 7000, .error_text = cause, .error_text_size = sizeof cause};
    int status = quern_main(NULL, serve, &config);
    if (status < 0)
        fprintf(stderr, "server: %s\n", cause[0] ? cause : quern_strerror(status));
    return status < 0;
}
