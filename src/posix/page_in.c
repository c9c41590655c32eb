/* Waiting for the pages of a mapping. The kernel reads them on our behalf, so a page that cannot be
 * had gives EFAULT, where touching it would raise SIGBUS. */
#include "base/compiler.h"
#include "base/status.h"
#include "posix/calls.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>
#include <uv.h>

/* Linux 5.14 has it, but not every C library names it. */
#if defined(__linux__) && !defined(MADV_POPULATE_READ)
#define MADV_POPULATE_READ 22
#endif

enum {
    PAGES_A_WRITE = 16 /* As many slices as every system takes. */
};

/* Writes one byte of each page to a pipe. */
static int copy_from_each_page(char *start, size_t size, size_t page) {
    uv_file ends[2];
    int status = status_from_uv(uv_pipe(ends, UV_NONBLOCK_PIPE, UV_NONBLOCK_PIPE));
    if (status < 0)
        return status;
    for (size_t offset = 0; status == 0 && offset < size;) {
        struct iovec bytes[PAGES_A_WRITE];
        char copied[PAGES_A_WRITE];
        int count = 0;
        for (; count < PAGES_A_WRITE && offset < size; offset += page)
            bytes[count++] = (struct iovec){start + offset, 1};
        if (writev(ends[1], bytes, count) != count || read(ends[0], copied, sizeof copied) != count)
            status = QUERN_EIO;
    }
    close(ends[0]);
    close(ends[1]);
    return status;
}

int system_page_in(void *data, size_t size) {
    size_t page = (size_t)sysconf(_SC_PAGESIZE), lead = (uintptr_t)data % page;
    char *start = (char *)data - lead;
#if defined(__linux__) && !defined(QUERN_BASIC_POSIX)
    int result;
    do
        result = madvise(start, lead + size, MADV_POPULATE_READ);
    while (result < 0 && errno == EINTR);
    if (result == 0 || errno == EFAULT)
        return result == 0 ? 0 : QUERN_EIO;
#endif
    return copy_from_each_page(start, lead + size, page);
}
