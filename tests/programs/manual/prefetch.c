/* The snippets of doc/prefetch.md. */
#include <quern.h>
#include <stdio.h>

static int print_files(void *argument) {
    char **paths = argument;
    quern_window *window;
    int status = quern_window_create(quern_current_executor(), NULL, &window);
    quern_item item = {.source = quern_source_files(), .size = QUERN_REST};
    while (status == 0 && (item.key = *paths++) != NULL)
        status = quern_window_ask(window, &item);
    if (status < 0)
        return status;

    quern_op op = {0};
    quern_result result = {0};
    while (QUERN_AWAIT(quern_window_take, &op, window, &result) == 0) {
        if (result.status < 0)
            fprintf(stderr, "%s: %s\n", result.key, quern_strerror(result.status));
        fwrite(result.data, 1, result.size, stdout);
    }
    quern_window_close(window, NULL);
    return op.status == QUERN_EEOF ? 0 : op.status;
}

static int start(void *paths) {
    quern_executor *strand;
    quern_fiber *fiber;
    quern_op op = {0};
    int status = quern_strand_create(quern_current_executor(), &strand);
    if (status == 0 && (status = quern_fiber_spawn(strand, NULL, print_files, paths, &fiber)) == 0)
        status = QUERN_AWAIT(quern_fiber_join, &op, fiber, quern_current_executor());
    return status;
}

int main(int argc, char **argv) {
    return quern_main(NULL, start, argv + 1) < 0;
}

long client_get(void *client, const char *key, const char *part, uint64_t offset, void *data,
                size_t size);

static int get(quern_op *op) {
    quern_fetch *fetch = QUERN_CONTAINER_OF(op, quern_fetch, op);
    long count = client_get(fetch->source.context, fetch->key, fetch->part, fetch->offset,
                            fetch->buffer, fetch->size);
    op->bytes = count < 0 ? 0 : (size_t)count;
    return count < 0 ? QUERN_EIO : 0;
}

static int start_get(quern_fetch *fetch) {
    quern_op_set_ticket(&fetch->op, &fetch->ticket); /* So that the window can cancel it. */
    quern_run_blocking(&fetch->op, fetch->pool, get, quern_fetch_finish);
    return QUERN_FETCH_PENDING;
}

static const quern_source_type type = {.read = start_get, .has_parts = true};
/* item.source = (quern_byte_source){&type, client, QUERN_REST}; */
const quern_source_type *const store_type = &type;
