/* libuv's calls take no long paths, and cannot replace a file that is open, so these are Quern's
 * own.
 *
 * Renaming and removing ask for POSIX semantics, under which a name goes at once, even if its file
 * is open or read-only. NTFS has them. Other file systems refuse the request, and get the classic
 * one. */
#include "win32/calls.h"
#include "win32/file.h"
#include "win32/path.h"
#include "win32/status.h"

/* MinGW's headers lack some of these, and hide others behind a version that nobody defines. */
#define CLASS_DISPOSITION_EX ((FILE_INFO_BY_HANDLE_CLASS)21)
#define CLASS_RENAME_EX ((FILE_INFO_BY_HANDLE_CLASS)22)

enum {
    DISPOSITION_DELETE = 0x01,
    DISPOSITION_POSIX = 0x02,
    DISPOSITION_IGNORE_READ_ONLY = 0x10,
    RENAME_REPLACE = 0x01,
    RENAME_POSIX = 0x02,
    RENAME_IGNORE_READ_ONLY = 0x40,
    MOST_UTF8_BYTES_A_UNIT = 3
};

/* Symbolic links and junctions are links. Other reparse points, such as the placeholders of files
 * in a cloud, count as what they stand for. */
static quern_file_type type_of(DWORD attributes, DWORD reparse_tag) {
    if ((attributes & FILE_ATTRIBUTE_REPARSE_POINT) && IsReparseTagNameSurrogate(reparse_tag))
        return QUERN_FILE_LINK;
    return attributes & FILE_ATTRIBUTE_DIRECTORY ? QUERN_FILE_DIRECTORY : QUERN_FILE_REGULAR;
}

static bool is_link(HANDLE file) {
    FILE_ATTRIBUTE_TAG_INFO facts;
    return GetFileInformationByHandleEx(file, FileAttributeTagInfo, &facts, sizeof facts) &&
           type_of(facts.FileAttributes, facts.ReparseTag) == QUERN_FILE_LINK;
}

/* Opens a file, a directory or a link. Close `*file` only after a success. */
static int open_path(struct backend *backend, const char *path, DWORD access, bool follow_links,
                     HANDLE *file) {
    DWORD mode = FILE_FLAG_BACKUP_SEMANTICS | (follow_links ? 0 : FILE_FLAG_OPEN_REPARSE_POINT);
    wchar_t *wide;
    int status = win32_file_path(backend->allocator, path, &wide);
    *file = INVALID_HANDLE_VALUE;
    if (status == 0) {
        *file = CreateFileW(wide, access | FILE_READ_ATTRIBUTES, SHARE_ALL, NULL, OPEN_EXISTING,
                            mode, NULL);
        status = checked(*file != INVALID_HANDLE_VALUE);
    }
    memory_release(backend->allocator, wide);
    return status;
}

static int stat_path(struct backend *backend, const char *path, bool follow_links,
                     quern_file_info *info) {
    HANDLE file;
    int status = open_path(backend, path, 0, follow_links, &file);
    if (status < 0)
        return status;
    status = win32_stat_handle(file, info);
    if (status == 0 && !follow_links && is_link(file))
        info->type = QUERN_FILE_LINK;
    CloseHandle(file);
    return status;
}

/* Whether the call that has just failed asked for what the file system does not have. */
static bool lacks_posix_semantics(void) {
    DWORD error = GetLastError();
    return error == ERROR_INVALID_PARAMETER || error == ERROR_INVALID_FUNCTION ||
           error == ERROR_NOT_SUPPORTED || error == ERROR_CALL_NOT_IMPLEMENTED;
}

static int give_name(const quern_allocator *allocator, HANDLE file, const wchar_t *name) {
    DWORD name_size = (DWORD)(wcslen(name) * sizeof *name);
    DWORD size = (DWORD)sizeof(FILE_RENAME_INFO) + name_size;
    FILE_RENAME_INFO *request = memory_zeroed(allocator, size);
    if (!request)
        return QUERN_ENOMEM;
    memcpy((char *)request + offsetof(FILE_RENAME_INFO, FileName), name, name_size);
    request->FileNameLength = name_size;
    request->Flags = RENAME_REPLACE | RENAME_POSIX | RENAME_IGNORE_READ_ONLY;
    bool renamed = SetFileInformationByHandle(file, CLASS_RENAME_EX, request, size);
    if (!renamed && lacks_posix_semantics()) {
        request->Flags = RENAME_REPLACE;
        renamed = SetFileInformationByHandle(file, FileRenameInfo, request, size);
    }
    int status = checked(renamed);
    memory_release(allocator, request);
    return status;
}

static int rename_path(struct backend *backend, const char *path, const char *new_path) {
    HANDLE file;
    int status = open_path(backend, path, DELETE, false, &file);
    if (status < 0)
        return status;
    wchar_t *name;
    status = win32_file_path(backend->allocator, new_path, &name);
    if (status == 0)
        status = give_name(backend->allocator, file, name);
    memory_release(backend->allocator, name);
    CloseHandle(file);
    return status;
}

static int delete_classically(HANDLE file) {
    FILE_DISPOSITION_INFO request = {TRUE};
    return checked(SetFileInformationByHandle(file, FileDispositionInfo, &request, sizeof request));
}

/* The classic request refuses a read-only file. The attribute is put back afterwards, for the sake
 * of the file's other names, and in case it could not be deleted after all. */
