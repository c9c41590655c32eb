#include "stream/input.h"

#include "stream/buffer.h"
#include "stream/side.h"

#include <quern/buffered.h>

enum {
    LEAST_CAPACITY = 32 * 1024,
    LEAST_ROOM = 4096,
    /* A receive of exactly this much or more goes straight to the caller's memory. */
    DIRECT_BYTES = LEAST_CAPACITY
};

struct input {
    size_t start;
    size_t end;
    size_t capacity;
    char data[];
};

_Static_assert(sizeof(struct input) <= sizeof(quern_buffer), "a pooled buffer can hold one");

/* A stream takes and frees one for each request, so the usual size comes from the buffers' slab.
 * Blocks this large would make the C library grow and trim its heap in each round of requests. */
static struct input *allocate_input(struct io *io, size_t capacity) {
    struct input *input = capacity <= io->buffers.buffer_size
                              ? slab_take(&io->buffers.slab)
                              : memory_allocate(io->scheduler.allocator, sizeof *input + capacity);
    if (input)
        input->capacity = LARGER(capacity, (size_t)io->buffers.buffer_size);
    return input;
}

static void release_input(struct io *io, struct input *input) {
    if (input->capacity == io->buffers.buffer_size)
        slab_give(&io->buffers.slab, input);
    else
        memory_release(io->scheduler.allocator, input);
}

static quern_slice buffered(const quern_handle *handle) {
    struct input *input = handle->extras ? handle->extras->input : NULL;
    return input ? (quern_slice){input->data + input->start, input->end - input->start}
                 : (quern_slice){NULL, 0};
}

void input_free(quern_handle *handle) {
    if (input_is_buffered(handle)) {
        release_input(handle_io(handle), handle->extras->input);
        handle->extras->input = NULL;
    }
}

static void consume(quern_handle *handle, size_t size) {
    assert(size <= buffered(handle).size);
    if (size == buffered(handle).size)
        input_free(handle);
    else
        handle->extras->input->start += size;
}

size_t input_take(quern_handle *handle, void *data, size_t size) {
    size = SMALLER(size, buffered(handle).size);
    if (size != 0) {
        memcpy(data, buffered(handle).data, size);
        consume(handle, size);
    }
    return size;
}

/* Makes room for `size` more bytes. The buffer grows only with what has really come. */
static struct input *make_room(quern_handle *handle, size_t size) {
    struct extras *extras = handle_extras(handle);
    struct input *input = extras ? extras->input : NULL;
    if (!extras || (input && input->capacity - input->end >= size))
        return input;
    quern_slice kept = buffered(handle);
    if (kept.size > SIZE_MAX / 8 || size > SIZE_MAX / 2)
        return NULL;
    size_t capacity = LARGER(2 * kept.size + size, (size_t)LEAST_CAPACITY);
    struct input *moved =
        input && input->capacity >= capacity ? input : allocate_input(handle_io(handle), capacity);
    if (!moved)
        return NULL;
    if (kept.size != 0)
        memmove(moved->data, kept.data, kept.size);
    if (moved != input)
        input_free(handle);
    moved->start = 0;
    moved->end = kept.size;
    return extras->input = moved;
}

/* How many bytes there are up to the delimiter's end, or 0. `op->bytes` says how far it has looked,
 * so that a line which trickles in is searched only once. */
static size_t find_delimiter(struct op_state *state, quern_slice bytes) {
    size_t length = strlen(state->delimiter), size = SMALLER(bytes.size, state->size);
    const char *data = bytes.data;
    size_t *searched = &op_of(state)->bytes;
    while (*searched + length <= size) {
        const char *found =
            memchr(data + *searched, state->delimiter[0], size - length + 1 - *searched);
        if (found && memcmp(found, state->delimiter, length) == 0)
            return (size_t)(found - data) + length;
        *searched = found ? (size_t)(found - data) + 1 : size - length + 1;
    }
    return 0;
}

/* These return the operation's status, or QUERN_EAGAIN if it needs more bytes. */

static int serve_until(quern_handle *handle, struct op_state *state) {
    size_t size = find_delimiter(state, buffered(handle));
    if (size == 0)
        return buffered(handle).size >= state->size ? QUERN_EMSGSIZE : QUERN_EAGAIN;
    op_of(state)->bytes = input_take(handle, state->data, size);
    return 0;
}

static int serve_exactly(quern_handle *handle, struct op_state *state) {
    size_t *got = &op_of(state)->bytes;
    if (state->size >= DIRECT_BYTES || buffered(handle).size >= state->size)
        *got += input_take(handle, (char *)state->data + *got, state->size - *got);
    return *got == state->size ? 0 : QUERN_EAGAIN;
}

static int serve_peek(quern_handle *handle, struct op_state *state) {
    if (buffered(handle).size < state->size)
        return QUERN_EAGAIN;
    *(quern_slice *)state->data = buffered(handle);
    op_of(state)->bytes = buffered(handle).size;
    return 0;
}

static int serve_pooled(quern_handle *handle, quern_op *op) {
    int status = op->buffer ? 0 : buffer_lend(handle, op);
    /* Its bytes are here, so it needs no event once it has a buffer. */
    if (status == QUERN_EAGAIN)
        handle->sides[DIRECTION_IN].flags |= SIDE_PAUSED | SIDE_READY;
    if (status == 0)
        op->buffer->size = op->bytes =
            input_take(handle, op->buffer->data, handle_io(handle)->buffers.buffer_size);
    return status;
}

