/* One step of sending a file by copying it: where to read, and what of that to send. A file that is
 * open for direct I/O is read in whole blocks, wherever the step begins. */
#ifndef STREAM_FILE_COPY_H
#define STREAM_FILE_COPY_H

#include "stream/backend.h"

enum {
    FILE_COPY_BYTES = 32 * 1024
};

struct file_copy {
    quern_slice read; /* To fill from `offset`. */
    uint64_t offset;
    size_t lead; /* How many of those bytes come before the request's. */
    char room[FILE_COPY_BYTES + QUERN_DIRECT_ALIGNMENT];
};

/* What the address, offset and size of a read must be multiples of. */
static inline size_t file_copy_unit(const struct request *request) {
    return request->source->traits & TRAIT_DIRECT ? QUERN_DIRECT_ALIGNMENT : 1;
}

static inline char *file_copy_align(char *room, size_t unit) {
    return room + (unit - (uintptr_t)room % unit) % unit;
}

static inline void file_copy_plan(struct file_copy *copy, const struct request *request) {
    size_t unit = file_copy_unit(request);
    copy->lead = (size_t)(request->offset % unit);
    copy->offset = request->offset - copy->lead;
    size_t size = copy->lead + SMALLER(request->size, FILE_COPY_BYTES - copy->lead);
    copy->read.data = file_copy_align(copy->room, unit);
    copy->read.size = (size + unit - 1) / unit * unit;
}

/* After `count` bytes have been read. It is empty at the end of the file. */
static inline quern_slice file_copy_result(const struct file_copy *copy,
                                           const struct request *request, size_t count) {
    size_t size = count > copy->lead ? count - copy->lead : 0;
    return (quern_slice){(char *)copy->read.data + copy->lead, SMALLER(size, request->size)};
}

#endif
