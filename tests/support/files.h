/* Files for tests. Main thread only. */
#ifndef QUERN_TESTS_FILES_H
#define QUERN_TESTS_FILES_H

#include "harness.h"

#define OPEN_BOTH_WAYS (QUERN_OPEN_READ | QUERN_OPEN_WRITE | QUERN_OPEN_CREATE)
#define GIB ((uint64_t)1 << 30)

/* These owe nothing to Quern, outside a simulation. The first two use C library descriptors. */
int open_descriptor(const char *path, int flags);
void close_descriptor(int descriptor);
/* One call, at the descriptor's position. Returns a count or libuv's error. Any thread. */
int read_descriptor(int descriptor, void *data, size_t size);
int write_descriptor(int descriptor, const void *data, size_t size);
/* Makes a file of the first @p size bytes of the pattern. Returns @p path. */
const char *make_file(const char *path, size_t size);
/* Whether the file is exactly the first @p size bytes of the pattern. */
bool file_is_pattern(const char *path, size_t size);

struct probe *start_open(struct probe *probe, const char *path, unsigned flags);
/* Each writes the part of the pattern that belongs at @p offset. */
struct probe *start_write(struct probe *probe, quern_handle *file, size_t size, uint64_t offset);
struct probe *start_append(struct probe *probe, quern_handle *file, size_t size, uint64_t offset);
struct probe *start_sync(struct probe *probe, quern_handle *file, quern_sync what);
struct probe *start_truncate(struct probe *probe, quern_handle *file, uint64_t size);
struct probe *start_preallocate(struct probe *probe, quern_handle *file, uint64_t size);
struct probe *start_lock(struct probe *probe, quern_handle *file, unsigned flags);
struct probe *start_send_file(struct probe *probe, quern_handle *stream, quern_handle *file,
                              uint64_t offset, size_t size);
quern_file_info *info_of(quern_handle *file);
/* Asserts that a read of @p size bytes gives @p expected bytes of the pattern. */
void check_read(quern_handle *file, size_t size, uint64_t offset, size_t expected);

/* @p count slices that are no neighbours in memory, of 0 to 6 bytes each. They hold the pattern
 * from @p offset on. */
struct scattered {
    quern_slice *slices;
    size_t count, size;
};

struct scattered scatter_pattern(size_t count, uint64_t offset);
bool slices_are_pattern(struct scattered scattered, uint64_t offset);

/* Starts the test's runtime with one blocking thread, which hold_blocking_job() then takes. */
void use_one_blocking_thread(void);

#endif
