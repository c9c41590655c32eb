/* Microsoft's variants of the C library. They get other names, since some systems have their own.
 *
 * The printf family reads formats as Windows does: `l` is 32 bits, and `I64`, `I32` and `I` are
 * sizes. `%S` and `%ws` take UTF-16 text. So does `%ls` in a program from quern-port, and otherwise
 * it takes the system's wchar_t. */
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

#include "corecrt_wide.h"

typedef int errno_t;
#define _TRUNCATE ((size_t)-1)
#define STRUNCATE 80
#define _MAX_PATH 260
#define _MAX_DRIVE 3
#define _MAX_DIR 256
#define _MAX_FNAME 256
#define _MAX_EXT 256
#define _I32_MAX INT32_MAX
#define _UI32_MAX UINT32_MAX
#define _I64_MIN INT64_MIN
#define _I64_MAX INT64_MAX
#define _UI64_MAX UINT64_MAX
#define _countof(array) (sizeof(array) / sizeof((array)[0]))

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
QUERN_IOCP_API int _scprintf(const char *format, ...);
QUERN_IOCP_API int quern_iocp_scanf_s(const char *format, ...);
QUERN_IOCP_API int quern_iocp_fscanf_s(FILE *file, const char *format, ...);
QUERN_IOCP_API int quern_iocp_sscanf_s(const char *text, const char *format, ...);
QUERN_IOCP_API char *quern_iocp_gets_s(char *text, size_t size);
QUERN_IOCP_API FILE *quern_iocp_fopen(const char *path, const char *mode);
QUERN_IOCP_API errno_t quern_iocp_strerror_s(char *text, size_t size, int error);
QUERN_IOCP_API errno_t quern_iocp_ctime_s(char *text, size_t size, const time_t *time);
QUERN_IOCP_API errno_t quern_iocp_asctime_s(char *text, size_t size, const struct tm *parts);
QUERN_IOCP_API errno_t _itoa_s(int number, char *text, size_t size, int base);
QUERN_IOCP_API errno_t _i64toa_s(int64_t number, char *text, size_t size, int base);
QUERN_IOCP_API errno_t _ui64toa_s(uint64_t number, char *text, size_t size, int base);
QUERN_IOCP_API char *_itoa(int number, char *text, int base);
QUERN_IOCP_API char *_i64toa(int64_t number, char *text, int base);
QUERN_IOCP_API char *_ui64toa(uint64_t number, char *text, int base);
QUERN_IOCP_API char *_strlwr(char *text);
QUERN_IOCP_API char *_strupr(char *text);
QUERN_IOCP_API errno_t _strlwr_s(char *text, size_t size);
QUERN_IOCP_API errno_t _strupr_s(char *text, size_t size);
QUERN_IOCP_API int _unlink(const char *path);
QUERN_IOCP_API int _wremove(const quern_wchar *path);
QUERN_IOCP_API errno_t quern_iocp_freopen_s(FILE **opened, const char *path, const char *mode,
                                            FILE *file);
QUERN_IOCP_API size_t quern_iocp_fread_s(void *to, size_t size, size_t item_size, size_t count,
                                         FILE *file);
QUERN_IOCP_API errno_t _dupenv_s(char **value, size_t *size, const char *name);

/* The first is called by the checked calls that copy or format text. The second is called only in a
 * program from quern-port. */
typedef void (*_invalid_parameter_handler)(const quern_wchar *expression,
                                           const quern_wchar *function, const quern_wchar *file,
                                           unsigned line, uintptr_t reserved);
typedef void (*_purecall_handler)(void);
QUERN_IOCP_API _invalid_parameter_handler
_set_invalid_parameter_handler(_invalid_parameter_handler handler);
QUERN_IOCP_API _purecall_handler _set_purecall_handler(_purecall_handler handler);

struct _timeb {
    time_t time;
    unsigned short millitm;
    short timezone, dstflag;
};
QUERN_IOCP_API errno_t _ftime_s(struct _timeb *now);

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
#define _vscprintf(format, values) quern_iocp_vsnprintf(NULL, 0, format, values)
#define scanf_s quern_iocp_scanf_s
#define fscanf_s quern_iocp_fscanf_s
#define sscanf_s quern_iocp_sscanf_s
#define gets_s quern_iocp_gets_s
#define strerror_s quern_iocp_strerror_s
#define ctime_s quern_iocp_ctime_s
#define asctime_s quern_iocp_asctime_s
#define strnlen_s strnlen
#define _ltoa _itoa
#define _ltoa_s _itoa_s
#define _ultoa _ui64toa
#define _ultoa_s _ui64toa_s
#define _ftime _ftime_s
#define _ftime64 _ftime_s
#define _ftime64_s _ftime_s
#define __timeb64 _timeb
#define _time64 time
#define _mktime64 mktime
#define _localtime64 localtime
#define _localtime64_s localtime_s
#define _gmtime64_s gmtime_s
#define _mkgmtime timegm
#define _tzset tzset
#define _fseeki64 fseeko
#define _ftelli64 ftello
#define _fileno fileno
#define _alloca __builtin_alloca
#define _strcmpi strcasecmp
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
#define freopen_s quern_iocp_freopen_s
#define fread_s quern_iocp_fread_s
#define wmemcpy_s(to, size, from, count) memcpy_s(to, (size_t)2 * (size), from, (size_t)2 * (count))
#define wmemmove_s wmemcpy_s
#define _ltow_s _itow_s
#define _malloca malloc
#define _freea free
#define _isnan __builtin_isnan
#define _finite __builtin_isfinite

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
#define QUERN_IOCP_SIZED(type, name, Unit, parameters, ...)                                        \
    template <size_t Size> type name(Unit(&text)[Size], QUERN_IOCP_LIST parameters) {              \
        return name(text, Size, __VA_ARGS__);                                                      \
    }
