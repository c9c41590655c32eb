/* A store whose requests finish when and how a test says, and a window over it whose strand is on
 * a port. Only the main thread serves that port, so the test may call the window directly. */
#ifndef QUERN_TESTS_WINDOW_MOCK_H
#define QUERN_TESTS_WINDOW_MOCK_H

#include "harness.h"

/* The keys are "a" to "h". Each object holds the pattern from its number times OBJECT_SPACING. */
#define OBJECT_COUNT 8
#define OBJECT_SPACING 1009
#define NO_BAD_BYTE UINT64_MAX

struct object {
    uint64_t size;
    uint64_t bad_byte; /* A read that covers it fails with QUERN_EIO. */
    int open_status;
    bool hides_size;
};

enum timing {
    BY_HAND,   /* In finish_one(). */
    AT_ONCE,   /* Within the call. */
    MIXED,     /* Either of those, or by quern_fetch_done() before the call returns. */
    ON_THREADS /* On the pool or the blocking pool. */
};

struct rig {
    struct object objects[OBJECT_COUNT];
    enum timing timing;
    uint64_t random;
    quern_byte_source source;
    quern_fetch *pending[1024];
    size_t pending_count;
    size_t opens, reads, cancels;
    /* Objects that are open; opens and reads that are under way, and the bytes of those reads. */
    atomic_size_t open_objects, busy_requests, busy_bytes, bytes_read;

    quern_port *port;
    quern_window *window;
    size_t ready_calls;
    struct counter closed;
    quern_window_stats final;
};

/* A store of healthy objects of 1000 bytes, with no window yet. */
struct rig *new_rig(enum timing timing);
/* Opens the rig's window, on the port unless it is ON_THREADS. The context is the rig. */
struct rig *open_rig(struct rig *rig, quern_window_config config);
void on_rig_closed(quern_window *window, void *context);
/* Closes the window, finishes what is pending, and asserts that nothing is left. */
void close_rig(struct rig *rig);
void check_closed(struct rig *rig);

quern_item item_of(struct rig *rig, const char *key, uint64_t offset, uint64_t size);
void ask(struct rig *rig, const char *key, uint64_t offset, uint64_t size);
/* Runs what has been posted to the window's strand. */
void run_strand(struct rig *rig);
/* The pending requests are in the order started. */
void finish_one(struct rig *rig, size_t index);
/* Finishes requests, the last first, and runs the strand, until none is pending. */
void finish_all(struct rig *rig);
quern_window_stats stats_of(struct rig *rig);
bool holds_its_bytes(const quern_result *result);

#endif
