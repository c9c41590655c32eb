/* What Wine's tests say of the thread pool on Windows, where Wine itself may differ. */
#include "harness.h"

static void CALLBACK set_event(ULONG_PTR event) {
    SetEvent((HANDLE)event);
}

static DWORD WINAPI note_thread(void *id) {
    return (DWORD)InterlockedExchange((LONG *)id, (LONG)GetCurrentThreadId());
}

TEST(a_pools_io_thread_runs_apcs_while_it_is_idle) {
    LONG *id = NEW(LONG);
    assert_succeeds(QueueUserWorkItem(note_thread, id, WT_EXECUTEINIOTHREAD));
    assert_true(sleep_until(id, 1));
    HANDLE thread = keep(OpenThread(THREAD_SET_CONTEXT, FALSE, (DWORD)peek(id)));
    for (int i = 0; i < 20; i++) {
        HANDLE event = new_event();
        assert_succeeds(QueueUserAPC(set_event, thread, (ULONG_PTR)event));
        assert_signalled(event);
    }
}

struct ending {
    HANDLE handle, done;
    DWORD error;
};

static void CALLBACK end_own_wait(void *context, BOOLEAN timed_out) {
    struct ending *ending = context;
    ending->error = ERROR_OF(UnregisterWaitEx(ending->handle, ending->done));
}

TEST(a_callback_in_the_wait_thread_unregisters_itself_at_once) {
    struct ending *ending = NEW(struct ending);
    HANDLE event = new_event();
    ending->done = new_event();
    assert_succeeds(RegisterWaitForSingleObject(&ending->handle, event, end_own_wait, ending,
                                                INFINITE, WT_EXECUTEINWAITTHREAD));
    SetEvent(event);
    assert_signalled(ending->done);
    assert_int_equal(ending->error, 0);
}

static void CALLBACK count_wait(PTP_CALLBACK_INSTANCE instance, void *calls, PTP_WAIT wait,
                                TP_WAIT_RESULT result) {
    InterlockedIncrement((LONG *)calls);
}

TEST(stopping_a_pool_wait_does_not_read_the_timeout) {
    LONG *calls = NEW(LONG);
    HANDLE event = new_event();
    PTP_WAIT wait = CreateThreadpoolWait(count_wait, calls, NULL);
    SetThreadpoolWait(wait, event, NULL);
    SetThreadpoolWait(wait, NULL, (PFILETIME)8);
    SetEvent(event);
    WaitForThreadpoolWaitCallbacks(wait, FALSE);
    CloseThreadpoolWait(wait);
    assert_int_equal(peek(calls), 0);
}
