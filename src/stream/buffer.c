#include "stream/buffer.h"

#include <quern/buffer.h>

/* One stream may hold this fraction of the shared limit. */
enum {
    SHARES = 8
};

static void share_out(quern_task *task);

void buffer_pool_init(struct buffer_pool *pool, const quern_config *config) {
    slab_init(&pool->slab, &config->allocator, sizeof(quern_buffer), config->buffer_size);
    pool->buffer_size = config->buffer_size;
    pool->limit = config->buffer_limit;
    atomic_init(&pool->spare[0].count, pool->limit);
    pool->share_out.run = share_out;
    list_init(&pool->waiters);
}

static bool take_spare(struct buffer_pool *pool) {
    for (unsigned i = 0; i < THREAD_STRIPES; i++) {
        atomic_uint *spare = &pool->spare[(thread_stripe() + i) % THREAD_STRIPES].count;
        for (unsigned count = atomic_load(spare); count != 0;)
            if (atomic_compare_exchange_weak(spare, &count, count - 1))
                return true;
    }
    return false;
}

/* This adds a share and then looks for waiters; a waiter says so and then looks for a share. Both
 * are sequentially consistent, so one sees the other. */
static NEVER_INLINE void return_share(struct io *io) {
    struct buffer_pool *pool = &io->buffers;
    atomic_fetch_add(&pool->spare[thread_stripe()].count, 1);
    if (!atomic_load(&pool->has_waiters))
        return;
    spin_lock(&pool->lock);
    bool post = !pool->sharing_out && !list_is_empty(&pool->waiters);
    pool->sharing_out |= post;
    spin_unlock(&pool->lock);
    if (post)
        executor_post(io_shared_lane(io), &pool->share_out, POST_EVENT);
}

static bool is_at_its_limit(const quern_handle *handle, const struct buffer_pool *pool) {
    return handle->buffers > LARGER(pool->limit / SHARES, 1);
}

static NEVER_INLINE int take_share(quern_handle *handle, struct buffer_pool *pool) {
    if (is_at_its_limit(handle, pool))
        return QUERN_EAGAIN;
    if (!LOAD_RELAXED(&pool->has_waiters) && take_spare(pool))
        return 0;
    if (!handle_extras(handle))
        return QUERN_ENOMEM;
    spin_lock(&pool->lock);
    if (!link_is_listed(&handle->extras->waiter)) {
        list_append(&pool->waiters, &handle->extras->waiter);
        handle->strand.references++;
    }
    atomic_store(&pool->has_waiters, true);
    spin_unlock(&pool->lock);
    /* One that came back meanwhile goes to the first in line. */
    if (take_spare(pool))
        return_share(handle_io(handle));
    return QUERN_EAGAIN;
}

void buffer_stop_waiting(quern_handle *handle) {
    struct buffer_pool *pool = &handle_io(handle)->buffers;
    if (!handle->extras || !atomic_load(&pool->has_waiters))
        return;
    spin_lock(&pool->lock);
    if (link_is_listed(&handle->extras->waiter)) {
        link_remove(&handle->extras->waiter);
        handle->strand.references--;
        atomic_store(&pool->has_waiters, !list_is_empty(&pool->waiters));
    }
    spin_unlock(&pool->lock);
}

/* The caller has taken a share if the stream needs one. */
static inline int attach_buffer(quern_handle *handle, quern_op *op) {
    struct io *io = handle_io(handle);
    quern_buffer *buffer = slab_take(&io->buffers.slab);
    if (UNLIKELY(!buffer)) {
        if (handle->buffers != 0)
            return_share(io);
        return QUERN_ENOMEM;
    }
    buffer->handle = handle;
    STORE_RELAXED(&buffer->references, 1);
    if (handle->buffers++ == 0)
        handle->strand.references++;
    op->buffer = buffer;
    return 0;
}

int buffer_lend(quern_handle *handle, quern_op *op) {
    int status = handle->buffers == 0 ? 0 : take_share(handle, &handle_io(handle)->buffers);
    return status == 0 ? attach_buffer(handle, op) : status;
}

/* With the handle's lock held. */
static inline void recycle(quern_handle *handle, quern_buffer *buffer) {
    struct io *io = handle_io(handle);
    slab_give(&io->buffers.slab, buffer);
    if (--handle->buffers == 0)
        handle->strand.references--;
    else
        return_share(io);
}

void buffer_take_back(quern_handle *handle, quern_op *op) {
    if (op->buffer)
        recycle(handle, op->buffer);
    op->buffer = NULL;
}

/* The receive that is paused for want of a buffer, or NULL. */
static quern_op *starved_receive(quern_handle *handle) {
    const struct side *input = &handle->sides[DIRECTION_IN];
    struct op_state *first = input->queue.first;
    bool starved = (input->flags & SIDE_PAUSED) && first && first->kind == OP_RECEIVE_POOLED;
    return starved && !op_of(first)->buffer ? op_of(first) : NULL;
}

/* Gives a share that the caller has taken to a stream that was in line, if it still wants it. */
static void offer_share(struct io *io, quern_handle *handle) {
    handle_lock(handle);
    quern_op *op = starved_receive(handle);
    if (op && handle->buffers != 0 && !is_at_its_limit(handle, &io->buffers))
        attach_buffer(handle, op);
    else
        return_share(io);
    if (op)
        handle->sides[DIRECTION_IN].flags &= ~SIDE_PAUSED;
    handle->strand.references--;
    handle_advance_and_unlock(handle);
}

static void share_out(quern_task *task) {
    struct io *io = QUERN_CONTAINER_OF(task, struct io, buffers.share_out);
    struct buffer_pool *pool = &io->buffers;
    spin_lock(&pool->lock);
    while (!list_is_empty(&pool->waiters) && take_spare(pool)) {
        struct extras *extras = QUERN_CONTAINER_OF(pool->waiters.next, struct extras, waiter);
        link_remove(&extras->waiter);
        spin_unlock(&pool->lock);
        offer_share(io, LOAD_RELAXED(&extras->handle));
        spin_lock(&pool->lock);
    }
    atomic_store(&pool->has_waiters, !list_is_empty(&pool->waiters));
    pool->sharing_out = false;
    spin_unlock(&pool->lock);
}

void *quern_buffer_data(quern_buffer *buffer) {
    return buffer->data;
}

size_t quern_buffer_size(const quern_buffer *buffer) {
    return buffer->size;
}

quern_buffer *quern_buffer_retain(quern_buffer *buffer) {
    atomic_fetch_add_explicit(&buffer->references, 1, memory_order_relaxed);
    return buffer;
}

void quern_buffer_release(quern_buffer *buffer) {
    if (!buffer)
        return;
    /* The acquires pair with other owners' releases. A sole owner has nobody to race with. */
    if (LOAD_ACQUIRE(&buffer->references) != 1 &&
        atomic_fetch_sub_explicit(&buffer->references, 1, memory_order_acq_rel) != 1)
        return;
    quern_handle *handle = buffer->handle;
    if (UNLIKELY(handle_is_forked(handle)))
        return;
    handle_lock(handle);
    recycle(handle, buffer);
    if (UNLIKELY(handle->sides[DIRECTION_IN].flags & SIDE_PAUSED) && starved_receive(handle))
        handle->sides[DIRECTION_IN].flags &= ~SIDE_PAUSED;
    handle_advance_and_unlock(handle);
}
