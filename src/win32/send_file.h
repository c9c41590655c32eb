/* VERB_SEND_FILE. */
#ifndef WIN32_SEND_FILE_H
#define WIN32_SEND_FILE_H

#include "win32/iocp.h"

/* For a socket. */
void send_file_submit(struct iocp *iocp, struct request *request);

void send_file_perform(struct iocp *iocp, struct request *request);

#endif
