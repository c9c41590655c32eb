/* The printf family, with formats as Windows reads them. */
#include "compat/status.h"

#include <strsafe.h>

/* Runs `call`, which is to use `values`, and returns its result. */
#define WITH_VALUES(type, format, call)                                                            \
    va_list values;                                                                                \
    va_start(values, format);                                                                      \
    type result = (call);                                                                          \
    va_end(values);                                                                                \
    return result

static bool is_one_of(char character, const char *set) {
    return character != '\0' && strchr(set, character);
}

/* Rewrites the size of one conversion, if it is Windows's own. */
static void translate_size(const char **from, char **to) {
    const char *size = *from;
    if (strncmp(size, "I64", 3) == 0) {
        *to = stpcpy(*to, "ll");
        *from += 3;
    } else if (strncmp(size, "I32", 3) == 0) {
        *from += 3;
    } else if (size[0] == 'I') {
        *(*to)++ = 'z';
        *from += 1;
    } else if ((size[0] == 'l' && is_one_of(size[1], "diouxXn")) ||
               (size[0] == 'h' && is_one_of(size[1], "sc"))) {
        *from += 1;
    }
}

/* The result is never longer. */
static void translate(const char *from, char *to) {
    while ((*to++ = *from)) {
        if (*from++ != '%')
            continue;
        while (is_one_of(*from, "-+ #'.*$0123456789"))
            *to++ = *from++;
        translate_size(&from, &to);
        if (*from == '%')
            *to++ = *from++;
    }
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
    translate(format, native);
    int length = file               ? vfprintf(file, native, values)
                 : size == SIZE_MAX ? vsprintf(text, native, values)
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
        errno = length < 0 ? EINVAL : ERANGE;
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
