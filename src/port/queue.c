#include "port/queue.h"

#include "op/op.h"

#include <assert.h>

enum {
    FIRST_RING_SIZE = 64
};

static struct posted_packet *packet_at(const struct port_queue *queue, size_t number) {
    return &queue->ring[number & (queue->ring_size - 1)];
}

static size_t packet_count(const struct port_queue *queue) {
    return queue->packets_added - queue->packets_taken;
}

static size_t spare_count(const struct port_queue *queue) {
    return packet_count(queue) + (queue->tasks_added - queue->tasks_taken) - queue->promised;
}

static NEVER_INLINE bool grow_ring(struct port_queue *queue) {
    size_t size = LARGER(2 * queue->ring_size, FIRST_RING_SIZE);
    struct posted_packet *ring =
        size <= SIZE_MAX / sizeof *ring
            ? memory_allocate(&queue->config->allocator, size * sizeof *ring)
            : NULL;
    if (!ring)
        return false;
    for (size_t number = queue->packets_taken; number != queue->packets_added; number++)
        ring[number & (size - 1)] = *packet_at(queue, number);
    memory_release(&queue->config->allocator, queue->ring);
    queue->ring = ring;
    queue->ring_size = size;
    return true;
}

static int add_packet(struct port_queue *queue, const quern_packet *packet) {
    if (UNLIKELY(packet_count(queue) >= queue->config->port_packet_limit))
        return QUERN_ENOBUFS;
    if (UNLIKELY(packet_count(queue) == queue->ring_size) && !grow_ring(queue))
        return QUERN_ENOMEM;
    *packet_at(queue, queue->packets_added++) =
        (struct posted_packet){packet->key, packet->bytes, packet->pointer, queue->tasks_added};
    return 0;
}

int port_queue_add(struct port_queue *queue, quern_task *task, const quern_packet *packet,
                   bool admitted) {
    int status = 0;
    spin_lock(&queue->lock);
    if (queue->gated && !admitted) {
        status = QUERN_EAGAIN;
    } else if (task) {
        task_list_append(&queue->tasks, task);
        queue->tasks_added++;
    } else {
        status = add_packet(queue, packet);
    }
    spin_unlock(&queue->lock);
    return status;
}

void port_queue_set_gated(struct port_queue *queue, bool gated) {
    spin_lock(&queue->lock);
    queue->gated = gated;
    spin_unlock(&queue->lock);
}

bool port_queue_has_spare(struct port_queue *queue, bool promise) {
    spin_lock(&queue->lock);
    bool has_spare = spare_count(queue) != 0;
    queue->promised += has_spare && promise;
    spin_unlock(&queue->lock);
    return has_spare;
}

static bool packet_is_next(const struct port_queue *queue) {
    return packet_count(queue) != 0 &&
           packet_at(queue, queue->packets_taken)->tasks_before == queue->tasks_taken;
}

static size_t take_packets(struct port_queue *queue, struct port_batch *batch, size_t most) {
    size_t taken = 0;
    for (; taken < most && packet_is_next(queue); taken++) {
        const struct posted_packet *posted = packet_at(queue, queue->packets_taken++);
        batch->packets[batch->count++] =
            (quern_packet){NULL, posted->key, posted->bytes, posted->pointer};
    }
    return taken;
}

static bool only_hands_out(quern_task *task) {
    return task && task->run == op_deliver && !op_state(op_of_task(task))->done;
}

static size_t take_tasks(struct port_queue *queue, struct port_batch *batch, size_t most) {
    size_t taken = 0;
    bool more;
    do {
        quern_task *task = task_list_pop(&queue->tasks);
        queue->tasks_taken++;
        task_list_append(&batch->tasks, task);
        more = ++taken < most && only_hands_out(task) && !packet_is_next(queue) &&
               only_hands_out(task_list_first(&queue->tasks));
    } while (more);
    return taken;
}

bool port_queue_take(struct port_queue *queue, struct port_batch *batch, bool promised) {
    spin_lock(&queue->lock);
    assert(queue->promised >= promised);
    queue->promised -= promised;
    size_t allowance = SMALLER(batch->allowance, spare_count(queue));
    size_t most = SMALLER(allowance, (size_t)(batch->capacity - batch->count));
    if (most != 0)
        batch->allowance = allowance - (packet_is_next(queue) ? take_packets(queue, batch, most)
                                                              : take_tasks(queue, batch, most));
    spin_unlock(&queue->lock);
    return most != 0;
}

struct task_list port_queue_close(struct port_queue *queue) {
    spin_lock(&queue->lock);
    struct task_list left = task_list_take(&queue->tasks);
    memory_release(&queue->config->allocator, queue->ring);
    queue->ring = NULL;
    queue->ring_size = queue->promised = 0;
    queue->packets_taken = queue->packets_added;
    queue->tasks_taken = queue->tasks_added;
    queue->gated = true;
    spin_unlock(&queue->lock);
    return left;
}
