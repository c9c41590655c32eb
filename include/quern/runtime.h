/** @file
 *  Creating and shutting down a runtime.
 *
 *  @snippet core.c runtime.h */
#ifndef QUERN_RUNTIME_H
#define QUERN_RUNTIME_H

#include <quern/executor.h>
#include <quern/fair.h>

QUERN_BEGIN_DECLS

/** Where a runtime gets its memory. Both functions are called from any thread. The runtime may
 *  tell the OS to drop whole pages inside a block that it holds, so do not allocate from a private
 *  mapping of a file. */
typedef struct quern_allocator {
    /** Like `malloc`. */
    void *(*allocate)(void *context, size_t size);
    /** Like `free`; never given NULL. */
    void (*release)(void *context, void *memory);
    /** Passed to both. */
    void *context;
} quern_allocator;

/** What one of the runtime's threads is for. */
typedef enum quern_thread_role {
    QUERN_THREAD_WORKER,   /**< A worker of the pool. */
    QUERN_THREAD_STAND_IN, /**< Extra, while workers are stuck. */
    QUERN_THREAD_BLOCKING  /**< A thread of the blocking pool. */
} quern_thread_role;

/** Called on each thread that runs callbacks, before its first or after its last. */
typedef void quern_thread_fn(quern_thread_role role, void *context);

/** The workers assigned to one lane. */
typedef struct quern_lane_config {
    /** How many of the workers serve this lane first, and the others when it is empty. */
    uint32_t workers;
    /** Those workers serve only this lane, and no other thread serves it. */
    bool isolated;
} quern_lane_config;

/** A callback that has held a worker for too long. */
typedef struct quern_slow_callback {
    void (*callback)(void); /**< Its address, whatever its type. */
    const char *kind;       /**< `"task"`, `"timer"`, `"job"`, or an operation such as `"send"`. */
    uint64_t held_ns;       /**< For at least how long, so far. */
    uint32_t worker;        /**< Which worker; stand-ins come after the permanent ones. */
    quern_lane lane;        /**< Where it ran. */
} quern_slow_callback;

/** How to set up a runtime. Zero means the default, in every field. A limit that is set to its
 *  type's maximum is no limit, except that there are never more than 1024 stand-ins. */
typedef struct quern_config {
    /** A name from quern_backend_name(). The default is the environment variable `QUERN_BACKEND`,
     *  or else the first built-in backend that works here. A named one never falls back. */
    const char *backend;
    /** How many workers, at most 1024. The default is the CPUs that the process may use, by its
     *  affinity and its quota, or as many as #lanes needs if that is more. */
    uint32_t workers;
    /** The most stand-ins at once, at most 1024; 64 by default. */
    uint32_t stand_ins;
    /** The most threads in the blocking pool; 128 by default. */
    uint32_t blocking_threads;
    /** The most quern_run_blocking() operations that may wait for a thread; 2^20 by default. */
    uint32_t blocking_queue_limit;
    /** The most posted packets that may wait in a port; 2^20 by default. */
    uint32_t port_packet_limit;
    /** The size of a pooled buffer, at most 1 GiB; 64 KiB by default. */
    uint32_t buffer_size;
    /** How many pooled buffers may be lent beyond each stream's first; 1024 by default. */
    uint32_t buffer_limit;
    /** Workers assigned to each ::quern_lane. The rest serve the most urgent lane that has work. */
    quern_lane_config lanes[QUERN_LANE_COUNT];
    /** How long a spare stand-in or blocking thread lingers before it exits; 2 s by default. Spare
     *  memory is kept no longer either. */
    uint64_t thread_linger_ns;
    /** The stack size of threads that run callbacks; the OS's by default. */
    size_t thread_stack_size;
    /** Runs first on each thread that runs callbacks. */
    quern_thread_fn *on_thread_start;
    /** Runs last on each thread that runs callbacks. */
    quern_thread_fn *on_thread_stop;
    /** Runs once, on the pool, when the runtime starts draining. */
    void (*on_drain)(quern_runtime *runtime, void *context);
    /** How each lane orders its jobs. Its hook is called with the lane locked. */
    quern_fair_config jobs;
    /** How long a job runs before quern_job_should_yield() says so; 100 microseconds by default. */
    uint64_t job_slice_ns;
    /** A callback that holds a worker this long is slow; 100 ms by default. It is measured to
     *  within about 5 ms. */
    uint64_t slow_callback_ns;
    /** Runs on the blocking pool, once for each slow callback, without waiting for it to return. */
    void (*on_slow_callback)(const quern_slow_callback *slow, void *context);
    /** Passed to the hooks. */
    void *context;
    /** The C library's by default. */
    quern_allocator allocator;
    /** If not NULL, a failed quern_runtime_create() writes the cause here, as one line. */
    char *error_text;
    /** The size of #error_text. */
    size_t error_text_size;
    /** How long an idle worker or port thread polls for work before it sleeps. That takes the
     *  wake-up out of a request's latency, and costs up to a CPU for each thread that polls. By
     *  default a thread spins only for the few microseconds that a sleep would cost. */
    uint64_t busy_poll_ns;
    /** The address space that each fiber reserves for its stack, from 64 KiB to 32 MiB; 256 KiB by
     *  default. About 32 KiB of it are a guard. Only the pages that are touched take memory. */
    uint64_t fiber_stack_size;
    /** Room to grow. Leave it zero. */
    uint64_t reserved[22];
} quern_config;

