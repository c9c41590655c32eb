/* What the Win32 layer promises beyond Windows. */
#include "harness.h"

#include <errno.h>

TEST(a_stale_handle_never_comes_to_name_a_new_object) {
    HANDLE stale = new_event();
    close_handle(stale);
    for (int i = 0; i < 5000; i++) {
        HANDLE fresh = new_event();
        assert_fails(SetEvent(stale), ERROR_INVALID_HANDLE);
        close_handle(fresh);
    }
}

static DWORD WINAPI accept_into_the_other(void *pair) {
    const SOCKET *listeners = pair;
    OVERLAPPED overlapped = {0};
    char slots[128];
    DWORD bytes;
    for (int i = 0; i < 20000; i++)
        if (ERROR_OF(AcceptEx(listeners[0], listeners[1], slots, 0, 64, 64, &bytes, &overlapped)) !=
            WSAEINVAL)
            return 1;
    return 0;
}

TEST(listeners_that_accept_into_each_other_or_themselves_are_refused) {
    SOCKET *listeners = scratch(4 * sizeof *listeners);
    listeners[0] = listeners[2] = listeners[3] = new_listener();
    listeners[1] = new_listener();
    HANDLE threads[3];
    for (size_t i = 0; i < ARRAYSIZE(threads); i++)
        threads[i] = start_thread(accept_into_the_other, listeners + i);
    for (size_t i = 0; i < ARRAYSIZE(threads); i++)
        assert_int_equal(join(threads[i]), 0);
}

TEST(what_windows_has_but_the_layer_lacks_is_refused) {
    const DWORD open_reparse_point = 0x00200000, movable = 0x2, execute_read_write = 0x40;
    const DWORD multipoint_root = 0x2, loopback_fast_path = 0x98000010;
    struct connection connection = new_connection();
    DWORD on = 1, bytes;
    assert_refused(CreateFileA(new_path(), GENERIC_WRITE, 0, NULL, CREATE_NEW, open_reparse_point,
                               NULL) != INVALID_HANDLE_VALUE);
    assert_refused(GlobalAlloc(movable, 1) != NULL);
    assert_refused(VirtualAlloc(NULL, 1, MEM_COMMIT, execute_read_write) != NULL);
    assert_refused(WSASocketA(AF_INET, SOCK_STREAM, 0, NULL, 0, multipoint_root) != INVALID_SOCKET);
    assert_refused(WSAIoctl(connection.ours, loopback_fast_path, &on, sizeof on, NULL, 0, &bytes,
                            NULL, NULL) == 0);
}

/* Windows ends the process for these, unless the program has set a handler. */
TEST(a_checked_string_call_that_does_not_fit_leaves_an_empty_string) {
    char text[4] = "abc";
    assert_int_equal(strcat_s(text, sizeof text, "d"), ERANGE);
    assert_string_equal(text, "");
    assert_int_equal(strcpy_s(text, sizeof text, "abcd"), ERANGE);
    assert_string_equal(text, "");
    assert_true(sprintf_s(text, sizeof text, "%d", 1234) == -1);
    assert_string_equal(text, "");
}

static void guarded(int depth, char *trail) {
    __try {
        for (int i = 0; i < 5; i++) {
            __try {
                if (i == depth)
                    break;
                *trail++ = 'i';
            } __except (EXCEPTION_EXECUTE_HANDLER) {
                *trail++ = '!';
            }
        }
        if (depth == 1)
            __leave;
        *trail++ = 'b';
    } __finally {
        *trail++ = 'f';
    }
    *trail = '\0';
}

TEST(a_finally_block_runs_after_its_body_or_a_leave) {
    char trail[16];
    guarded(1, trail);
    assert_string_equal(trail, "if");
    guarded(2, trail);
    assert_string_equal(trail, "iibf");
}

/* After many receives that found nothing, the layer waits for new input without looking first. A
 * wait that outlives its receive must not use up the news of the next input. */
TEST(input_that_comes_between_two_receives_is_not_missed) {
    struct connection connection = new_connection();
    struct request *request = new_request();
    for (int round = 0; round < 8; round++) {
        for (int i = 0; i < 20; i++) {
            assert_pends(start_receive(connection.ours, request, 8));
            send_text(connection.peer, "a");
            assert_packet(connection.port, request, 0, 1);
        }
        assert_pends(start_receive(connection.ours, request, 8));
        send_text(connection.peer, "bb");
        assert_succeeds(WSAGetOverlappedResult(connection.ours, &request->overlapped,
                                               &request->bytes, TRUE, &request->flags));
        assert_packet(connection.port, request, 0, 2);

        send_text(connection.peer, "ccc");
        assert_no_packet(connection.port);
        assert_starts(start_receive(connection.ours, request, 8));
        assert_packet(connection.port, request, 0, 3);
    }
}

/* Cancelled receives count among those that found nothing. */
TEST(input_that_comes_after_many_cancelled_receives_is_not_missed) {
    struct connection connection = new_connection();
    struct request *request = new_request();
    for (int round = 0; round < 4; round++) {
        for (int i = 0; i < 20; i++) {
            assert_pends(start_receive(connection.ours, request, 8));
            assert_succeeds(CancelIoEx((HANDLE)connection.ours, &request->overlapped));
            assert_packet(connection.port, request, ERROR_OPERATION_ABORTED, 0);
        }
        send_text(connection.peer, "abc");
        if (round % 2 == 0)
            assert_no_packet(connection.port);
        assert_starts(start_receive(connection.ours, request, 8));
        assert_packet(connection.port, request, 0, 3);
    }
}
