/* A port's queue, and what joins it. */
#include "harness.h"

TEST(packets_come_out_in_the_order_that_they_went_in) {
    HANDLE port = new_port(0);
    for (DWORD i = 0; i < 1000; i++)
        assert_succeeds(PostQueuedCompletionStatus(port, i, 0, NULL));
    for (DWORD i = 0; i < 1000; i++)
        assert_int_equal(take(port, 0).bytes, i);
    assert_no_packet(port);
}

TEST(completions_and_posted_packets_share_one_order) {
    struct connection connection = new_connection();
    struct request *before = new_request(), *sending = new_request(), *after = new_request();
    assert_succeeds(PostQueuedCompletionStatus(connection.port, 7, KEY, &before->overlapped));
    assert_int_equal(start_send(connection.ours, sending, "abc", 3), 0);
    assert_succeeds(PostQueuedCompletionStatus(connection.port, 9, KEY, &after->overlapped));
    assert_packet(connection.port, before, 0, 7);
    assert_packet(connection.port, sending, 0, 3);
    assert_packet(connection.port, after, 0, 9);
}

TEST(a_wait_that_times_out_gives_no_overlapped) {
    HANDLE port = new_port(0);
    for (DWORD timeout_ms = 0; timeout_ms <= 40; timeout_ms += 40) {
        ULONGLONG start_ms = GetTickCount64();
        struct packet packet = take(port, timeout_ms);
        assert_int_equal(packet.error, 258);
        assert_null(packet.overlapped);
        assert_true(GetTickCount64() - start_ms >= timeout_ms / 2); /* Ticks are coarse. */
    }
}

TEST(a_failed_operation_gives_its_overlapped_key_and_count) {
    struct connection connection = new_connection();
    struct request *request = new_request();
    assert_pends(start_receive(connection.ours, request, 8));
    assert_succeeds(CancelIoEx((HANDLE)connection.ours, &request->overlapped));
    assert_packet(connection.port, request, 995, 0);
}

TEST(posted_values_come_back_verbatim) {
    HANDLE port = new_port(0);
    struct request *failed = new_request();
    failed->overlapped.Internal = INTERNAL_CANCELLED;
    OVERLAPPED *pointers[] = {NULL, (OVERLAPPED *)1, (OVERLAPPED *)~(ULONG_PTR)0,
                              (OVERLAPPED *)0xDEADBEE0, &failed->overlapped};
    for (DWORD i = 0; i < ARRAYSIZE(pointers); i++) {
        assert_succeeds(PostQueuedCompletionStatus(port, MAXDWORD - i, ~(ULONG_PTR)i, pointers[i]));
        struct packet packet = take(port, 0);
        assert_int_equal(packet.error, 0);
        assert_int_equal(packet.bytes, MAXDWORD - i);
        assert_int_equal(packet.key, ~(ULONG_PTR)i);
        assert_ptr_equal(packet.overlapped, pointers[i]);
    }
    assert_int_equal(failed->overlapped.Internal, INTERNAL_CANCELLED);
}

TEST(a_batch_holds_no_more_entries_than_were_asked_for) {
    HANDLE port = new_port(0);
    for (ULONG_PTR i = 0; i < 5; i++)
        assert_succeeds(PostQueuedCompletionStatus(port, (DWORD)i + 10, i, (OVERLAPPED *)(i + 20)));
    OVERLAPPED_ENTRY entries[6] = {0};
    ULONG count = 0;
    assert_succeeds(GetQueuedCompletionStatusEx(port, entries, 3, &count, 0, FALSE));
    assert_int_equal(count, 3);
    assert_null(entries[3].lpOverlapped);
    assert_succeeds(GetQueuedCompletionStatusEx(port, entries + 3, 3, &count, INFINITE, FALSE));
    assert_int_equal(count, 2);
    for (ULONG_PTR i = 0; i < 5; i++) {
        assert_int_equal(entries[i].lpCompletionKey, i);
        assert_int_equal(entries[i].dwNumberOfBytesTransferred, i + 10);
        assert_ptr_equal(entries[i].lpOverlapped, i + 20);
    }
    assert_fails(GetQueuedCompletionStatusEx(port, entries, 3, &count, 1, FALSE), WAIT_TIMEOUT);
}

TEST(a_batch_succeeds_even_if_its_operation_failed) {
    struct connection connection = new_connection();
    struct request *request = new_request();
    assert_pends(start_receive(connection.ours, request, 8));
    assert_succeeds(CancelIoEx((HANDLE)connection.ours, &request->overlapped));
    OVERLAPPED_ENTRY entries[2];
    ULONG count = 0;
    assert_succeeds(
        GetQueuedCompletionStatusEx(connection.port, entries, 2, &count, PATIENCE_MS, FALSE));
    assert_int_equal(count, 1);
    assert_ptr_equal(entries[0].lpOverlapped, &request->overlapped);
    assert_int_equal(entries[0].lpCompletionKey, KEY);
    assert_int_equal((DWORD)request->overlapped.Internal, INTERNAL_CANCELLED);
}

static void CALLBACK note_thread(ULONG_PTR place) {
    *(DWORD *)place = GetCurrentThreadId();
}

static DWORD wait_for_batch(HANDLE port, DWORD timeout_ms, BOOL alertable) {
    OVERLAPPED_ENTRY entry;
    ULONG count;
    return ERROR_OF(GetQueuedCompletionStatusEx(port, &entry, 1, &count, timeout_ms, alertable));
}

