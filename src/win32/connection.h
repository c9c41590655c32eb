/* Accepting and making connections. */
#ifndef WIN32_CONNECTION_H
#define WIN32_CONNECTION_H

#include "win32/iocp.h"

void connection_accept(struct iocp *iocp, struct request *request);
void connection_connect(struct iocp *iocp, struct request *request);

#endif
