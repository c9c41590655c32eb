/* Operations and tasks that record their completion for the main thread. */
#include "harness.h"

static atomic_size_t last_order;
static atomic_size_t repeated_completions;

struct probe *new_probe(void) {
    return NEW(struct probe);
}

struct probe *ticketed_probe(void) {
    struct probe *probe = new_probe();
    assert_ok(quern_op_set_ticket(&probe->op, &probe->ticket));
    return probe;
}

struct probe *timed_probe(uint64_t timeout_ns) {
    struct probe *probe = new_probe();
    assert_ok(quern_op_set_timeout(&probe->op, timeout_ns));
    return probe;
}

static void record(struct probe *probe) {
    probe->order = atomic_fetch_add_explicit(&last_order, 1, memory_order_relaxed);
    probe->thread = this_thread();
    probe->role = this_role();
    probe->completed_ns = quern_now();
    if (counter_add(&probe->completions) > 1)
        atomic_fetch_add(&repeated_completions, 1);
}

void probe_done(quern_op *op) {
    record(QUERN_CONTAINER_OF(op, struct probe, op));
}

void probe_run(quern_task *task) {
    record(QUERN_CONTAINER_OF(task, struct probe, task));
}

int probe_wait(struct probe *probe) {
    return counter_wait(&probe->completions, 1) ? probe->op.status : PROBE_STUCK;
}

size_t probe_wait_bytes(struct probe *probe) {
    return status_is(probe_wait(probe), QUERN_OK) ? probe->op.bytes : SIZE_MAX;
}

bool probe_stays_pending(struct probe *probe) {
    settle();
    if (counter_value(&probe->completions) == 0)
        return true;
    print_error("it completed, with %s\n", quern_status_name(probe->op.status));
    return false;
}

bool probes_completed_at_most_once(void) {
    size_t repeated = atomic_exchange(&repeated_completions, 0);
    if (repeated != 0)
        print_error("%u completions were repeats\n", (unsigned)repeated);
    return repeated == 0;
}

int empty_work(quern_op *op) {
    (void)op;
    return QUERN_OK;
}

struct probe *post_probe(quern_executor *executor) {
    struct probe *probe = new_probe();
    assert_ok(quern_post(&probe->task, executor, probe_run));
    return probe;
}

struct probe *start_sleep(struct probe *probe, quern_executor *executor, uint64_t delay_ns) {
    assert_ok(quern_sleep(&probe->op, executor, delay_ns, probe_done));
    return probe;
}

struct probe *start_close(quern_handle *handle) {
    struct probe *probe = new_probe();
    assert_ok(quern_close(&probe->op, handle, probe_done));
    return probe;
}

quern_handle *open_file(quern_executor *executor, const char *path, unsigned flags) {
    struct probe *probe = new_probe();
    assert_ok(quern_file_open(&probe->op, executor, path, flags, probe_done));
    assert_completes(probe, QUERN_OK);
    assert_non_null(probe->op.opened);
    return probe->op.opened;
}

quern_handle *pattern_file(quern_executor *executor, size_t size) {
    quern_handle *file = open_file(executor, temporary_path("pattern"),
                                   QUERN_OPEN_READ | QUERN_OPEN_WRITE | QUERN_OPEN_CREATE);
    struct probe *probe = new_probe();
    assert_ok(quern_file_write(&probe->op, file, pattern_at(0), size, 0, probe_done));
    assert_transfers(probe, size);
    return file;
}

struct probe *start_read(struct probe *probe, quern_handle *file, size_t size, uint64_t offset) {
    probe->data = scratch(size);
    assert_ok(quern_file_read(&probe->op, file, probe->data, size, offset, probe_done));
    return probe;
}

struct call {
    struct probe probe;
    void (*function)(void *);
    void *argument;
};

static void run_call(quern_task *task) {
    struct call *call = QUERN_CONTAINER_OF(task, struct call, probe.task);
    call->function(call->argument);
    probe_run(task);
}

void run_on(quern_executor *executor, void (*function)(void *), void *argument) {
    struct call *call = NEW(struct call);
    call->function = function;
    call->argument = argument;
    assert_ok(quern_post(&call->probe.task, executor, run_call));
    assert_completes(&call->probe, QUERN_OK);
}

void occupy_thread(struct counter *gate, enum hold_kind kind) {
    while (!gate_is_open(gate))
        if (kind == BLOCKING)
            gate_wait(gate);
}

static void run_hold(quern_task *task) {
    struct hold *hold = QUERN_CONTAINER_OF(task, struct hold, probe.task);
    counter_add(&hold->entered);
    occupy_thread(&hold->gate, hold->kind);
    probe_run(task);
}

struct hold *hold_thread(quern_executor *executor, enum hold_kind kind) {
    struct hold *hold = NEW(struct hold);
    hold->kind = kind;
    assert_ok(quern_post(&hold->probe.task, executor, run_hold));
    assert_reaches(&hold->entered, 1);
    return hold;
}

static int run_held_job(quern_op *op) {
    struct hold *hold = QUERN_CONTAINER_OF(op, struct hold, probe.op);
    counter_add(&hold->entered);
    gate_wait(&hold->gate);
    return QUERN_OK;
}

struct hold *hold_blocking_job(quern_runtime *owner) {
    struct hold *hold = NEW(struct hold);
    assert_ok(quern_op_set_ticket(&hold->probe.op, &hold->probe.ticket));
    assert_ok(quern_run_blocking(&hold->probe.op, quern_pool(owner), run_held_job, probe_done));
    assert_reaches(&hold->entered, 1);
    return hold;
}

void release_hold(struct hold *hold) {
    counter_add(&hold->gate);
    assert_completes(&hold->probe, QUERN_OK);
}

void start_unaided_worker(quern_config config) {
    config.workers = config.stand_ins = 1;
    start_runtime(config);
    struct hold *worker = hold_thread(pool(), BLOCKING);
    hold_thread(pool(), BLOCKING);
    release_hold(worker);
}

static void ignore_slow_callback(const quern_slow_callback *slow, void *context) {
    (void)slow, (void)context;
}

/* The monitor is held where it allocates its report of a slow callback. */
void start_unmonitored_worker(void) {
    start_runtime((quern_config){
        .workers = 1, .slow_callback_ns = 1, .on_slow_callback = ignore_slow_callback});
    struct hold *monitor = NEW(struct hold);
    atomic_store(&usage.allocation_hold, monitor);
    struct hold *worker = hold_thread(pool(), BLOCKING);
    assert_reaches(&monitor->entered, 1);
    release_hold(worker);
}

void overlap_enter(struct overlap *overlap) {
    if (atomic_fetch_add_explicit(&overlap->inside, 1, memory_order_relaxed) != 0)
        atomic_fetch_add_explicit(&overlap->seen, 1, memory_order_relaxed);
}

void overlap_leave(struct overlap *overlap) {
    atomic_fetch_sub_explicit(&overlap->inside, 1, memory_order_relaxed);
}
