/* Finding the file that holds some code. */
#include "base/system.h"

#include <dlfcn.h>
#include <stdio.h>

#ifdef __ELF__
#include <elf.h>

/* The type lies at the same offset in both classes of file. */
static bool has_fixed_addresses(const void *image) {
    return ((const Elf32_Ehdr *)image)->e_type == ET_EXEC;
}
#else
static bool has_fixed_addresses(const void *image) {
    (void)image;
    return false;
}
#endif

bool system_locate_code(uintptr_t address, char *path, size_t size, uintptr_t *in_file) {
    Dl_info info;
    if (!dladdr((void *)address, &info) || !info.dli_fname || !info.dli_fbase)
        return false;
    snprintf(path, size, "%s", info.dli_fname);
    *in_file = has_fixed_addresses(info.dli_fbase) ? address : address - (uintptr_t)info.dli_fbase;
    return true;
}
