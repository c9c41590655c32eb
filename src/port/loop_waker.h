/* A bridge's handle on its libuv loop.
 *
 * Only waking may be done off the loop's thread. It is allocated apart from the bridge, since libuv
 * may finish closing it after the runtime has gone. */
#ifndef PORT_LOOP_WAKER_H
#define PORT_LOOP_WAKER_H

#include <quern/runtime.h>
#include <quern/uv.h>

struct bell;

/* At first it does not keep the loop alive. Returns a status. */
int bell_open(uv_loop_t *loop, const quern_allocator *allocator, void (*on_woken)(void *owner),
              void *owner, struct bell **bell);

void bell_ring(struct bell *bell);
void bell_keep_alive(struct bell *bell, bool keep);

/* The loop frees it, and then calls `closed` unless that is NULL. */
void bell_close(struct bell *bell, quern_uv_closed_fn *closed, void *context);

#endif
