/* The limit of open files. */
#ifndef TOOLS_COMMON_DESCRIPTORS_H
#define TOOLS_COMMON_DESCRIPTORS_H

#include <stdint.h>

/** Raises the process's soft limit of open files as far as the OS allows.
 *  @return the limit now in force, or UINT64_MAX if there is none. */
uint64_t descriptors_raise_limit(void);

#endif
