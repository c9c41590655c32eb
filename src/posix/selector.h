/* Waits for the descriptors that libuv cannot be given, with select() on a thread of its own.
 *
 * libuv makes whatever it watches non-blocking, which everyone who shares the descriptor would see.
 * And on macOS only select(), not kqueue or poll(), reports that a named FIFO's other end has
 * closed.
 *
 * Each wake-up takes time in proportion to the number of waiting descriptors, so this is not for
 * Quern's own sockets. The thread starts with the first wait. */
#ifndef POSIX_SELECTOR_H
#define POSIX_SELECTOR_H

#include "base/list.h"
#include "base/thread.h"
#include "stream/backend.h"

/* One endpoint's place in a selector, zeroed but for `endpoint`. The selector's mutex guards it. */
struct selection {
    struct link link;
    struct endpoint *endpoint;
    unsigned directions; /* EVENT_READABLE and EVENT_WRITABLE. It is listed while there are any. */
};

struct selector {
    uv_mutex_t mutex;
    uv_cond_t returned;

    /* Guarded by the mutex. */
    struct link selections;
    uint64_t round; /* Odd while the thread is in select(). */
    bool started;
    bool stopping;
    uv_file wake_pipe[2];
    uv_thread_t thread;
};

/* Starts nothing. Returns a status. */
int selector_init(struct selector *selector);

/* Joins the thread. Every selection has been removed. */
void selector_destroy(struct selector *selector);

/* Has io_dispatch() told once of each of the `directions`, when it is ready. Returns a status. */
int selector_add(struct selector *selector, struct selection *selection, unsigned directions);

/* Once this returns, the descriptor may be closed and the selection freed. An event for the
 * endpoint may still be on its way. */
void selector_remove(struct selector *selector, struct selection *selection);

/* Whether select() finds the endpoint ready now. */
bool selector_finds_ready(const struct endpoint *endpoint, enum direction direction);

#endif
