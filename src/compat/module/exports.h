/* The layer's calls, sorted by name. exports.cmake makes the table. */
#ifndef COMPAT_EXPORTS_H
#define COMPAT_EXPORTS_H

#include "compat/status.h"

struct export {
    const char *name;
    void (*function)(void);
};

extern const struct export compat_exports[];
extern const size_t compat_export_count;

#endif
