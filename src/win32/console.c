/* A console's read must never be cancelled: the call would return, but the console would go on
 * editing a line for it, and then throw that line away.
 *
 * So a receive first waits for a key, which can be given up at no cost, and only then reads. If it
 * is cancelled while a line is being edited, it ends the read by pressing Enter itself. It delivers
 * what had been typed, without that line end. */
#include "win32/blocked_call.h"
#include "win32/calls.h"
#include "win32/status.h"
#include "win32/waited.h"

enum {
    /* The NT status of a read that Ctrl+C or Ctrl+Break has ended. ReadFile calls it a success with
     * no bytes, just like the end of the input. */
    NT_STATUS_ALERTED = 0x101,
    /* No keyboard has it, so it tells our own Enter from the user's. */
    OWN_SCAN_CODE = 0xffff
};

/* These are about the process's one console, and outlive any handle of it. */
static atomic_bool within_line;     /* The console holds the rest of a line, and signals nothing. */
static atomic_bool line_end_is_own; /* The current line was ended by a cancel. */

struct console_read {
    struct blocked_call call;
    HANDLE console;
    HANDLE cancelled; /* An event. */
    bool by_lines;
    quern_slice slice; /* It is empty for a peek. */
    DWORD bytes;
    atomic_bool may_press_enter;
    bool pressed_enter;
};

bool console_is_input(HANDLE handle) {
    DWORD count;
    return GetNumberOfConsoleInputEvents(handle, &count);
}

/* A character that is typed as a number, with Alt held down, comes when Alt is released. The line
 * editor also acts on keys that have no character, such as the arrows. */
static bool matters_to_read(const INPUT_RECORD *input, bool by_lines) {
    if (input->EventType != KEY_EVENT)
        return false;
    const KEY_EVENT_RECORD *key = &input->Event.KeyEvent;
    WORD code = key->wVirtualKeyCode;
    if (key->uChar.UnicodeChar != 0)
        return key->bKeyDown || code == VK_MENU;
    return by_lines && key->bKeyDown && code != VK_SHIFT && code != VK_CONTROL && code != VK_MENU;
}

/* It discards the events that a read would discard. */
static DWORD wait_for_key(const struct console_read *read) {
    HANDLE handles[] = {read->cancelled, read->console};
    for (;;) {
        DWORD count, woken = WaitForMultipleObjects(COUNT_OF(handles), handles, FALSE, INFINITE);
        INPUT_RECORD input;
        if (woken == 0) /* The index of `cancelled`. */
            return ERROR_OPERATION_ABORTED;
        if (woken == WAIT_FAILED || !PeekConsoleInputW(read->console, &input, 1, &count))
            return GetLastError();
        if (count != 0 && matters_to_read(&input, read->by_lines))
            return 0;
        if (count != 0 && !ReadConsoleInputW(read->console, &input, 1, &count))
            return GetLastError();
    }
}

static DWORD run_read(struct blocked_call *call) {
    struct console_read *read = QUERN_CONTAINER_OF(call, struct console_read, call);
    DWORD error = read->by_lines && atomic_load(&within_line) ? 0 : wait_for_key(read);
    if (error != 0 || read->slice.size == 0)
        return error;
    OVERLAPPED result;
    atomic_store(&read->may_press_enter, read->by_lines);
    error = waited_transfer(&result, read->console, DIRECTION_IN, read->slice, 0, &read->bytes);
    atomic_store(&read->may_press_enter, false);
    return error == 0 && result.Internal == NT_STATUS_ALERTED ? ERROR_OPERATION_ABORTED : error;
}

/* While keys are queued the read is not stuck, and a whole line may be among them. */
static void interrupt_read(struct blocked_call *call) {
    struct console_read *read = QUERN_CONTAINER_OF(call, struct console_read, call);
    INPUT_RECORD enter = {.EventType = KEY_EVENT,
                          .Event.KeyEvent = {.bKeyDown = TRUE,
                                             .wRepeatCount = 1,
                                             .wVirtualKeyCode = VK_RETURN,
                                             .wVirtualScanCode = OWN_SCAN_CODE,
                                             .uChar.UnicodeChar = L'\r'}};
    DWORD count;
    SetEvent(read->cancelled);
    if (GetNumberOfConsoleInputEvents(read->console, &count) && count == 0 &&
        atomic_exchange(&read->may_press_enter, false))
        read->pressed_enter = WriteConsoleInputW(read->console, &enter, 1, &count);
}

/* Returns whether our Enter was still queued, because the read had ended without it. */
static bool take_back_enter(HANDLE console) {
    INPUT_RECORD input;
    DWORD count;
    return PeekConsoleInputW(console, &input, 1, &count) && count != 0 &&
           input.EventType == KEY_EVENT && input.Event.KeyEvent.wVirtualScanCode == OWN_SCAN_CODE &&
           ReadConsoleInputW(console, &input, 1, &count);
}

/* Returns how many of the bytes to deliver. A small buffer gets a line, and even its end, in parts.
 */
static size_t follow_line(const char *data, size_t size) {
    bool more = size != 0 && data[size - 1] != '\n';
    atomic_store(&within_line, more);
    if (atomic_load(&line_end_is_own)) {
        atomic_store(&line_end_is_own, more);
        while (size != 0 && (data[size - 1] == '\n' || data[size - 1] == '\r'))
            size--;
    }
    return size;
}

/* QUERN_ECANCELED has the request made again, unless its operation really is cancelled. */
void console_receive(struct request *request) {
    struct console_read read = {.call = {run_read, interrupt_read, false},
                                .console = native_handle(request->name.endpoint),
                                .cancelled = CreateEventW(NULL, TRUE, FALSE, NULL)};
    if (!read.cancelled) {
        request->outcome.status = last_status();
        return;
    }
    DWORD mode = 0;
    GetConsoleMode(read.console, &mode);
    read.by_lines = mode & ENABLE_LINE_INPUT;
    if (request->name.verb == VERB_RECEIVE)
        read.slice = request->slices[0];
    DWORD error = blocked_call_run(&read.call, request);
    CloseHandle(read.cancelled);
    if (read.pressed_enter && !take_back_enter(read.console) && read.bytes != 0)
        atomic_store(&line_end_is_own, true);
    request->outcome.status = transfer_status(error, DIRECTION_IN);
    if (error != 0 || read.slice.size == 0)
        return;
    request->outcome.bytes = read.by_lines ? follow_line(read.slice.data, read.bytes) : read.bytes;
    if (request->outcome.bytes == 0 && read.bytes != 0)
        request->outcome.status = QUERN_ECANCELED;
}
