/* Win32's calls for text. Narrow text is UTF-8, and there is no other code page. */
#ifndef QUERN_IOCP_STRINGAPISET_H
#define QUERN_IOCP_STRINGAPISET_H

#include "corecrt.h"
#include "windef.h"

#define CP_ACP 0
#define CP_OEMCP 1
#define CP_THREAD_ACP 3
#define CP_UTF8 65001
#define MB_PRECOMPOSED 0x1
#define MB_ERR_INVALID_CHARS 0x8
#define WC_ERR_INVALID_CHARS 0x80
#define WC_NO_BEST_FIT_CHARS 0x400

QUERN_IOCP_API int MultiByteToWideChar(UINT page, DWORD flags, LPCCH from, int count, LPWSTR to,
                                       int size);
QUERN_IOCP_API int WideCharToMultiByte(UINT page, DWORD flags, LPCWCH from, int count, LPSTR to,
                                       int size, LPCCH substitute, LPBOOL substituted);
QUERN_IOCP_API LPSTR lstrcpynA(LPSTR to, LPCSTR from, int size);
QUERN_IOCP_API LPWSTR lstrcpynW(LPWSTR to, LPCWSTR from, int size);

static inline UINT GetACP(void) {
    return CP_UTF8;
}

static inline int lstrlenA(LPCSTR text) {
    return text ? (int)strlen(text) : 0;
}

static inline int lstrlenW(LPCWSTR text) {
    return text ? (int)quern_iocp_wcslen(text) : 0;
}

#define lstrcpyA strcpy
#define lstrcpyW quern_iocp_wcscpy
#define lstrcpy QUERN_IOCP_AW(lstrcpy)
#define lstrcatA strcat
#define lstrcatW quern_iocp_wcscat
#define lstrcat QUERN_IOCP_AW(lstrcat)
#define lstrcmpA strcmp
#define lstrcmpW quern_iocp_wcscmp
#define lstrcmp QUERN_IOCP_AW(lstrcmp)
#define lstrcmpiA strcasecmp
#define lstrcmpiW _wcsicmp
#define lstrcmpi QUERN_IOCP_AW(lstrcmpi)
#define wsprintfA quern_iocp_sprintf
#define wsprintfW _swprintf
#define wsprintf QUERN_IOCP_AW(wsprintf)
#define wvsprintfA quern_iocp_vsprintf
#define wvsprintfW _vswprintf
#define wvsprintf QUERN_IOCP_AW(wvsprintf)
#define lstrlen QUERN_IOCP_AW(lstrlen)
#define lstrcpyn QUERN_IOCP_AW(lstrcpyn)

#endif
