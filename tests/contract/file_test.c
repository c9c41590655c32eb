/* Opening, reading and writing files. */
#include "files.h"
#include "os.h"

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

TEST(a_vectored_transfer_takes_more_slices_than_any_system_call) {
    quern_handle *file = pattern_file(pool(), 3);
    struct scattered source = scatter_pattern(5000, 3), target = scatter_pattern(5000, 77);
    struct probe *write = new_probe(), *read = new_probe(), *tail = new_probe();
    assert_ok(
        quern_file_write_vectored(&write->op, file, source.slices, source.count, 3, probe_done));
    assert_transfers(write, source.size);
    check_read(file, source.size + 10, 0, source.size + 3);
    assert_ok(
        quern_file_read_vectored(&read->op, file, target.slices, target.count, 1, probe_done));
    assert_transfers(read, target.size);
    assert_true(slices_are_pattern(target, 1));
    assert_ok(
        quern_file_read_vectored(&tail->op, file, target.slices, target.count, 100, probe_done));
    assert_transfers(tail, source.size - 97);
}

TEST(a_long_run_of_empty_slices_is_not_the_end_of_a_file) {
    enum {
        SLICES = 10000
    };
    quern_handle *file = pattern_file(pool(), 10);
    quern_slice *slices = NEW_ARRAY(quern_slice, SLICES);
    char *data = scratch(10);
    slices[3000] = (quern_slice){data, 4};
    slices[9000] = (quern_slice){data + 4, 6};
    struct probe *read = new_probe(), *nothing = new_probe();
    assert_ok(quern_file_read_vectored(&read->op, file, slices, SLICES, 0, probe_done));
    assert_transfers(read, 10);
    assert_true(is_pattern(data, 10, 0));
    assert_ok(quern_file_write_vectored(&nothing->op, file, NULL, 0, 100, probe_done));
    assert_transfers(nothing, 0);
    assert_int_equal(info_of(file)->size, 10);
}

TEST(of_many_exclusive_opens_at_once_one_creates_the_file) {
    const char *path = temporary_path("file");
    struct probe *opens = NEW_ARRAY(struct probe, 8);
    size_t created = 0;
    for (size_t i = 0; i < 8; i++)
        start_open(&opens[i], path, QUERN_OPEN_WRITE | QUERN_OPEN_EXCLUSIVE);
    for (size_t i = 0; i < 8; i++) {
        if (probe_wait(&opens[i]) == QUERN_OK)
            created++;
        else
            assert_completes(&opens[i], QUERN_EEXIST);
    }
    assert_int_equal(created, 1);
    make_file(path, 10);
    const unsigned flags = QUERN_OPEN_WRITE | QUERN_OPEN_EXCLUSIVE | QUERN_OPEN_TRUNCATE;
    assert_completes(start_open(new_probe(), path, flags), QUERN_EEXIST);
    assert_true(file_is_pattern(path, 10));
}

TEST(a_directory_or_a_path_through_nothing_cannot_be_opened) {
    const char *folder = new_folder();
    assert_completes(start_open(new_probe(), folder, QUERN_OPEN_READ), QUERN_EISDIR);
    assert_completes(start_open(new_probe(), folder, OPEN_BOTH_WAYS), QUERN_EISDIR);
    assert_completes(start_open(new_probe(), path_in(folder, "no/file"), OPEN_BOTH_WAYS),
                     QUERN_ENOENT);
    assert_completes(start_open(new_probe(), "", QUERN_OPEN_READ), QUERN_ENOENT);
    const char *path = make_file(path_in(folder, "file"), 10);
    assert_completes(start_open(new_probe(), path, QUERN_OPEN_READ | QUERN_OPEN_TRUNCATE),
                     QUERN_EINVAL);
    assert_true(file_is_pattern(path, 10));
}

static void set_mode(const char *path, int mode) {
    uv_fs_t request;
    uv_fs_chmod(NULL, &request, path, mode, NULL);
    uv_fs_req_cleanup(&request);
}

static void allow_again(void *path) {
    os_obey_permissions(false);
    set_mode(path, 0644);
}

