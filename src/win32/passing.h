/* Passing sockets over named pipes, and the peer's credentials. */
#ifndef WIN32_PASSING_H
#define WIN32_PASSING_H

#include "win32/iocp.h"

/* On the blocking pool. */
void passing_send(struct request *request);

void passing_receive(struct iocp *iocp, struct request *request);

/* Members of `struct system_calls`. */
int passing_adopt(struct backend *backend, struct endpoint *endpoint);
int passing_credentials(const struct endpoint *endpoint, struct quern_credentials *credentials);

#endif
