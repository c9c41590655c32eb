/* Random file operations, against a model in memory. */
#include "files.h"

enum {
    MOST_SIZE = 300000,
    MOST_PIECE = 20000,
    STEPS = 150,
    MOST_AT_ONCE = 6
};

struct model {
    quern_handle *file;
    uint64_t random;
    size_t size;
    /* Zero from `size` on. */
    char bytes[MOST_SIZE + MOST_AT_ONCE * MOST_PIECE];
};

static size_t below(struct model *model, size_t bound) {
    return random_below(&model->random, bound);
}

/* Cuts a block in three, any of which may be empty. */
static quern_slice *cut(struct model *model, char *data, size_t size) {
    quern_slice *slices = NEW_ARRAY(quern_slice, 3);
    for (size_t i = 0; i < 3; i++) {
        size_t part = i == 2 ? size : below(model, size + 1);
        slices[i] = (quern_slice){data, part};
        data += part;
        size -= part;
    }
    return slices;
}

static char *store(struct model *model, size_t offset, size_t size) {
    char *data = pattern_at(below(model, MIB));
    memcpy(model->bytes + offset, data, size);
    if (size != 0 && offset + size > model->size)
        model->size = offset + size;
    return data;
}

/* Writes run side by side, so these do not overlap. Appends go on from each other. */
static void change(struct model *model, bool appending) {
    size_t count = 1 + below(model, MOST_AT_ONCE), offsets[MOST_AT_ONCE], sizes[MOST_AT_ONCE];
    size_t offset = appending ? model->size : below(model, MOST_SIZE);
    struct probe *probes = NEW_ARRAY(struct probe, count);
    for (size_t i = 0; i < count; offset += sizes[i++]) {
        size_t size = sizes[i] = below(model, below(model, 2) ? 10 : MOST_PIECE);
        char *data = store(model, offsets[i] = offset, size);
        quern_op *op = &probes[i].op;
        quern_slice *slices = below(model, 2) ? cut(model, data, size) : NULL;
        if (appending && slices)
            assert_ok(quern_file_append_vectored(op, model->file, slices, 3, probe_done));
        else if (appending)
            assert_ok(quern_file_append(op, model->file, data, size, probe_done));
        else if (slices)
            assert_ok(quern_file_write_vectored(op, model->file, slices, 3, offset, probe_done));
        else
            assert_ok(quern_file_write(op, model->file, data, size, offset, probe_done));
    }
    for (size_t i = 0; i < count; i++) {
        assert_transfers(&probes[i], sizes[i]);
        assert_true(!appending || probes[i].op.offset == offsets[i]);
    }
}

static void resize(struct model *model, bool preallocating) {
    size_t size = below(model, MOST_SIZE);
    int status = probe_wait(
        (preallocating ? start_preallocate : start_truncate)(new_probe(), model->file, size));
    if (preallocating && status == QUERN_ENOTSUP)
        return;
    assert_ok(status);
    if (preallocating && size < model->size)
        return;
    model->size = size;
    memset(model->bytes + size, 0, sizeof model->bytes - size);
}

static void compare(struct model *model, size_t offset, size_t size, bool mapped) {
    size_t expected = offset < model->size ? model->size - offset : 0;
    expected = size < expected ? size : expected;
    struct probe *probe = new_probe();
    if (mapped) {
        quern_mapping *mapping = NEW(quern_mapping);
        assert_ok(
            quern_file_map(&probe->op, model->file, offset, size, false, mapping, probe_done));
        assert_completes(probe, QUERN_OK);
        assert_int_equal(mapping->size, expected);
        assert_true(expected == 0 || memcmp(mapping->data, model->bytes + offset, expected) == 0);
        quern_unmap(mapping);
        return;
    }
    char *data = scratch(size);
    assert_ok(quern_file_read_vectored(&probe->op, model->file, cut(model, data, size), 3, offset,
                                       probe_done));
    assert_transfers(probe, expected);
    assert_int_equal(memcmp(data, model->bytes + offset, expected), 0);
}

TEST(random_file_operations_agree_with_a_model) {
    for (unsigned round = 0; round < 3; round++) {
        struct model *model = NEW(struct model);
        model->random = random_seed(round);
        model->file = pattern_file(pool(), 0);
        for (size_t step = 0; step < STEPS; step++) {
            size_t choice = model->size > MOST_SIZE ? 0 : below(model, 8);
            if (choice < 2)
                resize(model, choice == 1);
            else if (choice < 6)
                change(model, choice < 4);
            else
                assert_int_equal(info_of(model->file)->size, model->size);
            size_t offset = below(model, MOST_SIZE), size = below(model, 100000);
            compare(model, offset, size, below(model, 4) == 0);
        }
        compare(model, 0, sizeof model->bytes, false);
    }
}

struct racer {
    quern_handle *file;
    uint64_t random;
    struct probe probes[100];
    char data[100][16];
};

static void race(void *argument) {
    struct racer *racer = argument;
    for (size_t i = 0; i < COUNT_OF(racer->probes); i++) {
        quern_op *op = &racer->probes[i].op;
        size_t choice = random_below(&racer->random, 16);
        quern_op_set_ticket(op, &racer->probes[i].ticket);
        if (random_below(&racer->random, 4) == 0)
            quern_op_set_timeout(op, random_below(&racer->random, 200000));
        if (choice == 0)
            quern_file_sync(op, racer->file, QUERN_SYNC_DATA, probe_done);
        else if (choice < 3)
            quern_file_lock(op, racer->file, QUERN_LOCK_SHARED | QUERN_LOCK_WAIT, probe_done);
        else if (choice < 6)
            quern_file_read(op, racer->file, racer->data[i], 16, i, probe_done);
        else
            quern_file_append(op, racer->file, pattern_at(0), 100, probe_done);
        if (random_below(&racer->random, 4) == 0)
            quern_cancel(racer->probes[random_below(&racer->random, i + 1)].ticket);
    }
}

TEST(a_log_holds_just_the_appends_that_succeeded_whatever_races_with_them) {
    for (unsigned round = 0; round < 8; round++) {
        const char *path = temporary_path("log");
        quern_handle *holder = open_file(pool(), path, OPEN_BOTH_WAYS);
        assert_completes(start_lock(new_probe(), holder, QUERN_LOCK_EXCLUSIVE), QUERN_OK);
        quern_handle *file = quern_handle_retain(open_file(pool(), path, OPEN_BOTH_WAYS));
        struct racer *racers = NEW_ARRAY(struct racer, 2);
        struct thread *threads[2];
        for (unsigned i = 0; i < 2; i++) {
            racers[i].file = file;
            racers[i].random = random_seed(2 * round + i);
            threads[i] = start_thread(race, &racers[i]);
        }
        if (round % 4 < 2)
            join_thread(threads[0]);
        struct probe *close = new_probe();
        assert_ok((round % 2 ? quern_close : quern_close_abortively)(&close->op, file, probe_done));
        assert_completes(close, QUERN_OK);
        size_t appended = 0;
        for (size_t i = 0; i < 2; i++) {
            join_thread(threads[i]);
            for (size_t j = 0; j < COUNT_OF(racers->probes); j++) {
                struct probe *probe = &racers[i].probes[j];
                int status = probe_wait(probe);
                if (status != QUERN_ECANCELED && status != QUERN_ETIMEDOUT &&
                    status != QUERN_ECLOSED)
                    assert_ok(status);
                appended += status == QUERN_OK && probe->op.bytes == 100 ? 100 : 0;
            }
        }
        quern_handle_release(file);
        assert_int_equal(info_of(holder)->size, appended);
    }
}
