/* The thread pool, and what its work, timer, wait and I/O objects share.
 *
 * Win32's callbacks may block or compute for ever, by the hundred, and a program may limit their
 * threads. So a pool has threads of its own. Only the I/O callbacks of the default pool run
 * straight on Quern's workers.
 *
 * An object counts its pending callbacks and is in its pool's queue at most once, so submitting
 * allocates nothing. A cancel only clears the count: the thread that dequeues the object finds
 * nothing to do.
 *
 * Locks are taken in this order: a trigger's, those of wait.h, an object's, a pool's. */
#ifndef COMPAT_POOL_H
#define COMPAT_POOL_H

#include "compat/sync/alarm.h"
#include "compat/sync/wait.h"

struct pool_object;

struct _TP_CALLBACK_INSTANCE {
    struct pool_object *object;
    bool disassociated;
    OVERLAPPED_ENTRY result; /* Of a wait, only `Internal`. */
    /* To give up when the callback returns. */
    PCRITICAL_SECTION section;
    HANDLE mutex, semaphore, event;
    DWORD semaphore_count;
};

struct pool_object_type {
    struct object_type object;
    void (*call)(PTP_CALLBACK_INSTANCE instance);
    /* With the lock: takes the result of one pending callback. May be NULL. */
    void (*take)(struct pool_object *object, OVERLAPPED_ENTRY *result);
    /* Sees that no more callbacks are submitted. It may be called twice. May be NULL. */
    void (*stop)(struct pool_object *object);
    bool closes_itself; /* After its one callback. */
};

struct pool_object {
    struct object object;
    TP_CALLBACK_ENVIRON environment; /* Holds its pool. */
    void (*callback)(void);
    void *context;
    struct link in_pool;     /* Holds a reference. Guarded by the pool's lock. */
    PTP_CLEANUP_GROUP group; /* Held, or NULL. */
    struct link in_group;
    bool grouped; /* This and the link are guarded by the group's lock. */

    pthread_mutex_t lock;
    uv_cond_t idle;
    size_t expected; /* Transfers that were announced, and have not completed. */
    size_t pending, running, disassociated;
    bool queued, closed;
    void *held; /* A counted object, released once this one is closed and idle. */
};

/* The pool, held for one more user; the default one for NULL. Or NULL with the last error set. */
PTP_POOL compat_pool_use(PTP_POOL pool);
bool compat_pool_is_default(PTP_POOL pool);
void compat_pool_enqueue(struct pool_object *object);

/* NULL with the last error set, if it fails. */
void *compat_pool_object_create(const struct pool_object_type *type, size_t size,
                                void (*callback)(void), void *context,
                                const TP_CALLBACK_ENVIRON *environment);
void compat_pool_object_destroy(struct object *counted);
/* Adds an object that is complete to its group, if it has one. Returns it, or NULL for NULL. */
void *compat_pool_object_publish(struct pool_object *object);
BOOL compat_pool_submit_once(const struct pool_object_type *type, void (*callback)(void),
                             void *context, const TP_CALLBACK_ENVIRON *environment);

/* With the object's lock: adds a pending callback. */
void compat_pool_object_submit(struct pool_object *object);
/* With the object's lock, after a count has fallen: unlocks, and wakes those who wait for that. */
void compat_pool_object_unlock(struct pool_object *object);
/* With the object's lock: unlocks, and runs a callback on this thread. */
void compat_pool_object_call(struct pool_object *object, const OVERLAPPED_ENTRY *result);
/* Runs a pending callback, if it still has one. Takes over the reference of the pool's queue. */
void compat_pool_object_dequeued(struct pool_object *object);

void compat_pool_object_wait(struct pool_object *object, bool cancel);
/* Callbacks that are pending still run. */
void compat_pool_object_close(struct pool_object *object);

/* Returns whether it was still to fire. With `only_if_set` it otherwise changes nothing. */
bool compat_pool_timer_set(PTP_TIMER timer, uint64_t due_ns, DWORD period_ms, bool only_if_set);
/* Returns whether it was still waiting. `waitable` is not a mutex, and may be NULL. */
bool compat_pool_wait_set(PTP_WAIT wait, struct waitable *waitable, uint64_t deadline_ns);

#endif
