/* The limit of open files, and the standard streams. */
#ifndef TOOLS_COMMON_DESCRIPTORS_H
#define TOOLS_COMMON_DESCRIPTORS_H

#include <stdint.h>

/** Raises the process's soft limit of open files as far as the OS allows.
 *  @return the limit now in force, or UINT64_MAX if there is none. */
uint64_t descriptors_raise_limit(void);

/** How many more files the process can open, less a few that are kept spare, and at least 1. Call
 *  it once the runtime has opened its own. */
uint64_t descriptors_available(void);

/** Makes standard input and output carry bytes unchanged, where the C library would treat them as
 *  text. */
void descriptors_use_binary_streams(void);

#endif
