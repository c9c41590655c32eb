/* Named and anonymous pipes. */
#include "harness.h"

#define MESSAGES (PIPE_TYPE_MESSAGE | PIPE_READMODE_MESSAGE)

struct ends {
    const char *name;
    HANDLE port, server, client;
};

static const char *new_name(void) {
    static unsigned count;
    char *name = scratch(64);
    snprintf(name, 64, "\\\\.\\pipe\\Quern test\\%u-%u", (unsigned)GetCurrentProcessId(), count++);
    return name;
}

static HANDLE create(const char *name, DWORD open_mode, DWORD pipe_mode, DWORD most) {
    return CreateNamedPipeA(name, open_mode, pipe_mode, most, 4096, 4096, 0, NULL);
}

static HANDLE open_client(const char *name, DWORD access) {
    return CreateFileA(name, access, 0, NULL, OPEN_EXISTING, 0, NULL);
}

#define assert_no_handle(handle, error) assert_fails((handle) != INVALID_HANDLE_VALUE, error)

/* The server is overlapped and has the port. */
static struct ends listening(DWORD mode) {
    struct ends ends = {.name = new_name(), .port = new_port(0)};
    ends.server = keep(create(ends.name, PIPE_ACCESS_DUPLEX | FILE_FLAG_OVERLAPPED, mode, 1));
    assert_ptr_equal(CreateIoCompletionPort(ends.server, ends.port, KEY, 0), ends.port);
    return ends;
}

static struct ends connected(DWORD mode) {
    struct ends ends = listening(mode);
    DWORD read_mode = mode & PIPE_READMODE_MESSAGE;
    ends.client = keep(open_client(ends.name, GENERIC_READ | GENERIC_WRITE));
    assert_succeeds(SetNamedPipeHandleState(ends.client, &read_mode, NULL, NULL));
    return ends;
}

static void write_text(HANDLE pipe, const char *text) {
    DWORD bytes;
    assert_succeeds(WriteFile(pipe, text, (DWORD)strlen(text), &bytes, NULL));
    assert_int_equal(bytes, strlen(text));
}

static void read_text(HANDLE pipe, DWORD size, const char *expected, DWORD error) {
    char text[64] = "";
    DWORD bytes;
    assert_int_equal(ERROR_OF(ReadFile(pipe, text, size, &bytes, NULL)), error);
    assert_int_equal(bytes, strlen(expected));
    assert_string_equal(text, expected);
}

static DWORD start_read(HANDLE pipe, struct request *request, DWORD size) {
    return ERROR_OF(ReadFile(pipe, request->data, size, NULL, &request->overlapped));
}

static void write_overlapped(struct ends ends, const char *text) {
    struct request *request = new_request();
    DWORD size = (DWORD)strlen(text);
    assert_starts(ERROR_OF(WriteFile(ends.server, text, size, NULL, &request->overlapped)));
    assert_packet(ends.port, request, 0, size);
}

TEST(a_client_of_a_pipe_completes_the_connect_on_the_port) {
    struct ends ends = listening(PIPE_TYPE_BYTE);
    struct request *request = new_request();
    assert_int_equal(start_read(ends.server, request, 8), ERROR_PIPE_LISTENING);
    assert_pends(ERROR_OF(ConnectNamedPipe(ends.server, &request->overlapped)));
    HANDLE client = keep(open_client(ends.name, GENERIC_READ | GENERIC_WRITE));
    assert_packet(ends.port, request, 0, 0);
    assert_fails(ConnectNamedPipe(ends.server, &request->overlapped), ERROR_PIPE_CONNECTED);
    assert_pends(start_read(ends.server, request, 8));
    write_text(client, "hello");
    assert_packet(ends.port, request, 0, 5);
    assert_string_equal(request->data, "hello");
    assert_int_equal(GetFileType(client), FILE_TYPE_PIPE);
    ULONG process = 0;
    assert_succeeds(GetNamedPipeClientProcessId(ends.server, &process));
    assert_int_equal(process, GetCurrentProcessId());
}

