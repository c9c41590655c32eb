/* The version of Windows that the layer claims to be. */
#include "compat/status.h"

static const OSVERSIONINFOEXA own = {.dwMajorVersion = 10,
                                     .dwPlatformId = VER_PLATFORM_WIN32_NT,
                                     .wProductType = VER_NT_WORKSTATION};

/* The short form is the start of the extended one, and both begin with their size. */
static BOOL give(DWORD *version, const void *whole, size_t short_size, size_t extended_size) {
    if (!version || (*version != short_size && *version != extended_size))
        return compat_fail(ERROR_INSUFFICIENT_BUFFER);
    memcpy(version + 1, (const DWORD *)whole + 1, *version - sizeof *version);
    return TRUE;
}

BOOL GetVersionExA(LPOSVERSIONINFOA version) {
    return give((DWORD *)version, &own, sizeof *version, sizeof own);
}

BOOL GetVersionExW(LPOSVERSIONINFOW version) {
    OSVERSIONINFOEXW wide = {.dwMajorVersion = own.dwMajorVersion,
                             .dwPlatformId = own.dwPlatformId,
                             .wProductType = own.wProductType};
    return give((DWORD *)version, &wide, sizeof *version, sizeof wide);
}

/* Each field has three bits of the conditions. */
static unsigned shift_of(DWORD field) {
    return 3 * (unsigned)__builtin_ctz(field);
}

ULONGLONG VerSetConditionMask(ULONGLONG conditions, DWORD field, BYTE condition) {
    return LOBYTE(field) ? conditions | (ULONGLONG)(condition & 7) << shift_of(field) : conditions;
}

static bool holds(DWORDLONG conditions, DWORD field, DWORD actual, DWORD wanted) {
    unsigned condition = conditions >> shift_of(field) & 7;
    if (actual == wanted)
        return condition == VER_EQUAL || condition == VER_GREATER_EQUAL ||
               condition == VER_LESS_EQUAL;
    return actual > wanted ? condition == VER_GREATER || condition == VER_GREATER_EQUAL
                           : condition == VER_LESS || condition == VER_LESS_EQUAL;
}

/* The first four fields are one number: the first of them that differs decides. */
BOOL VerifyVersionInfoA(LPOSVERSIONINFOEXA wanted, DWORD fields, DWORDLONG conditions) {
    if (!wanted || fields == 0 || conditions == 0)
        return compat_fail(ERROR_BAD_ARGUMENTS);
    const struct {
        DWORD field, actual, wanted;
    } parts[] = {{VER_MAJORVERSION, own.dwMajorVersion, wanted->dwMajorVersion},
                 {VER_MINORVERSION, own.dwMinorVersion, wanted->dwMinorVersion},
                 {VER_SERVICEPACKMAJOR, own.wServicePackMajor, wanted->wServicePackMajor},
                 {VER_SERVICEPACKMINOR, own.wServicePackMinor, wanted->wServicePackMinor},
                 {VER_BUILDNUMBER, own.dwBuildNumber, wanted->dwBuildNumber},
                 {VER_PLATFORMID, own.dwPlatformId, wanted->dwPlatformId},
                 {VER_PRODUCT_TYPE, own.wProductType, wanted->wProductType}};
    bool number_fits = true, decided = false, rest_fits = true;
    for (size_t i = 0; i < ARRAYSIZE(parts); i++) {
        if (!(fields & parts[i].field))
            continue;
        bool fits = holds(conditions, parts[i].field, parts[i].actual, parts[i].wanted);
        if (i >= 4) {
            rest_fits &= fits;
        } else if (!decided) {
            number_fits = fits;
            decided = parts[i].actual != parts[i].wanted;
        }
    }
    return (number_fits && rest_fits) || compat_fail(ERROR_OLD_WIN_VERSION);
}

BOOL VerifyVersionInfoW(LPOSVERSIONINFOEXW wanted, DWORD fields, DWORDLONG conditions) {
    OSVERSIONINFOEXA narrow = {0};
    if (wanted) {
        memcpy(&narrow, wanted, offsetof(OSVERSIONINFOEXA, szCSDVersion));
        narrow.wServicePackMajor = wanted->wServicePackMajor;
        narrow.wServicePackMinor = wanted->wServicePackMinor;
        narrow.wProductType = wanted->wProductType;
    }
    return VerifyVersionInfoA(wanted ? &narrow : NULL, fields, conditions);
}
