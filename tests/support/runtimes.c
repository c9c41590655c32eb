/* The runtimes of one test, and an account of their memory and threads. */
#include "harness.h"

/* Holds the block's size, and keeps malloc's alignment. */
#define HEADER_SIZE 16

struct usage usage;
static quern_runtime *runtimes[4];
static _Thread_local int role_of_thread = ROLE_NONE;

static void hold_if_asked(struct usage *account) {
    if (role_of_thread != ROLE_NONE ||
        !atomic_load_explicit(&account->allocation_hold, memory_order_relaxed))
        return;
    struct hold *hold = atomic_exchange(&account->allocation_hold, NULL);
    if (hold) {
        counter_add(&hold->entered);
        gate_wait(&hold->gate);
    }
}

static void *counted_allocate(void *context, size_t size) {
    struct usage *account = context;
    hold_if_asked(account);
    size_t number = atomic_fetch_add_explicit(&account->allocations, 1, memory_order_relaxed) + 1;
    size_t failing_from = atomic_load_explicit(&account->failing_from, memory_order_relaxed);
    char *block = failing_from != 0 && number >= failing_from ? NULL : malloc(HEADER_SIZE + size);
    if (!block)
        return NULL;
    memcpy(block, &size, sizeof size);
    atomic_fetch_add_explicit(&account->live_blocks, 1, memory_order_relaxed);
    atomic_fetch_add_explicit(&account->live_bytes, size, memory_order_relaxed);
    return block + HEADER_SIZE;
}

static void counted_release(void *context, void *memory) {
    struct usage *account = context;
    char *block = (char *)memory - HEADER_SIZE;
    size_t size;
    memcpy(&size, block, sizeof size);
    atomic_fetch_sub_explicit(&account->live_blocks, 1, memory_order_relaxed);
    atomic_fetch_sub_explicit(&account->live_bytes, size, memory_order_relaxed);
    free(block);
}

void fail_allocations_after(size_t count) {
    atomic_store(&usage.failing_from, atomic_load(&usage.allocations) + count + 1);
}

static void count_start(quern_thread_role role, void *context) {
    (void)context;
    role_of_thread = (int)role;
    counter_add(&usage.started[role]);
}

static void count_stop(quern_thread_role role, void *context) {
    (void)context;
    role_of_thread = ROLE_NONE;
    counter_add(&usage.stopped[role]);
}

int this_role(void) {
    return role_of_thread;
}

static quern_runtime **slot_of(const quern_runtime *wanted) {
    for (size_t i = 0; i < COUNT_OF(runtimes); i++)
        if (runtimes[i] == wanted)
            return &runtimes[i];
    abort();
}

int try_start_runtime(quern_config config, quern_runtime **created) {
    config.allocator = (quern_allocator){counted_allocate, counted_release, &usage};
    if (!config.on_thread_start) {
        config.on_thread_start = count_start;
        config.on_thread_stop = count_stop;
    }
    int status = quern_runtime_create(&config, created);
    if (status == QUERN_OK)
        *slot_of(NULL) = *created;
    return status;
}

quern_runtime *start_runtime(quern_config config) {
    if (config.workers == 0)
        config.workers = 2;
    quern_runtime *created = NULL;
    assert_ok(try_start_runtime(config, &created));
    char wanted[64];
    size_t size = sizeof wanted;
    if (!config.backend && uv_os_getenv("QUERN_BACKEND", wanted, &size) == 0)
        assert_string_equal(quern_runtime_backend(created), wanted);
    return created;
}

int end_runtime(quern_runtime *ending, uint64_t drain_ns, uint64_t cancel_ns,
                quern_shutdown_report *report) {
    quern_runtime **slot = slot_of(ending);
    int status = quern_runtime_shutdown(ending, drain_ns, cancel_ns, report);
    if (status == QUERN_OK)
        *slot = NULL;
    return status;
}

bool end_all_runtimes(void) {
    atomic_store(&usage.failing_from, 0);
    for (size_t i = 0; i < COUNT_OF(runtimes); i++) {
        quern_shutdown_report left = {0};
        if (runtimes[i] && end_runtime(runtimes[i], 0, PATIENCE_NS, &left) != QUERN_OK) {
            /* Its threads may still use the test's memory, so no other test can run safely. */
            print_error("shutdown is stuck: %u operations, %u busy workers, %u blocking jobs\n",
                        (unsigned)left.operations, left.busy_workers, left.blocking_jobs);
            abort();
        }
    }
    bool clean = atomic_load(&usage.live_blocks) == 0;
    if (!clean)
        print_error("%u blocks were not freed\n", (unsigned)atomic_load(&usage.live_blocks));
    for (int role = 0; role < ROLE_COUNT; role++) {
        if (counter_value(&usage.started[role]) != counter_value(&usage.stopped[role])) {
            print_error("a thread of role %d did not stop\n", role);
            clean = false;
        }
    }
    memset(&usage, 0, sizeof usage);
    return clean;
}

quern_runtime *runtime(void) {
    return runtimes[0] ? runtimes[0] : start_runtime((quern_config){0});
}

quern_executor *pool(void) {
    return quern_pool(runtime());
}

quern_executor *new_strand(quern_executor *target) {
    quern_executor *strand = NULL;
    assert_ok(quern_strand_create(target, &strand));
    return strand;
}

quern_port *new_port(void) {
    quern_port *port = NULL;
    assert_ok(quern_port_create(runtime(), 0, &port));
    return port;
}
