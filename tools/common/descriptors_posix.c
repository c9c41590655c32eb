#include "common/descriptors.h"

#include <fcntl.h>
#include <sys/resource.h>

enum {
    SPARE = 4,
    /* Descriptors are given out lowest first, so the rest are taken to be free after such a gap. */
    LONG_GAP = 256
};

uint64_t descriptors_raise_limit(void) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0)
        return UINT64_MAX;

    /* macOS reports an infinite hard limit but refuses a soft one as large, so come down to it. */
    for (struct rlimit wanted = {.rlim_cur = limit.rlim_max, .rlim_max = limit.rlim_max};
         wanted.rlim_cur > limit.rlim_cur; wanted.rlim_cur /= 2) {
        if (setrlimit(RLIMIT_NOFILE, &wanted) == 0)
            limit = wanted;
    }
    return limit.rlim_cur == RLIM_INFINITY ? UINT64_MAX : (uint64_t)limit.rlim_cur;
}

uint64_t descriptors_available(void) {
    uint64_t limit = descriptors_raise_limit(), used = SPARE;
    for (int descriptor = 0, gap = 0; (uint64_t)descriptor < limit && gap < LONG_GAP;
         descriptor++) {
        gap = fcntl(descriptor, F_GETFD) < 0 ? gap + 1 : 0;
        used += gap == 0;
    }
    return limit > used ? limit - used : 1;
}

void descriptors_use_binary_streams(void) {
}
