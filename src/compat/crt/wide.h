/* Conversion between the two forms of text. A WCHAR is a UTF-16 unit, as on Windows, and narrow
 * text is UTF-8. A `W` call converts its arguments and uses the `A` call. Whatever is not valid in
 * its encoding becomes U+FFFD. */
#ifndef COMPAT_CRT_WIDE_H
#define COMPAT_CRT_WIDE_H

#include "compat/status.h"

struct conversion {
    size_t needed;  /* Units of the whole result. */
    size_t written; /* Units stored. A character is stored whole or not at all. */
    bool replaced;  /* Some of the input was not valid. */
};

/* These convert exactly `count` units, and add no terminator. `to` may be NULL if `room` is 0. */
struct conversion compat_utf16_to_utf8(const WCHAR *from, size_t count, char *to, size_t room);
struct conversion compat_utf8_to_utf16(const char *from, size_t count, WCHAR *to, size_t room);

/* Converts terminated text into `to` if all of it fits in `size` units, with its terminator.
 * Returns its length in units either way. */
size_t compat_copy_wide(const char *text, WCHAR *to, size_t size);

/* These store a terminated copy, which the caller frees, or NULL if the text is NULL. Without
 * memory they store NULL, set the last error and return false. */
bool compat_narrow(const WCHAR *text, char **copy);
bool compat_widen(const char *text, WCHAR **copy);

/* Returns `call`, which is to use `narrow`, or `failure` if there is no memory for that. */
#define WITH_NARROW(type, text, failure, call)                                                     \
    char *narrow;                                                                                  \
    type result = compat_narrow(text, &narrow) ? (call) : (failure);                               \
    free(narrow);                                                                                  \
    return result

/* WITH_NARROW for a call that uses `first` and `second`. */
#define WITH_TWO_NARROW(type, one, other, failure, call)                                           \
    char *first, *second = NULL;                                                                   \
    type result =                                                                                  \
        compat_narrow(one, &first) && compat_narrow(other, &second) ? (call) : (failure);          \
    free(first);                                                                                   \
    free(second);                                                                                  \
    return result

/* Ends a call that gives text: returns its length, or the size that it needs if that is more. */
static inline DWORD compat_give_wide(const char *text, WCHAR *to, DWORD size) {
    DWORD length = (DWORD)compat_copy_wide(text, to, size);
    return to && length < size ? length : length + 1;
}

#endif
