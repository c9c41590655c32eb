/* The version of Windows, which is 10.0, and tests of it. */
#ifndef QUERN_IOCP_VERSION_H
#define QUERN_IOCP_VERSION_H

#include "windef.h"

#define QUERN_IOCP_VERSION_FIELDS(Character)                                                       \
    DWORD dwOSVersionInfoSize, dwMajorVersion, dwMinorVersion, dwBuildNumber, dwPlatformId;        \
    Character szCSDVersion[128];                                                                   \
    WORD wServicePackMajor, wServicePackMinor, wSuiteMask;                                         \
    BYTE wProductType, wReserved;

typedef struct _OSVERSIONINFOEXA {
    QUERN_IOCP_VERSION_FIELDS(CHAR)
} OSVERSIONINFOEXA, *LPOSVERSIONINFOEXA;

typedef struct _OSVERSIONINFOEXW {
    QUERN_IOCP_VERSION_FIELDS(WCHAR)
} OSVERSIONINFOEXW, *LPOSVERSIONINFOEXW;
typedef QUERN_IOCP_AW(OSVERSIONINFOEX) OSVERSIONINFOEX, *LPOSVERSIONINFOEX;

#define VER_NT_WORKSTATION 1
#define VER_NT_SERVER 3

#define VER_MINORVERSION 0x01
#define VER_MAJORVERSION 0x02
#define VER_BUILDNUMBER 0x04
#define VER_PLATFORMID 0x08
#define VER_SERVICEPACKMINOR 0x10
#define VER_SERVICEPACKMAJOR 0x20
#define VER_PRODUCT_TYPE 0x80

#define VER_EQUAL 1
#define VER_GREATER 2
#define VER_GREATER_EQUAL 3
#define VER_LESS 4
#define VER_LESS_EQUAL 5

QUERN_IOCP_API ULONGLONG VerSetConditionMask(ULONGLONG conditions, DWORD field, BYTE condition);
QUERN_IOCP_API BOOL VerifyVersionInfoA(LPOSVERSIONINFOEXA wanted, DWORD fields,
                                       DWORDLONG conditions);
QUERN_IOCP_API BOOL VerifyVersionInfoW(LPOSVERSIONINFOEXW wanted, DWORD fields,
                                       DWORDLONG conditions);
#define VerifyVersionInfo QUERN_IOCP_AW(VerifyVersionInfo)
#define VER_SET_CONDITION(conditions, field, condition)                                            \
    ((conditions) = VerSetConditionMask((conditions), (field), (condition)))

#endif
