/* Receiving from a console. */
#ifndef WIN32_CONSOLE_H
#define WIN32_CONSOLE_H

#include "win32/iocp.h"

bool console_is_input(HANDLE handle);

/* Does a VERB_RECEIVE or a VERB_PEEK, on the blocking pool. */
void console_receive(struct request *request);

#endif
