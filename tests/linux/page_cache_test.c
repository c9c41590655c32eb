/* Reads and sends of files that are in the page cache, partly in it, or not in it.
 *
 * The calls that can wait for the disk are wrapped, to see which thread makes them. */
#include "connection.h"
#include "files.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

#define FILE_SIZE (2 * MIB)

static atomic_int cold_calls_on_workers, cold_calls_elsewhere;
/* Makes reads that must not wait return this many bytes at most, as some kernels do; or -1. */
static atomic_long most_without_waiting = -1;

static bool is_cached(int file, off64_t offset) {
    off64_t page = sysconf(_SC_PAGESIZE);
    unsigned char resident = 1;
    void *view = mmap(NULL, 1, PROT_READ, MAP_SHARED, file, offset / page * page);
    if (view != MAP_FAILED) {
        mincore(view, 1, &resident);
        munmap(view, 1);
    }
    return resident & 1;
}

static void note_call(int file, off64_t offset, size_t size) {
    bool on_worker = this_role() == QUERN_THREAD_WORKER || this_role() == QUERN_THREAD_STAND_IN;
    if (!is_cached(file, offset) || !is_cached(file, offset + (off64_t)size - 1))
        atomic_fetch_add(on_worker ? &cold_calls_on_workers : &cold_calls_elsewhere, 1);
}

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-identifier-naming)
 */
ssize_t __real_pread64(int file, void *data, size_t size, off64_t offset);
ssize_t __wrap_pread64(int file, void *data, size_t size, off64_t offset);
ssize_t __real_sendfile64(int stream, int file, off64_t *offset, size_t size);
ssize_t __wrap_sendfile64(int stream, int file, off64_t *offset, size_t size);
ssize_t __real_preadv64v2(int file, const struct iovec *vectors, int count, off64_t offset,
                          int flags);
ssize_t __wrap_preadv64v2(int file, const struct iovec *vectors, int count, off64_t offset,
                          int flags);

ssize_t __wrap_pread64(int file, void *data, size_t size, off64_t offset) {
    note_call(file, offset, size);
    return __real_pread64(file, data, size, offset);
}

ssize_t __wrap_sendfile64(int stream, int file, off64_t *offset, size_t size) {
    note_call(file, *offset, size);
    return __real_sendfile64(stream, file, offset, size);
}

ssize_t __wrap_preadv64v2(int file, const struct iovec *vectors, int count, off64_t offset,
                          int flags) {
    if (!(flags & RWF_NOWAIT))
        note_call(file, offset, vectors->iov_len);
    ssize_t size = __real_preadv64v2(file, vectors, count, offset, flags);
    long most = atomic_load(&most_without_waiting);
    return most >= 0 && size > most ? most : size;
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-identifier-naming)
 */

static int descriptor_of(quern_handle *file) {
    quern_native native;
    assert_ok(quern_handle_native(file, &native));
    return (int)native;
}

/* A file of which only the first @p cached bytes are in memory. */
static quern_handle *cold_file(size_t cached) {
    quern_handle *file = pattern_file(pool(), FILE_SIZE);
    struct probe *drop = new_probe(), *random = new_probe();
    assert_completes(start_sync(new_probe(), file, QUERN_SYNC_DATA), QUERN_OK);
    assert_ok(quern_file_advise(&drop->op, file, 0, 0, QUERN_ADVICE_NOT_NEEDED, probe_done));
    assert_ok(quern_file_advise(&random->op, file, 0, 0, QUERN_ADVICE_RANDOM, probe_done));
    assert_completes(drop, QUERN_OK);
    assert_completes(random, QUERN_OK);
    check_read(file, cached, 0, cached);
    if (is_cached(descriptor_of(file), (off64_t)cached))
        skip(); /* The file system lives in memory. */
    atomic_store(&cold_calls_on_workers, 0);
    atomic_store(&cold_calls_elsewhere, 0);
    return file;
}

struct transfer {
    struct probe probe;
    quern_handle *file, *stream;
    size_t size;
};

