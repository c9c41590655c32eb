/* coordination: channels, semaphores and wait groups.
 *
 * libuv has none that a loop can wait for. Its side is what its user would write for the same
 * promises, that any thread may call and that no callback runs inside a call: the state under a
 * mutex, and chain_mail() to wake a waiter. */
#include "chain.h"

#include <string.h>

enum {
    LARGEST_ITEM = 1000,
    MOST_ITEMS = 100
};

struct caller {
    chain head;
    quern_op op;
    quern_wait_group *group;
    uv_mutex_t mutex;
    size_t unfinished;
    uint32_t item[LARGEST_ITEM / sizeof(uint32_t)];
};

static struct caller *caller_of(chain *self) {
    return QUERN_CONTAINER_OF(self, struct caller, head);
}

static quern_runtime *runtime(void) {
    return quern_executor_runtime(chain_executor);
}

static void on_done(quern_op *op) {
    bench_check(op->status, "a wait");
    chain_continue(&QUERN_CONTAINER_OF(op, struct caller, op)->head);
}

/* libuv's channel or semaphore. */
static struct {
    uv_mutex_t mutex;
    chain *first, *last; /* Waiting for a permit. */
    size_t count;        /* Of items, or of permits taken. */
    size_t oldest;
    char items[MOST_ITEMS][LARGEST_ITEM];
} shared;

static void open_shared(chain *self) {
    if (self->index == 0)
        bench_check_uv(uv_mutex_init(&shared.mutex), "uv_mutex_init");
}

/* A step sends an item of `input` bytes, and then receives one, perhaps another chain's. */
static quern_channel *channel;

static void verify_item(chain *self) {
    const uint32_t *item = caller_of(self)->item;
    if (item[0] == 0 || item[0] != item[chain_current->input / sizeof *item - 1])
        bench_fail("an item has changed");
}

static uint32_t *item_for(chain *self) {
    uint32_t *item = caller_of(self)->item;
    if (self->phase == 0 && self->steps != 0)
        verify_item(self);
    item[0] = item[chain_current->input / sizeof *item - 1] = self->phase ? 0 : self->steps + 1;
    return item;
}

static void open_channel(chain *self) {
    if (self->index == 0)
        bench_check(quern_channel_create(runtime(), chain_current->input, MOST_ITEMS, &channel),
                    "quern_channel_create");
}

static void use_channel(chain *self) {
    quern_op *op = &caller_of(self)->op;
    quern_op_fn *done = sweep_then(op, on_done);
    void *item = item_for(self);
    bench_check(self->phase == 0 ? quern_channel_send(op, channel, item, chain_executor, done)
                                 : quern_channel_receive(op, channel, item, chain_executor, done),
                "using a channel");
}

static void use_ring(chain *self) {
    void *item = item_for(self);
    uv_mutex_lock(&shared.mutex);
    if (self->phase == 0) {
        memcpy(shared.items[(shared.oldest + shared.count++) % MOST_ITEMS], item,
               chain_current->input);
    } else {
        memcpy(item, shared.items[shared.oldest++ % MOST_ITEMS], chain_current->input);
        shared.count--;
    }
    uv_mutex_unlock(&shared.mutex);
    chain_mail(self);
}

/* A step takes one of `input` permits, and gives it back. */
static quern_semaphore *semaphore;

static void open_semaphore(chain *self) {
    if (self->index == 0)
        bench_check(quern_semaphore_create(runtime(), chain_current->input, &semaphore),
                    "quern_semaphore_create");
}

static void use_semaphore(chain *self) {
    quern_op *op = &caller_of(self)->op;
    if (self->phase == 0) {
        bench_check(
            quern_semaphore_acquire(op, semaphore, 1, chain_executor, sweep_then(op, on_done)),
            "quern_semaphore_acquire");
        return;
    }
    bench_check(quern_semaphore_release(semaphore, 1), "quern_semaphore_release");
    chain_continue(self);
}

