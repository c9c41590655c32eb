/* The lock-free queues by themselves: every item comes out once. */
#include "scenarios.h"
#include "sched/deque.h"
#include "sched/inbox.h"

enum {
    ITEMS = 3 * DEQUE_CAPACITY
};

static struct queues {
    struct deque deque;
    struct inbox inbox;
    quern_task items[ITEMS];
    int times_taken[ITEMS], taken;
    size_t most;
} state;

static void note_taken(void **items, size_t count) {
    for (size_t i = 0; i < count; i++, state.taken++)
        REQUIRE(++state.times_taken[(quern_task *)items[i] - state.items] == 1);
}

static void steal(void *unused) {
    (void)unused;
    while (state.taken < ITEMS) {
        void *items[DEQUE_CAPACITY];
        size_t count = deque_take(&state.deque, items, state.most);
        note_taken(items, count);
        if (count == 0)
            explorer_yield();
    }
}

/* A lost item keeps the thieves looking, which is reported as a livelock. */
static void run_owner(bool pops) {
    state = (struct queues){.most = pops ? 1 : 3};
    spawn(steal, NULL);
    spawn(steal, NULL);
    for (int pushed = 0; pushed < ITEMS;) {
        void *item = pops && choose(2) ? deque_pop(&state.deque) : NULL;
        note_taken(&item, item != NULL);
        if (deque_push(&state.deque, &state.items[pushed]))
            pushed++;
        else
            explorer_yield();
    }
}

static void deque_pop_against_steal(void) {
    run_owner(true);
}

static void deque_bulk_steal(void) {
    run_owner(false);
}

static void post_half(void *first) {
    for (int i = 0; i < ITEMS / 2; i++)
        inbox_post(&state.inbox, (quern_task *)first + i);
}

static void take_in_order(void *unused) {
    (void)unused;
    ptrdiff_t next[2] = {0, 0};
    while (state.taken < ITEMS) {
        void *items[3];
        size_t count = inbox_take(&state.inbox, items, COUNT_OF(items));
        note_taken(items, count);
        for (size_t i = 0; i < count; i++) {
            ptrdiff_t number = (quern_task *)items[i] - state.items;
            REQUIRE(number >= next[number / (ITEMS / 2)]);
            next[number / (ITEMS / 2)] = number + 1;
        }
        explorer_yield();
    }
}

static void inbox_order(void) {
    state = (struct queues){0};
    for (int i = 0; i < 2; i++) {
        spawn(post_half, &state.items[i * ITEMS / 2]);
        spawn(take_in_order, NULL);
    }
}

const struct scenario queue_scenarios[] = {{"deque_pop_against_steal", deque_pop_against_steal},
                                           {"deque_bulk_steal", deque_bulk_steal},
                                           {"inbox_order", inbox_order},
                                           {NULL, NULL}};
