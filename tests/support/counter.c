/* A waiter publishes its target and then reads the value; an adder changes the value and then reads
 * the target. Both are sequentially consistent, so at least one sees the other. */
#include "counter.h"

#include "simulation.h"

#include <uv.h>

#include <stdlib.h>

static uv_mutex_t lock;
static uv_cond_t changed;
static atomic_bool forced_open;

void counters_init(void) {
    if (uv_mutex_init(&lock) != 0 || uv_cond_init(&changed) != 0)
        abort();
}

/* These two are called with the lock held. */
static void announce_change(void) {
    if (is_simulated())
        simulation_wake();
    else
        uv_cond_broadcast(&changed);
}

static void wait_for_change(uint64_t now_ns, uint64_t deadline_ns) {
    if (is_simulated()) {
        uv_mutex_unlock(&lock);
        simulation_wait(deadline_ns);
        uv_mutex_lock(&lock);
    } else if (deadline_ns == QUERN_FOREVER) {
        uv_cond_wait(&changed, &lock);
    } else {
        uv_cond_timedwait(&changed, &lock, deadline_ns - now_ns);
    }
}

size_t counter_add(struct counter *counter) {
    size_t value = atomic_fetch_add(&counter->value, 1) + 1;
    size_t awaited = atomic_load(&counter->awaited);
    if (awaited != 0 && value >= awaited) {
        uv_mutex_lock(&lock);
        atomic_store(&counter->awaited, 0);
        announce_change();
        uv_mutex_unlock(&lock);
    }
    return value;
}

size_t counter_value(struct counter *counter) {
    return atomic_load(&counter->value);
}

/* Called with the lock held. */
static bool reached_or_awaited(struct counter *counter, size_t target) {
    size_t awaited = atomic_load(&counter->awaited);
    if (awaited == 0 || target < awaited)
        atomic_exchange(&counter->awaited, target); /* qemu-user lets a load overtake a store. */
    return counter_value(counter) >= target;
}

bool counter_wait(struct counter *counter, size_t target) {
    uint64_t deadline_ns = quern_now() + PATIENCE_NS;
    uv_mutex_lock(&lock);
    for (uint64_t now_ns = quern_now();
         !reached_or_awaited(counter, target) && now_ns < deadline_ns; now_ns = quern_now())
        wait_for_change(now_ns, deadline_ns);
    uv_mutex_unlock(&lock);
    return counter_value(counter) >= target;
}

bool gate_is_open(struct counter *gate) {
    return counter_value(gate) != 0 || atomic_load(&forced_open);
}

void gate_wait(struct counter *gate) {
    uv_mutex_lock(&lock);
    while (!reached_or_awaited(gate, 1) && !atomic_load(&forced_open))
        wait_for_change(0, QUERN_FOREVER);
    uv_mutex_unlock(&lock);
}

void gates_force_open(bool open) {
    uv_mutex_lock(&lock);
    atomic_store(&forced_open, open);
    announce_change();
    uv_mutex_unlock(&lock);
}
