/* Running work through each interface. */
#include "sweep.h"

#include <quern/uv.h>

enum {
    PACKETS = 64
};

bool sweep_pulls_packets;

static bench_interface chosen;
static quern_executor *executor;
static quern_port *port;
static uint32_t pullers;
static bool pulling;
static uv_sem_t stopped;

quern_executor *sweep_open(const bench_trial *trial, uint32_t threads) {
    quern_config config = {.backend = trial->backend, .workers = threads};
    return sweep_open_on(trial, bench_configured_runtime(config), threads);
}

quern_executor *sweep_open_on(const bench_trial *trial, quern_runtime *runtime, uint32_t threads) {
    chosen = trial->interface;
    if (chosen == BENCH_PORT) {
        bench_check(quern_port_create(runtime, 0, &port), "quern_port_create");
        executor = quern_port_executor(port);
        pullers = threads;
        sweep_pulls_packets = true;
    } else if (chosen == BENCH_BRIDGE) {
        quern_uv_bridge *bridge;
        bench_check(quern_uv_bridge_create(runtime, uv_default_loop(), &bridge),
                    "quern_uv_bridge_create");
        quern_uv_bridge_hold(bridge);
        executor = quern_uv_bridge_executor(bridge);
    } else {
        bench_check_uv(uv_sem_init(&stopped, 0), "uv_sem_init");
        executor = quern_pool(runtime);
    }
    return executor;
}

static void pull(void *unused) {
    (void)unused;
    while (__atomic_load_n(&pulling, __ATOMIC_RELAXED)) {
        quern_packet packets[PACKETS];
        int count = quern_port_wait(port, packets, PACKETS, QUERN_FOREVER);
        bench_check(count, "quern_port_wait");
        for (int i = 0; i < count; i++)
            ((quern_op_fn *)(uintptr_t)packets[i].op->context)(packets[i].op);
    }
    quern_port_leave();
}

void sweep_run(quern_task_fn *begin) {
    static quern_task task;
    bench_check(quern_post(&task, executor, begin), "quern_post");
    if (chosen == BENCH_PORT) {
        pulling = true;
        for (uint32_t i = 1; i < pullers; i++) {
            uv_thread_t thread;
            bench_check_uv(uv_thread_create(&thread, pull, NULL), "uv_thread_create");
        }
        pull(NULL);
    } else if (chosen == BENCH_BRIDGE) {
        uv_run(uv_default_loop(), UV_RUN_DEFAULT);
    } else {
        uv_sem_wait(&stopped);
    }
}

void sweep_stop(void) {
    if (chosen == BENCH_PORT)
        __atomic_store_n(&pulling, false, __ATOMIC_RELAXED);
    else if (chosen == BENCH_BRIDGE)
        uv_stop(uv_default_loop());
    else
        uv_sem_post(&stopped);
}