TEST(a_byte_pipe_joins_writes) {
    struct ends ends = connected(PIPE_TYPE_BYTE);
    write_overlapped(ends, "one");
    write_overlapped(ends, "two");
    read_text(ends.client, 4, "onet", 0);
    read_text(ends.client, 8, "wo", 0);
    assert_fails(SetNamedPipeHandleState(ends.client, &(DWORD){PIPE_READMODE_MESSAGE}, NULL, NULL),
                 ERROR_INVALID_PARAMETER);
}

TEST(a_message_pipe_keeps_writes_apart_and_says_when_more_is_left) {
    struct ends ends = connected(MESSAGES);
    char text[8] = "";
    DWORD bytes, available, left;
    write_overlapped(ends, "first");
    write_overlapped(ends, "");
    write_overlapped(ends, "second");
    assert_succeeds(PeekNamedPipe(ends.client, text, 2, &bytes, &available, &left));
    assert_string_equal(text, "fi");
    assert_true(bytes == 2 && available == 11 && left == 3);
    read_text(ends.client, 3, "fir", ERROR_MORE_DATA);
    read_text(ends.client, 32, "st", 0);
    read_text(ends.client, 32, "", 0);
    read_text(ends.client, 32, "second", 0);

    struct request *request = new_request();
    assert_pends(start_read(ends.server, request, 2));
    write_text(ends.client, "long");
    assert_packet(ends.port, request, ERROR_MORE_DATA, 2);
}

TEST(a_message_larger_than_any_buffer_arrives_whole) {
    struct ends ends = connected(MESSAGES);
    struct request *request = new_request();
    const DWORD size = 3 * MIB;
    char *data = scratch(size + 1);
    DWORD bytes;
    assert_starts(
        ERROR_OF(WriteFile(ends.server, pattern(size), size, NULL, &request->overlapped)));
    assert_succeeds(ReadFile(ends.client, data, size + 1, &bytes, NULL));
    assert_int_equal(bytes, size);
    assert_memory_equal(data, pattern(size), size);
    assert_packet(ends.port, request, 0, size);
}

TEST(messages_of_any_sizes_survive_reads_of_any_sizes) {
    enum {
        COUNT = 200,
        MOST = 20000
    };
    struct ends ends = connected(MESSAGES);
    struct request *requests = scratch(COUNT * sizeof *requests);
    const char *sent = pattern(MOST + COUNT);
    char *data = scratch(2 * (size_t)MOST);
    uint32_t random = 1;
    for (size_t i = 0; i < COUNT; i++) {
        random = random * 1664525u + 1013904223u;
        requests[i].bytes = (random >> 8) % (i % 3 ? MOST : 12);
        assert_starts(ERROR_OF(
            WriteFile(ends.server, sent + i, requests[i].bytes, NULL, &requests[i].overlapped)));
    }
    for (size_t i = 0; i < COUNT; i++) {
        DWORD total = 0, bytes, error;
        do {
            random = random * 1664525u + 1013904223u;
            error =
                ERROR_OF(ReadFile(ends.client, data + total, (random >> 8) % MOST, &bytes, NULL));
            total += bytes;
        } while (error == ERROR_MORE_DATA);
        assert_int_equal(error, 0);
        assert_int_equal(total, requests[i].bytes);
        assert_memory_equal(data, sent + i, total);
    }
    for (size_t i = 0; i < COUNT; i++)
        assert_int_equal(take(ends.port, PATIENCE_MS).error, 0);
}

TEST(writes_to_a_pipe_that_nobody_reads_come_to_wait_and_fail_at_its_close) {
    struct ends ends = connected(PIPE_TYPE_BYTE);
    struct request *requests = scratch(8 * sizeof *requests);
    const char *data = pattern(MIB);
    for (size_t i = 0; i < 8; i++)
        assert_starts(ERROR_OF(WriteFile(ends.server, data, MIB, NULL, &requests[i].overlapped)));
    Sleep(MOMENT_MS);
    assert_false(HasOverlappedIoCompleted(&requests[7].overlapped));
    close_handle(ends.client);
    for (size_t i = 0; i < 8; i++)
        assert_non_null(take(ends.port, PATIENCE_MS).overlapped);
    assert_fails(GetOverlappedResult(ends.server, &requests[7].overlapped, &(DWORD){0}, FALSE),
                 ERROR_BROKEN_PIPE);
}

