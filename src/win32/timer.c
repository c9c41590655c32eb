#include "win32/timer.h"

enum {
    HIGH_RESOLUTION = 2 /* CREATE_WAITABLE_TIMER_HIGH_RESOLUTION, which older headers lack. */
};

HANDLE fine_timer_create(void) {
    return CreateWaitableTimerExW(NULL, NULL, HIGH_RESOLUTION, TIMER_MODIFY_STATE | SYNCHRONIZE);
}

bool fine_timer_set(HANDLE timer, uint64_t delay_ns) {
    /* In units of 100 ns, and negative for a delay. */
    LARGE_INTEGER due = {.QuadPart = -(LONGLONG)(delay_ns / 100 + 1)};
    return SetWaitableTimer(timer, &due, 0, NULL, NULL, FALSE);
}
