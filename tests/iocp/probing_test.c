/* What networking libraries ask of the system before they use it. */
#include "harness.h"

#include <bcrypt.h>

static DWORD verify_at_least(DWORD major, DWORD minor) {
    OSVERSIONINFOEXW wanted = {
        .dwOSVersionInfoSize = sizeof wanted, .dwMajorVersion = major, .dwMinorVersion = minor};
    DWORDLONG conditions = 0;
    VER_SET_CONDITION(conditions, VER_MAJORVERSION, VER_GREATER_EQUAL);
    VER_SET_CONDITION(conditions, VER_MINORVERSION, VER_GREATER_EQUAL);
    return ERROR_OF(VerifyVersionInfoW(&wanted, VER_MAJORVERSION | VER_MINORVERSION, conditions));
}

TEST(a_version_is_compared_as_one_number) {
    OSVERSIONINFOEXW own = {.dwOSVersionInfoSize = sizeof own};
    assert_succeeds(GetVersionExW((OSVERSIONINFOW *)&own));
    assert_int_not_equal(own.wProductType, 0);
    assert_int_equal(verify_at_least(5, 9), 0);
    assert_int_equal(verify_at_least(own.dwMajorVersion, own.dwMinorVersion), 0);
    assert_int_equal(verify_at_least(10, 1), ERROR_OLD_WIN_VERSION);
}

TEST(the_system_gives_random_bytes) {
    UCHAR first[32] = {0}, second[32] = {0};
    assert_int_equal(BCryptGenRandom(NULL, first, sizeof first, BCRYPT_USE_SYSTEM_PREFERRED_RNG),
                     0);
    assert_int_equal(BCryptGenRandom(NULL, second, sizeof second, BCRYPT_USE_SYSTEM_PREFERRED_RNG),
                     0);
    assert_memory_not_equal(first, second, sizeof first);
    assert_int_not_equal(BCryptGenRandom(NULL, first, sizeof first, 0), 0);
}

TEST(a_file_is_no_serial_port) {
    HANDLE file = open_file(new_path(), GENERIC_WRITE, 0, CREATE_NEW, 0);
    assert_int_equal(GetFileType(file), FILE_TYPE_DISK);
    assert_refused(GetCommState(file, &(DCB){.DCBlength = sizeof(DCB)}));
}
