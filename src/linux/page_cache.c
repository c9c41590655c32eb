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

/* 1 or 0, or -1 if the kernel will not say. */
static int is_cached(const struct endpoint *file, uint64_t offset, size_t size) {
    uint64_t page = (uint64_t)sysconf(_SC_PAGESIZE), range[2] = {offset, size}, counts[5] = {0};
    if (syscall(CACHESTAT_CALL, (int)file->native, range, counts, 0) != 0)
        return -1;
    return counts[0] >= (offset % page + size + page - 1) / page;
}

/* A file's `data` is not NULL while its latest read has missed. */
static _Atomic(void *) *miss_mark(struct endpoint *file) {
    return (_Atomic(void *) *)&file->data;
}

/* A read that misses still starts the disk, at the caller's expense. So after one miss the cache is
 * asked first, until there is a hit again. */
static bool read_cached(struct request *request) {
    struct endpoint *file = request->name.endpoint;
    bool missed = LOAD_RELAXED(miss_mark(file)) != NULL;
    if ((file->traits & TRAIT_DIRECT) || request->size > MOST_BYTES ||
        (missed && is_cached(file, request->offset, request->size) == 0))
        return false;
    ssize_t count = preadv2(posix_descriptor(request), posix_vectors(request),
                            (int)request->slice_count, (off_t)request->offset, RWF_NOWAIT);
    bool hit = count > 0 || (count == 0 && is_past_the_end(request));
    if (hit == missed)
        STORE_RELAXED(miss_mark(file), hit ? NULL : file);
    request->outcome.bytes = hit ? (size_t)count : 0;
    return hit;
}

/* sendfile cannot be told not to wait for the disk, so this asks first. */
static bool send_cached(struct backend *backend, struct request *request) {
    size_t size = SMALLER(request->size, MOST_BYTES);
    if ((request->name.endpoint->traits & TRAIT_BLOCKING) ||
        (request->source->traits & TRAIT_DIRECT) ||
        is_cached(request->source, request->offset, size) != 1)
        return false;
    request->size = size;
    posix_perform(backend, request);
    return true;
}

void page_cache_submit(struct backend *backend, struct request *request) {
    enum verb verb = request->name.verb;
    if (!(verb == VERB_READ && read_cached(request)) &&
        !(verb == VERB_SEND_FILE && send_cached(backend, request)))
        posix_submit(backend, request);
}
