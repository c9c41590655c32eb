/* Examples that open topics of the API reference. Each is quoted by the header that it names. */
#include <quern.h>
#include <quern/uv.h>

/* [poll.h] */
/* Drives a library whose `step` returns QUERN_EAGAIN while it needs input on its socket. */
int drive_library(quern_native socket, int (*step)(void *library), void *library) {
    quern_executor *executor = quern_current_executor();
    quern_op op = {0};
    int status;
    while ((status = step(library)) == QUERN_EAGAIN)
        if (QUERN_AWAIT(quern_wait_ready, &op, executor, socket, QUERN_READABLE) < 0)
            return op.status;
    return status;
}
/* [poll.h] */

/* [uv.h] */
/* Runs a task on the loop's thread, where it may call libuv. */
int run_on_loop(quern_runtime *runtime, uv_loop_t *loop, quern_task_fn *run) {
    quern_uv_bridge *bridge;
    int status = quern_uv_bridge_create(runtime, loop, &bridge);
    if (status < 0)
        return status;
    quern_task task;
    status = quern_post(&task, quern_uv_bridge_executor(bridge), run);
    quern_uv_bridge_close(bridge, NULL, NULL); /* It closes once nothing is pending. */
    uv_run(loop, UV_RUN_DEFAULT);
    return status;
}
/* [uv.h] */

/* [sim.h] */
/* Runs a program on a network that resets connections. The same seed gives the same run. */
int simulate(quern_fiber_fn *program, uint64_t seed) {
    quern_sim *sim;
    int status = quern_sim_create(&(quern_sim_config){.seed = seed, .faults.resets = 0.01}, &sim);
    if (status < 0)
        return status;
    status = quern_main(NULL, program, NULL);
    quern_sim_destroy(sim);
    return status;
}
/* [sim.h] */
