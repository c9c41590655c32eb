/* Sizes, locks, advice and mappings of open files. */
#include "connection.h"
#include "files.h"

#define WAIT_FOR_EXCLUSIVE (QUERN_LOCK_EXCLUSIVE | QUERN_LOCK_WAIT)

static void check_zeros(quern_handle *file, uint64_t offset, size_t size) {
    struct probe *read = start_read(new_probe(), file, size + 1, offset);
    assert_transfers(read, size);
    assert_memory_equal(read->data, scratch(size), size);
}

TEST(truncate_cuts_a_file_or_extends_it_with_zeros) {
    quern_handle *file = pattern_file(pool(), 10000);
    assert_completes(start_truncate(new_probe(), file, 100), QUERN_OK);
    check_read(file, 200, 0, 100);
    assert_completes(start_truncate(new_probe(), file, 9000), QUERN_OK);
    check_read(file, 100, 0, 100);
    check_zeros(file, 100, 8900);
    assert_completes(start_truncate(new_probe(), file, UINT64_MAX), QUERN_EINVAL);
}

TEST(preallocate_extends_a_file_and_never_cuts_it) {
    quern_handle *file = pattern_file(pool(), 100);
    struct probe *grow = start_preallocate(new_probe(), file, 70000);
    if (probe_wait(grow) == QUERN_ENOTSUP)
        skip();
    assert_completes(grow, QUERN_OK);
    assert_completes(start_preallocate(new_probe(), file, 10), QUERN_OK);
    assert_completes(start_preallocate(new_probe(), file, 0), QUERN_OK);
    check_read(file, 100, 0, 100);
    check_zeros(file, 100, 69900);
    assert_completes(start_preallocate(new_probe(), file, UINT64_MAX), QUERN_EINVAL);
}

static struct probe *start_map(quern_handle *file, uint64_t offset, size_t size, bool writable,
                               quern_mapping *mapping) {
    struct probe *probe = new_probe();
    assert_ok(quern_file_map(&probe->op, file, offset, size, writable, mapping, probe_done));
    return probe;
}

TEST(a_file_that_is_open_for_reading_cannot_be_changed) {
    const char *path = make_file(temporary_path("file"), 10);
    quern_handle *file = open_file(pool(), path, QUERN_OPEN_READ);
    quern_mapping *mapping = NEW(quern_mapping);
    assert_completes(start_truncate(new_probe(), file, 0), QUERN_EBADF);
    assert_completes(start_preallocate(new_probe(), file, 100), QUERN_EBADF);
    assert_completes(start_map(file, 0, 10, true, mapping), QUERN_EBADF);
    assert_null(mapping->data);
    assert_true(file_is_pattern(path, 10));
}

static quern_handle **handles_of_one_file(size_t count) {
    const char *path = make_file(temporary_path("file"), 10);
    quern_handle **files = NEW_ARRAY(quern_handle *, count);
    for (size_t i = 0; i < count; i++)
        files[i] = open_file(pool(), path, OPEN_BOTH_WAYS);
    return files;
}

static int lock_now(quern_handle *file, unsigned flags) {
    return probe_wait(start_lock(new_probe(), file, flags));
}

TEST(locks_exclude_other_handles_of_the_same_process) {
    quern_handle **files = handles_of_one_file(3);
    assert_ok(lock_now(files[0], QUERN_LOCK_RELEASE));
    assert_ok(lock_now(files[0], QUERN_LOCK_SHARED));
    assert_ok(lock_now(files[1], QUERN_LOCK_SHARED));
    assert_status(lock_now(files[2], QUERN_LOCK_EXCLUSIVE), QUERN_EBUSY);
    assert_ok(lock_now(files[1], QUERN_LOCK_RELEASE));
    assert_ok(lock_now(files[0], QUERN_LOCK_EXCLUSIVE));
    assert_ok(lock_now(files[0], QUERN_LOCK_EXCLUSIVE));
    assert_status(lock_now(files[1], QUERN_LOCK_SHARED), QUERN_EBUSY);
    assert_completes(start_close(files[2]), QUERN_OK);
    assert_status(lock_now(files[1], QUERN_LOCK_EXCLUSIVE), QUERN_EBUSY);
    assert_ok(lock_now(files[0], QUERN_LOCK_SHARED));
    assert_ok(lock_now(files[1], QUERN_LOCK_SHARED));
    assert_completes(start_close(files[0]), QUERN_OK);
    assert_ok(lock_now(files[1], QUERN_LOCK_EXCLUSIVE));
    assert_status(lock_now(files[1], QUERN_LOCK_SHARED | QUERN_LOCK_EXCLUSIVE), QUERN_EINVAL);
    assert_status(lock_now(files[1], 1u << 16), QUERN_EINVAL);
}

TEST(a_lock_is_only_advisory) {
    quern_handle **files = handles_of_one_file(2);
    assert_ok(lock_now(files[0], QUERN_LOCK_EXCLUSIVE));
    assert_transfers(start_write(new_probe(), files[1], 20, 0), 20);
    check_read(files[1], 30, 0, 20);
}

