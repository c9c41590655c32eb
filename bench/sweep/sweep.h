/* The wide sweep: cases that are written once and run through every interface, against libuv.
 *
 * readiness.c is a short one to copy. The Win32 layer's side of a case is in win32/, where the
 * layer's headers are. */
#ifndef BENCH_SWEEP_H
#define BENCH_SWEEP_H

#include "rate.h"

QUERN_BEGIN_DECLS

/* Starts a runtime, and returns the executor of the trial's interface: the pool, a port or a bridge
 * on libuv's default loop. `threads` run its work, but a bridge has only one. With 0 the
 * runtime has its default workers, and one thread pulls from a port. */
quern_executor *sweep_open(const bench_trial *trial, uint32_t threads);

/* The same, on a runtime of the caller's. */
quern_executor *sweep_open_on(const bench_trial *trial, quern_runtime *runtime, uint32_t threads);

/* Posts `begin` to that executor, and runs or awaits its work until sweep_stop(). With one thread
 * it may be called again. */
void sweep_run(quern_task_fn *begin);

/* Call it from that executor's work. */
void sweep_stop(void);

extern bool sweep_pulls_packets;

/* The callback to start `op` with, for `next` to follow it. On a port that is none: the operation
 * comes out as a packet, and `op->context` says what is next. */
static inline quern_op_fn *sweep_then(quern_op *op, quern_op_fn *next) {
    if (!sweep_pulls_packets)
        return next;
    op->context = (void *)(uintptr_t)next;
    return NULL;
}

/* rate_measure(), as briefly as the sweep's many rows need. */
static inline void sweep_measure(const bench_server *server, rate_load_fn *load, double *values) {
    rate_measure(server, load, 10, 4 * QUERN_MILLISECOND, values);
}

QUERN_END_DECLS

/* The first fields of a bench_variant. `.win32` and `.omitted` may follow. */
#define SWEEP_SIDES(variant, value, with_quern, with_libuv)                                        \
    .name = (variant), .parameter = (value), .quern = (with_quern), .peer = (with_libuv),          \
    .peer_name = "libuv", .target = 1

/* The same, for a variant that has a plan. */
#define SWEEP_PLANNED(variant, its_plan, with_quern, with_libuv)                                   \
    SWEEP_SIDES(variant, 0, with_quern, with_libuv), .plan = &(its_plan)

/* Defines and registers a case whose trials end in sweep_measure(). `noun` is its unit of work. */
#define SWEEP_CASE(identifier, title, noun, round_count, list, text)                               \
    static const bench_case identifier = {                                                         \
        .name = (title),                                                                           \
        .summary = (text),                                                                         \
        .per_backend = true,                                                                       \
        .rounds = (round_count),                                                                   \
        .metrics = {{.name = "rate", .unit = noun "s/s", .better = BENCH_HIGHER},                  \
                    {.name = "cpu", .unit = "ns/" noun}},                                          \
        .variants = (list),                                                                        \
        .variant_count = BENCH_COUNT(list),                                                        \
        .wide = true};                                                                             \
    BENCH_REGISTER(identifier)

#endif
