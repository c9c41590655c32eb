/* The checked calls of Microsoft's C library and of strsafe.h. Where Microsoft's would end the
 * process for a bad argument, these return the error. */
#include "compat/status.h"

#include <strsafe.h>

/* Puts at most `most` characters of `from` at the start or end of `to`, as far as they fit.
 * Returns 0, EINVAL or ERANGE. */
static errno_t place(char *to, size_t size, const char *from, size_t most, bool at_end) {
    size_t start = to && at_end ? strnlen(to, size) : 0;
    if (!to || !from || start == size)
        return EINVAL;
    size_t room = size - start - 1, length = strnlen(from, min(most, room + 1));
    memmove(to + start, from, min(length, room));
    to[start + min(length, room)] = '\0';
    return length > room ? ERANGE : 0;
}

static errno_t secure_result(errno_t error, char *to, size_t size, bool may_truncate) {
    if (error == ERANGE && may_truncate)
        return STRUNCATE;
    if (error != 0 && to && size != 0)
        *to = '\0';
    return error != 0 ? (errno = error) : 0;
}

errno_t quern_iocp_strncpy_s(char *to, size_t size, const char *from, size_t most) {
    return secure_result(place(to, size, from, most, false), to, size, most == _TRUNCATE);
}

errno_t quern_iocp_strcpy_s(char *to, size_t size, const char *from) {
    return secure_result(place(to, size, from, size, false), to, size, false);
}

errno_t quern_iocp_strncat_s(char *to, size_t size, const char *from, size_t most) {
    return secure_result(place(to, size, from, most, true), to, size, most == _TRUNCATE);
}

errno_t quern_iocp_strcat_s(char *to, size_t size, const char *from) {
    return secure_result(place(to, size, from, size, true), to, size, false);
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
    return errno = to && from ? ERANGE : EINVAL;
}

errno_t quern_iocp_fopen_s(FILE **file, const char *path, const char *mode) {
    if (!file || !path || !mode)
        return errno = EINVAL;
    return (*file = fopen(path, mode)) ? 0 : errno;
}

errno_t quern_iocp_localtime_s(struct tm *parts, const time_t *time) {
    return parts && time && localtime_r(time, parts) ? 0 : (errno = EINVAL);
}

errno_t quern_iocp_gmtime_s(struct tm *parts, const time_t *time) {
    return parts && time && gmtime_r(time, parts) ? 0 : (errno = EINVAL);
}

static HRESULT place_safely(char *to, size_t size, const char *from, size_t most, bool at_end) {
    errno_t error = size > STRSAFE_MAX_CCH ? EINVAL : place(to, size, from, most, at_end);
    return error == 0        ? S_OK
           : error == ERANGE ? STRSAFE_E_INSUFFICIENT_BUFFER
                             : STRSAFE_E_INVALID_PARAMETER;
}

HRESULT StringCchCopyNA(char *to, size_t size, const char *from, size_t most) {
    return place_safely(to, size, from, most, false);
}

HRESULT StringCchCopyA(char *to, size_t size, const char *from) {
    return place_safely(to, size, from, size, false);
}

HRESULT StringCchCatNA(char *to, size_t size, const char *from, size_t most) {
    return place_safely(to, size, from, most, true);
}

HRESULT StringCchCatA(char *to, size_t size, const char *from) {
    return place_safely(to, size, from, size, true);
}

HRESULT StringCchLengthA(const char *text, size_t size, size_t *length) {
    size_t found = text && size <= STRSAFE_MAX_CCH ? strnlen(text, size) : size;
    if (length)
        *length = found < size ? found : 0;
    return found < size ? S_OK : STRSAFE_E_INVALID_PARAMETER;
}