/** The name of the built-in backend at @p index, in order of preference, or NULL past the last.
 *  The string is static. Any thread. */
QUERN_API const char *quern_backend_name(size_t index);

/** Creates a runtime and starts its workers. @p config may be NULL, and is copied. Any thread.
 *
 *  A runtime does not survive `fork`: in the child, calls on it return `QUERN_EFORKED` or do
 *  nothing, and a new runtime works.
 *  @return 0; `QUERN_EINVAL` for a bad config; `QUERN_ENOTSUP` for a backend that is not built in;
 *  `QUERN_ENOMEM`; or the OS's error. */
QUERN_API int quern_runtime_create(const quern_config *config, quern_runtime **runtime);

/** The name of the backend in use. The string is static. Any thread. */
QUERN_API const char *quern_runtime_backend(const quern_runtime *runtime);

/** Why a preferred backend was not used, or NULL if none was. Owned by @p runtime. Any thread. */
QUERN_API const char *quern_runtime_fallback_reason(const quern_runtime *runtime);

/** How many workers @p runtime has. Any thread. */
QUERN_API uint32_t quern_runtime_workers(const quern_runtime *runtime);

/** Where @p runtime gets its memory, for code that builds on it. Owned by @p runtime. Any thread.
 */
QUERN_API const quern_allocator *quern_runtime_allocator(const quern_runtime *runtime);

/** Blocks until quern_runtime_stop() has been called. This is how `main` waits.
 *  @return 0; `QUERN_EDEADLK` on one of the runtime's own threads; `QUERN_EFORKED`. */
QUERN_API int quern_runtime_wait(quern_runtime *runtime);

/** Makes quern_runtime_wait() return, now and from now on; work goes on. Any thread, and safe in a
 *  signal handler. */
QUERN_API void quern_runtime_stop(quern_runtime *runtime);

/** Starts draining, without waiting: accepts are cancelled, now and from now on, and
 *  quern_config::on_drain runs. Other operations go on, and new ones may start. Any thread. */
QUERN_API void quern_runtime_drain(quern_runtime *runtime);

/** What kept a shutdown from finishing. */
typedef struct quern_shutdown_report {
    uint64_t operations;    /**< Not yet delivered; and open bridges and closing windows. */
    uint32_t busy_workers;  /**< Workers and stand-ins that were not idle. */
    uint32_t blocking_jobs; /**< Running or queued on the blocking pool. */
    /** What quern_runtime_dump() gives, or NULL if memory has run out. It is valid until the next
     *  shutdown of the runtime. */
    const char *dump;
    uint64_t reserved[3]; /**< Room to grow. */
} quern_shutdown_report;

/** Shuts @p runtime down and frees it, taking at most @p drain_ns plus @p cancel_ns.
 *
 *  First it drains, until no operation or task is left or @p drain_ns has passed. Then it cancels:
 *  pending and new operations complete with `QUERN_ECANCELED` (close still works), timers stop
 *  firing and ports close. Once the last callback has returned, it closes the handles that are
 *  still open and frees them, with every other object that the program has not destroyed.
 *
 *  One thread at a time may call it, and by then other threads of the program must have stopped
 *  using the runtime, except for a quern_op_complete() or quern_fetch_done() that it waits for.
 *  @return 0; `QUERN_ETIMEDOUT` if work is stuck, in which case @p report (if not NULL) says what,
 *  and the runtime stays valid until a later call succeeds; `QUERN_EDEADLK` on one of the runtime's
 *  own threads; `QUERN_EFORKED`. */
QUERN_API int quern_runtime_shutdown(quern_runtime *runtime, uint64_t drain_ns, uint64_t cancel_ns,
                                     quern_shutdown_report *report);

/** quern_runtime_shutdown() that cancels at once and waits as long as it takes. NULL is ignored. */
QUERN_API int quern_runtime_destroy(quern_runtime *runtime);

QUERN_END_DECLS

#endif