static void use_count(chain *self) {
    chain *granted = NULL;
    bool releases = self->phase != 0;
    uv_mutex_lock(&shared.mutex);
    if (releases && shared.first) {
        granted = shared.first;
        shared.first = granted->next;
    } else if (releases) {
        shared.count--;
    } else if (shared.count < chain_current->input) {
        shared.count++;
        granted = self;
    } else {
        self->next = NULL;
        *(shared.first ? &shared.last->next : &shared.first) = self;
        shared.last = self;
    }
    uv_mutex_unlock(&shared.mutex);
    if (granted)
        chain_mail(granted);
    if (releases)
        chain_continue(self);
}

static void verify_permits(chain *self) {
    if (self->index == 0 &&
        (semaphore ? quern_semaphore_try_acquire(semaphore, chain_current->input) != 0 ||
                         quern_semaphore_try_acquire(semaphore, 1) == 0
                   : shared.count != 0))
        bench_fail("permits were lost, or gained");
}

/* A step waits for `input` things, and then finishes them. */
static void open_group(chain *self) {
    bench_check(quern_wait_group_create(runtime(), &caller_of(self)->group), "a wait group");
}

static void use_group(chain *self) {
    struct caller *caller = caller_of(self);
    quern_op *op = &caller->op;
    quern_wait_group_add(caller->group, chain_current->input);
    bench_check(quern_wait_group_await(op, caller->group, chain_executor, sweep_then(op, on_done)),
                "quern_wait_group_await");
    for (size_t i = 0; i < chain_current->input; i++)
        bench_check(quern_wait_group_done(caller->group), "quern_wait_group_done");
}

static void open_counter(chain *self) {
    bench_check_uv(uv_mutex_init(&caller_of(self)->mutex), "uv_mutex_init");
}

static void use_counter(chain *self) {
    struct caller *caller = caller_of(self);
    __atomic_fetch_add(&caller->unfinished, chain_current->input, __ATOMIC_RELAXED);
    uv_mutex_lock(&caller->mutex);
    self->next = self; /* The one waiter. */
    uv_mutex_unlock(&caller->mutex);
    while (__atomic_sub_fetch(&caller->unfinished, 1, __ATOMIC_ACQ_REL) != 0)
        continue;
    uv_mutex_lock(&caller->mutex);
    chain *waiter = self->next;
    uv_mutex_unlock(&caller->mutex);
    chain_mail(waiter);
}

static const chain_work items = {.chain_size = sizeof(struct caller),
                                 .quern = {.start = use_channel, .open = open_channel},
                                 .libuv = {.start = use_ring, .open = open_shared},
                                 .verify = verify_item,
                                 .phases = 2,
                                 .is_brief = true};
static const chain_work permits = {.chain_size = offsetof(struct caller, group),
                                   .quern = {.start = use_semaphore, .open = open_semaphore},
                                   .libuv = {.start = use_count, .open = open_shared},
                                   .verify = verify_permits,
                                   .phases = 2,
                                   .is_brief = true};
static const chain_work groups = {.chain_size = offsetof(struct caller, item),
                                  .quern = {.start = use_group, .open = open_group},
                                  .libuv = {.start = use_counter, .open = open_counter},
                                  .is_brief = true};

static const chain_plan plans[] = {
    {.name = "channel, 1 of 4 B", .work = &items, .chains = 1, .input = 4},
    {.name = "channel, 100 of 1,000 B",
     .work = &items,
     .chains = MOST_ITEMS,
     .input = LARGEST_ITEM},
    {.name = "semaphore, free", .work = &permits, .chains = 100, .input = 100},
    {.name = "semaphore, 10,000 for 10", .work = &permits, .chains = 10000, .input = 10},
    {.name = "wait group, 1 of 1", .work = &groups, .chains = 1, .input = 1},
    {.name = "wait group, 100 of 20", .work = &groups, .chains = 100, .input = 20},
};
CHAIN_CASE("coordination", plans, "channels, semaphores and wait groups, with so many users")
