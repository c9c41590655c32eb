/* Transports that change no byte, for running the contract of streams over them. */
#include "connection.h"

#define KEPT_BYTES (16 * KIB)
#define TLS_KEPT_BYTES (64 * KIB)

struct pass_through {
    quern_handle *lower;
    size_t first, end;
    char kept[KEPT_BYTES];
};

static int receive(void *context, void *data, size_t size, size_t *received) {
    return quern_try_receive(((struct pass_through *)context)->lower, data, size, received);
}

static int send_at_once(void *context, const quern_slice *slices, size_t count, size_t *sent) {
    return quern_try_send_vectored(((struct pass_through *)context)->lower, slices, count, sent);
}

static int keep(void *context, const quern_slice *slices, size_t count, size_t *sent) {
    struct pass_through *self = context;
    if (self->first != self->end)
        abort(); /* Quern flushes first. */
    self->first = self->end = 0;
    for (size_t i = 0; i < count; i++) {
        size_t room = sizeof self->kept - self->end;
        size_t size = slices[i].size < room ? slices[i].size : room;
        memcpy(self->kept + self->end, slices[i].data, size);
        self->end += size;
    }
    *sent = self->end;
    return 0;
}

static int flush(void *context) {
    struct pass_through *self = context;
    for (size_t sent; self->first != self->end; self->first += sent) {
        int status =
            quern_try_send(self->lower, self->kept + self->first, self->end - self->first, &sent);
        if (status < 0)
            return status;
    }
    return 0;
}

static void free_context(void *context, bool abortive) {
    (void)abortive;
    free(context);
}

quern_handle *stack_transport(quern_handle *lower, bool buffering) {
    static const quern_transport transports[] = {
        {.receive = receive, .send = send_at_once, .close = free_context},
        {.receive = receive, .send = keep, .flush = flush, .close = free_context}};
    struct pass_through *self = calloc(1, sizeof *self);
    assert_non_null(self);
    self->lower = lower;
    quern_handle *stream;
    assert_ok(quern_stream_create(quern_handle_executor(lower), &transports[buffering], self, lower,
                                  &stream));
    return stream;
}

void check_peer_total(const struct connection *connection, uint64_t reported) {
    const char *transport = getenv("QUERN_TEST_TRANSPORT");
    bool keeps = transport && strcmp(transport, "buffering") == 0;
    uint64_t margin = connection->tls ? TLS_KEPT_BYTES : keeps ? KEPT_BYTES : 0;
    assert_true(connection->peer_received + margin >= reported);
    assert_true(connection->peer_received <= reported + margin);
}