#define QUERN_IOCP_SIZED_FORMAT(name, Unit, parameters, ...)                                       \
    template <size_t Size, typename... Values>                                                     \
    int name(Unit(&text)[Size], QUERN_IOCP_LIST parameters, Values... values) {                    \
        return name(text, Size, __VA_ARGS__, values...);                                           \
    }
#define QUERN_IOCP_SIZED_NUMBER(name, Number, Unit)                                                \
    template <size_t Size> errno_t name(Number number, Unit(&text)[Size], int base) {              \
        return name(number, text, Size, base);                                                     \
    }
#define QUERN_IOCP_LIST(...) __VA_ARGS__
/* clang-format off */
QUERN_IOCP_SIZED_FORMAT(sprintf_s, char, (const char *format), format)
QUERN_IOCP_SIZED_FORMAT(_snprintf_s, char, (size_t most, const char *format), most, format)
QUERN_IOCP_SIZED(int, vsprintf_s, char, (const char *format, va_list list), format, list)
QUERN_IOCP_SIZED(int, _vsnprintf_s, char, (size_t most, const char *format, va_list list),
                 most, format, list)
QUERN_IOCP_SIZED(errno_t, strcpy_s, char, (const char *from), from)
QUERN_IOCP_SIZED(errno_t, strcat_s, char, (const char *from), from)
QUERN_IOCP_SIZED(errno_t, strncpy_s, char, (const char *from, size_t most), from, most)
QUERN_IOCP_SIZED(errno_t, strncat_s, char, (const char *from, size_t most), from, most)
QUERN_IOCP_SIZED_FORMAT(swprintf_s, char16_t, (const char16_t *format), format)
QUERN_IOCP_SIZED_FORMAT(_snwprintf_s, char16_t, (size_t most, const char16_t *format), most, format)
QUERN_IOCP_SIZED(int, vswprintf_s, char16_t, (const char16_t *format, va_list list), format, list)
QUERN_IOCP_SIZED(int, _vsnwprintf_s, char16_t, (size_t most, const char16_t *format, va_list list),
                 most, format, list)
QUERN_IOCP_SIZED(errno_t, wcscpy_s, char16_t, (const char16_t *from), from)
QUERN_IOCP_SIZED(errno_t, wcscat_s, char16_t, (const char16_t *from), from)
QUERN_IOCP_SIZED(errno_t, wcsncpy_s, char16_t, (const char16_t *from, size_t most), from, most)
QUERN_IOCP_SIZED(errno_t, wcsncat_s, char16_t, (const char16_t *from, size_t most), from, most)
QUERN_IOCP_SIZED(errno_t, strerror_s, char, (int error), error)
QUERN_IOCP_SIZED(errno_t, asctime_s, char, (const struct tm *parts), parts)
QUERN_IOCP_SIZED_NUMBER(_itoa_s, int, char)
QUERN_IOCP_SIZED_NUMBER(_itow_s, int, char16_t)
/* clang-format on */
template <size_t Size> char *gets_s(char (&text)[Size]) {
    return gets_s(text, Size);
}
template <size_t Size> errno_t _strlwr_s(char (&text)[Size]) {
    return _strlwr_s(text, Size);
}
template <size_t Size> errno_t _strupr_s(char (&text)[Size]) {
    return _strupr_s(text, Size);
}
template <size_t Size>
errno_t mbstowcs_s(size_t *count, char16_t (&to)[Size], const char *from, size_t most) {
    return mbstowcs_s(count, to, Size, from, most);
}
template <size_t Size>
errno_t wcstombs_s(size_t *count, char (&to)[Size], const char16_t *from, size_t most) {
    return wcstombs_s(count, to, Size, from, most);
}
/* Microsoft's library keeps the old form, which has no size. */
template <typename... Values>
int swprintf(char16_t *text, const char16_t *format, Values... values) {
    return _swprintf(text, format, values...);
}
}
#endif

#endif
