/* Forced into every file of the build. It hands the explorer each atomic operation, lock,
 * condition, thread and reading of the clock, so the library needs no hook. */
#ifndef QUERN_TESTS_SWITCH_POINTS_H
#define QUERN_TESTS_SWITCH_POINTS_H

/* Another thread may run here. */
void explorer_switch(void);
/* The same, for a thread that spins: it goes behind the others. */
void explorer_yield(void);

/* GCC's <stdatomic.h> ends in these. A store switches afterwards too, which exposes whatever a
 * thread still touches once it has unlocked. */
#define __atomic_load(...) (explorer_switch(), __atomic_load(__VA_ARGS__))
#define __atomic_store(...) (explorer_switch(), __atomic_store(__VA_ARGS__), explorer_switch())
#define __atomic_exchange(...) (explorer_switch(), __atomic_exchange(__VA_ARGS__))
#define __atomic_compare_exchange(...) (explorer_switch(), __atomic_compare_exchange(__VA_ARGS__))
#define __atomic_fetch_add(...) (explorer_switch(), __atomic_fetch_add(__VA_ARGS__))
#define __atomic_fetch_sub(...) (explorer_switch(), __atomic_fetch_sub(__VA_ARGS__))
#define __atomic_fetch_and(...) (explorer_switch(), __atomic_fetch_and(__VA_ARGS__))
#define __atomic_fetch_or(...) (explorer_switch(), __atomic_fetch_or(__VA_ARGS__))

#include "base/compiler.h"

#define cpu_relax() explorer_yield()

/* The explorer's threads share one of the OS's, so it swaps this section when it switches. */
#undef THREAD_LOCAL
#define THREAD_LOCAL __attribute__((section("explorer_locals")))

#define uv_hrtime explored_hrtime
#define uv_thread_create_ex explored_thread_create
#define uv_thread_join explored_thread_join
#define uv_mutex_init explored_mutex_init
#define uv_mutex_destroy explored_mutex_destroy
#define uv_mutex_lock explored_mutex_lock
#define uv_mutex_trylock explored_mutex_trylock
#define uv_mutex_unlock explored_mutex_unlock
#define uv_sem_init explored_sem_init
#define uv_sem_destroy explored_sem_destroy
#define uv_sem_post explored_sem_post
#define uv_sem_wait explored_sem_wait
#define uv_cond_init explored_cond_init
#define uv_cond_destroy explored_cond_destroy
#define uv_cond_signal explored_cond_signal
#define uv_cond_broadcast explored_cond_broadcast
#define uv_cond_wait explored_cond_wait
#define uv_cond_timedwait explored_cond_timedwait

#endif