TEST(waiting_for_a_lock_holds_no_thread_and_ends_when_it_is_free) {
    use_one_blocking_thread();
    quern_handle **files = handles_of_one_file(3);
    assert_ok(lock_now(files[0], QUERN_LOCK_EXCLUSIVE));
    struct probe *second = start_lock(new_probe(), files[1], WAIT_FOR_EXCLUSIVE);
    assert_pending(second);
    assert_ok(lock_now(files[0], QUERN_LOCK_RELEASE));
    assert_completes(second, QUERN_OK);
    struct probe *third = start_lock(new_probe(), files[2], QUERN_LOCK_SHARED | QUERN_LOCK_WAIT);
    assert_pending(third);
    assert_completes(start_close(files[1]), QUERN_OK);
    assert_completes(third, QUERN_OK);
}

TEST(a_wait_for_a_lock_ends_by_cancel_deadline_close_or_shutdown) {
    quern_handle **files = handles_of_one_file(3);
    assert_ok(lock_now(files[0], QUERN_LOCK_EXCLUSIVE));
    struct probe *cancelled = start_lock(ticketed_probe(), files[1], WAIT_FOR_EXCLUSIVE);
    struct probe *closed = start_lock(new_probe(), files[1], WAIT_FOR_EXCLUSIVE);
    struct probe *ended = start_lock(new_probe(), files[2], WAIT_FOR_EXCLUSIVE);
    assert_completes(start_lock(timed_probe(6 * SOON_NS), files[1], WAIT_FOR_EXCLUSIVE),
                     QUERN_ETIMEDOUT);
    quern_cancel(cancelled->ticket);
    assert_completes(cancelled, QUERN_ECANCELED);
    assert_completes(start_close(files[1]), QUERN_OK);
    assert_completes(closed, QUERN_ECANCELED);
    assert_ok(end_runtime(runtime(), 0, PATIENCE_NS, NULL));
    assert_completes(ended, QUERN_ECANCELED);
}

TEST(cancelling_all_reaches_a_lock_that_is_being_tried) {
    quern_handle **files = handles_of_one_file(2);
    assert_ok(lock_now(files[0], QUERN_LOCK_EXCLUSIVE));
    for (size_t round = 0; round < 50; round++) {
        struct probe *locks = NEW_ARRAY(struct probe, 20);
        for (size_t i = 0; i < 20; i++)
            start_lock(&locks[i], files[1], WAIT_FOR_EXCLUSIVE);
        quern_cancel_all(files[1]);
        for (size_t i = 0; i < 20; i++)
            assert_completes(&locks[i], QUERN_ECANCELED);
    }
}

static int advise(quern_handle *file, uint64_t offset, uint64_t size, int advice) {
    struct probe *probe = new_probe();
    assert_ok(quern_file_advise(&probe->op, file, offset, size, (quern_advice)advice, probe_done));
    return probe_wait(probe);
}

TEST(advice_changes_no_data) {
    quern_handle *file = pattern_file(pool(), 100000);
    quern_mapping *mapping = NEW(quern_mapping);
    assert_completes(start_map(file, 7, SIZE_MAX, true, mapping), QUERN_OK);
    for (int advice = QUERN_ADVICE_NORMAL; advice <= QUERN_ADVICE_NOT_NEEDED; advice++) {
        assert_ok(advise(file, 0, 0, advice));
        assert_ok(advise(file, 12345, 5 * GIB, advice));
        assert_ok(quern_mapping_advise(mapping, 4321, SIZE_MAX, (quern_advice)advice));
        assert_ok(quern_mapping_advise(mapping, SIZE_MAX, 1, (quern_advice)advice));
        assert_true(is_pattern(mapping->data, mapping->size, 7));
        check_read(file, 100000, 0, 100000);
    }
    assert_status(advise(file, 0, 0, 5), QUERN_EINVAL);
    assert_status(quern_mapping_advise(mapping, 0, 1, (quern_advice)5), QUERN_EINVAL);
    assert_status(quern_mapping_advise(NULL, 0, 1, QUERN_ADVICE_NORMAL), QUERN_EINVAL);
    quern_unmap(mapping);
}

