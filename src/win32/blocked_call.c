#include "win32/blocked_call.h"

enum {
    CANCEL_PERIOD_MS = 10
};

static void CALLBACK interrupt(PTP_CALLBACK_INSTANCE instance, void *context, PTP_TIMER timer) {
    struct blocked_call *call = context;
    (void)instance;
    (void)timer;
    call->interrupt(call);
}

static void start_interrupting(PTP_TIMER timer) {
    FILETIME now = {0, 0};
    SetThreadpoolTimer(timer, &now, CANCEL_PERIOD_MS, 0);
}

void blocked_call_want_cancel(struct attachment *attachment, enum direction direction,
                              bool wanted) {
    spin_lock(&attachment->lock);
    attachment->cancel_wanted[direction] = wanted;
    if (wanted && attachment->canceller[direction])
        start_interrupting(attachment->canceller[direction]);
    spin_unlock(&attachment->lock);
}

/* Returns whether a cancel is wanted. */
static bool set_canceller(const struct request *request, PTP_TIMER timer) {
    struct attachment *attachment = attachment_of(request->name.endpoint);
    enum direction direction = verb_direction(request->name.verb);
    spin_lock(&attachment->lock);
    attachment->canceller[direction] = timer;
    bool wanted = attachment->cancel_wanted[direction];
    spin_unlock(&attachment->lock);
    return wanted;
}

DWORD blocked_call_run(struct blocked_call *call, const struct request *request) {
    PTP_TIMER timer = CreateThreadpoolTimer(interrupt, call, NULL);
    if (!timer)
        return ERROR_NOT_ENOUGH_MEMORY;
    bool wanted = set_canceller(request, timer);
    if (wanted && call->always_begins)
        start_interrupting(timer);
    DWORD error = wanted && !call->always_begins ? ERROR_OPERATION_ABORTED : call->run(call);
    set_canceller(request, NULL);
    SetThreadpoolTimer(timer, NULL, 0, 0);
    WaitForThreadpoolTimerCallbacks(timer, TRUE);
    CloseThreadpoolTimer(timer);
    return error;
}
