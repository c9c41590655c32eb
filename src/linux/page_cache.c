#include "linux/page_cache.h"

#include "posix/calls.h"

#include <sys/stat.h>

/* Copying more than this would hold the caller longer than a thread hop costs. */
enum {
    MOST_BYTES = 1 << 20
};

/* Some kernels return 0 where they should say that they would block. */
static bool is_past_the_end(const struct request *request) {
    struct stat status;
    return fstat(posix_descriptor(request), &status) == 0 && S_ISREG(status.st_mode) &&
           request->offset >= (uint64_t)status.st_size;
}

bool page_cache_read(struct request *request) {
    if (request->name.verb != VERB_READ || request->size > MOST_BYTES)
        return false;
    ssize_t count = preadv2(posix_descriptor(request), posix_vectors(request),
                            (int)request->slice_count, (off_t)request->offset, RWF_NOWAIT);
    if (count < 0 || (count == 0 && !is_past_the_end(request)))
        return false;
    request->outcome.bytes = (size_t)count;
    return true;
}
