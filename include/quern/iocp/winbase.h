/* Errors, memory, clocks, facts about the system, and the console. */
#ifndef QUERN_IOCP_WINBASE_H
#define QUERN_IOCP_WINBASE_H

#include "stringapiset.h"
#include "winerror.h"

#define FORMAT_MESSAGE_MAX_WIDTH_MASK 0xFF
#define FORMAT_MESSAGE_ALLOCATE_BUFFER 0x100
#define FORMAT_MESSAGE_IGNORE_INSERTS 0x200
#define FORMAT_MESSAGE_FROM_HMODULE 0x800
#define FORMAT_MESSAGE_FROM_SYSTEM 0x1000
#define LANG_NEUTRAL 0x00
#define LANG_ENGLISH 0x09
#define SUBLANG_NEUTRAL 0x00
#define SUBLANG_DEFAULT 0x01
#define SUBLANG_ENGLISH_US 0x01
#define MAKELANGID(language, variety) ((WORD)((variety) << 10 | (language)))

QUERN_IOCP_API DWORD GetLastError(void);
QUERN_IOCP_API void SetLastError(DWORD error);
QUERN_IOCP_API DWORD FormatMessageA(DWORD flags, LPCVOID source, DWORD error, DWORD language,
                                    LPSTR text, DWORD size, va_list *inserts);
QUERN_IOCP_API DWORD FormatMessageW(DWORD flags, LPCVOID source, DWORD error, DWORD language,
                                    LPWSTR text, DWORD size, va_list *inserts);
#define FormatMessage QUERN_IOCP_AW(FormatMessage)

#define HEAP_NO_SERIALIZE 0x1
#define HEAP_ZERO_MEMORY 0x8
#define GMEM_FIXED 0x0
#define GMEM_ZEROINIT 0x40
#define GPTR 0x40
#define LMEM_FIXED 0x0
#define LMEM_ZEROINIT 0x40
#define LPTR 0x40
#define MEM_COMMIT 0x1000
#define MEM_RESERVE 0x2000
#define MEM_DECOMMIT 0x4000
#define MEM_RELEASE 0x8000
#define PAGE_NOACCESS 0x1
#define PAGE_READONLY 0x2
#define PAGE_READWRITE 0x4
#define MEMORY_ALLOCATION_ALIGNMENT (2 * __SIZEOF_POINTER__)

QUERN_IOCP_API HANDLE GetProcessHeap(void);
QUERN_IOCP_API HANDLE HeapCreate(DWORD flags, SIZE_T initial_size, SIZE_T most_size);
QUERN_IOCP_API BOOL HeapDestroy(HANDLE heap);
QUERN_IOCP_API LPVOID HeapAlloc(HANDLE heap, DWORD flags, SIZE_T size);
QUERN_IOCP_API LPVOID HeapReAlloc(HANDLE heap, DWORD flags, LPVOID memory, SIZE_T size);
QUERN_IOCP_API SIZE_T HeapSize(HANDLE heap, DWORD flags, LPCVOID memory);
QUERN_IOCP_API BOOL HeapFree(HANDLE heap, DWORD flags, LPVOID memory);
QUERN_IOCP_API HLOCAL LocalAlloc(UINT flags, SIZE_T size);
QUERN_IOCP_API HLOCAL LocalFree(HLOCAL memory);
QUERN_IOCP_API SIZE_T LocalSize(HLOCAL memory);
QUERN_IOCP_API HGLOBAL GlobalAlloc(UINT flags, SIZE_T size);
QUERN_IOCP_API HGLOBAL GlobalFree(HGLOBAL memory);
QUERN_IOCP_API LPVOID VirtualAlloc(LPVOID address, SIZE_T size, DWORD type, DWORD protection);
QUERN_IOCP_API BOOL VirtualFree(LPVOID address, SIZE_T size, DWORD type);
QUERN_IOCP_API PVOID SecureZeroMemory(PVOID memory, SIZE_T size);
#define RtlSecureZeroMemory SecureZeroMemory

typedef struct _FILETIME {
    DWORD dwLowDateTime;
    DWORD dwHighDateTime;
} FILETIME, *PFILETIME, *LPFILETIME;

