/* The code for each verb and kind of endpoint, and the members of the backend's tables. */
#ifndef WIN32_CALLS_H
#define WIN32_CALLS_H

#include "win32/iocp.h"

enum {
    PIPE_BUFFER_BYTES = 64 * 1024
};

/* Parts of win32_submit, for sockets. A receive may also be a VERB_PEEK. */
void stream_receive(struct iocp *iocp, struct request *request);
void stream_send(struct iocp *iocp, struct request *request);
void send_file_submit(struct iocp *iocp, struct request *request);
void connection_accept(struct iocp *iocp, struct request *request);
void connection_connect(struct iocp *iocp, struct request *request);
void win32_move_datagrams(struct iocp *iocp, struct request *request);

/* The same for overlapped pipes. Each joins the port when it is made, before it is attached. */
void pipe_receive(struct iocp *iocp, struct request *request);
void pipe_send(struct iocp *iocp, struct request *request);
void pipe_listener_accept(struct iocp *iocp, struct request *request);
void passing_receive(struct iocp *iocp, struct request *request);

/* Parts of win32_perform, which runs on the blocking pool. */
void send_file_perform(struct iocp *iocp, struct request *request);
void passing_send(struct request *request);
/* For a stream with TRAIT_BLOCKING. */
void descriptor_perform(const struct backend *backend, struct request *request);
void console_receive(struct request *request); /* For a handle that console_is_input(). */

bool console_is_input(HANDLE handle);

/* Moves some of `slice` on a pipe or device, and sets the request's outcome. */
void descriptor_transfer_cancellably(struct request *request, quern_slice slice);

/* For a listener that is being passed: it stops taking clients ahead of its accepts. */
void connection_share_listener(const struct endpoint *endpoint);

/* The endpoint's `data` is its backlog, or NULL if it was never attached. */
void connection_close_listener(struct iocp *iocp, const struct endpoint *endpoint);

/* A local listener has no one handle. While it is not attached, its `data` is its backlog. */
void pipe_listener_close(struct iocp *iocp, struct backlog *backlog);

/* Members of `struct backend_type` and `struct system_calls`. */
void win32_submit(struct backend *backend, struct request *requests, size_t count, uint32_t slot);
void win32_perform(struct backend *backend, struct request *request);
void win32_cancel(struct backend *backend, struct endpoint *endpoint, enum direction direction);
int win32_copy_descriptor(struct backend *backend, int descriptor, struct endpoint *endpoint);
int win32_open_local(struct backend *backend, const char *path, const quern_socket_config *config,
                     struct endpoint *endpoint);
int passing_adopt(struct backend *backend, struct endpoint *endpoint);
int passing_credentials(const struct endpoint *endpoint, struct quern_credentials *credentials);
extern const struct path_calls win32_path_calls;
int win32_sync_directory(struct backend *backend, const char *path);

#endif
