/* The snippets of doc/services.md. */
#include <quern.h>

struct client {
    quern_op op;
};

struct site {
    quern_op op;
    quern_watch *watch;
    quern_watch_event event;
    quern_executor *strand;
};

extern quern_runtime *runtime;
extern quern_process *process;
quern_op_fn on_connected;
void reload_all(struct site *site);
void reload(struct site *site, const char *name);

void dial(struct client *client) {
    quern_op_set_timeout(&client->op, 5 * QUERN_SECOND);
    quern_connect_by_name(&client->op, quern_pool(runtime), "localhost", 5432, NULL, on_connected);
}

static void on_signal(quern_op *op) {
    if (op->status == 0)
        quern_runtime_stop(op->context);
}

void stop_on_interrupt(void) {
    static quern_op op;
    quern_signal *watch;
    quern_signal_create(runtime, QUERN_SIGINT, &watch);
    op.context = runtime;
    quern_signal_wait(&op, watch, quern_pool(runtime), on_signal);
}

int compress(void) {
    quern_process_config config = {
        .arguments = (const char *[]){"gzip", "-c", NULL},
        .stdio = {QUERN_STDIO_PIPE, QUERN_STDIO_PIPE, QUERN_STDIO_INHERIT},
    };
    quern_handle *streams[3];
    int status = quern_process_spawn(quern_pool(runtime), &config, &process, streams);
    return status;
}

static void on_change(quern_op *op) {
    struct site *site = QUERN_CONTAINER_OF(op, struct site, op);
    if (op->status < 0)
        return;
    if (site->event.name[0] == '\0') /* An overflow, or the OS does not say. */
        reload_all(site);
    else
        reload(site, site->event.name);
    quern_watch_next(op, site->watch, &site->event, site->strand, on_change);
}

quern_op_fn *const change_callback = on_change;