TEST(a_mapping_starts_at_any_offset_and_stops_at_the_end) {
    static const struct {
        size_t offset, size, expected;
    } cases[] = {{0, SIZE_MAX, 200000},
                 {1, 1, 1},
                 {4095, 2, 2},
                 {65535, 70000, 70000},
                 {65536, 10, 10},
                 {199999, 100, 1},
                 {200000, 1, 0},
                 {300000, SIZE_MAX, 0},
                 {100, 0, 0}};
    quern_handle *file =
        open_file(pool(), make_file(temporary_path("file"), 200000), QUERN_OPEN_READ);
    quern_mapping *mapping = NEW(quern_mapping);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_completes(start_map(file, cases[i].offset, cases[i].size, false, mapping), QUERN_OK);
        assert_int_equal(mapping->size, cases[i].expected);
        if (cases[i].expected == 0)
            assert_null(mapping->data);
        else
            assert_true(is_pattern(mapping->data, mapping->size, cases[i].offset));
        quern_unmap(mapping);
        assert_true(!mapping->data && mapping->size == 0);
        quern_unmap(mapping);
    }
    assert_completes(start_map(pattern_file(pool(), 0), 0, SIZE_MAX, true, mapping), QUERN_OK);
    assert_null(mapping->data);
}

TEST(a_mapping_outlives_its_runtime_and_stores_reach_the_file) {
    const char *path = make_file(temporary_path("file"), 70001);
    quern_handle *file = open_file(pool(), path, OPEN_BOTH_WAYS);
    quern_mapping *mapping = NEW(quern_mapping);
    assert_completes(start_truncate(new_probe(), file, 80000), QUERN_OK);
    assert_completes(start_map(file, 70001, SIZE_MAX, true, mapping), QUERN_OK);
    assert_completes(start_close(file), QUERN_OK);
    assert_ok(end_runtime(runtime(), 0, PATIENCE_NS, NULL));
    memcpy(mapping->data, pattern_at(70001), mapping->size);
    quern_unmap(mapping);
    assert_true(file_is_pattern(path, 80000));
}

TEST(a_mapping_can_lie_beyond_four_gibibytes) {
    const uint64_t distant = 4 * GIB + 12345;
    quern_handle *file = pattern_file(pool(), 0);
    quern_mapping *mapping = NEW(quern_mapping);
    assert_transfers(start_write(new_probe(), file, 100, distant), 100);
    assert_completes(start_map(file, distant, SIZE_MAX, false, mapping), QUERN_OK);
    assert_int_equal(mapping->size, 100);
    assert_true(is_pattern(mapping->data, 100, distant));
    quern_unmap(mapping);
}

TEST(a_file_operation_can_be_cancelled_until_it_has_a_thread) {
    use_one_blocking_thread();
    quern_handle *file = pattern_file(pool(), 10);
    const char *path = temporary_path("never");
    struct hold *hold = hold_blocking_job(runtime());
    struct probe *cancelled[] = {start_truncate(ticketed_probe(), file, 0),
                                 start_open(ticketed_probe(), path, OPEN_BOTH_WAYS)};
    for (size_t i = 0; i < COUNT_OF(cancelled); i++) {
        quern_cancel(cancelled[i]->ticket);
        assert_completes(cancelled[i], QUERN_ECANCELED);
    }
    assert_completes(start_preallocate(timed_probe(SOON_NS), file, 100), QUERN_ETIMEDOUT);
    release_hold(hold);
    assert_int_equal(info_of(file)->size, 10);
    assert_completes(start_open(new_probe(), path, QUERN_OPEN_READ), QUERN_ENOENT);
}

TEST(file_operations_refuse_misuse_and_other_handles) {
    quern_handle *file = pattern_file(pool(), 10), *stream = new_connection(pool())->stream;
    assert_completes(start_append(new_probe(), stream, 1, 0), QUERN_ENOTSUP);
    assert_completes(start_sync(new_probe(), stream, QUERN_SYNC_ALL), QUERN_ENOTSUP);
    assert_completes(start_truncate(new_probe(), stream, 0), QUERN_ENOTSUP);
    assert_completes(start_lock(new_probe(), stream, QUERN_LOCK_SHARED), QUERN_ENOTSUP);

    quern_op *op = &new_probe()->op;
    assert_status(quern_file_open(op, pool(), NULL, QUERN_OPEN_READ, probe_done), QUERN_EINVAL);
    assert_status(quern_file_append(op, file, NULL, 1, probe_done), QUERN_EINVAL);
    assert_status(quern_file_append_vectored(op, file, NULL, 1, probe_done), QUERN_EINVAL);
    assert_status(quern_file_sync(op, NULL, QUERN_SYNC_ALL, probe_done), QUERN_EINVAL);
    assert_status(quern_file_stat(op, file, NULL, probe_done), QUERN_EINVAL);
    assert_status(quern_file_map(op, file, 0, 1, false, NULL, probe_done), QUERN_EINVAL);

    quern_mapping *mapping = NEW(quern_mapping);
    assert_completes(start_map(file, 0, 10, false, mapping), QUERN_OK);
    op = &start_sleep(new_probe(), pool(), NEVER_NS)->op;
    assert_status(quern_file_map(op, file, 0, 1, false, mapping, probe_done), QUERN_EINFLIGHT);
    assert_int_equal(mapping->size, 10);
    quern_unmap(mapping);
}

TEST(a_file_has_no_queued_bytes) {
    assert_int_equal(quern_queued_bytes(pattern_file(pool(), KIB)), 0);
}
