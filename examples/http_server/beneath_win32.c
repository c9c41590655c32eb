/* The file is opened first, and then asked where it is. */
#include "beneath.h"

#include <stdlib.h>
#include <wchar.h>

#define SHARE_ALL (FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE)

static uv_file open_to_read(const char *path) {
    uv_fs_t call;
    uv_file file = uv_fs_open(NULL, &call, path, UV_FS_O_RDONLY, 0, NULL);
    uv_fs_req_cleanup(&call);
    return file;
}

static void close_file(uv_file file) {
    uv_fs_t call;
    uv_fs_close(NULL, &call, file, NULL);
    uv_fs_req_cleanup(&call);
}

/* To be freed; NULL on failure. */
static wchar_t *real_path_of(uv_file file) {
    HANDLE handle = uv_get_osfhandle(file);
    DWORD size = GetFinalPathNameByHandleW(handle, NULL, 0, 0) + 1;
    wchar_t *path = calloc(size, sizeof *path);
    DWORD length = path != NULL ? GetFinalPathNameByHandleW(handle, path, size, 0) : 0;
    if (length > 0 && length < size)
        return path;
    free(path);
    return NULL;
}

static bool is_inside(uv_file folder, uv_file file) {
    wchar_t *root = real_path_of(folder), *path = real_path_of(file);
    size_t length = root != NULL ? wcslen(root) : 0;
    bool inside = length > 0 && path != NULL && wcsncmp(root, path, length) == 0 &&
                  (path[length] == '\0' || path[length] == '\\' || root[length - 1] == '\\');
    free(root);
    free(path);
    return inside;
}

uv_file beneath_open(const char *root, const char *path) {
    uv_file folder = open_to_read(root);
    if (folder < 0)
        return folder;
    uv_file file = open_to_read(path);
    if (file >= 0 && !is_inside(folder, file)) {
        close_file(file);
        file = UV_EACCES;
    }
    close_file(folder);
    return file;
}

int beneath_adopt(quern_executor *executor, uv_file descriptor, quern_handle **file) {
    HANDLE copy =
        ReOpenFile(uv_get_osfhandle(descriptor), GENERIC_READ, SHARE_ALL, FILE_FLAG_OVERLAPPED);
    if (copy == INVALID_HANDLE_VALUE)
        return QUERN_EIO;
    int status = quern_file_adopt(executor, (quern_native)copy, 0, file);
    if (status < 0)
        CloseHandle(copy);
    return status;
}
