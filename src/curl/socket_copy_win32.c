/* Here a watch ends with its socket, and is never found by number, so the socket itself will do. */
#include "curl/socket_copy.h"

int quern_curl_copy_socket(curl_socket_t socket, quern_native *copy) {
    *copy = (quern_native)socket;
    return 0;
}

void quern_curl_close_copy(quern_native copy) {
    (void)copy;
}
