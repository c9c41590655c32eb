/* The checked calls of Microsoft's C library and of strsafe.h. Where Microsoft's would end the
 * process for a bad argument, these return the error. */
#include "compat/crt/handlers.h"
#include "compat/status.h"

#include <strsafe.h>

/* Here `unit` is the size of a character, which is 1 or that of a WCHAR. */
static size_t length_of(const void *text, size_t most, size_t unit) {
    return unit == 1 ? strnlen(text, most) : quern_iocp_wcsnlen(text, most);
}

/* Puts at most `most` characters of `from` at the start or end of `to`, as far as they fit.
 * Returns 0, EINVAL or ERANGE. */
static errno_t place(void *to, size_t size, const void *from, size_t most, bool at_end,
                     size_t unit) {
    size_t start = to && at_end ? length_of(to, size, unit) : 0;
    if (!to || !from || start == size)
        return EINVAL;
    size_t room = size - start - 1, length = length_of(from, min(most, room + 1), unit);
    char *end = (char *)to + start * unit;
    memmove(end, from, min(length, room) * unit);
    memset(end + min(length, room) * unit, 0, unit);
    return length > room ? ERANGE : 0;
}

static errno_t place_securely(void *to, size_t size, const void *from, size_t most, bool at_end,
                              size_t unit) {
    errno_t error = place(to, size, from, most, at_end, unit);
    if (error == ERANGE && most == _TRUNCATE)
        return STRUNCATE;
    if (error != 0 && to && size != 0)
        memset(to, 0, unit);
    return error != 0 ? compat_bad_argument(error) : 0;
}

errno_t quern_iocp_strncpy_s(char *to, size_t size, const char *from, size_t most) {
    return place_securely(to, size, from, most, false, sizeof *to);
}

errno_t quern_iocp_strcpy_s(char *to, size_t size, const char *from) {
    return place_securely(to, size, from, size, false, sizeof *to);
}

errno_t quern_iocp_strncat_s(char *to, size_t size, const char *from, size_t most) {
    return place_securely(to, size, from, most, true, sizeof *to);
}

errno_t quern_iocp_strcat_s(char *to, size_t size, const char *from) {
    return place_securely(to, size, from, size, true, sizeof *to);
}

errno_t wcsncpy_s(WCHAR *to, size_t size, const WCHAR *from, size_t most) {
    return place_securely(to, size, from, most, false, sizeof *to);
}

errno_t wcscpy_s(WCHAR *to, size_t size, const WCHAR *from) {
    return place_securely(to, size, from, size, false, sizeof *to);
}

errno_t wcsncat_s(WCHAR *to, size_t size, const WCHAR *from, size_t most) {
    return place_securely(to, size, from, most, true, sizeof *to);
}

errno_t wcscat_s(WCHAR *to, size_t size, const WCHAR *from) {
    return place_securely(to, size, from, size, true, sizeof *to);
}

errno_t quern_iocp_memcpy_s(void *to, size_t size, const void *from, size_t count) {
    if (count == 0)
        return 0;
    if (to && from && count <= size) {
        memmove(to, from, count);
        return 0;
    }
    if (to)
        memset(to, 0, size);
    return compat_bad_argument(to && from ? ERANGE : EINVAL);
}

errno_t quern_iocp_localtime_s(struct tm *parts, const time_t *time) {
    return parts && time && localtime_r(time, parts) ? 0 : (errno = EINVAL);
}

errno_t quern_iocp_gmtime_s(struct tm *parts, const time_t *time) {
    return parts && time && gmtime_r(time, parts) ? 0 : (errno = EINVAL);
}

errno_t quern_iocp_asctime_s(char *text, size_t size, const struct tm *parts) {
    return text && parts && strftime(text, size, "%a %b %e %H:%M:%S %Y\n", parts)
               ? 0
               : (errno = EINVAL);
}

errno_t quern_iocp_ctime_s(char *text, size_t size, const time_t *time) {
    struct tm parts;
    return quern_iocp_localtime_s(&parts, time) ? EINVAL : quern_iocp_asctime_s(text, size, &parts);
}

