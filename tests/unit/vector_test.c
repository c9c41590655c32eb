#include "stream/vector.h"
#include "unit.h"

enum {
    ROUNDS = 5000,
    MOST_SLICES = 24,
    MOST_SLICE_BYTES = 8,
    MOST_BYTES = MOST_SLICES * MOST_SLICE_BYTES,
    MOST_GATHERED = 4
};

/* Lists the address of each byte, and returns how many there are. */
static size_t flatten(const quern_slice *slices, size_t count, char **bytes) {
    size_t total = 0;
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j < slices[i].size; j++)
            bytes[total++] = (char *)slices[i].data + j;
    return total;
}

static void transfer_in_pieces(quern_op *op, char **expected, size_t total, uint64_t *random) {
    struct op_state *state = op_state(op);
    for (size_t moved = 0; moved < total;) {
        quern_slice room[MOST_GATHERED];
        char *gathered[MOST_BYTES];
        struct gather gather = {room, 0, 1 + (unsigned)random_below(random, MOST_GATHERED), 0};
        assert_false(vector_is_done(state));
        assert_int_equal(vector_left(state), total - moved);
        bool whole = vector_gather(state, &gather);
        assert_int_equal(whole, gather.size == total - moved);
        assert_in_range(gather.count, 1, gather.capacity);
        for (unsigned i = 0; i < gather.count; i++)
            assert_int_not_equal(room[i].size, 0);
        assert_int_equal(flatten(room, gather.count, gathered), gather.size);
        assert_memory_equal(gathered, expected + moved, gather.size * sizeof *gathered);

        /* Bytes past the end belong to the next operation of a merged send. */
        size_t bytes = random_below(random, gather.size + (whole ? 4 : 1));
        size_t consumed = SMALLER(bytes, gather.size);
        assert_int_equal(vector_advance(state, bytes), consumed);
        moved += consumed;
    }
    assert_true(vector_is_done(state));
    assert_int_equal(op->bytes, total);
}

static void short_transfers_move_each_byte_once_and_in_order(void **state) {
    (void)state;
    static char memory[MOST_BYTES + MOST_SLICES];
    uint64_t random = random_seed(0);
    for (int round = 0; round < ROUNDS; round++) {
        quern_slice slices[MOST_SLICES] = {{NULL, 0}};
        char *expected[MOST_BYTES], *next = memory;
        size_t count = random_below(&random, MOST_SLICES + 1);
        for (size_t i = 0; i < count; i++) {
            size_t size = random_below(&random, MOST_SLICE_BYTES);
            slices[i] = (quern_slice){size ? next : NULL, size};
            next += size + random_below(&random, 2);
        }
        quern_op op = {0};
        assert_true(vector_is_valid(slices, count));
        if (count == 1)
            vector_set_block(op_state(&op), slices[0].data, slices[0].size);
        else
            vector_set_slices(op_state(&op), slices, count);
        transfer_in_pieces(&op, expected, flatten(slices, count, expected), &random);
    }
}

static void impossible_vectors_are_refused(void **state) {
    (void)state;
    char byte = 0;
    quern_slice overflowing[] = {{&byte, SIZE_MAX}, {&byte, 1}}, missing = {NULL, 1};
    assert_false(vector_is_valid(overflowing, 2));
    assert_false(vector_is_valid(&missing, 1));
    assert_false(vector_is_valid(NULL, 1));
    assert_true(vector_is_valid(NULL, 0));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(short_transfers_move_each_byte_once_and_in_order),
        cmocka_unit_test(impossible_vectors_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
