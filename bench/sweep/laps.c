#include "laps.h"

#include <uv.h>

static struct {
    void (*run)(void (*start)(void));
    void (*stop)(void);
    void (*start)(void);
    size_t runners, running;
    uint64_t count, end_ns;
} laps;

bool laps_again(void) {
    laps.count++;
    if (bench_now_ns() < laps.end_ns)
        return true;
    if (--laps.running == 0)
        laps.stop();
    return false;
}

static double run_slice(const bench_server *server, uint64_t end_ns) {
    (void)server;
    laps.count = 0;
    laps.end_ns = end_ns;
    laps.running = laps.runners;
    laps.run(laps.start);
    return (double)laps.count;
}

void laps_measure(void (*run)(void (*start)(void)), void (*stop)(void), void (*start)(void),
                  size_t runners, double *values) {
    laps.run = run;
    laps.stop = stop;
    laps.start = start;
    laps.runners = runners;
    sweep_measure(NULL, run_slice, values);
}

static void begin(quern_task *task) {
    (void)task;
    laps.start();
}

static void run_quern(void (*start)(void)) {
    (void)start;
    sweep_run(begin);
}

void laps_measure_quern(void (*start)(void), size_t runners, double *values) {
    laps_measure(run_quern, sweep_stop, start, runners, values);
}

static void run_libuv(void (*start)(void)) {
    start();
    uv_run(uv_default_loop(), UV_RUN_DEFAULT);
}

static void stop_libuv(void) {
    uv_stop(uv_default_loop());
}

void laps_measure_libuv(void (*start)(void), size_t runners, double *values) {
    laps_measure(run_libuv, stop_libuv, start, runners, values);
}
