/* Microsoft's variants of the C library. They get other names, since some systems have their own.
 *
 * The printf family reads formats as Windows does: `l` is 32 bits, and `I64`, `I32` and `I` are
 * sizes. */
#ifndef QUERN_IOCP_CORECRT_H
#define QUERN_IOCP_CORECRT_H

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <strings.h>
#include <time.h>
#ifdef __cplusplus
#include <cstdio> /* It would undefine the macros below. */
#endif

#include "windef.h"

typedef int errno_t;
#define _TRUNCATE ((size_t)-1)
#define STRUNCATE 80
#define _MAX_PATH 260
#define _countof ARRAYSIZE

QUERN_IOCP_API int quern_iocp_printf(const char *format, ...);
QUERN_IOCP_API int quern_iocp_fprintf(FILE *file, const char *format, ...);
QUERN_IOCP_API int quern_iocp_sprintf(char *text, const char *format, ...);
QUERN_IOCP_API int quern_iocp_snprintf(char *text, size_t size, const char *format, ...);
QUERN_IOCP_API int quern_iocp_vprintf(const char *format, va_list values);
QUERN_IOCP_API int quern_iocp_vfprintf(FILE *file, const char *format, va_list values);
QUERN_IOCP_API int quern_iocp_vsprintf(char *text, const char *format, va_list values);
QUERN_IOCP_API int quern_iocp_vsnprintf(char *text, size_t size, const char *format,
                                        va_list values);
QUERN_IOCP_API int quern_iocp_sprintf_s(char *text, size_t size, const char *format, ...);
QUERN_IOCP_API int quern_iocp_vsprintf_s(char *text, size_t size, const char *format,
                                         va_list values);
QUERN_IOCP_API int _snprintf_s(char *text, size_t size, size_t most, const char *format, ...);
QUERN_IOCP_API int _vsnprintf_s(char *text, size_t size, size_t most, const char *format,
                                va_list values);
QUERN_IOCP_API int quern_iocp_legacy_snprintf(char *text, size_t size, const char *format, ...);
QUERN_IOCP_API int quern_iocp_legacy_vsnprintf(char *text, size_t size, const char *format,
                                               va_list values);
QUERN_IOCP_API errno_t quern_iocp_strcpy_s(char *to, size_t size, const char *from);
QUERN_IOCP_API errno_t quern_iocp_strncpy_s(char *to, size_t size, const char *from, size_t most);
QUERN_IOCP_API errno_t quern_iocp_strcat_s(char *to, size_t size, const char *from);
QUERN_IOCP_API errno_t quern_iocp_strncat_s(char *to, size_t size, const char *from, size_t most);
QUERN_IOCP_API errno_t quern_iocp_memcpy_s(void *to, size_t size, const void *from, size_t count);
QUERN_IOCP_API errno_t quern_iocp_fopen_s(FILE **file, const char *path, const char *mode);
QUERN_IOCP_API errno_t quern_iocp_localtime_s(struct tm *parts, const time_t *time);
QUERN_IOCP_API errno_t quern_iocp_gmtime_s(struct tm *parts, const time_t *time);
QUERN_IOCP_API void *_aligned_malloc(size_t size, size_t alignment);

