/* Opening and closing files, their sizes and their pointers. */
#include "compat/io/file.h"

#include "compat/io/pipe.h"

#include <fcntl.h>
#include <unistd.h>

#define READING (GENERIC_READ | GENERIC_ALL | FILE_READ_DATA)
#define WRITING (GENERIC_WRITE | GENERIC_ALL | FILE_WRITE_DATA)
#define KNOWN_ACCESS (READING | WRITING | FILE_GENERIC_READ | FILE_GENERIC_WRITE)
#define KNOWN_FLAGS                                                                                \
    (FILE_ATTRIBUTE_READONLY | FILE_ATTRIBUTE_ARCHIVE | FILE_ATTRIBUTE_NORMAL |                    \
     FILE_ATTRIBUTE_TEMPORARY | FILE_FLAG_DELETE_ON_CLOSE | FILE_FLAG_SEQUENTIAL_SCAN |            \
     FILE_FLAG_RANDOM_ACCESS | FILE_FLAG_NO_BUFFERING | FILE_FLAG_OVERLAPPED |                     \
     FILE_FLAG_WRITE_THROUGH)

static void cancel(struct request *request, NTSTATUS status) {
    (void)status;
    quern_cancel(request->ticket);
}

/* A file cannot be run while it is open for writing, so this does not wait for the last reference,
 * which a packet may hold. */
static void close_routes_now(struct file *file) {
    struct route *routes[] = {&file->cached, &file->direct};
    quern_op closes[2];
    for (int i = 0; i < 2; i++) {
        if (routes[i]->native)
            compat_channel_close_native(&file->channel, &closes[i], routes[i]->native);
        else if (routes[i]->descriptor >= 0)
            quern_descriptor_close(routes[i]->descriptor);
        *routes[i] = (struct route){.descriptor = -1};
    }
    while (file->channel.closing != 0)
        uv_cond_wait(&file->channel.changed, &file->channel.lock);
}

/* A program may close right after a write, open the file again and expect the data there. */
static void close_file(struct object *object) {
    struct file *file = (struct file *)object;
    struct channel *channel = &file->channel;
    pthread_mutex_lock(&channel->lock);
    FOR_EACH_IN_LIST(struct request, request, &channel->requests, in_channel)
        if (request->direction == OUTPUT)
            request->ticket = (quern_ticket){0}; /* So that it cannot be cancelled. */
    quern_port_block_begin();
    compat_channel_close(channel);
    if (file->writable && atomic_load(&file->borrowers) == 0)
        close_routes_now(file);
    quern_port_block_end();
    pthread_mutex_unlock(&channel->lock);
    if (file->path_to_delete)
        unlink(file->path_to_delete);
    if (file->claimed)
        compat_claim_remove(&file->claim);
}

static void close_route(const struct route *route) {
    if (route->native)
        quern_discard(route->native);
    else if (route->descriptor >= 0)
        close(route->descriptor);
}

static void destroy(struct object *object) {
    struct file *file = (struct file *)object;
    close_route(&file->cached);
    close_route(&file->direct);
    free(file->path_to_delete);
    compat_channel_destroy(object);
}

void compat_file_give_back(struct file *file) {
    if (file)
        atomic_fetch_sub(&file->borrowers, 1);
    compat_release(file);
}

struct file *compat_file_create(int descriptor) {
    static const struct channel_type type = {{KIND_FILE, close_file, destroy}, cancel};
    struct file *file = compat_channel_create(&type, sizeof *file);
    if (!file) {
        close(descriptor);
        return NULL;
    }
    file->cached.descriptor = descriptor;
    file->direct.descriptor = -1;
    return file;
}

/* It never truncates, since share modes have yet to be checked. */
static int open_path(const char *path, int how, DWORD disposition, mode_t mode, bool *existed) {
    bool creates = disposition != OPEN_EXISTING && disposition != TRUNCATE_EXISTING;
    int descriptor = creates ? open(path, how | O_CREAT | O_EXCL, mode) : -1;
    *existed = descriptor < 0;
    if (descriptor >= 0 || (creates && (errno != EEXIST || disposition == CREATE_NEW)))
        return descriptor;
    return open(path, creates ? how | O_CREAT : how, mode);
}

/* Where the file system cannot bypass its cache, the cache is used. */
static int open_direct(const char *path, int how, const struct stat *expected) {
    struct stat facts;
    int descriptor = UV_FS_O_DIRECT != 0 ? open(path, how | UV_FS_O_DIRECT) : -1;
    if (descriptor < 0 || (fstat(descriptor, &facts) == 0 && facts.st_dev == expected->st_dev &&
                           facts.st_ino == expected->st_ino))
        return descriptor;
    close(descriptor);
    return -1;
}

