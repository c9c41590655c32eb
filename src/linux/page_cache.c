#include "linux/page_cache.h"

#include "base/compiler.h"
#include "posix/calls.h"

#include <sys/stat.h>
#include <unistd.h>

/* Copying more than this would hold the caller longer than a thread hop costs. */
enum {
    MOST_BYTES = 1 << 20
};

/* Linux 6.5 and later. New calls have one number on every architecture but Alpha and MIPS. */
enum {
    CACHESTAT_CALL = 451
};

/* Some kernels return 0 where they should say that they would block. */
static bool is_past_the_end(const struct request *request) {
    struct stat status;
    return fstat(posix_descriptor(request), &status) == 0 && S_ISREG(status.st_mode) &&
           request->offset >= (uint64_t)status.st_size;
}

static bool read_cached(struct request *request) {
    if ((request->name.endpoint->traits & TRAIT_DIRECT) || request->size > MOST_BYTES)
        return false;
    ssize_t count = preadv2(posix_descriptor(request), posix_vectors(request),
                            (int)request->slice_count, (off_t)request->offset, RWF_NOWAIT);
    if (count < 0 || (count == 0 && !is_past_the_end(request)))
        return false;
    request->outcome.bytes = (size_t)count;
    return true;
}

/* sendfile cannot be told not to wait for the disk, so this asks first. */
static bool send_cached(struct backend *backend, struct request *request) {
    uint64_t page = (uint64_t)sysconf(_SC_PAGESIZE);
    uint64_t range[2] = {request->offset, SMALLER(request->size, MOST_BYTES)}, counts[5] = {0};
    uint64_t pages = (range[0] % page + range[1] + page - 1) / page;
    if ((request->name.endpoint->traits & TRAIT_BLOCKING) ||
        (request->source->traits & TRAIT_DIRECT) ||
        syscall(CACHESTAT_CALL, (int)request->source->native, range, counts, 0) != 0 ||
        counts[0] < pages)
        return false;
    request->size = (size_t)range[1];
    posix_perform(backend, request);
    return true;
}

void page_cache_submit(struct backend *backend, struct request *request) {
    enum verb verb = request->name.verb;
    if (!(verb == VERB_READ && read_cached(request)) &&
        !(verb == VERB_SEND_FILE && send_cached(backend, request)))
        posix_submit(backend, request);
}
