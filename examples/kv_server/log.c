/* A rewrite copies the store to a new file a little at a time, between commits, in the order of the
 * keys' hashes. A change to a key that has been copied goes to both files. So once the last key has
 * been copied the two say the same, and the new one takes the old one's name. */
#include "log.h"

#include "checksum.h"
#include "log_file.h"

#include <inttypes.h>

enum {
    KEPT_BYTES = 1 << 20
};

struct rewrite {
    struct log_file file; /* Open while a rewrite is under way. */
    uint64_t cursor;      /* Keys with a lower hash have been copied. */
    struct buffer changes;
    uint64_t least_size; /* After a failure, the next waits until the log is this long. */
};

struct log {
    const struct options *options;
    struct store *store;
    quern_scope *serving;
    quern_executor *strand;
    char *path, *new_path;
    quern_handle *lock;
    struct log_file file;
    struct rewrite rewrite;

    quern_fiber *writer;
    quern_event *has_work;
    bool is_closing;
    int failure;

    struct buffer gathering; /* The changes of `open_batch`. */
    uint64_t open_batch, durable_batch;
    quern_wait_group *waiters[2]; /* For odd and even batches; only two are ever not durable. */
};

uint64_t log_latest_batch(const struct log *log) {
    return log->open_batch - (log->gathering.size == 0);
}

int log_batch_status(const struct log *log, uint64_t batch) {
    return batch <= log->durable_batch ? 0 : log->failure < 0 ? log->failure : QUERN_EAGAIN;
}

int log_wait(quern_op *op, struct log *log, uint64_t batch, quern_op_fn *done) {
    return quern_wait_group_await(op, log->waiters[batch % 2], log->strand, done);
}

static void wake_waiters(struct log *log, uint64_t batch) {
    quern_wait_group_done(log->waiters[batch % 2]);
    quern_wait_group_add(log->waiters[batch % 2], 1);
}

static void add_change(const struct change *change, uint64_t hash, void *context) {
    struct log *log = context;
    if (log->gathering.size == 0)
        quern_event_notify(log->has_work);
    change_encode(change, &log->gathering);
    if (hash < log->rewrite.cursor)
        change_encode(change, &log->rewrite.changes);
}

static int sync_directory(struct log *log, const char *path) {
    quern_op op = {0};
    return QUERN_AWAIT(quern_directory_sync, &op, log->strand, path);
}

/* The new file must be durable. */
static int use_new_file(struct log *log) {
    log_file_close(&log->file);
    log->file = log->rewrite.file;
    log->rewrite.file = (struct log_file){0};
    log->rewrite.least_size = 0;
    quern_op op = {0};
    int status = QUERN_AWAIT(quern_rename, &op, log->strand, log->new_path, log->path);
    return status < 0 ? status : sync_directory(log, log->options->directory);
}

static void discard_rewrite(struct log *log) {
    log->rewrite.cursor = 0;
    buffer_clear(&log->rewrite.changes, 0);
    log_file_close(&log->rewrite.file);
    quern_op op = {0};
    QUERN_AWAIT(quern_unlink, &op, log->strand, log->new_path);
}

/* The old file is still whole, so the server goes on. */
static void fail_rewrite(struct log *log, int status) {
    log->options->report("cannot write %s, and will try again later: %s", log->new_path,
                         quern_strerror(status));
    log->rewrite.least_size = log->file.size + log->file.size / 4 + log->options->log_slack_bytes;
    discard_rewrite(log);
}

static void start_rewrite_if_due(struct log *log) {
    uint64_t most_size =
        LOG_HEADER_BYTES + 2 * log->store->encoded_bytes + log->options->log_slack_bytes;
    if (log->rewrite.file.handle || log->is_closing || log->file.size <= most_size ||
        log->file.size < log->rewrite.least_size)
        return;
    int status = log_file_create(&log->rewrite.file, log->new_path);
    if (status < 0)
        fail_rewrite(log, status);
}

