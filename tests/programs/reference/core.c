/* Examples that open topics of the API reference. Each is quoted by the header that it names. */
#include <quern.h>
#include <stdio.h>

/* [runtime.h] */
int with_runtime(void (*use)(quern_runtime *runtime)) {
    quern_runtime *runtime;
    int status = quern_runtime_create(&(quern_config){.workers = 4}, &runtime);
    if (status < 0)
        return status;
    use(runtime);
    /* Pending work gets 5 s to finish, and 1 s more once it has been cancelled. */
    return quern_runtime_shutdown(runtime, 5 * QUERN_SECOND, QUERN_SECOND, NULL);
}
/* [runtime.h] */

/* [op.h] */
struct request {
    quern_op op;
    quern_ticket ticket; /* For quern_cancel(). */
    char data[512];
};

static void on_received(quern_op *op) {
    struct request *request = QUERN_CONTAINER_OF(op, struct request, op);
    if (op->status == 0)
        printf("%.*s\n", (int)op->bytes, request->data);
}

int start_request(struct request *request, quern_handle *stream) {
    request->op = (quern_op){0};
    quern_op_set_timeout(&request->op, 5 * QUERN_SECOND);
    quern_op_set_ticket(&request->op, &request->ticket);
    return quern_receive(&request->op, stream, request->data, sizeof request->data, on_received);
}
/* [op.h] */

/* [handle.h] */
int say_goodbye(quern_handle *stream) {
    quern_op op = {0};
    int status = QUERN_AWAIT(quern_send, &op, stream, "bye\n", 4);
    if (status == 0)
        return QUERN_AWAIT(quern_close_gracefully, &op, stream, 5 * QUERN_SECOND);
    QUERN_AWAIT(quern_close, &op, stream);
    return status;
}
/* [handle.h] */

/* [status.h] */
void report_failure(const quern_op *op) {
    if (op->status < 0 && op->status != QUERN_ECANCELED)
        fprintf(stderr, "%s (%s)\n", quern_strerror(op->status), quern_status_name(op->status));
}
/* [status.h] */

/* [version.h] */
#if QUERN_VERSION < QUERN_VERSION_NUMBER(0, 2, 0)
#error "This program needs fibers"
#endif

void print_version(void) {
    printf("Quern %s\n", quern_version_string());
}
/* [version.h] */

/* [debug.h] */
/* Shows on standard error what the runtime is waiting for, each time that the signal comes. */
int dump_on_signal(quern_runtime *runtime, quern_signal *watch) {
    quern_op op = {0};
    while (QUERN_AWAIT(quern_signal_wait, &op, watch, quern_current_executor()) == 0)
        quern_runtime_dump(runtime, NULL, NULL);
    return op.status;
}
/* [debug.h] */

/* [types.h] */
struct session {
    int number;
    quern_op pause;
};

static void on_paused(quern_op *op) {
    printf("session %d\n", QUERN_CONTAINER_OF(op, struct session, pause)->number);
}

int pause_session(struct session *session, quern_executor *executor) {
    return quern_sleep(&session->pause, executor, 250 * QUERN_MILLISECOND, on_paused);
}
/* [types.h] */

/* [stats.h] */
void print_metrics(quern_runtime *runtime) {
    quern_stats stats;
    char text[16384];
    if (quern_runtime_stats(runtime, &stats) == 0 &&
        quern_stats_prometheus(&stats, "api", text, sizeof text) < sizeof text)
        fputs(text, stdout);
}
/* [stats.h] */
