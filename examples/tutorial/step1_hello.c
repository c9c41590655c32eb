#include <quern.h>
#include <stdio.h>
#include <stdlib.h>

static void check(int status, const char *what) {
    if (status < 0) {
        fprintf(stderr, "server: %s: %s\n", what, quern_strerror(status));
        exit(EXIT_FAILURE);
    }
}

static void on_woken(quern_op *op) {
    printf("hello from %s\n", quern_runtime_backend(op->context));
    quern_runtime_stop(op->context);
}

int main(void) {
    quern_runtime *runtime;
    check(quern_runtime_create(NULL, &runtime), "cannot start");

    quern_op op = {.context = runtime};
    quern_sleep(&op, quern_pool(runtime), 100 * QUERN_MILLISECOND, on_woken);

    quern_runtime_wait(runtime);
    check(fflush(stdout) != 0 || ferror(stdout) ? QUERN_EIO : 0, "cannot write");
    return quern_runtime_destroy(runtime) < 0;
}
