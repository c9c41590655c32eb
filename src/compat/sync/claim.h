/* Names that one process at a time may have, among all those of a user on this machine. */
#ifndef COMPAT_CLAIM_H
#define COMPAT_CLAIM_H

#include "compat/status.h"

enum {
    CLAIM_PATH_SIZE = 64
};

/* The number that stands for `name`. Two names have the same by a chance of one in 2^62. */
uint64_t compat_name_key(const char *name);

/* These return 0 or a Win32 error, which is ERROR_ALREADY_EXISTS if another process has the name.
 * A process must not claim a name that it has. Its claims end with it. */
DWORD compat_name_claim(uint64_t key);
DWORD compat_name_probe(uint64_t key);
void compat_name_unclaim(uint64_t key);

/* The path of a file for that name, in a folder that only this user can enter. */
DWORD compat_name_path(uint64_t key, char path[CLAIM_PATH_SIZE]);

#endif
