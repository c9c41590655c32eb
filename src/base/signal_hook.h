/* libuv's signal handles, made to leave the process as they found it. Each OS folder implements
 * this. Both calls belong on the thread of the handle's loop. */
#ifndef BASE_SIGNAL_HOOK_H
#define BASE_SIGNAL_HOOK_H

#include "base/list.h"

#include <uv.h>

/* Zeroed at first. */
struct signal_hook {
    uv_signal_t handle;
    struct link link; /* Among all of the process's. */
};

/* Starts an initialised handle. Returns a status. */
int signal_hook_start(struct signal_hook *hook, uv_signal_cb caught, int number);

/* Stops it, if it was started. */
void signal_hook_stop(struct signal_hook *hook);

#endif
