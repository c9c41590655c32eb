/* Opening, reading and writing files. */
#include "harness.h"

static struct probe *start_open(struct probe *probe, const char *path, unsigned flags) {
    assert_ok(quern_file_open(&probe->op, pool(), path, flags, probe_done));
    return probe;
}

static struct probe *start_write(struct probe *probe, quern_handle *file, size_t size,
                                 uint64_t offset) {
    assert_ok(quern_file_write(&probe->op, file, pattern_at(offset), size, offset, probe_done));
    return probe;
}

static void check_read(quern_handle *file, size_t size, uint64_t offset, size_t expected) {
    struct probe *read = start_read(new_probe(), file, size, offset);
    assert_transfers(read, expected);
    assert_true(is_pattern(read->data, expected, offset));
}

TEST(a_read_is_short_only_at_the_end_of_the_file) {
    quern_handle *file = pattern_file(pool(), 3 * MIB);
    check_read(file, 3 * MIB, 0, 3 * MIB);
    check_read(file, 1000, 12345, 1000);
    check_read(file, 1000, 3 * MIB - 10, 10);
    check_read(file, 1000, 3 * MIB, 0);
    check_read(file, 1000, UINT64_C(5) << 30, 0);
    check_read(file, 0, 0, 0);
    assert_completes(start_close(file), QUERN_OK);
}

TEST(what_was_written_is_in_the_file_under_its_utf8_name) {
    const char *path = temporary_path("caf\xc3\xa9 menu.txt");
    char *copy = memcpy(scratch(strlen(path) + 1), path, strlen(path) + 1);
    struct probe *open = start_open(new_probe(), copy, QUERN_OPEN_WRITE | QUERN_OPEN_CREATE);
    memset(copy, 0, strlen(path));
    assert_completes(open, QUERN_OK);
    assert_transfers(start_write(new_probe(), open->op.opened, 100, 50), 100);
    assert_transfers(start_write(new_probe(), open->op.opened, 0, 1000), 0);
    assert_completes(start_close(open->op.opened), QUERN_OK);

    uv_fs_t request;
    char data[200], zeros[50] = {0};
    uv_buf_t buffer = uv_buf_init(data, sizeof data);
    uv_file descriptor = uv_fs_open(NULL, &request, path, UV_FS_O_RDONLY, 0, NULL);
    uv_fs_req_cleanup(&request);
    assert_int_equal(uv_fs_read(NULL, &request, descriptor, &buffer, 1, 0, NULL), 150);
    uv_fs_req_cleanup(&request);
    uv_fs_close(NULL, &request, descriptor, NULL);
    uv_fs_req_cleanup(&request);
    assert_memory_equal(data, zeros, 50);
    assert_true(is_pattern(data + 50, 100, 50));
}

TEST(only_truncate_empties_a_file_that_exists) {
    const unsigned both = QUERN_OPEN_READ | QUERN_OPEN_WRITE;
    const char *path = temporary_path("file");
    quern_handle *file = open_file(pool(), path, both | QUERN_OPEN_CREATE);
    assert_transfers(start_write(new_probe(), file, 10, 0), 10);
    check_read(open_file(pool(), path, both | QUERN_OPEN_CREATE), 20, 0, 10);
    check_read(open_file(pool(), path, both | QUERN_OPEN_TRUNCATE), 20, 0, 0);
}

TEST(a_failed_open_says_why_and_leaves_nothing_to_close) {
    const char *path = temporary_path("missing");
    struct probe *open = start_open(new_probe(), path, QUERN_OPEN_READ | QUERN_OPEN_WRITE);
    assert_completes(open, QUERN_ENOENT);
    assert_null(open->op.opened);
    assert_completes(start_open(new_probe(), path, 0), QUERN_EINVAL);
    assert_completes(start_open(new_probe(), path, QUERN_OPEN_READ | 1u << 30), QUERN_EINVAL);
}

TEST(a_file_allows_only_the_access_that_it_was_opened_for) {
    const char *path = temporary_path("file");
    quern_handle *writer = open_file(pool(), path, QUERN_OPEN_WRITE | QUERN_OPEN_CREATE);
    quern_handle *reader = open_file(pool(), path, QUERN_OPEN_READ);
    assert_transfers(start_write(new_probe(), writer, 1, 0), 1);
    assert_completes(start_read(new_probe(), writer, 1, 0), QUERN_EBADF);
    struct probe *write = start_write(new_probe(), reader, 1, 0);
    assert_completes(write, QUERN_EBADF);
    assert_int_equal(write->op.bytes, 0);
}

