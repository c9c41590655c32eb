/* CRC-32, as in zlib. It is not zero for zeros, which is what a lost sector may hold. */
#ifndef KV_CHECKSUM_H
#define KV_CHECKSUM_H

#include "bytes.h"

/* Call it once in the process before the first checksum, or again while none is under way. */
void checksum_prepare(void);

uint32_t checksum(struct text text);

#endif
