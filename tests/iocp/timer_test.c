/* Waitable timers, the thread pool's timers, timer queues and the multimedia clock. */
#include "harness.h"

#include <mmsystem.h>

enum {
    TICKS_A_MS = 10000,
    NEVER_MS = 1000 * PATIENCE_MS
};

static void set_timer(HANDLE timer, LONGLONG delay_ms, LONG period_ms, PTIMERAPCROUTINE routine,
                      void *argument) {
    LARGE_INTEGER due = {.QuadPart = -delay_ms * TICKS_A_MS};
    assert_succeeds(SetWaitableTimer(timer, &due, period_ms, routine, argument, FALSE));
}

TEST(a_manual_timer_stays_signalled_until_it_is_set_again) {
    HANDLE timer = keep(CreateWaitableTimerA(NULL, TRUE, NULL));
    assert_unsignalled(timer);
    ULONGLONG start_ms = GetTickCount64();
    set_timer(timer, 50, 0, NULL, NULL);
    assert_signalled(timer);
    assert_true(GetTickCount64() - start_ms >= 50 - 16); /* Windows's clock has coarse ticks. */
    assert_succeeds(CancelWaitableTimer(timer));
    assert_signalled(timer);
    set_timer(timer, NEVER_MS, 0, NULL, NULL);
    assert_unsignalled(timer);
}

TEST(a_periodic_timer_fires_until_it_is_cancelled) {
    HANDLE timer = keep(CreateWaitableTimerA(NULL, FALSE, NULL));
    set_timer(timer, 1, 1, NULL, NULL);
    for (int i = 0; i < 3; i++)
        assert_signalled(timer);
    assert_succeeds(CancelWaitableTimer(timer));
    WaitForSingleObject(timer, 0);
    assert_int_equal(WaitForSingleObject(timer, MOMENT_MS), WAIT_TIMEOUT);
    assert_fails(CancelWaitableTimer(new_event()), ERROR_INVALID_HANDLE);
}

TEST(a_timer_takes_a_time_of_day_and_the_extreme_times) {
    HANDLE timer = keep(CreateWaitableTimerA(NULL, TRUE, NULL));
    FILETIME now;
    GetSystemTimeAsFileTime(&now);
    LONGLONG ticks = (LONGLONG)now.dwHighDateTime << 32 | now.dwLowDateTime;
    const LONGLONG soon[] = {0, 1, ticks + TICKS_A_MS};
    const LONGLONG late[] = {ticks + (LONGLONG)NEVER_MS * TICKS_A_MS, INT64_MAX, INT64_MIN / 2};
    for (size_t i = 0; i < ARRAYSIZE(soon); i++) {
        LARGE_INTEGER due = {.QuadPart = soon[i]};
        assert_succeeds(SetWaitableTimer(timer, &due, 0, NULL, NULL, FALSE));
        assert_signalled(timer);
        due.QuadPart = late[i];
        assert_succeeds(SetWaitableTimer(timer, &due, 0, NULL, NULL, FALSE));
        assert_int_equal(WaitForSingleObject(timer, MOMENT_MS), WAIT_TIMEOUT);
    }
}

static void CALLBACK count_routine(void *count, DWORD low, DWORD high) {
    ++*(LONG *)count;
}

TEST(a_timers_routine_runs_in_an_alertable_wait_unless_it_is_taken_back) {
    HANDLE timer = keep(CreateWaitableTimerA(NULL, FALSE, NULL));
    LONG *count = NEW(LONG);
    set_timer(timer, 1, 0, count_routine, count);
    assert_signalled(timer);
    assert_int_equal(*count, 0);
    assert_int_equal(SleepEx(PATIENCE_MS, TRUE), WAIT_IO_COMPLETION);
    assert_int_equal(*count, 1);

    set_timer(timer, 1, 1, count_routine, count);
    assert_signalled(timer);
    assert_signalled(timer);
    assert_succeeds(CancelWaitableTimer(timer));
    assert_int_equal(SleepEx(0, TRUE), 0);
    assert_int_equal(*count, 1);
}

static void CALLBACK count_firing(PTP_CALLBACK_INSTANCE instance, void *count, PTP_TIMER timer) {
    InterlockedIncrement((LONG *)count);
}

