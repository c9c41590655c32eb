/* Writing replies in Redis's protocol. */
#ifndef KV_REPLY_H
#define KV_REPLY_H

#include "bytes.h"

enum {
    /* Replies are sent once they are this long, and a longer value is not copied. */
    REPLY_BATCH_BYTES = 64 << 10
};

/* Zeroed at first. */
struct replies {
    struct buffer bytes;
    struct value *attached; /* It and a line end follow the bytes. Nothing may be added after it. */
};

/* For a reply that is already in the protocol's form, such as `+OK\r\n`. */
static inline void reply_raw(struct replies *replies, const char *reply) {
    buffer_add(&replies->bytes, text_of(reply));
}

/* `error` is one line, which begins with a code such as `ERR`. */
void reply_error(struct replies *replies, const char *error);

/* The error is `before`, the start of `quoted` in printable form, and `after`. */
void reply_error_quoting(struct replies *replies, const char *before, struct text quoted,
                         const char *after);

void reply_integer(struct replies *replies, int64_t number);
void reply_text(struct replies *replies, struct text text);
void reply_value(struct replies *replies, struct value *value);

static inline bool replies_are_full(const struct replies *replies) {
    return replies->attached || replies->bytes.size >= REPLY_BATCH_BYTES;
}

/* Empties them, and keeps at most `kept` bytes of memory. */
void replies_clear(struct replies *replies, size_t kept);

#endif