static NTSTATUS set_up(struct file *file, const char *path, int how, bool truncates, DWORD flags) {
    struct stat facts;
    int descriptor = file->cached.descriptor;
    if (fstat(descriptor, &facts) < 0)
        return compat_from_errno(errno);
    if (S_ISDIR(facts.st_mode))
        return STATUS_ACCESS_DENIED;
    file->seekable = lseek(descriptor, 0, SEEK_CUR) >= 0;
    file->channel.overlapped = flags & FILE_FLAG_OVERLAPPED;
    file->unbuffered = flags & FILE_FLAG_NO_BUFFERING;
    if (file->channel.overlapped && !file->seekable)
        return STATUS_NOT_SUPPORTED;
    if (!S_ISREG(facts.st_mode))
        return STATUS_SUCCESS;
    if (file->claim.uses != 0 && !(file->claimed = compat_claim_add(&file->claim, &facts)))
        return STATUS_OF(ERROR_SHARING_VIOLATION);
    if (truncates && ftruncate(descriptor, 0) < 0)
        return compat_from_errno(errno);
    if (file->unbuffered)
        file->direct.descriptor = open_direct(path, how, &facts);
    if ((flags & FILE_FLAG_DELETE_ON_CLOSE) && !(file->path_to_delete = realpath(path, NULL)))
        return compat_from_errno(errno);
    return STATUS_SUCCESS;
}

static HANDLE open_file(char *path, DWORD access, DWORD share, DWORD disposition, DWORD flags) {
    bool reads = access & READING, writes = access & (WRITING | FILE_APPEND_DATA), existed;
    bool truncates = disposition == CREATE_ALWAYS || disposition == TRUNCATE_EXISTING;
    bool appends_only = writes && !(access & WRITING);
    int how = O_CLOEXEC | O_NOCTTY | (!writes && !truncates ? O_RDONLY : reads ? O_RDWR : O_WRONLY);
    how |= (flags & FILE_FLAG_WRITE_THROUGH ? O_DSYNC : 0) | (appends_only ? O_APPEND : 0);
    int descriptor =
        open_path(path, how, disposition, flags & FILE_ATTRIBUTE_READONLY ? 0444 : 0666, &existed);
    if (descriptor < 0)
        compat_path_fail(path, errno);
    struct file *file = descriptor < 0 ? NULL : compat_file_create(descriptor);
    if (!file)
        return NULL;
    file->readable = reads;
    file->writable = writes;
    file->appends_only = appends_only;
    file->claim.shares = share;
    file->claim.uses = (reads ? FILE_SHARE_READ : 0) |
                       (writes || truncates ? FILE_SHARE_WRITE : 0) |
                       (flags & FILE_FLAG_DELETE_ON_CLOSE ? FILE_SHARE_DELETE : 0);
    NTSTATUS status = set_up(file, path, how, truncates && existed, flags);
    if (status != STATUS_SUCCESS) {
        close_file(&file->channel.object);
        compat_release(file);
        return compat_fail_null(compat_to_win32(status));
    }
    bool tells = disposition == CREATE_ALWAYS || disposition == OPEN_ALWAYS;
    SetLastError(tells && existed ? ERROR_ALREADY_EXISTS : ERROR_SUCCESS);
    return compat_handle_open(file);
}

HANDLE CreateFileA(LPCSTR given, DWORD access, DWORD share, LPSECURITY_ATTRIBUTES security,
                   DWORD disposition, DWORD flags, HANDLE model) {
    (void)model; /* It gives attributes that files do not have here. */
    char *path = NULL;
    HANDLE handle = NULL;
    if (disposition < CREATE_NEW || disposition > TRUNCATE_EXISTING ||
        (share & ~(DWORD)(FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE)) ||
        (disposition == TRUNCATE_EXISTING && !(access & WRITING)))
        SetLastError(ERROR_INVALID_PARAMETER);
    else if (compat_is_pipe_name(given))
        handle = compat_pipe_open(given, access, flags);
    else if ((access & ~KNOWN_ACCESS) || (flags & ~KNOWN_FLAGS) ||
             (security && security->lpSecurityDescriptor))
        SetLastError(ERROR_NOT_SUPPORTED);
    else
        path = compat_path(given);
    if (path)
        handle = open_file(path, access, share, disposition, flags);
    free(path);
    return handle ? handle : INVALID_HANDLE_VALUE;
}

static BOOL leave(struct file *file, NTSTATUS status) {
    return compat_win32_result(file ? compat_channel_unlock(&file->channel, status)
                                    : STATUS_INVALID_HANDLE);
}

static NTSTATUS get_size(const struct file *file, LONGLONG *size) {
    struct stat facts;
    if (fstat(file->cached.descriptor, &facts) < 0)
        return compat_from_errno(errno);
    *size = facts.st_size;
    return STATUS_SUCCESS;
}

