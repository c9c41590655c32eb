/* A hierarchical timer wheel, which sets and removes alarms in constant time.
 *
 * Time is counted in ticks of about a microsecond. An alarm waits at the level of the highest group
 * of six bits in which its tick differs from the wheel's, and moves down as the wheel catches up.
 *
 * Alarms expire outside the wheel's lock, so an expiry can come late: after the alarm was removed,
 * set again or even freed. Alarms therefore live in slabs, and each `on_alarm` checks its
 * owner's state under the owner's lock. That lock is taken before the wheel's. */
#ifndef SCHED_WHEEL_H
#define SCHED_WHEEL_H

#include "base/list.h"
#include "base/spin.h"

#include <quern/types.h>

enum {
    WHEEL_TICK_BITS = 10,
    WHEEL_LEVEL_BITS = 6,
    WHEEL_LEVELS = 9,
    WHEEL_LEVEL_SLOTS = 1 << WHEEL_LEVEL_BITS,
    WHEEL_SLOTS = WHEEL_LEVELS * WHEEL_LEVEL_SLOTS
};

struct alarm;
typedef void alarm_fn(struct alarm *alarm, uint64_t now_ns);

/* Guarded by the wheel's lock. Zero is an alarm that is not set. */
struct alarm {
    struct link link;
    uint64_t tick;
    alarm_fn *on_alarm;
};

struct wheel {
    struct spin lock;
    _Atomic uint64_t next_ns; /* No alarm is earlier. Written under the lock. */
    uint64_t sleep_end_ns;    /* When the thread that sleeps for the wheel wakes; 0 if none does. */
    uint64_t tick;
    uint64_t occupied[WHEEL_LEVELS];
    uint64_t earliest[WHEEL_SLOTS]; /* No alarm in an occupied slot has an earlier tick. */
    /* The extra, last list holds alarms that are due or must move down. */
    struct link slots[WHEEL_SLOTS + 1];
};

void wheel_init(struct wheel *wheel, uint64_t now_ns);

/* Sets or moves an alarm. Returns true if the sleeping thread must be woken to honour it. */
bool wheel_set(struct wheel *wheel, struct alarm *alarm, uint64_t deadline_ns, alarm_fn *on_alarm);
void wheel_remove(struct wheel *wheel, struct alarm *alarm);

/* Returns when the caller must wake. Until wheel_end_sleep, an earlier alarm asks for a wake-up. */
uint64_t wheel_begin_sleep(struct wheel *wheel);
void wheel_end_sleep(struct wheel *wheel);

static inline bool wheel_is_due(struct wheel *wheel, uint64_t now_ns) {
    return LOAD_RELAXED(&wheel->next_ns) <= now_ns;
}

/* Expires due alarms in order. It does a bounded amount of work, and stays due if more is left. */
void wheel_expire(struct wheel *wheel, uint64_t now_ns);

#endif
