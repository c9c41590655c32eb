#include "server.h"

#include "session.h"

enum {
    EXPIRED_AT_ONCE = 1000,
    /* The calendar's clock can jump, so the timer does not trust it for long. */
    LONGEST_EXPIRY_WAIT_MS = 60000
};

void server_watch_expiry(struct server *server) {
    const struct expiry *first = expiry_first(&server->store.expiries);
    if (!first)
        return;
    int64_t now_ms = server->options->now_ms();
    uint64_t wait_ms = first->time_ms > now_ms ? (uint64_t)first->time_ms - (uint64_t)now_ms : 0;
    wait_ms = wait_ms < LONGEST_EXPIRY_WAIT_MS ? wait_ms : LONGEST_EXPIRY_WAIT_MS;
    quern_timer_start(server->expiry_timer, wait_ms * QUERN_MILLISECOND, 0);
}

static void delete_expired(quern_timer *timer, void *context) {
    (void)timer;
    struct server *server = context;
    store_delete_expired(&server->store, EXPIRED_AT_ONCE);
    server_watch_expiry(server);
}

static void announce(const quern_address *address, void *context) {
    struct server *server = context;
    if (!server->options->on_listen(quern_executor_runtime(server->strand), address)) {
        server->failed_to_announce = true;
        quern_scope_cancel(server->serving);
    }
}

/* Returns whether it ended well. */
static bool serve(struct server *server) {
    const struct options *options = server->options;
    quern_server_config config = {.serve = session_run,
                                  .context = server,
                                  .host = options->host,
                                  .port = options->port,
                                  .layer = options->layer,
                                  .on_listen = announce};
    server_watch_expiry(server);
    quern_op op = {0};
    quern_op_set_scope(&op, server->serving);
    if (QUERN_AWAIT(quern_serve, &op, server->strand, &config) == 0 || op.status == QUERN_ECANCELED)
        return !server->failed_to_announce;
    options->report("cannot listen on %s port %u: %s", options->host ? options->host : "127.0.0.1",
                    (unsigned)options->port, quern_strerror(op.status));
    return false;
}

static int run_on_strand(void *argument) {
    struct server *server = argument;
    const struct options *options = server->options;
    /* The fiber's own scope, which a signal cancels. */
    server->serving = quern_current_scope();
    int status = quern_timer_create(server->strand, delete_expired, server, &server->expiry_timer);
    if (status < 0)
        return status;
    if (options->directory)
        status = log_open(options, &server->store, server->serving, &server->log);
    bool is_well = status == 0 ? serve(server) : status == QUERN_ECANCELED;

    quern_timer_destroy(server->expiry_timer);
    status = quern_scope_enter(&(quern_scope_config){.name = "stop", .shielded = true});
    is_well &= log_close(server->log) == 0;
    request_free(&server->lookahead);
    store_free(&server->store);
    table_free(&server->channels.by_name);
    table_free(&server->list_waiters.by_name);
    return status < 0 ? status : !is_well;
}

int server_main(void *options) {
    const struct options *own = options;
    struct server server = {.options = own,
                            .store = {.hash_key = own->hash_key, .now_ms = own->now_ms},
                            .channels = {.hash_key = &own->hash_key},
                            .list_waiters = {.hash_key = &own->hash_key}};
    int status = quern_strand_create(quern_current_executor(), &server.strand);
    if (status < 0)
        return status;
    quern_op op = {0};
    status = QUERN_AWAIT(quern_fiber_run, &op, server.strand, run_on_strand, &server);
    quern_executor_release(server.strand);
    return status < 0 ? status : (int)op.bytes;
}
