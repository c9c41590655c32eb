/* The C runtime's calls for wide text, which is UTF-16 as on Windows.
 *
 * The system's calls of the same names take its own wchar_t, which has 32 bits. Both stay
 * available, and the type of the argument chooses: by overloading in C++, and by _Generic in C. In
 * a wide format, `%s` and `%c` are wide, and `%S`, `%hs`, `%C` and `%hc` are narrow. */
#ifndef QUERN_IOCP_CORECRT_WIDE_H
#define QUERN_IOCP_CORECRT_WIDE_H

#include <stdio.h>
#include <time.h>
#include <wchar.h>
#include <wctype.h>

#include "quern_base.h"

#ifdef __cplusplus
#include <cwchar>
#include <string> /* It takes the addresses of some of these, before they are overloaded. */
#define QUERN_IOCP_WIDE(type, name, ...)                                                           \
    QUERN_IOCP_API type quern_iocp_##name(__VA_ARGS__);                                            \
    extern "C++" {                                                                                 \
    type name(__VA_ARGS__) __asm__(QUERN_IOCP_TEXT(__USER_LABEL_PREFIX__) "quern_iocp_" #name);    \
    namespace std {                                                                                \
    using ::name;                                                                                  \
    }                                                                                              \
    }
#else
#define QUERN_IOCP_WIDE(type, name, ...) QUERN_IOCP_API type quern_iocp_##name(__VA_ARGS__);
#endif

/* clang-format off */
QUERN_IOCP_WIDE(size_t, wcslen, const quern_wchar *text)
QUERN_IOCP_WIDE(size_t, wcsnlen, const quern_wchar *text, size_t most)
QUERN_IOCP_WIDE(quern_wchar *, wcscpy, quern_wchar *to, const quern_wchar *from)
QUERN_IOCP_WIDE(quern_wchar *, wcsncpy, quern_wchar *to, const quern_wchar *from, size_t count)
QUERN_IOCP_WIDE(quern_wchar *, wcscat, quern_wchar *to, const quern_wchar *from)
QUERN_IOCP_WIDE(quern_wchar *, wcsncat, quern_wchar *to, const quern_wchar *from, size_t most)
QUERN_IOCP_WIDE(int, wcscmp, const quern_wchar *a, const quern_wchar *b)
QUERN_IOCP_WIDE(int, wcsncmp, const quern_wchar *a, const quern_wchar *b, size_t most)
QUERN_IOCP_WIDE(quern_wchar *, wcschr, const quern_wchar *text, quern_wchar unit)
QUERN_IOCP_WIDE(quern_wchar *, wcsrchr, const quern_wchar *text, quern_wchar unit)
QUERN_IOCP_WIDE(quern_wchar *, wcsstr, const quern_wchar *text, const quern_wchar *part)
QUERN_IOCP_WIDE(quern_wchar *, wcspbrk, const quern_wchar *text, const quern_wchar *set)
QUERN_IOCP_WIDE(size_t, wcsspn, const quern_wchar *text, const quern_wchar *set)
QUERN_IOCP_WIDE(size_t, wcscspn, const quern_wchar *text, const quern_wchar *set)
QUERN_IOCP_WIDE(quern_wchar *, wmemcpy, quern_wchar *to, const quern_wchar *from, size_t count)
QUERN_IOCP_WIDE(quern_wchar *, wmemmove, quern_wchar *to, const quern_wchar *from, size_t count)
QUERN_IOCP_WIDE(quern_wchar *, wmemset, quern_wchar *to, quern_wchar unit, size_t count)
QUERN_IOCP_WIDE(int, wmemcmp, const quern_wchar *a, const quern_wchar *b, size_t count)
QUERN_IOCP_WIDE(int, wcstol, const quern_wchar *text, quern_wchar **end, int base)
QUERN_IOCP_WIDE(unsigned, wcstoul, const quern_wchar *text, quern_wchar **end, int base)
QUERN_IOCP_WIDE(int64_t, wcstoll, const quern_wchar *text, quern_wchar **end, int base)
QUERN_IOCP_WIDE(uint64_t, wcstoull, const quern_wchar *text, quern_wchar **end, int base)
QUERN_IOCP_WIDE(double, wcstod, const quern_wchar *text, quern_wchar **end)
QUERN_IOCP_WIDE(size_t, wcsftime, quern_wchar *text, size_t size, const quern_wchar *format,
                const struct tm *parts)
QUERN_IOCP_WIDE(int, fputws, const quern_wchar *text, FILE *file)
QUERN_IOCP_WIDE(quern_wchar *, fgetws, quern_wchar *text, int size, FILE *file)
QUERN_IOCP_WIDE(int, wprintf, const quern_wchar *format, ...)
QUERN_IOCP_WIDE(int, vwprintf, const quern_wchar *format, va_list values)
QUERN_IOCP_WIDE(int, swprintf, quern_wchar *text, size_t size, const quern_wchar *format, ...)
QUERN_IOCP_WIDE(int, vswprintf, quern_wchar *text, size_t size, const quern_wchar *format,
                va_list values)
QUERN_IOCP_WIDE(int, swscanf, const quern_wchar *text, const quern_wchar *format, ...)
QUERN_IOCP_WIDE(int, fwprintf, FILE *file, const quern_wchar *format, ...)
QUERN_IOCP_WIDE(int, vfwprintf, FILE *file, const quern_wchar *format, va_list values)
/* clang-format on */

#if !defined(__cplusplus) && !defined(QUERN_IOCP_BUILDING)
#define QUERN_IOCP_FIRST(first, ...) first
#define QUERN_IOCP_BY_TYPE(name, text)                                                             \
    _Generic((text), quern_wchar *: quern_iocp_##name, const quern_wchar *: quern_iocp_##name, default: name)
#define QUERN_IOCP_BY_FIRST(name, ...)                                                             \
    QUERN_IOCP_BY_TYPE(name, QUERN_IOCP_FIRST(__VA_ARGS__, 0))(__VA_ARGS__)
#define QUERN_IOCP_BY_SECOND(name, ...)                                                            \
    QUERN_IOCP_BY_TYPE(name, QUERN_IOCP_SECOND(__VA_ARGS__, 0))(__VA_ARGS__)
/* A fortified C library has these as macros. */
#undef wprintf
#undef swprintf
#undef fwprintf
#define wcslen(...) QUERN_IOCP_BY_FIRST(wcslen, __VA_ARGS__)
#define wcsnlen(...) QUERN_IOCP_BY_FIRST(wcsnlen, __VA_ARGS__)
#define wcscpy(...) QUERN_IOCP_BY_FIRST(wcscpy, __VA_ARGS__)
#define wcsncpy(...) QUERN_IOCP_BY_FIRST(wcsncpy, __VA_ARGS__)
#define wcscat(...) QUERN_IOCP_BY_FIRST(wcscat, __VA_ARGS__)
#define wcsncat(...) QUERN_IOCP_BY_FIRST(wcsncat, __VA_ARGS__)
#define wcscmp(...) QUERN_IOCP_BY_FIRST(wcscmp, __VA_ARGS__)
#define wcsncmp(...) QUERN_IOCP_BY_FIRST(wcsncmp, __VA_ARGS__)
#define wcschr(...) QUERN_IOCP_BY_FIRST(wcschr, __VA_ARGS__)
#define wcsrchr(...) QUERN_IOCP_BY_FIRST(wcsrchr, __VA_ARGS__)
#define wcsstr(...) QUERN_IOCP_BY_FIRST(wcsstr, __VA_ARGS__)
#define wcspbrk(...) QUERN_IOCP_BY_FIRST(wcspbrk, __VA_ARGS__)
#define wcsspn(...) QUERN_IOCP_BY_FIRST(wcsspn, __VA_ARGS__)
#define wcscspn(...) QUERN_IOCP_BY_FIRST(wcscspn, __VA_ARGS__)
#define wmemcpy(...) QUERN_IOCP_BY_FIRST(wmemcpy, __VA_ARGS__)
#define wmemmove(...) QUERN_IOCP_BY_FIRST(wmemmove, __VA_ARGS__)
#define wmemset(...) QUERN_IOCP_BY_FIRST(wmemset, __VA_ARGS__)
#define wmemcmp(...) QUERN_IOCP_BY_FIRST(wmemcmp, __VA_ARGS__)
#define wcstol(...) QUERN_IOCP_BY_FIRST(wcstol, __VA_ARGS__)
#define wcstoul(...) QUERN_IOCP_BY_FIRST(wcstoul, __VA_ARGS__)
#define wcstoll(...) QUERN_IOCP_BY_FIRST(wcstoll, __VA_ARGS__)
#define wcstoull(...) QUERN_IOCP_BY_FIRST(wcstoull, __VA_ARGS__)
#define wcstod(...) QUERN_IOCP_BY_FIRST(wcstod, __VA_ARGS__)
#define wcsftime(...) QUERN_IOCP_BY_FIRST(wcsftime, __VA_ARGS__)
#define fputws(...) QUERN_IOCP_BY_FIRST(fputws, __VA_ARGS__)
#define fgetws(...) QUERN_IOCP_BY_FIRST(fgetws, __VA_ARGS__)
#define wprintf(...) QUERN_IOCP_BY_FIRST(wprintf, __VA_ARGS__)
#define vwprintf(...) QUERN_IOCP_BY_FIRST(vwprintf, __VA_ARGS__)
#define swprintf(...) QUERN_IOCP_BY_FIRST(swprintf, __VA_ARGS__)
#define vswprintf(...) QUERN_IOCP_BY_FIRST(vswprintf, __VA_ARGS__)
#define swscanf(...) QUERN_IOCP_BY_FIRST(swscanf, __VA_ARGS__)
#define fwprintf(...) QUERN_IOCP_BY_SECOND(fwprintf, __VA_ARGS__)
#define vfwprintf(...) QUERN_IOCP_BY_SECOND(vfwprintf, __VA_ARGS__)
#endif

QUERN_IOCP_API int wcscpy_s(quern_wchar *to, size_t size, const quern_wchar *from);
QUERN_IOCP_API int wcsncpy_s(quern_wchar *to, size_t size, const quern_wchar *from, size_t most);
QUERN_IOCP_API int wcscat_s(quern_wchar *to, size_t size, const quern_wchar *from);
QUERN_IOCP_API int wcsncat_s(quern_wchar *to, size_t size, const quern_wchar *from, size_t most);
QUERN_IOCP_API int _wcsicmp(const quern_wchar *a, const quern_wchar *b);
QUERN_IOCP_API int _wcsnicmp(const quern_wchar *a, const quern_wchar *b, size_t most);
QUERN_IOCP_API quern_wchar *_wcsdup(const quern_wchar *text);
QUERN_IOCP_API quern_wchar *_wcslwr(quern_wchar *text);
QUERN_IOCP_API quern_wchar *_wcsupr(quern_wchar *text);
QUERN_IOCP_API quern_wchar *wcstok_s(quern_wchar *text, const quern_wchar *separators,
                                     quern_wchar **rest);
QUERN_IOCP_API int _itow_s(int number, quern_wchar *text, size_t size, int base);
QUERN_IOCP_API size_t quern_iocp_mbstowcs(quern_wchar *to, const char *from, size_t size);
QUERN_IOCP_API size_t quern_iocp_wcstombs(char *to, const quern_wchar *from, size_t size);
QUERN_IOCP_API int mbstowcs_s(size_t *count, quern_wchar *to, size_t size, const char *from,
                              size_t most);
QUERN_IOCP_API int wcstombs_s(size_t *count, char *to, size_t size, const quern_wchar *from,
                              size_t most);
QUERN_IOCP_API FILE *_wfopen(const quern_wchar *path, const quern_wchar *mode);
QUERN_IOCP_API int _wfopen_s(FILE **file, const quern_wchar *path, const quern_wchar *mode);
QUERN_IOCP_API char *quern_iocp_wsetlocale(int category, const quern_wchar *name);
QUERN_IOCP_API int _putws(const quern_wchar *text);
QUERN_IOCP_API int swprintf_s(quern_wchar *text, size_t size, const quern_wchar *format, ...);
QUERN_IOCP_API int vswprintf_s(quern_wchar *text, size_t size, const quern_wchar *format,
                               va_list values);
QUERN_IOCP_API int _snwprintf_s(quern_wchar *text, size_t size, size_t most,
                                const quern_wchar *format, ...);
QUERN_IOCP_API int _vsnwprintf_s(quern_wchar *text, size_t size, size_t most,
                                 const quern_wchar *format, va_list values);
QUERN_IOCP_API int _swprintf(quern_wchar *text, const quern_wchar *format, ...);
QUERN_IOCP_API int _vswprintf(quern_wchar *text, const quern_wchar *format, va_list values);
QUERN_IOCP_API int _vscwprintf(const quern_wchar *format, va_list values);
QUERN_IOCP_API int swscanf_s(const quern_wchar *text, const quern_wchar *format, ...);

#define wprintf_s quern_iocp_wprintf
#define fwprintf_s quern_iocp_fwprintf
#define vwprintf_s quern_iocp_vwprintf
#define vfwprintf_s quern_iocp_vfwprintf
#define _snwprintf quern_iocp_swprintf
#define _vsnwprintf quern_iocp_vswprintf
#define _wsetlocale quern_iocp_wsetlocale
#define wcsnlen_s quern_iocp_wcsnlen
#define wcsicmp _wcsicmp
#define _wcstoi64 quern_iocp_wcstoll
#define _wcstoui64 quern_iocp_wcstoull
#define _wtoi(text) quern_iocp_wcstol(text, NULL, 10)
#define _wtol _wtoi
#define _wtoi64(text) quern_iocp_wcstoll(text, NULL, 10)
#define _wtoll _wtoi64
#define _wtof(text) quern_iocp_wcstod(text, NULL)

/* Calls `start` with the arguments and the environment in UTF-16, and returns its result. */
QUERN_IOCP_API int quern_iocp_run_wide(void (*start)(void), int count, char **arguments);

/* Defines main, which calls the program's function `name` through `run`. The first declaration
 * takes whatever type the program wrote before the macro. */
#define QUERN_IOCP_ENTRY(name, run, ...)                                                           \
    quern_iocp_type_of_main(void);                                                                 \
    static __typeof__(quern_iocp_type_of_main()) name(__VA_ARGS__);                                \
    int(main)(int quern_count, char **quern_arguments) {                                           \
        int status = run((void (*)(void))name, quern_count, quern_arguments);                      \
        return QUERN_IOCP_IS_VOID(__typeof__(quern_iocp_type_of_main())) ? 0 : status;             \
    }                                                                                              \
    static __typeof__(quern_iocp_type_of_main()) name(__VA_ARGS__)
#ifdef __cplusplus
#define QUERN_IOCP_IS_VOID(type) __is_same(type, void)
#else
#define QUERN_IOCP_IS_VOID(type) __builtin_types_compatible_p(type, void)
#endif
#define wmain(...) QUERN_IOCP_ENTRY(quern_iocp_wmain, quern_iocp_run_wide, __VA_ARGS__)

#endif
