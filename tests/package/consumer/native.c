/* A user's program: it sleeps on the pool, and prints the library's version. */
#include <quern.h>
#include <stdio.h>

#if QUERN_VERSION < QUERN_VERSION_NUMBER(0, 1, 0)
#error "the headers are too old"
#endif

/* Quern's sources have these names too. */
int timer_run = 1, slab_init = 1, thread_start = 1, text_add = 1;

static quern_runtime *runtime;

static void on_woken(quern_op *op) {
    (void)op;
    quern_runtime_stop(runtime);
}

int main(void) {
    quern_op op = {0};
    if (quern_version() != QUERN_VERSION || quern_runtime_create(NULL, &runtime) < 0 ||
        quern_sleep(&op, quern_pool(runtime), QUERN_MILLISECOND, on_woken) < 0 ||
        quern_runtime_wait(runtime) < 0 || quern_runtime_destroy(runtime) < 0 || op.status < 0)
        return 1;
    printf("%s\n", quern_version_string());
    return 0;
}
