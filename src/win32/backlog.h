/* The calls that a listener keeps pending, so that several clients can arrive at once.
 *
 * Each place of a backlog holds a handle for one client: a socket, or an instance of a pipe. A
 * place is idle, or has a call pending, or is waiting to be accepted. The call works like a watch:
 * it belongs to no request, ends in a readiness event, and may end after its listener is closed.
 *
 * Only an accept request takes a place out of the idle or the waiting state, and those requests
 * come one at a time. Only the end of its call takes it out of the pending state. */
#ifndef WIN32_BACKLOG_H
#define WIN32_BACKLOG_H

#include "win32/record.h"

enum {
    BACKLOG_PLACES = 32
};

struct backlog_place {
    HANDLE handle; /* Or NULL. The end of a call does not touch it. */
    /* Guarded by the attachment's lock. */
    struct record *record; /* Of the pending call, or NULL. */
    uint64_t arrival;      /* Its client's number in the line, or 0. */
    DWORD error;           /* What the call ended with. */
};

struct backlog {
    uint64_t arrivals; /* Guarded by the attachment's lock. */
    struct backlog_place places[BACKLOG_PLACES];
};

/* Makes an idle place pending, and returns the record for its call, which the caller must then
 * make. Returns NULL if the place is not idle, or as record_take() does. */
struct record *backlog_begin_call(struct iocp *iocp, struct request *request, unsigned index,
                                  record_end_fn *end);

/* For the call's `end`. The place joins the line if `arrived`, and is otherwise idle again. */
void backlog_end_call(struct record *record, bool arrived, DWORD error, struct event *event);

/* Returns the place that has waited longest. If there is none, it answers the request: with
 * QUERN_EAGAIN while any call is pending, and otherwise with `status`, the reason that none is. */
struct backlog_place *backlog_first(struct request *request, int status);

/* Whether a place has a client, or a call that may still bring one. Any thread. */
bool backlog_may_hold_clients(struct attachment *attachment);

/* Makes a waiting place idle. */
void backlog_leave(struct attachment *attachment, struct backlog_place *place);

#endif
