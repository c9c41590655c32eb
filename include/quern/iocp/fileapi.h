/* Files and the standard handles. */
#ifndef QUERN_IOCP_FILEAPI_H
#define QUERN_IOCP_FILEAPI_H

#include "ioapiset.h"
#include "synchapi.h"

#define GENERIC_READ 0x80000000u
#define GENERIC_WRITE 0x40000000u
#define GENERIC_ALL 0x10000000u
#define FILE_READ_DATA 0x1
#define FILE_WRITE_DATA 0x2
#define FILE_APPEND_DATA 0x4
#define FILE_READ_ATTRIBUTES 0x80
#define FILE_WRITE_ATTRIBUTES 0x100
#define FILE_GENERIC_READ 0x00120089
#define FILE_GENERIC_WRITE 0x00120116

#define FILE_SHARE_READ 0x1
#define FILE_SHARE_WRITE 0x2
#define FILE_SHARE_DELETE 0x4

#define CREATE_NEW 1
#define CREATE_ALWAYS 2
#define OPEN_EXISTING 3
#define OPEN_ALWAYS 4
#define TRUNCATE_EXISTING 5

#define FILE_ATTRIBUTE_READONLY 0x1
#define FILE_ATTRIBUTE_DIRECTORY 0x10
#define FILE_ATTRIBUTE_ARCHIVE 0x20
#define FILE_ATTRIBUTE_NORMAL 0x80
#define FILE_ATTRIBUTE_TEMPORARY 0x100
#define FILE_FLAG_DELETE_ON_CLOSE 0x04000000u
#define FILE_FLAG_SEQUENTIAL_SCAN 0x08000000u
#define FILE_FLAG_RANDOM_ACCESS 0x10000000u
#define FILE_FLAG_NO_BUFFERING 0x20000000u
#define FILE_FLAG_OVERLAPPED 0x40000000u
#define FILE_FLAG_WRITE_THROUGH 0x80000000u

#define FILE_TYPE_UNKNOWN 0
#define FILE_TYPE_DISK 1
#define FILE_TYPE_CHAR 2
#define FILE_TYPE_PIPE 3

#define FILE_BEGIN 0
#define FILE_CURRENT 1
#define FILE_END 2
#define INVALID_FILE_SIZE 0xFFFFFFFFu
#define INVALID_SET_FILE_POINTER 0xFFFFFFFFu
#define INVALID_FILE_ATTRIBUTES 0xFFFFFFFFu

#define STD_INPUT_HANDLE ((DWORD)-10)
#define STD_OUTPUT_HANDLE ((DWORD)-11)
#define STD_ERROR_HANDLE ((DWORD)-12)

QUERN_IOCP_API HANDLE CreateFileA(LPCSTR path, DWORD access, DWORD share,
                                  LPSECURITY_ATTRIBUTES security, DWORD disposition, DWORD flags,
                                  HANDLE model);
QUERN_IOCP_API BOOL DeleteFileA(LPCSTR path);
QUERN_IOCP_API DWORD GetFileAttributesA(LPCSTR path);
QUERN_IOCP_API DWORD GetTempPathA(DWORD size, LPSTR path);
QUERN_IOCP_API UINT GetTempFileNameA(LPCSTR folder, LPCSTR prefix, UINT number, LPSTR path);
QUERN_IOCP_API BOOL ReadFile(HANDLE file, LPVOID data, DWORD size, quern_iocp_dword_pointer bytes,
                             LPOVERLAPPED overlapped);
QUERN_IOCP_API BOOL WriteFile(HANDLE file, LPCVOID data, DWORD size, quern_iocp_dword_pointer bytes,
                              LPOVERLAPPED overlapped);
QUERN_IOCP_API BOOL ReadFileEx(HANDLE file, LPVOID data, DWORD size, LPOVERLAPPED overlapped,
                               LPOVERLAPPED_COMPLETION_ROUTINE routine);
QUERN_IOCP_API BOOL WriteFileEx(HANDLE file, LPCVOID data, DWORD size, LPOVERLAPPED overlapped,
                                LPOVERLAPPED_COMPLETION_ROUTINE routine);
QUERN_IOCP_API DWORD GetFileSize(HANDLE file, quern_iocp_dword_pointer high);
QUERN_IOCP_API BOOL GetFileSizeEx(HANDLE file, PLARGE_INTEGER size);
QUERN_IOCP_API DWORD SetFilePointer(HANDLE file, LONG distance, PLONG high, DWORD origin);
QUERN_IOCP_API BOOL SetFilePointerEx(HANDLE file, LARGE_INTEGER distance, PLARGE_INTEGER position,
                                     DWORD origin);
QUERN_IOCP_API DWORD GetFileType(HANDLE file);
QUERN_IOCP_API BOOL SetEndOfFile(HANDLE file);
QUERN_IOCP_API BOOL FlushFileBuffers(HANDLE file);
QUERN_IOCP_API HANDLE GetStdHandle(DWORD which);
QUERN_IOCP_API BOOL WriteConsoleA(HANDLE console, LPCVOID text, DWORD size,
                                  quern_iocp_dword_pointer bytes, LPVOID reserved);

QUERN_IOCP_API HANDLE CreateFileW(LPCWSTR path, DWORD access, DWORD share,
                                  LPSECURITY_ATTRIBUTES security, DWORD disposition, DWORD flags,
                                  HANDLE model);
QUERN_IOCP_API BOOL DeleteFileW(LPCWSTR path);
QUERN_IOCP_API DWORD GetFileAttributesW(LPCWSTR path);
QUERN_IOCP_API DWORD GetTempPathW(DWORD size, LPWSTR path);
QUERN_IOCP_API UINT GetTempFileNameW(LPCWSTR folder, LPCWSTR prefix, UINT number, LPWSTR path);
QUERN_IOCP_API BOOL WriteConsoleW(HANDLE console, LPCVOID text, DWORD count,
                                  quern_iocp_dword_pointer written, LPVOID reserved);

#define CreateFile QUERN_IOCP_AW(CreateFile)
#define DeleteFile QUERN_IOCP_AW(DeleteFile)
#define GetFileAttributes QUERN_IOCP_AW(GetFileAttributes)
#define GetTempPath QUERN_IOCP_AW(GetTempPath)
#define GetTempFileName QUERN_IOCP_AW(GetTempFileName)
#define WriteConsole QUERN_IOCP_AW(WriteConsole)

#if !defined(__cplusplus) && !defined(QUERN_IOCP_BUILDING)
#define ReadFile(file, data, size, bytes, ...)                                                     \
    ReadFile(file, data, size, QUERN_IOCP_DWORD(bytes), __VA_ARGS__)
#define WriteFile(file, data, size, bytes, ...)                                                    \
    WriteFile(file, data, size, QUERN_IOCP_DWORD(bytes), __VA_ARGS__)
#define GetFileSize(file, high) GetFileSize(file, QUERN_IOCP_DWORD(high))
#define WriteConsoleA(console, text, size, bytes, reserved)                                        \
    WriteConsoleA(console, text, size, QUERN_IOCP_DWORD(bytes), reserved)
#endif

#endif
