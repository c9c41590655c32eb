/* The one-call server.
 *
 * One fiber accepts and drains. Each client is a chain of callbacks around its own fiber: stack the
 * layer, join the fiber, flush, close. All of those are in the scope `clients`. */
#include "op/cancel_slot.h"

#include <quern.h>
#include <stdio.h>

enum {
    DEFAULT_CLIENT_LIMIT = 16384
};

#define DEFAULT_DRAIN_NS (5 * QUERN_SECOND)
#define ACCEPT_PAUSE_NS (100 * QUERN_MILLISECOND)
#define FLUSH_NS (60 * QUERN_SECOND)
/* Without probes, a silent client whose host has gone would keep its place for good. */
#define KEEP_ALIVE_NS (60 * QUERN_SECOND)
/* How long a close waits for the peer's end, so that its late bytes cause no reset. */
#define LINGER_NS (2 * QUERN_SECOND)

struct server {
    struct resource resource;
    quern_op join;
    quern_op *op;
    quern_ticket ticket; /* Of `op`. */
    quern_server_config config;
    quern_executor *executor;
    quern_semaphore *places;
    quern_scope *clients;
    const quern_stream_layer *opened_layer;
    /* A copy, since the config's layer may be gone when a simulation frees the server. */
    void (*close_layer)(const quern_stream_layer *opened);
};

struct client {
    quern_op op;
    struct server *server;
    quern_handle *stream; /* Retained, since its function may close it. */
    char name[QUERN_ADDRESS_TEXT_SIZE];
};

static struct client *client_of(quern_op *op) {
    return QUERN_CONTAINER_OF(op, struct client, op);
}

static quern_op *next_step(struct client *client) {
    quern_op_set_scope(&client->op, client->server->clients);
    return &client->op;
}

static void report(const struct server *server, const char *name, int status) {
    if (server->config.on_client_error)
        server->config.on_client_error(name, status, server->config.context);
}

static void end_client(quern_op *op) {
    struct client *client = client_of(op);
    quern_handle_release(client->stream);
    quern_semaphore_release(client->server->places, 1);
    memory_release(client->server->resource.scheduler->allocator, client);
}

static void on_flushed(quern_op *op) {
    struct client *client = client_of(op);
    if (op->status < 0)
        quern_close_abortively(next_step(client), client->stream, end_client);
    else
        quern_close_gracefully(next_step(client), client->stream, LINGER_NS, end_client);
}

static void on_served(quern_op *op) {
    struct client *client = client_of(op);
    if (op->status < 0)
        report(client->server, client->name, op->status);
    if (op->status < 0 || quern_queued_bytes(client->stream) == 0) {
        on_flushed(op);
        return;
    }
    quern_op_set_timeout(op, FLUSH_NS);
    quern_flush(next_step(client), client->stream, on_flushed);
}

static int run_client(void *argument) {
    struct client *client = argument;
    quern_fiber_set_name(client->name);
    return client->server->config.serve(client->stream, client->server->config.context);
}

static void spawn_client(struct client *client, quern_handle *stream) {
    struct server *server = client->server;
    quern_executor *strand = quern_handle_executor(stream);
    quern_fiber *fiber;
    client->stream = quern_handle_retain(stream);
    int status = 0;
    if (server->config.idle_timeout_ns != 0)
        status = quern_set_option(stream, QUERN_OPTION_PROGRESS_TIMEOUT_NS,
                                  server->config.idle_timeout_ns);
    if (status == 0)
        status = quern_fiber_spawn(strand, server->clients, run_client, client, &fiber);
    if (status == 0) {
        quern_fiber_join(next_step(client), fiber, strand, on_served);
    } else {
        client->op.status = status;
        on_served(&client->op);
    }
}

static void on_stacked(quern_op *op) {
    struct client *client = client_of(op);
    if (op->status == 0) {
        spawn_client(client, op->opened);
    } else {
        report(client->server, client->name, op->status);
        end_client(op);
    }
}

