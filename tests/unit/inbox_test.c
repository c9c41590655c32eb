#include "base/system.h"
#include "sched/inbox.h"
#include "unit.h"

enum {
    PAIRS = 3,
    TASKS_A_POSTER = 50000,
    MOST_AT_ONCE = 32
};

struct item {
    quern_task task;
    size_t poster;
    size_t number;
    atomic_uint takes;
};

struct taker {
    uint64_t random;
    bool out_of_order;
};

static struct inbox inbox;
static struct item items[PAIRS][TASKS_A_POSTER];
static atomic_bool all_posted;

static void post(void *argument) {
    size_t poster = (uintptr_t)argument;
    for (size_t i = 0; i < TASKS_A_POSTER; i++) {
        items[poster][i].poster = poster;
        items[poster][i].number = i;
        inbox_post(&inbox, &items[poster][i].task);
    }
}

static void take(void *argument) {
    struct taker *taker = argument;
    size_t least[PAIRS] = {0};
    for (;;) {
        void *tasks[MOST_AT_ONCE];
        bool last_look = atomic_load(&all_posted);
        size_t count = inbox_take(&inbox, tasks, 1 + random_below(&taker->random, MOST_AT_ONCE));
        if (count == 0 && last_look)
            return;
        if (count == 0)
            system_yield();
        for (size_t i = 0; i < count; i++) {
            struct item *item = tasks[i];
            taker->out_of_order |= item->number < least[item->poster];
            least[item->poster] = item->number + 1;
            atomic_fetch_add(&item->takes, 1);
        }
    }
}

static void each_task_is_taken_once_in_the_order_of_its_poster(void **state) {
    (void)state;
    uv_thread_t posting[PAIRS], taking[PAIRS];
    struct taker takers[PAIRS];
    for (unsigned i = 0; i < PAIRS; i++) {
        takers[i] = (struct taker){random_seed(i), false};
        assert_int_equal(uv_thread_create(&taking[i], take, &takers[i]), 0);
        assert_int_equal(uv_thread_create(&posting[i], post, (void *)(uintptr_t)i), 0);
    }
    for (int i = 0; i < PAIRS; i++)
        uv_thread_join(&posting[i]);
    atomic_store(&all_posted, true);
    for (int i = 0; i < PAIRS; i++)
        uv_thread_join(&taking[i]);

    assert_true(inbox_is_empty(&inbox));
    for (int i = 0; i < PAIRS; i++) {
        assert_false(takers[i].out_of_order);
        for (size_t j = 0; j < TASKS_A_POSTER; j++)
            assert_int_equal(atomic_load(&items[i][j].takes), 1);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_task_is_taken_once_in_the_order_of_its_poster),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
