/* Libraries, the exception filter, the scheduling of threads, interlocked lists and InitOnce. */
#include "harness.h"

TEST(the_systems_calls_can_be_found_by_name) {
    HMODULE kernel = GetModuleHandleA("KERNEL32.DLL"), winsock = LoadLibraryA("ws2_32");
    assert_ptr_equal(LoadLibraryW((const WCHAR *)u"kernel32"), kernel);
    DWORD(WINAPI * thread_id)
    (void) = (DWORD(WINAPI *)(void))(void (*)(void))GetProcAddress(kernel, "GetCurrentThreadId");
    assert_int_equal(thread_id(), GetCurrentThreadId());
    const char *const names[] = {"getaddrinfo", "freeaddrinfo", "WSARecv",    "WSACloseEvent",
                                 "accept",      "select",       "closesocket"};
    for (size_t i = 0; i < ARRAYSIZE(names); i++)
        assert_true(GetProcAddress(winsock, names[i]) != NULL);
    assert_true(GetProcAddress(kernel, "ExitThread") != NULL);
    assert_fails(GetProcAddress(kernel, "getcurrentthreadid") != NULL, ERROR_PROC_NOT_FOUND);
    assert_fails(LoadLibraryA("kernel32x.dll") != NULL, ERROR_MOD_NOT_FOUND);
    assert_succeeds(FreeLibrary(winsock));
}

TEST(the_program_knows_its_own_file) {
    char path[4 * MAX_PATH], cut[4];
    DWORD length = GetModuleFileNameA(NULL, path, sizeof path);
    assert_int_equal(length, strlen(path));
    assert_non_null(strstr(path, "\\iocp_tests"));
    assert_int_not_equal(GetFileAttributesA(path), INVALID_FILE_ATTRIBUTES);
    assert_int_equal(GetModuleFileNameA(GetModuleHandleA(NULL), cut, sizeof cut), sizeof cut);
    assert_int_equal(GetLastError(), ERROR_INSUFFICIENT_BUFFER);
}

static EXCEPTION_RECORD filtered;

static LONG WINAPI commit_and_continue(EXCEPTION_POINTERS *exception) {
    filtered = *exception->ExceptionRecord;
    return VirtualAlloc((void *)filtered.ExceptionInformation[1], 1, MEM_COMMIT, PAGE_READWRITE)
               ? EXCEPTION_CONTINUE_EXECUTION
               : EXCEPTION_CONTINUE_SEARCH;
}

static DWORD WINAPI read_byte(void *address) {
    return *(volatile BYTE *)address + 1u;
}

TEST(the_unhandled_exception_filter_sees_a_fault_and_can_mend_it) {
    char *page = VirtualAlloc(NULL, 1, MEM_RESERVE, PAGE_NOACCESS);
    LPTOP_LEVEL_EXCEPTION_FILTER earlier = SetUnhandledExceptionFilter(commit_and_continue);
    assert_int_equal(join(start_thread(read_byte, page + 5)), 1);
    assert_true(SetUnhandledExceptionFilter(earlier) == commit_and_continue);
    assert_int_equal(filtered.ExceptionCode, EXCEPTION_ACCESS_VIOLATION);
    assert_ptr_equal(filtered.ExceptionInformation[1], page + 5);
    assert_succeeds(VirtualFree(page, 0, MEM_RELEASE));
}

static DWORD WINAPI suspend_itself(void *steps) {
    InterlockedIncrement((LONG *)steps);
    DWORD before = SuspendThread(GetCurrentThread());
    InterlockedIncrement((LONG *)steps);
    return before;
}

TEST(a_thread_is_suspended_until_it_is_resumed_as_often) {
    LONG *steps = NEW(LONG);
    DWORD id;
    HANDLE thread = keep(CreateThread(NULL, 0, suspend_itself, steps, CREATE_SUSPENDED, &id));
    assert_int_equal(SuspendThread(keep(OpenThread(THREAD_ALL_ACCESS, FALSE, id))), 1);
    assert_int_equal(ResumeThread(thread), 2);
    Sleep(MOMENT_MS);
    assert_int_equal(peek(steps), 0);
    assert_int_equal(ResumeThread(thread), 1);
    assert_true(sleep_until(steps, 1));
    assert_int_equal(WaitForSingleObject(thread, MOMENT_MS), WAIT_TIMEOUT);
    while (ResumeThread(thread) == 0 && peek(steps) == 1)
        Sleep(1);
    assert_int_equal(join(thread), 0);
}

TEST(affinities_and_priorities_that_do_not_exist_are_refused) {
    DWORD_PTR own, system;
    assert_succeeds(GetProcessAffinityMask(GetCurrentProcess(), &own, &system));
    assert_int_equal(SetThreadAffinityMask(GetCurrentThread(), own), own);
    assert_fails(SetThreadAffinityMask(GetCurrentThread(), ~system) != 0, ERROR_INVALID_PARAMETER);
    assert_fails(SetThreadPriority(GetCurrentThread(), 100), ERROR_INVALID_PARAMETER);
    assert_int_equal(GetThreadPriority(GetCurrentThread()), THREAD_PRIORITY_NORMAL);
    assert_int_equal(GetThreadPriority(new_event()), THREAD_PRIORITY_ERROR_RETURN);
}

static DWORD WINAPI pop_and_push(void *list) {
    for (int i = 0; i < 20000; i++) {
        PSLIST_ENTRY entry = InterlockedPopEntrySList(list);
        if (!entry)
            return 1;
        InterlockedPushEntrySList(list, entry);
    }
    return 0;
}

TEST(an_interlocked_list_is_a_stack_that_threads_can_share) {
    static SLIST_HEADER list;
    static SLIST_ENTRY entries[3];
    HANDLE threads[ARRAYSIZE(entries)];
    InitializeSListHead(&list);
    assert_null(InterlockedPopEntrySList(&list));
    for (size_t i = 0; i < ARRAYSIZE(entries); i++)
        assert_ptr_equal(InterlockedPushEntrySList(&list, &entries[i]), i ? &entries[i - 1] : NULL);
    for (size_t i = 0; i < ARRAYSIZE(threads); i++)
        threads[i] = start_thread(pop_and_push, &list);
    for (size_t i = 0; i < ARRAYSIZE(threads); i++)
        assert_int_equal(join(threads[i]), 0);
    assert_int_equal(QueryDepthSList(&list), 3);
    PSLIST_ENTRY first = InterlockedFlushSList(&list);
    assert_null(first->Next->Next->Next);
    assert_int_equal(QueryDepthSList(&list), 0);
}

static BOOL CALLBACK succeed_the_second_time(PINIT_ONCE once, void *calls, void **result) {
    *result = calls;
    return ++*(LONG *)calls >= 2;
}

TEST(initialisation_is_tried_until_it_succeeds_once) {
    INIT_ONCE once = INIT_ONCE_STATIC_INIT;
    LONG calls = 0;
    for (int i = 0; i < 3; i++) {
        void *result = NULL;
        assert_int_equal(InitOnceExecuteOnce(&once, succeed_the_second_time, &calls, &result),
                         i > 0);
        assert_ptr_equal(result, &calls);
    }
    assert_int_equal(calls, 2);
}
