/* The bytes that connections send.
 *
 * One random sequence repeats with a prime period, and each connection starts at a place of its own
 * in it. Bytes that are changed, dropped, repeated, reordered or sent to the wrong client therefore
 * differ from what is expected, yet a send needs no buffer filled and a check is one memcmp. */
#ifndef TOOLS_LOAD_PATTERN_H
#define TOOLS_LOAD_PATTERN_H

#include <stddef.h>
#include <stdint.h>

enum {
    /** A prime, and so also the number of connections whose patterns differ. */
    PATTERN_PERIOD = 1048573,
    /** How many bytes pattern_at() gives. */
    PATTERN_SPAN = 256 * 1024
};

/** Call it once, before pattern_at(). */
void pattern_prepare(void);

/** The PATTERN_SPAN bytes from @p position on in the stream of @p connection. */
const unsigned char *pattern_at(uint32_t connection, uint64_t position);

#endif
