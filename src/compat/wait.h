/* What can be waited for, and the threads that wait.
 *
 * One lock guards all of it, which is what lets a wait take several objects at once. Whoever
 * signals an object satisfies its waiters there and then, so a signal is never merged with the
 * next. I/O that has no event never takes this lock. */
#ifndef COMPAT_WAIT_H
#define COMPAT_WAIT_H

#include "handle.h"

#include <setjmp.h>
#include <uv.h>

struct waitable {
    struct object object;
    struct link waiters;
    LONG count; /* Signals; of a mutex, how often its owner has taken it. */
    LONG most;
    bool stays_signalled;
    bool abandoned;
    struct thread *owner;
    struct link in_owner; /* Holds a reference. */
};

/* A call for a thread to make in an alertable wait. It is only dropped if the thread exits. */
struct apc {
    struct link link;
    void (*run)(struct apc *apc, bool dropped);
};

struct thread {
    struct waitable waitable;
    DWORD id;
    atomic_uint bound_requests; /* Pending, and perhaps to be cancelled when it exits. */

    /* Its own, until it is signalled. */
    LPTHREAD_START_ROUTINE start;
    void (*plain_start)(void *argument);
    void *argument;
    HANDLE own_handle; /* To close as it ends. */
    jmp_buf *exit;
    DWORD exit_code;

    /* Guarded by the lock. */
    uv_cond_t wake;
    struct link apcs, mutexes;
    bool suspended, exiting;
    quern_port *alertable_port; /* That it waits on. */
    uint64_t port_thread;
};

extern pthread_mutex_t compat_wait_lock;

struct waitable *compat_waitable_create(const struct object_type *type, size_t size);

/* These need the lock. */
void compat_waitable_signalled(struct waitable *waitable);
void compat_mutex_take(struct waitable *mutex, struct thread *thread);
/* The caller then owns the reference that the owner had. */
void compat_mutex_give_up(struct waitable *mutex);

/* Waits on `condition`, and returns false if the deadline has passed. */
bool compat_sleep_until(uv_cond_t *condition, pthread_mutex_t *lock, uint64_t deadline_ns);

void compat_event_set(struct waitable *event, bool set);

/* The calling thread, borrowed; or NULL if memory has run out. */
struct thread *compat_thread(void);

/* compat_handle_get() that knows GetCurrentThread()'s value. */
struct waitable *compat_waitable_get(HANDLE handle, unsigned kinds);

/* Returns false if the thread has exited. */
bool compat_apc_queue(struct thread *thread, struct apc *apc);

/* Returns whether there were any. */
bool compat_apcs_run(struct thread *thread, bool dropped);

#endif
