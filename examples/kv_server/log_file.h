/* The log's file: two marks, and then batches of changes. Numbers are little-endian.
 *
 * A batch is the size of its changes (8 bytes), their checksum (4), the checksum of those twelve
 * bytes (4), and the changes. It is replayed whole or not at all.
 *
 * A mark is the format's name (16 bytes), a size up to which the file is durable (8), and their
 * checksum (4). One is written after each sync. A power loss can keep any of the sectors that were
 * not synced, so only a mark tells a torn tail from damage. The two take turns and have a 4 KiB
 * block each, so one is always whole.
 *
 * These functions await, and return a status. */
#ifndef KV_LOG_FILE_H
#define KV_LOG_FILE_H

#include "store.h"

#include <quern.h>

enum {
    LOG_HEADER_BYTES = 8192
};

/* Zeroed, it is closed. Close it after a failure too. */
struct log_file {
    quern_handle *handle;
    uint64_t size;
    unsigned next_mark;
};

/* Replaces any file at `path` with a log that has no batch. */
int log_file_create(struct log_file *file, const char *path);

/* What was found in a log. */
struct recovery {
    const char *damage; /* What is wrong at `log_file::size`, or NULL. */
    uint64_t torn_bytes;
};

/* Opens a log and replays it. Then it cuts off any torn tail, and makes the rest durable. After
 * damage it changes nothing, and gives QUERN_EIO. */
int log_file_recover(struct log_file *file, const char *path, struct store *store,
                     struct recovery *recovery);

/* Adds a batch, and makes it durable. If that fails, it tries to cut the batch off again. */
int log_file_commit(struct log_file *file, struct text changes);

/* Makes the last mark durable too. */
int log_file_sync(struct log_file *file);

void log_file_close(struct log_file *file);

#endif
