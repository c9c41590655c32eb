#include "common/descriptors.h"

#include <fcntl.h>
#include <io.h>
#include <stdio.h>

/* Sockets are handles, and Windows has no limit of those that a process can set. */
uint64_t descriptors_raise_limit(void) {
    return UINT64_MAX;
}

uint64_t descriptors_available(void) {
    return UINT64_MAX;
}

void descriptors_use_binary_streams(void) {
    _setmode(_fileno(stdin), _O_BINARY);
    _setmode(_fileno(stdout), _O_BINARY);
}
