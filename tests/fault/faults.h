/* Fails the library's calls, one at a time, under a scenario. */
#ifndef QUERN_TESTS_FAULTS_H
#define QUERN_TESTS_FAULTS_H

#include "harness.h"

/* A function that the linker has wrapped. */
struct site {
    struct site *next;
    const char *name;
    int error;
    /* A signal can interrupt it, which must make no difference. */
    bool interruptible;
    atomic_uint calls;
    /* The number of the call that fails, or 0; and with what. */
    atomic_uint failing_call;
    atomic_int failing_with;
    /* In the run without a fault. */
    unsigned usual_calls;
};

extern struct site *sites;
/* Calls count, and can fail, only while this is set. */
extern atomic_bool faults_armed;
/* The errno value that was injected in this run, or 0. */
extern atomic_int injected_error;

/* Runs @p scenario without a fault, and then once for each call that it made, failing that call.
 * No run may hang, or leave memory, a descriptor or a thread. Unless @p bare, the scenario finds
 * runtime() started. */
void sweep(void (*scenario)(void), bool bare);

/* Whether @p status is success. Otherwise it must name the injected error. */
bool went_well(int status);
/* A scenario ends at its first failure, and leaves the rest to the runtime's shutdown. */
#define STEP(status)                                                                               \
    do {                                                                                           \
        if (!went_well(status))                                                                    \
            return;                                                                                \
    } while (0)

/* A fresh probe's operation, with a ticket and a deadline. Scenarios cannot use scratch(), whose
 * allocations would fail too. */
quern_op *fresh_op(void);
/* Waits for @p op, and returns its status. */
int finished(quern_op *op);
/* Starts an operation that takes the arguments `op, ..., done`. */
#define START(op, function, ...) assert_ok(function((op) = fresh_op(), __VA_ARGS__, probe_done))
/* The same, as a step that waits for it. */
#define RUN(op, function, ...)                                                                     \
    do {                                                                                           \
        START(op, function, __VA_ARGS__);                                                          \
        STEP(finished(op));                                                                        \
    } while (0)

/* A scenario: a client's fiber exchanges a line with quern_serve(). */
struct served_client {
    const quern_stream_layer *layer;  /* The server's, or NULL. */
    int (*secure)(quern_op *connect); /* Stacks the client's, or is NULL. */
    int truncated;                    /* The status of a stream that ends early. */
};
void use_server(const struct served_client *client);

/* Names in an empty folder. */
extern const char *first_path, *second_path;

#endif
