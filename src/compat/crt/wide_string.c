/* The C library's string calls for UTF-16, and Win32's conversions. */
#include "compat/crt/wide.h"

#include <locale.h>

extern char **environ;

size_t quern_iocp_wcslen(const WCHAR *text) {
    return quern_iocp_wcsnlen(text, SIZE_MAX);
}

size_t quern_iocp_wcsnlen(const WCHAR *text, size_t most) {
    size_t length = 0;
    while (length < most && text[length])
        length++;
    return length;
}

WCHAR *quern_iocp_wmemmove(WCHAR *to, const WCHAR *from, size_t count) {
    return memmove(to, from, count * sizeof *to);
}

WCHAR *quern_iocp_wmemcpy(WCHAR *to, const WCHAR *from, size_t count) {
    return memcpy(to, from, count * sizeof *to);
}

WCHAR *quern_iocp_wmemset(WCHAR *to, WCHAR unit, size_t count) {
    for (size_t i = 0; i < count; i++)
        to[i] = unit;
    return to;
}

int quern_iocp_wmemcmp(const WCHAR *a, const WCHAR *b, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (a[i] != b[i])
            return a[i] < b[i] ? -1 : 1;
    return 0;
}

WCHAR *quern_iocp_wcscpy(WCHAR *to, const WCHAR *from) {
    return quern_iocp_wmemmove(to, from, quern_iocp_wcslen(from) + 1);
}

WCHAR *quern_iocp_wcsncpy(WCHAR *to, const WCHAR *from, size_t count) {
    size_t length = quern_iocp_wcsnlen(from, count);
    quern_iocp_wmemset(to + length, 0, count - length);
    return quern_iocp_wmemmove(to, from, length);
}

WCHAR *quern_iocp_wcsncat(WCHAR *to, const WCHAR *from, size_t most) {
    size_t length = quern_iocp_wcsnlen(from, most);
    quern_iocp_wmemmove(to + quern_iocp_wcslen(to), from, length)[length] = 0;
    return to;
}

WCHAR *quern_iocp_wcscat(WCHAR *to, const WCHAR *from) {
    return quern_iocp_wcsncat(to, from, SIZE_MAX);
}

/* Letter case is that of the "C" locale, in which a Windows program starts. */
static int lower(WCHAR unit) {
    return unit >= 'A' && unit <= 'Z' ? unit - 'A' + 'a' : unit;
}

int quern_iocp_wcsncmp(const WCHAR *a, const WCHAR *b, size_t most) {
    for (size_t i = 0; i < most && (a[i] || b[i]); i++)
        if (a[i] != b[i])
            return a[i] < b[i] ? -1 : 1;
    return 0;
}

int quern_iocp_wcscmp(const WCHAR *a, const WCHAR *b) {
    return quern_iocp_wcsncmp(a, b, SIZE_MAX);
}

int _wcsnicmp(const WCHAR *a, const WCHAR *b, size_t most) {
    for (size_t i = 0; i < most && (a[i] || b[i]); i++)
        if (lower(a[i]) != lower(b[i]))
            return lower(a[i]) - lower(b[i]);
    return 0;
}

int _wcsicmp(const WCHAR *a, const WCHAR *b) {
    return _wcsnicmp(a, b, SIZE_MAX);
}

WCHAR *_wcslwr(WCHAR *text) {
    for (WCHAR *unit = text; *unit; unit++)
        *unit = (WCHAR)lower(*unit);
    return text;
}

WCHAR *_wcsupr(WCHAR *text) {
    for (WCHAR *unit = text; *unit; unit++)
        if (*unit >= 'a' && *unit <= 'z')
            *unit = (WCHAR)(*unit - 'a' + 'A');
    return text;
}

WCHAR *quern_iocp_wcschr(const WCHAR *text, WCHAR unit) {
    while (*text && *text != unit)
        text++;
    return *text == unit ? (WCHAR *)text : NULL;
}

WCHAR *quern_iocp_wcsrchr(const WCHAR *text, WCHAR unit) {
    for (size_t i = quern_iocp_wcslen(text) + 1; i-- > 0;)
        if (text[i] == unit)
            return (WCHAR *)text + i;
    return NULL;
}

WCHAR *quern_iocp_wcsstr(const WCHAR *text, const WCHAR *part) {
    for (size_t length = quern_iocp_wcslen(part); quern_iocp_wcsncmp(text, part, length) != 0;)
        if (!*text++)
            return NULL;
    return (WCHAR *)text;
}

static size_t span(const WCHAR *text, const WCHAR *set, bool inside) {
    size_t length = 0;
    while (text[length] && (quern_iocp_wcschr(set, text[length]) != NULL) == inside)
        length++;
    return length;
}

size_t quern_iocp_wcsspn(const WCHAR *text, const WCHAR *set) {
    return span(text, set, true);
}

size_t quern_iocp_wcscspn(const WCHAR *text, const WCHAR *set) {
    return span(text, set, false);
}

WCHAR *quern_iocp_wcspbrk(const WCHAR *text, const WCHAR *set) {
    text += span(text, set, false);
    return *text ? (WCHAR *)text : NULL;
}

WCHAR *wcstok_s(WCHAR *text, const WCHAR *separators, WCHAR **rest) {
    text = text ? text : *rest;
    text += span(text, separators, true);
    *rest = text + span(text, separators, false);
    if (**rest)
        *(*rest)++ = 0;
    return *text ? text : NULL;
}

