/* Examples that open topics of the API reference. Each is quoted by the header that it names. */
#include <quern.h>
#include <stdio.h>

/* [fiber.h] */
static int count_down(void *argument) {
    quern_op op = {0};
    for (int left = 3; left > 0 && op.status == 0; left--) {
        printf("%d\n", left);
        QUERN_AWAIT(quern_sleep, &op, quern_current_executor(), QUERN_SECOND);
    }
    return op.status; /* QUERN_ECANCELED after Ctrl+C. */
}

int main(void) {
    return quern_main(NULL, count_down, NULL) < 0;
}
/* [fiber.h] */

/* [scope.h] */
/* Runs a fiber for each item. The first failure cancels the others, and so does the timeout. */
int for_each(quern_fiber_fn *run, void **items, size_t count) {
    quern_scope_config config = {.timeout_ns = 10 * QUERN_SECOND, .cancel_on_failure = true};
    int status = quern_scope_enter(&config);
    if (status < 0)
        return status;
    for (size_t i = 0; i < count && status == 0; i++)
        status = quern_fiber_spawn(NULL, NULL, run, items[i], NULL);
    int first_failure = quern_scope_leave(); /* Waits for them all. */
    return status < 0 ? status : first_failure;
}
/* [scope.h] */

/* [server.h] */
static int greet(quern_handle *client, void *context) {
    quern_op op = {0};
    return QUERN_AWAIT(quern_send, &op, client, "hello\n", 6); /* The server closes the client. */
}

int serve_greetings(int port) {
    quern_server_config config = {.serve = greet, .port = port};
    quern_op op = {0};
    return QUERN_AWAIT(quern_serve, &op, quern_current_executor(), &config);
}
/* [server.h] */
