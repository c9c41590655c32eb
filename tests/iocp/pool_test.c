/* The thread pool: work, cleanup groups, waits and I/O. */
#include "harness.h"

struct tally {
    LONG began, ended, cancelled, timeouts;
    HANDLE gate; /* If there is one, callbacks wait for it. */
};

static struct tally *new_tally(bool gated) {
    struct tally *tally = NEW(struct tally);
    tally->gate = gated ? new_event() : NULL;
    return tally;
}

static void CALLBACK count_once(PTP_CALLBACK_INSTANCE instance, void *context) {
    struct tally *tally = context;
    InterlockedIncrement(&tally->began);
    if (tally->gate)
        WaitForSingleObject(tally->gate, PATIENCE_MS);
    InterlockedIncrement(&tally->ended);
}

static void CALLBACK count_work(PTP_CALLBACK_INSTANCE instance, void *context, PTP_WORK work) {
    count_once(instance, context);
}

/* Of a pool with one thread, which stays busy until the gate of `blocker` opens. */
static TP_CALLBACK_ENVIRON blocked_environment(struct tally *blocker) {
    TP_CALLBACK_ENVIRON environment;
    PTP_POOL pool = CreateThreadpool(NULL);
    assert_non_null(pool);
    SetThreadpoolThreadMaximum(pool, 1);
    InitializeThreadpoolEnvironment(&environment);
    SetThreadpoolCallbackPool(&environment, pool);
    assert_succeeds(TrySubmitThreadpoolCallback(count_once, blocker, &environment));
    assert_true(sleep_until(&blocker->began, 1));
    return environment;
}

TEST(work_runs_once_for_each_submission) {
    struct tally *tally = new_tally(false);
    PTP_WORK work = CreateThreadpoolWork(count_work, tally, NULL);
    for (int i = 0; i < 2000; i++)
        SubmitThreadpoolWork(work);
    WaitForThreadpoolWorkCallbacks(work, FALSE);
    assert_int_equal(peek(&tally->ended), 2000);
    CloseThreadpoolWork(work);
}

TEST(the_pool_grows_while_its_callbacks_block) {
    const LONG many = 150;
    struct tally *tally = new_tally(true);
    PTP_WORK work = CreateThreadpoolWork(count_work, tally, NULL);
    for (LONG i = 0; i < many; i++)
        SubmitThreadpoolWork(work);
    if (!wine_differs("it adds threads only as work is submitted"))
        assert_true(sleep_until(&tally->began, many));
    SetEvent(tally->gate);
    WaitForThreadpoolWorkCallbacks(work, FALSE);
    CloseThreadpoolWork(work);
    assert_int_equal(peek(&tally->ended), many);
}

TEST(pending_work_can_be_cancelled_but_survives_a_close) {
    struct tally *blocker = new_tally(true), *dropped = new_tally(false), *kept = new_tally(false);
    TP_CALLBACK_ENVIRON environment = blocked_environment(blocker);
    PTP_WORK first = CreateThreadpoolWork(count_work, dropped, &environment);
    PTP_WORK second = CreateThreadpoolWork(count_work, kept, &environment);
    SubmitThreadpoolWork(first);
    SubmitThreadpoolWork(second);
    Sleep(MOMENT_MS);
    WaitForThreadpoolWorkCallbacks(first, TRUE);
    CloseThreadpoolWork(first);
    CloseThreadpoolWork(second);
    CloseThreadpool(environment.Pool);
    assert_int_equal(peek(&kept->began), 0);
    SetEvent(blocker->gate);
    assert_true(sleep_until(&kept->ended, 1));
    assert_int_equal(peek(&dropped->began), 0);
}

static void CALLBACK note_earlier(PTP_CALLBACK_INSTANCE instance, void *context) {
    struct tally *tally = context;
    tally->cancelled = peek(&tally->began);
    InterlockedIncrement(&tally->ended);
}

