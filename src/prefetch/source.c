/* The built-in sources. They use nothing that a program's own could not. */
#include <quern/handle.h>
#include <quern/prefetch.h>

#include <assert.h>

static quern_fetch *fetch_of(quern_op *op) {
    return QUERN_CONTAINER_OF(op, quern_fetch, op);
}

static quern_op *cancellable_op(quern_fetch *fetch) {
    quern_op_set_ticket(&fetch->op, &fetch->ticket);
    return &fetch->op;
}

static int pending_unless(int status) {
    return status < 0 ? status : QUERN_FETCH_PENDING;
}

void quern_fetch_finish(quern_op *op) {
    fetch_of(op)->bytes = op->bytes;
    quern_fetch_done(fetch_of(op), op->status);
}

/* The window has cut the range to the source's size. */
static int read_memory(quern_fetch *fetch) {
    fetch->data = (const char *)fetch->source.context + fetch->offset;
    fetch->bytes = fetch->size;
    return 0;
}

quern_byte_source quern_source_memory(const void *data, size_t size) {
    static const quern_source_type type = {.read = read_memory, .lends = true};
    return (quern_byte_source){&type, (void *)data, data ? size : 0};
}

static int page_in(quern_op *op) {
    const quern_fetch *fetch = fetch_of(op);
    quern_mapping whole = {fetch->source.context, (size_t)fetch->source.size};
    op->bytes = fetch->size;
    return quern_mapping_page_in(&whole, (size_t)fetch->offset, fetch->size);
}

static int read_mapping(quern_fetch *fetch) {
    read_memory(fetch);
    return pending_unless(
        quern_run_blocking(cancellable_op(fetch), fetch->pool, page_in, quern_fetch_finish));
}

quern_byte_source quern_source_mapping(const quern_mapping *mapping) {
    static const quern_source_type type = {.read = read_mapping, .lends = true};
    return mapping ? (quern_byte_source){&type, mapping->data, mapping->size}
                   : (quern_byte_source){&type, NULL, 0};
}

static int read_file(quern_fetch *fetch) {
    quern_handle *file = fetch->object ? fetch->object : fetch->source.context;
    return pending_unless(quern_file_read(cancellable_op(fetch), file, fetch->buffer, fetch->size,
                                          fetch->offset, quern_fetch_finish));
}

quern_byte_source quern_source_file(quern_handle *file, uint64_t size) {
    static const quern_source_type type = {.read = read_file};
    return (quern_byte_source){&type, file, size};
}

static quern_file_info *info_of(quern_fetch *fetch) {
    static_assert(sizeof(quern_file_info) <= sizeof fetch->scratch, "the facts must fit");
    return (quern_file_info *)fetch->scratch;
}

/* The file is open either way. Files that the kernel makes up claim to be empty, so a size of 0
 * counts as unknown, and the read finds out. */
static void on_measured(quern_op *op) {
    quern_fetch *fetch = fetch_of(op);
    if (op->status == 0 && info_of(fetch)->size != 0)
        fetch->object_size = info_of(fetch)->size;
    quern_fetch_done(fetch, 0);
}

static void on_opened(quern_op *op) {
    quern_fetch *fetch = fetch_of(op);
    fetch->object = op->opened;
    if (op->status == 0 && fetch->wants_size)
        quern_file_stat(op, op->opened, info_of(fetch), on_measured);
    else
        quern_fetch_done(fetch, op->status);
}

static int open_file(quern_fetch *fetch) {
    return pending_unless(quern_file_open(cancellable_op(fetch), fetch->pool, fetch->key,
                                          QUERN_OPEN_READ, on_opened));
}

static int close_file(quern_fetch *fetch) {
    return pending_unless(quern_close(&fetch->op, fetch->object, quern_fetch_finish));
}

quern_byte_source quern_source_files(void) {
    static const quern_source_type type = {
        .open = open_file, .read = read_file, .close = close_file};
    return (quern_byte_source){&type, NULL, QUERN_REST};
}
