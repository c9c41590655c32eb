/* Files on Unix systems. */
#include "base/compiler.h"
#include "base/files.h"
#include "base/status.h"
#include "posix/calls.h"
#include "posix/facilities.h"

#include <errno.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* uv_fs_close() makes a raw system call on Linux. ThreadSanitizer would miss that, and report a
 * race when another thread got the same number. */
void descriptor_close(uv_file descriptor) {
    close(descriptor);
}

static int set_up_file(int file, unsigned flags) {
    struct stat facts;
    if (fstat(file, &facts) < 0)
        return posix_status(errno);
    if (S_ISDIR(facts.st_mode) || S_ISFIFO(facts.st_mode))
        return S_ISDIR(facts.st_mode) ? QUERN_EISDIR : QUERN_ESPIPE;
    if (fcntl(file, F_SETFL, flags & QUERN_OPEN_APPEND ? O_APPEND : 0) < 0)
        return posix_status(errno);
    if ((flags & QUERN_OPEN_DIRECT) && BYPASS_CACHE(file) < 0)
        return errno == EINVAL || errno == ENOTTY ? QUERN_ENOTSUP : posix_status(errno);
    return 0;
}

/* It opens without blocking, which a named pipe would do for ever. */
int posix_open_file(struct backend *backend, const char *path, unsigned flags,
                    struct endpoint *endpoint) {
    (void)backend;
    int how = !(flags & QUERN_OPEN_WRITE) ? O_RDONLY : flags & QUERN_OPEN_READ ? O_RDWR : O_WRONLY;
    how |= O_CLOEXEC | O_NOCTTY | O_NONBLOCK;
    how |= flags & QUERN_OPEN_CREATE ? O_CREAT : 0;
    how |= flags & QUERN_OPEN_TRUNCATE ? O_TRUNC : 0;
    how |= flags & QUERN_OPEN_EXCLUSIVE ? O_EXCL : 0;
    int file;
    do
        file = open(path, how, flags & QUERN_OPEN_PRIVATE ? 0600 : 0666);
    while (file < 0 && errno == EINTR);
    if (file < 0)
        return errno == ENXIO    ? QUERN_ESPIPE
               : errno == EAGAIN ? QUERN_EBUSY
               : errno == EPERM  ? QUERN_EACCES
                                 : posix_status(errno);
    int status = set_up_file(file, flags);
    if (status < 0)
        close(file);
    endpoint->native = file;
    return status;
}

static ssize_t transfer(const struct request *request) {
    int file = posix_descriptor(request);
    off_t offset = (off_t)request->offset;
    bool reading = request->name.verb == VERB_READ;
#ifdef HAVE_FILE_VECTORS
    if (request->slice_count > 1)
        return reading ? preadv(file, posix_vectors(request), posix_vector_count(request), offset)
                       : pwritev(file, posix_vectors(request), posix_vector_count(request), offset);
#endif
    return reading ? pread(file, request->slices->data, request->slices->size, offset)
                   : pwrite(file, request->slices->data, request->slices->size, offset);
}

/* The caller takes a direct read that stops inside a block for the end of the file, since a disk
 * could not go on from there. FUSE can stop anywhere, so this reads on to the block's end. */
static ssize_t finish_block(const struct request *request, size_t count) {
    const quern_slice *slice = request->slices;
    for (size_t slice_start = 0; count % SMALLEST_BLOCK != 0 && count < request->size;) {
        while (count - slice_start >= slice->size)
            slice_start += slice++->size;
        size_t used = count - slice_start;
        ssize_t more = pread(posix_descriptor(request), (char *)slice->data + used,
                             SMALLER(SMALLEST_BLOCK - count % SMALLEST_BLOCK, slice->size - used),
                             (off_t)(request->offset + count));
        /* A file system that refuses the odd offset stops there only at the end of the file. */
        if (more == 0 || (more < 0 && errno == EINVAL))
            break;
        if (more < 0)
            return -1;
        count += (size_t)more;
    }
    return (ssize_t)count;
}

/* Nothing else uses the descriptor's position, and appends come one at a time. */
static ssize_t append(struct request *request) {
    int file = posix_descriptor(request);
    bool seeks_itself = (request->name.endpoint->traits & TRAIT_APPEND) && request->size != 0;
    if (!seeks_itself && lseek(file, 0, SEEK_END) < 0)
        return -1;
    /* All the slices that the system takes, since a shorter call could split a record. */
    int slice_count = (int)SMALLER(request->slice_count, IOV_MAX);
    ssize_t count = request->size == 0 ? 0 : writev(file, posix_vectors(request), slice_count);
    if (count >= 0) {
        off_t end = lseek(file, 0, SEEK_CUR);
        request->offset = end < count ? 0 : (uint64_t)(end - count);
    }
    return count;
}

/* libuv knows what makes data durable on macOS. On Unix its errors are negated errno values. */
static int sync_file(int file, bool data_only) {
    uv_fs_t request;
    int result = (data_only ? uv_fs_fdatasync : uv_fs_fsync)(NULL, &request, file, NULL);
    uv_fs_req_cleanup(&request);
    errno = -result;
    return result < 0 ? -1 : 0;
}

