/* The inside of a window.
 *
 * An *entry* is an item that was asked for. When there is room, the first entry of a merged run
 * gets a *transfer*, which opens the object, reads *pieces* of it and closes it. Each of those
 * calls is a *request*. window.c keeps the order of entries; transfer.c talks to the sources.
 *
 * Nothing can starve the first entry. Bytes are granted strictly in order, so whoever holds some
 * is delivered before whoever waits for some. A transfer keeps one unit of the depth for its whole
 * life, so it can always read one more piece; only further pieces compete for the rest.
 *
 * Everything belongs to the strand but the list of finished requests. Sources add to it from any
 * thread, and quern_window_next drains it too, so that opens turn into reads while the consumer's
 * loop keeps the strand. */
#ifndef PREFETCH_WINDOW_H
#define PREFETCH_WINDOW_H

#include "base/list.h"
#include "base/memory.h"
#include "base/spin.h"
#include "prefetch/pace.h"

#include <quern/custom.h>
#include <quern/prefetch.h>
#include <quern/status.h>

enum {
    WINDOW_ERROR_SIZE = 384
};

struct entry {
    struct entry *next;
    quern_item item; /* Its range is cut so that its end does not overflow. */
    /* From admission on. NULL if it is decided without I/O. */
    struct transfer *transfer;
    uint64_t run_end; /* In the first of a merged run: where the run ends. */
    bool follows;     /* It is merged with the entry before. */
    char text[];
};

enum request_kind {
    REQUEST_OPEN,
    REQUEST_READ,
    REQUEST_CLOSE
};

struct request {
    struct link link; /* In its transfer's pieces. */
    struct transfer *transfer;
    enum request_kind kind;
    bool pending;
    size_t granted; /* Its share of the byte limit. */
    size_t unused;  /* Bytes that were read and not delivered. */
    uint64_t started_ns;

    /* Written by whoever finishes it. */
    struct request *next_finished;
    int status;
    uint64_t finished_ns;
    quern_fetch fetch;
};

struct transfer {
    struct link link; /* In the window's unplanned transfers, while it needs bytes. */
    struct link in_dropped;
    quern_window *window;
    struct entry *first; /* Owned, since requests point at its text. */
    struct link pieces;
    uint32_t piece_count;
    uint64_t planned; /* Reads have been started up to here. */
    uint64_t end;
    size_t piece_size;
    int status;   /* A failure that no piece carries. */
    bool stepped; /* One piece, which is used again for each step. */
    bool opened;
    bool dropped;
    bool timed; /* It is a sample for the adaptive depth. */
    uint64_t latency_ns;
    struct request control; /* The open, and later the close. */
};

struct quern_window {
    quern_window_config config; /* With its defaults filled in. */
    const quern_allocator *allocator;
    quern_cleanup cleanup;
    quern_executor *strand;
    quern_executor *pool;
    size_t piece_size;

    struct entry *first, *last;
    struct entry *unadmitted; /* The first that has not been admitted. */
    struct entry *open_run;   /* The first of the last run, while others may join it. */
    uint32_t entry_count;
    struct link unplanned;
    struct link dropped;    /* Transfers that no entry leads to, until their requests are over. */
    uint32_t closing_count; /* Closes that are pending. */

    quern_result current;
    bool has_current;
    bool waiting;
    uint64_t waiting_since_ns;
    quern_op *taker; /* The quern_window_take() that waits, or NULL. */
    quern_result *taker_result;
    bool closed;    /* By the program or by shutdown. */
    bool released;  /* By the program, so it frees itself once its sources are closed. */
    bool abandoned; /* A simulation frees it without a shutdown, so no source may be called. */
    quern_window_fn *on_closed;
    struct pace pace;
    quern_window_stats stats;
    char error[WINDOW_ERROR_SIZE];

    /* Changed under the lock. While `posted`, the task has yet to start and the window stays. */
    struct spin lock;
    _Atomic(struct request *) finished;
    atomic_bool posted;
    atomic_bool closing; /* The program or shutdown has asked for that. */
    bool sources_closed; /* For shutdown, which waits for it unless the window goes. */
    quern_op wake_up;
};

static inline uint64_t entry_end(const struct entry *entry) {
    return entry->item.offset + entry->item.size;
}

static inline struct request *transfer_first_piece(const struct transfer *transfer) {
    return FIRST_IN_LIST(struct request, &transfer->pieces, link);
}

/* Starts on the run that begins with `first`. NULL if there is no memory. */
struct transfer *transfer_start(quern_window *window, struct entry *first);
/* Starts as many reads as the bounds allow, in order. */
void transfers_plan(quern_window *window);
/* Uses a finished piece again, for `size` bytes that fit its grant. */
void transfer_read_again(struct request *piece, uint64_t offset, size_t size);
void transfer_free_piece(struct request *piece);
/* Cancels its requests. It closes and frees itself, with its first entry, when they are over.
 * In an abandoned window that is at once, also for one that has been dropped before. */
void transfer_drop(struct transfer *transfer);
/* Takes in the outcome of a request. */
void request_conclude(struct request *request);

#endif