/* Takes what the new file needs next. It copies faster than clients write, so the rewrite ends. */
static struct buffer copy_some_keys(struct log *log, size_t batch_size) {
    struct rewrite *rewrite = &log->rewrite;
    uint64_t goal = rewrite->changes.size + 2 * (uint64_t)batch_size;
    goal += log->options->log_slack_bytes / 4;
    uint64_t scanned = 0;
    do
        store_scan(log->store, &rewrite->cursor, &rewrite->changes);
    while (rewrite->cursor != 0 && rewrite->changes.size + ++scanned < goal);
    struct buffer taken = rewrite->changes;
    rewrite->changes = (struct buffer){0};
    return taken;
}

static int continue_rewrite(struct log *log, struct text changes) {
    struct rewrite *rewrite = &log->rewrite;
    bool is_last = rewrite->cursor == 0;
    int status = changes.size != 0 ? log_file_commit(&rewrite->file, changes) : 0;
    if (status == 0 && is_last && (status = log_file_sync(&rewrite->file)) == 0)
        return use_new_file(log);
    if (status < 0)
        fail_rewrite(log, status);
    return 0;
}

/* `spare` is an empty buffer, before and after. */
static int write_next(struct log *log, struct buffer *spare) {
    /* Both are taken with no await between, so that the two files reach the same state. */
    struct buffer batch = log->gathering, copied = {0};
    log->gathering = *spare;
    if (log->rewrite.file.handle)
        copied = copy_some_keys(log, batch.size);
    int status = 0;
    if (batch.size != 0) {
        log->open_batch++;
        status = log_file_commit(&log->file, buffer_text(&batch));
        if (status == 0)
            wake_waiters(log, ++log->durable_batch);
    }
    buffer_clear(&batch, KEPT_BYTES);
    *spare = batch;
    if (status == 0 && log->rewrite.file.handle)
        status = continue_rewrite(log, buffer_text(&copied));
    free(copied.data);
    return status;
}

static int run_writer(void *argument) {
    struct log *log = argument;
    quern_fiber_set_name("log");
    struct buffer spare = {0};
    quern_op op = {0};
    int status = 0;
    while (status == 0 && (!log->is_closing || log->gathering.size != 0)) {
        start_rewrite_if_due(log);
        if (log->gathering.size != 0 || log->rewrite.file.handle)
            status = write_next(log, &spare);
        else if (!log->is_closing)
            status = QUERN_AWAIT(quern_event_wait, &op, log->has_work, log->strand);
    }
    free(spare.data);
    if (status == 0)
        status = log_file_sync(&log->file);
    if (status < 0) {
        /* The store now has changes that the disk lacks, and only a restart undoes them. */
        log->options->report("cannot write %s: %s", log->path, quern_strerror(status));
        log->failure = status;
        wake_waiters(log, 0);
        wake_waiters(log, 1);
        quern_scope_cancel(log->serving);
    }
    discard_rewrite(log);
    return status;
}

static char *path_in(const char *directory, const char *name) {
    struct buffer path = {0};
    buffer_add(&path, text_of(directory));
    buffer_add(&path, text_of("/"));
    buffer_add(&path, (struct text){name, strlen(name) + 1});
    return path.data;
}

static int lock_directory(struct log *log) {
    quern_op op = {0};
    const char *directory = log->options->directory;
    if (QUERN_AWAIT(quern_mkdir, &op, log->strand, directory) < 0 && op.status != QUERN_EEXIST)
        return op.status;
    char *path = path_in(directory, "kv.lock");
    QUERN_AWAIT(quern_file_open, &op, log->strand, path, QUERN_OPEN_WRITE | QUERN_OPEN_CREATE);
    free(path);
    log->lock = op.opened;
    return op.status < 0 ? op.status
                         : QUERN_AWAIT(quern_file_lock, &op, log->lock, QUERN_LOCK_EXCLUSIVE);
}

