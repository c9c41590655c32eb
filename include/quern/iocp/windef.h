/* Win32's basic types, at their Windows sizes, and its small macros. */
#ifndef QUERN_IOCP_WINDEF_H
#define QUERN_IOCP_WINDEF_H

#if defined(UNICODE) || defined(_UNICODE)
#error "Quern's Win32 layer has only the narrow (UTF-8) calls: build without UNICODE and _UNICODE"
#endif

#include <ctype.h>
#include <limits.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "sal.h"

#ifdef __cplusplus
#define EXTERN_C extern "C"
#else
#define EXTERN_C extern
#endif
#define QUERN_IOCP_API EXTERN_C __attribute__((visibility("default")))
#define QUERN_IOCP_TEXT_(words) #words
#define QUERN_IOCP_TEXT(words) QUERN_IOCP_TEXT_(words)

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
#define FORCEINLINE __forceinline
#define DECLSPEC_ALIGN(bytes) __attribute__((aligned(bytes)))
#ifndef TRUE
#define TRUE 1
#endif
#ifndef FALSE
#define FALSE 0
#endif

/* A WCHAR is a UTF-16 unit, as on Windows: the type of u"text", and not the system's wchar_t. */
#ifdef __cplusplus
typedef char16_t WCHAR;
#else
typedef unsigned short WCHAR;
#endif

/* QUERN_IOCP_AW(Name) is NameW in a UNICODE build, and otherwise NameA. */
#ifdef UNICODE
typedef WCHAR TCHAR;
#define QUERN_IOCP_AW(name) name##W
#define __TEXT(text) u##text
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
typedef long long LONGLONG, LONG64, INT64, *PLONGLONG, *PLONG64;
typedef unsigned long long ULONGLONG, DWORDLONG, ULONG64, DWORD64, UINT64, *PULONGLONG, *PULONG64;
typedef intptr_t INT_PTR, LONG_PTR, SSIZE_T, LPARAM;
typedef uintptr_t UINT_PTR, ULONG_PTR, DWORD_PTR, WPARAM, *PULONG_PTR, *PDWORD_PTR;
typedef size_t SIZE_T, *PSIZE_T;
typedef float FLOAT;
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
#define MAXWORD 0xFFFF
#define MAXLONG 0x7FFFFFFF
#define MAXDWORD 0xFFFFFFFFu
#define INFINITE 0xFFFFFFFFu
#define INVALID_HANDLE_VALUE ((HANDLE)(LONG_PTR)-1)

#define MAKEWORD(low, high) ((WORD)((BYTE)(low) | (WORD)(BYTE)(high) << 8))
#define MAKELONG(low, high) ((LONG)((WORD)(low) | (DWORD)(WORD)(high) << 16))
#define LOBYTE(word) ((BYTE)(DWORD_PTR)(word))
#define HIBYTE(word) ((BYTE)((DWORD_PTR)(word) >> 8))
#define LOWORD(value) ((WORD)(DWORD_PTR)(value))
#define HIWORD(value) ((WORD)((DWORD_PTR)(value) >> 16))
#define FIELD_OFFSET(type, field) ((LONG)offsetof(type, field))
#define CONTAINING_RECORD(address, type, field)                                                    \
    ((type *)(void *)((char *)(address)-offsetof(type, field)))
#define ARRAYSIZE(array) (sizeof(array) / sizeof((array)[0]))
#define UNREFERENCED_PARAMETER(name) ((void)(name))
#define ZeroMemory(memory, size) ((void)memset((void *)(memory), 0, (size)))
#define RtlZeroMemory ZeroMemory
#define FillMemory(memory, size, byte) ((void)memset((void *)(memory), (byte), (size)))
#define CopyMemory(to, from, size) ((void)memcpy((to), (from), (size)))
#define MoveMemory(to, from, size) ((void)memmove((to), (from), (size)))

/* Windows programs pass an `unsigned long *` for a `DWORD *`. Where that is wider, its high half is
 * cleared and the call is given the low one. */
static inline DWORD *quern_iocp_low_half(unsigned long *wide) {
    DWORD *halves = (DWORD *)(void *)wide;
    const size_t low = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__;
    if (!wide || sizeof *wide == sizeof *halves)
        return halves;
    memset(halves + !low, 0, sizeof *halves);
    return halves + low;
}

#ifdef __cplusplus
extern "C++" {
/* It is passed as its one member would be. */
struct quern_iocp_dword_pointer {
    DWORD *pointer;
    quern_iocp_dword_pointer(DWORD *narrow) : pointer(narrow) {
    }
    template <typename Wide>
    quern_iocp_dword_pointer(Wide *wide) : pointer(quern_iocp_low_half(wide)) {
    }
};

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
typedef DWORD *quern_iocp_dword_pointer;
#define QUERN_IOCP_DWORD(pointer)                                                                  \
    _Generic((pointer), unsigned long *: quern_iocp_low_half((unsigned long *)(pointer)), default: (pointer))
#if !defined(NOMINMAX) && !defined(min)
#define min(a, b) ((a) < (b) ? (a) : (b))
#define max(a, b) ((a) > (b) ? (a) : (b))
#endif
#endif

#endif
