/* Threads, and what they wait for. */
#include "harness.h"

#include <process.h>

static DWORD WINAPI wait_then_give_id(void *event) {
    WaitForSingleObject(event, PATIENCE_MS);
    return GetCurrentThreadId();
}

TEST(a_thread_is_signalled_for_good_once_it_has_ended) {
    HANDLE event = new_event();
    DWORD id = 0, code = 0;
    HANDLE thread = keep(CreateThread(NULL, 0, wait_then_give_id, event, 0, &id));
    assert_unsignalled(thread);
    assert_succeeds(GetExitCodeThread(thread, &code));
    assert_int_equal(code, STILL_ACTIVE);
    assert_succeeds(SetEvent(event));
    assert_int_equal(join(thread), id);
    assert_int_equal(join(thread), id);
    assert_int_not_equal(id, GetCurrentThreadId());
}

static DWORD WINAPI count_and_exit(void *counter) {
    InterlockedIncrement((volatile LONG *)counter);
    ExitThread(77);
}

TEST(a_suspended_thread_starts_when_it_is_resumed) {
    LONG *counter = NEW(LONG);
    HANDLE thread = keep(CreateThread(NULL, 4096, count_and_exit, counter, CREATE_SUSPENDED, NULL));
    Sleep(MOMENT_MS);
    assert_int_equal(peek(counter), 0);
    assert_int_equal(ResumeThread(thread), 1);
    assert_int_equal(join(thread), 77);
    assert_int_equal(*counter, 1);
}

TEST(a_thread_runs_on_after_its_handle_is_closed) {
    LONG *counter = NEW(LONG);
    for (int i = 0; i < 10; i++)
        close_handle(start_thread(count_and_exit, counter));
    assert_true(sleep_until(counter, 10));
}

static unsigned __stdcall give_argument(void *argument) {
    return (unsigned)(ULONG_PTR)argument;
}

static DWORD WINAPI set_event(void *event) {
    return ERROR_OF(SetEvent(event));
}

static DWORD WINAPI count(void *counter) {
    return (DWORD)InterlockedIncrement((volatile LONG *)counter);
}

TEST(the_c_runtime_and_the_pool_run_functions_too) {
    unsigned id = 0;
    assert_int_equal(join(keep((HANDLE)_beginthreadex(NULL, 0, give_argument, (void *)5, 0, &id))),
                     5);
    assert_int_not_equal(id, 0);
    LONG *counter = NEW(LONG);
    assert_succeeds(QueueUserWorkItem(count, counter, WT_EXECUTEDEFAULT));
    assert_succeeds(QueueUserWorkItem(count, counter, WT_EXECUTELONGFUNCTION));
    assert_true(sleep_until(counter, 2));
}

static DWORD WINAPI change_own_state(void *index) {
    DWORD found = TlsGetValue((DWORD)(ULONG_PTR)index) != NULL;
    TlsSetValue((DWORD)(ULONG_PTR)index, &found);
    SetLastError(2);
    return found;
}

TEST(each_thread_has_its_own_slots_and_last_error) {
    DWORD index = TlsAlloc();
    assert_succeeds(TlsSetValue(index, &index));
    HANDLE thread = start_thread(change_own_state, (void *)(ULONG_PTR)index);
    WSASetLastError(1234);
    assert_signalled(thread);
    assert_int_equal(GetLastError(), 1234);
    assert_int_equal(join(thread), 0);
    assert_ptr_equal(TlsGetValue(index), &index);
    assert_succeeds(TlsFree(index));
    index = TlsAlloc();
    assert_null(TlsGetValue(index));
    assert_succeeds(TlsFree(index));
}

TEST(a_manual_event_stays_set_until_it_is_reset) {
    HANDLE event = new_event();
    HANDLE threads[] = {start_thread(wait_then_give_id, event),
                        start_thread(wait_then_give_id, event)};
    assert_int_equal(WaitForSingleObject(event, MOMENT_MS), WAIT_TIMEOUT);
    assert_succeeds(SetEvent(event));
    assert_int_equal(WaitForMultipleObjects(2, threads, TRUE, PATIENCE_MS / 2), WAIT_OBJECT_0);
    assert_signalled(event);
    assert_succeeds(ResetEvent(event));
    assert_unsignalled(event);
}

TEST(an_automatic_event_releases_one_waiter_each_time) {
    HANDLE event = keep(CreateEventA(NULL, FALSE, FALSE, NULL));
    HANDLE threads[] = {start_thread(wait_then_give_id, event),
                        start_thread(wait_then_give_id, event)};
    assert_succeeds(SetEvent(event));
    DWORD first = WaitForMultipleObjects(2, threads, FALSE, PATIENCE_MS / 2);
    assert_in_range(first, 0, 1);
    assert_int_equal(WaitForSingleObject(threads[!first], MOMENT_MS), WAIT_TIMEOUT);
    assert_succeeds(SetEvent(event));
    join(threads[!first]);
    assert_unsignalled(event);
}

TEST(a_wait_for_any_takes_only_the_first_that_is_set) {
    HANDLE events[MAXIMUM_WAIT_OBJECTS + 1];
    for (size_t i = 0; i < ARRAYSIZE(events); i++)
        events[i] = keep(CreateEventA(NULL, FALSE, i == 5 || i == 63, NULL));
    assert_fails(WaitForMultipleObjects(65, events, FALSE, 0) != WAIT_FAILED, 87);
    assert_fails(WaitForMultipleObjects(0, events, FALSE, 0) != WAIT_FAILED, 87);
    assert_int_equal(WaitForMultipleObjects(64, events, FALSE, 0), 5);
    assert_int_equal(WSAWaitForMultipleEvents(64, events, FALSE, 0, FALSE), 63);
    assert_int_equal(WaitForMultipleObjects(64, events, FALSE, 1), WAIT_TIMEOUT);
}

