/* What can be waited for, and the threads that wait.
 *
 * Whoever signals an object satisfies its waiters there and then, so a signal is never merged with
 * the next. Each object has a lock of its own. Only while some wait for all of several objects
 * includes it does one joint lock guard it instead, which lets that wait take them at once.
 *
 * Locks are taken in this order: the joint one, an object's, a thread's. */
#ifndef COMPAT_WAIT_H
#define COMPAT_WAIT_H

#include "compat/handle.h"

#include <setjmp.h>
#include <uv.h>

struct waitable {
    struct object object;
    pthread_mutex_t lock;
    uint32_t joint_waits; /* Changed under both locks, and read under either. */
    struct link waiters;
    LONG count; /* Signals; of a mutex, how often its owner has taken it. */
    LONG most;
    bool stays_signalled;
    bool abandoned;
    struct thread *owner;
    struct link in_owner; /* Holds a reference. */
    bool named;
    struct name *name; /* Guarded by the lock of name.c. */
};

/* A wait's place in the list of one object. */
struct wait_entry {
    struct link link;
    struct waitable *waitable;
    struct waiter *wait;
    /* For a wait that has no thread: called with the object's lock, once it has taken a signal. */
    void (*satisfied)(struct wait_entry *entry);
};

/* A call for a thread to make in an alertable wait. It is only dropped if the thread exits. */
struct apc {
    struct link link;
    void (*run)(struct apc *apc, bool dropped);
};

/* A reference that a thread keeps between calls, so that threads do not share a port's counter. */
struct kept_port {
    HANDLE handle;
    struct port *port;
};

struct thread {
    struct waitable waitable;
    DWORD id;
    struct link in_process;     /* Until it exits. Guarded by the lock of thread.c. */
    atomic_uint bound_requests; /* Pending, and perhaps to be cancelled when it exits. */

    /* Its own, until it is signalled. */
    LPTHREAD_START_ROUTINE start;
    void (*plain_start)(void *argument);
    void *argument;
    HANDLE own_handle;        /* To close as it ends. */
    bool inherits_scheduling; /* Its creator has an affinity or a priority. */
    jmp_buf *exit;
    DWORD exit_code;
    struct link mutexes; /* While it waits, whoever satisfies the wait adds to them. */
    struct kept_port waited_port, posted_port;

    /* While it sleeps on a condition variable or an address. Guarded by a lock of lock.c. */
    struct link in_sleepers;
    const volatile void *awaited_address;

    /* Guards the rest, and the result of its wait. */
    pthread_mutex_t lock;
    uv_cond_t wake;
    struct link apcs;
    DWORD suspensions;
    bool has_begun, exiting; /* It has begun once its start routine is about to run. */
    struct scheduling {
        long system_id;     /* 0 until the thread exists. */
        DWORD_PTR affinity; /* 0 for every processor. */
        DWORD ideal_processor;
        int priority;
    } scheduling;
    quern_port *alertable_port; /* That it waits on. */
    uint64_t port_thread;
    /* Set while it runs its APCs between a pool's callbacks. It holds the pool, and `rouse` is
     * called without the lock. */
    PTP_POOL alertable_pool;
    void (*rouse)(PTP_POOL pool);
    atomic_bool has_new_apc;
};

struct waitable *compat_waitable_create(const struct object_type *type, size_t size);
void compat_waitable_destroy(struct object *object);

void compat_waitable_lock(struct waitable *waitable);
void compat_waitable_unlock(struct waitable *waitable);

/* These need that lock. */
void compat_waitable_signalled(struct waitable *waitable);
void compat_mutex_take(struct waitable *mutex, struct thread *thread);
/* The caller then owns the reference that the owner had. */
void compat_mutex_give_up(struct waitable *mutex);

/* Begins and ends a wait that has no thread, on anything but a mutex. The second returns whether it
 * was still waiting. */
void compat_wait_entry_add(struct wait_entry *entry);
bool compat_wait_entry_remove(struct wait_entry *entry);

/* Waits on `condition`, and returns false if the deadline has passed. */
bool compat_sleep_until(uv_cond_t *condition, pthread_mutex_t *lock, uint64_t deadline_ns);

void compat_event_set(struct waitable *event, bool set);

/* The calling thread, borrowed; or NULL if memory has run out. */
struct thread *compat_thread(void);

/* On the thread itself, before anything else: lets others change its affinity and priority. */
void compat_scheduling_begin(struct thread *thread);

/* The thread, held; or NULL with the last error set. */
struct thread *compat_thread_get(HANDLE handle);

/* An OVERLAPPED's event may have its low bit set. Windows ignores both low bits. */
static inline HANDLE compat_unmarked(HANDLE handle) {
    return (HANDLE)((uintptr_t)handle & ~(uintptr_t)3);
}

/* compat_handle_get() that knows the values of GetCurrentThread() and GetCurrentProcess(). */
struct waitable *compat_waitable_get(HANDLE handle, unsigned kinds);

/* Returns false if the thread has exited. */
bool compat_apc_queue(struct thread *thread, struct apc *apc);

/* Returns whether there were any. */
bool compat_apcs_run(struct thread *thread, bool dropped);

#endif
