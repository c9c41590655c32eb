/* Appends, syncs, and what a close does with them. */
#include "files.h"

TEST(appends_land_in_call_order_and_say_where) {
    enum {
        APPENDS = 3000
    };
    const unsigned modes[] = {QUERN_OPEN_WRITE, QUERN_OPEN_APPEND};
    for (size_t mode = 0; mode < COUNT_OF(modes); mode++) {
        const char *path = make_file(temporary_path("log"), 10);
        quern_handle *file = open_file(new_strand(pool()), path, modes[mode]);
        struct probe *appends = NEW_ARRAY(struct probe, APPENDS);
        size_t end = 10;
        for (size_t i = 0; i < APPENDS; end += i++ % 50)
            start_append(&appends[i], file, i % 50, end);
        end = 10;
        for (size_t i = 0; i < APPENDS; end += i++ % 50) {
            assert_transfers(&appends[i], i % 50);
            assert_int_equal(appends[i].op.offset, end);
            assert_true(i == 0 || appends[i - 1].order < appends[i].order);
        }
        assert_true(file_is_pattern(path, end));
    }
}

TEST(an_append_takes_more_slices_than_any_system_call) {
    const char *path = make_file(temporary_path("log"), 10);
    quern_handle *file = open_file(pool(), path, QUERN_OPEN_APPEND);
    struct scattered record = scatter_pattern(5000, 15);
    struct probe *append = new_probe();
    start_append(new_probe(), file, 5, 10);
    assert_ok(
        quern_file_append_vectored(&append->op, file, record.slices, record.count, probe_done));
    assert_transfers(start_append(new_probe(), file, 5, 15 + record.size), 5);
    assert_transfers(append, record.size);
    assert_int_equal(append->op.offset, 15);
    assert_true(file_is_pattern(path, 20 + record.size));
}

enum {
    WRITERS = 4,
    RECORDS = 500,
    RECORD_SLICES = 7,
    RECORD_SIZE = 21
};

struct writer {
    quern_handle *file;
    struct probe appends[RECORDS];
    struct scattered records[RECORDS];
};

static void append_records(void *argument) {
    struct writer *writer = argument;
    for (size_t i = 0; i < RECORDS; i++)
        quern_file_append_vectored(&writer->appends[i].op, writer->file, writer->records[i].slices,
                                   RECORD_SLICES, probe_done);
}

static void check_writers(const char *path, quern_handle *shared) {
    const size_t total = (size_t)WRITERS * RECORDS * RECORD_SIZE;
    struct writer *writers = NEW_ARRAY(struct writer, WRITERS);
    for (size_t w = 0; w < WRITERS; w++) {
        writers[w].file = shared ? shared : open_file(pool(), path, QUERN_OPEN_APPEND);
        for (size_t i = 0; i < RECORDS; i++)
            writers[w].records[i] = scatter_pattern(RECORD_SLICES, (w * RECORDS + i) * RECORD_SIZE);
    }
    for (size_t w = 0; w < WRITERS; w++)
        start_thread(append_records, &writers[w]);
    for (size_t w = 0; w < WRITERS; w++)
        for (size_t i = 0; i < RECORDS; i++)
            assert_transfers(&writers[w].appends[i], RECORD_SIZE);

    struct probe *read =
        start_read(new_probe(), open_file(pool(), path, QUERN_OPEN_READ), total + 1, 0);
    assert_transfers(read, total);
    for (size_t w = 0; w < WRITERS; w++) {
        for (size_t i = 0; i < RECORDS; i++) {
            uint64_t offset = writers[w].appends[i].op.offset;
            assert_in_range(offset, i == 0 ? 0 : writers[w].appends[i - 1].op.offset + RECORD_SIZE,
                            total - RECORD_SIZE);
            assert_true(
                is_pattern(read->data + offset, RECORD_SIZE, (w * RECORDS + i) * RECORD_SIZE));
        }
    }
}

TEST(appends_from_many_threads_keep_each_thread_s_order) {
    const char *path = temporary_path("log");
    check_writers(path, open_file(pool(), path, OPEN_BOTH_WAYS));
}

TEST(appends_of_several_handles_neither_overwrite_nor_split_each_other) {
    check_writers(make_file(temporary_path("log"), 0), NULL);
}

TEST(appending_needs_write_access_and_can_exclude_other_writes) {
    const char *path = make_file(temporary_path("log"), 10);
    quern_handle *log = open_file(pool(), path, QUERN_OPEN_READ | QUERN_OPEN_APPEND);
    assert_completes(start_write(new_probe(), log, 1, 0), QUERN_EBADF);
    assert_completes(start_append(new_probe(), open_file(pool(), path, QUERN_OPEN_READ), 1, 10),
                     QUERN_EBADF);
    assert_completes(start_truncate(new_probe(), log, 4), QUERN_OK);
    struct probe *append = start_append(new_probe(), log, 3, 4);
    assert_transfers(append, 3);
    assert_int_equal(append->op.offset, 4);
    check_read(log, 20, 0, 7);
}

