/* The data that an operation has left to transfer, whether one block or a vector of slices. */
#ifndef STREAM_VECTOR_H
#define STREAM_VECTOR_H

#include "stream/handle.h"

static inline void vector_set_block(struct op_state *state, const void *data, size_t size) {
    state->data = (void *)data;
    state->size = size;
}

/* Whether slices can be given to vector_set_slices: the array is there, and its total fits. */
static inline bool vector_is_valid(const quern_slice *slices, size_t count) {
    if ((!slices && count != 0) || count != (uint32_t)count)
        return false;
    size_t total = 0;
    for (size_t i = 0; i < count; i++) {
        if (slices[i].size > SIZE_MAX - total || (!slices[i].data && slices[i].size != 0))
            return false;
        total += slices[i].size;
    }
    return true;
}

/* Consumes up to `bytes`, and any empty slices that follow. Returns how many it consumed. */
static inline size_t vector_advance(struct op_state *state, size_t bytes) {
    size_t consumed = 0;
    if (LIKELY(!(state->flags & OP_VECTORED))) {
        consumed = SMALLER(bytes, state->size);
        if (consumed != 0)
            state->data = (char *)state->data + consumed;
        state->size -= consumed;
    } else {
        const quern_slice *slice = state->data;
        for (; state->count != 0 && slice->size - state->size <= bytes - consumed; slice++) {
            consumed += slice->size - state->size;
            state->size = 0;
            state->count--;
        }
        state->data = (void *)slice;
        if (state->count != 0) {
            state->size += bytes - consumed;
            consumed = bytes;
        }
    }
    op_of(state)->bytes += consumed;
    return consumed;
}

static inline void vector_set_slices(struct op_state *state, const quern_slice *slices,
                                     size_t count) {
    state->flags |= OP_VECTORED;
    state->data = (void *)slices;
    state->size = 0;
    state->count = (uint32_t)count;
    vector_advance(state, 0);
}

static inline bool vector_is_done(const struct op_state *state) {
    return state->flags & OP_VECTORED ? state->count == 0 : state->size == 0;
}

static inline size_t vector_left(const struct op_state *state) {
    if (LIKELY(!(state->flags & OP_VECTORED)))
        return state->size;
    size_t total = 0;
    for (uint32_t i = 0; i < state->count; i++)
        total += ((const quern_slice *)state->data)[i].size;
    return total - state->size;
}

/* handle_prepare for an operation that transfers one block. */
static inline int vector_prepare_block(quern_handle *handle, quern_op *op, enum op_kind kind,
                                       const void *data, size_t size, quern_op_fn *done) {
    int status = data || size == 0 ? handle_prepare(handle, op, kind, done)
                                   : op_refuse(kind, QUERN_EINVAL, "its data is NULL or not valid");
    if (LIKELY(status == 0))
        vector_set_block(op_state(op), data, size);
    return status;
}

/* The same for slices. */
static inline int vector_prepare_slices(quern_handle *handle, quern_op *op, enum op_kind kind,
                                        const quern_slice *slices, size_t count,
                                        quern_op_fn *done) {
    int status = vector_is_valid(slices, count)
                     ? handle_prepare(handle, op, kind, done)
                     : op_refuse(kind, QUERN_EINVAL, "its data is NULL or not valid");
    if (LIKELY(status == 0))
        vector_set_slices(op_state(op), slices, count);
    return status;
}

/* Neighbours and empty slices take no room in a request, so the walk over them needs a bound. */
enum {
    MOST_SLICES_GATHERED = 2048
};

/* Slices being gathered for one request. */
struct gather {
    quern_slice *slices;
    unsigned count;
    unsigned capacity;
    size_t size;
};

/* Joins neighbours in memory. Returns false if not all of it fitted. */
static inline bool gather_add(struct gather *gather, char *data, size_t size) {
    size_t part = SMALLER(size, REQUEST_MOST_BYTES - gather->size);
    if (part == 0)
        return size == 0;
    quern_slice *last = gather->count ? &gather->slices[gather->count - 1] : NULL;
    if (last && (char *)last->data + last->size == data)
        last->size += part;
    else if (gather->count < gather->capacity)
        gather->slices[gather->count++] = (quern_slice){data, part};
    else
        return false;
    gather->size += part;
    return part == size;
}

/* Adds what the operation has left. Returns false if not all of it fitted. */
static inline bool vector_gather(const struct op_state *state, struct gather *gather) {
    if (LIKELY(!(state->flags & OP_VECTORED)))
        return gather_add(gather, state->data, state->size);
    const quern_slice *slices = state->data;
    size_t skip = state->size;
    for (uint32_t i = 0; i < state->count; i++, skip = 0)
        if (i == MOST_SLICES_GATHERED ||
            (slices[i].size != 0 &&
             !gather_add(gather, (char *)slices[i].data + skip, slices[i].size - skip)))
            return false;
    return true;
}

/* Keeps only the first `size` bytes. */
static inline void gather_cut(struct gather *gather, size_t size) {
    while (gather->size > size) {
        quern_slice *last = &gather->slices[gather->count - 1];
        size_t part = SMALLER(last->size, gather->size - size);
        last->size -= part;
        gather->size -= part;
        gather->count -= last->size == 0;
    }
}

static inline void gather_into_request(const struct gather *gather, struct request *request) {
    request->slices = gather->slices;
    request->slice_count = gather->count;
    request->size = gather->size;
}

#endif
