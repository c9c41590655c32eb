/* Stale and wrong handles, and arguments that cannot be honoured. */
#include "harness.h"

#define UNKNOWN_FLAG 0x00400000

static void assert_not_a_port(HANDLE handle) {
    OVERLAPPED_ENTRY entry;
    ULONG count;
    assert_int_equal(take(handle, 0).error, ERROR_INVALID_HANDLE);
    assert_fails(GetQueuedCompletionStatusEx(handle, &entry, 1, &count, 0, FALSE),
                 ERROR_INVALID_HANDLE);
    assert_fails(PostQueuedCompletionStatus(handle, 0, 0, NULL), ERROR_INVALID_HANDLE);
}

static void assert_not_a_socket(HANDLE wrong) {
    SOCKET handle = (SOCKET)wrong;
    struct request *request = new_request();
    int size = 4;
    assert_int_equal(start_receive(handle, request, 8), WSAENOTSOCK);
    assert_int_equal(start_send(handle, request, "x", 1), WSAENOTSOCK);
    assert_socket_fails(recv(handle, request->data, 1, 0), WSAENOTSOCK);
    assert_socket_fails(listen(handle, 1), WSAENOTSOCK);
    assert_socket_fails(shutdown(handle, SD_BOTH), WSAENOTSOCK);
    assert_socket_fails(getsockopt(handle, SOL_SOCKET, SO_TYPE, request->data, &size), WSAENOTSOCK);
    assert_socket_fails(closesocket(handle), WSAENOTSOCK);
}

static void assert_not_a_file(HANDLE handle) {
    struct request *request = new_request();
    assert_fails(ReadFile(handle, request->data, 1, NULL, &request->overlapped),
                 ERROR_INVALID_HANDLE);
    assert_fails(WriteFile(handle, "x", 1, NULL, &request->overlapped), ERROR_INVALID_HANDLE);
    assert_fails(GetFileSize(handle, NULL) != INVALID_FILE_SIZE, ERROR_INVALID_HANDLE);
}

static void assert_not_for_threads(HANDLE handle) {
    DWORD code;
    assert_fails(SetEvent(handle), ERROR_INVALID_HANDLE);
    assert_fails(ResetEvent(handle), ERROR_INVALID_HANDLE);
    assert_fails(ReleaseMutex(handle), ERROR_INVALID_HANDLE);
    assert_fails(ReleaseSemaphore(handle, 1, NULL), ERROR_INVALID_HANDLE);
    assert_fails(GetExitCodeThread(handle, &code), ERROR_INVALID_HANDLE);
}

static void assert_invalid(HANDLE handle) {
    assert_not_a_port(handle);
    assert_not_a_socket(handle);
    assert_not_a_file(handle);
    assert_not_for_threads(handle);
    assert_fails(WaitForSingleObject(handle, 0) != WAIT_FAILED, ERROR_INVALID_HANDLE);
    assert_fails(CancelIoEx(handle, NULL), ERROR_INVALID_HANDLE);
    assert_fails(SetFileCompletionNotificationModes(handle, 1), ERROR_INVALID_HANDLE);
    assert_fails(CloseHandle(handle), ERROR_INVALID_HANDLE);
}

TEST(a_closed_handle_of_any_kind_is_invalid_everywhere) {
    HANDLE handles[] = {new_port(0), new_event(), (HANDLE)new_socket(SOCK_STREAM),
                        keep(CreateMutexA(NULL, FALSE, NULL)),
                        open_file(new_path(), GENERIC_WRITE, 0, CREATE_NEW, FILE_FLAG_OVERLAPPED)};
    HANDLE port = new_port(0);
    for (size_t i = 0; i < ARRAYSIZE(handles); i++) {
        close_handle(handles[i]);
        assert_invalid(handles[i]);
        assert_fails(CreateIoCompletionPort(handles[i], port, 0, 0) != NULL, ERROR_INVALID_HANDLE);
    }
}

TEST(a_port_that_this_thread_has_used_is_invalid_once_it_is_closed) {
    HANDLE port = new_port(0), other = new_port(0);
    for (ULONG_PTR key = 1; key <= 2; key++) {
        assert_succeeds(PostQueuedCompletionStatus(other, 0, key + 2, NULL));
        assert_succeeds(PostQueuedCompletionStatus(port, 0, key, NULL));
        assert_int_equal(take(other, 0).key, key + 2);
        assert_int_equal(take(port, 0).key, key);
    }
    close_handle(port);
    assert_not_a_port(port);
}

TEST(a_value_that_never_was_a_handle_is_invalid_everywhere) {
    assert_invalid(NULL);
    assert_invalid((HANDLE)0x7654320);
    assert_invalid((HANDLE)0xDEADBEE0);
}