TEST(urgent_work_overtakes_what_is_queued) {
    struct tally *blocker = new_tally(true), *tally = new_tally(false);
    TP_CALLBACK_ENVIRON environment = blocked_environment(blocker);
    assert_succeeds(TrySubmitThreadpoolCallback(count_once, tally, &environment));
    SetThreadpoolCallbackPriority(&environment, TP_CALLBACK_PRIORITY_HIGH);
    assert_succeeds(TrySubmitThreadpoolCallback(note_earlier, tally, &environment));
    SetEvent(blocker->gate);
    assert_true(sleep_until(&tally->ended, 2));
    assert_int_equal(tally->cancelled, 0);
    CloseThreadpool(environment.Pool);
}

static void CALLBACK count_cancel(void *object_context, void *cleanup_context) {
    ((struct tally *)object_context)->cancelled += *(LONG *)cleanup_context;
}

TEST(a_cleanup_group_cancels_its_members_and_says_so) {
    struct tally *blocker = new_tally(true), *tally = new_tally(false);
    TP_CALLBACK_ENVIRON environment = blocked_environment(blocker);
    PTP_CLEANUP_GROUP group = CreateThreadpoolCleanupGroup();
    SetThreadpoolCallbackCleanupGroup(&environment, group, count_cancel);
    assert_succeeds(TrySubmitThreadpoolCallback(count_once, tally, &environment));
    SubmitThreadpoolWork(CreateThreadpoolWork(count_work, tally, &environment));
    CloseThreadpoolWork(CreateThreadpoolWork(count_work, tally, &environment));
    LONG step = 10;
    CloseThreadpoolCleanupGroupMembers(group, TRUE, &step);
    assert_int_equal(tally->cancelled, 2 * step);

    SetEvent(blocker->gate);
    for (int i = 0; i < 100; i++)
        assert_succeeds(TrySubmitThreadpoolCallback(count_once, tally, &environment));
    CloseThreadpoolCleanupGroupMembers(group, FALSE, NULL);
    assert_int_equal(peek(&tally->ended), 100);
    CloseThreadpoolCleanupGroup(group);
    CloseThreadpool(environment.Pool);
}

static void CALLBACK leave_early(PTP_CALLBACK_INSTANCE instance, void *context, PTP_WORK work) {
    HANDLE *events = context;
    SetEventWhenCallbackReturns(instance, events[1]);
    DisassociateCurrentThreadFromCallback(instance);
    WaitForSingleObject(events[0], PATIENCE_MS);
}

TEST(a_callback_can_stop_being_waited_for_and_signal_its_return) {
    HANDLE *events = scratch(2 * sizeof *events);
    events[0] = new_event();
    events[1] = new_event();
    PTP_WORK work = CreateThreadpoolWork(leave_early, events, NULL);
    SubmitThreadpoolWork(work);
    WaitForThreadpoolWorkCallbacks(work, FALSE);
    assert_unsignalled(events[1]);
    SetEvent(events[0]);
    assert_signalled(events[1]);
    CloseThreadpoolWork(work);
}

static void CALLBACK count_signal(void *context, BOOLEAN timed_out) {
    if (timed_out)
        InterlockedIncrement(&((struct tally *)context)->timeouts);
    else
        count_once(NULL, context);
}

static void CALLBACK count_wait(PTP_CALLBACK_INSTANCE instance, void *context, PTP_WAIT wait,
                                TP_WAIT_RESULT result) {
    count_signal(context, result == WAIT_TIMEOUT);
}

TEST(a_pool_wait_takes_one_signal_or_times_out) {
    struct tally *tally = new_tally(false);
    HANDLE semaphore = keep(CreateSemaphoreA(NULL, 0, 2, NULL));
    PTP_WAIT wait = CreateThreadpoolWait(count_wait, tally, NULL);
    FILETIME soon = {(DWORD)-10000, MAXDWORD};
    SetThreadpoolWait(wait, semaphore, &soon);
    assert_true(sleep_until(&tally->timeouts, 1));
    SetThreadpoolWait(wait, semaphore, NULL);
    assert_succeeds(ReleaseSemaphore(semaphore, 2, NULL));
    assert_true(sleep_until(&tally->ended, 1));
    assert_signalled(semaphore);
    assert_unsignalled(semaphore);

    SetThreadpoolWait(wait, semaphore, NULL);
    SetThreadpoolWait(wait, NULL, NULL);
    if (!wine_differs("its wait thread lets go of the object a little later")) {
        assert_succeeds(ReleaseSemaphore(semaphore, 1, NULL));
        assert_signalled(semaphore);
    }
    WaitForThreadpoolWaitCallbacks(wait, FALSE);
    CloseThreadpoolWait(wait);
    assert_int_equal(peek(&tally->began), 1);
    assert_int_equal(peek(&tally->timeouts), 1);
}