#ifndef QUERN_IOCP_BUILDING
#undef printf
#define printf(...) quern_iocp_printf(__VA_ARGS__)
#undef fprintf
#define fprintf(...) quern_iocp_fprintf(__VA_ARGS__)
#undef sprintf
#define sprintf(...) quern_iocp_sprintf(__VA_ARGS__)
#undef snprintf
#define snprintf(...) quern_iocp_snprintf(__VA_ARGS__)
#undef vprintf
#define vprintf(...) quern_iocp_vprintf(__VA_ARGS__)
#undef vfprintf
#define vfprintf(...) quern_iocp_vfprintf(__VA_ARGS__)
#undef vsprintf
#define vsprintf(...) quern_iocp_vsprintf(__VA_ARGS__)
#undef vsnprintf
#define vsnprintf(...) quern_iocp_vsnprintf(__VA_ARGS__)
#define sprintf_s quern_iocp_sprintf_s
#define vsprintf_s quern_iocp_vsprintf_s
#define strcpy_s quern_iocp_strcpy_s
#define strncpy_s quern_iocp_strncpy_s
#define strcat_s quern_iocp_strcat_s
#define strncat_s quern_iocp_strncat_s
#define memcpy_s quern_iocp_memcpy_s
#define fopen_s quern_iocp_fopen_s
#define localtime_s quern_iocp_localtime_s
#define gmtime_s quern_iocp_gmtime_s
#define printf_s quern_iocp_printf
#define fprintf_s quern_iocp_fprintf
#define vprintf_s quern_iocp_vprintf
#define vfprintf_s quern_iocp_vfprintf
#define vsnprintf_s _vsnprintf_s
#define _snprintf quern_iocp_legacy_snprintf
#define _vsnprintf quern_iocp_legacy_vsnprintf
#define wsprintfA quern_iocp_sprintf
#define wsprintf quern_iocp_sprintf
#define memmove_s quern_iocp_memcpy_s
#define strtok_s strtok_r
#define _stricmp strcasecmp
#define _strnicmp strncasecmp
#define stricmp strcasecmp
#define strnicmp strncasecmp
#define _strdup strdup
#define _atoi64 atoll
#define _strtoi64 strtoll
#define _strtoui64 strtoull
#define _aligned_free free

/* The system spells these with an `l`. */
#if defined(__LP64__) && !defined(__APPLE__)
#undef PRId64
#define PRId64 "jd"
#undef PRIi64
#define PRIi64 "ji"
#undef PRIu64
#define PRIu64 "ju"
#undef PRIx64
#define PRIx64 "jx"
#undef PRIX64
#define PRIX64 "jX"
#undef PRIdPTR
#define PRIdPTR "jd"
#undef PRIiPTR
#define PRIiPTR "ji"
#undef PRIuPTR
#define PRIuPTR "ju"
#undef PRIxPTR
#define PRIxPTR "jx"
#undef PRIXPTR
#define PRIXPTR "jX"
#undef PRIdMAX
#define PRIdMAX "jd"
#undef PRIiMAX
#define PRIiMAX "ji"
#undef PRIuMAX
#define PRIuMAX "ju"
#undef PRIxMAX
#define PRIxMAX "jx"
#undef PRIXMAX
#define PRIXMAX "jX"
#endif
#endif

#ifdef __cplusplus
extern "C++" {
namespace std {
using ::quern_iocp_fprintf;
using ::quern_iocp_printf;
using ::quern_iocp_snprintf;
using ::quern_iocp_sprintf;
using ::quern_iocp_vfprintf;
using ::quern_iocp_vprintf;
using ::quern_iocp_vsnprintf;
using ::quern_iocp_vsprintf;
} // namespace std

/* The forms that take the size from an array. */
template <size_t Size, typename... Values>
int sprintf_s(char (&text)[Size], const char *format, Values... values) {
    return sprintf_s(text, Size, format, values...);
}
template <size_t Size> int vsprintf_s(char (&text)[Size], const char *format, va_list values) {
    return vsprintf_s(text, Size, format, values);
}
template <size_t Size, typename... Values>
int _snprintf_s(char (&text)[Size], size_t most, const char *format, Values... values) {
    return _snprintf_s(text, Size, most, format, values...);
}
template <size_t Size>
int _vsnprintf_s(char (&text)[Size], size_t most, const char *format, va_list values) {
    return _vsnprintf_s(text, Size, most, format, values);
}
template <size_t Size> errno_t strcpy_s(char (&to)[Size], const char *from) {
    return strcpy_s(to, Size, from);
}
template <size_t Size> errno_t strncpy_s(char (&to)[Size], const char *from, size_t most) {
    return strncpy_s(to, Size, from, most);
}
template <size_t Size> errno_t strcat_s(char (&to)[Size], const char *from) {
    return strcat_s(to, Size, from);
}
template <size_t Size> errno_t strncat_s(char (&to)[Size], const char *from, size_t most) {
    return strncat_s(to, Size, from, most);
}
}
#endif

#endif
