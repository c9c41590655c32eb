/* Named pipes as local listeners, and connecting to them.
 *
 * A listener has no one handle. While it is not attached, its endpoint's `data` is its backlog. */
#ifndef WIN32_PIPE_LISTENER_H
#define WIN32_PIPE_LISTENER_H

#include "win32/iocp.h"

/* A member of `struct system_calls`. */
int win32_open_local(struct backend *backend, const char *path, const quern_socket_config *config,
                     struct endpoint *endpoint);

void pipe_listener_accept(struct iocp *iocp, struct request *request);
void pipe_listener_close(struct iocp *iocp, struct backlog *backlog);

#endif
