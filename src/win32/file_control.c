/* What is done to an open file besides moving data. */
#include "win32/file.h"
#include "win32/status.h"
#include "win32/waited.h"

#include <winternl.h>

/* Windows keeps readers and writers out of a locked range. A byte that no file reaches makes the
 * lock advisory. */
#define LOCKED_BYTE (UINT64_C(1) << 62)

/* File times count 100 ns from the start of 1601. */
#define UNIX_EPOCH_TICKS UINT64_C(116444736000000000)

static uint64_t join_halves(DWORD high, DWORD low) {
    return (uint64_t)high << 32 | low;
}

int win32_stat_handle(HANDLE file, quern_file_info *info) {
    BY_HANDLE_FILE_INFORMATION facts;
    if (GetFileType(file) != FILE_TYPE_DISK) {
        *info = (quern_file_info){.type = QUERN_FILE_OTHER, .permissions = 0666, .links = 1};
        return 0;
    }
    if (!GetFileInformationByHandle(file, &facts))
        return last_status();
    bool directory = facts.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY;
    FILETIME modified = facts.ftLastWriteTime;
    uint64_t ticks = join_halves(modified.dwHighDateTime, modified.dwLowDateTime);
    *info = (quern_file_info){
        .type = directory ? QUERN_FILE_DIRECTORY : QUERN_FILE_REGULAR,
        .permissions = facts.dwFileAttributes & FILE_ATTRIBUTE_READONLY ? 0444 : 0666,
        .size = directory ? 0 : join_halves(facts.nFileSizeHigh, facts.nFileSizeLow),
        .modified_ns = (int64_t)((ticks - UNIX_EPOCH_TICKS) * 100),
        .device = facts.dwVolumeSerialNumber,
        .inode = join_halves(facts.nFileIndexHigh, facts.nFileIndexLow),
        .links = facts.nNumberOfLinks,
    };
    return 0;
}

static bool is_writable(HANDLE file) {
    PUBLIC_OBJECT_BASIC_INFORMATION facts;
    return NtQueryObject(file, ObjectBasicInformation, &facts, sizeof facts, NULL) >= 0 &&
           (facts.GrantedAccess & FILE_WRITE_DATA);
}

static bool is_remote(HANDLE file) {
    FILE_REMOTE_PROTOCOL_INFO facts;
    return GetFileType(file) == FILE_TYPE_DISK &&
           GetFileInformationByHandleEx(file, FileRemoteProtocolInfo, &facts, sizeof facts);
}

/* Writes to a file on a share are cached, and the server may refuse them later, for lack of space
 * say. Unix tells that to `close`, but Windows tells it only to a flush. */
int win32_close_file(HANDLE file) {
    int flushed = is_remote(file) && is_writable(file) ? checked(FlushFileBuffers(file)) : 0;
    int closed = checked(CloseHandle(file));
    return flushed < 0 ? flushed : closed;
}

int win32_resize(HANDLE file, uint64_t size) {
    FILE_END_OF_FILE_INFO end = {.EndOfFile.QuadPart = (LONGLONG)size};
    return checked(SetFileInformationByHandle(file, FileEndOfFileInfo, &end, sizeof end));
}

/* Extending a file reserves its space. */
static int preallocate(HANDLE file, uint64_t size) {
    LARGE_INTEGER current;
    if (!GetFileSizeEx(file, &current))
        return last_status();
    return (uint64_t)current.QuadPart < size ? win32_resize(file, size) : 0;
}

static int change_lock(HANDLE file, unsigned mode) {
    OVERLAPPED call;
    DWORD how = mode == QUERN_LOCK_EXCLUSIVE ? LOCKFILE_EXCLUSIVE_LOCK : 0, bytes;
    if (mode == QUERN_LOCK_RELEASE)
        return checked(UnlockFile(file, 0, (DWORD)(LOCKED_BYTE >> 32), 1, 0));
    DWORD error = waited_begin(&call, LOCKED_BYTE);
    if (error == 0)
        error = waited_end(
            &call, file, LockFileEx(file, how | LOCKFILE_FAIL_IMMEDIATELY, 0, 1, 0, &call), &bytes);
    return status_from_windows(error);
}

/* Windows would stack a second lock on the first. */
static int lock(HANDLE file, struct attachment *attachment, unsigned mode) {
    int status = 0;
    if (attachment->held_lock != mode && attachment->held_lock != QUERN_LOCK_RELEASE) {
        status = change_lock(file, QUERN_LOCK_RELEASE);
        attachment->held_lock = QUERN_LOCK_RELEASE;
    }
    if (status == 0 && attachment->held_lock != mode)
        status = change_lock(file, mode);
    if (status == 0)
        attachment->held_lock = (uint8_t)mode;
    return status;
}

static size_t past_boundary(uint64_t position) {
    SYSTEM_INFO system;
    GetSystemInfo(&system);
    return (size_t)(position % system.dwAllocationGranularity);
}

static int map(HANDLE file, const struct file_control *control) {
    LARGE_INTEGER current;
    if (!GetFileSizeEx(file, &current))
        return last_status();
    uint64_t end = (uint64_t)current.QuadPart;
    uint64_t size = SMALLER(control->size, end - SMALLER(end, control->offset));
    size_t lead = past_boundary(control->offset);
    if (size == 0 || size > SIZE_MAX - lead)
        return size == 0 ? 0 : QUERN_ENOMEM;
    HANDLE section =
        CreateFileMappingW(file, NULL, control->mode ? PAGE_READWRITE : PAGE_READONLY, 0, 0, NULL);
    if (!section)
        return transfer_status(GetLastError(), DIRECTION_IN);
    uint64_t first = control->offset - lead;
    char *view = MapViewOfFile(section, control->mode ? FILE_MAP_WRITE : FILE_MAP_READ,
                               (DWORD)(first >> 32), (DWORD)first, lead + (size_t)size);
    int status = checked(view != NULL);
    CloseHandle(section);
    if (view)
        *(quern_mapping *)control->result = (quern_mapping){view + lead, (size_t)size};
    return status;
}

int win32_control_file(const struct endpoint *endpoint, const struct file_control *control) {
    HANDLE file = native_handle(endpoint);
    struct attachment *attachment = attachment_of(endpoint);
    if ((control->action == ACTION_TRUNCATE || control->action == ACTION_PREALLOCATE) &&
        !is_writable(file))
        return QUERN_EBADF;
    switch (control->action) {
    case ACTION_STAT:
        return win32_stat_handle(file, control->result);
    case ACTION_TRUNCATE:
        return win32_resize(file, control->size);
    case ACTION_MAP:
        return map(file, control);
    case ACTION_ADVISE:
        return 0; /* Windows takes advice only when a file is opened. */
    case ACTION_PREALLOCATE:
    case ACTION_LOCK:
        break;
    }
    AcquireSRWLockExclusive(&attachment->file_lock);
    int status = control->action == ACTION_LOCK ? lock(file, attachment, control->mode)
                                                : preallocate(file, control->size);
    ReleaseSRWLockExclusive(&attachment->file_lock);
    return status;
}

void system_unmap(void *data, size_t size) {
    (void)size;
    UnmapViewOfFile((char *)data - past_boundary((uintptr_t)data));
}

int system_advise_memory(void *data, size_t size, quern_advice advice) {
    WIN32_MEMORY_RANGE_ENTRY range = {data, size};
    if (advice != QUERN_ADVICE_NEEDED)
        return 0;
    return checked(PrefetchVirtualMemory(GetCurrentProcess(), 1, &range, 0));
}
