/* Directories, and what is done to a file by its name. */
#ifndef QUERN_IOCP_DIRECTORIES_H
#define QUERN_IOCP_DIRECTORIES_H

#include "fileapi.h"
#include "winbase.h"

#define FILE_ATTRIBUTE_HIDDEN 0x2
#define FILE_ATTRIBUTE_SYSTEM 0x4
#define FILE_ATTRIBUTE_REPARSE_POINT 0x400
#define MOVEFILE_REPLACE_EXISTING 0x1
#define MOVEFILE_COPY_ALLOWED 0x2

typedef struct _WIN32_FIND_DATAA {
    DWORD dwFileAttributes;
    FILETIME ftCreationTime, ftLastAccessTime, ftLastWriteTime;
    DWORD nFileSizeHigh, nFileSizeLow, dwReserved0, dwReserved1;
    CHAR cFileName[MAX_PATH], cAlternateFileName[14];
} WIN32_FIND_DATAA, *PWIN32_FIND_DATAA, *LPWIN32_FIND_DATAA;

typedef struct _WIN32_FIND_DATAW {
    DWORD dwFileAttributes;
    FILETIME ftCreationTime, ftLastAccessTime, ftLastWriteTime;
    DWORD nFileSizeHigh, nFileSizeLow, dwReserved0, dwReserved1;
    WCHAR cFileName[MAX_PATH], cAlternateFileName[14];
} WIN32_FIND_DATAW, *PWIN32_FIND_DATAW, *LPWIN32_FIND_DATAW;
typedef QUERN_IOCP_AW(WIN32_FIND_DATA) WIN32_FIND_DATA, *PWIN32_FIND_DATA, *LPWIN32_FIND_DATA;

typedef struct _WIN32_FILE_ATTRIBUTE_DATA {
    DWORD dwFileAttributes;
    FILETIME ftCreationTime, ftLastAccessTime, ftLastWriteTime;
    DWORD nFileSizeHigh, nFileSizeLow;
} WIN32_FILE_ATTRIBUTE_DATA, *LPWIN32_FILE_ATTRIBUTE_DATA;

typedef enum _GET_FILEEX_INFO_LEVELS {
    GetFileExInfoStandard
} GET_FILEEX_INFO_LEVELS;

QUERN_IOCP_API BOOL FindClose(HANDLE search);
QUERN_IOCP_API HANDLE FindFirstFileA(LPCSTR pattern, LPWIN32_FIND_DATAA found);
QUERN_IOCP_API HANDLE FindFirstFileW(LPCWSTR pattern, LPWIN32_FIND_DATAW found);
QUERN_IOCP_API BOOL FindNextFileA(HANDLE search, LPWIN32_FIND_DATAA found);
QUERN_IOCP_API BOOL FindNextFileW(HANDLE search, LPWIN32_FIND_DATAW found);
QUERN_IOCP_API BOOL GetFileAttributesExA(LPCSTR path, GET_FILEEX_INFO_LEVELS level, LPVOID data);
QUERN_IOCP_API BOOL GetFileAttributesExW(LPCWSTR path, GET_FILEEX_INFO_LEVELS level, LPVOID data);
QUERN_IOCP_API BOOL CreateDirectoryA(LPCSTR path, LPSECURITY_ATTRIBUTES security);
QUERN_IOCP_API BOOL CreateDirectoryW(LPCWSTR path, LPSECURITY_ATTRIBUTES security);
QUERN_IOCP_API BOOL RemoveDirectoryA(LPCSTR path);
QUERN_IOCP_API BOOL RemoveDirectoryW(LPCWSTR path);
QUERN_IOCP_API DWORD GetFullPathNameA(LPCSTR path, DWORD size, LPSTR full, LPSTR *name);
QUERN_IOCP_API DWORD GetFullPathNameW(LPCWSTR path, DWORD size, LPWSTR full, LPWSTR *name);
QUERN_IOCP_API BOOL CopyFileA(LPCSTR from, LPCSTR to, BOOL fail_if_exists);
QUERN_IOCP_API BOOL CopyFileW(LPCWSTR from, LPCWSTR to, BOOL fail_if_exists);
QUERN_IOCP_API BOOL MoveFileA(LPCSTR from, LPCSTR to);
QUERN_IOCP_API BOOL MoveFileW(LPCWSTR from, LPCWSTR to);
QUERN_IOCP_API BOOL MoveFileExA(LPCSTR from, LPCSTR to, DWORD flags);
QUERN_IOCP_API BOOL MoveFileExW(LPCWSTR from, LPCWSTR to, DWORD flags);
#define FindFirstFile QUERN_IOCP_AW(FindFirstFile)
#define FindNextFile QUERN_IOCP_AW(FindNextFile)
#define GetFileAttributesEx QUERN_IOCP_AW(GetFileAttributesEx)
#define CreateDirectory QUERN_IOCP_AW(CreateDirectory)
#define RemoveDirectory QUERN_IOCP_AW(RemoveDirectory)
#define GetFullPathName QUERN_IOCP_AW(GetFullPathName)
#define CopyFile QUERN_IOCP_AW(CopyFile)
#define MoveFile QUERN_IOCP_AW(MoveFile)
#define MoveFileEx QUERN_IOCP_AW(MoveFileEx)

#endif
