/* GetProcAddress is in a file of its own, because its table links in the whole of a static library.
 */
#include "compat/module/exports.h"
#include "compat/module/module.h"

static int compare(const void *name, const void *export) {
    return strcmp(name, ((const struct export *)export)->name);
}

FARPROC GetProcAddress(HMODULE module, LPCSTR name) {
    bool is_library = compat_module_is_library(module), is_ordinal = (uintptr_t)name <= MAXWORD;
    const struct export *found =
        is_library && !is_ordinal
            ? bsearch(name, compat_exports, compat_export_count, sizeof *found, compare)
            : NULL;
    if (found)
        return (FARPROC)found->function;
    SetLastError(is_library || !module || module == GetModuleHandleA(NULL) ? ERROR_PROC_NOT_FOUND
                                                                           : ERROR_MOD_NOT_FOUND);
    return NULL;
}
