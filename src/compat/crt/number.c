/* Numbers to and from text. A `long` on Windows has 32 bits, and its conversions saturate there. */
#include "compat/crt/wide.h"

#include <quern_port.h>

int quern_iocp_strtol(const char *text, char **end, int base) {
    long long number = strtoll(text, end, base);
    if (number < INT_MIN || number > INT_MAX)
        errno = ERANGE;
    return (int)max(min(number, INT_MAX), INT_MIN);
}

unsigned quern_iocp_strtoul(const char *text, char **end, int base) {
    long long number = strtoll(text, end, base);
    if (number >= -(long long)UINT_MAX && number <= UINT_MAX)
        return (unsigned)number;
    errno = ERANGE;
    return UINT_MAX;
}

int quern_iocp_atol(const char *text) {
    return quern_iocp_strtol(text, NULL, 10);
}

/* A number is in ASCII, so an offset in the narrow copy is the same in the wide text. */
#define PARSE_WIDE(type, call)                                                                     \
    char *narrow, *stop;                                                                           \
    if (!text || !compat_narrow(text, &narrow)) {                                                  \
        errno = text ? ENOMEM : EINVAL;                                                            \
        return 0;                                                                                  \
    }                                                                                              \
    type number = (call);                                                                          \
    if (end)                                                                                       \
        *end = (WCHAR *)text + (stop - narrow);                                                    \
    free(narrow);                                                                                  \
    return number

int quern_iocp_wcstol(const WCHAR *text, WCHAR **end, int base) {
    PARSE_WIDE(int, quern_iocp_strtol(narrow, &stop, base));
}

unsigned quern_iocp_wcstoul(const WCHAR *text, WCHAR **end, int base) {
    PARSE_WIDE(unsigned, quern_iocp_strtoul(narrow, &stop, base));
}

int64_t quern_iocp_wcstoll(const WCHAR *text, WCHAR **end, int base) {
    PARSE_WIDE(int64_t, strtoll(narrow, &stop, base));
}

uint64_t quern_iocp_wcstoull(const WCHAR *text, WCHAR **end, int base) {
    PARSE_WIDE(uint64_t, strtoull(narrow, &stop, base));
}

double quern_iocp_wcstod(const WCHAR *text, WCHAR **end) {
    PARSE_WIDE(double, strtod(narrow, &stop));
}

enum {
    NUMBER_SIZE = 66 /* 64 binary digits, a sign and a terminator. */
};

static errno_t write_number(uint64_t magnitude, bool negative, char *text, size_t size, int base) {
    char digits[NUMBER_SIZE] = "", *first = digits + sizeof digits - 1;
    if (base < 2 || base > 36)
        return errno = EINVAL;
    do
        *--first = "0123456789abcdefghijklmnopqrstuvwxyz"[magnitude % (unsigned)base];
    while ((magnitude /= (unsigned)base) != 0);
    if (negative)
        *--first = '-';
    return quern_iocp_strcpy_s(text, size, first);
}

errno_t _ui64toa_s(uint64_t number, char *text, size_t size, int base) {
    return write_number(number, false, text, size, base);
}

/* Only base 10 has a sign. */
errno_t _i64toa_s(int64_t number, char *text, size_t size, int base) {
    bool negative = number < 0 && base == 10;
    return write_number(negative ? -(uint64_t)number : (uint64_t)number, negative, text, size,
                        base);
}

errno_t _itoa_s(int number, char *text, size_t size, int base) {
    return _i64toa_s(base == 10 ? number : (int64_t)(unsigned)number, text, size, base);
}

errno_t _itow_s(int number, WCHAR *text, size_t size, int base) {
    char narrow[NUMBER_SIZE];
    errno_t error = _itoa_s(number, narrow, sizeof narrow, base);
    return error != 0 ? error : mbstowcs_s(NULL, text, size, narrow, size);
}

char *_itoa(int number, char *text, int base) {
    return _itoa_s(number, text, NUMBER_SIZE, base) == 0 ? text : NULL;
}

char *_i64toa(int64_t number, char *text, int base) {
    return _i64toa_s(number, text, NUMBER_SIZE, base) == 0 ? text : NULL;
}

char *_ui64toa(uint64_t number, char *text, int base) {
    return _ui64toa_s(number, text, NUMBER_SIZE, base) == 0 ? text : NULL;
}
