/* Stacks and signals on Unix. Each test that would harm its process runs in a child. */
#include "child.h"
#include "fibers.h"

#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>
#include <unwind.h>

enum {
    STACK_BYTES = 256 * 1024, /* The default. */
    NEIGHBOURS = 8
};

static volatile uintptr_t stack_top;
static volatile bool goes_on = true;

static void exit_if_within_own_stack(int number, siginfo_t *info, void *context) {
    (void)number, (void)context;
    uintptr_t depth = stack_top - (uintptr_t)info->si_addr;
    _exit(depth > STACK_BYTES / 2 && depth < STACK_BYTES ? 0 : 1);
}

static void catch_overflow(void) {
    static char signal_stack[128 * KIB];
    struct sigaction action = {.sa_sigaction = exit_if_within_own_stack,
                               .sa_flags = SA_SIGINFO | SA_ONSTACK};
    sigaltstack(&(stack_t){.ss_sp = signal_stack, .ss_size = sizeof signal_stack}, NULL);
    sigaction(SIGSEGV, &action, NULL);
    sigaction(SIGBUS, &action, NULL);
    stack_top = (uintptr_t)__builtin_frame_address(0);
}

static __attribute__((noinline)) int recurse(volatile char *outer) {
    volatile char frame[200];
    frame[0] = *outer;
    return goes_on ? recurse(frame) + frame[0] : 0;
}

static int overflow_by_recursion(void *argument) {
    (void)argument;
    catch_overflow();
    return recurse(&(char){0});
}

/* Its lowest byte would lie in the middle of a neighbour's stack. */
static __attribute__((noinline)) int use_large_frame(void) {
    volatile char frame[STACK_BYTES * 3 / 2];
    size_t index = goes_on ? 0 : sizeof frame - 1;
    frame[index] = 1;
    return frame[index];
}

static int overflow_by_one_frame(void *argument) {
    (void)argument;
    catch_overflow();
    return use_large_frame();
}

static int count_and_sleep(void *started) {
    counter_add(started);
    return nap(NEVER_NS);
}

static void start_sleepers(unsigned count) {
    struct counter *started = NEW(struct counter);
    for (unsigned i = 0; i < count; i++)
        assert_ok(quern_fiber_spawn(pool(), NULL, count_and_sleep, started, NULL));
    assert_reaches(started, count);
}

static void overflow(void *run) {
    start_sleepers(NEIGHBOURS);
    run_fiber_on(pool(), *(quern_fiber_fn **)run, NULL);
    fail_msg("the fiber returned");
}

TEST(an_overflow_crashes_at_the_fiber_s_own_guard) {
    assert_true(child_succeeds(overflow, &(quern_fiber_fn *){overflow_by_recursion}));
}

TEST(a_large_frame_does_not_step_over_the_guard) {
    if (!HAS_STACK_PROBES)
        skip();
    assert_true(child_succeeds(overflow, &(quern_fiber_fn *){overflow_by_one_frame}));
}

static void run_out_of_address_space(void *argument) {
    (void)argument;
    start_runtime((quern_config){.fiber_stack_size = 32 * MIB});
    start_sleepers(1);
    struct rlimit before;
    assert_int_equal(getrlimit(RLIMIT_AS, &before), 0);
    assert_int_equal(setrlimit(RLIMIT_AS, &(struct rlimit){2048 * MIB, before.rlim_max}), 0);
    int status = 0;
    for (int i = 0; status == 0 && i < 1000; i++)
        status = quern_fiber_spawn(pool(), NULL, sleep_until_cancelled, NULL, NULL);
    assert_int_equal(setrlimit(RLIMIT_AS, &before), 0);
    assert_status(status, QUERN_ENOSTACK);
    assert_true(end_all_runtimes());
}

TEST(a_spawn_without_address_space_says_so) {
    if (INSTRUMENTED) /* Sanitizers and emulators need address space of their own. */
        skip();
    assert_true(child_succeeds(run_out_of_address_space, NULL));
}

