/* libuv's console handler passes on what nobody watches, so there is nothing to restore. */
#include "services/signal_hook.h"

#include "base/status.h"

int signal_hook_start(struct signal_hook *hook, uv_signal_cb caught, int number) {
    return status_from_uv(uv_signal_start(&hook->shared, caught, number));
}

void signal_hook_stop(struct signal_hook *hook) {
    uv_signal_stop(&hook->shared);
}
