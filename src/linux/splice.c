/* Pipes for splicing. Once a user's pipes have 64 MiB of room in all, Linux gives every new one of
 * that user only two pages. So a runtime takes at most a quarter of that. */
#include "linux/splice.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    PIPE_BYTES = 256 * 1024,
    MOST_PIPES = 64,
    DESCRIPTORS_FOR_EACH_PIPE = 32
};

bool linux_open_pipe(struct backend *backend, unsigned count, struct endpoint ends[2]) {
    (void)backend;
    struct rlimit limit;
    int descriptors[2];
    if (count >= MOST_PIPES || getrlimit(RLIMIT_NOFILE, &limit) < 0 ||
        count >= limit.rlim_cur / DESCRIPTORS_FOR_EACH_PIPE ||
        pipe2(descriptors, O_CLOEXEC | O_NONBLOCK) < 0)
        return false;
    /* This fails once the quota is used up, and copying is faster than a tiny pipe. */
    bool is_large = fcntl(descriptors[0], F_SETPIPE_SZ, PIPE_BYTES) >= 0;
    for (int i = 0; i < 2; i++) {
        ends[i] = (struct endpoint){descriptors[i], NULL, ENDPOINT_STREAM, TRAIT_PIPE};
        if (!is_large)
            close(descriptors[i]);
    }
    return is_large;
}
