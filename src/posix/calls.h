/* The system calls that every Unix backend makes the same way. */
#ifndef POSIX_CALLS_H
#define POSIX_CALLS_H

#include "io/backend.h"

#include <sys/uio.h>

extern const struct system_calls posix_calls;

_Static_assert(sizeof(quern_slice) == sizeof(struct iovec) &&
                   offsetof(quern_slice, size) == offsetof(struct iovec, iov_len),
               "slices are passed to the kernel as they are");

static inline struct iovec *posix_vectors(const struct request *request) {
    return (struct iovec *)(void *)request->slices;
}

static inline int posix_descriptor(const struct request *request) {
    return (int)request->name.endpoint->native;
}

/* `result` is a count of bytes, or a negated errno. */
void posix_set_outcome(struct request *request, ssize_t result);

/* Does a request with one plain call, which for a socket never blocks. */
void posix_perform(struct backend *backend, struct request *request);

/* Like accept, but the new socket is non-blocking and not inherited. */
int posix_accept(int listener);

int posix_open_socket(struct backend *backend, const struct socket_plan *plan,
                      struct endpoint *endpoint);
int posix_adopt_socket(struct backend *backend, struct endpoint *endpoint);

#endif
