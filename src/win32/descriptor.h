/* Copies of C library descriptors, and transfers that block a thread of the blocking pool. */
#ifndef WIN32_DESCRIPTOR_H
#define WIN32_DESCRIPTOR_H

#include "win32/iocp.h"

/* A member of `struct system_calls`. */
int win32_copy_descriptor(struct backend *backend, int descriptor, struct endpoint *endpoint);

/* For a stream with TRAIT_BLOCKING. */
void descriptor_perform(struct request *request);

/* Moves some of `slice` on a pipe or device, and sets the request's outcome. */
void descriptor_transfer_cancellably(struct request *request, quern_slice slice);

#endif
