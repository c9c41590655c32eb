#include "common/program.h"

#include "common/descriptors.h"
#include "common/resolve.h"

#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <uv.h>

#define SHUTDOWN_LIMIT_NS (30 * QUERN_SECOND)
#define ACCEPT_PAUSE_NS (100 * QUERN_MILLISECOND)

enum {
    MESSAGE_SIZE = 9 * 1024, /* The cause comes last, perhaps after a long path. */
    STANDARD_ERROR = 2
};

static struct {
    const char *name;
    quern_runtime *runtime;
    /* Whoever sets `decided` may write `failure`. It is read once the runtime has ended. */
    atomic_bool decided;
    char failure[MESSAGE_SIZE];
    atomic_bool interrupted;
    int progress_width;
    quern_handle *listener;
    bool (*serve)(quern_handle *client);
    const quern_stream_layer *layer;
    bool limits_clients;
    atomic_int places; /* For further clients; -1 while accepting waits for one. */
    quern_op accepting;
} program;

bool program_complain(const char *name, const char *format, ...) {
    char message[MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    for (char *letter = message; *letter != '\0'; letter++) {
        if (iscntrl((unsigned char)*letter))
            *letter = '?';
    }
    fprintf(stderr, "%s: %s\n", name, message);
    return false;
}

static void on_stop_signal(int number) {
    signal(number, SIG_IGN); /* Some systems have just restored the default action. */
    program.interrupted = true;
    quern_runtime_stop(program.runtime); /* NOLINT(bugprone-signal-handler): documented as safe. */
}

quern_runtime *program_start(const char *name, const quern_config *config) {
    char cause[MESSAGE_SIZE] = "";
    quern_config own = {0};
    if (config != NULL)
        own = *config;
    own.error_text = cause;
    own.error_text_size = sizeof cause;

    program.name = name;
    descriptors_raise_limit();
    int status = quern_runtime_create(&own, &program.runtime);
    if (status < 0) {
        program_complain(name, "cannot start: %s", *cause != '\0' ? cause : quern_strerror(status));
        exit(EXIT_FAILURE);
    }
    signal(SIGINT, on_stop_signal);
    signal(SIGTERM, on_stop_signal);
    return program.runtime;
}

bool program_is_interrupted(void) {
    return atomic_load_explicit(&program.interrupted, memory_order_relaxed);
}

bool program_announce(const quern_runtime *runtime, const quern_address *address) {
    char text[QUERN_ADDRESS_TEXT_SIZE];
    quern_address_format(address, text);
    printf("listening on %s (%s, %u workers)\n", text, quern_runtime_backend(runtime),
           (unsigned)quern_runtime_workers(runtime));
    /* Whoever closed standard output on purpose does not wait for the line. */
    return (fflush(stdout) == 0 && !ferror(stdout)) || errno == EBADF;
}

quern_handle *program_listen(quern_executor *executor, const char *host, uint16_t port,
                             const quern_socket_config *config) {
    struct addresses found;
    const char *problem = resolve(host, port, &found);
    if (problem != NULL) {
        program_fail("cannot resolve '%s': %s", host, problem);
        return NULL;
    }

    quern_address *address = &found.list[0];
    quern_handle *listener;
    char text[QUERN_ADDRESS_TEXT_SIZE];
    int status = quern_listen(executor, address, config, &listener);
    if (status == 0)
        status = quern_local_address(listener, address);
    quern_address_format(address, text);
    if (status < 0) {
        program_fail("cannot listen on %s: %s", text, quern_strerror(status));
        return NULL;
    }
    if (!program_announce(program.runtime, address)) {
        program_fail("cannot write to standard output: %s", strerror(errno));
        return NULL;
    }
    return listener;
}

void program_accept_failed(quern_op *op, quern_op_fn *retry) {
    int status = op->status;
    if (status == QUERN_EINVAL || status == QUERN_EBADF || status == QUERN_ECLOSED) {
        program_fail("cannot accept: %s", quern_strerror(status));
    } else if (status != QUERN_ECANCELED) {
        program_complain(program.name, "cannot accept: %s", quern_strerror(status));
        quern_sleep(op, quern_handle_executor(op->handle), ACCEPT_PAUSE_NS, retry);
    }
}

static void on_accepted(quern_op *op);

static void accept_next(quern_op *op) {
    quern_accept(op, program.listener, NULL, on_accepted);
}

static void accept_if_room(void) {
    if (!program.limits_clients || atomic_fetch_sub(&program.places, 1) > 0)
        accept_next(&program.accepting);
}

static void on_dropped(quern_op *op) {
    free(op);
    if (program.limits_clients)
        program_client_left();
}

static void on_layered(quern_op *op) {
    if (op->status < 0)
        on_dropped(op);
    else if (program.serve(op->opened))
        free(op);
    else
        quern_close_abortively(op, op->opened, on_dropped);
}

static bool take_client(quern_handle *client) {
    if (program.layer == NULL)
        return program.serve(client);
    quern_op *op = calloc(1, sizeof *op);
    if (op != NULL)
        program.layer->start(op, client, program.layer, on_layered);
    return op != NULL;
}

static void on_accepted(quern_op *op) {
    if (op->status < 0)
        program_accept_failed(op, accept_next);
    else if (take_client(op->opened))
        accept_if_room();
    else
        quern_close_abortively(op, op->opened, accept_next);
}

void program_serve(const char *host, uint16_t port, bool (*serve)(quern_handle *client)) {
    program.serve = serve;
    program.listener = program_listen(quern_pool(program.runtime), host, port, NULL);
    if (program.listener != NULL)
        accept_if_room();
}

void program_use_layer(const quern_stream_layer *layer) {
    program.layer = layer;
}

void program_limit_clients(uint64_t most) {
    program.limits_clients = true;
    atomic_store(&program.places, most < INT_MAX ? (int)most : INT_MAX);
}

/* The listener stays open until every operation has ended, so this is safe during shutdown. */
void program_client_left(void) {
    if (atomic_fetch_add(&program.places, 1) < 0)
        accept_next(&program.accepting);
}

void program_fail(const char *format, ...) {
    if (atomic_exchange_explicit(&program.decided, true, memory_order_relaxed))
        return;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(program.failure, sizeof program.failure, format, arguments);
    va_end(arguments);
    quern_runtime_stop(program.runtime);
}

bool program_has_terminal(void) {
    return uv_guess_handle(STANDARD_ERROR) == UV_TTY;
}

/* Spaces cover the old line, since not every console knows escape sequences. */
void program_progress(const char *format, ...) {
    char line[80];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    program.progress_width = fprintf(stderr, "\r%-*s", program.progress_width, line) - 1;
}

int program_finish(void) {
    quern_runtime_wait(program.runtime);
    signal(SIGINT, SIG_IGN); /* The handler must not outlive the runtime. */
    signal(SIGTERM, SIG_IGN);
    atomic_store_explicit(&program.decided, true, memory_order_relaxed);

    quern_shutdown_report left = {0};
    if (quern_runtime_shutdown(program.runtime, 0, SHUTDOWN_LIMIT_NS, &left) < 0) {
        program_complain(program.name, "cannot shut down: %llu operations and %u workers are stuck",
                         (unsigned long long)left.operations, (unsigned)left.busy_workers);
        exit(EXIT_FAILURE);
    }
    if (program.progress_width > 0)
        fprintf(stderr, "\r%*s\r", program.progress_width, "");
    if (program.failure[0] == '\0')
        return EXIT_SUCCESS;
    program_complain(program.name, "%s", program.failure);
    return EXIT_FAILURE;
}

bool program_close_output(const char *name) {
    if (!program_is_interrupted()) { /* Some senders repeat their signal. */
        signal(SIGINT, SIG_DFL);
        signal(SIGTERM, SIG_DFL);
    }
    bool failed_before = ferror(stdout) != 0;
    if (fclose(stdout) != 0)
        return program_complain(name, "cannot write to standard output: %s", strerror(errno));
    return !failed_before || program_complain(name, "cannot write to standard output");
}
