/* Counted objects, and the table that turns a HANDLE or SOCKET into one. */
#ifndef COMPAT_HANDLE_H
#define COMPAT_HANDLE_H

#include "base/list.h"
#include "compat/status.h"

#include <quern.h>
#include <quern_iocp.h>
#include <stdatomic.h>

enum kind {
    KIND_EVENT = 1 << 0,
    KIND_MUTEX = 1 << 1,
    KIND_SEMAPHORE = 1 << 2,
    KIND_THREAD = 1 << 3,
    KIND_PORT = 1 << 4,
    KIND_SOCKET = 1 << 5,
    KIND_FILE = 1 << 6,
    KIND_HEAP = 1 << 7,
    KIND_TIMER = 1 << 8,
    KIND_TIMER_QUEUE = 1 << 9,
    KIND_REGISTRATION = 1 << 10, /* A timer of a timer queue, or a registered wait. */
    KIND_PROCESS = 1 << 11,
    KIND_SEARCH = 1 << 16,
    /* By CloseHandle. */
    KIND_PIPE = 1 << 24,
    KIND_RIO_BUFFER = 1 << 25,
    KIND_RIO_QUEUE = 1 << 26,
    KINDS_NOT_CLOSABLE = KIND_HEAP | KIND_RIO_BUFFER | KIND_RIO_QUEUE | KIND_TIMER_QUEUE |
                         KIND_REGISTRATION | KIND_SEARCH,
    KINDS_WAITABLE =
        KIND_EVENT | KIND_MUTEX | KIND_SEMAPHORE | KIND_THREAD | KIND_TIMER | KIND_PROCESS,
    KINDS_CHANNEL = KIND_SOCKET | KIND_FILE | KIND_PIPE
};

struct object;

struct object_type {
    enum kind kind;
    void (*close)(struct object *object);   /* When its last handle goes. May be NULL. */
    void (*destroy)(struct object *object); /* Just before it is freed. May be NULL. */
};

/* The first member of each object. */
struct object {
    const struct object_type *type;
    atomic_uint references;
    atomic_uint handles;
};

/* Zeroed, with one reference; or NULL. */
void *compat_object_create(const struct object_type *type, size_t size);

static inline void compat_retain(void *object) {
    atomic_fetch_add_explicit(&((struct object *)object)->references, 1, memory_order_relaxed);
}

/* NULL is ignored. */
void compat_release(void *counted);

/* Takes over a reference. On failure it closes the object, sets the last error and returns NULL. */
HANDLE compat_handle_open(void *object);

/* Counts one more handle, unless the last has been closed. The caller must already hold the
 * reference that compat_handle_open_counted() then takes over. */
bool compat_handle_count(void *object);
HANDLE compat_handle_open_counted(void *object);

/* A new reference, or NULL if the handle is not an open one of these kinds. */
void *compat_handle_get(HANDLE handle, unsigned kinds);

/* Whether `handle` is still open, for one who holds the object that it gave. It writes nothing. */
bool compat_handle_still_names(HANDLE handle, const void *object);

bool compat_handle_close(HANDLE handle, unsigned kinds);

/* Visits every open handle of these kinds, with no lock held. */
void compat_handles_visit(unsigned kinds, void (*visit)(HANDLE handle));

static inline uint64_t compat_deadline(DWORD timeout_ms) {
    return timeout_ms == INFINITE ? QUERN_FOREVER : quern_now() + timeout_ms * QUERN_MILLISECOND;
}

static inline uint64_t compat_time_left(uint64_t deadline_ns) {
    uint64_t now_ns = deadline_ns == QUERN_FOREVER ? 0 : quern_now();
    return deadline_ns > now_ns ? deadline_ns - now_ns : 0;
}

#endif
