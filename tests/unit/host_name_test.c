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

static void labels_are_encoded_as_they_are_registered(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"", ""},
        {"Plain..test.", "Plain..test."},
        {u8"b\u00FCcher.test", "xn--bcher-kva.test"},
        {u8"\u043F\u0440\u0438\u043C\u0435\u0440.\u0440\u0444.", "xn--e1afmkfd.xn--p1ai."},
        {u8"fa\u00DF.de", "xn--fa-hia.de"},
        {u8"\U0001F4A9", "xn--ls8h"},
    };
    char ascii[NAME_SIZE];
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        size_t size = strlen(cases[i][1]) + 1;
        assert_int_equal(host_name_encode(cases[i][0], ascii, size), 0);
        assert_string_equal(ascii, cases[i][1]);
        assert_int_equal(host_name_encode(cases[i][0], ascii, size - 1), QUERN_ENAMETOOLONG);
    }
    assert_int_equal(host_name_encode("a.b\xC3", ascii, sizeof ascii), QUERN_EINVAL);
}

/* The decoder of RFC 3492, for one label without its prefix. Returns the length. */
static size_t decode_label(const char *label, uint32_t *codes) {
    const char *hyphen = strrchr(label, '-');
    uint32_t length = 0, code = 0x80, place = 0, bias = 72, damping = 700;
    for (; hyphen && label != hyphen; label++)
        codes[length++] = (uint8_t)*label;
    for (label += hyphen != NULL; *label != '\0'; damping = 2) {
        uint32_t distance = 0;
        for (uint32_t weight = 1, step = 36;; step += 36) {
            uint32_t digit = (uint32_t)(*label >= 'a' ? *label - 'a' : *label - '0' + 26);
            uint32_t threshold = step <= bias ? 1 : step >= bias + 26 ? 26 : step - bias;
            label++;
            distance += digit * weight;
            if (digit < threshold)
                break;
            weight *= 36 - threshold;
        }
        place += distance;
        code += place / ++length;
        place %= length;
        memmove(codes + place + 1, codes + place, (length - 1 - place) * sizeof *codes);
        codes[place++] = code;
        distance /= damping;
        distance += distance / length;
        for (bias = 0; distance > 455; bias += 36)
            distance /= 35;
        bias += 36 * distance / (distance + 38);
    }
    return length;
}

static size_t append_utf8(char *text, size_t used, uint32_t code) {
    static const uint8_t tags[] = {0, 0xC0, 0xE0, 0xF0};
    size_t more = (size_t)(code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    text[used++] = (char)(tags[more] | code >> 6 * more);
    while (more-- != 0)
        text[used++] = (char)(0x80 | (code >> 6 * more & 0x3F));
    return used;
}

static void any_label_decodes_to_itself_and_damage_overruns_nothing(void **state) {
    (void)state;
    static const uint32_t ranges[][2] = {
        {'a', 26}, {'-', 1}, {0x80, 8}, {0x80, 0xD780}, {0x10000, 0x100000}};
    uint64_t random = random_seed(0);
    for (int round = 0; round < ROUNDS; round++) {
        uint32_t codes[24], decoded[COUNT_OF(codes)];
        char label[4 * COUNT_OF(codes) + 1] = "", ascii[NAME_SIZE];
        size_t length = 1 + random_below(&random, COUNT_OF(codes)), used = 0;
        for (size_t i = 0; i < length; i++) {
            /* The last is never ASCII. */
            const uint32_t *range =
                ranges[i + 1 == length ? 2 + random_below(&random, 3)
                                       : random_below(&random, COUNT_OF(ranges))];
            codes[i] = range[0] + (uint32_t)random_below(&random, range[1]);
            used = append_utf8(label, used, codes[i]);
        }
        assert_int_equal(host_name_encode(label, ascii, sizeof ascii), 0);
        assert_memory_equal(ascii, "xn--", 4);
        assert_int_equal(decode_label(ascii + 4, decoded), length);
        assert_memory_equal(decoded, codes, length * sizeof *codes);

        size_t size = random_below(&random, sizeof ascii);
        label[random_below(&random, used)] = (char)random_below(&random, 256);
        ascii[size] = '!';
        if (host_name_encode(label, ascii, size) == 0)
            assert_true(strlen(ascii) < size);
        assert_int_equal(ascii[size], '!');
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_spelling_gives_the_registered_one),
        cmocka_unit_test(what_is_not_utf8_or_does_not_fit_is_refused),
        cmocka_unit_test(a_normal_name_stays_as_it_is_whatever_bytes_it_came_from),
        cmocka_unit_test(labels_are_encoded_as_they_are_registered),
        cmocka_unit_test(any_label_decodes_to_itself_and_damage_overruns_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
