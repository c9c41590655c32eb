/* TLS, under faults. OpenSSL's own allocations do not fail. */
#include "faults.h"
#include "peer.h"

static quern_tls_context *client_context;
static struct served_client client;

static int shake_hands(quern_op *op) {
    quern_handle *stream = op->opened;
    return QUERN_AWAIT(quern_tls_start_client, op, stream, "localhost", client_context);
}

static void use_tls(void) {
    use_server(&client);
}

TEST(a_tls_server_and_its_client_survive_each_fault) {
    client_context = new_client_context((quern_tls_config){0});
    client = (struct served_client){quern_tls_layer(new_server_context((quern_tls_config){0})),
                                    shake_hands, QUERN_ETRUNCATED};
    sweep(use_tls, false);
}
