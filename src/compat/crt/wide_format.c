/* The wprintf family. Streams carry UTF-8, so wide and narrow output can be mixed, as on Windows.
 */
#include "compat/crt/format.h"
#include "compat/crt/handlers.h"

#include <strsafe.h>

/* To `file`, or else to `text`, which is terminated. Returns the units of the whole result. */
static int print(FILE *file, WCHAR *text, size_t size, const WCHAR *format, va_list values) {
    char *narrow_format = NULL;
    size_t length = 0;
    errno_t error = format ? ENOMEM : EINVAL;
    if (!format || !compat_narrow(format, &narrow_format)) {
        errno = error;
        return -1;
    }
    char *whole = compat_format(narrow_format, true, values, &length);
    struct conversion result = {0};
    if (whole)
        result = compat_utf8_to_utf16(whole, length, text, size != 0 ? size - 1 : 0);
    if (size != 0)
        text[result.written] = 0;
    bool done = whole && (!file || fwrite(whole, 1, length, file) == length);
    free(whole);
    free(narrow_format);
    return done ? (int)result.needed : -1;
}

int quern_iocp_vfwprintf(FILE *file, const WCHAR *format, va_list values) {
    return file ? print(file, NULL, 0, format, values) : -1;
}

int quern_iocp_vwprintf(const WCHAR *format, va_list values) {
    return print(stdout, NULL, 0, format, values);
}

int _vscwprintf(const WCHAR *format, va_list values) {
    return print(NULL, NULL, 0, format, values);
}

int quern_iocp_vswprintf(WCHAR *text, size_t size, const WCHAR *format, va_list values) {
    int length = print(NULL, text, text ? size : 0, format, values);
    return text && (size_t)length >= size ? -1 : length;
}

int _vswprintf(WCHAR *text, const WCHAR *format, va_list values) {
    return quern_iocp_vswprintf(text, INT_MAX, format, values);
}

int _vsnwprintf_s(WCHAR *text, size_t size, size_t most, const WCHAR *format, va_list values) {
    if (!text || size == 0) {
        errno = EINVAL;
        return -1;
    }
    int length = quern_iocp_vswprintf(text, most < size ? most + 1 : size, format, values);
    if (length < 0 && (!format || (most != _TRUNCATE && most >= size))) {
        compat_bad_argument(format ? ERANGE : EINVAL);
        *text = 0;
    }
    return length;
}

int vswprintf_s(WCHAR *text, size_t size, const WCHAR *format, va_list values) {
    return _vsnwprintf_s(text, size, size, format, values);
}

HRESULT StringCchVPrintfW(WCHAR *text, size_t size, const WCHAR *format, va_list values) {
    if (!text || !format || size == 0 || size > STRSAFE_MAX_CCH)
        return STRSAFE_E_INVALID_PARAMETER;
    return quern_iocp_vswprintf(text, size, format, values) < 0 ? STRSAFE_E_INSUFFICIENT_BUFFER
                                                                : S_OK;
}

int quern_iocp_wprintf(const WCHAR *format, ...) {
    WITH_VALUES(int, format, quern_iocp_vwprintf(format, values));
}

int quern_iocp_fwprintf(FILE *file, const WCHAR *format, ...) {
    WITH_VALUES(int, format, quern_iocp_vfwprintf(file, format, values));
}

int quern_iocp_swprintf(WCHAR *text, size_t size, const WCHAR *format, ...) {
    WITH_VALUES(int, format, quern_iocp_vswprintf(text, size, format, values));
}

int _swprintf(WCHAR *text, const WCHAR *format, ...) {
    WITH_VALUES(int, format, _vswprintf(text, format, values));
}

int swprintf_s(WCHAR *text, size_t size, const WCHAR *format, ...) {
    WITH_VALUES(int, format, vswprintf_s(text, size, format, values));
}

int _snwprintf_s(WCHAR *text, size_t size, size_t most, const WCHAR *format, ...) {
    WITH_VALUES(int, format, _vsnwprintf_s(text, size, most, format, values));
}

HRESULT StringCchPrintfW(WCHAR *text, size_t size, const WCHAR *format, ...) {
    WITH_VALUES(HRESULT, format, StringCchVPrintfW(text, size, format, values));
}

int quern_iocp_fputws(const WCHAR *text, FILE *file) {
    return quern_iocp_fwprintf(file, u"%s", text);
}

int _putws(const WCHAR *text) {
    return quern_iocp_wprintf(u"%s\n", text);
}

size_t quern_iocp_wcsftime(WCHAR *text, size_t size, const WCHAR *format, const struct tm *parts) {
    char *narrow_format = NULL, *narrow = calloc(size, 3);
    size_t length = 0;
    if (narrow && compat_narrow(format, &narrow_format) &&
        strftime(narrow, size * 3, narrow_format, parts) != 0)
        length = compat_copy_wide(narrow, text, size);
    free(narrow_format);
    free(narrow);
    return length < size ? length : 0;
}
