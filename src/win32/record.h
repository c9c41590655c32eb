/* Records: one for each overlapped call.
 *
 * A record belongs to the kernel from its call until its packet is taken from the port, whatever
 * happens to the endpoint meanwhile. Only the poller gives such a record back, and closing the
 * backend waits for the last. Calls name no event, so they outlive the thread that made them. */
#ifndef WIN32_RECORD_H
#define WIN32_RECORD_H

#include "win32/iocp.h"

struct record;

/* Fills in the flags and the outcome of the event for a call that has ended, or has failed to
 * start. `error` is a Windows error code, or 0. */
typedef void record_end_fn(struct record *record, DWORD error, struct event *event);

/* The argument of the socket driver's poll request, for one socket. */
struct driver_poll {
    LARGE_INTEGER timeout;
    ULONG socket_count;
    ULONG exclusive;
    SOCKET socket;
    ULONG events;
    LONG status;
};

enum {
    ACCEPT_ADDRESS_BYTES = sizeof(struct sockaddr_in6) + 16
};

struct record {
    OVERLAPPED overlapped;
    record_end_fn *end;
    struct request_name name;
    struct attachment *attachment;
    union {
        struct driver_poll poll;
        quern_address target; /* Of a connect. */
        struct {
            unsigned place; /* In the listener's backlog. */
            char addresses[2 * ACCEPT_ADDRESS_BYTES];
        } accept;
    };
};

/* NULL when memory has run out, which becomes the request's outcome. */
struct record *record_take(struct iocp *iocp, struct request *request, record_end_fn *end);
void record_give(struct iocp *iocp, struct record *record);

/* Before the call: makes `record` what record_cancel reaches, until it has ended. */
void record_allow_cancel(struct record *record);
void record_cancel(const struct endpoint *endpoint, enum direction direction);

/* Sets the request's outcome from the call that has just been made with `record`. It takes a call
 * that failed to queue no packet, which is untrue of one that cut a datagram or a message short. */
void record_started(struct iocp *iocp, struct record *record, struct request *request,
                    bool succeeded);

/* Turns a record whose packet has come into an event, and gives it back. */
void record_finish(struct iocp *iocp, struct record *record, struct event *event);

static inline size_t record_bytes(const struct record *record) {
    return record->overlapped.InternalHigh;
}

#endif
