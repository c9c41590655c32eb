/* Examples that open topics of the API reference. Each is quoted by the header that it names. */
#include <quern.h>

/* [signal.h] */
int reload_on_hangup(quern_runtime *runtime, void (*reload)(void)) {
    quern_signal *watch;
    int status = quern_signal_create(runtime, QUERN_SIGHUP, &watch);
    if (status < 0)
        return status;
    quern_op op = {0};
    while (QUERN_AWAIT(quern_signal_wait, &op, watch, quern_current_executor()) == 0)
        reload();
    quern_signal_destroy(watch);
    return op.status;
}
/* [signal.h] */

/* [process.h] */
int run_program(const char *const *arguments, quern_exit *result) {
    quern_process_config config = {.arguments = arguments};
    quern_process *child;
    int status = quern_process_spawn(quern_current_executor(), &config, &child, NULL);
    if (status < 0)
        return status;
    quern_op op = {0};
    status = QUERN_AWAIT(quern_process_wait, &op, child, result, quern_current_executor());
    if (status < 0) /* A cancelled wait leaves the child running. */
        quern_process_kill(child, QUERN_SIGKILL);
    quern_process_destroy(child);
    return status;
}
/* [process.h] */
