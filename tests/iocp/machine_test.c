/* The calendar, the environment, and facts about the machine and the process. */
#include "harness.h"

#include <psapi.h>

static ULONGLONG ticks_of(FILETIME time) {
    return (ULONGLONG)time.dwHighDateTime << 32 | time.dwLowDateTime;
}

TEST(dates_and_file_times_convert_both_ways) {
    FILETIME time, back;
    SYSTEMTIME parts = {.wYear = 1970, .wMonth = 1, .wDay = 1};
    assert_succeeds(SystemTimeToFileTime(&parts, &time));
    assert_true(ticks_of(time) == 116444736000000000);
    parts = (SYSTEMTIME){2000, 2, 2, 29, 23, 59, 58, 999};
    assert_succeeds(SystemTimeToFileTime(&parts, &back));
    assert_int_equal(CompareFileTime(&time, &back), -1);
    SYSTEMTIME *again = NEW(SYSTEMTIME);
    assert_succeeds(FileTimeToSystemTime(&back, again));
    assert_memory_equal(again, &parts, sizeof parts);
    parts.wYear = 2100;
    if (!wine_differs("it gives every February 29 days"))
        assert_fails(SystemTimeToFileTime(&parts, &time), ERROR_INVALID_PARAMETER);
    for (ULONGLONG ticks = 0; ticks < INT64_MAX / 2; ticks += 1975308624190000) {
        time = (FILETIME){(DWORD)ticks, (DWORD)(ticks >> 32)};
        assert_true(FileTimeToSystemTime(&time, &parts) && SystemTimeToFileTime(&parts, &back));
        assert_true(ticks_of(back) == ticks);
    }
}

TEST(an_environment_variable_is_found_in_any_letter_case) {
    char value[8];
    WCHAR wide[8];
    assert_succeeds(SetEnvironmentVariableA("Quern_Test", "old"));
    assert_succeeds(SetEnvironmentVariableW(u"QUERN_TEST", u"value"));
    assert_int_equal(GetEnvironmentVariableA("Quern_Test", value, 5), 6);
    assert_int_equal(GetEnvironmentVariableA("quern_test", value, 6), 5);
    assert_string_equal(value, "value");
    assert_int_equal(GetEnvironmentVariableW(u"quern_test", wide, 8), 5);
    assert_succeeds(SetEnvironmentVariableA("quern_test", NULL));
    assert_fails(GetEnvironmentVariableA("Quern_Test", value, 8), ERROR_ENVVAR_NOT_FOUND);
}

TEST(the_machine_and_the_process_report_what_they_use) {
    char name[MAX_COMPUTERNAME_LENGTH + 1];
    DWORD size = 0;
    assert_fails(GetComputerNameA(name, &size), ERROR_BUFFER_OVERFLOW);
    assert_succeeds(GetComputerNameA(name, &size));
    assert_int_equal(strlen(name), size);
    MEMORYSTATUSEX memory = {.dwLength = sizeof memory};
    PROCESS_MEMORY_COUNTERS counters;
    assert_succeeds(GlobalMemoryStatusEx(&memory));
    assert_succeeds(GetProcessMemoryInfo(GetCurrentProcess(), &counters, sizeof counters));
    /* qemu-user makes up /proc/self/stat, with no resident pages. */
    assert_in_range(counters.WorkingSetSize, EMULATED ? 0 : 4096, memory.ullTotalPhys);
    FILETIME created, idle, kernel, user, now;
    assert_succeeds(GetProcessTimes(GetCurrentProcess(), &created, &now, &kernel, &user));
    GetSystemTimeAsFileTime(&now);
    assert_in_range(ticks_of(now) - ticks_of(created), 0, 36000000000);
    assert_succeeds(GetSystemTimes(&idle, &kernel, &user));
    assert_true(ticks_of(kernel) >= ticks_of(idle));
    assert_in_range(GetCurrentProcessorNumber(), 0, GetActiveProcessorCount(0) - 1);
    void *frames[3];
    assert_int_equal(CaptureStackBackTrace(0, 2, frames, NULL), 2);
}

static DWORD WINAPI await_change(void *address) {
    for (LONG zero = 0; peek(address) == 0;)
        if (!WaitOnAddress(address, &zero, sizeof zero, PATIENCE_MS))
            return 1;
    return 0;
}

TEST(a_wait_on_an_address_ends_when_its_value_changes) {
    /* Many, so that some share whatever keeps the sleepers. */
    LONG *values = scratch(1024 * sizeof *values), zero = 0;
    HANDLE first = start_thread(await_change, values);
    HANDLE second = start_thread(await_change, values + 251);
    assert_fails(WaitOnAddress(values, &zero, sizeof zero, MOMENT_MS), ERROR_TIMEOUT);
    InterlockedIncrement(values + 251);
    WakeByAddressSingle(values + 251);
    assert_int_equal(join(second), 0);
    InterlockedIncrement(values);
    WakeByAddressAll(values);
    assert_int_equal(join(first), 0);
}

TEST(of_initialisations_in_parallel_the_first_to_finish_counts) {
    INIT_ONCE once = INIT_ONCE_STATIC_INIT;
    BOOL pending = FALSE;
    void *result = NULL;
    for (int i = 0; i < 2; i++)
        assert_true(InitOnceBeginInitialize(&once, INIT_ONCE_ASYNC, &pending, NULL) && pending);
    assert_succeeds(InitOnceComplete(&once, INIT_ONCE_ASYNC, &once));
    assert_fails(InitOnceComplete(&once, INIT_ONCE_ASYNC, NULL), ERROR_GEN_FAILURE);
    assert_succeeds(InitOnceBeginInitialize(&once, INIT_ONCE_CHECK_ONLY, &pending, &result));
    assert_ptr_equal(result, &once);
}

TEST(one_call_can_signal_and_then_wait) {
    HANDLE event = new_event(), semaphore = keep(CreateSemaphoreA(NULL, 0, 1, NULL));
    assert_int_equal(SignalObjectAndWait(semaphore, event, 0, FALSE), WAIT_TIMEOUT);
    assert_int_equal(SignalObjectAndWait(event, semaphore, 0, FALSE), WAIT_OBJECT_0);
    assert_signalled(event);
}

TEST(an_event_works_with_the_low_bit_that_keeps_a_packet_away) {
    HANDLE marked = (HANDLE)((ULONG_PTR)new_event() | 1);
    assert_unsignalled(marked);
    assert_succeeds(SetEvent(marked));
    assert_signalled(marked);
}