TEST(a_handle_of_another_kind_is_refused_and_unharmed) {
    struct connection connection = new_connection();
    HANDLE event = new_event();
    HANDLE file = open_file(file_with("x", 1), GENERIC_READ, 0, OPEN_EXISTING, 0);
    assert_not_a_port(event);
    assert_not_a_port(file);
    assert_not_a_port((HANDLE)connection.ours);
    assert_not_a_socket(event);
    assert_not_a_socket(connection.port);
    assert_not_a_file(event);
    assert_not_a_file(connection.port);
    assert_not_for_threads(connection.port);
    assert_not_for_threads((HANDLE)connection.ours);
    assert_socket_fails(closesocket((SOCKET)file), WSAENOTSOCK);
    assert_fails(CreateIoCompletionPort(event, connection.port, 0, 0) != NULL,
                 ERROR_INVALID_HANDLE);

    struct request *request = new_request();
    assert_starts(start_send(connection.ours, request, "x", 1));
    assert_packet(connection.port, request, 0, 1);
    assert_succeeds(SetEvent(event));
    assert_int_equal(GetFileSize(file, NULL), 1);
}

struct closing {
    SOCKET handle;
    volatile LONG started, accepted;
    struct request requests[64];
};

static DWORD WINAPI receive_until_refused(void *argument) {
    struct closing *closing = argument;
    for (size_t i = 0; i < ARRAYSIZE(closing->requests); i++) {
        InterlockedIncrement(&closing->started);
        if (start_receive(closing->handle, &closing->requests[i], 1) != ERROR_IO_PENDING)
            break;
        InterlockedIncrement(&closing->accepted);
    }
    return 0;
}

TEST(every_operation_that_races_with_a_close_is_refused_or_completed) {
    for (int round = 0; round < 20; round++) {
        struct connection connection = new_connection();
        struct closing *closing = NEW(struct closing);
        closing->handle = connection.ours;
        HANDLE thread = start_thread(receive_until_refused, closing);
        assert_true(spin_until(&closing->started, 1 + round));
        close_socket(connection.ours);
        join(thread);
        for (LONG i = 0; i < closing->accepted; i++) {
            struct packet packet = take(connection.port, PATIENCE_MS);
            assert_non_null(packet.overlapped);
            assert_int_not_equal(packet.error, 0);
        }
        assert_int_equal(take(connection.port, 0).error, WAIT_TIMEOUT);
    }
}

TEST(arguments_that_mean_nothing_are_refused) {
    struct connection connection = new_connection();
    DWORD value = 1;
    assert_fails(socket(12345, SOCK_STREAM, IPPROTO_TCP) != INVALID_SOCKET, WSAEAFNOSUPPORT);
    assert_socket_fails(setsockopt(connection.ours, SOL_SOCKET, 0x6FFF, (char *)&value, 4),
                        WSAENOPROTOOPT);
    assert_socket_fails(shutdown(connection.ours, 7), WSAEINVAL);
    GUID unknown = {1, 2, 3, {4}};
    void *function;
    assert_socket_fails(WSAIoctl(connection.ours, SIO_GET_EXTENSION_FUNCTION_POINTER, &unknown,
                                 sizeof unknown, &function, sizeof function, &value, NULL, NULL),
                        WSAEINVAL);
    assert_fails(CreateFileA(new_path(), GENERIC_WRITE, 0, NULL, 9, 0, NULL) !=
                     INVALID_HANDLE_VALUE,
                 ERROR_INVALID_PARAMETER);
}

TEST(flags_that_mean_nothing_are_refused) {
    if (wine_differs("it ignores the flags that it does not know"))
        return;
    struct connection connection = new_connection();
    struct request *request = new_request();
    WSABUF buffer = {1, request->data};
    request->flags = UNKNOWN_FLAG;
    assert_refused(start_receive(connection.ours, request, 1) == 0);
    assert_refused(
        WSASend(connection.ours, &buffer, 1, NULL, UNKNOWN_FLAG, &request->overlapped, NULL) == 0);
    assert_refused(
        TransmitFile(connection.ours, NULL, 0, 0, &request->overlapped, NULL, UNKNOWN_FLAG));
    assert_refused(SetFileCompletionNotificationModes((HANDLE)connection.ours, 0x80));
    assert_refused(WSASocketA(AF_INET, SOCK_STREAM, 0, NULL, 0, UNKNOWN_FLAG) != INVALID_SOCKET);
    assert_refused(VirtualAlloc(NULL, 1, MEM_COMMIT | 0x10, PAGE_READWRITE) != NULL);
    assert_refused(LocalAlloc(UNKNOWN_FLAG, 1) != NULL);
    assert_no_packet(connection.port);
}
