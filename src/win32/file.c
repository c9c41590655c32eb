/* Reads and writes are overlapped, but the blocking pool starts them: Windows does the work inside
 * the call when a write extends the file, when the file is compressed or encrypted, and when the
 * cache has to fetch metadata. A call that is left pending frees its thread, and ends on the port.
 *
 * A file that is opened for appending is not overlapped, since only its position can tell where an
 * append landed. */
#include "win32/file.h"

#include "base/slices.h"
#include "win32/path.h"
#include "win32/record.h"
#include "win32/status.h"
#include "win32/waited.h"

#define AT_THE_END UINT64_MAX

enum {
    SMALL_APPEND_BYTES = 16 * 1024
};

static int why_not_opened(const wchar_t *path, unsigned flags) {
    int status = last_status();
    DWORD attributes = status == QUERN_EACCES ? GetFileAttributesW(path) : INVALID_FILE_ATTRIBUTES;
    if (attributes != INVALID_FILE_ATTRIBUTES && (attributes & FILE_ATTRIBUTE_DIRECTORY))
        return flags & QUERN_OPEN_EXCLUSIVE ? QUERN_EEXIST : QUERN_EISDIR;
    return status == QUERN_EINVAL && (flags & QUERN_OPEN_DIRECT) ? QUERN_ENOTSUP : status;
}

/* CREATE_ALWAYS would refuse a hidden file, so truncating is a step of its own. */
static int set_up(HANDLE file, unsigned flags) {
    DWORD type = GetFileType(file);
    if (type == FILE_TYPE_PIPE)
        return QUERN_ESPIPE;
    return type == FILE_TYPE_DISK && (flags & QUERN_OPEN_TRUNCATE) ? win32_resize(file, 0) : 0;
}

/* As on Unix, an open file may be opened again, renamed and removed. */
static int open_wide(const wchar_t *path, unsigned flags, struct endpoint *endpoint) {
    DWORD access = FILE_READ_ATTRIBUTES | (flags & QUERN_OPEN_READ ? GENERIC_READ : 0) |
                   (flags & QUERN_OPEN_WRITE ? GENERIC_WRITE : 0);
    DWORD creation = flags & QUERN_OPEN_EXCLUSIVE ? CREATE_NEW
                     : flags & QUERN_OPEN_CREATE  ? OPEN_ALWAYS
                                                  : OPEN_EXISTING;
    DWORD mode = (flags & QUERN_OPEN_APPEND ? 0 : FILE_FLAG_OVERLAPPED) |
                 (flags & QUERN_OPEN_DIRECT ? FILE_FLAG_NO_BUFFERING : 0);
    HANDLE file = CreateFileW(path, access, SHARE_ALL, NULL, creation, mode, NULL);
    if (file == INVALID_HANDLE_VALUE)
        return why_not_opened(path, flags);
    int status = set_up(file, flags);
    if (status < 0)
        CloseHandle(file);
    endpoint->native = (quern_native)file;
    return status;
}

int win32_open_file(struct backend *backend, const char *path, unsigned flags,
                    struct endpoint *endpoint) {
    wchar_t *wide;
    int status = win32_file_path(backend->allocator, path, &wide);
    if (status == 0)
        status = open_wide(wide, flags, endpoint);
    memory_release(backend->allocator, wide);
    return status;
}

static void end_transfer(struct record *record, DWORD error, struct event *event) {
    event->outcome.bytes = record_bytes(record);
    event->outcome.status = transfer_status(error, DIRECTION_IN);
}

/* One slice at a time: Windows gathers only whole pages, and only past its cache. The file may be
 * closed before the lock is released, but the attachment's memory stays. */
static void transfer(struct iocp *iocp, struct request *request) {
    struct record *record = record_take(iocp, request, end_transfer);
    if (!record)
        return;
    HANDLE file = native_handle(request->name.endpoint);
    SRWLOCK *lock = &record->attachment->file_lock;
    void *data = request->slices->data;
    DWORD size = (DWORD)request->slices->size;
    record->overlapped.Offset = (DWORD)request->offset;
    record->overlapped.OffsetHigh = (DWORD)(request->offset >> 32);
    AcquireSRWLockShared(lock);
    bool succeeded = request->name.verb == VERB_READ
                         ? ReadFile(file, data, size, NULL, &record->overlapped)
                         : WriteFile(file, data, size, NULL, &record->overlapped);
    record_started(iocp, record, request, succeeded);
    ReleaseSRWLockShared(lock);
}

static DWORD write_at_end(struct request *request, quern_slice slice) {
    HANDLE file = native_handle(request->name.endpoint);
    bool finds_end = (request->name.endpoint->traits & TRAIT_APPEND) && slice.size != 0;
    LARGE_INTEGER end = {.QuadPart = 0};
    if (!finds_end && !GetFileSizeEx(file, &end))
        return GetLastError();
    request->offset = (uint64_t)end.QuadPart;
    if (slice.size == 0)
        return 0;
    OVERLAPPED call;
    DWORD bytes, error = waited_transfer(&call, file, DIRECTION_OUT, slice,
                                         finds_end ? AT_THE_END : request->offset, &bytes);
    request->outcome.bytes = bytes;
    if (finds_end && SetFilePointerEx(file, end, &end, FILE_CURRENT) && end.QuadPart >= bytes)
        request->offset = (uint64_t)end.QuadPart - bytes;
    return error;
}

/* The slices are joined, so that no other writer's append lands between them. */
static void append(struct iocp *iocp, struct request *request) {
    const struct endpoint *endpoint = request->name.endpoint;
    char room[SMALL_APPEND_BYTES], *allocated = NULL;
    quern_slice whole = request->slice_count != 0 ? request->slices[0] : (quern_slice){room, 0};
    if (request->slice_count > 1 && !(endpoint->traits & TRAIT_DIRECT)) {
        whole = (quern_slice){room, 0};
        if (request->size > sizeof room)
            whole.data = allocated = memory_allocate(iocp->backend.allocator, request->size);
        if (!whole.data) {
            request->outcome.status = QUERN_ENOMEM;
            return;
        }
        whole.size = slices_join(whole.data, request->size, request->slices, request->slice_count);
    }
    AcquireSRWLockExclusive(&attachment_of(endpoint)->file_lock);
    request->outcome.status = transfer_status(write_at_end(request, whole), DIRECTION_OUT);
    ReleaseSRWLockExclusive(&attachment_of(endpoint)->file_lock);
    memory_release(iocp->backend.allocator, allocated);
}

void win32_file_perform(struct iocp *iocp, struct request *request) {
    enum verb verb = request->name.verb;
    if (verb == VERB_READ || verb == VERB_WRITE)
        transfer(iocp, request);
    else if (verb == VERB_APPEND)
        append(iocp, request);
    /* A handle that cannot write has nothing to make durable. */
    else if (!FlushFileBuffers(native_handle(request->name.endpoint)) &&
             GetLastError() != ERROR_ACCESS_DENIED)
        request->outcome.status = last_status();
}
