/* Files for a trial to work on. */
#include "bench.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

const char *bench_scratch_folder(void) {
    const char *folder = getenv("TMPDIR");
    return folder ? folder : "/var/tmp";
}

int bench_scratch_file(void) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/quern-bench-XXXXXX", bench_scratch_folder());
    int file = (int)bench_check_os(mkostemp(path, O_CLOEXEC), path);
    bench_check_os(unlink(path), path);
    return file;
}

void bench_evict(int file, size_t size) {
    bench_check_os(fsync(file), "fsync");
    if (posix_fadvise(file, 0, (off_t)size, POSIX_FADV_DONTNEED) != 0)
        bench_fail("posix_fadvise failed");
    void *mapping = mmap(NULL, size, PROT_READ, MAP_SHARED, file, 0);
    if (mapping == MAP_FAILED)
        bench_fail("out of memory");
    size_t pages = size / (size_t)sysconf(_SC_PAGESIZE) + 1;
    unsigned char *resident = bench_allocate(pages, 1);
    bench_check_os(mincore(mapping, size, resident), "mincore");
    for (size_t page = 0; page < pages; page++)
        if (resident[page] & 1)
            bench_fail("the file stays in memory; set TMPDIR to a folder on a disk");
    free(resident);
    munmap(mapping, size);
}