enum {
    DEEP_FIBERS = 64,
    TOUCHED_BYTES = 128 * 1024
};

static struct counter touched;

static int touch_stack(void *lowest) {
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    volatile char *room = __builtin_alloca(TOUCHED_BYTES);
    for (size_t i = 0; i < TOUCHED_BYTES; i += 512)
        room[i] = 1;
    *(uintptr_t *)lowest = ((uintptr_t)room / page + 1) * page;
    counter_add(&touched);
    return nap(NEVER_NS);
}

static size_t count_resident(const uintptr_t *pages) {
    size_t count = 0;
    for (size_t i = 0; i < DEEP_FIBERS; i++) {
        char state = 0;
        count += mincore((void *)pages[i], 1, (void *)&state) == 0 && (state & 1);
    }
    return count;
}

TEST(the_pages_of_unused_stacks_go_back_to_the_os) {
    uintptr_t *pages = NEW_ARRAY(uintptr_t, DEEP_FIBERS);
    quern_scope *scope;
    struct probe *close = new_probe();
    assert_ok(quern_scope_create(runtime(), NULL, NULL, &scope));
    for (size_t i = 0; i < DEEP_FIBERS; i++)
        assert_ok(quern_fiber_spawn(pool(), scope, touch_stack, &pages[i], NULL));
    assert_reaches(&touched, DEEP_FIBERS);
    assert_int_equal(count_resident(pages), DEEP_FIBERS);
    quern_scope_cancel(scope);
    assert_ok(quern_scope_close(&close->op, scope, pool(), probe_done));
    assert_completes(close, QUERN_ECANCELED);
    /* Each thread keeps the stack that it used last. */
    assert_eventually(count_resident(pages) <= DEEP_FIBERS / 4);
}

static _Unwind_Reason_Code count_frame(struct _Unwind_Context *context, void *count) {
    (void)context;
    return ++*(int *)count < 100 ? _URC_NO_REASON : _URC_NORMAL_STOP;
}

static int take_backtrace(void *argument) {
    (void)argument;
    int frames = 0;
    CHECK(nap(1) == 0);
    CHECK(_Unwind_Backtrace(count_frame, &frames) == _URC_END_OF_STACK);
    CHECK(frames >= 2 && frames < 8);
    return 0;
}

TEST(a_backtrace_ends_at_the_fiber_s_first_frame) {
    run_fiber(take_backtrace, NULL);
}

static int signal_itself(void *number) {
    kill(getpid(), *(int *)number);
    CHECK(nap(NEVER_NS) == QUERN_ECANCELED);
    CHECK(quern_scope_enter(&(quern_scope_config){.shielded = true}) == 0);
    CHECK(nap(1) == 0);
    return 7;
}

static void run_main(void *number) {
    assert_int_equal(quern_main(NULL, signal_itself, number), 7);
}

TEST(a_signal_cancels_the_main_fiber_which_can_still_clean_up) {
    if (DEFERS_SIGNALS)
        skip();
    assert_true(child_succeeds(run_main, &(int){SIGINT}));
    assert_true(child_succeeds(run_main, &(int){SIGTERM}));
}

enum {
    LOCAL_BYTES = 512
};

static int read_when_cancelled(void *bytes) {
    CHECK(nap(NEVER_NS) == QUERN_ECANCELED && is_pattern(bytes, LOCAL_BYTES, 0));
    return 0;
}

/* AddressSanitizer would report this program's mistake, as it should. */
__attribute__((no_sanitize_address)) static int return_while_locals_are_in_use(void *pattern) {
    char bytes[LOCAL_BYTES];
    quern_op op = {0};
    memcpy(bytes, pattern, sizeof bytes);
    CHECK(quern_fiber_spawn(NULL, NULL, read_when_cancelled, bytes, NULL) == 0);
    return QUERN_START(quern_sleep, &op, quern_current_executor(), NEVER_NS);
}

TEST(ending_a_fiber_does_not_overwrite_the_locals_of_its_function) {
    run_fiber(return_while_locals_are_in_use, pattern_at(0));
}
