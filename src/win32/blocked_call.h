/* Cancelling a call that a thread of the blocking pool is blocked in.
 *
 * A cancel can miss a call that the thread has not quite made. It therefore starts a timer, which
 * repeats it until the thread is back. */
#ifndef WIN32_BLOCKED_CALL_H
#define WIN32_BLOCKED_CALL_H

#include "win32/iocp.h"

/* It is embedded in a struct that holds the call's arguments and results. */
struct blocked_call {
    /* Returns a Windows error code, or 0. */
    DWORD (*run)(struct blocked_call *call);
    /* Runs on other threads, any number of times, from just before `run` until just after it. */
    void (*interrupt)(struct blocked_call *call);
    bool always_begins; /* Also after a cancel, which is then left to `interrupt`. */
};

/* Makes the call for `request`, unless it is cancelled already, and returns a Windows error code or
 * 0. By then `interrupt` has run for the last time. */
DWORD blocked_call_run(struct blocked_call *call, const struct request *request);

/* Cancels the call, also if it has yet to begin. A new request begins with `wanted` false. */
void blocked_call_want_cancel(struct attachment *attachment, enum direction direction, bool wanted);

#endif
