/* Environment variables and the current directory. */
#ifndef QUERN_IOCP_PROCESSENV_H
#define QUERN_IOCP_PROCESSENV_H

#include "winerror.h"

QUERN_IOCP_API DWORD GetEnvironmentVariableA(LPCSTR name, LPSTR value, DWORD size);
QUERN_IOCP_API DWORD GetEnvironmentVariableW(LPCWSTR name, LPWSTR value, DWORD size);
QUERN_IOCP_API BOOL SetEnvironmentVariableA(LPCSTR name, LPCSTR value);
QUERN_IOCP_API BOOL SetEnvironmentVariableW(LPCWSTR name, LPCWSTR value);
QUERN_IOCP_API DWORD GetCurrentDirectoryA(DWORD size, LPSTR path);
QUERN_IOCP_API DWORD GetCurrentDirectoryW(DWORD size, LPWSTR path);
QUERN_IOCP_API BOOL SetCurrentDirectoryA(LPCSTR path);
QUERN_IOCP_API BOOL SetCurrentDirectoryW(LPCWSTR path);
#define GetEnvironmentVariable QUERN_IOCP_AW(GetEnvironmentVariable)
#define SetEnvironmentVariable QUERN_IOCP_AW(SetEnvironmentVariable)
#define GetCurrentDirectory QUERN_IOCP_AW(GetCurrentDirectory)
#define SetCurrentDirectory QUERN_IOCP_AW(SetCurrentDirectory)

#endif