TEST(only_an_alertable_wait_on_a_port_runs_queued_calls) {
    HANDLE port = new_port(0);
    DWORD *ran_on = NEW(DWORD);
    assert_succeeds(QueueUserAPC(note_thread, GetCurrentThread(), (ULONG_PTR)ran_on));
    assert_int_equal(wait_for_batch(port, 1, FALSE), WAIT_TIMEOUT);
    assert_no_packet(port);
    assert_int_equal(*ran_on, 0);
    assert_int_equal(wait_for_batch(port, PATIENCE_MS, TRUE), 192);
    assert_int_equal(*ran_on, GetCurrentThreadId());
    assert_int_equal(wait_for_batch(port, 1, TRUE), WAIT_TIMEOUT);
}

static DWORD WINAPI wait_alertably(void *port) {
    return wait_for_batch(port, PATIENCE_MS, TRUE);
}

TEST(a_queued_call_ends_an_alertable_wait_on_a_port) {
    DWORD *ran_on = NEW(DWORD);
    HANDLE port = new_port(0);
    HANDLE thread = start_thread(wait_alertably, port);
    /* A call that is queued before a thread starts runs ahead of the thread's function. */
    for (bool ended = false; !ended; ended = WaitForSingleObject(thread, MOMENT_MS) == 0)
        QueueUserAPC(note_thread, thread, (ULONG_PTR)ran_on);
    assert_int_equal(join(thread), 192);
    assert_int_equal(*ran_on, GetThreadId(thread));
}

TEST(a_handle_joins_only_one_port) {
    struct connection connection = new_connection();
    HANDLE other = new_port(0);
    assert_fails(CreateIoCompletionPort((HANDLE)connection.ours, other, 1, 0) != NULL, 87);
    assert_fails(CreateIoCompletionPort((HANDLE)connection.ours, connection.port, 2, 0) != NULL,
                 87);
    assert_fails(CreateIoCompletionPort((HANDLE)connection.ours, NULL, 3, 0) != NULL, 87);
    struct request *request = new_request();
    assert_starts(start_send(connection.ours, request, "x", 1));
    assert_packet(connection.port, request, 0, 1);
    assert_no_packet(other);
}

TEST(only_an_overlapped_handle_joins_a_port) {
    HANDLE port = new_port(0);
    HANDLE file = open_file(new_path(), GENERIC_WRITE, 0, CREATE_NEW, 0);
    assert_fails(CreateIoCompletionPort(file, port, KEY, 0) != NULL, 87);
    assert_fails(CreateIoCompletionPort(INVALID_HANDLE_VALUE, port, KEY, 0) != NULL, 87);
}

TEST(one_call_creates_a_port_and_associates_a_handle) {
    struct connection connection = unassociated_connection();
    HANDLE port = keep(CreateIoCompletionPort((HANDLE)connection.ours, NULL, KEY, 0));
    struct request *request = new_request();
    assert_starts(start_send(connection.ours, request, "x", 1));
    assert_packet(port, request, 0, 1);
}

TEST(an_operation_issued_before_the_association_still_gives_its_packet) {
    struct connection connection = unassociated_connection();
    struct request *request = new_request();
    assert_pends(start_receive(connection.ours, request, 8));
    associate(connection.port, connection.ours, KEY);
    send_text(connection.peer, "late");
    assert_packet(connection.port, request, 0, 4);
    assert_string_equal(request->data, "late");
}

TEST(a_socket_outlives_its_port) {
    struct connection connection = new_connection();
    struct request *request = new_request();
    request->overlapped.hEvent = new_event();
    assert_pends(start_receive(connection.ours, request, 8));
    close_handle(connection.port);
    send_text(connection.peer, "still");
    assert_signalled(event_of(request));
    assert_string_equal(request->data, "still");
}

struct called {
    struct request request;
    HANDLE done;
    DWORD error, bytes, thread;
};

static void CALLBACK note_completion(DWORD error, DWORD bytes, OVERLAPPED *overlapped) {
    struct called *called = CONTAINING_RECORD(overlapped, struct called, request.overlapped);
    called->error = error;
    called->bytes = bytes;
    called->thread = GetCurrentThreadId();
    SetEvent(called->done);
}

TEST(a_bound_callback_gets_completions_on_another_thread) {
    struct connection connection = unassociated_connection();
    struct called *called = NEW(struct called);
    called->done = keep(CreateEventA(NULL, FALSE, FALSE, NULL));
    assert_succeeds(BindIoCompletionCallback((HANDLE)connection.ours, note_completion, 0));
    assert_fails(CreateIoCompletionPort((HANDLE)connection.ours, connection.port, 0, 0) != NULL,
                 87);
    assert_pends(start_receive(connection.ours, &called->request, 8));
    send_text(connection.peer, "bound");
    assert_signalled(called->done);
    assert_int_equal(called->error, 0);
    assert_int_equal(called->bytes, 5);
    assert_int_not_equal(called->thread, GetCurrentThreadId());

    assert_pends(start_receive(connection.ours, &called->request, 8));
    assert_succeeds(CancelIoEx((HANDLE)connection.ours, NULL));
    assert_signalled(called->done);
    assert_int_equal(called->error, ERROR_OPERATION_ABORTED);
}
