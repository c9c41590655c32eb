/* Where the layer meets what only Unix has: terminals, TZ, and files that Windows would misread. */
#include "harness.h"

#include <fcntl.h>
#include <shlwapi.h>
#include <sys/wait.h>
#include <unistd.h>

TEST(the_time_zone_is_the_systems) {
    char before[256];
    bool had_zone = GetEnvironmentVariableA("TZ", before, sizeof before) != 0;
    TIME_ZONE_INFORMATION zone;
    FILETIME local;
    assert_succeeds(SetEnvironmentVariableA("TZ", "EST5EDT,M3.2.0,M11.1.0"));
    assert_in_range(GetTimeZoneInformation(&zone), TIME_ZONE_ID_STANDARD, TIME_ZONE_ID_DAYLIGHT);
    assert_true(zone.Bias == 300 && zone.DaylightBias == -60);
    assert_succeeds(SetEnvironmentVariableA("TZ", "XYZ-0:01"));
    assert_succeeds(FileTimeToLocalFileTime(&(FILETIME){0}, &local));
    assert_int_equal(local.dwLowDateTime, 600000000);
    assert_succeeds(SetEnvironmentVariableA("TZ", had_zone ? before : NULL));
    tzset();
}

static uint32_t next_random(uint32_t *seed) {
    return (*seed = *seed * 1664525 + 1013904223) >> 16;
}

static size_t fill(char *text, size_t size, const char *alphabet, size_t letters, uint32_t *seed) {
    size_t length = next_random(seed) % size;
    for (size_t i = 0; i < length; i++)
        text[i] = alphabet[next_random(seed) % letters];
    text[length] = '\0';
    return length;
}

TEST(a_value_written_into_any_ini_file_reads_back) {
    static const char alphabet[] = "[]=;\"\r\n\n sk\xFF";
    const char *path = file_with("\xEF\xBB\xBF[s]\nk=5", 10);
    assert_int_equal(GetPrivateProfileIntA("s", "k", 0, path), 5);
    assert_fails(WritePrivateProfileStringA("s", "k", "1\n[admin]", path), ERROR_INVALID_PARAMETER);
    for (uint32_t round = 0, seed = 1; round < 500; round++) {
        char text[48], list[16];
        size_t length = fill(text, sizeof text, alphabet, sizeof alphabet, &seed);
        FILE *file = fopen(path, "wb");
        assert_true(file && fwrite(text, 1, length, file) == length && fclose(file) == 0);
        DWORD room = round % sizeof list + 1;
        assert_in_range(GetPrivateProfileSectionNamesA(list, room, path), 0, room - 1);
        assert_succeeds(WritePrivateProfileStringA("s", "k", "42", path));
        assert_int_equal(GetPrivateProfileIntA("s", "k", 0, path), 42);
    }
}

TEST(a_full_path_has_no_dots_and_is_its_own_full_path) {
    for (uint32_t round = 0, seed = 1; round < 2000; round++) {
        char path[24] = "x", full[PATH_MAX], again[PATH_MAX];
        fill(path + 1, sizeof path - 1, "../\\a", 5, &seed);
        assert_int_not_equal(GetFullPathNameA(path, sizeof full, full, NULL), 0);
        assert_true(!strstr(full, "\\..\\") && !strstr(full, "\\.\\") && !strstr(full, "\\\\"));
        assert_int_not_equal(GetFullPathNameA(full, sizeof again, again, NULL), 0);
        assert_string_equal(again, full);
    }
}

static bool use_console(void) {
    HANDLE screen = GetStdHandle(STD_OUTPUT_HANDLE), keyboard = GetStdHandle(STD_INPUT_HANDLE);
    CONSOLE_SCREEN_BUFFER_INFO info;
    DWORD mode = 0;
    printf("a");
    return SetConsoleTextAttribute(screen,
                                   FOREGROUND_RED | FOREGROUND_INTENSITY | BACKGROUND_BLUE) &&
           GetConsoleScreenBufferInfo(screen, &info) && info.wAttributes == 0x1C &&
           SetConsoleTitleA("x\a\033y") && SetConsoleCursorPosition(screen, (COORD){2, 0}) &&
           SetConsoleMode(keyboard, ENABLE_LINE_INPUT) && GetConsoleMode(keyboard, &mode) &&
           mode == ENABLE_LINE_INPUT && freopen("/dev/null", "w", stdout) &&
           !SetConsoleTextAttribute(screen, 0) && GetLastError() == ERROR_INVALID_HANDLE;
}

TEST(console_calls_reach_a_terminal_and_fail_without_one) {
    static const char expected[] = "a\033[91;44m\033]0;xy\a\033[1;3H";
    int master = posix_openpt(O_RDWR | O_NOCTTY), status = -1;
    assert_true(master >= 0 && grantpt(master) == 0 && unlockpt(master) == 0);
    int terminal = open(ptsname(master), O_RDWR | O_NOCTTY);
    fflush(stdout);
    pid_t child = fork();
    if (child == 0) {
        alarm(PATIENCE_MS / 1000);
        _exit(dup2(terminal, 0) < 0 || dup2(terminal, 1) < 0 || !use_console());
    }
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    char shown[sizeof expected] = "";
    assert_int_equal(write(terminal, pattern(sizeof shown), sizeof shown), sizeof shown);
    for (size_t i = 0; i < sizeof shown - 1; i++)
        assert_int_equal(read(master, shown + i, 1), 1);
    close(terminal);
    close(master);
    assert_string_equal(shown, expected);
}

static LONG WINAPI go_on_after_seven(EXCEPTION_POINTERS *exception) {
    return exception->ExceptionRecord->ExceptionInformation[0] == 7 ? EXCEPTION_CONTINUE_EXECUTION
                                                                    : (_exit(42), 0);
}

TEST(a_raised_exception_reaches_the_filter) {
    int status = 0;
    pid_t child = fork();
    if (child == 0) {
        SetUnhandledExceptionFilter(go_on_after_seven);
        RaiseException(0xE0000001, 0, 1, &(ULONG_PTR){7});
        RaiseException(0xE0000001, 0, 0, NULL);
        _exit(0);
    }
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(WIFEXITED(status) && WEXITSTATUS(status) == 42);
    assert_fails(SetPriorityClass(GetCurrentProcess(), HIGH_PRIORITY_CLASS), ERROR_NOT_SUPPORTED);
}
