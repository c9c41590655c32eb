/* Running a case's trials in rounds. */
#ifndef BENCH_RUN_H
#define BENCH_RUN_H

#include "bench.h"

enum {
    RUN_MAX_BACKENDS = 8,
    RUN_MAX_ROUNDS = 100
};

typedef struct run_options {
    const char *backends[RUN_MAX_BACKENDS]; /* Those that work here, best first. */
    size_t backend_count;
    const char *variant; /* NULL for all. */
    unsigned interfaces; /* `1 << interface` for each that the sweep runs. */
    int rounds;          /* 0 for each case's own number. */
    bool skip_quern;
    bool skip_peer;
    bool json;
} run_options;

extern const char *const run_interface_names[BENCH_INTERFACE_COUNT];

/* Whether a runtime starts on `backend`. If not, the reason has been printed. */
bool run_backend_works(const char *backend);

/* Whether `filter` is NULL, or the variant's name, its setting, or both as NAME/SETTING. */
bool run_selects(const char *filter, const bench_variant *variant);

/* Runs and prints the selected variants. False if a trial failed; a missed target is no failure. */
bool run_case(const bench_case *definition, const run_options *options);

#endif