BOOL GetFileSizeEx(HANDLE handle, PLARGE_INTEGER size) {
    struct file *file = compat_channel_lock(handle, KIND_FILE);
    return leave(file, file && size ? get_size(file, &size->QuadPart) : STATUS_ACCESS_VIOLATION);
}

/* A low half of all ones is told from failure by the last error. */
static DWORD split(LARGE_INTEGER value, DWORD *high) {
    if (high)
        *high = (DWORD)value.HighPart;
    if (value.LowPart == MAXDWORD)
        SetLastError(ERROR_SUCCESS);
    return value.LowPart;
}

DWORD GetFileSize(HANDLE handle, DWORD *high) {
    LARGE_INTEGER size = {.QuadPart = 0};
    return GetFileSizeEx(handle, &size) ? split(size, high) : INVALID_FILE_SIZE;
}

static NTSTATUS seek(struct file *file, LONGLONG distance, DWORD origin, LONGLONG most,
                     LARGE_INTEGER *position) {
    LONGLONG base = origin == FILE_CURRENT ? (LONGLONG)file->position : 0;
    NTSTATUS status = !file->seekable      ? STATUS_OF(ERROR_SEEK_ON_DEVICE)
                      : origin == FILE_END ? get_size(file, &base)
                                           : STATUS_SUCCESS;
    if (status != STATUS_SUCCESS)
        return status;
    if (origin > FILE_END || distance > most - base)
        return STATUS_INVALID_PARAMETER;
    if (base + distance < 0)
        return STATUS_OF(ERROR_NEGATIVE_SEEK);
    file->position = (uint64_t)(base + distance);
    if (position)
        position->QuadPart = base + distance;
    return STATUS_SUCCESS;
}

BOOL SetFilePointerEx(HANDLE handle, LARGE_INTEGER distance, PLARGE_INTEGER position,
                      DWORD origin) {
    struct file *file = compat_channel_lock(handle, KIND_FILE);
    return leave(file, file ? seek(file, distance.QuadPart, origin, LLONG_MAX, position) : 0);
}

DWORD SetFilePointer(HANDLE handle, LONG distance, PLONG high, DWORD origin) {
    LARGE_INTEGER wide = {.QuadPart = distance};
    if (high)
        wide.HighPart = *high;
    struct file *file = compat_channel_lock(handle, KIND_FILE);
    if (!leave(file,
               file ? seek(file, wide.QuadPart, origin, high ? LLONG_MAX : MAXDWORD, &wide) : 0))
        return INVALID_SET_FILE_POINTER;
    return split(wide, (DWORD *)high);
}

BOOL SetEndOfFile(HANDLE handle) {
    struct file *file = compat_channel_lock(handle, KIND_FILE);
    NTSTATUS status = STATUS_ACCESS_DENIED;
    if (file && file->writable && !file->appends_only)
        status = !file->seekable ? STATUS_OF(ERROR_SEEK_ON_DEVICE)
                 : ftruncate(file->cached.descriptor, (off_t)file->position) < 0
                     ? compat_from_errno(errno)
                     : STATUS_SUCCESS;
    return leave(file, status);
}

DWORD GetFileType(HANDLE handle) {
    struct channel *channel = compat_channel_lock(handle, KINDS_CHANNEL);
    struct stat facts;
    if (!channel)
        return (DWORD)compat_fail(ERROR_INVALID_HANDLE);
    DWORD type = FILE_TYPE_PIPE;
    if (channel->object.type->kind == KIND_FILE &&
        fstat(((struct file *)channel)->cached.descriptor, &facts) == 0)
        type = S_ISCHR(facts.st_mode)                               ? FILE_TYPE_CHAR
               : S_ISFIFO(facts.st_mode) || S_ISSOCK(facts.st_mode) ? FILE_TYPE_PIPE
                                                                    : FILE_TYPE_DISK;
    compat_channel_unlock(channel, STATUS_SUCCESS);
    return type;
}

BOOL FlushFileBuffers(HANDLE handle) {
    struct pipe *pipe = compat_channel_lock(handle, KIND_PIPE);
    if (pipe)
        return compat_win32_result(compat_channel_unlock(&pipe->channel, compat_pipe_flush(pipe)));
    struct file *file = compat_channel_lock(handle, KIND_FILE);
    if (!file || !file->writable)
        return leave(file, STATUS_ACCESS_DENIED);
    atomic_fetch_add(&file->borrowers, 1);
    pthread_mutex_unlock(&file->channel.lock);
    quern_port_block_begin();
    /* A pipe or terminal has nothing to flush. */
    NTSTATUS status = fsync(file->cached.descriptor) < 0 && errno != EINVAL
                          ? compat_from_errno(errno)
                          : STATUS_SUCCESS;
    quern_port_block_end();
    compat_file_give_back(file);
    return compat_win32_result(status);
}
