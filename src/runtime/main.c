/* A whole program in one call. */
#include "runtime/main.h"

#include "sched/scheduler.h"

int main_prepare(struct main_program *program, const quern_config *config) {
    int status = quern_runtime_create(config, &program->runtime);
    if (status < 0)
        return status;
    status = quern_signal_create(program->runtime, QUERN_SIGINT, &program->signals[0]);
    if (status == 0)
        status = quern_signal_create(program->runtime, QUERN_SIGTERM, &program->signals[1]);
    if (status < 0)
        quern_runtime_destroy(program->runtime);
    return status;
}

int main_run(struct main_program *program) {
    quern_executor *pool = quern_pool(program->runtime);
    quern_signal **signals = program->signals;
    quern_op join = {0}, waits[STOP_SIGNALS] = {{0}};
    quern_ticket ticket;
    quern_op_set_ticket(&join, &ticket);
    QUERN_START(quern_fiber_run, &join, pool, program->run, program->argument);
    for (int i = 0; i < STOP_SIGNALS; i++)
        QUERN_START(quern_signal_wait, &waits[i], signals[i], pool);
    int first = quern_await_any((quern_op *[]){&join, &waits[0], &waits[1]}, 1 + STOP_SIGNALS);
    for (int i = 0; i < STOP_SIGNALS; i++) {
        quern_signal_destroy(signals[i]);
        quern_await(&waits[i]);
    }
    quern_cancel(ticket);
    int status = quern_await(&join);
    return first < 0 ? first : status < 0 ? status : (int)join.bytes;
}

int quern_main(const quern_config *config, quern_fiber_fn *run, void *argument) {
    if (!run)
        return QUERN_EINVAL;
    if (current_scheduler || quern_current_executor())
        return QUERN_EDEADLK;
    struct main_program program = {.run = run, .argument = argument};
    int status = main_prepare(&program, config);
    if (status < 0)
        return status;
    status = main_run(&program);
    quern_runtime_destroy(program.runtime);
    return status;
}
