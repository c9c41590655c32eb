/* Win32's basic types, at their Windows sizes, and its small macros. */
#ifndef QUERN_IOCP_WINDEF_H
#define QUERN_IOCP_WINDEF_H

#include "quern_widths.h"

#define WINAPI
#define WINAPIV
#define APIENTRY
#define CALLBACK
#define NTAPI
#define PASCAL
#define FAR
#define NEAR
#define CONST const
#define VOID void
#define UNALIGNED
#define FORCEINLINE __forceinline
#define DECLSPEC_ALIGN(bytes) __attribute__((aligned(bytes)))
#define SYSTEM_CACHE_ALIGNMENT_SIZE 64
#define DECLSPEC_CACHEALIGN DECLSPEC_ALIGN(SYSTEM_CACHE_ALIGNMENT_SIZE)
#define DECLSPEC_NOINLINE __declspec(noinline)
#define DECLSPEC_NORETURN __declspec(noreturn)
#ifndef TRUE
#define TRUE 1
#endif
#ifndef FALSE
#define FALSE 0
#endif

typedef quern_wchar WCHAR;

/* QUERN_IOCP_AW(Name) is NameW in a UNICODE build, and otherwise NameA. */
#ifdef UNICODE
typedef WCHAR TCHAR;
#define QUERN_IOCP_AW(name) name##W
#define __TEXT(text) u##text
/* L"text" is of the system's wchar_t, and C would only warn of passing it to a `W` call. */
#if !defined(__cplusplus) && !defined(QUERN_PORT)
#pragma GCC diagnostic error "-Wincompatible-pointer-types"
#endif
#else
typedef char TCHAR;
#define QUERN_IOCP_AW(name) name##A
#define __TEXT(text) text
#endif
#define TEXT(text) __TEXT(text)

typedef char CHAR, *PCHAR, *PCH, *LPCH, *PSTR, *LPSTR;
typedef const char *PCSTR, *LPCSTR, *LPCCH;
typedef WCHAR *PWCHAR, *PWCH, *LPWCH, *PWSTR, *LPWSTR;
typedef const WCHAR *PCWSTR, *LPCWSTR, *LPCWCH;
typedef TCHAR *PTCHAR, *PTSTR, *LPTSTR;
typedef const TCHAR *PCTSTR, *LPCTSTR;
typedef unsigned char BYTE, UCHAR, BOOLEAN, UINT8, *PBYTE, *LPBYTE, *PUCHAR;
typedef signed char INT8;
typedef short SHORT, INT16, *PSHORT;
typedef unsigned short WORD, USHORT, UINT16, *PWORD, *LPWORD, *PUSHORT;
typedef int BOOL, INT, LONG, INT32, LONG32, HRESULT, NTSTATUS;
typedef int *PBOOL, *LPBOOL, *PINT, *LPINT, *PLONG, *LPLONG;
typedef unsigned DWORD, UINT, ULONG, UINT32, ULONG32, DWORD32, *PDWORD, *LPDWORD, *PUINT, *PULONG;
typedef __int64 LONGLONG, LONG64, INT64, *PLONGLONG, *PLONG64, *PINT64;
typedef unsigned __int64 ULONGLONG, DWORDLONG, ULONG64, DWORD64, UINT64;
typedef UINT64 *PULONGLONG, *PULONG64, *PDWORD64, *PUINT64;
typedef intptr_t INT_PTR, LONG_PTR, SSIZE_T, LPARAM;
typedef uintptr_t UINT_PTR, ULONG_PTR, DWORD_PTR, WPARAM, *PULONG_PTR, *PDWORD_PTR;
typedef size_t SIZE_T, *PSIZE_T;
typedef const BYTE *LPCBYTE;
typedef BYTE *PBOOLEAN, *PUINT8;
typedef UINT16 *PUINT16;
typedef UINT32 *PUINT32;
typedef INT32 *PINT32;
typedef float FLOAT;
typedef double DOUBLE;
typedef DWORD LCID, ACCESS_MASK;
typedef LONG_PTR LRESULT;
typedef void *PVOID, *LPVOID, *HANDLE, **PHANDLE, **LPHANDLE;
typedef const void *LPCVOID;
typedef HANDLE HWND, HGLOBAL, HLOCAL, HMODULE, HINSTANCE;

#if __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__
#define QUERN_IOCP_HALVES(high)                                                                    \
    high HighPart;                                                                                 \
    DWORD LowPart;
#else
#define QUERN_IOCP_HALVES(high)                                                                    \
    DWORD LowPart;                                                                                 \
    high HighPart;
#endif

typedef union _LARGE_INTEGER {
    __extension__ struct { QUERN_IOCP_HALVES(LONG) };
    struct {
        QUERN_IOCP_HALVES(LONG)
    } u;
    LONGLONG QuadPart;
} LARGE_INTEGER, *PLARGE_INTEGER;

typedef union _ULARGE_INTEGER {
    __extension__ struct { QUERN_IOCP_HALVES(DWORD) };
    struct {
        QUERN_IOCP_HALVES(DWORD)
    } u;
    ULONGLONG QuadPart;
} ULARGE_INTEGER, *PULARGE_INTEGER;

