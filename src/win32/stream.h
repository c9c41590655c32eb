/* Moving bytes on a connected socket. */
#ifndef WIN32_STREAM_H
#define WIN32_STREAM_H

#include "win32/iocp.h"

/* For VERB_RECEIVE and VERB_PEEK. */
void stream_receive(struct iocp *iocp, struct request *request);
void stream_send(struct iocp *iocp, struct request *request);

#endif
