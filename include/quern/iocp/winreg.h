/* The registry, which can only be read. Its one key describes the first processor, with the
 * value `~MHz`. */
#ifndef QUERN_IOCP_WINREG_H
#define QUERN_IOCP_WINREG_H

#include "winerror.h"

typedef struct HKEY__ *HKEY, **PHKEY;
typedef LONG LSTATUS;
typedef ACCESS_MASK REGSAM;
#define HKEY_CURRENT_USER ((HKEY)(LONG_PTR)(LONG)0x80000001)
#define HKEY_LOCAL_MACHINE ((HKEY)(LONG_PTR)(LONG)0x80000002)
#define KEY_QUERY_VALUE 0x1
#define KEY_READ 0x20019
#define REG_SZ 1
#define REG_DWORD 4

QUERN_IOCP_API LSTATUS RegOpenKeyExA(HKEY parent, LPCSTR name, DWORD options, REGSAM access,
                                     PHKEY key);
QUERN_IOCP_API LSTATUS RegOpenKeyExW(HKEY parent, LPCWSTR name, DWORD options, REGSAM access,
                                     PHKEY key);
QUERN_IOCP_API LSTATUS RegQueryValueExA(HKEY key, LPCSTR name, LPDWORD reserved, LPDWORD type,
                                        LPBYTE data, LPDWORD size);
QUERN_IOCP_API LSTATUS RegQueryValueExW(HKEY key, LPCWSTR name, LPDWORD reserved, LPDWORD type,
                                        LPBYTE data, LPDWORD size);
QUERN_IOCP_API LSTATUS RegCloseKey(HKEY key);
#define RegOpenKeyEx QUERN_IOCP_AW(RegOpenKeyEx)
#define RegQueryValueEx QUERN_IOCP_AW(RegQueryValueEx)

#endif
