/* As GetVersionEx says, this is Windows 10.0. */
#ifndef QUERN_IOCP_VERSIONHELPERS_H
#define QUERN_IOCP_VERSIONHELPERS_H

#include "windef.h"

static inline BOOL IsWindowsVersionOrGreater(WORD major, WORD minor, WORD service_pack) {
    return major < 10 || (major == 10 && minor == 0 && service_pack == 0);
}

#define IsWindowsXPOrGreater() IsWindowsVersionOrGreater(5, 1, 0)
#define IsWindowsVistaOrGreater() IsWindowsVersionOrGreater(6, 0, 0)
#define IsWindows7OrGreater() IsWindowsVersionOrGreater(6, 1, 0)
#define IsWindows7SP1OrGreater() IsWindowsVersionOrGreater(6, 1, 1)
#define IsWindows8OrGreater() IsWindowsVersionOrGreater(6, 2, 0)
#define IsWindows8Point1OrGreater() IsWindowsVersionOrGreater(6, 3, 0)
#define IsWindows10OrGreater() IsWindowsVersionOrGreater(10, 0, 0)

#endif
