/* Channels.
 *
 * Senders wait only when it is full and receivers only when it is empty, so one list holds
 * whichever kind is waiting. */
#include "op/wait_list.h"

#include <quern/channel.h>

enum {
    FIRST_ROOM = 16
};

struct quern_channel {
    struct wait_list waiting;
    size_t item_size;
    size_t capacity;
    /* Guarded by the list's lock. */
    bool senders_wait;
    bool closed;
    size_t first;
    size_t count;
    /* A ring with room for this many items. A channel of unlimited capacity allocates its ring as
     * it grows; any other has it in `fixed_items`. */
    size_t room;
    char *items;
    char fixed_items[];
};

static void dispose(struct resource *resource) {
    quern_channel *channel = QUERN_CONTAINER_OF(resource, quern_channel, waiting.resource);
    if (channel->items != channel->fixed_items)
        memory_release(resource->scheduler->allocator, channel->items);
    wait_list_free(resource);
}

/* Operations that wait without a cancel slot are cancelled from here. */
static void on_phase(struct resource *resource, enum phase phase) {
    struct wait_list *list = QUERN_CONTAINER_OF(resource, struct wait_list, resource);
    if (phase == PHASE_CANCELLING) {
        spin_lock(&list->lock);
        wait_list_finish_all(list, QUERN_ECANCELED);
    }
}

static const struct resource_type type = {.on_phase = on_phase, .free = dispose};

static int check(const quern_channel *channel, const void *item) {
    return channel && item ? wait_list_check(&channel->waiting) : QUERN_EINVAL;
}

int quern_channel_create(quern_runtime *runtime, size_t item_size, size_t capacity,
                         quern_channel **channel) {
    int status = channel && item_size != 0 ? runtime_check(runtime) : QUERN_EINVAL;
    if (status < 0)
        return status;
    size_t room = capacity == SIZE_MAX ? 0 : capacity;
    if (room > (SIZE_MAX / 2 - sizeof **channel) / item_size)
        return QUERN_ENOMEM;
    quern_channel *created =
        memory_allocate(scheduler_of(runtime)->allocator, sizeof *created + room * item_size);
    if (!created)
        return QUERN_ENOMEM;
    memset(created, 0, sizeof *created);
    resource_add(&created->waiting.resource, &type, scheduler_of(runtime));
    created->item_size = item_size;
    created->capacity = capacity;
    created->room = room;
    created->items = created->fixed_items;
    *channel = created;
    return 0;
}

void quern_channel_close(quern_channel *channel) {
    if (check(channel, channel) == 0) {
        spin_lock(&channel->waiting.lock);
        channel->closed = true;
        wait_list_finish_all(&channel->waiting, QUERN_ECLOSED);
    }
}

void quern_channel_destroy(quern_channel *channel) {
    if (check(channel, channel) == 0) {
        quern_channel_close(channel);
        resource_release(&channel->waiting.resource);
    }
}

static char *item_at(quern_channel *channel, size_t index) {
    size_t position = channel->first + index;
    position -= position >= channel->room ? channel->room : 0;
    return channel->items + position * channel->item_size;
}

/* With the lock held, on a ring that is full. Returns false when memory has run out. */
static NEVER_INLINE bool grow(quern_channel *channel) {
    const quern_allocator *allocator = channel->waiting.resource.scheduler->allocator;
    size_t room = LARGER(2 * channel->room, FIRST_ROOM), size = channel->item_size;
    char *items = room <= SIZE_MAX / 2 / size ? memory_allocate(allocator, room * size) : NULL;
    if (!items)
        return false;
    size_t before_wrap = (channel->room - channel->first) * size;
    memcpy(items, channel->items + channel->first * size, before_wrap);
    memcpy(items + before_wrap, channel->items, channel->first * size);
    if (channel->items != channel->fixed_items)
        memory_release(allocator, channel->items);
    channel->items = items;
    channel->room = room;
    channel->first = 0;
    return true;
}

/* These two need the lock. `*partner` is a waiting operation that they have finished. */

static int put(quern_channel *channel, const void *item, quern_op **partner) {
    if (channel->closed)
        return QUERN_ECLOSED;
    *partner = channel->senders_wait ? NULL : wait_list_pop(&channel->waiting);
    if (!*partner && channel->count == channel->room) {
        if (channel->count == channel->capacity)
            return QUERN_EAGAIN;
        if (!grow(channel))
            return QUERN_ENOMEM;
    }
    void *place = *partner ? op_state(*partner)->data : item_at(channel, channel->count++);
    memcpy(place, item, channel->item_size);
    return 0;
}

