/* The printf family, with formats as Windows reads them. */
#include "compat/crt/format.h"
#include "compat/crt/handlers.h"

#include <strsafe.h>

/* Rewrites a format for the system's printf, and the result is never longer. Returns false if the
 * format has a conversion of UTF-16 text, which the system cannot do. */
static bool translate(const char *from, char *to) {
    while ((*to++ = *from)) {
        if (*from++ != '%')
            continue;
        struct specification specification = compat_read_specification(from, false);
        if (specification.wide)
            return false;
        to = compat_write_specification(&specification, to);
        from = specification.end;
    }
    return true;
}

static int print_mixed(FILE *file, char *text, size_t size, const char *format, va_list values) {
    size_t length;
    char *whole = compat_format(format, false, values, &length);
    bool done = whole && (!file || fwrite(whole, 1, length, file) == length);
    if (done && !file && size != 0) {
        memcpy(text, whole, min(length, size - 1));
        text[min(length, size - 1)] = '\0';
    }
    free(whole);
    return done ? (int)length : -1;
}

/* To `file`, or else to `text`; a `size` of SIZE_MAX means that it is large enough. */
static int print(FILE *file, char *text, size_t size, const char *format, va_list values) {
    char room[512];
    size_t needed = format ? strlen(format) + 1 : 0;
    char *native = needed <= sizeof room ? room : malloc(needed);
    if (!format || !native) {
        errno = format ? ENOMEM : EINVAL;
        return -1;
    }
    int length = !translate(format, native) ? print_mixed(file, text, size, format, values)
                 : file                     ? vfprintf(file, native, values)
                 : size == SIZE_MAX         ? vsprintf(text, native, values)
                                            : vsnprintf(text, min(size, INT_MAX), native, values);
    if (native != room)
        free(native);
    return length;
}

int quern_iocp_vfprintf(FILE *file, const char *format, va_list values) {
    return file ? print(file, NULL, 0, format, values) : -1;
}

int quern_iocp_vprintf(const char *format, va_list values) {
    return print(stdout, NULL, 0, format, values);
}

int quern_iocp_vsprintf(char *text, const char *format, va_list values) {
    return print(NULL, text, SIZE_MAX, format, values);
}

int quern_iocp_vsnprintf(char *text, size_t size, const char *format, va_list values) {
    return print(NULL, text, size, format, values);
}

/* Unlike Microsoft's, it always terminates. */
int quern_iocp_legacy_vsnprintf(char *text, size_t size, const char *format, va_list values) {
    int length = print(NULL, text, size, format, values);
    return text && (size_t)length >= size ? -1 : length;
}

int _vsnprintf_s(char *text, size_t size, size_t most, const char *format, va_list values) {
    if (!text || size == 0) {
        errno = EINVAL;
        return -1;
    }
    size_t room = most < size ? most + 1 : size;
    int length = print(NULL, text, room, format, values);
    if (length >= 0 && (size_t)length < room)
        return length;
    if (length < 0 || (most != _TRUNCATE && most >= size)) {
        compat_bad_argument(length < 0 ? EINVAL : ERANGE);
        *text = '\0';
    }
    return -1;
}

int quern_iocp_vsprintf_s(char *text, size_t size, const char *format, va_list values) {
    return _vsnprintf_s(text, size, size, format, values);
}

HRESULT StringCchVPrintfA(char *text, size_t size, const char *format, va_list values) {
    if (!text || !format || size == 0 || size > STRSAFE_MAX_CCH)
        return STRSAFE_E_INVALID_PARAMETER;
    return _vsnprintf_s(text, size, _TRUNCATE, format, values) < 0 ? STRSAFE_E_INSUFFICIENT_BUFFER
                                                                   : S_OK;
}

int quern_iocp_printf(const char *format, ...) {
    WITH_VALUES(int, format, quern_iocp_vprintf(format, values));
}

int quern_iocp_fprintf(FILE *file, const char *format, ...) {
    WITH_VALUES(int, format, quern_iocp_vfprintf(file, format, values));
}

int quern_iocp_sprintf(char *text, const char *format, ...) {
    WITH_VALUES(int, format, quern_iocp_vsprintf(text, format, values));
}

int quern_iocp_snprintf(char *text, size_t size, const char *format, ...) {
    WITH_VALUES(int, format, quern_iocp_vsnprintf(text, size, format, values));
}

int quern_iocp_legacy_snprintf(char *text, size_t size, const char *format, ...) {
    WITH_VALUES(int, format, quern_iocp_legacy_vsnprintf(text, size, format, values));
}

int quern_iocp_sprintf_s(char *text, size_t size, const char *format, ...) {
    WITH_VALUES(int, format, quern_iocp_vsprintf_s(text, size, format, values));
}

int _snprintf_s(char *text, size_t size, size_t most, const char *format, ...) {
    WITH_VALUES(int, format, _vsnprintf_s(text, size, most, format, values));
}

HRESULT StringCchPrintfA(char *text, size_t size, const char *format, ...) {
    WITH_VALUES(HRESULT, format, StringCchVPrintfA(text, size, format, values));
}

int _scprintf(const char *format, ...) {
    WITH_VALUES(int, format, print(NULL, NULL, 0, format, values));
}
