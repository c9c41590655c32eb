/* kv_server's parser of requests, on seeded input. */
#include "../sim/support.h"

#include "kv_server/reply.h"
#include "kv_server/request.h"

#include <stdio.h>

static size_t below(size_t bound) {
    return (size_t)quern_sim_random(sim, bound);
}

static char any_byte(void) {
    static const char telling[] = "*$\r\n\r\n \"'\\x0019-";
    return (char)(below(4) == 0 ? (int)below(256) : telling[below(sizeof telling - 1)]);
}

static void add_count(struct replies *to, size_t count) {
    char line[32];
    snprintf(line, sizeof line, "*%u\r\n", (unsigned)count);
    reply_raw(to, line);
}

/* Adds a request to `sent` in either form, and to `meant` as an array. */
static void add_request(struct replies *sent, struct replies *meant) {
    bool is_inline = below(2) == 0;
    size_t count = below(5);
    add_count(meant, count);
    if (!is_inline)
        add_count(sent, count);
    for (size_t i = 0; i < count; i++) {
        char word[40], escape[8];
        struct text text = {word, below(sizeof word)};
        for (size_t j = 0; j < text.size; j++)
            word[j] = any_byte();
        reply_text(meant, text);
        if (!is_inline) {
            reply_text(sent, text);
            continue;
        }
        reply_raw(sent, " \"");
        for (size_t j = 0; j < text.size; j++) {
            bool is_plain = word[j] != '\0' && !strchr("\n\"\\", word[j]);
            snprintf(escape, sizeof escape, is_plain ? "%c" : "\\x%02x", (unsigned char)word[j]);
            reply_raw(sent, escape);
        }
        reply_raw(sent, "\"");
    }
    if (is_inline)
        reply_raw(sent, below(2) == 0 ? "\r\n" : "\n");
}

/* Writes the requests out as arrays, and then any error. Each call of the parser gets a new copy of
 * just the bytes that have come, so that a sanitizer sees it stray. */
static struct replies parse_all(struct text input, size_t most_piece) {
    struct replies seen = {0};
    struct request request = {0};
    for (size_t used = 0, come = 0; come < input.size || come - used > request.awaited;) {
        if (come - used <= request.awaited) {
            come += most_piece ? 1 + below(most_piece) : input.size;
            come = come < input.size ? come : input.size;
            continue;
        }
        char *copy = memcpy(resize(NULL, come - used), input.data + used, come - used);
        enum parsing result = request_parse(&request, (struct text){copy, come - used});
        if (result == REQUEST_COMPLETE) {
            assert_in_range(request.size, 1, come - used);
            add_count(&seen, request.count);
            for (size_t i = 0; i < request.count; i++)
                reply_text(&seen, request_argument(&request, i));
            used += request.size;
            request_reset(&request);
        }
        free(copy);
        if (result == REQUEST_INVALID) {
            reply_error(&seen, request.error);
            break;
        }
        assert_true(result == REQUEST_COMPLETE || request.awaited >= come - used);
    }
    request_free(&request);
    return seen;
}

static void assert_parses_as(struct text input, size_t most_piece, struct text expected) {
    struct replies seen = parse_all(input, most_piece);
    assert_int_equal(seen.bytes.size, expected.size);
    if (expected.size != 0)
        assert_memory_equal(seen.bytes.data, expected.data, expected.size);
    replies_clear(&seen, 0);
}

static void requests_are_the_same_however_they_are_cut_up_or_spoiled(void **state) {
    (void)state;
    begin(number_from_environment("QUERN_TEST_SEED", 1), (quern_sim_faults){0});
    unsigned refused = 0;
    for (int round = 0; round < 5000; round++) {
        struct replies sent = {0}, meant = {0};
        for (size_t i = 1 + below(4); i > 0; i--)
            add_request(&sent, &meant);
        assert_parses_as(buffer_text(&sent.bytes), below(30), buffer_text(&meant.bytes));

        for (size_t i = 1 + below(4); i > 0 && sent.bytes.data; i--)
            sent.bytes.data[below(sent.bytes.size)] = any_byte();
        struct replies whole = parse_all(buffer_text(&sent.bytes), 0);
        assert_parses_as(buffer_text(&sent.bytes), 1 + below(8), buffer_text(&whole.bytes));
        refused += whole.bytes.size != 0 && whole.bytes.data[0] == '-';
        replies_clear(&sent, 0);
        replies_clear(&meant, 0);
        replies_clear(&whole, 0);
    }
    assert_in_range(refused, 200, 4000);
}

static void inline_words_are_quoted_as_in_redis_cli(void **state) {
    (void)state;
    assert_parses_as(text_of("\xef\xbb\xbf a\t'b \\'\\n' \"\\n\\x41\\xg\\\"\" ''\r\n"), 0,
                     text_of("*4\r\n$1\r\na\r\n$5\r\nb '\\n\r\n$5\r\n\nAxg\"\r\n$0\r\n\r\n"));
    assert_parses_as(text_of("\"a\"b\n"), 0,
                     text_of("-ERR Protocol error: unbalanced quotes in request\r\n"));
}

static void integers_have_one_spelling(void **state) {
    (void)state;
    const char *good[] = {"0", "-1", "9223372036854775807", "-9223372036854775808"};
    const char *bad[] = {"",
                         "-",
                         "-0",
                         "01",
                         "+1",
                         " 1",
                         "1 ",
                         "9223372036854775808",
                         "-9223372036854775809",
                         "18446744073709551617"};
    int64_t number;
    char digits[INTEGER_TEXT_SIZE];
    for (size_t i = 0; i < sizeof good / sizeof *good; i++) {
        assert_true(text_to_integer(text_of(good[i]), &number));
        assert_true(text_is(integer_to_text(number, digits), good[i]));
    }
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++)
        assert_false(text_to_integer(text_of(bad[i]), &number));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SIM_TEST(requests_are_the_same_however_they_are_cut_up_or_spoiled),
        cmocka_unit_test(inline_words_are_quoted_as_in_redis_cli),
        cmocka_unit_test(integers_have_one_spelling),
    };
    return cmocka_run_group_tests_name("kv_request", tests, NULL, NULL);
}
