/* Types, memory, clocks, messages and the C runtime's variants. */
#include "harness.h"

#include <errno.h>
#include <tchar.h>
#include <time.h>

#define STRSAFE_NO_DEPRECATE
#include <strsafe.h>

TEST(types_have_their_windows_sizes) {
    assert_int_equal(sizeof(DWORD), 4);
    assert_int_equal(sizeof(LONG), 4);
    assert_int_equal(sizeof(u_long), 4);
    assert_int_equal(sizeof(LINGER), 4);
    assert_int_equal(sizeof(SOCKET), sizeof(void *));
    assert_int_equal(sizeof(OVERLAPPED), 3 * sizeof(void *) + 8);
    LARGE_INTEGER number = {.QuadPart = 0x100000002};
    assert_int_equal(number.HighPart, 1);
    assert_int_equal(number.u.LowPart, 2);
    assert_int_equal(MAKEWORD(1, 2), 0x201);
    IN_ADDR address = {0};
    address.s_addr = inet_addr("127.0.0.9");
    assert_int_equal(address.S_un.S_un_b.s_b4, 9);
    assert_string_equal(inet_ntoa(address), "127.0.0.9");
}

TEST(an_unsigned_long_can_stand_for_a_dword) {
    HANDLE port = new_port(0);
    unsigned long bytes = ULONG_MAX;
    ULONG_PTR key;
    OVERLAPPED *overlapped;
    assert_succeeds(PostQueuedCompletionStatus(port, 7, 0, NULL));
    assert_succeeds(GetQueuedCompletionStatus(port, &bytes, &key, &overlapped, 0));
    assert_int_equal(bytes, 7);
}

static void assert_zeroed(const char *memory, size_t size) {
    assert_non_null(memory);
    assert_memory_equal(memory, scratch(size), size);
}

TEST(a_heap_zeroes_resizes_and_measures_its_blocks) {
    HANDLE heaps[] = {GetProcessHeap(), HeapCreate(0, 0, 0)};
    for (size_t i = 0; i < 2; i++) {
        char *block = HeapAlloc(heaps[i], HEAP_ZERO_MEMORY, 100);
        assert_zeroed(block, 100);
        assert_int_equal((ULONG_PTR)block % MEMORY_ALLOCATION_ALIGNMENT, 0);
        CopyMemory(block, pattern(100), 100);
        block = HeapReAlloc(heaps[i], HEAP_ZERO_MEMORY, block, 5000);
        assert_memory_equal(block, pattern(100), 100);
        assert_zeroed(block + 100, 4900);
        assert_int_equal(HeapSize(heaps[i], 0, block), 5000);
        assert_succeeds(HeapFree(heaps[i], 0, block));
        assert_succeeds(HeapFree(heaps[i], 0, NULL));
        assert_null(HeapAlloc(heaps[i], 0, ~(SIZE_T)0 - 8));
    }
    assert_non_null(HeapAlloc(heaps[1], 0, 100)); /* It goes with its heap. */
    assert_succeeds(HeapDestroy(heaps[1]));
}

TEST(local_global_and_virtual_memory_start_zeroed) {
    char *local = LocalAlloc(LPTR, 100), *global = GlobalAlloc(GPTR, 100);
    assert_zeroed(local, 100);
    assert_zeroed(global, 100);
    assert_null(LocalFree(local));
    assert_null(GlobalFree(global));

    SYSTEM_INFO system;
    GetSystemInfo(&system);
    SIZE_T page = system.dwPageSize;
    char *pages = VirtualAlloc(NULL, 4 * page, MEM_RESERVE, PAGE_NOACCESS);
    assert_int_equal((ULONG_PTR)pages % system.dwAllocationGranularity, 0);
    for (int round = 0; round < 2; round++) {
        assert_ptr_equal(VirtualAlloc(pages + page, page, MEM_COMMIT, PAGE_READWRITE),
                         pages + page);
        assert_zeroed(pages + page, page);
        FillMemory(pages + page, page, 1);
        assert_succeeds(VirtualFree(pages + page, page, MEM_DECOMMIT));
    }
    assert_fails(VirtualFree(pages, page, MEM_RELEASE), ERROR_INVALID_PARAMETER);
    assert_succeeds(VirtualFree(pages, 0, MEM_RELEASE));
}

TEST(the_clocks_agree_on_how_long_a_sleep_took) {
    LARGE_INTEGER frequency, before, after;
    assert_succeeds(QueryPerformanceFrequency(&frequency));
    ULONGLONG outer_ms = GetTickCount64();
    DWORD short_ms = GetTickCount();
    assert_succeeds(QueryPerformanceCounter(&before));
    Sleep(50);
    assert_succeeds(QueryPerformanceCounter(&after));
    short_ms = GetTickCount() - short_ms;
    outer_ms = GetTickCount64() - outer_ms;
    const ULONGLONG tick_ms = 20;
    assert_in_range(short_ms, 50 - tick_ms, outer_ms);
    assert_in_range((after.QuadPart - before.QuadPart) * 1000 / frequency.QuadPart, 50 - tick_ms,
                    outer_ms + tick_ms);
}