static void start_transfer(void *argument) {
    struct transfer *transfer = argument;
    quern_op *op = &transfer->probe.op;
    if (transfer->stream)
        quern_send_file(op, transfer->stream, transfer->file, 0, transfer->size, probe_done);
    else
        quern_file_read(op, transfer->file, transfer->probe.data, transfer->size, 0, probe_done);
}

static struct probe *start_on_worker(quern_handle *file, quern_handle *stream, size_t size) {
    struct transfer *transfer = NEW(struct transfer);
    *transfer = (struct transfer){{.data = scratch(size)}, file, stream, size};
    run_on(pool(), start_transfer, transfer);
    return &transfer->probe;
}

TEST(a_file_that_is_cold_or_partly_cached_is_read_whole_and_not_by_a_worker) {
    for (size_t cached = 0; cached <= 64 * KIB; cached += 64 * KIB) {
        struct probe *read = start_on_worker(cold_file(cached), NULL, 512 * KIB);
        assert_transfers(read, 512 * KIB);
        assert_true(is_pattern(read->data, 512 * KIB, 0));
        assert_int_equal(atomic_load(&cold_calls_on_workers), 0);
    }
}

TEST(a_large_read_is_copied_by_the_blocking_pool) {
    struct probe *read = start_on_worker(cold_file(0), NULL, FILE_SIZE);
    assert_transfers(read, FILE_SIZE);
    assert_true(is_pattern(read->data, FILE_SIZE, 0));
    assert_int_equal(atomic_load(&cold_calls_on_workers), 0);
    assert_true(atomic_load(&cold_calls_elsewhere) > 0);
}

static void start_cold_read(void *argument) {
    struct transfer *read = argument;
    quern_file_read(&read->probe.op, read->file, read->probe.data, 4 * KIB, read->size, probe_done);
}

TEST(cold_reads_from_many_threads_all_arrive) {
    quern_handle *file = cold_file(0);
    struct transfer *reads = NEW_ARRAY(struct transfer, 12);
    for (size_t i = 0; i < 12; i++) {
        reads[i] = (struct transfer){{.data = scratch(4 * KIB)}, file, NULL, i * 128 * KIB};
        start_thread(start_cold_read, &reads[i]);
    }
    for (size_t i = 0; i < 12; i++) {
        assert_transfers(&reads[i].probe, 4 * KIB);
        assert_true(is_pattern(reads[i].probe.data, 4 * KIB, reads[i].size));
    }
}

TEST(a_file_that_is_cold_or_partly_cached_is_sent_whole_and_not_by_a_worker) {
    for (size_t cached = 0; cached <= 64 * KIB; cached += 64 * KIB) {
        struct connection *connection = new_connection(pool());
        struct probe *send = start_on_worker(cold_file(cached), connection->stream, FILE_SIZE);
        assert_true(peer_receives(connection, FILE_SIZE));
        assert_transfers(send, FILE_SIZE);
        assert_int_equal(atomic_load(&cold_calls_on_workers), 0);
        assert_true(cached != 0 || atomic_load(&cold_calls_elsewhere) > 0);
    }
}

static void stop_cutting_reads(void *unused) {
    (void)unused;
    atomic_store(&most_without_waiting, -1);
}

TEST(a_short_or_empty_answer_from_the_cache_is_not_the_end_of_the_file) {
    quern_handle *file = pattern_file(pool(), 10000);
    defer(stop_cutting_reads, NULL);
    for (long most = 0; most <= 1000; most += 1000) {
        atomic_store(&most_without_waiting, most);
        check_read(file, 20000, 5, 9995);
        check_read(file, 20000, 10000, 0);
    }
}

TEST(a_cached_read_needs_no_other_thread) {
    use_one_blocking_thread();
    quern_handle *file = pattern_file(pool(), 10000);
    struct iovec byte = {scratch(1), 1};
    const char *backend = quern_runtime_backend(runtime());
    if ((strcmp(backend, "epoll") != 0 && strcmp(backend, "io_uring") != 0) ||
        preadv2(descriptor_of(file), &byte, 1, 0, RWF_NOWAIT) != 1)
        skip();
    hold_blocking_job(runtime());
    struct probe *read = start_read(new_probe(), file, 20000, 0);
    assert_transfers(read, 10000);
    assert_true(is_pattern(read->data, 10000, 0));
}
