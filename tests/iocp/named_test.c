/* Objects that have a name, or several handles. */
#include "harness.h"

/* Other copies of the suite run at the same time. */
static const char *name_with(const char *prefix) {
    char *name = scratch(MAX_PATH);
    snprintf(name, MAX_PATH, "%squern test %u", prefix, (unsigned)GetCurrentProcessId());
    return name;
}

TEST(a_name_gives_the_same_event_until_its_last_handle_is_closed) {
    const char *name = name_with("");
    assert_fails(OpenEventA(EVENT_ALL_ACCESS, FALSE, name) != NULL, ERROR_FILE_NOT_FOUND);
    SetLastError(1);
    HANDLE first = keep(CreateEventA(NULL, TRUE, FALSE, name));
    assert_int_equal(GetLastError(), ERROR_SUCCESS);
    HANDLE second = keep(CreateEventA(NULL, FALSE, TRUE, name_with("Local\\")));
    assert_int_equal(GetLastError(), ERROR_ALREADY_EXISTS);
    assert_unsignalled(second);
    assert_succeeds(SetEvent(first));
    close_handle(first);
    HANDLE third = keep(OpenEventA(EVENT_ALL_ACCESS, FALSE, name));
    assert_signalled(second);
    assert_signalled(third);
    close_handle(second);
    close_handle(third);
    assert_fails(OpenEventA(EVENT_ALL_ACCESS, FALSE, name) != NULL, ERROR_FILE_NOT_FOUND);
}

TEST(a_name_has_one_kind_of_object_and_is_the_same_in_wide_text) {
    const char *name = name_with("");
    WCHAR wide[MAX_PATH] = {0};
    for (size_t i = 0; name[i]; i++)
        wide[i] = (WCHAR)name[i];
    HANDLE semaphore = keep(CreateSemaphoreW(NULL, 0, 1, wide));
    assert_succeeds(ReleaseSemaphore(keep(OpenSemaphoreA(SEMAPHORE_ALL_ACCESS, 0, name)), 1, NULL));
    assert_signalled(semaphore);
    assert_fails(CreateEventW(NULL, FALSE, FALSE, wide) != NULL, ERROR_INVALID_HANDLE);
    assert_fails(CreateMutexA(NULL, TRUE, name) != NULL, ERROR_INVALID_HANDLE);
    assert_fails(CreateWaitableTimerA(NULL, TRUE, name) != NULL, ERROR_INVALID_HANDLE);
    assert_fails(CreateEventA(NULL, 0, 0, name_with("no\\")) != NULL, ERROR_PATH_NOT_FOUND);
    char *long_name = memset(scratch(2 * MAX_PATH + 1), 'n', 2 * MAX_PATH);
    assert_fails(CreateEventA(NULL, 0, 0, long_name) != NULL, ERROR_FILENAME_EXCED_RANGE);
}

TEST(creating_a_mutex_that_exists_does_not_take_it) {
    keep(CreateMutexA(NULL, FALSE, name_with("")));
    HANDLE second = keep(CreateMutexA(NULL, TRUE, name_with("")));
    assert_int_equal(GetLastError(), ERROR_ALREADY_EXISTS);
    assert_fails(ReleaseMutex(second), ERROR_NOT_OWNER);
}

static DWORD WINAPI create_and_close(void *name) {
    for (int i = 0; i < 500; i++) {
        HANDLE created = CreateEventA(NULL, TRUE, FALSE, name);
        HANDLE opened = OpenEventA(EVENT_ALL_ACCESS, FALSE, name);
        if (!SetEvent(created) || WaitForSingleObject(opened, 0) != WAIT_OBJECT_0 ||
            !CloseHandle(created) || !CloseHandle(opened))
            return 1;
    }
    return 0;
}

TEST(threads_can_create_and_close_one_name_at_once) {
    HANDLE threads[3];
    for (size_t i = 0; i < ARRAYSIZE(threads); i++)
        threads[i] = start_thread(create_and_close, (void *)name_with(""));
    for (size_t i = 0; i < ARRAYSIZE(threads); i++)
        assert_int_equal(join(threads[i]), 0);
}

static HANDLE duplicate(HANDLE handle) {
    HANDLE copy = NULL, process = GetCurrentProcess();
    assert_succeeds(DuplicateHandle(process, handle, process, &copy, 0, 0, DUPLICATE_SAME_ACCESS));
    return keep(copy);
}

TEST(a_duplicate_keeps_its_object_open) {
    HANDLE port = new_port(1), copy = duplicate(port);
    close_handle(port);
    assert_succeeds(PostQueuedCompletionStatus(copy, 7, KEY, NULL));
    assert_int_equal(take(copy, 0).bytes, 7);
    assert_int_equal(GetThreadId(duplicate(GetCurrentThread())), GetCurrentThreadId());
}