TEST(a_registered_wait_repeats_and_its_end_can_be_awaited) {
    struct tally *tally = new_tally(true);
    HANDLE semaphore = keep(CreateSemaphoreA(NULL, 2, 2, NULL)), done = new_event(), wait;
    assert_succeeds(RegisterWaitForSingleObject(&wait, semaphore, count_signal, tally, INFINITE,
                                                WT_EXECUTELONGFUNCTION));
    assert_true(sleep_until(&tally->began, wine_differs("it may use one thread for both") ? 1 : 2));
    assert_fails(UnregisterWaitEx(wait, done), ERROR_IO_PENDING);
    assert_unsignalled(done);
    SetEvent(tally->gate);
    assert_signalled(done);
    assert_true(sleep_until(&tally->ended, peek(&tally->began)));

    assert_succeeds(RegisterWaitForSingleObject(&wait, new_event(), count_signal, tally, 1,
                                                WT_EXECUTEONLYONCE));
    assert_true(sleep_until(&tally->timeouts, 1));
    Sleep(MOMENT_MS);
    assert_succeeds(UnregisterWaitEx(wait, INVALID_HANDLE_VALUE));
    assert_int_equal(peek(&tally->timeouts), 1);
}

static void CALLBACK note_transfer(PTP_CALLBACK_INSTANCE instance, void *context, void *overlapped,
                                   ULONG error, ULONG_PTR bytes, PTP_IO io) {
    *(struct packet *)context = (struct packet){error, (DWORD)bytes, (ULONG_PTR)io, overlapped};
}

static void check_pool_io(PTP_CALLBACK_ENVIRON environment) {
    struct connection connection = unassociated_connection();
    struct request *request = new_request();
    struct packet *seen = NEW(struct packet);
    PTP_IO io = CreateThreadpoolIo((HANDLE)connection.ours, note_transfer, seen, environment);
    assert_non_null(io);
    assert_fails(CreateThreadpoolIo((HANDLE)connection.ours, note_transfer, seen, NULL) != NULL,
                 ERROR_INVALID_PARAMETER);
    StartThreadpoolIo(io);
    assert_pends(start_receive(connection.ours, request, 10));
    send_text(connection.peer, "abc");
    WaitForThreadpoolIoCallbacks(io, FALSE);
    assert_ptr_equal(seen->overlapped, &request->overlapped);
    assert_int_equal(seen->key, (ULONG_PTR)io);
    assert_int_equal(seen->error, 0);
    assert_int_equal(seen->bytes, 3);

    StartThreadpoolIo(io);
    StartThreadpoolIo(io);
    CancelThreadpoolIo(io);
    assert_pends(start_receive(connection.ours, request, 10));
    assert_succeeds(CancelIoEx((HANDLE)connection.ours, NULL));
    WaitForThreadpoolIoCallbacks(io, FALSE);
    assert_int_equal(seen->error, ERROR_OPERATION_ABORTED);
    close_socket(connection.ours);
    CloseThreadpoolIo(io);
}

TEST(pool_io_calls_back_for_each_announced_transfer) {
    check_pool_io(NULL);
}

TEST(pool_io_works_on_a_pool_of_the_programs_own) {
    struct tally *blocker = new_tally(false);
    TP_CALLBACK_ENVIRON environment = blocked_environment(blocker);
    check_pool_io(&environment);
    CloseThreadpool(environment.Pool);
}
