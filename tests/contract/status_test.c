/* Status names, addresses and the clock: what needs no runtime. */
#include "harness.h"

TEST(every_status_has_its_own_name_and_a_description) {
    for (int status = QUERN_OK; status >= QUERN_EXDEV; status--) {
        assert_true(strlen(quern_strerror(status)) > 0);
        for (int other = QUERN_OK; other > status; other--)
            assert_string_not_equal(quern_status_name(status), quern_status_name(other));
    }
    assert_string_equal(quern_status_name(QUERN_ECLOSED), "ECLOSED");
    assert_string_equal(quern_status_name(QUERN_ECONNRESET), "ECONNRESET");
    assert_string_equal(quern_status_name(QUERN_EXDEV), "EXDEV");
}

TEST(a_number_that_is_no_status_still_has_a_text) {
    const int numbers[] = {1, -9999, INT32_MIN, INT32_MAX};
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        assert_true(strlen(quern_status_name(numbers[i])) > 0);
        assert_true(strlen(quern_strerror(numbers[i])) > 0);
    }
}

TEST(addresses_are_parsed_and_formatted) {
    static const struct {
        const char *host;
        long port;
        const char *text;
    } cases[] = {
        {"127.0.0.1", 80, "127.0.0.1:80"}, {NULL, 0, "127.0.0.1:0"},
        {"::1", 65535, "[::1]:65535"},     {"[::1]", 80, "[::1]:80"},
        {"0.0.0.0", 1, "0.0.0.0:1"},       {"2001:DB8:0:0:0:0:0:A", 1, "[2001:db8::a]:1"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        quern_address address;
        char text[QUERN_ADDRESS_TEXT_SIZE];
        assert_ok(quern_address_parse(&address, cases[i].host, cases[i].port));
        assert_ptr_equal(quern_address_format(&address, text), text);
        assert_string_equal(text, cases[i].text);
    }
}

TEST(an_address_has_the_documented_layout) {
    quern_address address;
    assert_ok(quern_address_parse(&address, "127.1.2.3", 258));
    assert_int_equal(address.family, QUERN_IPV4);
    assert_int_equal(address.port, 258);
    assert_memory_equal(address.bytes, "\x7f\x01\x02\x03", 4);

    assert_ok(quern_address_parse(&address, "fe80::1%2", 80));
    assert_int_equal(address.family, QUERN_IPV6);
    assert_int_equal(address.scope, 2);
    assert_int_equal(address.bytes[0], 0xfe);
    assert_int_equal(address.bytes[15], 1);
}

TEST(the_longest_address_fits_its_text) {
    quern_address address = {.family = QUERN_IPV6, .port = 65535, .scope = UINT32_MAX};
    memset(address.bytes, 0xff, sizeof address.bytes);
    char *text = quern_address_format(&address, scratch(QUERN_ADDRESS_TEXT_SIZE));
    assert_non_null(strstr(text, "]:65535"));
}

TEST(what_is_not_a_numeric_address_is_refused) {
    const char *hosts[] = {"",     "localhost", "1.2.3", "1.2.3.256", "127.0.0.1:80",
                           "[::1", "::1]",      "[]",    ":::",       "1.2.3.4 "};
    quern_address address;
    for (size_t i = 0; i < COUNT_OF(hosts); i++)
        assert_status(quern_address_parse(&address, hosts[i], 80), QUERN_EINVAL);
    assert_status(quern_address_parse(&address, memset(scratch(KIB + 1), '1', KIB), 80),
                  QUERN_EINVAL);
    assert_status(quern_address_parse(&address, NULL, -1), QUERN_EINVAL);
    assert_status(quern_address_parse(&address, NULL, 65536), QUERN_EINVAL);
}

TEST(the_clock_counts_nanoseconds_and_never_goes_back) {
    uint64_t outer_start_ns = uv_hrtime();
    uint64_t first_ns = quern_now(), last_ns = first_ns;
    uint64_t inner_start_ns = uv_hrtime(), inner_ns;
    do {
        inner_ns = uv_hrtime() - inner_start_ns;
        uint64_t now_ns = quern_now();
        assert_true(now_ns >= last_ns);
        last_ns = now_ns;
    } while (inner_ns < SOON_NS);
    assert_in_range(last_ns - first_ns, inner_ns / 2, (uv_hrtime() - outer_start_ns) * 2);
}
