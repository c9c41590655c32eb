/* The steps of quern_main, which the simulator takes one at a time. */
#ifndef RUNTIME_MAIN_H
#define RUNTIME_MAIN_H

#include <quern/fiber.h>
#include <quern/signal.h>

enum {
    STOP_SIGNALS = 2
};

struct main_program {
    quern_fiber_fn *run;
    void *argument;
    quern_runtime *runtime;
    quern_signal *signals[STOP_SIGNALS];
};

/* Creates the runtime and watches the signals, for a program that has its `run`. Returns a status.
 * The caller destroys the runtime, unless this fails. */
int main_prepare(struct main_program *program, const quern_config *config);

/* On a thread or a fiber. Runs the main fiber, cancels it at a signal, and returns its result. */
int main_run(struct main_program *program);

#endif
