/* Reads and writes are overlapped, but the blocking pool starts them: Windows does the work inside
 * the call when a write extends the file, when the file is compressed or encrypted, and when the
 * cache has to fetch metadata. A call that is left pending frees its thread, and ends on the port.
 */
#include "win32/file.h"

#include "win32/record.h"
#include "win32/status.h"

#include <quern/file.h>
#include <wchar.h>

enum {
    PREFIX_ROOM = 8
};

static int widen(const quern_allocator *allocator, const char *path, wchar_t **wide) {
    int length = MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, path, -1, NULL, 0);
    if (length == 0)
        return last_status();
    *wide = memory_allocate(allocator, (size_t)length * sizeof **wide);
    if (!*wide)
        return QUERN_ENOMEM;
    MultiByteToWideChar(CP_UTF8, 0, path, -1, *wide, length);
    return 0;
}

/* Past MAX_PATH, Windows takes only a full path that begins with `\\?\`, or `\\?\UNC\` for a share.
 * Replaces `*path` if it is that long. */
static int lift_length_limit(const quern_allocator *allocator, wchar_t **path) {
    DWORD room = GetFullPathNameW(*path, 0, NULL, NULL);
    if (room <= MAX_PATH)
        return 0;
    wchar_t *lifted = memory_allocate(allocator, (PREFIX_ROOM + (size_t)room) * sizeof *lifted);
    if (!lifted)
        return QUERN_ENOMEM;
    wchar_t *full = lifted + PREFIX_ROOM;
    DWORD length = GetFullPathNameW(*path, room, full, NULL);
    memory_release(allocator, *path);
    *path = lifted;
    if (length == 0 || length >= room)
        return QUERN_ENAMETOOLONG;

    bool has_drive = full[0] != L'\\';
    bool is_share = !has_drive && !((full[2] == L'?' || full[2] == L'.') && full[3] == L'\\');
    const wchar_t *prefix = has_drive ? L"\\\\?\\" : is_share ? L"\\\\?\\UNC" : L"";
    size_t prefix_length = wcslen(prefix);
    wmemcpy(lifted, prefix, prefix_length);
    wmemmove(lifted + prefix_length, full + is_share, length + 1 - is_share);
    return 0;
}

static int why_not_opened(const wchar_t *path) {
    int status = last_status();
    DWORD attributes = status == QUERN_EACCES ? GetFileAttributesW(path) : INVALID_FILE_ATTRIBUTES;
    bool is_directory =
        attributes != INVALID_FILE_ATTRIBUTES && (attributes & FILE_ATTRIBUTE_DIRECTORY);
    return is_directory ? QUERN_EISDIR : status;
}

/* As on Unix, an open file may be opened again, renamed and removed, and a directory opens only for
 * reading. CREATE_ALWAYS would refuse a hidden file, so truncating is a step of its own. */
static int open_wide(const wchar_t *path, unsigned flags, struct endpoint *endpoint) {
    DWORD access = (flags & QUERN_OPEN_READ ? GENERIC_READ : 0) |
                   (flags & QUERN_OPEN_WRITE ? GENERIC_WRITE : 0);
    DWORD mode = FILE_FLAG_OVERLAPPED | (flags == QUERN_OPEN_READ ? FILE_FLAG_BACKUP_SEMANTICS : 0);
    HANDLE file =
        CreateFileW(path, access, FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE, NULL,
                    flags & QUERN_OPEN_CREATE ? OPEN_ALWAYS : OPEN_EXISTING, mode, NULL);
    if (file == INVALID_HANDLE_VALUE)
        return why_not_opened(path);
    FILE_END_OF_FILE_INFO empty = {.EndOfFile.QuadPart = 0};
    if ((flags & QUERN_OPEN_TRUNCATE) && GetFileType(file) == FILE_TYPE_DISK &&
        !SetFileInformationByHandle(file, FileEndOfFileInfo, &empty, sizeof empty)) {
        int status = last_status();
        CloseHandle(file);
        return status;
    }
    endpoint->native = (quern_native)file;
    return 0;
}

int win32_file_open(struct backend *backend, const char *path, unsigned flags,
                    struct endpoint *endpoint) {
    const quern_allocator *allocator = iocp_of(backend)->allocator;
    wchar_t *wide = NULL;
    int status = widen(allocator, path, &wide);
    if (status == 0)
        status = lift_length_limit(allocator, &wide);
    if (status == 0)
        status = open_wide(wide, flags, endpoint);
    memory_release(allocator, wide);
    return status;
}

static void end_transfer(struct record *record, DWORD error, struct event *event) {
    event->outcome.bytes = record_bytes(record);
    if (error == ERROR_ACCESS_DENIED)
        event->outcome.status = QUERN_EBADF;
    else if (error != ERROR_HANDLE_EOF)
        event->outcome.status = status_from_windows(error);
}

/* One slice at a time: Windows gathers only whole pages, and only past its cache. */
void win32_file_transfer(struct backend *backend, struct request *request) {
    struct iocp *iocp = iocp_of(backend);
    struct record *record = record_take(iocp, request, end_transfer);
    if (!record)
        return;
    HANDLE file = native_handle(request->name.endpoint);
    void *data = request->slices->data;
    DWORD size = (DWORD)request->slices->size;
    record->overlapped.Offset = (DWORD)request->offset;
    record->overlapped.OffsetHigh = (DWORD)(request->offset >> 32);
    bool succeeded = request->name.verb == VERB_READ
                         ? ReadFile(file, data, size, NULL, &record->overlapped)
                         : WriteFile(file, data, size, NULL, &record->overlapped);
    record_started(iocp, record, request, succeeded);
}