/* It gets its name only when it is whole, so a log without a header is always a damaged one. */
static int create_file(struct log *log) {
    char *parent = path_in(log->options->directory, "..");
    int status = sync_directory(log, parent);
    free(parent);
    if (status == 0 || status == QUERN_EACCES) /* Then someone else made the directory. */
        status = log_file_create(&log->rewrite.file, log->new_path);
    if (status == 0)
        status = log_file_sync(&log->rewrite.file);
    return status < 0 ? status : use_new_file(log);
}

static int load(struct log *log) {
    const struct options *options = log->options;
    int status = lock_directory(log);
    if (status < 0) {
        if (status != QUERN_ECANCELED)
            options->report("cannot use %s: %s", options->directory,
                            status == QUERN_EBUSY ? "another server is using it"
                                                  : quern_strerror(status));
        return status;
    }
    struct recovery found;
    status = log_file_recover(&log->file, log->path, log->store, &found);
    if (status == QUERN_ENOENT)
        status = create_file(log);
    else if (status == 0) /* The last process may have been killed just after a rename. */
        status = sync_directory(log, options->directory);
    if (found.torn_bytes != 0)
        options->report("%s: cut off a torn tail of %" PRIu64 " bytes, which was not acknowledged",
                        log->path, found.torn_bytes);
    if (found.damage)
        options->report("%s is damaged at byte %" PRIu64 ": %s; nothing was changed", log->path,
                        log->file.size, found.damage);
    else if (status < 0 && status != QUERN_ECANCELED)
        options->report("cannot open %s: %s", log->path, quern_strerror(status));
    return status;
}

static int start_writer(struct log *log) {
    quern_runtime *runtime = quern_executor_runtime(log->strand);
    discard_rewrite(log); /* One that a crash has left. */
    int status = quern_event_create(runtime, &log->has_work);
    for (int i = 0; status == 0 && i < 2; i++)
        if ((status = quern_wait_group_create(runtime, &log->waiters[i])) == 0)
            quern_wait_group_add(log->waiters[i], 1);
    /* No cancel reaches it, since it must go on while the clients drain. */
    if (status == 0)
        status = quern_fiber_spawn(log->strand, QUERN_NO_SCOPE, run_writer, log, &log->writer);
    if (status < 0)
        log->options->report("cannot start the log: %s", quern_strerror(status));
    return status;
}

int log_open(const struct options *options, struct store *store, quern_scope *serving,
             struct log **opened) {
    checksum_prepare();
    struct log *log = resize(NULL, sizeof *log);
    *log = (struct log){.options = options,
                        .store = store,
                        .serving = serving,
                        .strand = quern_current_executor(),
                        .path = path_in(options->directory, "kv.log"),
                        .new_path = path_in(options->directory, "kv.log.new"),
                        .open_batch = 1};
    int status = load(log);
    if (status == 0)
        status = start_writer(log);
    if (status < 0) {
        log_close(log);
        return status;
    }
    store->on_change = add_change;
    store->context = *opened = log;
    return 0;
}

int log_close(struct log *log) {
    if (!log)
        return 0;
    quern_op op = {0};
    int status = 0;
    log->store->on_change = NULL;
    if (log->writer) {
        log->is_closing = true;
        quern_event_notify(log->has_work);
        status = QUERN_AWAIT(quern_fiber_join, &op, log->writer, log->strand);
    }
    log_file_close(&log->rewrite.file);
    log_file_close(&log->file);
    if (log->lock)
        QUERN_AWAIT(quern_close, &op, log->lock);
    quern_event_destroy(log->has_work);
    quern_wait_group_destroy(log->waiters[0]);
    quern_wait_group_destroy(log->waiters[1]);
    free(log->gathering.data);
    free(log->path);
    free(log->new_path);
    free(log);
    return status;
}
