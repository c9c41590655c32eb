/* Threads, and waiting with a deadline. Mutexes and conditions are libuv's own. */
#ifndef BASE_THREAD_H
#define BASE_THREAD_H

#include "base/compiler.h"

#include <stdbool.h>
#include <stdint.h>
#include <uv.h>

extern THREAD_LOCAL unsigned thread_own_number;
unsigned thread_take_number(void);

/* The thread takes no signal that is meant for the program. A `stack_size` of 0 is the OS's
 * default. Returns a status. */
int thread_start(uv_thread_t *thread, size_t stack_size, uv_thread_cb run, void *argument);

/* A small number, from 1 up, that no other thread has. */
static inline unsigned thread_number(void) {
    return LIKELY(thread_own_number != 0) ? thread_own_number : thread_take_number();
}

/* What all threads would write to is split into this many stripes, each on its own cache line. */
enum {
    THREAD_STRIPES = 16
};

static inline unsigned thread_stripe(void) {
    return thread_number() % THREAD_STRIPES;
}

/* Locks a mutex whose holder is probably about to unlock, and spins a little before it sleeps. */
void mutex_lock_soon(uv_mutex_t *mutex);

/* Initialises both or neither. Returns a status. */
int waitable_init(uv_mutex_t *mutex, uv_cond_t *condition);
void waitable_destroy(uv_mutex_t *mutex, uv_cond_t *condition);

/* Waits once, perhaps spuriously. Returns false, without waiting, if the deadline has passed;
 * and without a deadline, if a simulation has hung. */
bool condition_wait_until(uv_cond_t *condition, uv_mutex_t *mutex, uint64_t deadline_ns);

#endif
