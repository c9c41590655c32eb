/* Creating and freeing a runtime. */
#include "runtime/runtime.h"

#include "base/process_state.h"
#include "base/status.h"
#include "observe/observe.h"
#include "observe/trace.h"
#include "runtime/config.h"
#include "sched/parking.h"
#include "stream/handle.h"

static void run_worker(void *argument) {
    struct worker_record *record = argument;
    scheduler_enter_thread(record->monitor->scheduler, QUERN_THREAD_WORKER);
    monitor_run_worker(record);
    scheduler_leave_thread(record->monitor->scheduler, QUERN_THREAD_WORKER);
}

static int start_threads(quern_runtime *runtime) {
    if (current_simulator) {
        current_simulator->start(runtime);
        return 0;
    }
    for (; runtime->workers_started < runtime->config.workers; runtime->workers_started++) {
        struct worker_record *record = &runtime->monitor.records[runtime->workers_started];
        int status =
            thread_start(&record->thread, runtime->config.thread_stack_size, run_worker, record);
        if (status < 0)
            return status;
    }
    int status = runtime->io.backend->type->needs_service ? service_start(&runtime->service) : 0;
    return status < 0 ? status : monitor_start(&runtime->monitor);
}

static void stop_threads(quern_runtime *runtime) {
    monitor_stop(&runtime->monitor);
    for (uint32_t i = 0; i < runtime->workers_started; i++)
        parking_dismiss(scheduler_worker(&runtime->io.scheduler, i));
    for (uint32_t i = 0; i < runtime->workers_started; i++)
        uv_thread_join(&runtime->monitor.records[i].thread);
    thread_pool_stop(&runtime->blocking);
}

/* How much of a runtime has been set up. */
enum stage {
    STAGE_MEMORY,
    STAGE_SEMAPHORE,
    STAGE_BLOCKING,
    STAGE_MONITOR,
    STAGE_SERVICE,
    STAGE_WHOLE
};

static void take_down(quern_runtime *runtime, enum stage stage) {
    quern_allocator allocator = runtime->given_allocator;
    struct scheduler *scheduler = scheduler_of(runtime);
    if (stage >= STAGE_WHOLE) {
        atomic_store(&scheduler->phase, PHASE_STOPPED);
        resources_enter_phase(scheduler, PHASE_STOPPED);
        stop_threads(runtime);
        slab_visit(&runtime->io.handles, handle_abandon, NULL);
    }
    if (stage >= STAGE_SERVICE)
        service_destroy(&runtime->service);
    if (stage >= STAGE_WHOLE) {
        io_destroy(&runtime->io);
        if (scheduler->tracer)
            trace_close();
        resources_free(scheduler);
    }
    if (stage >= STAGE_MONITOR)
        monitor_destroy(&runtime->monitor);
    if (stage >= STAGE_BLOCKING)
        thread_pool_destroy(&runtime->blocking);
    if (stage >= STAGE_SEMAPHORE)
        uv_sem_destroy(&runtime->stopped);
    memory_release(&allocator, runtime);
}

void runtime_free(quern_runtime *runtime) {
    take_down(runtime, STAGE_WHOLE);
}

static int fail(const quern_config *config, int status, const char *step) {
    return config_fail(config, status, "%s failed: %s", step, quern_strerror(status));
}

static int set_up(quern_runtime *runtime, enum stage *stage) {
    struct scheduler *scheduler = scheduler_of(runtime);
    const quern_config *config = scheduler->config = &runtime->config;
    scheduler->blocking = &runtime->blocking.executor;
    int status = status_from_uv(uv_sem_init(&runtime->stopped, 0));
    if (status == 0) {
        *stage = STAGE_SEMAPHORE;
        status = thread_pool_init(&runtime->blocking, scheduler, QUERN_THREAD_BLOCKING,
                                  config->blocking_threads);
    }
    if (status == 0) {
        *stage = STAGE_BLOCKING;
        status = monitor_init(&runtime->monitor, scheduler);
    }
    if (status == 0) {
        *stage = STAGE_MONITOR;
        status = service_init(&runtime->service, config->thread_stack_size);
    }
    if (status < 0)
        return fail(config, status, "setting up");
    *stage = STAGE_SERVICE;

    struct backend *backend;
    status = config_open_backend(config, &backend, runtime->fallback_reason, REASON_TEXT_SIZE);
    if (status < 0)
        return status;
    backend->service = &runtime->service;
    status = io_init(&runtime->io, config, backend);
    if (status < 0) {
        backend_destroy(backend);
        return fail(config, status, "setting up");
    }
    operations_init(&runtime->operations, scheduler);
    trimmer_init(runtime);
    *stage = STAGE_WHOLE;

    char path[TRACE_PATH_BYTES];
    status = trace_open(&scheduler->tracer, path);
    if (status < 0)
        return config_fail(config, status,
                           "cannot write the trace '%.*s' that QUERN_TRACE names: %s",
                           (int)strcspn(path, "\r\n"), path, quern_strerror(status));
    if (scheduler->tracer || config->on_slow_callback)
        scheduler->run_observed = observe_task;

    status = start_threads(runtime);
    return status < 0 ? fail(config, status, "starting a thread") : 0;
}

int quern_runtime_create(const quern_config *config, quern_runtime **runtime) {
    quern_config resolved = config ? *config : (quern_config){0};
    if (!runtime)
        return config_fail(&resolved, QUERN_EINVAL, "there is nowhere to store the runtime");
    *runtime = NULL;
    int status = config_resolve(&resolved);
    if (status < 0)
        return status;
    process_state_fill_standard_descriptors();
    status = system_watch_forks();
    quern_runtime *created =
        status < 0 ? NULL : memory_zeroed(&resolved.allocator, sizeof *created);
    if (!created)
        return fail(&resolved, QUERN_ENOMEM, "setting up");

    enum stage stage = STAGE_MEMORY;
    created->config = resolved;
    created->given_allocator = resolved.allocator;
    if (current_simulator)
        current_simulator->track_memory(created);
    status = set_up(created, &stage);
    if (status < 0)
        take_down(created, stage);
    else
        *runtime = created;
    return status;
}

const char *quern_runtime_backend(const quern_runtime *runtime) {
    return runtime->io.backend->type->name;
}

const char *quern_runtime_fallback_reason(const quern_runtime *runtime) {
    return *runtime->fallback_reason ? runtime->fallback_reason : NULL;
}

const quern_allocator *quern_runtime_allocator(const quern_runtime *runtime) {
    return &runtime->given_allocator;
}

uint32_t quern_runtime_workers(const quern_runtime *runtime) {
    return runtime->config.workers;
}

quern_executor *quern_pool_lane(quern_runtime *runtime, quern_lane lane) {
    if (!runtime || (unsigned)lane >= QUERN_LANE_COUNT)
        return NULL;
    return &runtime->io.scheduler.lanes[lane].executor;
}

quern_executor *quern_pool(quern_runtime *runtime) {
    return runtime ? scheduler_pool(scheduler_of(runtime)) : NULL;
}

quern_executor *quern_shared_lane(quern_runtime *runtime) {
    return runtime ? io_shared_lane(&runtime->io) : NULL;
}

quern_executor *quern_blocking_pool(quern_runtime *runtime) {
    return runtime ? &runtime->blocking.executor : NULL;
}

quern_runtime *quern_executor_runtime(const quern_executor *executor) {
    return executor ? QUERN_CONTAINER_OF(io_of(executor), quern_runtime, io) : NULL;
}
