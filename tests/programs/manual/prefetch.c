/* The snippets of doc/prefetch.md. */
#include <quern.h>
#include <stdio.h>

static quern_window *files;
static char **paths;

static void on_closed(quern_window *window, void *runtime) {
    quern_runtime_stop(runtime);
}

static void on_ready(quern_window *window, void *runtime) {
    for (;;) {
        quern_item item = {.source = quern_source_files(), .size = QUERN_REST};
        while ((item.key = *paths) != NULL && quern_window_ask(window, &item) == 0)
            paths++;

        quern_result result;
        int status = quern_window_next(window, &result);
        if (status == QUERN_EAGAIN)
            return;
        if (status == QUERN_EEOF)
            break;
        if (result.status < 0)
            fprintf(stderr, "%s: %s\n", result.key, quern_strerror(result.status));
        fwrite(result.data, 1, result.size, stdout);
    }
    quern_window_close(window, on_closed);
}

static void start(quern_task *task) {
    on_ready(files, NULL);
}

int main(int argc, char **argv) {
    quern_runtime *runtime;
    quern_task task;
    paths = argv + 1;
    if (quern_runtime_create(NULL, &runtime) < 0)
        return 1;
    quern_window_config config = {.on_ready = on_ready, .context = runtime};
    if (quern_window_create(quern_pool(runtime), &config, &files) < 0)
        return 1;
    quern_post(&task, quern_window_executor(files), start);
    quern_runtime_wait(runtime);
    return quern_runtime_destroy(runtime) < 0;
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
