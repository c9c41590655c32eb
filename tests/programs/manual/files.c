/* The snippets of doc/files.md. */
#include <quern.h>

struct page {
    quern_op op;
    char data[4096];
};

struct record {
    quern_op append, sync;
    const void *data;
    size_t size;
};

quern_op_fn on_read, on_appended, on_synced;
void report(const char *problem);

static void on_opened(quern_op *op) {
    struct page *page = QUERN_CONTAINER_OF(op, struct page, op);
    if (op->status < 0)
        report(quern_strerror(op->status));
    else
        quern_file_read(op, op->opened, page->data, sizeof page->data, 0, on_read);
}

void open_page(quern_runtime *runtime, struct page *page) {
    quern_file_open(&page->op, quern_pool(runtime), "index.html", QUERN_OPEN_READ, on_opened);
}

void commit(quern_handle *log, struct record *record) {
    quern_file_append(&record->append, log, record->data, record->size, on_appended);
    quern_file_sync(&record->sync, log, QUERN_SYNC_DATA, on_synced);
}
