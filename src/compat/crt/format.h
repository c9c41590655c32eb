/* What the printf and scanf families share: the reading of a conversion specification. */
#ifndef COMPAT_CRT_FORMAT_H
#define COMPAT_CRT_FORMAT_H

#include "compat/crt/wide.h"

/* Runs `call`, which is to use `values`, and returns its result. */
#define WITH_VALUES(type, format, call)                                                            \
    va_list values;                                                                                \
    va_start(values, format);                                                                      \
    type result = (call);                                                                          \
    va_end(values);                                                                                \
    return result

struct specification {
    const char *options; /* The flags, the width and the precision, as they were written. */
    size_t options_length;
    const char *size; /* As the system spells it. */
    char type;        /* 0 if the format ended first. `S` and `C` are given as `s` and `c`. */
    bool wide;        /* The argument is UTF-16. */
    const char *end;
};

/* Reads what follows a `%`. `wide_format` says that the format was given in UTF-16. */
struct specification compat_read_specification(const char *text, bool wide_format);
/* Writes it as the system spells it, without the `%`, and returns the end. It is never longer. */
char *compat_write_specification(const struct specification *specification, char *to);

/* Returns the formatted text in UTF-8, which the caller frees; or NULL, with errno set. */
char *compat_format(const char *format, bool wide_format, va_list values, size_t *length);

#endif
