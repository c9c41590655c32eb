/* The process's one user of aioread, aiowrite and aiowait, which all its runtimes share. */
#ifndef SOLARIS_REAPER_H
#define SOLARIS_REAPER_H

#include "base/list.h"
#include "stream/backend.h"

/* How many transfers of each kind may be inside libc at once. */
enum {
    REAPER_SOCKET_SHARE = 48,
    REAPER_FILE_SHARE = 16
};

/* Where a runtime's transfers arrive when they have ended. */
struct mailbox {
    struct backend *backend; /* Woken when the first arrives. */
    struct spin lock;
    struct link ended;
};

/* A request in the form that aioread and aiowrite take: one run of memory, kept until it ends. It
 * is type-stable, so that a late cancel may look at one that has ended. */
struct transfer {
    struct link link;
    struct mailbox *mailbox; /* Where it goes when it has ended. */
    struct request request;  /* Its one slice is `slice`. */
    quern_slice slice;
    char *block;  /* What its slices were joined in, or NULL. */
    bool waiting; /* For its turn in libc. Guarded by the reaper's lock. */
};

/* The reaper's thread runs from the first join to the last leave. To leave, a runtime must have
 * taken all its transfers from its mailbox, which is not touched afterwards. */
int reaper_join(const char **step);
void reaper_leave(void);

/* Whether something else in the process has been seen to use aiowait. If so, no more transfers go
 * to libc and no more runtimes can join. */
bool reaper_has_rival(void);

/* The transfer must be one that cannot block for long. It comes to its mailbox with its outcome,
 * which is STATUS_UNSUPPORTED if libc did not take it. */
void reaper_submit(struct transfer *transfer);

/* Ends `transfer` as QUERN_ECANCELED, if it is still a receive of `endpoint` that has not had its
 * turn in libc. */
void reaper_withdraw_receive(struct transfer *transfer, const struct endpoint *endpoint);

#endif
