/* How a port shares its packets among threads. */
#include "harness.h"

#define NO_LIMIT_IN_WINE "it does not limit a port's concurrency"

struct crew {
    HANDLE port;
    HANDLE other; /* A second port or an event, as the test needs. */
    volatile LONG arrived, holding, computing, entered, sum;
    volatile LONG *released; /* One flag for sleepers, and then one for each that computes. */
    void (*then)(struct crew *crew);
    CRITICAL_SECTION section;
};

static struct crew *new_crew(DWORD concurrency) {
    struct crew *crew = NEW(struct crew);
    crew->port = new_port(concurrency);
    return crew;
}

static void post(struct crew *crew, DWORD bytes) {
    assert_succeeds(PostQueuedCompletionStatus(crew->port, bytes, 0, NULL));
}

static DWORD WINAPI add_until_zero(void *argument) {
    struct crew *crew = argument;
    DWORD last = 0;
    for (;;) {
        struct packet packet = take(crew->port, PATIENCE_MS);
        if (packet.error || packet.bytes == 0)
            return packet.error;
        if (packet.bytes <= last)
            return ERROR_INVALID_DATA;
        last = packet.bytes;
        InterlockedExchangeAdd(&crew->sum, (LONG)packet.bytes);
    }
}

TEST(threads_share_the_packets_and_each_sees_them_in_order) {
    struct crew *crew = new_crew(4);
    HANDLE threads[4];
    for (size_t i = 0; i < 4; i++)
        threads[i] = start_thread(add_until_zero, crew);
    for (DWORD i = 1; i <= 2000; i++)
        post(crew, i);
    for (size_t i = 0; i < 4; i++)
        post(crew, 0);
    for (size_t i = 0; i < 4; i++)
        assert_int_equal(join(threads[i]), 0);
    assert_int_equal(crew->sum, 2000 * 2001 / 2);
}

static DWORD WINAPI take_one(void *argument) {
    struct crew *crew = argument;
    InterlockedIncrement(&crew->arrived);
    struct packet packet = take(crew->port, PATIENCE_MS);
    InterlockedIncrement(&crew->holding);
    if (packet.error && packet.overlapped)
        return ERROR_INVALID_DATA;
    return packet.error ? packet.error : packet.bytes;
}

/* Win32 cannot show that a thread has begun to wait, so this gives each `settle_ms` to get there.
 * Its callers allow more and more time, until the threads evidently had enough. */
static void line_up(struct crew *crew, HANDLE *threads, LONG count, DWORD settle_ms) {
    for (LONG i = 0; i < count; i++) {
        threads[i] = start_thread(take_one, crew);
        assert_true(sleep_until(&crew->arrived, i + 1));
        Sleep(settle_ms);
    }
}

TEST(the_thread_that_began_to_wait_last_is_released_first) {
    if (wine_differs("it releases waiters first in, first out"))
        return;
    for (DWORD settle_ms = MOMENT_MS; settle_ms < PATIENCE_MS / 8; settle_ms *= 4) {
        struct crew *crew = new_crew(4);
        HANDLE threads[4];
        line_up(crew, threads, 4, settle_ms);
        for (LONG i = 0; i < 4; i++) {
            post(crew, (DWORD)(3 - i));
            assert_true(sleep_until(&crew->holding, i + 1));
        }
        DWORD in_place = 0;
        for (DWORD i = 0; i < 4; i++)
            in_place += join(threads[i]) == i;
        if (in_place == 4)
            return;
    }
    fail_msg("the waiters were released in another order");
}

TEST(closing_a_port_wakes_its_waiters) {
    if (wine_differs("its waiters stay until their timeout"))
        return;
    for (DWORD settle_ms = MOMENT_MS; settle_ms < PATIENCE_MS / 8; settle_ms *= 4) {
        struct crew *crew = new_crew(1);
        HANDLE threads[3];
        line_up(crew, threads, 3, settle_ms);
        close_handle(crew->port);
        DWORD woken = 0;
        for (size_t i = 0; i < 3; i++) {
            DWORD error = join(threads[i]);
            if (error == ERROR_INVALID_HANDLE)
                continue; /* It had not begun to wait. */
            assert_int_equal(error, 735);
            woken++;
        }
        if (woken == 3)
            return;
    }
    fail_msg("no waiter was told that the port was abandoned");
}

TEST(a_closed_port_is_an_invalid_handle) {
    struct crew *crew = new_crew(0);
    post(crew, 1);
    close_handle(crew->port);
    struct packet packet = take(crew->port, PATIENCE_MS);
    assert_int_equal(packet.error, 6);
    assert_null(packet.overlapped);
    assert_fails(PostQueuedCompletionStatus(crew->port, 0, 0, NULL), 6);
}

/* Takes a packet, and with it a slot, and then does what the test says. */
static DWORD WINAPI hold_slot(void *argument) {
    struct crew *crew = argument;
    DWORD error = take(crew->port, PATIENCE_MS).error;
    InterlockedIncrement(&crew->holding);
    crew->then(crew);
    return error;
}

/* Each holder watches a flag of its own. ThreadSanitizer puts a lock around every Interlocked call,
 * and holders that shared a flag would block on it. */
static void compute(struct crew *crew) {
    spin_until(&crew->released[InterlockedIncrement(&crew->computing)], 1);
}

