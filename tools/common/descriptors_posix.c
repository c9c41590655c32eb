#include "common/descriptors.h"

#include <sys/resource.h>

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