TEST(a_sync_completes_after_every_change_that_was_started_before_it) {
    enum {
        ROUNDS = 20,
        CHANGES = 10
    };
    quern_handle *file = pattern_file(new_strand(pool()), 0);
    struct probe *changes = NEW_ARRAY(struct probe, (size_t)ROUNDS * CHANGES);
    struct probe *syncs = NEW_ARRAY(struct probe, ROUNDS);
    for (size_t round = 0; round < ROUNDS; round++) {
        struct probe *next = &changes[round * CHANGES];
        start_append(next++, file, KIB, 0);
        start_truncate(next++, file, round * KIB);
        start_preallocate(next++, file, round * KIB);
        for (size_t i = 3; i < CHANGES; i++)
            start_write(next++, file, 16 * KIB, i * 16 * KIB);
        start_sync(&syncs[round], file, round % 2 ? QUERN_SYNC_ALL : QUERN_SYNC_DATA);
    }
    for (size_t round = 0; round < ROUNDS; round++) {
        assert_completes(&syncs[round], QUERN_OK);
        for (size_t i = 0; i < (round + 1) * CHANGES; i++) {
            assert_int_equal(counter_value(&changes[i].completions), 1);
            assert_true(changes[i].order < syncs[round].order);
        }
    }
}

TEST(a_sync_waits_for_an_append_that_has_not_begun) {
    use_one_blocking_thread();
    quern_handle *file = pattern_file(pool(), 0);
    struct hold *hold = hold_blocking_job(runtime());
    start_append(new_probe(), file, 10, 0);
    struct probe *sync = start_sync(new_probe(), file, QUERN_SYNC_DATA);
    assert_pending(sync);
    release_hold(hold);
    assert_completes(sync, QUERN_OK);
    check_read(file, 20, 0, 10);
}

TEST(a_sync_that_still_waits_can_be_cancelled_and_spoils_no_later_one) {
    use_one_blocking_thread();
    quern_handle *file = pattern_file(pool(), 0);
    struct hold *hold = hold_blocking_job(runtime());
    start_append(new_probe(), file, 10, 0);
    struct probe *first = start_sync(ticketed_probe(), file, QUERN_SYNC_ALL);
    assert_completes(start_sync(timed_probe(SOON_NS), file, QUERN_SYNC_ALL), QUERN_ETIMEDOUT);
    quern_cancel(first->ticket);
    assert_completes(first, QUERN_ECANCELED);
    struct probe *last = start_sync(new_probe(), file, QUERN_SYNC_ALL);
    assert_pending(last);
    release_hold(hold);
    assert_completes(last, QUERN_OK);
    assert_completes(start_sync(new_probe(), file, (quern_sync)2), QUERN_EINVAL);
    assert_completes(start_sync(new_probe(), file, QUERN_SYNC_DATA), QUERN_OK);
}

TEST(a_close_lets_changes_finish_and_cancels_the_rest) {
    use_one_blocking_thread();
    const char *path = make_file(temporary_path("log"), 10);
    quern_handle *file = open_file(pool(), path, OPEN_BOTH_WAYS);
    struct hold *hold = hold_blocking_job(runtime());
    struct probe *write = start_write(new_probe(), file, 5, 0);
    struct probe *append = start_append(new_probe(), file, 10, 10);
    struct probe *lock = start_lock(new_probe(), file, QUERN_LOCK_SHARED);
    struct probe *sync = start_sync(new_probe(), file, QUERN_SYNC_ALL);
    struct probe *close = start_close(file);
    assert_completes(lock, QUERN_ECANCELED);
    assert_completes(start_append(new_probe(), file, 10, 20), QUERN_ECLOSED);
    assert_completes(start_sync(new_probe(), file, QUERN_SYNC_ALL), QUERN_ECLOSED);
    assert_completes(start_truncate(new_probe(), file, 0), QUERN_ECLOSED);
    release_hold(hold);
    assert_completes(close, QUERN_OK);
    assert_transfers(write, 5);
    assert_transfers(append, 10);
    assert_completes(sync, QUERN_OK);
    assert_true(sync->order < close->order);
    assert_true(file_is_pattern(path, 20));
}

TEST(an_abortive_close_drops_the_changes_that_have_not_begun) {
    use_one_blocking_thread();
    const char *path = make_file(temporary_path("log"), 10);
    quern_handle *file = open_file(pool(), path, OPEN_BOTH_WAYS);
    struct hold *hold = hold_blocking_job(runtime());
    struct probe *dropped[] = {start_append(new_probe(), file, 10, 10),
                               start_truncate(new_probe(), file, 0),
                               start_sync(new_probe(), file, QUERN_SYNC_ALL)};
    struct probe *close = new_probe();
    assert_ok(quern_close_abortively(&close->op, file, probe_done));
    for (size_t i = 0; i < COUNT_OF(dropped); i++)
        assert_completes(dropped[i], QUERN_ECANCELED);
    release_hold(hold);
    assert_completes(close, QUERN_OK);
    assert_true(file_is_pattern(path, 10));
}

TEST(draining_finishes_appends_and_syncs) {
    const char *path = temporary_path("log");
    quern_handle *file = open_file(pool(), path, OPEN_BOTH_WAYS);
    for (size_t i = 0; i < 100; i++)
        start_append(new_probe(), file, 10, 10 * i);
    struct probe *sync = start_sync(new_probe(), file, QUERN_SYNC_DATA);
    assert_ok(end_runtime(runtime(), PATIENCE_NS, PATIENCE_NS, NULL));
    assert_completes(sync, QUERN_OK);
    assert_true(file_is_pattern(path, 1000));
}