TEST(what_was_written_can_be_read_after_the_writer_has_closed) {
    struct ends ends = connected(MESSAGES);
    write_overlapped(ends, "last");
    close_handle(ends.server);
    read_text(ends.client, 8, "last", 0);
    read_text(ends.client, 8, "", ERROR_BROKEN_PIPE);
    assert_fails(WriteFile(ends.client, "x", 1, &(DWORD){0}, NULL), ERROR_NO_DATA);
    assert_no_handle(open_client(ends.name, 0), ERROR_FILE_NOT_FOUND);
}

TEST(a_read_of_a_pipe_ends_when_it_is_cancelled_or_the_client_closes) {
    struct ends ends = connected(PIPE_TYPE_BYTE);
    struct request *request = new_request();
    assert_pends(start_read(ends.server, request, 8));
    assert_fails(
        GetOverlappedResultEx(ends.server, &request->overlapped, &request->bytes, 1, FALSE),
        WAIT_TIMEOUT);
    assert_succeeds(CancelIoEx(ends.server, &request->overlapped));
    assert_packet(ends.port, request, ERROR_OPERATION_ABORTED, 0);
    assert_pends(start_read(ends.server, request, 8));
    close_handle(ends.client);
    assert_packet(ends.port, request, ERROR_BROKEN_PIPE, 0);
}

static DWORD WINAPI wait_for_instance(void *name) {
    return ERROR_OF(WaitNamedPipeA(name, PATIENCE_MS));
}

TEST(a_disconnected_instance_drops_its_data_and_serves_another_client) {
    struct ends ends = connected(PIPE_TYPE_BYTE);
    struct request *request = new_request();
    write_overlapped(ends, "lost");
    assert_no_handle(open_client(ends.name, GENERIC_READ), ERROR_PIPE_BUSY);
    assert_fails(WaitNamedPipeA(ends.name, 1), ERROR_SEM_TIMEOUT);
    HANDLE waiter = start_thread(wait_for_instance, (void *)ends.name);
    assert_succeeds(DisconnectNamedPipe(ends.server));
    read_text(ends.client, 8, "", ERROR_PIPE_NOT_CONNECTED);
    assert_no_handle(open_client(ends.name, GENERIC_READ), ERROR_PIPE_BUSY);
    assert_pends(ERROR_OF(ConnectNamedPipe(ends.server, &request->overlapped)));
    assert_int_equal(join(waiter), 0);
    HANDLE second = keep(open_client(ends.name, GENERIC_READ));
    assert_packet(ends.port, request, 0, 0);
    write_overlapped(ends, "new");
    read_text(second, 8, "new", 0);
}

static DWORD WINAPI flush_pipe(void *pipe) {
    return ERROR_OF(FlushFileBuffers(pipe));
}

TEST(flushing_a_pipe_waits_until_all_has_been_read) {
    struct ends ends = connected(PIPE_TYPE_BYTE);
    write_overlapped(ends, "ab");
    HANDLE flusher = start_thread(flush_pipe, ends.server);
    read_text(ends.client, 1, "a", 0);
    assert_int_equal(WaitForSingleObject(flusher, MOMENT_MS), WAIT_TIMEOUT);
    read_text(ends.client, 1, "b", 0);
    assert_int_equal(join(flusher), 0);
}

static DWORD WINAPI answer_once(void *pipe) {
    char text[16];
    DWORD bytes;
    return ERROR_OF((ConnectNamedPipe(pipe, NULL) || GetLastError() == ERROR_PIPE_CONNECTED) &&
                    ReadFile(pipe, text, sizeof text, &bytes, NULL) &&
                    WriteFile(pipe, text, bytes - 1, &bytes, NULL) && FlushFileBuffers(pipe) &&
                    DisconnectNamedPipe(pipe));
}

