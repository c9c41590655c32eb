#include "base/system.h"
#include "sched/deque.h"
#include "unit.h"

enum {
    ITEMS = 200000,
    THIEVES = 3,
    MOST_AT_ONCE = 16
};

struct contest {
    struct deque deque;
    size_t most; /* That a thief takes at once. */
    atomic_bool over;
    atomic_bool out_of_order;
    atomic_uint takes[ITEMS];
};

static void steal(void *argument) {
    struct contest *contest = argument;
    atomic_uint *previous = NULL;
    while (!atomic_load(&contest->over) || deque_size(&contest->deque) != 0) {
        void *items[MOST_AT_ONCE];
        size_t count = deque_take(&contest->deque, items, contest->most);
        for (size_t i = 0; i < count; i++) {
            atomic_uint *item = items[i];
            if (previous && item <= previous)
                atomic_store(&contest->out_of_order, true);
            atomic_fetch_add(item, 1);
            previous = item;
        }
        if (count == 0)
            system_yield();
    }
}

/* An owner that pops keeps the deque nearly empty, where it has to race for the last item. */
static void hold_contest(struct contest *contest, bool owner_pops) {
    uint64_t random = random_seed(0);
    uv_thread_t thieves[THIEVES];
    contest->most = owner_pops ? 1 : MOST_AT_ONCE;
    for (int i = 0; i < THIEVES; i++)
        assert_int_equal(uv_thread_create(&thieves[i], steal, contest), 0);
    for (size_t pushed = 0; pushed < ITEMS;) {
        bool full = deque_push(&contest->deque, &contest->takes[pushed]) == 0;
        pushed += !full;
        for (size_t left = owner_pops ? random_below(&random, 3) : full; left > 0; left--) {
            atomic_uint *item =
                owner_pops ? deque_pop(&contest->deque) : deque_take_one(&contest->deque);
            if (item)
                atomic_fetch_add(item, 1);
        }
    }
    atomic_store(&contest->over, true);
    for (int i = 0; i < THIEVES; i++)
        uv_thread_join(&thieves[i]);
    assert_false(atomic_load(&contest->out_of_order));
    for (size_t i = 0; i < ITEMS; i++)
        assert_int_equal(atomic_load(&contest->takes[i]), 1);
}

static void each_item_goes_to_the_owner_or_one_thief(void **state) {
    (void)state;
    static struct contest contest;
    hold_contest(&contest, true);
}

static void each_item_is_in_one_batch(void **state) {
    (void)state;
    static struct contest contest;
    hold_contest(&contest, false);
}

static void a_full_deque_refuses_and_keeps_both_ends(void **state) {
    (void)state;
    static struct deque deque;
    char items[DEQUE_CAPACITY + 1] = {0};
    for (size_t i = 0; i < DEQUE_CAPACITY; i++)
        assert_int_equal(deque_push(&deque, &items[i]), i + 1);
    assert_int_equal(deque_push(&deque, &items[DEQUE_CAPACITY]), 0);
    assert_ptr_equal(deque_take_one(&deque), &items[0]);
    for (size_t i = DEQUE_CAPACITY - 1; i > 0; i--)
        assert_ptr_equal(deque_pop(&deque), &items[i]);
    assert_null(deque_pop(&deque));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_item_goes_to_the_owner_or_one_thief),
        cmocka_unit_test(each_item_is_in_one_batch),
        cmocka_unit_test(a_full_deque_refuses_and_keeps_both_ends),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
