/* Overlapped pipes. Each joins the port when it is made, before it is attached. */
#ifndef WIN32_PIPE_H
#define WIN32_PIPE_H

#include "win32/iocp.h"

enum {
    PIPE_BUFFER_BYTES = 64 * 1024
};

/* For VERB_RECEIVE and VERB_PEEK. */
void pipe_receive(struct iocp *iocp, struct request *request);
void pipe_send(struct iocp *iocp, struct request *request);

#endif
