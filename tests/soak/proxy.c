/* Relays clients to the server. Before each relay runs, one that has no time is refused. */
#include "soak.h"

struct tunnel {
    quern_op op;
    quern_handle *client, *server;
    quern_relay_counts forward, backward;
};

static quern_address target;

static void on_closed(quern_op *op) {
    free(op);
    counter_add(&tally.proxy_closed);
}

static void on_server_closed(quern_op *op) {
    quern_close(op, ((struct tunnel *)op)->client, on_closed);
}

static void on_relayed(quern_op *op) {
    struct tunnel *tunnel = (struct tunnel *)op;
    require(op->status == QUERN_OK || op->status == QUERN_ECONNRESET, "a relay", op->status);
    require(tunnel->backward.received <= tunnel->forward.sent, "a relay's counts", op->status);
    require(op->status < 0 || tunnel->backward.sent == tunnel->forward.received,
            "a relay lost bytes", op->status);
    tally.bytes_relayed += op->bytes;
    tally.bytes_spliced += tunnel->forward.spliced + tunnel->backward.spliced;
    quern_close(op, tunnel->server, on_server_closed);
}

static void on_refused(quern_op *op) {
    struct tunnel *tunnel = (struct tunnel *)op;
    require(op->status == QUERN_ETIMEDOUT, "a relay after its deadline", op->status);
    quern_relay_config config = {
        .idle_timeout_ns = NEVER_NS, .forward = &tunnel->forward, .backward = &tunnel->backward};
    quern_relay(op, tunnel->client, tunnel->server, &config, on_relayed);
}

static void on_connected(quern_op *op) {
    struct tunnel *tunnel = (struct tunnel *)op;
    require(op->status == QUERN_OK, "the proxy's connect", op->status);
    tunnel->server = op->opened;
    quern_op_set_timeout(op, 0);
    quern_relay(op, tunnel->client, tunnel->server, NULL, on_refused);
}

static void on_accepted(quern_op *op) {
    if (op->status == QUERN_ECANCELED)
        return;
    require(op->status == QUERN_OK, "the proxy's accept", op->status);
    struct tunnel *tunnel = calloc(1, sizeof *tunnel);
    if (!tunnel)
        abort();
    tunnel->client = op->opened;
    counter_add(&tally.proxy_accepted);
    quern_connect(&tunnel->op, op->context, &target, NULL, on_connected);
    quern_accept(op, op->handle, op->context, on_accepted);
}

void proxy_start(quern_executor *executor, const quern_address *server, quern_address *address) {
    static quern_op accepting;
    quern_handle *listener;
    target = *server;
    quern_address_parse(address, NULL, 0);
    int status = quern_listen(executor, address, NULL, &listener);
    require(status == QUERN_OK, "listen", status);
    quern_local_address(listener, address);
    accepting.context = executor;
    quern_accept(&accepting, listener, executor, on_accepted);
}
