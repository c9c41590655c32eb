#include "stream/splice.h"

#include "base/clock.h"
#include "stream/side.h"

#define IDLE_PIPE_NS QUERN_SECOND

static bool is_plain_socket(const quern_handle *stream) {
    return !(stream->endpoint.traits & (TRAIT_PIPE | TRAIT_TRANSPORT));
}

bool splice_is_possible(const quern_handle *from, const quern_handle *to) {
    return handle_io(from)->backend->type->open_pipe && is_plain_socket(from) &&
           is_plain_socket(to);
}

static void forget_pipe(struct io *io, struct splice_pipe *pipe) {
    memory_release(io->scheduler.allocator, pipe);
    atomic_fetch_sub_explicit(&io->pipes.count, 1, memory_order_relaxed);
}

static void close_pipe(struct io *io, struct splice_pipe *pipe) {
    io->calls->close(io->backend, &pipe->ends[DIRECTION_IN], false);
    io->calls->close(io->backend, &pipe->ends[DIRECTION_OUT], false);
    forget_pipe(io, pipe);
}

struct splice_pipe *splice_take_pipe(struct io *io) {
    struct pipe_pool *pool = &io->pipes;
    spin_lock(&pool->lock);
    struct splice_pipe *pipe = pool->idle;
    if (pipe)
        pool->idle = pipe->next;
    spin_unlock(&pool->lock);
    if (pipe)
        return pipe;
    unsigned count = atomic_fetch_add_explicit(&pool->count, 1, memory_order_relaxed);
    pipe = memory_allocate(io->scheduler.allocator, sizeof *pipe);
    if (pipe && io->backend->type->open_pipe(io->backend, count, pipe->ends))
        return pipe;
    forget_pipe(io, pipe);
    return NULL;
}

void splice_close_idle_pipes(struct io *io) {
    struct pipe_pool *pool = &io->pipes;
    spin_lock(&pool->lock);
    struct splice_pipe *pipe = pool->idle;
    pool->idle = NULL;
    pool->alarm_is_set = false;
    spin_unlock(&pool->lock);
    for (struct splice_pipe *next; pipe; pipe = next) {
        next = pipe->next;
        close_pipe(io, pipe);
    }
}

static void on_alarm(struct alarm *alarm, uint64_t now_ns) {
    (void)now_ns;
    splice_close_idle_pipes(QUERN_CONTAINER_OF(alarm, struct io, pipes.alarm));
}

void splice_return_pipe(struct io *io, struct splice_pipe *pipe, bool is_empty) {
    struct pipe_pool *pool = &io->pipes;
    if (!is_empty) {
        close_pipe(io, pipe);
        return;
    }
    spin_lock(&pool->lock);
    pipe->next = pool->idle;
    pool->idle = pipe;
    bool sets_alarm = !pool->alarm_is_set;
    pool->alarm_is_set = true;
    spin_unlock(&pool->lock);
    if (sets_alarm)
        shard_set_alarm(&io->scheduler.shards[0], &pool->alarm, clock_after(IDLE_PIPE_NS),
                        on_alarm);
}

static void start(quern_op *op, quern_handle *stream, enum op_kind kind,
                  const struct endpoint *pipe, size_t size, quern_op_fn *done) {
    if (handle_prepare(stream, op, kind, done) < 0)
        return; /* Only in a forked child, where nothing completes. */
    op_state(op)->pipe = pipe;
    op_state(op)->size = size;
    op_state(op)->offset = 0;
    side_enqueue(op, KIND_BIT(ENDPOINT_STREAM));
}

void splice_receive(quern_op *op, quern_handle *stream, const struct splice_pipe *pipe,
                    quern_op_fn *done) {
    start(op, stream, OP_RECEIVE_TO_PIPE, pipe ? &pipe->ends[DIRECTION_OUT] : NULL, 0, done);
}

void splice_send(quern_op *op, quern_handle *stream, const struct splice_pipe *pipe, size_t size,
                 quern_op_fn *done) {
    start(op, stream, OP_SEND_FROM_PIPE, &pipe->ends[DIRECTION_IN], size, done);
}