ssize_t posix_call_file(struct request *request) {
    enum verb verb = request->name.verb;
    if (verb == VERB_READ || verb == VERB_WRITE) {
        ssize_t count = transfer(request);
        bool reads_directly = verb == VERB_READ && (request->name.endpoint->traits & TRAIT_DIRECT);
        return count > 0 && reads_directly ? finish_block(request, (size_t)count) : count;
    }
    return verb == VERB_APPEND ? append(request)
                               : sync_file(posix_descriptor(request), verb == VERB_SYNC_DATA);
}

int posix_sync_directory(struct backend *backend, const char *path) {
    (void)backend;
    int directory = open(path, O_RDONLY | O_CLOEXEC | O_DIRECTORY);
    if (directory < 0)
        return posix_status(errno);
    int status = sync_file(directory, false) < 0 ? posix_status(errno) : 0;
    close(directory);
    return status;
}

/* These return 0 or an errno value. */

static int stat_file(int file, quern_file_info *info) {
    uv_fs_t request;
    int result = uv_fs_fstat(NULL, &request, file, NULL);
    if (result == 0)
        posix_file_info(&request.statbuf, info);
    uv_fs_req_cleanup(&request);
    return -result;
}

/* Systems disagree on whether a file that is not open for writing is a bad one or an invalid one.
 */
static int truncate_file(int file, off_t size) {
    if (ftruncate(file, size) == 0)
        return 0;
    int error = errno;
    return (fcntl(file, F_GETFL) & O_ACCMODE) == O_RDONLY ? EBADF : error;
}

static int preallocate(int file, off_t size) {
#if defined(HAVE_FALLOCATE)
    /* The C library's stand-in writes zeros, and can lose a write that is made meanwhile. */
    return fallocate(file, 0, 0, size) < 0 ? errno : 0;
#elif defined(F_PREALLOCATE)
    struct stat facts;
    if (fstat(file, &facts) < 0)
        return errno;
    if (facts.st_size >= size)
        return 0;
    fstore_t store = {F_ALLOCATEALL, F_PEOFPOSMODE, 0, size - facts.st_size, 0};
    return fcntl(file, F_PREALLOCATE, &store) < 0 ? errno : truncate_file(file, size);
#elif defined(HAVE_POSIX_FALLOCATE)
    int error = posix_fallocate(file, 0, size);
    return error == EINVAL ? ENOTSUP : error;
#else
    (void)file;
    (void)size;
    return ENOTSUP;
#endif
}

static int lock(int file, unsigned mode) {
    static const int operations[] = {LOCK_UN, LOCK_SH, LOCK_EX};
    if (flock(file, operations[mode] | LOCK_NB) == 0)
        return 0;
    return errno == EWOULDBLOCK ? EBUSY : errno;
}

static int advise(int file, const struct file_control *control) {
#ifdef POSIX_FADV_NORMAL
    static const int advice[] = {POSIX_FADV_NORMAL, POSIX_FADV_SEQUENTIAL, POSIX_FADV_RANDOM,
                                 POSIX_FADV_WILLNEED, POSIX_FADV_DONTNEED};
    return posix_fadvise(file, (off_t)control->offset, (off_t)control->size, advice[control->mode]);
#else
    (void)file;
    (void)control;
    return 0;
#endif
}

static size_t past_page(uint64_t position) {
    return (size_t)(position % (uint64_t)sysconf(_SC_PAGESIZE));
}

static int map(int file, const struct file_control *control) {
    struct stat facts;
    if (fstat(file, &facts) < 0)
        return errno;
    uint64_t end = (uint64_t)facts.st_size;
    uint64_t size = SMALLER(control->size, end - SMALLER(end, control->offset));
    size_t lead = past_page(control->offset);
    if (size == 0)
        return 0;
    if (size > SIZE_MAX - lead)
        return ENOMEM;
    char *start = mmap(NULL, lead + (size_t)size, PROT_READ | (control->mode ? PROT_WRITE : 0),
                       MAP_SHARED, file, (off_t)(control->offset - lead));
    if (start == MAP_FAILED)
        return errno == EACCES ? EBADF : errno; /* It is not open for this access. */
    *(quern_mapping *)control->result = (quern_mapping){start + lead, (size_t)size};
    return 0;
}

static int act(int file, const struct file_control *control) {
    switch (control->action) {
    case ACTION_STAT:
        return stat_file(file, control->result);
    case ACTION_TRUNCATE:
        return truncate_file(file, (off_t)control->size);
    case ACTION_PREALLOCATE:
        return control->size == 0 ? 0 : preallocate(file, (off_t)control->size);
    case ACTION_LOCK:
        return lock(file, control->mode);
    case ACTION_ADVISE:
        return advise(file, control);
    case ACTION_MAP:
        return map(file, control);
    }
    return ENOTSUP;
}

int posix_control_file(const struct endpoint *endpoint, const struct file_control *control) {
    int error;
    do
        error = act((int)endpoint->native, control);
    while (error == EINTR);
    return posix_status(error);
}

void system_unmap(void *data, size_t size) {
    size_t lead = past_page((uintptr_t)data);
    munmap((char *)data - lead, lead + size);
}

int system_advise_memory(void *data, size_t size, quern_advice advice) {
    static const int names[] = {POSIX_MADV_NORMAL, POSIX_MADV_SEQUENTIAL, POSIX_MADV_RANDOM,
                                POSIX_MADV_WILLNEED, POSIX_MADV_DONTNEED};
    size_t lead = past_page((uintptr_t)data);
    return posix_status(posix_madvise((char *)data - lead, lead + size, names[advice]));
}