static void start_client(struct server *server, quern_handle *stream) {
    struct client *client = memory_zeroed(server->resource.scheduler->allocator, sizeof *client);
    if (!client) {
        report(server, "client", QUERN_ENOMEM);
        quern_discard(stream);
        quern_semaphore_release(server->places, 1);
        return;
    }
    client->server = server;
    quern_address peer;
    if (quern_peer_address(stream, &peer) == 0) {
        quern_address_format(&peer, client->name);
        quern_set_option(stream, QUERN_OPTION_KEEP_ALIVE_NS, KEEP_ALIVE_NS);
    } else {
        snprintf(client->name, sizeof client->name, "client");
    }
    const quern_stream_layer *layer =
        server->opened_layer ? server->opened_layer : server->config.layer;
    int status = layer ? layer->start(next_step(client), stream, layer, on_stacked) : 0;
    if (!layer) {
        spawn_client(client, stream);
    } else if (status < 0) {
        quern_discard(stream);
        client->op.status = status;
        on_stacked(&client->op);
    }
}

/* Other errors of an accept may pass, such as a firewall's refusal. */
static bool is_not_listening(int status) {
    return status == QUERN_EINVAL || status == QUERN_ECLOSED || status == QUERN_EBADF ||
           status == QUERN_ENOTSUP;
}

static int accept_clients(struct server *server, quern_scope *accepting) {
    quern_address address = {0};
    if (server->config.on_listen) {
        int status = quern_local_address(server->config.listener, &address);
        if (status < 0 && status != QUERN_EAFNOSUPPORT && status != QUERN_ENOTSOCK)
            return status;
        server->config.on_listen(&address, server->config.context);
    }
    for (quern_op op = {0};;) {
        quern_op_set_scope(&op, accepting);
        bool is_acquired =
            QUERN_AWAIT(quern_semaphore_acquire, &op, server->places, 1, server->executor) == 0;
        if (is_acquired) {
            quern_op_set_scope(&op, accepting);
            QUERN_AWAIT(quern_accept, &op, server->config.listener, server->executor);
        }
        if (op.status == 0) {
            start_client(server, op.opened);
        } else if (op.status == QUERN_ECANCELED || quern_scope_cancelled(accepting) < 0) {
            return 0;
        } else if (is_not_listening(op.status)) {
            return op.status;
        } else {
            report(server, "listener", op.status);
            quern_semaphore_release(server->places, is_acquired);
            quern_op_set_scope(&op, accepting);
            QUERN_AWAIT(quern_sleep, &op, server->executor, ACCEPT_PAUSE_NS);
        }
    }
}

static void close_listener(struct server *server) {
    quern_op op = {0};
    if (server->config.listener)
        QUERN_AWAIT(quern_close, &op, server->config.listener);
    server->config.listener = NULL;
}

/* The current scope is the one around `clients`. */
static void drain(struct server *server) {
    quern_op close = {0}, timer = {0};
    QUERN_START(quern_scope_close, &close, server->clients, server->executor);
    QUERN_START(quern_sleep, &timer, server->executor, server->config.drain_ns);
    quern_await_any((quern_op *[]){&close, &timer}, 2);
    quern_scope_cancel(quern_current_scope());
    quern_await(&close);
    quern_await(&timer);
}

static int open_listener(struct server *server) {
    quern_server_config *config = &server->config;
    quern_address address;
    if (config->listener)
        return 0;
    int status = quern_address_parse(&address, config->host, config->port);
    if (status == 0)
        status = quern_listen(server->executor, &address, NULL, &config->listener);
    if (status < 0 && config->error_text_size)
        snprintf(config->error_text, config->error_text_size, "cannot listen on %s port %d: %s",
                 config->host ? config->host : "127.0.0.1", config->port, quern_strerror(status));
    return status;
}

struct layer_opening {
    quern_op op;
    struct server *server;
};

static int call_open(quern_op *op) {
    struct server *server = QUERN_CONTAINER_OF(op, struct layer_opening, op)->server;
    const quern_server_config *config = &server->config;
    const quern_stream_layer *opened = NULL;
    int status =
        config->layer->open(config->layer, &opened, config->error_text, config->error_text_size);
    server->opened_layer = status < 0 ? NULL : opened;
    server->close_layer = config->layer->close;
    return status;
}

/* The current scope is shielded, so a server that is cancelled meanwhile still completes with 0. */
static int open_layer(struct server *server) {
    struct layer_opening opening = {.server = server};
    if (!server->config.layer || !server->config.layer->open)
        return 0;
    return QUERN_AWAIT(quern_run_blocking, &opening.op, server->executor, call_open);
}

