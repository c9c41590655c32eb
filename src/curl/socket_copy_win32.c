/* Here a watch ends with its socket, and is never found by number, so the socket itself will do. */
#include "curl/socket_copy.h"

int socket_copy_open(curl_socket_t socket, quern_native *copy) {
    *copy = (quern_native)socket;
    return 0;
}

void socket_copy_close(quern_native copy) {
    (void)copy;
}

/* libcurl's pairs are TCP connections here. */
bool socket_is_wake_up(curl_socket_t socket) {
    (void)socket;
    return false;
}
