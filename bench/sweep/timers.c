/* timers: what one costs must not grow with how many there are. */
#include "chain.h"

enum {
    MINUTE_MS = 60000
};

struct caller {
    chain head;
    union {
        quern_timer *timer;
        quern_op op;
        uv_timer_t handle;
    };
};

static struct caller *caller_of(chain *self) {
    return QUERN_CONTAINER_OF(self, struct caller, head);
}

/* `input` timers wait in the background. Each step stops one of them and arms it anew, as a request
 * does with a connection's timeout, and then waits for the chain's own timer. */
static quern_timer **waiting;
static uv_timer_t *waiting_handles;

static uint64_t far_ms(chain *self) {
    return MINUTE_MS + bench_random(&self->random, 10 * MINUTE_MS);
}

static size_t any_waiting(chain *self) {
    return bench_random(&self->random, (uint32_t)chain_current->input);
}

static void on_fired(quern_timer *timer, void *self) {
    (void)timer;
    if (!self)
        bench_fail("a timer fired early");
    chain_continue((chain *)self);
}

static void arm(quern_timer *timer, uint64_t delay_ms) {
    bench_check(quern_timer_start(timer, delay_ms * QUERN_MILLISECOND, 0), "quern_timer_start");
}

static void open_timer(chain *self) {
    bench_check(quern_timer_create(chain_executor, on_fired, self, &caller_of(self)->timer),
                "quern_timer_create");
    if (self->index != 0 || chain_current->input == 0)
        return;
    waiting = (quern_timer **)bench_allocate(chain_current->input, sizeof *waiting);
    for (size_t i = 0; i < chain_current->input; i++) {
        bench_check(quern_timer_create(chain_executor, on_fired, NULL, &waiting[i]),
                    "quern_timer_create");
        arm(waiting[i], far_ms(self));
    }
}

static void start_timer(chain *self) {
    if (waiting) {
        quern_timer *other = waiting[any_waiting(self)];
        quern_timer_stop(other);
        arm(other, far_ms(self));
    }
    arm(caller_of(self)->timer, 0);
}

static void on_slept(quern_op *op) {
    bench_check(op->status, "a sleep");
    chain_continue(&QUERN_CONTAINER_OF(op, struct caller, op)->head);
}

static void start_sleep(chain *self) {
    quern_op *op = &caller_of(self)->op;
    bench_check(quern_sleep(op, chain_executor, 0, sweep_then(op, on_slept)), "quern_sleep");
}

static void on_handle_fired(uv_timer_t *handle) {
    on_fired(NULL, handle->data);
}

static void arm_handle(uv_timer_t *handle, uint64_t delay_ms) {
    bench_check_uv(uv_timer_start(handle, on_handle_fired, delay_ms, 0), "uv_timer_start");
}

static void open_handle(chain *self) {
    uv_timer_init(uv_default_loop(), &caller_of(self)->handle);
    caller_of(self)->handle.data = self;
    if (self->index != 0 || chain_current->input == 0)
        return;
    waiting_handles = (uv_timer_t *)bench_allocate(chain_current->input, sizeof *waiting_handles);
    for (size_t i = 0; i < chain_current->input; i++) {
        uv_timer_init(uv_default_loop(), &waiting_handles[i]);
        arm_handle(&waiting_handles[i], far_ms(self));
    }
}

static void start_handle(chain *self) {
    if (waiting_handles) {
        uv_timer_t *other = &waiting_handles[any_waiting(self)];
        uv_timer_stop(other);
        arm_handle(other, far_ms(self));
    }
    arm_handle(&caller_of(self)->handle, 0);
}

static const chain_work timers = {.chain_size = sizeof(struct caller),
                                  .quern = {.start = start_timer, .open = open_timer},
                                  .libuv = {.start = start_handle, .open = open_handle},
                                  .is_brief = true};
static const chain_work sleeps = {.chain_size = sizeof(struct caller),
                                  .quern = {.start = start_sleep},
                                  .libuv = {.start = start_handle, .open = open_handle},
                                  .is_brief = true};

static const chain_plan plans[] = {
    {.name = "fire 10,000", .work = &timers, .chains = 10000},
    {.name = "fire 1,000,000", .work = &timers, .chains = 1000000, .is_large = true},
    {.name = "sleep 10,000", .work = &sleeps, .chains = 10000},
    {.name = "sleep 1,000,000", .work = &sleeps, .chains = 1000000, .is_large = true},
    {.name = "among 10,000", .work = &timers, .chains = 1000, .input = 10000},
    {.name = "among 1,000,000",
     .work = &timers,
     .chains = 1000,
     .input = 1000000,
     .is_large = true},
};
CHAIN_CASE("timers", plans,
           "so many that are due at once; or a stop, an arm and a firing among more")