/* To several OS calls, an offset of all ones means "the current position". */
TEST(an_offset_too_large_for_any_file_is_refused) {
    quern_handle *file = pattern_file(pool(), 10);
    assert_completes(start_read(new_probe(), file, 1, UINT64_MAX), QUERN_EINVAL);
    assert_completes(start_write(new_probe(), file, 1, UINT64_MAX), QUERN_EINVAL);
}

TEST(thousands_of_file_operations_at_once_all_complete) {
    enum {
        PIECES = 3000,
        SIZE = 100
    };
    quern_handle *file = pattern_file(pool(), 0);
    struct probe *writes = NEW_ARRAY(struct probe, PIECES),
                 *reads = NEW_ARRAY(struct probe, PIECES);
    for (size_t i = 0; i < PIECES; i++)
        start_write(&writes[i], file, SIZE, (PIECES - 1 - i) * SIZE);
    for (size_t i = 0; i < PIECES; i++)
        assert_transfers(&writes[i], SIZE);
    for (size_t i = 0; i < PIECES; i++)
        start_read(&reads[i], file, SIZE, i * SIZE);
    for (size_t i = 0; i < PIECES; i++) {
        assert_transfers(&reads[i], SIZE);
        assert_true(is_pattern(reads[i].data, SIZE, i * SIZE));
    }
}

static void meet_other_callback(quern_op *op) {
    counter_add(op->context);
    op->status = counter_wait(op->context, 2) ? op->status : PROBE_STUCK;
    probe_done(op);
}

TEST(callbacks_of_one_file_run_side_by_side) {
    quern_handle *file = pattern_file(pool(), 10);
    assert_ptr_equal(quern_handle_executor(file), pool());
    struct probe *reads = NEW_ARRAY(struct probe, 2);
    reads[0].op.context = reads[1].op.context = NEW(struct counter);
    for (size_t i = 0; i < 2; i++)
        assert_ok(quern_file_read(&reads[i].op, file, scratch(1), 1, i, meet_other_callback));
    assert_transfers(&reads[0], 1);
    assert_transfers(&reads[1], 1);
}

TEST(a_cancelled_write_tells_what_reached_the_file) {
    enum {
        WRITES = 200
    };
    quern_handle *file = pattern_file(pool(), 0);
    struct probe *writes[WRITES];
    for (size_t i = 0; i < WRITES; i++) {
        writes[i] = start_write(i % 2 ? timed_probe(i) : ticketed_probe(), file, KIB, i * KIB);
        quern_cancel(writes[i]->ticket);
    }
    for (size_t i = 0; i < WRITES; i++) {
        bool written = probe_wait(writes[i]) == QUERN_OK;
        if (!written)
            assert_completes(writes[i], i % 2 ? QUERN_ETIMEDOUT : QUERN_ECANCELED);
        assert_int_equal(writes[i]->op.bytes, written ? KIB : 0);
        struct probe *read = start_read(new_probe(), file, KIB, i * KIB);
        assert_completes(read, QUERN_OK);
        assert_int_equal(is_pattern(read->data, KIB, i * KIB), written);
    }
}

TEST(closing_a_busy_file_completes_last_and_spares_the_next_file) {
    enum {
        WRITES = 300
    };
    quern_handle *file = pattern_file(pool(), 0);
    const char *path = temporary_path("next");
    struct probe *writes = NEW_ARRAY(struct probe, WRITES);
    for (size_t i = 0; i < WRITES; i++)
        start_write(&writes[i], file, 4 * KIB, i * 4 * KIB);
    struct probe *close = start_close(file);
    quern_handle *next =
        open_file(pool(), path, QUERN_OPEN_READ | QUERN_OPEN_WRITE | QUERN_OPEN_CREATE);
    assert_completes(close, QUERN_OK);
    for (size_t i = 0; i < WRITES; i++) {
        int status = probe_wait(&writes[i]);
        assert_true(status == QUERN_OK || status == QUERN_ECANCELED);
        assert_true(writes[i].order < close->order);
    }
    check_read(next, 1, 0, 0);
}
