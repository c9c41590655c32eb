#include <quern.h>
#include <stdio.h>
#include <stdlib.h>

static quern_handle *listener;
static void accept_next(quern_op *op);
static void on_received(quern_op *op);

static void on_closed(quern_op *op) {
    free(op);
}

static void on_sent(quern_op *op) {
    quern_buffer_release(op->buffer);
    quern_receive_pooled(op, op->handle, on_received);
}

static void on_received(quern_op *op) {
    if (op->buffer == NULL) /* The end of the stream, or an error. */
        quern_close(op, op->handle, on_closed);
    else
        quern_send(op, op->handle, quern_buffer_data(op->buffer), op->bytes, on_sent);
}

static void on_accepted(quern_op *op) {
    if (op->status < 0) /* An error can last for a while, so pause before the next try. */
        quern_sleep(op, quern_handle_executor(listener), 100 * QUERN_MILLISECOND, accept_next);
    else if (quern_receive_pooled(calloc(1, sizeof *op), op->opened, on_received) < 0)
        quern_close(op, op->opened, accept_next); /* There is no memory for this client. */
    else
        accept_next(op);
}

static void accept_next(quern_op *op) {
    quern_accept(op, listener, NULL, on_accepted);
}

int main(void) {
    quern_runtime *runtime;
    quern_address address;
    quern_address_parse(&address, "127.0.0.1", 7000);
    int status = quern_runtime_create(NULL, &runtime);
    if (status == 0)
        status = quern_listen(quern_pool(runtime), &address, NULL, &listener);
    if (status != 0) {
        fprintf(stderr, "cannot serve port 7000: %s\n", quern_strerror(status));
        return 1;
    }
    accept_next(&(quern_op){0});
    return quern_runtime_wait(runtime);
}