TEST(the_calendar_agrees_with_the_c_library) {
    const ULONGLONG seconds_from_1601_to_1970 = 11644473600;
    FILETIME file_time;
    SYSTEMTIME parts;
    time_t before = time(NULL) - 1;
    GetSystemTimeAsFileTime(&file_time);
    GetSystemTime(&parts);
    time_t after = time(NULL) + 1;
    ULONGLONG ticks = (ULONGLONG)file_time.dwHighDateTime << 32 | file_time.dwLowDateTime;
    assert_in_range(ticks / 10000000 - seconds_from_1601_to_1970, before, after);
    bool matched = false;
    for (time_t moment = before; moment <= after; moment++) {
        struct tm expected;
        assert_int_equal(gmtime_s(&expected, &moment), 0);
        matched |= parts.wYear == expected.tm_year + 1900 && parts.wMonth == expected.tm_mon + 1 &&
                   parts.wDay == expected.tm_mday && parts.wDayOfWeek == expected.tm_wday &&
                   parts.wHour == expected.tm_hour && parts.wSecond == expected.tm_sec;
    }
    assert_true(matched);
}

TEST(the_system_passes_a_version_check) {
    OSVERSIONINFOA version = {.dwOSVersionInfoSize = sizeof version};
    assert_succeeds(GetVersionExA(&version));
    assert_int_equal(version.dwPlatformId, VER_PLATFORM_WIN32_NT);
    assert_true(version.dwMajorVersion >= 6);
    WSADATA data;
    assert_int_equal(WSAStartup(MAKEWORD(2, 2), &data), 0);
    assert_int_equal(data.wVersion, MAKEWORD(2, 2));
    assert_socket_succeeds(WSACleanup());
    new_socket(SOCK_STREAM); /* The harness's own start still holds. */
}

TEST(an_error_has_a_message) {
    const DWORD flags = FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS;
    char text[200], *allocated = NULL;
    DWORD size = FormatMessageA(flags, NULL, ERROR_ACCESS_DENIED, 0, text, sizeof text, NULL);
    assert_int_equal(size, strlen(text));
    assert_non_null(strstr(text, "denied"));
    assert_int_equal(FormatMessageA(flags | FORMAT_MESSAGE_ALLOCATE_BUFFER, NULL,
                                    ERROR_ACCESS_DENIED, 0, (char *)&allocated, 0, NULL),
                     size);
    assert_string_equal(allocated, text);
    assert_null(LocalFree(allocated));
    assert_fails(FormatMessageA(flags, NULL, ERROR_ACCESS_DENIED, 0, text, 4, NULL),
                 ERROR_INSUFFICIENT_BUFFER);
    assert_fails(FormatMessageA(flags, NULL, 0x3FFFFFF, 0, text, sizeof text, NULL),
                 ERROR_MR_MID_NOT_FOUND);
}

static BOOL WINAPI ignore_event(DWORD event) {
    return FALSE;
}

TEST(only_a_console_handler_that_was_added_can_be_removed) {
    assert_succeeds(SetConsoleCtrlHandler(ignore_event, TRUE));
    assert_succeeds(SetConsoleCtrlHandler(ignore_event, FALSE));
    assert_fails(SetConsoleCtrlHandler(ignore_event, FALSE), ERROR_INVALID_PARAMETER);
}

TEST(formats_have_their_windows_sizes) {
    char text[100];
    /* Enough values that some are passed on the stack, beside bits that are not theirs. */
    sprintf_s(text, sizeof text, "%ld %lu %lx %I64d %Iu %5ld|%ld %%ld %s", (LONG)-1, MAXDWORD,
              (DWORD)0xABCDEF01, -((LONGLONG)1 << 40), (SIZE_T)7, (LONG)-2, (LONG)-3, "end");
    assert_string_equal(text, "-1 4294967295 abcdef01 -1099511627776 7    -2|-3 %ld end");
}

TEST(the_checked_string_calls_stay_inside_their_buffers) {
    char text[8];
    assert_int_equal(strcpy_s(text, sizeof text, "abc"), 0);
    assert_int_equal(strcat_s(text, sizeof text, "defg"), 0);
    assert_string_equal(text, "abcdefg");
    assert_int_equal(strncpy_s(text, sizeof text, "0123456789", 3), 0);
    assert_string_equal(text, "012");
    assert_int_equal(strncpy_s(text, sizeof text, "0123456789", _TRUNCATE), STRUNCATE);
    assert_string_equal(text, "0123456");
    assert_true(_snprintf_s(text, sizeof text, _TRUNCATE, "%s", "abcdefghij") == -1);
    assert_string_equal(text, "abcdefg");
    assert_int_equal(memcpy_s(text, sizeof text, "XY", 2), 0);
    assert_int_equal(_stricmp(text, "xyCDEFG"), 0);
    assert_int_equal(_tcslen(_T("four")) + (size_t)lstrlen(NULL), 4);
    FILE *file = stdin;
    assert_int_equal(fopen_s(&file, new_path(), "r"), ENOENT);
    assert_null(file);
}

TEST(the_safe_string_calls_truncate_and_say_so) {
    char text[8];
    size_t length = 0;
    assert_true(StringCchPrintfA(text, sizeof text, "%d", 123) == S_OK);
    assert_true(StringCchCatA(text, sizeof text, "456789") == STRSAFE_E_INSUFFICIENT_BUFFER);
    assert_string_equal(text, "1234567");
    assert_true(StringCchPrintfA(text, 4, "%s", "abcd") == STRSAFE_E_INSUFFICIENT_BUFFER);
    assert_true(SUCCEEDED(StringCchLengthA(text, sizeof text, &length)));
    assert_int_equal(length, 3);
    assert_true(StringCchCopyA(text, 0, "x") == STRSAFE_E_INVALID_PARAMETER);
}
