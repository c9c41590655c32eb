/* Accepting and making connections. */
#ifndef WIN32_CONNECTION_H
#define WIN32_CONNECTION_H

#include "win32/iocp.h"

void connection_accept(struct iocp *iocp, struct request *request);
/* The endpoint's `data` is its backlog, or NULL if it was never attached. */
void connection_close_listener(struct iocp *iocp, const struct endpoint *endpoint);
/* For a listener that is being passed: it stops taking clients ahead of its accepts. */
void connection_share_listener(const struct endpoint *endpoint);
void connection_connect(struct iocp *iocp, struct request *request);

#endif
