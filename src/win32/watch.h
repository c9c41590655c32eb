/* Watches: overlapped calls that move no bytes, and end in a readiness event.
 *
 * An endpoint has at most one in each direction. It belongs to no request, so it goes on after a
 * cancel, and may end after its endpoint is closed. */
#ifndef WIN32_WATCH_H
#define WIN32_WATCH_H

#include "win32/iocp.h"

enum {
    /* The time that the driver takes to cancel a poll grows with the square of the number of polls
     * on the same handle. A socket has at most two. */
    SOCKETS_A_DRIVER_HANDLE = 128
};

/* Opens `iocp->driver`. Returns a status. */
int watch_open_driver(struct iocp *iocp);
/* Gives a socket's attachment a handle of the driver, unless it has one. Returns a status. */
int watch_choose_driver(struct iocp *iocp, struct attachment *attachment);
void watch_close_drivers(struct iocp *iocp);

/* Sees to a readiness event for the request's direction, and answers it QUERN_EAGAIN or an error.
 * Returns false, with no answer, if the endpoint may be ready already. */
bool watch_start(struct iocp *iocp, struct request *request);

/* Answers a socket's request with success if its direction is ready, or else as watch_start. */
void watch_until_ready(struct iocp *iocp, struct request *request);

bool watch_met_reset(struct attachment *attachment);

void watch_detach(const struct endpoint *endpoint);

#endif
