/* What the calls that take or give a path share. Either slash divides a path. One that the layer
 * makes has backslashes, since programs look for those. */
#ifndef COMPAT_PATH_TEXT_H
#define COMPAT_PATH_TEXT_H

#include "compat/crt/wide.h"

static inline bool compat_is_slash(int unit) {
    return unit == '\\' || unit == '/';
}

/* These end a call that gives `text`, which they free: they return its length, or the size that it
 * needs if that is more, or 0 for NULL. */
DWORD compat_hand_over(char *text, char *to, DWORD size);
DWORD compat_hand_over_wide(char *text, WCHAR *to, DWORD size);

/* `name` as seen from `folder`, without `.` and `..`, to be freed; or NULL without memory. */
char *compat_path_join(const char *folder, const char *name);

/* Whether `name` fits a pattern of `length` bytes with `*` and `?`, in any case of ASCII letters.
 */
bool compat_name_matches(const char *name, const char *pattern, size_t length);

#endif
