/* UDP. */
#ifndef WIN32_DATAGRAM_H
#define WIN32_DATAGRAM_H

#include "win32/iocp.h"

void win32_move_datagrams(struct iocp *iocp, struct request *request);

#endif
