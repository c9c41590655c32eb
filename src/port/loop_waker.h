/* A bell: a bridge's handles on its libuv loop.
 *
 * It is rung from any thread, and can also listen to the backend's descriptors. Only ringing may
 * be done off the loop's thread. It lives apart from the bridge, since libuv may finish closing it
 * after the runtime has gone. */
#ifndef PORT_LOOP_WAKER_H
#define PORT_LOOP_WAKER_H

#include <quern/runtime.h>
#include <quern/uv.h>

struct bell;

#define BELL_RUNG UINT32_MAX

/* `readable` is the index of a descriptor, or BELL_RUNG. */
typedef void bell_fn(void *owner, uint32_t readable);

struct bell_plan {
    uv_loop_t *loop;
    const quern_allocator *allocator;
    bell_fn *answer;
    void *owner;
    const int *descriptors;
    uint32_t descriptor_count;
};

/* It starts neither listening nor keeping the loop alive. Returns a status. */
int bell_open(const struct bell_plan *plan, struct bell **bell);

void bell_ring(struct bell *bell);
void bell_keep_alive(struct bell *bell, bool keep);

/* Returns false if it has no descriptors or the loop refuses one: another bell of that loop may be
 * listening, or the backend may itself be watching the loop. */
bool bell_listen(struct bell *bell);
void bell_stop_listening(struct bell *bell);

/* The loop frees it, and then calls `closed` unless that is NULL. */
void bell_close(struct bell *bell, quern_uv_closed_fn *closed, void *context);

#endif
