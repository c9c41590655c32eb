/* A history of what several threads did to the two ends of a stream, and what it must satisfy. */
#ifndef QUERN_TESTS_MODEL_H
#define QUERN_TESTS_MODEL_H

#include "harness.h"

enum {
    MOST_CALLS = 256
};

enum call_kind {
    CALL_SEND,
    CALL_SHUTDOWN,
    CALL_RECEIVE,
    CALL_CLOSE
};

struct call {
    quern_op op;
    quern_ticket ticket;
    quern_slice slices[3];
    struct end *end;
    enum call_kind kind;
    /* A send's bytes are those of the pattern from `origin`. */
    size_t origin, size;
    /* A receive's bytes. */
    char *data;
    /* An immediate call is one of the `try` functions, and has no callback. */
    bool immediate, pooled, timed, cancelled;
    /* A send that started before the callback of an earlier one that failed had begun. */
    bool follows_failure;
    /* How many callbacks its end had begun just before and just after it was started. */
    size_t callbacks_before, callbacks_after;
    /* As its completion found things. */
    bool on_starting_stack, peer_had_closed;
    /* Its place among the callbacks of its end. */
    size_t order;
    struct counter completions;
};

struct end {
    quern_handle *handle;
    struct end *peer;
    bool sends, receives;
    struct overlap overlap;
    atomic_size_t callbacks;
    atomic_bool closing;
    /* Held across each call, so that `calls` is in the order that Quern saw. */
    uv_mutex_t lock;
    size_t count;
    struct call calls[MOST_CALLS];
};

/* Asserts the promises about @p end, once both ends are closed. Returns how many bytes it got. */
size_t check_history(struct end *end);

#endif
