/* Libraries. The system's own are the layer itself, and no other can be loaded. */
#ifndef QUERN_IOCP_LIBLOADERAPI_H
#define QUERN_IOCP_LIBLOADERAPI_H

#include "winerror.h"

/* In C it has no prototype, as on Windows, so that it can be called with any arguments. */
#pragma GCC diagnostic push
#ifndef __cplusplus
#pragma GCC diagnostic ignored "-Wstrict-prototypes"
#endif
typedef INT_PTR (*FARPROC)();
#pragma GCC diagnostic pop
typedef FARPROC PROC;

#define LOAD_WITH_ALTERED_SEARCH_PATH 0x8
#define LOAD_LIBRARY_SEARCH_SYSTEM32 0x800
#define LOAD_LIBRARY_SEARCH_DEFAULT_DIRS 0x1000
#define DONT_RESOLVE_DLL_REFERENCES 0x1
#define LOAD_LIBRARY_AS_DATAFILE 0x2

QUERN_IOCP_API HMODULE LoadLibraryA(LPCSTR name);
QUERN_IOCP_API HMODULE LoadLibraryW(LPCWSTR name);
QUERN_IOCP_API HMODULE LoadLibraryExA(LPCSTR name, HANDLE reserved, DWORD flags);
QUERN_IOCP_API HMODULE LoadLibraryExW(LPCWSTR name, HANDLE reserved, DWORD flags);
QUERN_IOCP_API HMODULE GetModuleHandleA(LPCSTR name);
QUERN_IOCP_API HMODULE GetModuleHandleW(LPCWSTR name);
QUERN_IOCP_API DWORD GetModuleFileNameA(HMODULE module, LPSTR path, DWORD size);
QUERN_IOCP_API DWORD GetModuleFileNameW(HMODULE module, LPWSTR path, DWORD size);
QUERN_IOCP_API FARPROC GetProcAddress(HMODULE module, LPCSTR name);
QUERN_IOCP_API BOOL FreeLibrary(HMODULE module);
#define LoadLibrary QUERN_IOCP_AW(LoadLibrary)
#define LoadLibraryEx QUERN_IOCP_AW(LoadLibraryEx)
#define GetModuleHandle QUERN_IOCP_AW(GetModuleHandle)
#define GetModuleFileName QUERN_IOCP_AW(GetModuleFileName)

#endif
