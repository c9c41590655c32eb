/* The snippets of doc/from-libuv.md. */
#include <quern.h>
#include <quern/uv.h> /* quern.h leaves it out, since it needs libuv's header. */

struct job {
    quern_op op;
};

quern_blocking_fn compress;
quern_op_fn on_compressed;

void compress_beside_a_loop(quern_runtime *runtime, uv_loop_t *loop, struct job *job) {
    quern_uv_bridge *bridge;
    quern_uv_bridge_create(runtime, loop, &bridge); /* On the loop's thread. */
    quern_run_blocking(&job->op, quern_uv_bridge_executor(bridge), compress, on_compressed);

    quern_uv_bridge_close(bridge, NULL, NULL); /* Takes effect once nothing is pending. */
    uv_run(loop, UV_RUN_DEFAULT);              /* Returns after on_compressed. */
    quern_runtime_destroy(runtime);
}
