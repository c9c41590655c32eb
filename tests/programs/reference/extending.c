/* Examples that open topics of the API reference. Each is quoted by the header that it names. */
#include <quern.h>
#include <string.h>

/* [custom.h] */
struct ping {
    quern_op op, step;
};

static void on_ping_sent(quern_op *step) {
    quern_op_complete(&QUERN_CONTAINER_OF(step, struct ping, step)->op, step->status);
}

int start_ping(struct ping *ping, quern_handle *stream, quern_op_fn *done) {
    int status;
    if (quern_op_begin(&ping->op, quern_handle_executor(stream), "ping", done, &status)) {
        quern_op_set_parent(&ping->step, &ping->op);
        int misuse = quern_send(&ping->step, stream, "PING\r\n", 6, on_ping_sent);
        if (misuse < 0)
            quern_op_complete(&ping->op, misuse);
    }
    return status;
}
/* [custom.h] */

/* [transport.h] */
/* A stream like /dev/zero: it receives zeros, and drops what is sent. */
static int receive_zeros(void *context, void *data, size_t size, size_t *received) {
    memset(data, 0, size);
    *received = size;
    return 0;
}

static int drop_slice(void *context, const quern_slice *slices, size_t count, size_t *sent) {
    *sent = slices[0].size;
    return 0;
}

int open_zeros(quern_executor *executor, quern_handle **stream) {
    static const quern_transport zeros = {.receive = receive_zeros, .send = drop_slice};
    return quern_stream_create(executor, &zeros, NULL, NULL, stream);
}
/* [transport.h] */