TEST(a_wait_for_all_takes_nothing_until_it_can_take_everything) {
    HANDLE handles[] = {keep(CreateSemaphoreA(NULL, 1, 1, NULL)),
                        keep(CreateEventA(NULL, FALSE, FALSE, NULL))};
    assert_int_equal(WaitForMultipleObjects(2, handles, TRUE, MOMENT_MS), WAIT_TIMEOUT);
    HANDLE thread = start_thread(set_event, handles[1]);
    assert_int_equal(WaitForMultipleObjects(2, handles, TRUE, PATIENCE_MS), WAIT_OBJECT_0);
    assert_int_equal(WaitForMultipleObjects(2, handles, FALSE, 0), WAIT_TIMEOUT);
    assert_int_equal(join(thread), 0);
}

TEST(a_semaphore_counts_up_to_its_maximum) {
    assert_fails(CreateSemaphoreA(NULL, 4, 3, NULL) != NULL, ERROR_INVALID_PARAMETER);
    HANDLE semaphore = keep(CreateSemaphoreA(NULL, 1, 3, NULL));
    LONG previous = -1;
    assert_fails(ReleaseSemaphore(semaphore, 3, NULL), ERROR_TOO_MANY_POSTS);
    assert_succeeds(ReleaseSemaphore(semaphore, 2, &previous));
    assert_int_equal(previous, 1);
    for (int i = 0; i < 3; i++)
        assert_signalled(semaphore);
    assert_unsignalled(semaphore);
}

static DWORD WINAPI try_to_take(void *handle) {
    return WaitForSingleObject(handle, 0);
}

static DWORD WINAPI release_mutex(void *mutex) {
    return ERROR_OF(ReleaseMutex(mutex));
}

TEST(a_mutex_is_recursive_and_is_abandoned_by_an_owner_that_exits) {
    HANDLE mutex = keep(CreateMutexA(NULL, TRUE, NULL));
    assert_signalled(mutex);
    assert_succeeds(ReleaseMutex(mutex));
    assert_int_equal(join(start_thread(try_to_take, mutex)), WAIT_TIMEOUT);
    assert_int_equal(join(start_thread(release_mutex, mutex)), ERROR_NOT_OWNER);
    assert_succeeds(ReleaseMutex(mutex));
    assert_fails(ReleaseMutex(mutex), ERROR_NOT_OWNER);
    assert_int_equal(join(start_thread(try_to_take, mutex)), WAIT_OBJECT_0);
    assert_int_equal(WaitForSingleObject(mutex, PATIENCE_MS), WAIT_ABANDONED);
    assert_succeeds(ReleaseMutex(mutex));
}

static char trail[8];

static void CALLBACK extend_trail(ULONG_PTR letter) {
    trail[strlen(trail)] = (char)letter;
}

TEST(queued_calls_run_in_order_and_only_in_alertable_waits) {
    HANDLE event = new_event();
    assert_succeeds(QueueUserAPC(extend_trail, GetCurrentThread(), 'a'));
    assert_succeeds(QueueUserAPC(extend_trail, GetCurrentThread(), 'b'));
    assert_int_equal(SleepEx(1, FALSE), 0);
    assert_int_equal(WaitForSingleObjectEx(event, 1, FALSE), WAIT_TIMEOUT);
    assert_string_equal(trail, "");
    assert_int_equal(WaitForSingleObjectEx(event, PATIENCE_MS, TRUE), WAIT_IO_COMPLETION);
    assert_string_equal(trail, "ab");
    assert_int_equal(SleepEx(1, TRUE), 0);
}

enum {
    TOKENS_EACH = 3000
};

/* Three semaphores, among which threads move tokens. */
struct market {
    HANDLE stalls[3];
    volatile LONG traders;
};

/* The first trader takes from two stalls at once, the second from any, and the rest from one. */
static DWORD WINAPI trade(void *argument) {
    struct market *market = argument;
    HANDLE *stalls = market->stalls;
    LONG trader = InterlockedIncrement(&market->traders);
    for (DWORD i = 0; i < TOKENS_EACH; i++) {
        DWORD first = trader == 2 ? 0 : i % 2, count = trader == 1 ? 2 : trader == 2 ? 3 : 1;
        /* Every other wait gives up at once, so that timeouts race with signals. */
        DWORD result =
            WaitForMultipleObjects(count, stalls + first, trader == 1, i % 4 < 2 ? 0 : PATIENCE_MS);
        if (result == WAIT_TIMEOUT && i % 4 < 2)
            continue;
        if (result >= count)
            return result;
        if (i % 16 == 3)
            SwitchToThread();
        if (!ReleaseSemaphore(stalls[first + result], 1, NULL) ||
            (trader == 1 && !ReleaseSemaphore(stalls[first + 1], 1, NULL)))
            return GetLastError();
    }
    return 0;
}

TEST(waits_for_one_for_any_and_for_all_neither_lose_nor_make_a_signal) {
    struct market *market = NEW(struct market);
    HANDLE threads[4];
    for (size_t i = 0; i < ARRAYSIZE(market->stalls); i++)
        market->stalls[i] = keep(CreateSemaphoreA(NULL, 1, 1, NULL));
    for (size_t i = 0; i < ARRAYSIZE(threads); i++)
        threads[i] = start_thread(trade, market);
    for (size_t i = 0; i < ARRAYSIZE(threads); i++)
        assert_int_equal(join(threads[i]), 0);
    assert_int_equal(WaitForMultipleObjects(3, market->stalls, TRUE, 0), WAIT_OBJECT_0);
    assert_int_equal(WaitForMultipleObjects(3, market->stalls, FALSE, 0), WAIT_TIMEOUT);
}
