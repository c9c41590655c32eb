/** @file
 *  The libuv bridge: an executor whose work runs on the program's own libuv loop.
 *
 *  @snippet integration.c uv.h
 *
 *  This is the only header that needs libuv's, and quern.h does not include it.
 *
 *  The bridge keeps the loop alive exactly while something is *pending* on it, or on a strand or
 *  handle that was given it: a posted task, a started operation, an armed timer, or a hold. An open
 *  but idle handle is not pending.
 *
 *  Only its own thread can keep a loop alive. What another thread starts therefore counts from the
 *  loop's next turn, and cannot revive a loop that had nothing else to wait for. If such work is
 *  expected, call quern_uv_bridge_hold() beforehand. */
#ifndef QUERN_UV_H
#define QUERN_UV_H

#include <quern/types.h>
#include <uv.h>

QUERN_BEGIN_DECLS

/** Joins one runtime to one loop. */
typedef struct quern_uv_bridge quern_uv_bridge;

/** Runs on the loop once a bridge has closed. It may shut the runtime down. */
typedef void quern_uv_closed_fn(void *context);

/** Creates a bridge. Call it on the thread that runs @p loop.
 *
 *  The runtime cannot be freed until the bridge has closed: meanwhile quern_runtime_shutdown()
 *  gives `QUERN_EDEADLK` on the loop's thread, and elsewhere waits for it as for an operation.
 *  @return 0; `QUERN_EINVAL`; `QUERN_ENOMEM`; `QUERN_EFORKED`; or the OS's error. */
QUERN_API int quern_uv_bridge_create(quern_runtime *runtime, uv_loop_t *loop,
                                     quern_uv_bridge **bridge);

/** The executor that runs work on the loop, one piece at a time, in the order posted. Its callbacks
 *  may call libuv. Any thread. */
QUERN_API quern_executor *quern_uv_bridge_executor(quern_uv_bridge *bridge);

/** Keeps the loop alive, and the bridge open, for work that will come back to it from elsewhere,
 *  such as a task on the pool that ends by posting to the bridge. Holds nest. Any thread. */
QUERN_API void quern_uv_bridge_hold(quern_uv_bridge *bridge);

/** Ends one hold. Any thread. */
QUERN_API void quern_uv_bridge_unhold(quern_uv_bridge *bridge);

/** Closes and frees @p bridge as soon as nothing is pending on it, which may be at once. It cancels
 *  nothing, so close its handles and stop its timers. Work that reaches it later, through a handle
 *  or timer that was left, runs on the pool.
 *
 *  As after `uv_close`, the loop must run again; @p closed, if not NULL, is then called with
 *  @p context. Call this once, on the loop's thread. NULL is ignored. */
QUERN_API void quern_uv_bridge_close(quern_uv_bridge *bridge, quern_uv_closed_fn *closed,
                                     void *context);

QUERN_END_DECLS

#endif