static int take(quern_channel *channel, void *item, quern_op **partner) {
    *partner = channel->senders_wait ? wait_list_pop(&channel->waiting) : NULL;
    const void *offered = *partner ? op_state(*partner)->data : NULL;
    if (channel->count == 0) {
        if (!offered)
            return channel->closed ? QUERN_ECLOSED : QUERN_EAGAIN;
        memcpy(item, offered, channel->item_size);
        return 0;
    }
    memcpy(item, item_at(channel, 0), channel->item_size);
    channel->first = channel->first + 1 == channel->room ? 0 : channel->first + 1;
    channel->count--;
    if (offered)
        memcpy(item_at(channel, channel->count++), offered, channel->item_size);
    return 0;
}

/* With the lock held, which it releases. If it would have to wait, `op` does, unless it is NULL. */
static int exchange(quern_channel *channel, void *item, bool sending, quern_op *op) {
    quern_op *partner = NULL;
    size_t item_size = channel->item_size;
    int status = sending ? put(channel, item, &partner) : take(channel, item, &partner);
    if (status == QUERN_EAGAIN && op) {
        channel->senders_wait = sending;
        wait_list_append(&channel->waiting, op);
        op = NULL;
    }
    assert(channel->count <= channel->room && channel->room <= channel->capacity);
    assert(channel->waiting.length == 0 ||
           (!channel->closed && channel->count == (channel->senders_wait ? channel->capacity : 0)));
    spin_unlock(&channel->waiting.lock);
    if (partner) {
        partner->bytes = item_size;
        op_post(partner, 0);
    }
    if (op) {
        op->bytes = status == 0 ? item_size : 0;
        op_post(op, status);
    }
    return status;
}

static int exchange_now(quern_channel *channel, void *item, bool sending) {
    int status = check(channel, item);
    if (status < 0)
        return status;
    spin_lock(&channel->waiting.lock);
    return exchange(channel, item, sending, NULL);
}

/* An operation that only shutdown can cancel needs no cancel slot, and no reference to the channel,
 * whose destruction completes it. So it takes the lock once. */
static int start_plain(quern_op *op, quern_channel *channel, void *item, bool sending) {
    op_hold_executor(op);
    op_state(op)->data = item;
    spin_lock(&channel->waiting.lock);
    if (scheduler_is_cancelling(channel->waiting.resource.scheduler)) {
        spin_unlock(&channel->waiting.lock);
        op_post(op, QUERN_ECANCELED);
    } else {
        exchange(channel, item, sending, op);
    }
    return 0;
}

static int start(quern_op *op, quern_channel *channel, void *item, bool sending,
                 quern_executor *executor, quern_op_fn *done) {
    int status = wait_list_prepare(channel && item ? &channel->waiting : NULL, op, OP_CHANNEL,
                                   executor, done);
    if (status < 0)
        return status;
    if (LIKELY(!op_needs_cancel_slot(op)))
        return start_plain(op, channel, item, sending);
    size_t item_size = channel->item_size; /* The partner's callback may destroy the channel. */
    status = op_why_not_start(op);
    if (status == 0)
        status = exchange_now(channel, item, sending);
    if (status != QUERN_EAGAIN) {
        op->bytes = status == 0 ? item_size : 0;
        return op_finish_early(op, status);
    }
    op_state(op)->data = item;
    if (wait_list_admit(&channel->waiting, op))
        exchange(channel, item, sending, op);
    return 0;
}

int quern_channel_send(quern_op *op, quern_channel *channel, const void *item,
                       quern_executor *executor, quern_op_fn *done) {
    return start(op, channel, (void *)item, true, executor, done);
}

int quern_channel_receive(quern_op *op, quern_channel *channel, void *item,
                          quern_executor *executor, quern_op_fn *done) {
    return start(op, channel, item, false, executor, done);
}

int quern_channel_try_send(quern_channel *channel, const void *item) {
    return exchange_now(channel, (void *)item, true);
}

int quern_channel_try_receive(quern_channel *channel, void *item) {
    return exchange_now(channel, item, false);
}
