/* What the layer's Win32 headers and its C runtime share. Nothing here depends on UNICODE, NOMINMAX
 * or the other macros that a program may define before it includes windows.h. */
#ifndef QUERN_IOCP_BASE_H
#define QUERN_IOCP_BASE_H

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

/* A UTF-16 unit, as Windows's wchar_t is: the type of u"text", and not the system's wchar_t. */
#ifdef __cplusplus
typedef char16_t quern_wchar;
#else
typedef unsigned short quern_wchar;
#endif

#endif