TEST(a_denied_permission_is_eacces) {
    const char *folder = new_folder(), *path = make_file(path_in(folder, "file"), 10);
    set_mode(folder, 0755);
    set_mode(path, 0444);
    defer(allow_again, (void *)path);
    os_obey_permissions(true);
    int descriptor = open_descriptor(path, UV_FS_O_WRONLY);
    if (descriptor >= 0) {
        close_descriptor(descriptor);
        skip();
    }
    assert_completes(start_open(new_probe(), path, QUERN_OPEN_WRITE), QUERN_EACCES);
    assert_completes(start_open(new_probe(), path, QUERN_OPEN_APPEND), QUERN_EACCES);
    assert_completes(start_open(new_probe(), path, OPEN_BOTH_WAYS | QUERN_OPEN_TRUNCATE),
                     QUERN_EACCES);
    check_read(open_file(pool(), path, QUERN_OPEN_READ), 20, 0, 10);
}

TEST(a_full_disk_is_enospc) {
    int descriptor = open_descriptor(os_full_file(), UV_FS_O_WRONLY);
    if (descriptor < 0)
        skip();
    close_descriptor(descriptor);
    quern_handle *file = open_file(pool(), os_full_file(), QUERN_OPEN_WRITE);
    struct probe *write = start_write(new_probe(), file, 100, 0);
    assert_completes(write, QUERN_ENOSPC);
    assert_int_equal(write->op.bytes, 0);
    assert_completes(start_append(new_probe(), file, 100, 0), QUERN_ENOSPC);
    assert_completes(start_close(file), QUERN_OK);
}

TEST(offsets_beyond_four_gibibytes_work) {
    const uint64_t distant = 4 * GIB + 12345;
    quern_handle *file = pattern_file(pool(), 20000);
    assert_transfers(start_write(new_probe(), file, 100, 2 * GIB - 50), 100);
    assert_transfers(start_write(new_probe(), file, 100, distant), 100);
    struct probe *append = start_append(new_probe(), file, 10, distant + 100);
    assert_transfers(append, 10);
    assert_int_equal(append->op.offset, distant + 100);
    assert_int_equal(info_of(file)->size, distant + 110);
    check_read(file, 100, 2 * GIB - 50, 100);
    check_read(file, 200, distant, 110);
    check_read(file, 20000, 0, 20000);
    assert_completes(start_truncate(new_probe(), file, distant + 1), QUERN_OK);
    check_read(file, 200, distant, 1);
}

TEST(direct_transfers_see_the_same_file_as_cached_ones) {
    const size_t block = QUERN_DIRECT_ALIGNMENT;
    const char *path = make_file(temporary_path("file"), block);
    struct probe *open = start_open(new_probe(), path, OPEN_BOTH_WAYS | QUERN_OPEN_DIRECT);
    if (probe_wait(open) == QUERN_ENOTSUP)
        skip();
    assert_completes(open, QUERN_OK);
    quern_handle *direct = open->op.opened, *cached = open_file(pool(), path, OPEN_BOTH_WAYS);
    char *memory = scratch(9 * block);
    memory += block - (uintptr_t)memory % block;
    memcpy(memory, pattern_at(block), 3 * block);
    struct probe *write = new_probe(), *append = new_probe(), *read = new_probe();
    assert_ok(quern_file_write(&write->op, direct, memory, 2 * block, block, probe_done));
    assert_transfers(write, 2 * block);
    assert_ok(quern_file_append(&append->op, direct, memory + 2 * block, block, probe_done));
    assert_transfers(append, block);
    assert_int_equal(append->op.offset, 3 * block);
    check_read(cached, 8 * block, 0, 4 * block);

    /* The end of the file need not be aligned, whether or not it is on a sector's edge. */
    const size_t tails[] = {100, 512};
    for (size_t i = 0; i < COUNT_OF(tails); i++, read = new_probe()) {
        assert_transfers(start_write(new_probe(), cached, tails[i], 4 * block), tails[i]);
        memset(memory, 0, 8 * block);
        assert_ok(quern_file_read(&read->op, direct, memory, 8 * block, 0, probe_done));
        assert_transfers(read, 4 * block + tails[i]);
        assert_true(is_pattern(memory, read->op.bytes, 0));
    }
}
