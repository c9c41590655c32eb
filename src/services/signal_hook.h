/* Catching a signal in a way that loses no arrival and leaves the process as it was found. Each OS
 * folder implements this. Both calls belong on the thread of the handles' loop. */
#ifndef SERVICES_SIGNAL_HOOK_H
#define SERVICES_SIGNAL_HOOK_H

#include "base/compiler.h"
#include "base/list.h"

#include <uv.h>

/* Zeroed at first. Its owner initialises and closes both handles.
 *
 * An arrival is reported by adding to `arrivals` and then waking `waker`, or by the callback of
 * `shared`, or by both in that order. */
struct signal_hook {
    atomic_size_t arrivals;
    uv_async_t waker;
    uv_signal_t shared;
    struct link link; /* Among the process's hooks of the same signal. */
    int number;       /* 0 unless it has been started. */
};

/* `caught` is the callback for `shared`. Returns a status. */
int signal_hook_start(struct signal_hook *hook, uv_signal_cb caught, int number);

/* Stops it, if it was started. Nothing touches the hook afterwards. */
void signal_hook_stop(struct signal_hook *hook);

#endif
