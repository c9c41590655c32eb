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

#define StringCchCopy StringCchCopyA
#define StringCbCopy StringCchCopyA
#define StringCbCopyA StringCchCopyA
#define StringCchCopyN StringCchCopyNA
#define StringCbCopyN StringCchCopyNA
#define StringCbCopyNA StringCchCopyNA
#define StringCchCat StringCchCatA
#define StringCbCat StringCchCatA
#define StringCbCatA StringCchCatA
#define StringCchCatN StringCchCatNA
#define StringCbCatN StringCchCatNA
#define StringCbCatNA StringCchCatNA
#define StringCchLength StringCchLengthA
#define StringCbLength StringCchLengthA
#define StringCbLengthA StringCchLengthA
#define StringCchPrintf StringCchPrintfA
#define StringCbPrintf StringCchPrintfA
#define StringCbPrintfA StringCchPrintfA
#define StringCchVPrintf StringCchVPrintfA
#define StringCbVPrintf StringCchVPrintfA
#define StringCbVPrintfA StringCchVPrintfA

#endif
