/* libuv's threads and locks, under the names that switch_points.h gives them; and the parts of
 * base/system.h that concern threads, which the linker sends here. */
#define system_cpu_count __wrap_system_cpu_count
#define system_yield __wrap_system_yield
#define system_sleep __wrap_system_sleep
#define system_at_thread_exit __wrap_system_at_thread_exit
#define system_probe_open __wrap_system_probe_open
#define system_probe_cpu_ns __wrap_system_probe_cpu_ns
#define system_probe_is_runnable __wrap_system_probe_is_runnable
#define system_barrier_prepare __wrap_system_barrier_prepare
#define system_barrier __wrap_system_barrier
#define thread_take_number __wrap_thread_take_number
#include "base/system.h"
#include "base/thread.h"

#include "explorer.h"

#include <uv.h>

enum {
    /* A shorter nap is part of a spin. */
    SHORTEST_SLEEP_NS = 50000,
    /* The states of a mutex or condition. Any other shows a use after it was freed. */
    DESTROYED = -1,
    HELD = 0,
    READY = 1
};

static struct waiter {
    uv_cond_t *condition;
    int signalled;
} waiters[MOST_THREADS];

static int *state_of(void *object) {
    int *state = object;
    if (*state != HELD && *state != READY)
        explorer_fail("a mutex or condition was used after its end");
    return state;
}

uint64_t uv_hrtime(void) {
    explorer_switch();
    return explorer_now();
}

int uv_thread_create_ex(uv_thread_t *tid, const uv_thread_options_t *params, uv_thread_cb entry,
                        void *arg) {
    (void)params;
    *tid = (uv_thread_t)spawn(entry, arg);
    explorer_switch();
    return 0;
}

int uv_thread_join(uv_thread_t *tid) {
    join((int)*tid);
    return 0;
}

int uv_mutex_init(uv_mutex_t *handle) {
    *(int *)handle = READY;
    return 0;
}

void uv_mutex_destroy(uv_mutex_t *handle) {
    REQUIRE(*state_of(handle) == READY);
    *state_of(handle) = DESTROYED;
}

void uv_mutex_lock(uv_mutex_t *handle) {
    await(state_of(handle), READY);
    *state_of(handle) = HELD;
}

int uv_mutex_trylock(uv_mutex_t *handle) {
    explorer_switch();
    if (*state_of(handle) == HELD)
        return UV_EBUSY;
    *state_of(handle) = HELD;
    return 0;
}

void uv_mutex_unlock(uv_mutex_t *handle) {
    REQUIRE(*state_of(handle) == HELD);
    *state_of(handle) = READY;
    explorer_switch();
}

int uv_sem_init(uv_sem_t *sem, unsigned value) {
    *(int *)sem = (int)value;
    return 0;
}

void uv_sem_destroy(uv_sem_t *sem) {
    *(int *)sem = DESTROYED;
}

void uv_sem_post(uv_sem_t *sem) {
    explorer_switch();
    REQUIRE(*(int *)sem >= 0);
    ++*(int *)sem;
}

void uv_sem_wait(uv_sem_t *sem) {
    await((int *)sem, 1);
    --*(int *)sem;
}

int uv_cond_init(uv_cond_t *cond) {
    *(int *)cond = READY;
    return 0;
}

void uv_cond_destroy(uv_cond_t *cond) {
    *state_of(cond) = DESTROYED;
}

static void wake_waiters(uv_cond_t *condition, int most) {
    explorer_switch();
    state_of(condition);
    for (int i = 0, first = choose(MOST_THREADS); i < MOST_THREADS && most > 0; i++) {
        struct waiter *waiter = &waiters[(first + i) % MOST_THREADS];
        if (waiter->condition == condition) {
            *waiter = (struct waiter){NULL, 1};
            most--;
        }
    }
}

void uv_cond_signal(uv_cond_t *cond) {
    wake_waiters(cond, 1);
}

void uv_cond_broadcast(uv_cond_t *cond) {
    wake_waiters(cond, MOST_THREADS);
}

static int wait_until(uv_cond_t *condition, uv_mutex_t *mutex, uint64_t deadline_ns) {
    struct waiter *self = &waiters[explorer_self()];
    explorer_switch();
    state_of(condition);
    bool spurious = choose(32) == 0;
    *self = (struct waiter){spurious ? NULL : condition, spurious};
    uv_mutex_unlock(mutex);
    await_until(&self->signalled, 1, deadline_ns);
    self->condition = NULL;
    uv_mutex_lock(mutex);
    return self->signalled ? 0 : UV_ETIMEDOUT;
}

void uv_cond_wait(uv_cond_t *cond, uv_mutex_t *mutex) {
    wait_until(cond, mutex, QUERN_FOREVER);
}

int uv_cond_timedwait(uv_cond_t *cond, uv_mutex_t *mutex, uint64_t timeout) {
    return wait_until(cond, mutex, explorer_now() + timeout);
}

/* Workers spin only if there are several. */
uint32_t system_cpu_count(void) {
    return choose(2) ? 4 : 1;
}

void system_yield(void) {
    explorer_yield();
}

void system_sleep(uint64_t duration_ns) {
    static const int never;
    if (duration_ns < SHORTEST_SLEEP_NS)
        explorer_yield();
    else
        await_until(&never, 1, explorer_now() + duration_ns);
}

bool system_at_thread_exit(void (*run)(void *argument), void *argument) {
    explorer_at_exit(run, argument);
    return true;
}

void system_probe_open(struct thread_probe *probe) {
    probe->id = explorer_self();
}

uint64_t system_probe_cpu_ns(const struct thread_probe *probe) {
    return system_probe_is_runnable(probe) ? explorer_now() : 0;
}

int system_probe_is_runnable(const struct thread_probe *probe) {
    return explorer_is_runnable((int)probe->id);
}

bool system_barrier_prepare(void) {
    return choose(2);
}

bool system_barrier(void) {
    explorer_switch();
    return true;
}

/* The real one goes on counting from run to run, which would change a seed's switches. */
unsigned thread_take_number(void) {
    return thread_own_number = (unsigned)explorer_self() + 1;
}
