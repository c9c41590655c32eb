/* A change to one key, and its form in the log: a byte for its type, the key's size and the
 * value's in four bytes each, the key, and the value.
 *
 * A change says what happened, not what was asked for, so replaying it needs no clock. */
#ifndef KV_CHANGE_H
#define KV_CHANGE_H

#include "bytes.h"

enum change_type {
    CHANGE_SET = 'S',
    CHANGE_REPLACE = 'R', /* Like a set, but the key's expiry stays. */
    CHANGE_DELETE = 'D',
    CHANGE_EXPIRE = 'E', /* The value has eight bytes: milliseconds since the start of 1970. */
    CHANGE_PUSH_BACK = 'B',
    CHANGE_PUSH_FRONT = 'F',
    CHANGE_POP_FRONT = 'P'
};

enum {
    CHANGE_HEADER_BYTES = 9,
    EXPIRY_BYTES = 8
};

struct change {
    enum change_type type;
    struct text key;
    struct text value;
};

void change_encode(const struct change *change, struct buffer *buffer);

/* Takes a change off the front of `input`. Returns false if there is no whole one. */
bool change_decode(struct text *input, struct change *change);

#endif
