#include "runtime/config.h"

#include "base/memory.h"
#include "base/simulator.h"
#include "base/system.h"
#include "base/text.h"
#include "sched/fair.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <uv.h>

enum {
    MOST_THREADS = 1024,
    MOST_BUFFER_BYTES = 1 << 30,
    LEAST_STACK_BYTES = 128 * 1024
};

int config_fail(const quern_config *config, int status, const char *format, ...) {
    if (config->error_text && config->error_text_size != 0) {
        va_list arguments;
        va_start(arguments, format);
        vsnprintf(config->error_text, config->error_text_size, format, arguments);
        va_end(arguments);
    }
    return status;
}

static int resolve_workers(quern_config *config) {
    uint64_t assigned = 0;
    bool any_shared = false, shared_has_workers = false;
    for (int i = 0; i < QUERN_LANE_COUNT; i++) {
        const quern_lane_config *lane = &config->lanes[i];
        if (lane->isolated && lane->workers == 0)
            return config_fail(config, QUERN_EINVAL, "an isolated lane needs workers of its own");
        assigned += lane->workers;
        any_shared |= !lane->isolated;
        shared_has_workers |= !lane->isolated && lane->workers != 0;
    }
    uint64_t needed = assigned + (any_shared && !shared_has_workers);
    if (config->workers > MOST_THREADS || needed > MOST_THREADS)
        return config_fail(config, QUERN_EINVAL, "there can be at most %d workers", MOST_THREADS);
    if (config->workers == 0) {
        uint32_t cpus = !any_shared ? 1 : current_simulator ? SIMULATED_CPUS : system_cpu_count();
        config->workers = LARGER(SMALLER(cpus, MOST_THREADS), (uint32_t)needed);
    }
    if (config->workers < needed)
        return config_fail(config, QUERN_EINVAL, "the lanes need %u workers, but there are %u",
                           (unsigned)needed, (unsigned)config->workers);
    if (!any_shared && config->workers > assigned)
        return config_fail(config, QUERN_EINVAL,
                           "every lane is isolated, so unassigned workers would have no work");
    return 0;
}

static void default_to(uint32_t *field, uint32_t value) {
    if (*field == 0)
        *field = value;
}

int config_resolve(quern_config *config) {
    if (!memory_is_zero(config->reserved, sizeof config->reserved))
        return config_fail(config, QUERN_EINVAL,
                           "the config was not zeroed, or is from a later version of Quern");
    if (!config->allocator.allocate != !config->allocator.release)
        return config_fail(config, QUERN_EINVAL, "an allocator needs both of its functions");
    if (config->stand_ins == UINT32_MAX)
        config->stand_ins = MOST_THREADS;
    if (config->stand_ins > MOST_THREADS)
        return config_fail(config, QUERN_EINVAL, "there can be at most %d stand-ins", MOST_THREADS);
    if (config->buffer_size > MOST_BUFFER_BYTES)
        return config_fail(config, QUERN_EINVAL, "a pooled buffer can be at most 1 GiB");
    if (config->jobs.exact_estimates)
        return config_fail(config, QUERN_EINVAL, "exact estimates are not for the pool's jobs");
    const char *fault = fair_resolve_config(&config->jobs);
    if (fault)
        return config_fail(config, QUERN_EINVAL, "%s", fault);

    if (!config->allocator.allocate)
        config->allocator = memory_default;
    default_to(&config->stand_ins, 64);
    default_to(&config->blocking_threads, 128);
    default_to(&config->blocking_queue_limit, 1 << 20);
    default_to(&config->port_packet_limit, 1 << 20);
    default_to(&config->buffer_size, 64 * 1024);
    default_to(&config->buffer_limit, 1024);
    if (config->thread_linger_ns == 0)
        config->thread_linger_ns = 2 * QUERN_SECOND;
    if (config->job_slice_ns == 0)
        config->job_slice_ns = 100 * QUERN_MICROSECOND;
    if (config->slow_callback_ns == 0)
        config->slow_callback_ns = 100 * QUERN_MILLISECOND;
    if (config->fiber_stack_size == 0)
        config->fiber_stack_size = 256 * 1024;
    if (config->fiber_stack_size < 64 * 1024 || config->fiber_stack_size > 32 * 1024 * 1024)
        return config_fail(config, QUERN_EINVAL, "a fiber's stack must be from 64 KiB to 32 MiB");
    if (config->thread_stack_size != 0)
        config->thread_stack_size = LARGER(config->thread_stack_size, LEAST_STACK_BYTES);
    return resolve_workers(config);
}

const char *quern_backend_name(size_t index) {
    for (size_t i = 0; backend_types[i]; i++)
        if (i == index)
            return backend_types[i]->name;
    return NULL;
}

static bool same_name(const char *given, const char *name) {
    for (; *name && tolower((unsigned char)*given) == *name; name++)
        given++;
    return *given == '\0' && *name == '\0';
}

static int open_backend(const struct backend_type *type, const quern_config *config,
                        struct backend **backend, const char **step) {
    *backend = memory_zeroed(&config->allocator, type->size);
    if (!*backend)
        return QUERN_ENOMEM;
    **backend = (struct backend){.type = type, .allocator = &config->allocator};
    int status = type->open(*backend, config, step);
    if (status < 0)
        memory_release(&config->allocator, *backend);
    return status;
}

int config_open_backend(const quern_config *config, struct backend **backend, char *reason,
                        size_t reason_size) {
    if (current_simulator)
        return current_simulator->open_backend(config, backend);
    char variable[64] = "(a name that is too long)";
    size_t size = sizeof variable;
    const char *wanted = config->backend;
    if (!wanted && uv_os_getenv("QUERN_BACKEND", variable, &size) != UV_ENOENT)
        wanted = variable;
    char names[128];
    struct text built_in = text_in(names, sizeof names), failures = text_in(reason, reason_size);
    int status = 0;
    for (const struct backend_type *const *type = backend_types; *type; type++) {
        text_add(&built_in, "%s%s", *names ? ", " : "", (*type)->name);
        if (wanted && *wanted && !same_name(wanted, (*type)->name))
            continue;
        const char *step = "starting";
        status = open_backend(*type, config, backend, &step);
        if (status == 0)
            return 0;
        text_add(&failures, "%s%s: %s failed: %s", *reason ? "; " : "", (*type)->name, step,
                 quern_strerror(status));
    }
    if (status < 0)
        return config_fail(config, status, "%s", reason);
    return config_fail(config, QUERN_ENOTSUP, "no backend is named '%.*s'; this build has %s",
                       (int)strcspn(wanted ? wanted : "", "\r\n"), wanted, names);
}
