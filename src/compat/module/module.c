/* Module handles. Each of the system's libraries is always loaded, and stands for the whole layer.
 */
#include "compat/module/module.h"

#include "compat/crt/wide.h"

#include <uv.h>

/* A handle is the address of a name. */
static const char *const libraries[] = {"kernel32", "kernelbase", "ntdll",    "ws2_32",
                                        "wsock32",  "mswsock",    "iphlpapi", "advapi32",
                                        "winmm",    "dbghelp",    "shlwapi",  "psapi"};
static const char program;

bool compat_module_is_library(HMODULE module) {
    uintptr_t offset = (uintptr_t)module - (uintptr_t)libraries;
    return offset < sizeof libraries && offset % sizeof *libraries == 0;
}

HMODULE GetModuleHandleA(LPCSTR name) {
    static const char api_set[] = "api-ms-win-core-";
    if (!name)
        return (HMODULE)&program;
    for (const char *at = name; *at; at++)
        if (*at == '\\' || *at == '/')
            name = at + 1;
    if (strncasecmp(name, api_set, sizeof api_set - 1) == 0)
        name = "kernelbase";
    for (size_t i = 0; i < ARRAYSIZE(libraries); i++) {
        size_t length = strlen(libraries[i]);
        if (strncasecmp(name, libraries[i], length) == 0 &&
            (!name[length] || strcasecmp(name + length, ".dll") == 0))
            return (HMODULE)&libraries[i];
    }
    return compat_fail_null(ERROR_MOD_NOT_FOUND);
}

HMODULE GetModuleHandleW(LPCWSTR wide) {
    WITH_NARROW(HMODULE, wide, NULL, GetModuleHandleA(narrow));
}

/* The flags say where to search and how to map, and neither is done. */
HMODULE LoadLibraryExA(LPCSTR name, HANDLE reserved, DWORD flags) {
    (void)flags;
    return name && !reserved ? GetModuleHandleA(name) : compat_fail_null(ERROR_INVALID_PARAMETER);
}

HMODULE LoadLibraryExW(LPCWSTR name, HANDLE reserved, DWORD flags) {
    (void)flags;
    return name && !reserved ? GetModuleHandleW(name) : compat_fail_null(ERROR_INVALID_PARAMETER);
}

HMODULE LoadLibraryA(LPCSTR name) {
    return LoadLibraryExA(name, NULL, 0);
}

HMODULE LoadLibraryW(LPCWSTR name) {
    return LoadLibraryExW(name, NULL, 0);
}

BOOL FreeLibrary(HMODULE module) {
    return compat_module_is_library(module) || module == &program ||
           compat_fail(module ? ERROR_MOD_NOT_FOUND : ERROR_INVALID_HANDLE);
}

/* With backslashes, since programs look for the last one, and the layer's paths take either. */
static bool get_program_path(HMODULE module, char *path, size_t size) {
    if (module && module != &program)
        return compat_fail(ERROR_MOD_NOT_FOUND);
    if (uv_exepath(path, &size) < 0)
        return compat_fail(ERROR_PATH_NOT_FOUND);
    for (char *slash = path; (slash = strchr(slash, '/'));)
        *slash = '\\';
    return true;
}

/* A path that does not fit is cut short, and the whole size is returned. */
static DWORD path_length(size_t length, DWORD size) {
    SetLastError(length < size ? ERROR_SUCCESS : ERROR_INSUFFICIENT_BUFFER);
    return (DWORD)min(length, size);
}

DWORD GetModuleFileNameA(HMODULE module, LPSTR path, DWORD size) {
    char whole[PATH_MAX];
    if (!get_program_path(module, whole, sizeof whole))
        return 0;
    return path_length((size_t)snprintf(path, size, "%s", whole), size);
}

DWORD GetModuleFileNameW(HMODULE module, LPWSTR path, DWORD size) {
    char whole[PATH_MAX];
    if (!get_program_path(module, whole, sizeof whole))
        return 0;
    struct conversion done = compat_utf8_to_utf16(whole, strlen(whole), path, size ? size - 1 : 0);
    if (size != 0)
        path[done.written] = 0;
    return path_length(done.needed, size);
}
