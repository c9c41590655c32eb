/* Finding the file that holds some code. */
#include "base/system.h"

#include <uv.h>

bool system_locate_code(uintptr_t address, char *path, size_t size, uintptr_t *in_file) {
    HMODULE module;
    WCHAR wide[MAX_PATH] = {0};
    if (!GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS |
                                GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT,
                            (const WCHAR *)address, &module) ||
        GetModuleFileNameW(module, wide, MAX_PATH - 1) == 0 ||
        WideCharToMultiByte(CP_UTF8, 0, wide, -1, path, (int)size, NULL, NULL) == 0)
        return false;
    *in_file = address - (uintptr_t)module;
    return true;
}