TEST(a_pool_timer_repeats_until_it_is_stopped) {
    LONG *count = NEW(LONG);
    PTP_TIMER timer = CreateThreadpoolTimer(count_firing, count, NULL);
    FILETIME at_once = {0};
    assert_false(IsThreadpoolTimerSet(timer));
    SetThreadpoolTimer(timer, &at_once, 1, 0);
    assert_true(IsThreadpoolTimerSet(timer));
    assert_true(sleep_until(count, 3));
    SetThreadpoolTimer(timer, NULL, 0, 0);
    assert_false(IsThreadpoolTimerSet(timer));
    WaitForThreadpoolTimerCallbacks(timer, TRUE);
    LONG last = peek(count);
    Sleep(MOMENT_MS);
    assert_int_equal(peek(count), last);
    CloseThreadpoolTimer(timer);
}

static void CALLBACK close_own_timer(PTP_CALLBACK_INSTANCE instance, void *count, PTP_TIMER timer) {
    CloseThreadpoolTimer(timer);
    InterlockedIncrement((LONG *)count);
}

TEST(pool_timers_can_close_themselves) {
    LONG *count = NEW(LONG);
    for (DWORD i = 0; i < 200; i++) {
        FILETIME due = {0 - (1 + i * 100), MAXDWORD};
        SetThreadpoolTimer(CreateThreadpoolTimer(close_own_timer, count, NULL), &due, 0, 0);
    }
    assert_true(sleep_until(count, 200));
}

struct firings {
    LONG began, ended;
    HANDLE gate;
};

static void CALLBACK pass_gate(void *context, BOOLEAN timed_out) {
    struct firings *firings = context;
    InterlockedIncrement(&firings->began);
    WaitForSingleObject(firings->gate, PATIENCE_MS);
    InterlockedIncrement(&firings->ended);
}

TEST(a_queue_timer_can_be_changed_and_its_deletion_waits) {
    struct firings *firings = NEW(struct firings);
    HANDLE timer;
    SetEvent(firings->gate = new_event());
    assert_succeeds(CreateTimerQueueTimer(&timer, NULL, pass_gate, firings, NEVER_MS, 0, 0));
    assert_succeeds(ChangeTimerQueueTimer(NULL, timer, 1, 1));
    assert_true(sleep_until(&firings->ended, 3));
    assert_succeeds(DeleteTimerQueueTimer(NULL, timer, INVALID_HANDLE_VALUE));
    LONG last = peek(&firings->ended);
    Sleep(MOMENT_MS);
    assert_int_equal(peek(&firings->began), last);
}

TEST(deleting_a_timer_queue_ends_with_the_last_callback_of_its_timers) {
    struct firings *firings = NEW(struct firings);
    HANDLE queue = CreateTimerQueue(), done = new_event(), running, waiting;
    firings->gate = new_event();
    assert_succeeds(CreateTimerQueueTimer(&running, queue, pass_gate, firings, 0, 0, 0));
    assert_succeeds(CreateTimerQueueTimer(&waiting, queue, pass_gate, firings, NEVER_MS, 0, 0));
    assert_true(sleep_until(&firings->began, 1));
    assert_fails(DeleteTimerQueueTimer(queue, running, NULL), ERROR_IO_PENDING);
    bool blocks = wine_differs("it waits for the callbacks even when it is given an event");
    if (blocks)
        SetEvent(firings->gate);
    assert_starts(ERROR_OF(DeleteTimerQueueEx(queue, done)));
    if (!blocks)
        assert_int_equal(WaitForSingleObject(done, MOMENT_MS), WAIT_TIMEOUT);
    SetEvent(firings->gate);
    assert_signalled(done);
    assert_int_equal(peek(&firings->ended), 1);
    assert_fails(DeleteTimerQueueEx(NULL, NULL), ERROR_INVALID_HANDLE);
}

TEST(the_multimedia_clock_counts_milliseconds) {
    assert_int_equal(timeBeginPeriod(1), TIMERR_NOERROR);
    assert_int_equal(timeBeginPeriod(0), TIMERR_NOCANDO);
    DWORD start_ms = timeGetTime();
    Sleep(40);
    assert_in_range(timeGetTime() - start_ms, 20, PATIENCE_MS);
    assert_int_equal(timeEndPeriod(1), TIMERR_NOERROR);
}
