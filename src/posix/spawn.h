/* Starting a program on Unix systems. */
#ifndef POSIX_SPAWN_H
#define POSIX_SPAWN_H

#include "services/child.h"

/* Returns a status, once the program is loaded and has no copy of a close-on-exec descriptor. */
int spawn_program(const struct child_options *options, pid_t *id);

/* close(), for a descriptor that holds a lock, a port or a file that may be run next. A child has a
 * copy of every descriptor until its program is loaded, so this waits for a spawn in progress. */
int spawn_close_descriptor(int descriptor);

#endif
