/* UTF-16 text: conversion, the C runtime's wide calls, and the `W` calls. */
#include "harness.h"

#include <strsafe.h>

#define assert_wide_equal(text, expected) assert_memory_equal(text, expected, sizeof(expected))

TEST(a_packet_with_wide_text_has_its_size_on_windows) {
    struct login {
        WORD size, kind;
        WCHAR name[20];
    };
    assert_int_equal(sizeof(struct login), 44);
}

TEST(every_character_converts_both_ways) {
    for (DWORD code = 1; code < 0x110000; code += code < 0x900 ? 1 : 61) {
        WCHAR units[2] = {(WCHAR)code}, back[2];
        char bytes[4];
        int count = code < 0x10000 ? 1 : 2;
        if (code >= 0xD800 && code < 0xE000)
            continue;
        if (count == 2) {
            units[0] = (WCHAR)(0xD800 + ((code - 0x10000) >> 10));
            units[1] = (WCHAR)(0xDC00 + (code & 0x3FF));
        }
        int size = WideCharToMultiByte(CP_UTF8, 0, units, count, bytes, 4, NULL, NULL);
        assert_int_equal(size, 1 + (code >= 0x80) + (code >= 0x800) + (code >= 0x10000));
        assert_int_equal(MultiByteToWideChar(CP_UTF8, 0, bytes, size, back, 2), count);
        assert_memory_equal(back, units, (size_t)count * sizeof *units);
    }
}

TEST(conversion_reports_bad_text_and_a_small_buffer) {
    WCHAR text[4];
    assert_int_equal(MultiByteToWideChar(CP_UTF8, 0, "aé", -1, NULL, 0), 3);
    assert_fails(MultiByteToWideChar(CP_UTF8, 0, "abcd", -1, text, 4), ERROR_INSUFFICIENT_BUFFER);
    assert_fails(MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, "\xC0\x80", -1, text, 4),
                 ERROR_NO_UNICODE_TRANSLATION);
    assert_int_equal(MultiByteToWideChar(CP_UTF8, 0, "a\xFF", -1, text, 4), 3);
    assert_wide_equal(text, u"a\uFFFD");
}

TEST(a_wide_format_takes_both_kinds_of_text) {
    WCHAR text[32];
    assert_int_equal(swprintf_s(text, 32, u"%s %S %hs %lu %c", u"é", "è", "a", (DWORD)7, u'한'), 9);
    assert_wide_equal(text, u"é è a 7 한");
    assert_int_equal(_snwprintf_s(text, 4, _TRUNCATE, u"%d", 123456), -1);
    assert_wide_equal(text, u"123");
    assert_int_equal(_wtoi(text), 123);
}

TEST(checked_wide_copies_stay_within_their_buffers) {
    WCHAR text[4];
    assert_int_equal(wcscpy_s(text, 4, u"ab"), 0);
    assert_int_equal(wcscat_s(text, 4, u"cd"), ERANGE);
    assert_int_equal(wcslen(text), 0);
    assert_int_equal(StringCchCopyW(text, 4, u"abcd"), STRSAFE_E_INSUFFICIENT_BUFFER);
    assert_wide_equal(text, u"abc");
    assert_int_equal(_wcsicmp(text, u"ABC"), 0);
}

TEST(a_wide_path_names_the_same_file_as_a_narrow_one) {
    char narrow[MAX_PATH];
    WCHAR wide[MAX_PATH];
    assert_true(sprintf_s(narrow, MAX_PATH, "%s é한", new_path()) > 0);
    assert_true(MultiByteToWideChar(CP_UTF8, 0, narrow, -1, wide, MAX_PATH) > 0);
    assert_succeeds(CloseHandle(CreateFileW(wide, GENERIC_WRITE, 0, NULL, CREATE_NEW, 0, NULL)));
    assert_succeeds(DeleteFileA(narrow));
}
