#include "net/host_name.h"
#include "unit.h"

#include <quern/status.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

enum {
    ROUNDS = 3000,
    NAME_SIZE = 256
};

static void each_spelling_gives_the_registered_one(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"Plain.TEST", "Plain.TEST"},
        {u8"B\u00DCCHER.Test", u8"b\u00FCcher.test"},
        {u8"bu\u0308cher", u8"b\u00FCcher"},
        {u8"\u041F\u0420\u0418\u041C\u0415\u0420.\u0420\u0424",
         u8"\u043F\u0440\u0438\u043C\u0435\u0440.\u0440\u0444"},
        /* The sharp s and the final sigma are letters in their own right. */
        {u8"FA\u00DF.\u03C2\u03A3", u8"fa\u00DF.\u03C2\u03C3"},
        /* Full-width letters, a ligature, and an ideographic full stop. */
        {u8"\uFF21\uFB01\u3002b", "afi.b"},
        {u8"soft\u00ADhyphen\uFE0F", "softhyphen"},
        /* Two accents in either order, or with one composed already. */
        {u8"E\u0302\u0323", u8"\u1EC7"},
        {u8"E\u0323\u0302", u8"\u1EC7"},
        {u8"\u00CA\u0323", u8"\u1EC7"},
        /* An accent of the same class comes between, so the last cannot join the letter. */
        {u8"a\u0305\u0301", u8"a\u0305\u0301"},
        {u8"\u1112\u1161\u11AB", u8"\uD55C"},
        {u8"\U00010400", u8"\U00010428"},
        /* These would bring a slash and a dot into the name. */
        {u8"\u2100\u2488", u8"\u2100\u2488"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char normal[NAME_SIZE];
        assert_int_equal(host_name_normalize(cases[i][0], normal, sizeof normal), 0);
        assert_string_equal(normal, cases[i][1]);
    }
}

static void what_is_not_utf8_or_does_not_fit_is_refused(void **state) {
    (void)state;
    static const char *const bad[] = {"b\xFCr",       "\x80",         "a\xC3",           "\xC0\xAE",
                                      "\xE0\x80\xAE", "\xED\xA0\x80", "\xF4\x90\x80\x80"};
    char normal[NAME_SIZE], name[NAME_SIZE] = "";
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_int_equal(host_name_normalize(bad[i], normal, sizeof normal), QUERN_EINVAL);
    assert_int_equal(host_name_normalize(u8"a\u00DC", normal, 4), 0);
    assert_int_equal(host_name_normalize(u8"a\u00DC", normal, 3), QUERN_ENAMETOOLONG);
    assert_int_equal(host_name_normalize("abc", normal, 3), QUERN_ENAMETOOLONG);
    /* This ligature stands for four letters, and so for eight bytes. */
    for (size_t used = 0; used + 3 < NAME_SIZE; used += 3)
        memcpy(name + used, u8"\uFDF2", 4);
    assert_int_equal(host_name_normalize(name, normal, sizeof normal), QUERN_ENAMETOOLONG);
}

static void a_normal_name_stays_as_it_is_whatever_bytes_it_came_from(void **state) {
    (void)state;
    uint64_t random = random_seed(0);
    int accepted = 0;
    for (int round = 0; round < ROUNDS; round++) {
        char name[32] = "", once[NAME_SIZE], twice[NAME_SIZE];
        size_t used = 0;
        for (size_t count = 1 + random_below(&random, 6); count != 0; count--) {
            size_t more = 1 + random_below(&random, 2);
            name[used++] = (char)(more == 1 ? 0xC2 + random_below(&random, 20)
                                            : 0xE1 + random_below(&random, 3));
            while (more-- != 0)
                name[used++] = (char)(0x80 + random_below(&random, 64));
        }
        if (round % 2)
            name[random_below(&random, used)] = (char)random_below(&random, 256);
        int status = host_name_normalize(name, once, sizeof once);
        if (round % 2 && status == QUERN_EINVAL)
            continue;
        assert_int_equal(status, 0);
        assert_int_equal(host_name_normalize(once, twice, sizeof twice), 0);
        assert_string_equal(twice, once);
        accepted++;
    }
    assert_true(accepted < ROUNDS);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_spelling_gives_the_registered_one),
        cmocka_unit_test(what_is_not_utf8_or_does_not_fit_is_refused),
        cmocka_unit_test(a_normal_name_stays_as_it_is_whatever_bytes_it_came_from),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
