/* Waitable timers that are finer than the system's tick, and leave its rate alone. */
#ifndef WIN32_TIMER_H
#define WIN32_TIMER_H

#include <stdbool.h>
#include <uv.h>

/* Each expiry ends one wait. NULL on failure, as before Windows 10 version 1803. */
HANDLE fine_timer_create(void);
bool fine_timer_set(HANDLE timer, uint64_t delay_ns);

#endif