static int delete_read_only(struct backend *backend, const char *path, DWORD attributes) {
    HANDLE file;
    int status = open_path(backend, path, DELETE | FILE_WRITE_ATTRIBUTES, false, &file);
    if (status < 0)
        return status;
    /* Attributes of 0 would mean no change, so one that is harmless is always set. */
    FILE_BASIC_INFO basic = {.FileAttributes = (attributes & ~(DWORD)FILE_ATTRIBUTE_READONLY) |
                                               FILE_ATTRIBUTE_ARCHIVE};
    status = checked(SetFileInformationByHandle(file, FileBasicInfo, &basic, sizeof basic));
    if (status == 0) {
        status = delete_classically(file);
        basic.FileAttributes = attributes;
        SetFileInformationByHandle(file, FileBasicInfo, &basic, sizeof basic);
    }
    CloseHandle(file);
    return status;
}

/* A link to a directory is a directory to Windows and a link to Unix, so either call removes it. */
static int delete_open(struct backend *backend, const char *path, HANDLE file,
                       quern_file_type type) {
    BY_HANDLE_FILE_INFORMATION facts;
    if (!GetFileInformationByHandle(file, &facts))
        return last_status();
    bool directory = facts.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY;
    if (type == QUERN_FILE_DIRECTORY && !directory)
        return QUERN_ENOTDIR;
    if (type != QUERN_FILE_DIRECTORY && directory && !is_link(file))
        return QUERN_EISDIR;
    DWORD flags = DISPOSITION_DELETE | DISPOSITION_POSIX | DISPOSITION_IGNORE_READ_ONLY;
    if (SetFileInformationByHandle(file, CLASS_DISPOSITION_EX, &flags, sizeof flags))
        return 0;
    if (!lacks_posix_semantics())
        return last_status();
    return facts.dwFileAttributes & FILE_ATTRIBUTE_READONLY
               ? delete_read_only(backend, path, facts.dwFileAttributes)
               : delete_classically(file);
}

static int remove_path(struct backend *backend, const char *path, quern_file_type type) {
    HANDLE file;
    int status = open_path(backend, path, DELETE, false, &file);
    if (status < 0)
        return status;
    status = delete_open(backend, path, file, type);
    CloseHandle(file);
    return status;
}

static int make_directory(struct backend *backend, const char *path) {
    wchar_t *wide;
    int status = win32_file_path(backend->allocator, path, &wide);
    if (status == 0 && !CreateDirectoryW(wide, NULL))
        status = GetLastError() == ERROR_INVALID_NAME ? QUERN_EINVAL : last_status();
    memory_release(backend->allocator, wide);
    return status;
}

static int add_entry(struct listing *listing, const WIN32_FIND_DATAW *entry) {
    char name[MOST_UTF8_BYTES_A_UNIT * MAX_PATH];
    if (!WideCharToMultiByte(CP_UTF8, 0, entry->cFileName, -1, name, sizeof name, NULL, NULL))
        return last_status();
    if (strcmp(name, ".") == 0 || strcmp(name, "..") == 0)
        return 0;
    quern_file_type type = type_of(entry->dwFileAttributes, entry->dwReserved0);
    return listing_add(listing, name, type) ? 0 : QUERN_ENOMEM;
}

/* `path` becomes the pattern of the search. */
static int search_directory(wchar_t *path, struct listing *listing) {
    DWORD attributes = GetFileAttributesW(path);
    if (attributes == INVALID_FILE_ATTRIBUTES)
        return last_status();
    if (!(attributes & FILE_ATTRIBUTE_DIRECTORY))
        return QUERN_ENOTDIR;
    size_t length = wcslen(path);
    wmemcpy(path + length - (path[length - 1] == L'\\'), L"\\*", 3);
    WIN32_FIND_DATAW entry;
    HANDLE search = FindFirstFileExW(path, FindExInfoBasic, &entry, FindExSearchNameMatch, NULL,
                                     FIND_FIRST_EX_LARGE_FETCH);
    /* The root of a volume has no `.`, so its search can find nothing at all. */
    if (search == INVALID_HANDLE_VALUE)
        return GetLastError() == ERROR_FILE_NOT_FOUND ? 0 : last_status();
    int status;
    do
        status = add_entry(listing, &entry);
    while (status == 0 && FindNextFileW(search, &entry));
    if (status == 0 && GetLastError() != ERROR_NO_MORE_FILES)
        status = last_status();
    FindClose(search);
    return status;
}

static int list_directory(struct backend *backend, const char *path, struct listing *listing) {
    wchar_t *wide;
    int status = win32_file_path(backend->allocator, path, &wide);
    if (status == 0)
        status = search_directory(wide, listing);
    memory_release(backend->allocator, wide);
    return status;
}

const struct path_calls win32_path_calls = {
    .stat = stat_path,
    .rename = rename_path,
    .remove = remove_path,
    .mkdir = make_directory,
    .list = list_directory,
};

/* Flushing needs the right to write, which for a directory is the right to add a file. */
int win32_sync_directory(struct backend *backend, const char *path) {
    HANDLE directory;
    int status = open_path(backend, path, FILE_ADD_FILE, true, &directory);
    if (status < 0)
        return status;
    quern_file_info info;
    status = win32_stat_handle(directory, &info);
    if (status == 0)
        status = info.type == QUERN_FILE_DIRECTORY ? checked(FlushFileBuffers(directory))
                                                   : QUERN_ENOTDIR;
    CloseHandle(directory);
    return status;
}