WCHAR *_wcsdup(const WCHAR *text) {
    WCHAR *copy = text ? calloc(quern_iocp_wcslen(text) + 1, sizeof *copy) : NULL;
    return copy ? quern_iocp_wcscpy(copy, text) : NULL;
}

static bool is_utf8(UINT page) {
    return page == CP_ACP || page == CP_OEMCP || page == CP_THREAD_ACP || page == CP_UTF8;
}

static bool can_convert(UINT page, const void *from, int count, const void *to, int size) {
    return is_utf8(page) && from && count != 0 && size >= 0 && (to || size == 0);
}

static int end_conversion(struct conversion result, bool strict, int size) {
    if (strict && result.replaced)
        return compat_fail(ERROR_NO_UNICODE_TRANSLATION);
    if (result.needed > (size_t)(size == 0 ? INT_MAX : size))
        return compat_fail(ERROR_INSUFFICIENT_BUFFER);
    return (int)result.needed;
}

int MultiByteToWideChar(UINT page, DWORD flags, LPCCH from, int count, LPWSTR to, int size) {
    if (!can_convert(page, from, count, to, size))
        return compat_fail(ERROR_INVALID_PARAMETER);
    size_t length = count < 0 ? strlen(from) + 1 : (size_t)count;
    return end_conversion(compat_utf8_to_utf16(from, length, to, (size_t)size),
                          flags & MB_ERR_INVALID_CHARS, size);
}

/* UTF-8 has every character, so it needs no substitute. */
int WideCharToMultiByte(UINT page, DWORD flags, LPCWCH from, int count, LPSTR to, int size,
                        LPCCH substitute, LPBOOL substituted) {
    (void)substitute;
    if (!can_convert(page, from, count, to, size))
        return compat_fail(ERROR_INVALID_PARAMETER);
    size_t length = count < 0 ? quern_iocp_wcslen(from) + 1 : (size_t)count;
    struct conversion result = compat_utf16_to_utf8(from, length, to, (size_t)size);
    if (substituted)
        *substituted = result.replaced;
    return end_conversion(result, flags & WC_ERR_INVALID_CHARS, size);
}

size_t quern_iocp_mbstowcs(WCHAR *to, const char *from, size_t size) {
    struct conversion result = compat_utf8_to_utf16(from, strlen(from), to, to ? size : 0);
    if (to && result.written < size)
        to[result.written] = 0;
    return to ? result.written : result.needed;
}

size_t quern_iocp_wcstombs(char *to, const WCHAR *from, size_t size) {
    struct conversion result =
        compat_utf16_to_utf8(from, quern_iocp_wcslen(from), to, to ? size : 0);
    if (to && result.written < size)
        to[result.written] = '\0';
    return to ? result.written : result.needed;
}

/* Ends a checked conversion that was given room for `min(most, size - 1)` units. */
static errno_t end_checked(struct conversion result, size_t *count, void *to, size_t size,
                           size_t most, size_t unit) {
    bool cut = to && result.written < result.needed && most >= size;
    bool failed = cut && most != _TRUNCATE;
    size_t length = !to ? result.needed : failed ? 0 : result.written;
    if (to)
        memset((char *)to + length * unit, 0, unit);
    if (count)
        *count = failed ? 0 : length + 1;
    return failed ? (errno = ERANGE) : cut ? STRUNCATE : 0;
}

errno_t mbstowcs_s(size_t *count, WCHAR *to, size_t size, const char *from, size_t most) {
    if (!from || !to != (size == 0))
        return errno = EINVAL;
    size_t room = to ? min(most, size - 1) : 0;
    return end_checked(compat_utf8_to_utf16(from, strlen(from), to, room), count, to, size, most,
                       sizeof *to);
}

errno_t wcstombs_s(size_t *count, char *to, size_t size, const WCHAR *from, size_t most) {
    if (!from || !to != (size == 0))
        return errno = EINVAL;
    size_t room = to ? min(most, size - 1) : 0;
    return end_checked(compat_utf16_to_utf8(from, quern_iocp_wcslen(from), to, room), count, to,
                       size, most, sizeof *to);
}

char *quern_iocp_wsetlocale(int category, const WCHAR *name) {
    WITH_NARROW(char *, name, NULL, setlocale(category, narrow));
}

static WCHAR **widen_list(char **list) {
    size_t count = 0;
    while (list[count])
        count++;
    WCHAR **wide = calloc(count + 1, sizeof *wide);
    for (size_t i = 0; i < count || !wide; i++) {
        if (!wide || !compat_widen(list[i], &wide[i])) {
            fputs("out of memory for the arguments of wmain\n", stderr);
            abort();
        }
    }
    return wide;
}

/* The lists last as long as the process. A function that declares fewer parameters ignores the
 * rest, on every calling convention that the layer runs on. */
int quern_iocp_run_wide(void (*start)(void), int count, char **arguments) {
    static WCHAR **volatile wide_arguments, **volatile wide_environment;
    wide_arguments = widen_list(arguments);
    wide_environment = widen_list(environ);
    return ((int (*)(int, WCHAR **, WCHAR **))start)(count, wide_arguments, wide_environment);
}
