/* kv_server's recovery, from seeded logs that are then spoiled, on a simulated disk. */
#include "../sim/support.h"

#include "kv_server/checksum.h"
#include "kv_server/log_file.h"

enum {
    MOST_FILE_BYTES = 64 << 10
};

static quern_executor *pool;
static struct store written, recovered;
static struct buffer batch;
static struct recovery found;
static bool adds_garbage;

static size_t below(size_t bound) {
    return (size_t)quern_sim_random(sim, bound);
}

static void note_change(const struct change *change, uint64_t hash, void *context) {
    (void)hash;
    (void)context;
    change_encode(change, &batch);
}

/* Those that do not suit their key are refused, and so are not logged. */
static void change_something(void) {
    char key = (char)below(12), value[300];
    struct text text = {value, below(2) == 0 ? EXPIRY_BYTES : below(sizeof value)};
    for (size_t i = 0; i < text.size; i++)
        value[i] = (char)below(256);
    store_change(
        &written, (enum change_type) "SRDEEBBFP?" [below(10)], (struct text) { &key, below(2) },
        text);
}

static int write_log(void *argument) {
    (void)argument;
    struct log_file file;
    int status = log_file_create(&file, "log");
    for (size_t batches = 1 + below(6); status == 0 && batches > 0; batches--) {
        while (batch.size == 0 || below(8) != 0)
            change_something();
        for (int i = 0; adds_garbage && i < 3; i++)
            batch.data[below(batch.size)] = (char)below(256);
        status = log_file_commit(&file, buffer_text(&batch));
        buffer_clear(&batch, 0);
    }
    log_file_close(&file);
    return status;
}

static int recover(void *argument) {
    (void)argument;
    struct log_file file;
    int status = log_file_recover(&file, "log", &recovered, &found);
    log_file_close(&file);
    return status;
}

/* It also checks the store's own count of its size, and the order of its expiries. */
static uint32_t digest_and_free(struct store *store) {
    struct buffer all = {0};
    uint64_t cursor = 0;
    do
        store_scan(store, &cursor, &all);
    while (cursor != 0);
    assert_int_equal(all.size, store->encoded_bytes);
    for (size_t i = 2; i <= store->expiries.count; i++)
        assert_true(store->expiries.heap[i / 2]->time_ms <= store->expiries.heap[i]->time_ms);
    uint32_t digest = checksum(buffer_text(&all));
    free(all.data);
    store_free(store);
    return digest;
}

static quern_handle *start_with_log(uint64_t seed) {
    begin(seed, (quern_sim_faults){.short_transfers = 0.2});
    pool = start_host(1);
    written = (struct store){.on_change = note_change};
    recovered = (struct store){0};
    assert_int_equal(QUERN_AWAIT(quern_fiber_run, &op, pool, write_log, NULL), 0);
    assert_int_equal(
        QUERN_AWAIT(quern_file_open, &op, pool, "log", QUERN_OPEN_READ | QUERN_OPEN_WRITE), 0);
    return op.opened;
}

static size_t read_all(quern_handle *file, char *bytes) {
    assert_int_equal(QUERN_AWAIT(quern_file_read, &op, file, bytes, MOST_FILE_BYTES, 0), 0);
    assert_true(op.bytes < MOST_FILE_BYTES - 1024);
    return op.bytes;
}

enum spoiling {
    SPOIL_BATCH,
    SPOIL_MARK,
    CUT_SHORT,
    ADD_TAIL,
    SPOILINGS
};

static void spoil(char *byte) {
    *(unsigned char *)byte ^= (unsigned char)(1 + below(255));
}

static void try_spoiling(uint64_t seed, enum spoiling spoiling) {
    static char before[MOST_FILE_BYTES], after[MOST_FILE_BYTES];
    quern_handle *file = start_with_log(seed);
    size_t whole_size = read_all(file, before), size = whole_size;
    if (spoiling == SPOIL_BATCH)
        spoil(&before[LOG_HEADER_BYTES + below(size - LOG_HEADER_BYTES)]);
    else if (spoiling == SPOIL_MARK)
        spoil(&before[below(2) * LOG_HEADER_BYTES / 2 + below(28)]);
    else if (spoiling == CUT_SHORT)
        size = below(4) == 0 ? below(size) : LOG_HEADER_BYTES + below(size - LOG_HEADER_BYTES);
    for (size_t i = spoiling == ADD_TAIL ? 1 + below(1000) : 0; i > 0; i--)
        before[size++] = (char)(seed % 8 < 4 ? 0 : below(256));
    assert_int_equal(QUERN_AWAIT(quern_file_write, &op, file, before, size, 0), 0);
    assert_int_equal(QUERN_AWAIT(quern_file_truncate, &op, file, size), 0);

    int status = QUERN_AWAIT(quern_fiber_run, &op, pool, recover, NULL);
    bool is_same = digest_and_free(&written) == digest_and_free(&recovered);
    if (spoiling == SPOIL_BATCH || spoiling == CUT_SHORT) {
        assert_int_equal(status, QUERN_EIO);
        assert_non_null(found.damage);
        assert_int_equal(read_all(file, after), size);
        assert_true(memcmp(before, after, size) == 0);
    } else {
        assert_int_equal(status, 0);
        assert_true(is_same);
        assert_int_equal(found.torn_bytes, size - whole_size);
        assert_int_equal(read_all(file, after), whole_size);
    }
    end(NULL);
}

static void damage_is_reported_and_kept_and_only_a_torn_tail_is_cut(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < 600; seed++)
        try_spoiling(seed, (enum spoiling)(seed % SPOILINGS));
}

static void garbage_under_a_right_checksum_is_applied_or_reported(void **state) {
    (void)state;
    adds_garbage = true;
    unsigned reported = 0;
    for (uint64_t seed = 0; seed < 300; seed++) {
        start_with_log(seed);
        int status = QUERN_AWAIT(quern_fiber_run, &op, pool, recover, NULL);
        assert_int_equal(status, found.damage ? QUERN_EIO : 0);
        assert_int_equal(found.torn_bytes, 0);
        reported += status < 0;
        digest_and_free(&written);
        digest_and_free(&recovered);
        end(NULL);
    }
    adds_garbage = false;
    assert_in_range(reported, 30, 290);
}

static void the_checksum_is_crc_32(void **state) {
    (void)state;
    assert_int_equal(checksum(text_of("123456789")), 0xcbf43926);
}

int main(void) {
    checksum_prepare();
    const struct CMUnitTest tests[] = {
        SIM_TEST(damage_is_reported_and_kept_and_only_a_torn_tail_is_cut),
        SIM_TEST(garbage_under_a_right_checksum_is_applied_or_reported),
        cmocka_unit_test(the_checksum_is_crc_32),
    };
    return cmocka_run_group_tests_name("kv_log", tests, NULL, NULL);
}