typedef struct _SYSTEMTIME {
    WORD wYear, wMonth, wDayOfWeek, wDay, wHour, wMinute, wSecond, wMilliseconds;
} SYSTEMTIME, *PSYSTEMTIME, *LPSYSTEMTIME;

QUERN_IOCP_API DWORD GetTickCount(void);
QUERN_IOCP_API ULONGLONG GetTickCount64(void);
QUERN_IOCP_API BOOL QueryPerformanceCounter(LARGE_INTEGER *count);
QUERN_IOCP_API BOOL QueryPerformanceFrequency(LARGE_INTEGER *frequency);
QUERN_IOCP_API void GetSystemTimeAsFileTime(LPFILETIME time);
QUERN_IOCP_API void GetSystemTime(LPSYSTEMTIME time);
QUERN_IOCP_API void GetLocalTime(LPSYSTEMTIME time);

typedef struct _SYSTEM_INFO {
    DWORD dwPageSize;
    DWORD_PTR dwActiveProcessorMask;
    DWORD dwNumberOfProcessors;
    DWORD dwAllocationGranularity;
    LPVOID lpMinimumApplicationAddress, lpMaximumApplicationAddress;
} SYSTEM_INFO, *LPSYSTEM_INFO;

typedef struct _OSVERSIONINFOA {
    DWORD dwOSVersionInfoSize, dwMajorVersion, dwMinorVersion, dwBuildNumber, dwPlatformId;
    CHAR szCSDVersion[128];
} OSVERSIONINFOA, *LPOSVERSIONINFOA;

typedef struct _OSVERSIONINFOW {
    DWORD dwOSVersionInfoSize, dwMajorVersion, dwMinorVersion, dwBuildNumber, dwPlatformId;
    WCHAR szCSDVersion[128];
} OSVERSIONINFOW, *LPOSVERSIONINFOW;
typedef QUERN_IOCP_AW(OSVERSIONINFO) OSVERSIONINFO, *POSVERSIONINFO, *LPOSVERSIONINFO;

#define VER_PLATFORM_WIN32s 0
#define VER_PLATFORM_WIN32_WINDOWS 1
#define VER_PLATFORM_WIN32_NT 2

QUERN_IOCP_API void GetSystemInfo(LPSYSTEM_INFO info);
QUERN_IOCP_API BOOL GetVersionExA(LPOSVERSIONINFOA version);
QUERN_IOCP_API BOOL GetVersionExW(LPOSVERSIONINFOW version);
#define GetVersionEx QUERN_IOCP_AW(GetVersionEx)

#define CTRL_C_EVENT 0
#define CTRL_BREAK_EVENT 1
#define CTRL_CLOSE_EVENT 2
#define CTRL_LOGOFF_EVENT 5
#define CTRL_SHUTDOWN_EVENT 6
#define MB_OK 0x0
#define MB_ICONSTOP 0x10
#define MB_ICONERROR 0x10
#define MB_ICONWARNING 0x30
#define MB_ICONEXCLAMATION 0x30
#define MB_ICONINFORMATION 0x40
#define MB_SETFOREGROUND 0x10000
#define MB_TOPMOST 0x40000
#define IDOK 1

typedef BOOL (*PHANDLER_ROUTINE)(DWORD event);

QUERN_IOCP_API BOOL SetConsoleCtrlHandler(PHANDLER_ROUTINE handler, BOOL add);
QUERN_IOCP_API BOOL GenerateConsoleCtrlEvent(DWORD event, DWORD process_group);
QUERN_IOCP_API int MessageBoxA(HWND owner, LPCSTR text, LPCSTR caption, UINT type);
QUERN_IOCP_API void OutputDebugStringA(LPCSTR text);
QUERN_IOCP_API int MessageBoxW(HWND owner, LPCWSTR text, LPCWSTR caption, UINT type);
QUERN_IOCP_API void OutputDebugStringW(LPCWSTR text);
#define MessageBox QUERN_IOCP_AW(MessageBox)
#define OutputDebugString QUERN_IOCP_AW(OutputDebugString)

#endif
