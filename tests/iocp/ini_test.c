/* INI files. */
#include "harness.h"

static const char *ini_with(const char *text) {
    return file_with(text, (DWORD)strlen(text));
}

static const char *value_in(const char *path, const char *section, const char *key) {
    char *value = scratch(64);
    GetPrivateProfileStringA(section, key, "none", value, 64, path);
    return value;
}

TEST(an_ini_value_is_found_in_any_letter_case) {
    const char *path = ini_with("; note\r\n[Net]\r\n Port = 8080 ; web\r\nname=\" a b \"\n"
                                ";off=1\nmask=0x1F\nlow=-3\n[Log]\nport=1");
    assert_int_equal(GetPrivateProfileIntA("net", "PORT", 7, path), 8080);
    assert_int_equal(GetPrivateProfileIntA("net", "mask", 7, path), 31);
    assert_int_equal((int)GetPrivateProfileIntA("net", "low", 7, path), -3);
    assert_int_equal(GetPrivateProfileIntA("net", "off", 7, path), 7);
    assert_int_equal(GetPrivateProfileIntA("net", "port", 7, new_path()), 7);
    assert_string_equal(value_in(path, "Net", "name"), " a b ");
    assert_string_equal(value_in(path, "Log", "port"), "1");
    assert_string_equal(value_in(path, "Log", "name"), "none");
}

TEST(an_ini_list_ends_with_two_terminators_even_if_it_is_cut) {
    const char *path = ini_with("[one]\na = 1\nb=2\n[two]\n");
    char list[16];
    assert_int_equal(GetPrivateProfileSectionNamesA(list, sizeof list, path), 8);
    assert_memory_equal(list, "one\0two\0", 9);
    assert_int_equal(GetPrivateProfileSectionA("one", list, sizeof list, path), 8);
    assert_memory_equal(list, "a=1\0b=2\0", 9);
    assert_int_equal(GetPrivateProfileSectionNamesA(list, 7, path), 5);
    assert_memory_equal(list, "one\0t\0", wine_differs("it writes one terminator") ? 6 : 7);
}

TEST(writing_an_ini_value_keeps_the_others_and_the_encoding) {
    static const WCHAR text[] = u"\uFEFF[a]\r\nk=\u4E16\r\nold=1\r\n[b]\r\nx=1";
    const char *path = file_with(text, sizeof text - sizeof *text);
    WCHAR wide_path[MAX_PATH], value[4];
    MultiByteToWideChar(CP_ACP, 0, path, -1, wide_path, MAX_PATH);
    assert_succeeds(WritePrivateProfileStringA("A", "OLD", NULL, path));
    assert_succeeds(WritePrivateProfileStringA("b", "y", "2", path));
    assert_succeeds(WritePrivateProfileStringA("c", "z", "3", path));
    assert_int_equal(GetPrivateProfileStringW(u"a", u"k", NULL, value, 4, wide_path), 1);
    assert_int_equal(value[0], 0x4E16);
    assert_string_equal(value_in(path, "a", "old"), "none");
    assert_string_equal(value_in(path, "b", "x"), "1");
    assert_string_equal(value_in(path, "b", "y"), "2");
    assert_succeeds(WritePrivateProfileStringA("b", NULL, NULL, path));
    assert_string_equal(value_in(path, "b", "x"), "none");
    assert_string_equal(value_in(path, "c", "z"), "3");
    HANDLE file = open_file(path, GENERIC_READ, 0, OPEN_EXISTING, 0);
    assert_succeeds(ReadFile(file, value, sizeof value, NEW(DWORD), NULL));
    assert_memory_equal(value, text, sizeof value);
}