typedef struct _GUID {
    DWORD Data1;
    WORD Data2;
    WORD Data3;
    BYTE Data4[8];
} GUID, *LPGUID;

typedef struct _LIST_ENTRY {
    struct _LIST_ENTRY *Flink;
    struct _LIST_ENTRY *Blink;
} LIST_ENTRY, *PLIST_ENTRY;

#define MAX_PATH 260
#define MAXBYTE 0xFF
#define MAXWORD 0xFFFF
#define MAXLONG 0x7FFFFFFF
#define MAXDWORD 0xFFFFFFFFu
#define MAXINT INT_MAX
#define MAXUINT UINT_MAX
#define MAXLONGLONG INT64_MAX
#define MAXULONGLONG UINT64_MAX
#define MAXULONG_PTR UINTPTR_MAX
#define MAXSHORT INT16_MAX
#define MAXINT16 INT16_MAX
#define MAXINT32 INT32_MAX
#define MAXINT64 INT64_MAX
#define MAXUINT16 UINT16_MAX
#define MAXUINT32 UINT32_MAX
#define MAXUINT64 UINT64_MAX
#define DLL_PROCESS_DETACH 0
#define DLL_PROCESS_ATTACH 1
#define DLL_THREAD_ATTACH 2
#define DLL_THREAD_DETACH 3
#define ANYSIZE_ARRAY 1
#define INFINITE 0xFFFFFFFFu
#define INVALID_HANDLE_VALUE ((HANDLE)(LONG_PTR)-1)

#define MAKEWORD(low, high) ((WORD)((BYTE)(low) | (WORD)(BYTE)(high) << 8))
#define MAKELONG(low, high) ((LONG)((WORD)(low) | (DWORD)(WORD)(high) << 16))
#define LOBYTE(word) ((BYTE)(DWORD_PTR)(word))
#define HIBYTE(word) ((BYTE)((DWORD_PTR)(word) >> 8))
#define LOWORD(value) ((WORD)(DWORD_PTR)(value))
#define HIWORD(value) ((WORD)((DWORD_PTR)(value) >> 16))
#define FIELD_OFFSET(type, field) ((LONG)offsetof(type, field))
/* Not offsetof: `field` may be a call of a method that returns a reference to a member. */
#ifdef __cplusplus
#define QUERN_IOCP_OFFSET(type, field) ((uintptr_t) & ((type *)4096)->field - 4096)
#else
#define QUERN_IOCP_OFFSET offsetof
#endif
#define CONTAINING_RECORD(address, type, field)                                                    \
    ((type *)(void *)((char *)(address)-QUERN_IOCP_OFFSET(type, field)))
#define C_ASSERT(condition) typedef char quern_iocp_assertion[(condition) ? 1 : -1]
#define PtrToUlong(pointer) ((ULONG)(ULONG_PTR)(pointer))
#define PtrToLong(pointer) ((LONG)(LONG_PTR)(pointer))
#define PtrToUint PtrToUlong
#define PtrToInt PtrToLong
#define HandleToULong PtrToUlong
#define HandleToLong PtrToLong
#define ULongToPtr(number) ((void *)(ULONG_PTR)(ULONG)(number))
#define LongToPtr(number) ((void *)(LONG_PTR)(LONG)(number))
#define UIntToPtr ULongToPtr
#define IntToPtr LongToPtr
#define ULongToHandle ULongToPtr
#define ARRAYSIZE(array) (sizeof(array) / sizeof((array)[0]))
#define _ARRAYSIZE ARRAYSIZE
#define RTL_NUMBER_OF ARRAYSIZE
#define UNREFERENCED_PARAMETER(name) ((void)(name))
/* Each begins with the name of a function, since programs write `::ZeroMemory`. */
#define ZeroMemory(memory, size) memset((void *)(memory), 0, (size))
#define FillMemory(memory, size, byte) memset((void *)(memory), (byte), (size))
#define CopyMemory(to, from, size) memcpy((to), (from), (size))
#define MoveMemory(to, from, size) memmove((to), (from), (size))
#define RtlZeroMemory ZeroMemory
#define RtlFillMemory FillMemory
#define RtlCopyMemory CopyMemory
#define RtlMoveMemory MoveMemory

#ifdef __cplusplus
extern "C++" {
/* As macros, these would break the C++ library. */
#ifndef NOMINMAX
template <typename A, typename B>
constexpr auto min(const A &a, const B &b) -> decltype(true ? A() : B()) {
    return b < a ? b : a;
}
template <typename A, typename B>
constexpr auto max(const A &a, const B &b) -> decltype(true ? A() : B()) {
    return a < b ? b : a;
}
#endif
}
#else
#if !defined(NOMINMAX) && !defined(min)
#define min(a, b) ((a) < (b) ? (a) : (b))
#define max(a, b) ((a) > (b) ? (a) : (b))
#endif
#endif

#endif