errno_t quern_iocp_strerror_s(char *text, size_t size, int error) {
    return place(text, size, strerror(error), SIZE_MAX, false, 1) == EINVAL ? (errno = EINVAL) : 0;
}

static errno_t change_case(char *text, size_t size, int (*change)(int)) {
    if (!text || strnlen(text, size) == size)
        return errno = EINVAL;
    for (; *text; text++)
        *text = (char)change((BYTE)*text);
    return 0;
}

errno_t _strlwr_s(char *text, size_t size) {
    return change_case(text, size, tolower);
}

errno_t _strupr_s(char *text, size_t size) {
    return change_case(text, size, toupper);
}

char *_strlwr(char *text) {
    return change_case(text, INT_MAX, tolower) == 0 ? text : NULL;
}

char *_strupr(char *text) {
    return change_case(text, INT_MAX, toupper) == 0 ? text : NULL;
}

static HRESULT place_safely(void *to, size_t size, const void *from, size_t most, bool at_end,
                            size_t unit) {
    errno_t error = size > STRSAFE_MAX_CCH ? EINVAL : place(to, size, from, most, at_end, unit);
    return error == 0        ? S_OK
           : error == ERANGE ? STRSAFE_E_INSUFFICIENT_BUFFER
                             : STRSAFE_E_INVALID_PARAMETER;
}

static HRESULT measure_safely(const void *text, size_t size, size_t *length, size_t unit) {
    size_t found = text && size <= STRSAFE_MAX_CCH ? length_of(text, size, unit) : size;
    if (length)
        *length = found < size ? found : 0;
    return found < size ? S_OK : STRSAFE_E_INVALID_PARAMETER;
}

HRESULT StringCchCopyNA(char *to, size_t size, const char *from, size_t most) {
    return place_safely(to, size, from, most, false, sizeof *to);
}

HRESULT StringCchCopyA(char *to, size_t size, const char *from) {
    return place_safely(to, size, from, size, false, sizeof *to);
}

HRESULT StringCchCatNA(char *to, size_t size, const char *from, size_t most) {
    return place_safely(to, size, from, most, true, sizeof *to);
}

HRESULT StringCchCatA(char *to, size_t size, const char *from) {
    return place_safely(to, size, from, size, true, sizeof *to);
}

HRESULT StringCchLengthA(const char *text, size_t size, size_t *length) {
    return measure_safely(text, size, length, sizeof *text);
}

LPSTR lstrcpynA(char *to, const char *from, int size) {
    return size >= 0 && place(to, (size_t)size, from, SIZE_MAX, false, sizeof *to) != EINVAL ? to
                                                                                             : NULL;
}

HRESULT StringCchCopyNW(WCHAR *to, size_t size, const WCHAR *from, size_t most) {
    return place_safely(to, size, from, most, false, sizeof *to);
}

HRESULT StringCchCopyW(WCHAR *to, size_t size, const WCHAR *from) {
    return place_safely(to, size, from, size, false, sizeof *to);
}

HRESULT StringCchCatNW(WCHAR *to, size_t size, const WCHAR *from, size_t most) {
    return place_safely(to, size, from, most, true, sizeof *to);
}

HRESULT StringCchCatW(WCHAR *to, size_t size, const WCHAR *from) {
    return place_safely(to, size, from, size, true, sizeof *to);
}

HRESULT StringCchLengthW(const WCHAR *text, size_t size, size_t *length) {
    return measure_safely(text, size, length, sizeof *text);
}

LPWSTR lstrcpynW(WCHAR *to, const WCHAR *from, int size) {
    return size >= 0 && place(to, (size_t)size, from, SIZE_MAX, false, sizeof *to) != EINVAL ? to
                                                                                             : NULL;
}

HRESULT StringCbLengthW(const WCHAR *text, size_t size, size_t *length) {
    HRESULT result = StringCchLengthW(text, size / sizeof *text, length);
    if (length)
        *length *= sizeof *text;
    return result;
}
