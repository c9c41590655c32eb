/* The indexes of mailboxes, as a source.
 *
 * A Maildir's index is the listings of a mailbox's new/ and cur/, since a message's flags are in
 * its name. An open reads both, and its object is one line of counts. */
#include "store.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    LEAF_LENGTH = sizeof "new" - 1
};

struct index {
    quern_listing *listing;
    size_t messages, unseen, recent;
    bool has_new;
    char line[96];
    char path[]; /* Of the directory that is being listed. */
};

static bool is_inbox(const char *name) {
    const char *inbox = "inbox";
    while (*inbox != '\0' && tolower((unsigned char)*name) == *inbox)
        inbox++, name++;
    return *inbox == '\0' && *name == '\0';
}

static void count(struct index *index, bool is_new) {
    for (size_t i = 0; i < index->listing->count; i++) {
        const quern_directory_entry *entry = &index->listing->entries[i];
        if (!maildir_is_message(entry))
            continue;
        const char *flags = strstr(entry->name, ":2,");
        index->messages++;
        index->recent += is_new;
        index->unseen += flags == NULL || strchr(flags, 'S') == NULL;
    }
    quern_listing_free(index->listing);
}

static void list(quern_fetch *fetch, const char *leaf, quern_op_fn *done) {
    struct index *index = fetch->object;
    memcpy(strchr(index->path, '\0') - LEAF_LENGTH, leaf, LEAF_LENGTH);
    quern_op_set_ticket(&fetch->op, &fetch->ticket);
    quern_directory_list(&fetch->op, fetch->strand, index->path, &index->listing, done);
}

static void finish(quern_fetch *fetch, int status) {
    struct index *index = fetch->object;
    fetch->object_size =
        (uint64_t)snprintf(index->line, sizeof index->line, "messages=%zu unseen=%zu recent=%zu",
                           index->messages, index->unseen, index->recent);
    if (status < 0)
        free(index);
    quern_fetch_done(fetch, status);
}

/* A mailbox may lack either directory, but not both. */
static void on_cur(quern_op *op) {
    quern_fetch *fetch = QUERN_CONTAINER_OF(op, quern_fetch, op);
    struct index *index = fetch->object;
    if (op->status == 0)
        count(index, false);
    finish(fetch, op->status == QUERN_ENOENT && index->has_new ? 0 : op->status);
}

static void on_new(quern_op *op) {
    quern_fetch *fetch = QUERN_CONTAINER_OF(op, quern_fetch, op);
    struct index *index = fetch->object;
    index->has_new = op->status == 0;
    if (index->has_new)
        count(index, true);
    if (index->has_new || op->status == QUERN_ENOENT)
        list(fetch, "cur", on_cur);
    else
        finish(fetch, op->status);
}

/* The mailbox Lists/C, or Lists.C, is the folder .Lists.C. The inbox is the top itself. */
static int open_index(quern_fetch *fetch) {
    const char *top = fetch->source.context, *name = fetch->key + (fetch->key[0] == '.');
    if (strspn(name, "./") == strlen(name))
        return QUERN_EINVAL;
    name = is_inbox(fetch->key) ? "" : name;
    size_t size = strlen(top) + strlen(name) + sizeof "/./new";
    struct index *index = fetch->object = calloc(1, sizeof *index + size);
    if (index == NULL)
        return QUERN_ENOMEM;
    snprintf(index->path, size, "%s/.%s/new", top, name);
    for (size_t i = 0; name[i] != '\0'; i++)
        if (name[i] == '/')
            index->path[strlen(top) + strlen("/.") + i] = '.';
    list(fetch, "new", on_new);
    return QUERN_FETCH_PENDING;
}

static int read_index(quern_fetch *fetch) {
    const struct index *index = fetch->object;
    fetch->data = index->line + fetch->offset;
    fetch->bytes = fetch->size;
    return 0;
}

static int close_index(quern_fetch *fetch) {
    free(fetch->object);
    return 0;
}

quern_byte_source mailbox_indexes(const char *top) {
    static const quern_source_type type = {
        .open = open_index, .read = read_index, .close = close_index, .lends = true};
    return (quern_byte_source){&type, (void *)top, QUERN_REST};
}
