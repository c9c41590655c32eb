#include "base/thread.h"

#include "base/clock.h"
#include "base/compiler.h"
#include "base/process_state.h"
#include "base/status.h"

THREAD_LOCAL struct simulator *current_simulator;

THREAD_LOCAL unsigned thread_own_number;

unsigned thread_take_number(void) {
    static atomic_uint threads;
    return thread_own_number = atomic_fetch_add_explicit(&threads, 1, memory_order_relaxed) + 1;
}

int thread_start(uv_thread_t *thread, size_t stack_size, uv_thread_cb run, void *argument) {
    uv_thread_options_t options = {.flags = UV_THREAD_HAS_STACK_SIZE, .stack_size = stack_size};
    return status_from_uv(process_state_create_thread(thread, &options, run, argument));
}

void mutex_lock_soon(uv_mutex_t *mutex) {
    for (int tries = 0; tries < 64; tries++, cpu_relax())
        if (uv_mutex_trylock(mutex) == 0)
            return;
    uv_mutex_lock(mutex);
}

int waitable_init(uv_mutex_t *mutex, uv_cond_t *condition) {
    int error = uv_mutex_init(mutex);
    if (error == 0) {
        error = uv_cond_init(condition);
        if (error != 0)
            uv_mutex_destroy(mutex);
    }
    return status_from_uv(error);
}

void waitable_destroy(uv_mutex_t *mutex, uv_cond_t *condition) {
    uv_cond_destroy(condition);
    uv_mutex_destroy(mutex);
}

static bool simulate_wait(uv_mutex_t *mutex, uint64_t deadline_ns) {
    if (clock_until(deadline_ns) == 0)
        return false;
    uv_mutex_unlock(mutex);
    bool stepped = current_simulator->step(deadline_ns);
    uv_mutex_lock(mutex);
    return stepped;
}

bool condition_wait_until(uv_cond_t *condition, uv_mutex_t *mutex, uint64_t deadline_ns) {
    if (UNLIKELY(current_simulator))
        return simulate_wait(mutex, deadline_ns);
    if (deadline_ns == QUERN_FOREVER) {
        uv_cond_wait(condition, mutex);
        return true;
    }
    uint64_t left_ns = clock_until(deadline_ns);
    if (left_ns == 0)
        return false;
    /* libuv's arithmetic overflows on very long timeouts, and on Windows it rounds down to whole
     * milliseconds, which the caller's loop makes up for. */
    (void)uv_cond_timedwait(condition, mutex, SMALLER(left_ns, QUERN_SECOND * 3600 * 24));
    return true;
}
