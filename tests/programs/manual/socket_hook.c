/* The socket hook of doc/streams.md. */
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <quern.h>
#include <sys/socket.h>

static int use_bbr(quern_native socket, const quern_address *address, void *context) {
    return setsockopt((int)socket, IPPROTO_TCP, TCP_CONGESTION, "bbr", 3) < 0 ? QUERN_ENOPROTOOPT
                                                                              : 0;
}

const quern_socket_config with_bbr = {.configure = use_bbr};
