/* A native timer that belongs to a counted object, which it holds until it is closed.
 *
 * A firing may have begun when another thread changes the setting. So the owner guards the alarm
 * with a lock of its own, and its callback asks compat_alarm_expire() whether the firing still
 * counts. All alarms share one strand: a callback must not block. */
#ifndef COMPAT_ALARM_H
#define COMPAT_ALARM_H

#include "compat/handle.h"
#include "compat/system/calendar.h"

struct alarm {
    quern_timer *timer; /* NULL once it is closed. */
    void *owner;
    uint64_t due_ns; /* QUERN_FOREVER unless it is set. */
    uint64_t period_ns;
    quern_task closing;
};

/* `fire` is given `owner`. On failure it sets the last error. */
bool compat_alarm_open(struct alarm *alarm, void *owner, quern_timer_fn *fire);

/* QUERN_FOREVER stops it. A closed alarm stays stopped. */
void compat_alarm_set(struct alarm *alarm, uint64_t due_ns, DWORD period_ms);

/* If it is due, stops it or sets it for its next period, and returns true. */
bool compat_alarm_expire(struct alarm *alarm);

/* It may be closed already, or never have been opened. */
void compat_alarm_close(struct alarm *alarm);

/* The deadline for a time in units of 100 ns: from now if it is negative, or else from 1601. */
uint64_t compat_due_time(LONGLONG ticks);

#endif
