/* Receiving from a console. Each test types into a new console of its own. */
#include "connection.h"

#include <stdio.h>

#define IN_CHILD L"QUERN_TEST_OWN_CONSOLE"
#define BY_LINES (ENABLE_LINE_INPUT | ENABLE_ECHO_INPUT | ENABLE_PROCESSED_INPUT)

static HANDLE console;

/* Runs the test again, in a process that has a new console with no window, and returns true. In
 * that process it returns false. */
static bool ran_in_child(const char *body) {
    if (GetEnvironmentVariableW(IN_CHILD, NULL, 0) != 0)
        return false;
    wchar_t program[MAX_PATH], command[256];
    assert_int_not_equal(GetModuleFileNameW(NULL, program, COUNT_OF(program)), 0);
    char text[COUNT_OF(command)];
    snprintf(text, sizeof text, "test %.*s", (int)(strlen(body) - strlen("_body")), body);
    MultiByteToWideChar(CP_UTF8, 0, text, -1, command, COUNT_OF(command));
    STARTUPINFOW start = {.cb = sizeof start,
                          .dwFlags = STARTF_USESTDHANDLES,
                          .hStdError = GetStdHandle(STD_ERROR_HANDLE)};
    PROCESS_INFORMATION child;
    SetEnvironmentVariableW(IN_CHILD, L"1");
    bool started = CreateProcessW(program, command, NULL, NULL, TRUE, CREATE_NO_WINDOW, NULL, NULL,
                                  &start, &child);
    SetEnvironmentVariableW(IN_CHILD, NULL);
    assert_true(started);
    WaitForSingleObject(child.hProcess, 3 * PATIENCE_NS / QUERN_MILLISECOND);
    DWORD code = 1;
    GetExitCodeProcess(child.hProcess, &code);
    TerminateProcess(child.hProcess, 1);
    CloseHandle(child.hProcess);
    CloseHandle(child.hThread);
    assert_int_equal(code, 0);
    return true;
}

static quern_handle *open_console(DWORD mode) {
    console = CreateFileW(L"CONIN$", GENERIC_READ | GENERIC_WRITE,
                          FILE_SHARE_READ | FILE_SHARE_WRITE, NULL, OPEN_EXISTING, 0, NULL);
    assert_true(SetConsoleMode(console, mode));
    quern_handle *stream;
    assert_ok(quern_descriptor_open(pool(), uv_open_osfhandle(console), &stream));
    return stream;
}

static void type(const char *text) {
    for (; *text; text++) {
        INPUT_RECORD key = {.EventType = KEY_EVENT,
                            .Event.KeyEvent = {.wRepeatCount = 1,
                                               .wVirtualKeyCode = *text == '\r' ? VK_RETURN : 0,
                                               .uChar.UnicodeChar = (WCHAR)*text}};
        INPUT_RECORD stroke[] = {key, key};
        DWORD count;
        stroke[0].Event.KeyEvent.bKeyDown = TRUE;
        assert_true(WriteConsoleInputW(console, stroke, COUNT_OF(stroke), &count));
    }
}

static bool keys_are_taken(void) {
    DWORD count;
    return GetNumberOfConsoleInputEvents(console, &count) && count == 0;
}

static void check_received(struct probe *receive, const char *text) {
    assert_transfers(receive, strlen(text));
    assert_memory_equal(receive->data, text, strlen(text));
}

static void check_next(quern_handle *stream, size_t size, const char *text) {
    check_received(start_receive(new_probe(), stream, size), text);
}

TEST(the_line_after_a_receive_that_timed_out_is_delivered) {
    if (ran_in_child(__func__))
        return;
    quern_handle *stream = open_console(BY_LINES);
    for (uint64_t i = 0; i < 20; i++)
        assert_completes(start_receive(timed_probe(i * QUERN_MILLISECOND), stream, 64),
                         QUERN_ETIMEDOUT);
    type("first\rsecond\r");
    check_next(stream, 64, "first\r\n");
    check_next(stream, 64, "second\r\n");
}

TEST(a_cancel_in_the_middle_of_a_line_delivers_what_was_typed) {
    if (ran_in_child(__func__))
        return;
    quern_handle *stream = open_console(BY_LINES);
    struct probe *receive = start_receive(ticketed_probe(), stream, 64);
    type("hal");
    assert_eventually(keys_are_taken());
    quern_cancel(receive->ticket);
    check_received(receive, "hal");
    type("f\r");
    check_next(stream, 64, "f\r\n");
}

TEST(a_small_buffer_gets_all_of_a_line_and_no_line_end_of_a_cancel) {
    if (ran_in_child(__func__))
        return;
    quern_handle *stream = open_console(BY_LINES);
    struct probe *receive = start_receive(ticketed_probe(), stream, 2);
    type("abc");
    assert_eventually(keys_are_taken());
    quern_cancel(receive->ticket);
    check_received(receive, "ab");
    check_next(stream, 2, "c");
    receive = start_receive(new_probe(), stream, 2);
    type("def\r");
    check_received(receive, "de");
    check_next(stream, 2, "f\r");
    check_next(stream, 2, "\n");
}

TEST(a_console_without_line_editing_delivers_each_key) {
    if (ran_in_child(__func__))
        return;
    quern_handle *stream = open_console(0);
    assert_completes(start_receive(timed_probe(SOON_NS), stream, 64), QUERN_ETIMEDOUT);
    struct probe *peek = start_receive(new_probe(), stream, 0);
    assert_pending(peek);
    type("x");
    assert_transfers(peek, 0);
    check_next(stream, 64, "x");
    assert_completes(start_receive(timed_probe(SOON_NS), stream, 64), QUERN_ETIMEDOUT);
}

static struct counter *interrupts;

static BOOL WINAPI count_interrupt(DWORD signal) {
    (void)signal;
    counter_add(interrupts);
    return TRUE;
}

/* Windows drops the text that was typed before it, and Wine keeps it, so that text is erased. */
TEST(ctrl_c_is_not_the_end_of_the_input) {
    if (ran_in_child(__func__))
        return;
    quern_handle *stream = open_console(BY_LINES);
    interrupts = NEW(struct counter);
    assert_true(SetConsoleCtrlHandler(NULL, FALSE) && SetConsoleCtrlHandler(count_interrupt, TRUE));
    struct probe *receive = start_receive(new_probe(), stream, 64);
    type("x");
    assert_eventually(keys_are_taken());
    INPUT_RECORD keys[] = {
        {KEY_EVENT, {.KeyEvent = {TRUE, 1, VK_BACK, 0, {L'\b'}, 0}}},
        {KEY_EVENT, {.KeyEvent = {TRUE, 1, 'C', 0, {L'\3'}, LEFT_CTRL_PRESSED}}}};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        DWORD count;
        assert_true(WriteConsoleInputW(console, &keys[i], 1, &count));
        assert_eventually(keys_are_taken());
    }
    assert_reaches(interrupts, 1);
    assert_true(SetConsoleCtrlHandler(count_interrupt, FALSE));
    type("next\r");
    check_received(receive, "next\r\n");
}
