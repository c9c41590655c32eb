/* The system calls that every Unix backend makes the same way. */
#ifndef POSIX_CALLS_H
#define POSIX_CALLS_H

#include "posix/facilities.h"
#include "stream/backend.h"

#include <sys/uio.h>
#include <uv.h>

extern const struct system_calls posix_calls;
extern const struct path_calls posix_path_calls;

_Static_assert(sizeof(quern_slice) == sizeof(struct iovec) &&
                   offsetof(quern_slice, size) == offsetof(struct iovec, iov_len),
               "slices are passed to the kernel as they are");

static inline struct iovec *posix_vectors(const struct request *request) {
    return (struct iovec *)(void *)request->slices;
}

static inline int posix_descriptor(const struct request *request) {
    return (int)request->name.endpoint->native;
}

static inline int posix_vector_count(const struct request *request) {
    return request->slice_count < MOST_VECTORS ? (int)request->slice_count : MOST_VECTORS;
}

/* The status for an errno value, or for 0. */
int posix_status(int error);

/* `result` is a count of bytes, or a negated errno. */
void posix_set_outcome(struct request *request, ssize_t result);

/* Does a request with one plain call, which may block. A send that meets a passing shortage of
 * kernel buffers is answered STATUS_UNSUPPORTED, so that the blocking pool tries it again. */
void posix_perform(struct backend *backend, struct request *request);

/* The same if it would not block, and otherwise answers STATUS_UNSUPPORTED or QUERN_EAGAIN. */
void posix_submit(struct backend *backend, struct request *request);

/* Parts of posix_perform. Each returns a count of bytes, or -1 with errno set. */
ssize_t posix_call_file(struct request *request);
ssize_t posix_call_datagrams(struct request *request);
ssize_t posix_write_pipe(const struct request *request);
ssize_t posix_send_file(struct request *request);
ssize_t posix_send_handle(struct backend *backend, const struct request *request);
ssize_t posix_receive_handle(struct request *request);
ssize_t posix_splice(struct request *request);

/* For an endpoint that has TRAIT_OWNS_NAME, once, before it is closed: unlinks its name, unless
 * that now belongs to another file. */
void posix_remove_name(struct backend *backend, const struct endpoint *endpoint);

/* Has that leave the name, which another process now uses too. */
void posix_keep_name(struct backend *backend, const struct endpoint *endpoint);

void posix_file_info(const uv_stat_t *stat, quern_file_info *info);

/* Members of `struct system_calls`. */
int posix_adopt_received(struct backend *backend, struct endpoint *endpoint);
int posix_peer_credentials(const struct endpoint *endpoint, struct quern_credentials *credentials);
int posix_open_local(struct backend *backend, const char *path, const quern_socket_config *config,
                     struct endpoint *endpoint);
int posix_copy_descriptor(struct backend *backend, int descriptor, struct endpoint *endpoint);
int posix_open_file(struct backend *backend, const char *path, unsigned flags,
                    struct endpoint *endpoint);
int posix_sync_directory(struct backend *backend, const char *path);
int posix_control_file(const struct endpoint *endpoint, const struct file_control *control);
int posix_open_socket(struct backend *backend, const struct socket_plan *plan,
                      struct endpoint *endpoint);
int posix_adopt_socket(struct endpoint *endpoint);

#endif
