/* Joining slices, for the calls that take one run of memory. */
#ifndef BASE_SLICES_H
#define BASE_SLICES_H

#include "base/compiler.h"

#include <quern/types.h>
#include <string.h>

/* Copies as much of them as fits in `room` bytes, and returns how much that was. */
static inline size_t slices_join(void *data, size_t room, const quern_slice *slices, size_t count) {
    size_t used = 0;
    for (size_t i = 0; i < count && used < room; i++) {
        size_t size = SMALLER(slices[i].size, room - used);
        if (size != 0)
            memcpy((char *)data + used, slices[i].data, size);
        used += size;
    }
    return used;
}

#endif
