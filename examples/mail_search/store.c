#include "store.h"

#include "common/program.h"

#include <stdlib.h>
#include <string.h>

struct delay {
    quern_source_type delayed;
    const quern_source_type *prompt;
    uint64_t latency_ns;
};

static const struct delay *delay_of(const quern_op *op) {
    return QUERN_CONTAINER_OF(QUERN_CONTAINER_OF(op, quern_fetch, op)->source.type, struct delay,
                              delayed);
}

static void pass_on(quern_op *op, quern_fetch_fn *call) {
    quern_fetch *fetch = QUERN_CONTAINER_OF(op, quern_fetch, op);
    int status = op->status < 0 ? op->status : call(fetch);
    if (status != QUERN_FETCH_PENDING)
        quern_fetch_done(fetch, status);
}

static void open_now(quern_op *op) {
    pass_on(op, delay_of(op)->prompt->open);
}

static void read_now(quern_op *op) {
    pass_on(op, delay_of(op)->prompt->read);
}

static int wait_then(quern_fetch *fetch, quern_op_fn *then) {
    quern_op_set_ticket(&fetch->op, &fetch->ticket);
    quern_sleep(&fetch->op, fetch->strand, delay_of(&fetch->op)->latency_ns, then);
    return QUERN_FETCH_PENDING;
}

static int open_later(quern_fetch *fetch) {
    return wait_then(fetch, open_now);
}

static int read_later(quern_fetch *fetch) {
    return wait_then(fetch, read_now);
}

static void add_latency(quern_byte_source *source, struct delay *delay, uint64_t latency_ns) {
    if (source->type == NULL)
        return;
    *delay = (struct delay){*source->type, source->type, latency_ns};
    delay->delayed.open = open_later;
    delay->delayed.read = read_later;
    source->type = &delay->delayed;
}

void store_add_latency(struct store *store, uint64_t latency_ns) {
    static struct delay messages, indexes;
    add_latency(&store->source, &messages, latency_ns);
    add_latency(&store->indexes, &indexes, latency_ns);
}

void store_add_key(struct store *store, char *key) {
    if (store->count == store->room) {
        char **keys = realloc(store->keys, (2 * store->room + 64) * sizeof *keys);
        if (keys != NULL) {
            store->keys = keys;
            store->room = 2 * store->room + 64;
        }
    }
    if (key != NULL && store->count < store->room) {
        store->keys[store->count++] = key;
        return;
    }
    free(key);
    store->lost = true;
    program_fail("out of memory for the list of messages");
}

static int compare_keys(const void *a, const void *b) {
    return strcmp(*(char *const *)a, *(char *const *)b);
}

void store_sort(struct store *store) {
    if (store->count == 0)
        return;
    qsort(store->keys, store->count, sizeof *store->keys, compare_keys);
    size_t kept = 1;
    for (size_t i = 1; i < store->count; i++) {
        if (strcmp(store->keys[i], store->keys[kept - 1]) == 0)
            free(store->keys[i]);
        else
            store->keys[kept++] = store->keys[i];
    }
    store->count = kept;
}

void store_free(struct store *store) {
    for (size_t i = 0; i < store->count; i++)
        free(store->keys[i]);
    free(store->keys);
}
