/* The linker takes this only for a suite that does not link quern_tls_peer, and so needs no
 * OpenSSL. */
#include "connection.h"

void secure_connection(struct connection *connection) {
    (void)connection;
    fail_msg("%s", "this suite cannot run over TLS");
}

void secure_pair(quern_handle **server, quern_handle **client) {
    (void)server, (void)client;
    secure_connection(NULL);
}
