/* The Win32 layer with every handle in use. */
#include "harness.h"

enum {
    MOST_HANDLES = 1 << 20
};

static DWORD WINAPI open_and_close_events(void *events) {
    HANDLE *handles = events;
    DWORD count = 0;
    while (count <= MOST_HANDLES && (handles[count] = CreateEventA(NULL, FALSE, FALSE, NULL)))
        count++;
    DWORD error = GetLastError();
    for (DWORD i = 0; i < count; i++)
        CloseHandle(handles[i]);
    return error == ERROR_NO_SYSTEM_RESOURCES ? count : 0;
}

TEST(a_thread_can_use_up_the_handles_that_another_has_closed) {
    HANDLE *handles = scratch((MOST_HANDLES + 1) * sizeof *handles);
    DWORD count = join(start_thread(open_and_close_events, handles));
    assert_in_range(count, MOST_HANDLES - 100, MOST_HANDLES - 1);
    /* One more is open now: that of the second thread. */
    assert_int_equal(join(start_thread(open_and_close_events, handles)), count - 1);
}
