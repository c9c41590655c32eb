/* The sweep's cases that need no peer process. Each keeps a number of *chains* going, and a chain
 * is a caller that takes one step after another, each begun by the callback of the one before.
 * A case is a table of plans, which say how a step begins on each side. */
#ifndef BENCH_CHAIN_H
#define BENCH_CHAIN_H

#include "sweep.h"

#include <uv.h>

QUERN_BEGIN_DECLS

/* The first field of a case's own struct. */
typedef struct chain {
    struct chain *next; /* In the mailbox. */
    uint64_t random;
    uint32_t index;
    uint32_t steps; /* Finished, in all slices. */
    uint32_t steps_counted;
    uint8_t phase; /* A step may be several operations in turn. */
    bool is_back;  /* It waits for the outside thread. */
} chain;

typedef void chain_fn(chain *self);

typedef struct chain_side {
    chain_fn *start; /* Begins the operation of the chain's phase. */
    chain_fn *open;  /* Once for each chain, in order, before any starts. May be NULL. */
    /* If set, there is no executor or loop: this waits for completions and continues them. */
    void (*pump)(void);
} chain_side;

typedef struct chain_work {
    size_t chain_size;
    chain_side quern, libuv, win32;
    chain_fn *verify; /* Once for each chain, after the last slice. May be NULL. */
    uint8_t phases;   /* 0 means 1. */
    bool is_brief;    /* Reading the clock at every step would distort it. */
    unsigned kind;    /* The case's own. */
} chain_work;

typedef struct chain_plan {
    const char *name;
    const chain_work *work;
    uint32_t chains;
    size_t input;     /* A size or a count, as the work takes it. */
    uint32_t workers; /* 0 means 1. Ports and the bridge are left out if there are more. */
    /* In its pool: as many as the workers, or as suit it best. 0 means 1. */
    uint32_t libuv_threads;
    bool outside;  /* Another thread begins each step. */
    bool is_large; /* Only callbacks, and few slices. */
    unsigned omitted;
} chain_plan;

/* Of the trial that is running. */
extern const chain_plan *chain_current;
extern quern_executor *chain_executor;
extern const bench_trial *chain_trial;

/* Ends the chain's phase, and goes on to the next, or to the next step while there is time. */
void chain_continue(chain *self);

/* What libuv's user writes to run work on the loop from any thread: a locked list, and an async
 * handle. It continues the chain. */
void chain_mail(chain *self);

/* Moves into a new folder in bench_scratch_folder(), which goes when the trial succeeds. */
void chain_enter_folder(void);

void chain_register(const char *name, const char *summary, const chain_plan *plans, size_t count);

QUERN_END_DECLS

#define CHAIN_CASE(name, plans, summary)                                                           \
    __attribute__((constructor)) static void register_##plans(void) {                              \
        chain_register(name, summary, plans, BENCH_COUNT(plans));                                  \
    }

#endif
