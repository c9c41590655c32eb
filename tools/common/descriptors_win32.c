#include "common/descriptors.h"

/* Sockets are handles, and Windows has no limit of those that a process can set. */
uint64_t descriptors_raise_limit(void) {
    return UINT64_MAX;
}
