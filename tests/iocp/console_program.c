/* Adds three console handlers and waits. The middle one handles the first event only. */
#include <windows.h>

#include <stdio.h>

static DWORD main_thread;

static void report(const char *handler, DWORD event) {
    printf("%s %lu%s\n", handler, event, GetCurrentThreadId() == main_thread ? " on main" : "");
    fflush(stdout);
}

static BOOL WINAPI oldest(DWORD event) {
    report("oldest", event);
    return FALSE;
}

static BOOL WINAPI middle(DWORD event) {
    static volatile LONG calls;
    BOOL first = InterlockedIncrement(&calls) == 1;
    report("middle", event);
    return first;
}

static BOOL WINAPI newest(DWORD event) {
    report("newest", event);
    return FALSE;
}

int main(void) {
    main_thread = GetCurrentThreadId();
    if (!SetConsoleCtrlHandler(oldest, TRUE) || !SetConsoleCtrlHandler(middle, TRUE) ||
        !SetConsoleCtrlHandler(newest, TRUE))
        return 1;
    DWORD written;
    WriteFile(GetStdHandle(STD_OUTPUT_HANDLE), "ready\n", 6, &written, NULL);
    Sleep(10 * 60 * 1000);
    return 0;
}
