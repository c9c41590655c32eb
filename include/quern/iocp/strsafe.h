/* String calls that truncate, terminate, and say so. */
#ifndef QUERN_IOCP_STRSAFE_H
#define QUERN_IOCP_STRSAFE_H

#include "corecrt.h"
#include "winerror.h"

#define STRSAFE_MAX_CCH 2147483647
#define STRSAFE_E_INSUFFICIENT_BUFFER ((HRESULT)0x8007007A)
#define STRSAFE_E_INVALID_PARAMETER ((HRESULT)0x80070057)

QUERN_IOCP_API HRESULT StringCchCopyA(char *to, size_t size, const char *from);
QUERN_IOCP_API HRESULT StringCchCopyNA(char *to, size_t size, const char *from, size_t most);
QUERN_IOCP_API HRESULT StringCchCatA(char *to, size_t size, const char *from);
QUERN_IOCP_API HRESULT StringCchCatNA(char *to, size_t size, const char *from, size_t most);
QUERN_IOCP_API HRESULT StringCchLengthA(const char *text, size_t size, size_t *length);
QUERN_IOCP_API HRESULT StringCchPrintfA(char *text, size_t size, const char *format, ...);
QUERN_IOCP_API HRESULT StringCchVPrintfA(char *text, size_t size, const char *format,
                                         va_list values);

QUERN_IOCP_API HRESULT StringCchCopyW(WCHAR *to, size_t size, const WCHAR *from);
QUERN_IOCP_API HRESULT StringCchCopyNW(WCHAR *to, size_t size, const WCHAR *from, size_t most);
QUERN_IOCP_API HRESULT StringCchCatW(WCHAR *to, size_t size, const WCHAR *from);
QUERN_IOCP_API HRESULT StringCchCatNW(WCHAR *to, size_t size, const WCHAR *from, size_t most);
QUERN_IOCP_API HRESULT StringCchLengthW(const WCHAR *text, size_t size, size_t *length);
QUERN_IOCP_API HRESULT StringCchPrintfW(WCHAR *text, size_t size, const WCHAR *format, ...);
QUERN_IOCP_API HRESULT StringCchVPrintfW(WCHAR *text, size_t size, const WCHAR *format,
                                         va_list values);

/* The `Cb` forms count bytes. */
QUERN_IOCP_API HRESULT StringCbLengthW(const WCHAR *text, size_t size, size_t *length);
#define StringCbCopyW(to, size, from) StringCchCopyW(to, (size) / 2, from)
#define StringCbCopyNW(to, size, from, most) StringCchCopyNW(to, (size) / 2, from, (most) / 2)
#define StringCbCatW(to, size, from) StringCchCatW(to, (size) / 2, from)
#define StringCbCatNW(to, size, from, most) StringCchCatNW(to, (size) / 2, from, (most) / 2)
#define StringCbPrintfW(text, size, ...) StringCchPrintfW(text, (size) / 2, __VA_ARGS__)
#define StringCbVPrintfW(text, size, ...) StringCchVPrintfW(text, (size) / 2, __VA_ARGS__)
#define StringCbCopyA StringCchCopyA
#define StringCbCopyNA StringCchCopyNA
#define StringCbCatA StringCchCatA
#define StringCbCatNA StringCchCatNA
#define StringCbLengthA StringCchLengthA
#define StringCbPrintfA StringCchPrintfA
#define StringCbVPrintfA StringCchVPrintfA

#define StringCchCopy QUERN_IOCP_AW(StringCchCopy)
#define StringCbCopy QUERN_IOCP_AW(StringCbCopy)
#define StringCchCopyN QUERN_IOCP_AW(StringCchCopyN)
#define StringCbCopyN QUERN_IOCP_AW(StringCbCopyN)
#define StringCchCat QUERN_IOCP_AW(StringCchCat)
#define StringCbCat QUERN_IOCP_AW(StringCbCat)
#define StringCchCatN QUERN_IOCP_AW(StringCchCatN)
#define StringCbCatN QUERN_IOCP_AW(StringCbCatN)
#define StringCchLength QUERN_IOCP_AW(StringCchLength)
#define StringCbLength QUERN_IOCP_AW(StringCbLength)
#define StringCchPrintf QUERN_IOCP_AW(StringCchPrintf)
#define StringCbPrintf QUERN_IOCP_AW(StringCbPrintf)
#define StringCchVPrintf QUERN_IOCP_AW(StringCchVPrintf)
#define StringCbVPrintf QUERN_IOCP_AW(StringCbVPrintf)

#endif