/* Has `count` threads hold slots, and returns the error of one more thread's wait for a packet. */
static DWORD wait_beside(struct crew *crew, LONG count, void (*then)(struct crew *),
                         DWORD timeout_ms) {
    HANDLE *threads = scratch((size_t)count * sizeof(HANDLE));
    crew->released = scratch((size_t)(count + 1) * sizeof(LONG));
    crew->then = then;
    for (LONG i = 0; i < count; i++) {
        post(crew, 0);
        threads[i] = start_thread(hold_slot, crew);
        assert_true(sleep_until(&crew->holding, i + 1));
    }
    post(crew, 0);
    DWORD error = take(crew->port, timeout_ms).error;
    for (LONG i = 0; i <= count; i++)
        InterlockedIncrement(&crew->released[i]);
    if (crew->other && !SetEvent(crew->other))
        assert_succeeds(PostQueuedCompletionStatus(crew->other, 0, 0, NULL));
    for (LONG i = 0; i < count; i++)
        assert_int_equal(join(threads[i]), 0);
    return error;
}

/* Shorter than any holder's patience, so a holder that gives up cannot pass for one that yields. */
#define WHILE_HELD_MS (PATIENCE_MS / 2)

TEST(no_more_threads_run_than_the_concurrency_allows) {
    for (LONG limit = 1; limit <= 2; limit++) {
        assert_int_equal(wait_beside(new_crew((DWORD)limit + 1), limit, compute, WHILE_HELD_MS), 0);
        if (!wine_differs(NO_LIMIT_IN_WINE))
            assert_int_equal(wait_beside(new_crew((DWORD)limit), limit, compute, 3 * MOMENT_MS),
                             WAIT_TIMEOUT);
    }
}

TEST(a_concurrency_of_zero_is_the_number_of_processors) {
    SYSTEM_INFO system;
    GetSystemInfo(&system);
    LONG processors = (LONG)system.dwNumberOfProcessors;
    assert_int_equal(wait_beside(new_crew(0), processors - 1, compute, WHILE_HELD_MS), 0);
    if (!wine_differs(NO_LIMIT_IN_WINE))
        assert_int_equal(wait_beside(new_crew(0), processors, compute, MOMENT_MS), WAIT_TIMEOUT);
}

TEST(associating_a_handle_leaves_the_concurrency_alone) {
    struct crew *crew = new_crew(2);
    assert_ptr_equal(CreateIoCompletionPort((HANDLE)new_socket(SOCK_DGRAM), crew->port, KEY, 1),
                     crew->port);
    assert_int_equal(wait_beside(crew, 1, compute, WHILE_HELD_MS), 0);
}

static void sleep_in_steps(struct crew *crew) {
    for (int i = 0; i < PATIENCE_MS / MOMENT_MS && !peek(crew->released); i++)
        Sleep(MOMENT_MS);
}

static void wait_for_event(struct crew *crew) {
    WaitForSingleObject(crew->other, PATIENCE_MS);
}

TEST(a_thread_that_blocks_frees_its_slot) {
    assert_int_equal(wait_beside(new_crew(1), 1, sleep_in_steps, WHILE_HELD_MS), 0);
    struct crew *crew = new_crew(1);
    crew->other = new_event();
    assert_int_equal(wait_beside(crew, 1, wait_for_event, WHILE_HELD_MS), 0);
}

static void enter_section(struct crew *crew) {
    EnterCriticalSection(&crew->section);
    LeaveCriticalSection(&crew->section);
    InterlockedIncrement(&crew->entered);
}

TEST(a_thread_that_wakes_runs_even_above_the_limit) {
    struct crew *crew = new_crew(1);
    InitializeCriticalSection(&crew->section);
    EnterCriticalSection(&crew->section);
    crew->then = enter_section;
    post(crew, 0);
    HANDLE thread = start_thread(hold_slot, crew);
    assert_true(sleep_until(&crew->holding, 1));
    post(crew, 0);
    DWORD error = take(crew->port, PATIENCE_MS).error;
    LeaveCriticalSection(&crew->section);
    assert_int_equal(error, 0);
    assert_true(spin_until(&crew->entered, 1));
    assert_int_equal(join(thread), 0);
    DeleteCriticalSection(&crew->section);
}

static void leave_at_once(struct crew *crew) {
}

TEST(a_thread_that_exits_frees_its_slot) {
    assert_int_equal(wait_beside(new_crew(1), 1, leave_at_once, WHILE_HELD_MS), 0);
}

static void compute_for_other_port(struct crew *crew) {
    take(crew->other, 0);
    compute(crew);
}

TEST(a_thread_that_turns_to_another_port_frees_its_slot) {
    struct crew *crew = new_crew(1);
    crew->other = new_port(1);
    assert_succeeds(PostQueuedCompletionStatus(crew->other, 0, 0, NULL));
    assert_int_equal(wait_beside(crew, 1, compute_for_other_port, WHILE_HELD_MS), 0);
}

TEST(a_thread_that_closed_its_port_can_work_for_another) {
    for (int round = 0; round < 3; round++) {
        struct crew *crew = new_crew(1);
        post(crew, 1);
        post(crew, 2);
        assert_int_equal(take(crew->port, 0).bytes, 1);
        assert_int_equal(take(crew->port, 0).bytes, 2);
        close_handle(crew->port);
    }
}