TEST(calling_a_pipe_sends_a_message_and_gets_the_reply) {
    const char *name = new_name();
    HANDLE server = keep(create(name, PIPE_ACCESS_DUPLEX, MESSAGES, 1));
    for (int i = 0; i < 50; i++) {
        char reply[16] = "";
        DWORD bytes;
        HANDLE thread = start_thread(answer_once, server);
        assert_succeeds(CallNamedPipeA(name, "echo?", 5, reply, sizeof reply, &bytes, PATIENCE_MS));
        assert_string_equal(reply, "echo");
        assert_int_equal(join(thread), 0);
    }
}

TEST(instances_of_a_pipe_are_counted_and_must_agree) {
    const char *name = new_name();
    DWORD count = 0;
    HANDLE first = keep(create(name, PIPE_ACCESS_INBOUND, PIPE_NOWAIT, 2));
    assert_no_handle(create(name, PIPE_ACCESS_DUPLEX, 0, 2), ERROR_ACCESS_DENIED);
    if (!wine_differs("it ignores FILE_FLAG_FIRST_PIPE_INSTANCE"))
        assert_no_handle(create(name, PIPE_ACCESS_INBOUND | FILE_FLAG_FIRST_PIPE_INSTANCE, 0, 2),
                         ERROR_ACCESS_DENIED);
    keep(create(name, PIPE_ACCESS_INBOUND, 0, 2));
    assert_no_handle(create(name, PIPE_ACCESS_INBOUND, 0, 2), ERROR_PIPE_BUSY);
    assert_succeeds(GetNamedPipeHandleStateA(first, NULL, &count, NULL, NULL, NULL, 0));
    assert_int_equal(count, 2);
    assert_no_handle(open_client(name, GENERIC_READ), ERROR_ACCESS_DENIED);
    assert_fails(ConnectNamedPipe(first, NULL), ERROR_PIPE_LISTENING);
    assert_no_handle(create("plain", PIPE_ACCESS_DUPLEX, 0, 1), ERROR_INVALID_NAME);
    assert_no_handle(create(new_name(), PIPE_ACCESS_DUPLEX, PIPE_READMODE_MESSAGE, 1),
                     ERROR_INVALID_PARAMETER);
}

TEST(a_pipes_name_matches_in_any_case_and_width) {
    const char *name = new_name();
    WCHAR wide[64] = {0};
    for (size_t i = 0; name[i]; i++)
        wide[i] = (WCHAR)(name[i] >= 'a' && name[i] <= 'z' ? name[i] - 'a' + 'A' : name[i]);
    keep(CreateNamedPipeW(wide, PIPE_ACCESS_DUPLEX, 0, 1, 0, 0, 0, NULL));
    assert_succeeds(WaitNamedPipeW(wide, 1));
    keep(open_client(name, GENERIC_WRITE));
}

TEST(an_anonymous_pipe_goes_one_way) {
    HANDLE reader, writer;
    assert_succeeds(CreatePipe(&reader, &writer, NULL, 0));
    write_text(writer, "down");
    assert_fails(WriteFile(keep(reader), "up", 2, &(DWORD){0}, NULL), ERROR_ACCESS_DENIED);
    assert_succeeds(CloseHandle(writer));
    read_text(reader, 8, "down", 0);
    read_text(reader, 8, "", ERROR_BROKEN_PIPE);
}

TEST(a_client_gets_the_instance_that_has_listened_longest) {
    const char *name = new_name();
    HANDLE servers[2];
    for (int i = 0; i < 2; i++)
        servers[i] = keep(create(name, PIPE_ACCESS_DUPLEX | FILE_FLAG_OVERLAPPED, 0, 2));
    struct request *first = new_request(), *second = new_request();
    assert_pends(ERROR_OF(ConnectNamedPipe(servers[1], &second->overlapped)));
    keep(open_client(name, GENERIC_READ));
    assert_fails(ConnectNamedPipe(servers[0], &first->overlapped), ERROR_PIPE_CONNECTED);
    assert_false(HasOverlappedIoCompleted(&second->overlapped));
}
