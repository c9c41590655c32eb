/* What waits in a port, in order: tasks in a list, and posted packets by value in a ring.
 *
 * It has a lock of its own, so that threads which post and take while nobody waits do not need the
 * port's mutex. While the queue is *gated*, because a thread waits or the port has closed, only the
 * holder of that mutex may add to it, and so gets to act on the addition. */
#ifndef PORT_QUEUE_H
#define PORT_QUEUE_H

#include "base/spin.h"
#include "sched/task_list.h"

#include <quern/port.h>
#include <quern/runtime.h>

struct posted_packet {
    void *key;
    size_t bytes;
    void *pointer;
    size_t tasks_before; /* `tasks_added` when it was posted. */
};

struct port_queue {
    const quern_config *config;
    struct spin lock;
    /* Guarded by the lock. */
    bool gated;
    size_t promised;
    struct task_list tasks;
    size_t tasks_added, tasks_taken;
    struct posted_packet *ring;
    size_t ring_size; /* 0, or a power of two. */
    size_t packets_added, packets_taken;
};

/* A thread's share of the queue: the packets that it has so far, and tasks still to run. */
struct port_batch {
    quern_port *port;
    quern_packet *packets;
    int capacity;
    int count;
    size_t allowance; /* How much more it may take; SIZE_MAX until it has seen the length. */
    struct task_list tasks;
};

/* Adds `task`, or if that is NULL `packet`. Returns a status: QUERN_EAGAIN if the queue is gated
 * and the caller is not `admitted`. */
int port_queue_add(struct port_queue *queue, quern_task *task, const quern_packet *packet,
                   bool admitted);

void port_queue_set_gated(struct port_queue *queue, bool gated);

/* Whether it has an item that is promised to nobody; with `promise`, that one is then promised. */
bool port_queue_has_spare(struct port_queue *queue, bool promise);

/* Takes the oldest item, using up a promise if `promised`. With it come those of the same sort that
 * run no callback and so cannot hold each other up. Returns false if there was none. */
bool port_queue_take(struct port_queue *queue, struct port_batch *batch, bool promised);

/* Gates and empties it. The packets are dropped, and the tasks returned. */
struct task_list port_queue_close(struct port_queue *queue);

#endif