static void close_layer(struct server *server) {
    if (server->opened_layer && server->close_layer)
        server->close_layer(server->opened_layer);
    server->opened_layer = NULL;
}

static void explain(const quern_server_config *config, int status) {
    if (status < 0 && config->error_text && config->error_text_size && !*config->error_text)
        snprintf(config->error_text, config->error_text_size, "%s", quern_strerror(status));
}

static int run_server(void *argument) {
    struct server *server = argument;
    quern_runtime *runtime = quern_executor_runtime(server->executor);
    quern_scope *accepting = quern_current_scope();
    quern_fiber_set_name("server");
    int status = quern_scope_enter(&(quern_scope_config){.name = "drain", .shielded = true});
    if (status == 0)
        status = open_layer(server);
    if (status == 0)
        status = open_listener(server);
    if (status == 0)
        status = quern_semaphore_create(runtime, server->config.client_limit, &server->places);
    if (status == 0)
        status = quern_scope_create(runtime, quern_current_scope(),
                                    &(quern_scope_config){.name = "clients"}, &server->clients);
    if (status == 0)
        status = accept_clients(server, accepting);
    close_listener(server);
    if (server->clients)
        drain(server);
    quern_semaphore_destroy(server->places);
    close_layer(server);
    return status;
}

static void on_server_ended(quern_op *join) {
    struct server *server = QUERN_CONTAINER_OF(join, struct server, join);
    quern_op *op = server->op;
    int status = join->status;
    explain(&server->config, status);
    resource_release(&server->resource);
    quern_op_complete(op, status);
}

/* A drain cancels accepts, but a server at its limit has none. */
static void on_phase(struct resource *resource, enum phase phase) {
    if (phase != PHASE_RUNNING)
        quern_cancel(QUERN_CONTAINER_OF(resource, struct server, resource)->ticket);
}

/* The layer is still open only if the end of a simulation frees a server that runs. */
static void free_server(struct resource *resource) {
    struct server *server = QUERN_CONTAINER_OF(resource, struct server, resource);
    close_layer(server);
    memory_release(resource->scheduler->allocator, server);
}

static int spawn_server(quern_op *op, quern_executor *executor, const quern_server_config *config) {
    static const struct resource_type type = {.on_phase = on_phase, .free = free_server};
    quern_runtime *runtime = quern_executor_runtime(executor);
    struct server *server = memory_allocate(executor->scheduler->allocator, sizeof *server);
    if (!server)
        return QUERN_ENOMEM;
    *server = (struct server){.op = op, .config = *config, .executor = executor};
    server->config.client_limit =
        config->client_limit ? config->client_limit : DEFAULT_CLIENT_LIMIT;
    server->config.error_text_size = config->error_text ? config->error_text_size : 0;
    server->config.drain_ns = config->drain_ns ? config->drain_ns : DEFAULT_DRAIN_NS;
    server->ticket = (quern_ticket){op_state(op)->slot, op_state(op)->slot->generation};
    resource_add(&server->resource, &type, executor->scheduler);
    on_phase(&server->resource, scheduler_phase(executor->scheduler));

    /* Cancels reach it through the join alone. */
    quern_fiber *fiber;
    int status = quern_fiber_spawn(executor, QUERN_NO_SCOPE, run_server, server, &fiber);
    if (status < 0) {
        resource_release(&server->resource);
        return status;
    }
    quern_op_set_parent(&server->join, op);
    return quern_fiber_join(&server->join, fiber, quern_shared_lane(runtime), on_server_ended);
}

int quern_serve(quern_op *op, quern_executor *executor, const quern_server_config *config,
                quern_op_fn *done) {
    if (!config || !config->serve || !memory_is_zero(config->reserved, sizeof config->reserved))
        return QUERN_EINVAL;
    quern_handle *listener = config->listener; /* Once it has completed, `config` may be gone. */
    int status, failure = 0;
    if (config->error_text && config->error_text_size)
        *config->error_text = '\0';
    bool is_begun = quern_op_begin(op, executor, "serve", done, &status);
    if (is_begun)
        failure = spawn_server(op, executor, config);
    if (status == 0 && listener && (!is_begun || failure < 0))
        quern_discard(listener);
    if (failure < 0) {
        explain(config, failure);
        quern_op_complete(op, failure);
    }
    return status;
}
