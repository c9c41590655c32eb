/* Listing a Maildir: cur/ and new/, of the top and of each Maildir++ folder (.Sent, .Lists.C). */
#include "store.h"

#include "common/program.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A directory that is being listed, or waits for that. */
struct visit {
    quern_op op;
    struct visit *next;
    quern_op_fn *done;
    quern_listing *listing;
    char *path;
    bool in_subfolder;
};

static struct {
    struct store *store;
    const char *top;
    quern_executor *strand;
    void (*on_listed)(void);
    size_t visits; /* Being listed. */
    struct visit *waiting;
    bool recognised;
} walk;

static char *join(const char *directory, const char *name) {
    size_t length = strlen(directory), size = length + strlen(name) + 2;
    char *path = malloc(size);
    if (path != NULL)
        snprintf(path, size, "%s%s%s", directory, directory[length - 1] == '/' ? "" : "/", name);
    return path;
}

static void give_up(const char *path, int status) {
    walk.store->lost = true;
    program_fail("cannot list %s: %s", path, quern_strerror(status));
}

static void list_waiting(void) {
    while (walk.waiting != NULL && walk.visits < walk.store->most_open) {
        struct visit *visit = walk.waiting;
        walk.waiting = visit->next;
        walk.visits++;
        quern_directory_list(&visit->op, walk.strand, visit->path, &visit->listing, visit->done);
    }
}

static void start_visit(const char *directory, const char *name, bool in_subfolder,
                        quern_op_fn *done) {
    struct visit *visit = calloc(1, sizeof *visit);
    char *path = join(directory, name);
    if (visit == NULL || path == NULL) {
        free(visit);
        free(path);
        give_up(directory, QUERN_ENOMEM);
        return;
    }
    visit->path = path;
    visit->in_subfolder = in_subfolder;
    visit->done = done;
    visit->next = walk.waiting;
    walk.waiting = visit;
    list_waiting();
}

static void end_visit(struct visit *visit) {
    /* A link with a folder's name may lead to a file. */
    if (visit->op.status < 0 && !(visit->in_subfolder && visit->op.status == QUERN_ENOTDIR))
        give_up(visit->path, visit->op.status);
    quern_listing_free(visit->listing);
    free(visit->path);
    free(visit);
    walk.visits--;
    list_waiting();
    if (walk.visits != 0)
        return;
    if (!walk.recognised) {
        walk.store->lost = true;
        program_fail("%s is not a Maildir: it has no cur or new directory", walk.top);
    }
    store_sort(walk.store);
    walk.on_listed();
}

bool maildir_is_message(const quern_directory_entry *entry) {
    return entry->name[0] != '.' &&
           (entry->type == QUERN_FILE_REGULAR || entry->type == QUERN_FILE_LINK);
}

static void on_messages(quern_op *op) {
    struct visit *visit = QUERN_CONTAINER_OF(op, struct visit, op);
    for (size_t i = 0; op->status == 0 && i < visit->listing->count; i++) {
        const quern_directory_entry *entry = &visit->listing->entries[i];
        if (maildir_is_message(entry))
            store_add_key(walk.store, join(visit->path, entry->name));
    }
    end_visit(visit);
}

static void on_folder(quern_op *op) {
    struct visit *visit = QUERN_CONTAINER_OF(op, struct visit, op);
    for (size_t i = 0; op->status == 0 && i < visit->listing->count; i++) {
        const quern_directory_entry *entry = &visit->listing->entries[i];
        if (entry->type != QUERN_FILE_DIRECTORY && entry->type != QUERN_FILE_LINK)
            continue;
        if (strcmp(entry->name, "cur") == 0 || strcmp(entry->name, "new") == 0) {
            walk.recognised = true;
            start_visit(visit->path, entry->name, false, on_messages);
        } else if (entry->name[0] == '.' && !visit->in_subfolder) {
            start_visit(visit->path, entry->name, true, on_folder);
        }
    }
    end_visit(visit);
}

/* A window's depth bounds the messages that are open, but not those that are still being closed.
 * So an open waits while too many are, and at most twice `most_open` descriptors are in use. */
static atomic_size_t closing;

static int open_message(quern_fetch *fetch);

static void on_waited(quern_op *op) {
    quern_fetch *fetch = QUERN_CONTAINER_OF(op, quern_fetch, op);
    int status = op->status < 0 ? op->status : open_message(fetch);
    if (status != QUERN_FETCH_PENDING)
        quern_fetch_done(fetch, status);
}

static int open_message(quern_fetch *fetch) {
    if (atomic_load(&closing) <= walk.store->most_open)
        return quern_source_files().type->open(fetch);
    quern_sleep(&fetch->op, fetch->strand, 100 * QUERN_MICROSECOND, on_waited);
    return QUERN_FETCH_PENDING;
}

static void on_message_closed(quern_op *op) {
    atomic_fetch_sub(&closing, 1);
    quern_fetch_finish(op);
}

/* The object of a source of files is the file's handle. */
static int close_message(quern_fetch *fetch) {
    atomic_fetch_add(&closing, 1);
    quern_close(&fetch->op, fetch->object, on_message_closed);
    return QUERN_FETCH_PENDING;
}

void maildir_open(struct store *store, const char *path, quern_executor *strand,
                  void (*on_listed)(void)) {
    static quern_source_type type;
    store->source = quern_source_files();
    type = *store->source.type;
    type.open = open_message;
    type.close = close_message;
    store->source.type = &type;
    walk.store = store;
    walk.top = path;
    walk.strand = strand;
    walk.on_listed = on_listed;
    start_visit(path, "", false, on_folder);
    if (walk.visits == 0)
        on_listed();
}
