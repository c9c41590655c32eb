/* Ports, and the threads that wait on them.
 *
 * A thread is a *member* of the port that it last waited on. At most `concurrency` members hold a
 * slot. Work in the queue is promised to a waiting member, together with a slot, before that member
 * is woken, so it never wakes for nothing and is never overtaken.
 *
 *   idle -> waiting -> granted -> running <-> blocked        (granted and running hold a slot)
 *
 * Locks are taken in this order: membership, a port, its queue or parking. */
#ifndef PORT_PORT_H
#define PORT_PORT_H

#include "port/queue.h"
#include "sched/scheduler.h"
#include "sched/thread_state.h"

struct quern_port {
    quern_executor executor;
    uint32_t concurrency;
    struct resource resource;

    uv_mutex_t mutex;
    /* Guarded by the mutex. */
    uint32_t slots_held;
    uint32_t seem_blocked;
    struct link members; /* Changed only under the membership lock too. */
    struct link waiters; /* The most recent first. */
    bool closed;
    atomic_bool watched; /* The monitor is looking for blocked members. It reads this first. */
    atomic_bool is_full; /* Every slot is held. Posters read it without the mutex. */

    struct port_queue queue;
};

enum member_state {
    MEMBER_IDLE,
    MEMBER_WAITING,
    MEMBER_GRANTED,
    MEMBER_RUNNING,
    MEMBER_SEEMS_BLOCKED, /* The monitor found it blocked. */
    MEMBER_BLOCKED        /* It has called quern_port_block_begin. */
};

/* A thread that uses ports. It lives until the thread exits. */
struct member {
    uint64_t id;
    struct thread_probe probe;

    /* Changed under the membership lock. */
    struct link in_process;
    _Atomic(quern_port *) port;
    _Atomic(quern_port *) interrupted;

    atomic_bool returning; /* It is in quern_port_wait, waiting for the port's mutex. */

    /* Guarded by its port's mutex. */
    struct link in_port;
    struct link in_waiters;
    enum member_state state;
    struct thread_status status;

    /* Its own thread's. */
    unsigned fork_generation;
    unsigned blocking_depth;
    unsigned waits;
    struct worker worker; /* With which it drives the backend while it waits. */
};

/* The calling thread as a member of `port`, which it has retained. NULL when out of memory. */
struct member *member_join(quern_port *port);

/* The port is about to be freed. */
void members_forget(quern_port *port);

/* With the port's mutex held. */
void member_set_state(quern_port *port, struct member *member, enum member_state state);
void members_grant(quern_port *port);

/* The same, from the monitor. Returns whether the port needs watching still. */
bool members_examine(quern_port *port, uint64_t elapsed_ns);

#endif
