#ifndef BENCH_MIXED_TAIL_H
#define BENCH_MIXED_TAIL_H

#include "bench.h"

QUERN_BEGIN_DECLS

typedef enum mixed_estimates {
    MIXED_GIVEN,
    MIXED_LEARNED,
    MIXED_UNKNOWN
} mixed_estimates;

typedef struct mixed_plan {
    unsigned load_percent; /* Of all its workers. */
    mixed_estimates estimates;
    bool two_workers;
    bool heavy_tailed;
    bool never_yields;
    bool peer_never_yields;
} mixed_plan;

typedef struct mixed_request {
    quern_job job;
    uint64_t arrival_ns; /* When it is meant to be submitted. */
    uint64_t size_ns;
    uint64_t left_ns;
    uint64_t finished_ns;
} mixed_request;

/* A runtime under test. */
typedef struct mixed_subject {
    /* Each worker calls mixed_pin_worker(). */
    void (*start)(const bench_trial *trial, const mixed_plan *plan);
    /* Has mixed_work() called until nothing is left, and then mixed_finish(). Any thread. */
    void (*submit)(mixed_request *request);
    void (*stop)(void);
} mixed_subject;

extern const mixed_subject mixed_quern;
extern const mixed_subject mixed_asio;

void mixed_pin_worker(void);

/* Does a few dozen nanoseconds of the work. `*now_ns` is the latest reading of the clock, which it
 * renews. Returns whether any is left. */
bool mixed_work(mixed_request *request, uint64_t *now_ns);
void mixed_finish(mixed_request *request);

QUERN_END_DECLS

#endif
