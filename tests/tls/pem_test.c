/* Certificates and keys, in files as people save them. */
#include "ends.h"

#include <stdio.h>

enum {
    TEXT_SIZE = 16 * 1024
};

static char *join(const char *first, const char *second, const char *third) {
    char *text = scratch(TEXT_SIZE);
    snprintf(text, TEXT_SIZE, "%s%s%s", first, second, third);
    return text;
}

static char *with_line_ends(const char *text, const char *end) {
    char *result = scratch(TEXT_SIZE), *next = result;
    for (; *text; text++)
        next += *text == '\n' ? sprintf(next, "%s", end) : sprintf(next, "%c", *text);
    return result;
}

static const char *save(const char *text) {
    return save_bytes("cl\xc3\xa9 priv\xc3\xa9"
                      "e.PEM",
                      text, strlen(text));
}

static void check_serves(quern_tls_certificate certificate) {
    quern_tls_config config = {.certificates = &certificate, .certificate_count = 1};
    check_ends(shake_hands(new_client_context((quern_tls_config){0}), "localhost",
                           new_server_context(config)));
}

static int try_certificate(quern_tls_certificate certificate, char text[300]) {
    quern_tls_config config = {&certificate, 1, .error_text = text, .error_text_size = 300};
    quern_tls_context *context = NULL;
    *text = '\0';
    int status = quern_tls_server_create(&config, &context);
    quern_tls_context_destroy(context);
    return status;
}

static void check_refused(quern_tls_certificate certificate, int status, const char *subject,
                          const char *words) {
    char text[300];
    assert_status(try_certificate(certificate, text), status);
    if (!strstr(text, subject) || !strstr(text, words))
        fail_msg("the message is: %s", text);
}

TEST(a_key_and_its_chain_are_read_from_one_file_in_any_order_and_style) {
    const struct certificate *middle = certificate_for("Middle", NULL);
    const struct certificate *leaf = make_certificate(
        (struct certificate_plan){.subject = "server", .names = "DNS:localhost", .signer = middle});
    const char *own = leaf->pem.chain_pem, *key = leaf->pem.key_pem, *above = middle->pem.chain_pem;
    const char *all = join(own, above, key), *mark = "\xef\xbb\xbf";
    const char *texts[] = {
        all,
        join(key, own, above),
        join(above, key, own),
        with_line_ends(all, "\r\n"),
        with_line_ends(all, "\r"),
        with_line_ends(all, " \n\n\t  "),
        join(join(mark, own, mark), join(above, mark, key), ""),
        join("Bag Attributes\n    localKeyID: 01\nsubject=CN = server\n", all, "the end")};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        check_serves((quern_tls_certificate){.chain_file = save(texts[i])});

    char *unended = join(own, "", "");
    unended[strlen(unended) - 1] = '\0';
    check_serves(
        (quern_tls_certificate){.chain_pem = join(unended, above, ""), .key_file = save(key)});

    char *wide = scratch(2 * TEXT_SIZE);
    size_t size = (size_t)sprintf(wide, "\xff\xfe");
    for (const char *next = all; *next; next++, size += 2)
        wide[size] = *next;
    check_serves((quern_tls_certificate){.chain_file = save_bytes("utf-16.pem", wide, size)});
}

TEST(any_certificate_of_a_ca_file_is_trusted) {
    const char *other = certificate_for("other", "DNS:other")->pem.chain_pem;
    const char *own = localhost_certificate()->pem.chain_pem;
    quern_tls_config config = {.ca_file = save(with_line_ends(join(other, other, own), "\r\n"))};
    check_ends(shake_hands(new_client_context(config), "localhost",
                           new_server_context((quern_tls_config){0})));
}

TEST(an_encrypted_key_needs_its_password) {
    for (int traditional = 0; traditional < 2; traditional++) {
        char *key = encrypted_key(localhost_certificate(), "sesame", traditional);
        defer(free, key);
        quern_tls_certificate certificate = {.chain_pem = localhost_certificate()->pem.chain_pem,
                                             .key_file = save(with_line_ends(key, "\r\n"))};
        check_refused(certificate, QUERN_ECERT, certificate.key_file, "needs a password");
        certificate.password = "barley";
        check_refused(certificate, QUERN_ECERT, certificate.key_file, "does not open");
        certificate.password = "sesame";
        check_serves(certificate);
    }
}

TEST(a_file_that_cannot_be_used_is_named_with_the_cause) {
    const quern_tls_certificate *good = &localhost_certificate()->pem;
    const char *chain = save(good->chain_pem), *key = save(good->key_pem);
    const char *missing = temporary_path("missing"), *empty = save("\n");
    const char *other = save(test_authority()->pem.key_pem);
    char *cut = join(good->chain_pem, good->chain_pem, "");
    cut[strlen(cut) - 100] = '\0';
    const char *damaged = save(cut);
    const char *large = save_bytes("large", scratch(17 * MIB), 17 * MIB);
    const struct {
        const char *chain, *key, *named, *words;
        int status;
    } cases[] = {{missing, key, missing, "no such file", QUERN_ENOENT},
                 {chain, missing, missing, "no such file", QUERN_ENOENT},
                 {empty, key, empty, "no certificate", QUERN_ECERT},
                 {key, chain, key, "no certificate", QUERN_ECERT},
                 {chain, NULL, chain, "no private key", QUERN_ECERT},
                 {damaged, key, damaged, "damaged", QUERN_ECERT},
                 {large, key, large, "too large", QUERN_EFBIG},
                 {chain, other, other, "does not match", QUERN_EKEYMISMATCH}};
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        check_refused(
            (quern_tls_certificate){.chain_file = cases[i].chain, .key_file = cases[i].key},
            cases[i].status, cases[i].named, cases[i].words);
    char text[300];
    int status = try_certificate((quern_tls_certificate){.chain_file = new_folder()}, text);
    assert_true(status == QUERN_EISDIR || status == QUERN_EACCES);
    struct certificate_plan weak = {.subject = "weak", .names = "DNS:weak", .rsa_bits = 1024};
    check_refused(make_certificate(weak)->pem, QUERN_ECERT, "chain_pem", "too small");
}

TEST(damaged_pem_is_read_or_refused_with_a_message) {
    const quern_tls_certificate *good = &localhost_certificate()->pem;
    const char *pieces[] = {"\r", "\n", " ", ":", "-----", "-----BEGIN ", "\xef\xbb\xbf", "=", "A"};
    uint64_t random = random_seed(0);
    for (int round = 0; round < 150; round++) {
        char *text = join(good->chain_pem, good->key_pem, ""), message[300];
        for (size_t edits = 1 + random_below(&random, 3); edits != 0; edits--) {
            char *place = text + random_below(&random, strlen(text) + 1);
            const char *piece = pieces[random_below(&random, COUNT_OF(pieces))];
            const char *rest = place + random_below(&random, strlen(place) / 8 + 1) * (round % 2);
            memmove(place + strlen(piece), rest, strlen(rest) + 1);
            for (; *piece; piece++)
                *place++ = *piece;
        }
        int status = try_certificate((quern_tls_certificate){.chain_pem = text}, message);
        assert_true(status == 0 || status == QUERN_ECERT || status == QUERN_EKEYMISMATCH);
        assert_int_equal(status == 0, *message == '\0');
    }
}
