#include "sched/wheel.h"

enum {
    PENDING = WHEEL_SLOTS,
    EXPIRIES_A_CALL = 256,
    MOVES_A_CALL = 2048
};

/* Rounds up, so that no alarm expires early. */
static uint64_t tick_of(uint64_t deadline_ns) {
    uint64_t last_tick = UINT64_MAX >> WHEEL_TICK_BITS;
    uint64_t tick = deadline_ns >> WHEEL_TICK_BITS;
    return tick + (tick << WHEEL_TICK_BITS != deadline_ns && tick != last_tick);
}

void wheel_init(struct wheel *wheel, uint64_t now_ns) {
    for (size_t i = 0; i < COUNT_OF(wheel->slots); i++)
        list_init(&wheel->slots[i]);
    wheel->tick = now_ns >> WHEEL_TICK_BITS;
    atomic_init(&wheel->next_ns, QUERN_FOREVER);
}

static void insert(struct wheel *wheel, struct alarm *alarm) {
    if (alarm->tick <= wheel->tick) {
        list_append(&wheel->slots[PENDING], &alarm->link);
        return;
    }
    unsigned level = highest_bit(alarm->tick ^ wheel->tick) / WHEEL_LEVEL_BITS;
    unsigned position = (alarm->tick >> (level * WHEEL_LEVEL_BITS)) % WHEEL_LEVEL_SLOTS;
    unsigned slot = level * WHEEL_LEVEL_SLOTS + position;
    if (list_is_empty(&wheel->slots[slot]) || alarm->tick < wheel->earliest[slot])
        wheel->earliest[slot] = alarm->tick;
    wheel->occupied[level] |= UINT64_C(1) << position;
    list_append(&wheel->slots[slot], &alarm->link);
}

static void mark_empty(struct wheel *wheel, size_t slot) {
    wheel->occupied[slot / WHEEL_LEVEL_SLOTS] &= ~(UINT64_C(1) << slot % WHEEL_LEVEL_SLOTS);
}

static void unlink_alarm(struct wheel *wheel, struct alarm *alarm) {
    struct link *next = alarm->link.next;
    if (!next)
        return;
    /* Only the last alarm of a list has the list's head on both sides. */
    if (next == alarm->link.previous && next != &wheel->slots[PENDING])
        mark_empty(wheel, (size_t)(next - wheel->slots));
    link_remove(&alarm->link);
}

/* The slot that comes due first, or PENDING if all are empty. */
static unsigned first_slot(const struct wheel *wheel) {
    for (unsigned level = 0; level < WHEEL_LEVELS; level++)
        if (wheel->occupied[level])
            return level * WHEEL_LEVEL_SLOTS + lowest_bit(wheel->occupied[level]);
    return PENDING;
}

static uint64_t update_next(struct wheel *wheel) {
    uint64_t next_ns = 0;
    if (list_is_empty(&wheel->slots[PENDING])) {
        unsigned slot = first_slot(wheel);
        next_ns = slot == PENDING ? QUERN_FOREVER : wheel->earliest[slot] << WHEEL_TICK_BITS;
    }
    STORE_RELAXED(&wheel->next_ns, next_ns);
    return next_ns;
}

bool wheel_set(struct wheel *wheel, struct alarm *alarm, uint64_t deadline_ns, alarm_fn *on_alarm) {
    spin_lock(&wheel->lock);
    unlink_alarm(wheel, alarm);
    alarm->tick = tick_of(deadline_ns);
    alarm->on_alarm = on_alarm;
    insert(wheel, alarm);
    if (deadline_ns < LOAD_RELAXED(&wheel->next_ns))
        STORE_RELAXED(&wheel->next_ns, deadline_ns);
    bool wake = deadline_ns < wheel->sleep_end_ns;
    if (wake)
        wheel->sleep_end_ns = 0;
    spin_unlock(&wheel->lock);
    return wake;
}

void wheel_remove(struct wheel *wheel, struct alarm *alarm) {
    spin_lock(&wheel->lock);
    unlink_alarm(wheel, alarm);
    spin_unlock(&wheel->lock);
}

uint64_t wheel_begin_sleep(struct wheel *wheel) {
    spin_lock(&wheel->lock);
    uint64_t end_ns = wheel->sleep_end_ns = update_next(wheel);
    spin_unlock(&wheel->lock);
    return end_ns;
}

void wheel_end_sleep(struct wheel *wheel) {
    spin_lock(&wheel->lock);
    wheel->sleep_end_ns = 0;
    spin_unlock(&wheel->lock);
}

/* Turns the wheel to the next slot that has begun, and makes its alarms pending. Returns false,
 * having turned it to `now_tick`, if there is none. */
static bool turn(struct wheel *wheel, uint64_t now_tick) {
    unsigned slot = first_slot(wheel);
    if (slot != PENDING) {
        unsigned shift = slot / WHEEL_LEVEL_SLOTS * WHEEL_LEVEL_BITS;
        uint64_t start = wheel->earliest[slot] >> shift << shift;
        if (start <= now_tick) {
            wheel->tick = start;
            list_move(&wheel->slots[slot], &wheel->slots[PENDING]);
            mark_empty(wheel, slot);
            return true;
        }
    }
    wheel->tick = LARGER(wheel->tick, now_tick);
    return false;
}

void wheel_expire(struct wheel *wheel, uint64_t now_ns) {
    struct {
        struct alarm *alarm;
        alarm_fn *on_alarm;
    } due[EXPIRIES_A_CALL];
    size_t count = 0;
    struct link *pending = &wheel->slots[PENDING];

    spin_lock(&wheel->lock);
    for (int moves = 0; moves < MOVES_A_CALL && count < EXPIRIES_A_CALL; moves++) {
        if (list_is_empty(pending) && !turn(wheel, now_ns >> WHEEL_TICK_BITS))
            break;
        struct alarm *alarm = QUERN_CONTAINER_OF(pending->next, struct alarm, link);
        link_remove(&alarm->link);
        if (alarm->tick > wheel->tick) {
            insert(wheel, alarm);
        } else {
            due[count].alarm = alarm;
            due[count++].on_alarm = alarm->on_alarm;
        }
    }
    update_next(wheel);
    /* The caller's reading may be older than the one that another thread turned the wheel by. */
    now_ns = LARGER(now_ns, wheel->tick << WHEEL_TICK_BITS);
    spin_unlock(&wheel->lock);

    for (size_t i = 0; i < count; i++)
        due[i].on_alarm(due[i].alarm, now_ns);
}
