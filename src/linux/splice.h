#ifndef LINUX_SPLICE_H
#define LINUX_SPLICE_H

#include "stream/backend.h"

/* The backend function `open_pipe`. */
bool linux_open_pipe(struct backend *backend, unsigned count, struct endpoint ends[2]);

#endif