static int serve(quern_handle *handle, struct op_state *state) {
    if (state->kind == OP_RECEIVE_UNTIL)
        return serve_until(handle, state);
    if (state->kind == OP_RECEIVE_EXACTLY)
        return serve_exactly(handle, state);
    if (state->kind == OP_PEEK)
        return serve_peek(handle, state);
    if (state->kind == OP_RECEIVE_POOLED)
        return serve_pooled(handle, op_of(state));
    if (state->kind == OP_RECEIVE)
        op_of(state)->bytes = input_take(handle, state->data, state->size);
    return state->kind == OP_RECEIVE_HANDLE ? QUERN_EBUSY : 0;
}

bool input_serve(quern_handle *handle) {
    struct side *side = &handle->sides[DIRECTION_IN];
    assert(!(side->flags & SIDE_IN_FLIGHT));
    bool any = false;
    for (struct op_state *state; (state = side->queue.first) && input_is_buffered(handle) &&
                                 state->reason == REASON_NONE && !(side->flags & SIDE_PAUSED);) {
        int status = serve(handle, state);
        if (status == QUERN_EAGAIN)
            break;
        if (status == 0)
            side_succeed(handle, side, state);
        else
            side_fail(handle, side, state, status);
        any = true;
    }
    return any;
}

static bool is_direct(struct op_state *state) {
    return state->kind == OP_RECEIVE_EXACTLY && state->size >= DIRECT_BYTES;
}

int input_prepare(quern_handle *handle, quern_slice *room, unsigned *flags) {
    struct op_state *state = handle->sides[DIRECTION_IN].queue.first;
    if (is_direct(state)) {
        assert(!input_is_buffered(handle));
        size_t got = op_of(state)->bytes;
        *room = (quern_slice){(char *)state->data + got, state->size - got};
        *flags = 0;
        return 0;
    }
    struct input *input = make_room(handle, LEAST_ROOM);
    if (!input)
        return QUERN_ENOMEM;
    *room = (quern_slice){input->data + input->end, input->capacity - input->end};
    *flags = REQUEST_POOLED;
    return 0;
}

void input_finish(quern_handle *handle, int status, size_t bytes) {
    struct side *side = &handle->sides[DIRECTION_IN];
    struct op_state *state = side->queue.first;
    quern_op *op = op_of(state);
    bytes = status == 0 ? bytes : 0;
    if (is_direct(state))
        op->bytes += bytes;
    else
        handle->extras->input->end += bytes;
    consume(handle, 0);

    if (status == 0 && bytes == 0 && (op->bytes != 0 || input_is_buffered(handle)))
        side_fail(handle, side, state, QUERN_EEOF);
    else if (status == 0 && (bytes == 0 || (is_direct(state) && op->bytes == state->size)))
        side_succeed(handle, side, state);
    if (status == 0)
        input_serve(handle);
}

void input_put_back(quern_handle *handle, const void *data, size_t size) {
    if (size == 0 || handle->state != HANDLE_OPEN)
        return;
    assert(!input_is_buffered(handle));
    struct input *input = make_room(handle, size);
    if (input)
        memcpy(input->data, data, input->end = size);
    else
        side_break(&handle->sides[DIRECTION_IN], QUERN_ENOMEM);
}

void input_take_back(quern_handle *handle, struct op_state *state) {
    if (is_direct(state))
        input_put_back(handle, state->data, op_of(state)->bytes);
    op_of(state)->bytes = 0;
}

static int start(quern_op *op, quern_handle *stream, enum op_kind kind, void *data, size_t size,
                 const char *delimiter, quern_op_fn *done) {
    int status = data && size != 0 ? handle_prepare(stream, op, kind, done) : QUERN_EINVAL;
    if (status < 0)
        return status;
    struct op_state *state = op_state(op);
    state->data = data;
    state->size = size;
    state->delimiter = delimiter;
    if (kind == OP_PEEK)
        *(quern_slice *)data = (quern_slice){NULL, 0};
    return side_enqueue(op, KIND_BIT(ENDPOINT_STREAM));
}

int quern_receive_exactly(quern_op *op, quern_handle *stream, void *data, size_t size,
                          quern_op_fn *done) {
    return start(op, stream, OP_RECEIVE_EXACTLY, data, size, NULL, done);
}

int quern_receive_until(quern_op *op, quern_handle *stream, const char *delimiter, void *data,
                        size_t size, quern_op_fn *done) {
    if (!delimiter || *delimiter == '\0')
        return QUERN_EINVAL;
    return start(op, stream, OP_RECEIVE_UNTIL, data, size, delimiter, done);
}

int quern_peek(quern_op *op, quern_handle *stream, size_t size, quern_slice *view,
               quern_op_fn *done) {
    return start(op, stream, OP_PEEK, view, size, NULL, done);
}

int quern_skip(quern_handle *stream, size_t size) {
    if (!stream)
        return QUERN_EINVAL;
    if (handle_is_forked(stream))
        return QUERN_EFORKED;
    handle_lock(stream);
    int status = stream->state != HANDLE_OPEN              ? QUERN_ECLOSED
                 : stream->sides[DIRECTION_IN].queue.first ? QUERN_EBUSY
                 : size > buffered(stream).size            ? QUERN_EINVAL
                                                           : 0;
    if (status == 0)
        consume(stream, size);
    spin_unlock(&stream->strand.lock);
    return status;
}
