/* The text of an INI file. It is UTF-8 in memory, and a file keeps the encoding that it had. */
#ifndef COMPAT_INI_H
#define COMPAT_INI_H

#include "compat/status.h"

struct ini {
    char *text;
    size_t size;
    size_t mark_size; /* Of the byte order mark with which it begins. */
    bool is_wide;
};

/* These set the last error if they fail. A file that is not loaded reads as empty. */
bool compat_ini_load(const char *path, struct ini *ini);
bool compat_ini_store(const char *path, const struct ini *ini);

#endif
