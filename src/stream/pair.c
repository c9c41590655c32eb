/* Two streams that are connected in memory: a transport, over the public API alone. */
#include "base/memory.h"
#include "base/spin.h"

#include <quern.h>

/* One stream, and the ring of bytes that wait for it. */
struct end {
    struct pair *pair;
    struct end *peer;
    char *ring;
    /* Guarded by the pair's lock. */
    quern_handle *stream; /* NULL once it has closed. */
    size_t first, count;
    bool input_ended, was_reset;
};

struct pair {
    const quern_allocator *allocator;
    size_t capacity;
    struct spin lock;
    unsigned references; /* Guarded by the lock. */
    struct end ends[2];
};

static void notify_peer_and_unlock(struct end *end) {
    quern_stream_notify(end->peer->stream);
    spin_unlock(&end->pair->lock);
}

static int receive(void *context, void *data, size_t size, size_t *received) {
    struct end *end = context;
    size_t capacity = end->pair->capacity;
    spin_lock(&end->pair->lock);
    *received = SMALLER(size, end->count);
    if (*received == 0) {
        int status = end->was_reset ? QUERN_ECONNRESET : end->input_ended ? 0 : QUERN_EAGAIN;
        spin_unlock(&end->pair->lock);
        return status;
    }
    size_t before_wrap = SMALLER(*received, capacity - end->first);
    memcpy(data, end->ring + end->first, before_wrap);
    memcpy((char *)data + before_wrap, end->ring, *received - before_wrap);
    end->first = (end->first + *received) % capacity;
    end->count -= *received;
    notify_peer_and_unlock(end);
    return 0;
}

static int send_slices(void *context, const quern_slice *slices, size_t count, size_t *sent) {
    struct end *end = context, *peer = end->peer;
    size_t capacity = end->pair->capacity;
    spin_lock(&end->pair->lock);
    int status = !peer->stream ? QUERN_ECONNRESET : peer->count == capacity ? QUERN_EAGAIN : 0;
    if (status < 0) {
        spin_unlock(&end->pair->lock);
        return status;
    }
    *sent = 0;
    for (size_t i = 0; i < count && peer->count < capacity; i++) {
        size_t size = SMALLER(slices[i].size, capacity - peer->count);
        size_t at = (peer->first + peer->count) % capacity;
        size_t before_wrap = SMALLER(size, capacity - at);
        memcpy(peer->ring + at, slices[i].data, before_wrap);
        memcpy(peer->ring, (const char *)slices[i].data + before_wrap, size - before_wrap);
        peer->count += size;
        *sent += size;
    }
    notify_peer_and_unlock(end);
    return 0;
}

static int shut_down(void *context) {
    struct end *end = context;
    spin_lock(&end->pair->lock);
    end->peer->input_ended = true;
    notify_peer_and_unlock(end);
    return 0;
}

static void close_end(void *context, bool abortive) {
    struct end *end = context;
    struct pair *pair = end->pair;
    spin_lock(&pair->lock);
    end->stream = NULL;
    end->peer->input_ended = true;
    end->peer->was_reset = abortive;
    bool is_last = --pair->references == 0;
    notify_peer_and_unlock(end);
    if (is_last)
        memory_release(pair->allocator, pair);
}

int quern_stream_pair(quern_executor *executor, size_t capacity, quern_handle **first,
                      quern_handle **second) {
    static const quern_transport transport = {
        .receive = receive, .send = send_slices, .shutdown = shut_down, .close = close_end};
    if (!executor || capacity == 0 || !first || !second)
        return QUERN_EINVAL;
    const quern_allocator *allocator = quern_runtime_allocator(quern_executor_runtime(executor));
    struct pair *pair =
        capacity < SIZE_MAX / 4 ? memory_allocate(allocator, sizeof *pair + 2 * capacity) : NULL;
    if (!pair)
        return QUERN_ENOMEM;
    *pair = (struct pair){.allocator = allocator, .capacity = capacity};
    for (size_t i = 0; i < 2; i++)
        pair->ends[i] = (struct end){
            .pair = pair, .peer = &pair->ends[1 - i], .ring = (char *)(pair + 1) + i * capacity};
    for (size_t i = 0; i < 2; i++) {
        struct end *end = &pair->ends[i];
        int status = quern_stream_create(executor, &transport, end, NULL, &end->stream);
        if (status < 0 && i == 0)
            memory_release(allocator, pair);
        else if (status < 0)
            quern_discard(end->peer->stream);
        if (status < 0)
            return status;
        pair->references++;
    }
    *first = pair->ends[0].stream;
    *second = pair->ends[1].stream;
    return 0;
}
