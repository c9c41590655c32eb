/* A bridge's handle on its libuv loop.
 *
 * Only waking may be done off the loop's thread. It is allocated apart from the bridge, since libuv
 * may finish closing it after the runtime has gone. */
#ifndef PORT_LOOP_WAKER_H
#define PORT_LOOP_WAKER_H

#include <quern/runtime.h>
#include <quern/uv.h>

struct loop_waker;

/* At first it does not keep the loop alive. Returns a status. */
int loop_waker_open(uv_loop_t *loop, const quern_allocator *allocator,
                    void (*on_woken)(void *owner), void *owner, struct loop_waker **waker);

void loop_waker_wake(struct loop_waker *waker);
void loop_waker_keep_alive(struct loop_waker *waker, bool keep);

/* The loop frees it, and then calls `closed` unless that is NULL. */
void loop_waker_close(struct loop_waker *waker, quern_uv_closed_fn *closed, void *context);

#endif
