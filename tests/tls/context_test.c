/* What a context's settings make of a handshake. */
#include "ends.h"

#include <stdio.h>

static const quern_tls_config defaults;

static const quern_tls_info *info(quern_handle *stream) {
    assert_non_null(quern_tls_stream_info(stream));
    return quern_tls_stream_info(stream);
}

static struct ends meet(const struct certificate *certificate, const char *name) {
    return shake_hands(new_client_context(defaults), name,
                       new_server_context(config_with(certificate)));
}

TEST(both_ends_tell_what_was_agreed) {
    struct ends ends = check_ends(meet(localhost_certificate(), "LocalHost."));
    assert_string_equal(info(ends.client)->version, "TLSv1.3");
    assert_string_equal(info(ends.client)->cipher, "TLS_AES_128_GCM_SHA256");
    assert_string_equal(info(ends.client)->peer_subject, "CN=server");
    assert_string_equal(info(ends.client)->protocol, "");
    assert_string_equal(info(ends.server)->server_name, "localhost");
    assert_string_equal(info(ends.server)->peer_subject, "");
    assert_true(SSL_is_server(quern_tls_native(ends.server)));
    quern_handle *plain = new_connection(pool())->stream;
    assert_null(quern_tls_stream_info(plain));
    assert_null(quern_tls_native(plain));
}

TEST(a_bad_certificate_fails_with_its_cause) {
    struct certificate_plan plan = {"server", "DNS:localhost", test_authority(), -5, 0};
    assert_handshakes(meet(make_certificate(plan), "localhost"), QUERN_ECERTEXPIRED,
                      QUERN_ECERTREFUSED);
    plan.first_day = 5;
    assert_status(meet(make_certificate(plan), "localhost").client_status, QUERN_ECERTEXPIRED);
    assert_status(meet(localhost_certificate(), "other.test").client_status, QUERN_ECERTNAME);
    plan = (struct certificate_plan){.subject = "server", .names = "DNS:localhost"};
    assert_status(meet(make_certificate(plan), "localhost").client_status, QUERN_ECERTSIGNER);
    /* It has the trusted root's name, and another key. */
    plan.signer = make_certificate((struct certificate_plan){.subject = "Test root"});
    assert_status(meet(make_certificate(plan), "localhost").client_status, QUERN_ECERTSIGNER);

    quern_tls_context *careless =
        new_client_context((quern_tls_config){.insecure_skip_verification = true});
    check_ends(
        shake_hands(careless, "x.test", new_server_context(config_with(make_certificate(plan)))));
}

TEST(no_spelling_of_a_name_turns_its_check_off) {
    const struct certificate *certificate =
        certificate_for("server", "DNS:www.a.test,DNS:*.b.test,DNS:w*.c.test");
    check_ends(meet(certificate, "x.b.test"));
    const char *invalid[] = {"", ".", ".a.test", "\xc2\xad", "\xff"};
    for (size_t i = 0; i < COUNT_OF(invalid); i++)
        assert_status(meet(certificate, invalid[i]).client_status, QUERN_EINVAL);
    const char *others[] = {"a.test", "b.test", "x.y.b.test", "www.c.test", "server", "*.a.test"};
    for (size_t i = 0; i < COUNT_OF(others); i++)
        assert_status(meet(certificate, others[i]).client_status, QUERN_ECERTNAME);
}

TEST(an_address_is_matched_as_one_and_is_not_sent_as_a_name) {
    const char *addresses[] = {"127.0.0.1", "::1", "[0:0::1]"};
    for (size_t i = 0; i < COUNT_OF(addresses); i++) {
        struct ends ends = check_ends(meet(localhost_certificate(), addresses[i]));
        assert_string_equal(info(ends.server)->server_name, "");
    }
    assert_status(meet(localhost_certificate(), "127.0.0.2").client_status, QUERN_ECERTNAME);
    assert_status(meet(certificate_for("127.0.0.1", "DNS:127.0.0.1"), "127.0.0.1").client_status,
                  QUERN_ECERTNAME);
}

TEST(an_international_name_is_matched_in_punycode) {
    struct ends ends =
        check_ends(meet(certificate_for("server", "DNS:xn--bcher-kva.test"), "BU\xcc\x88"
                                                                             "cher.test"));
    assert_string_equal(info(ends.server)->server_name, "xn--bcher-kva.test");
}

TEST(a_server_picks_its_certificate_by_name) {
    const quern_tls_certificate certificates[] = {
        certificate_for("first", "DNS:first.test,IP:127.0.0.1")->pem,
        certificate_for("wild", "DNS:*.a.test")->pem,
        certificate_for("exact", "DNS:x.a.test")->pem};
    quern_tls_context *client = new_client_context(defaults);
    quern_tls_context *server = new_server_context(
        (quern_tls_config){.certificates = certificates, .certificate_count = 3});
    const char *cases[][2] = {{"first.test", "CN=first"},
                              {"x.a.test", "CN=exact"},
                              {"y.a.test", "CN=wild"},
                              {"127.0.0.1", "CN=first"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct ends ends = check_ends(shake_hands(client, cases[i][0], server));
        assert_string_equal(info(ends.client)->peer_subject, cases[i][1]);
    }
    assert_status(shake_hands(client, "none.test", server).client_status, QUERN_ECERTNAME);
}

static struct ends offer(const char *client, const char *server) {
    return shake_hands(new_client_context((quern_tls_config){.protocols = client}), "localhost",
                       new_server_context((quern_tls_config){.protocols = server}));
}

TEST(the_server_picks_the_protocol) {
    struct ends ends = check_ends(offer("http/1.1, h2", "spdy,h2,http/1.1"));
    assert_string_equal(info(ends.client)->protocol, "h2");
    assert_string_equal(info(ends.server)->protocol, "h2");
    assert_string_equal(info(check_ends(offer(NULL, "h2")).server)->protocol, "");
    assert_string_equal(info(check_ends(offer("h2", NULL)).client)->protocol, "");
    assert_handshakes(offer("h2", "imap"), QUERN_ETLSMISMATCH, QUERN_ETLSMISMATCH);
}

static int limit_to_tls11(struct ssl_ctx_st *native, void *context) {
    (void)context;
    SSL_CTX_set_security_level(native, 0);
    return SSL_CTX_set_cipher_list(native, "ALL") && SSL_CTX_set_min_proto_version(native, 0) &&
                   SSL_CTX_set_max_proto_version(native, TLS1_1_VERSION)
               ? 0
               : QUERN_ETLS;
}

TEST(versions_before_tls_1_2_are_refused) {
    quern_tls_config old = {.configure = limit_to_tls11};
    assert_handshakes(
        shake_hands(new_client_context(old), "localhost", new_server_context(defaults)),
        QUERN_ETLSMISMATCH, QUERN_ETLSMISMATCH);
    assert_handshakes(
        shake_hands(new_client_context(defaults), "localhost", new_server_context(old)),
        QUERN_ETLSMISMATCH, QUERN_ETLSMISMATCH);
}

TEST(a_server_that_trusts_an_authority_requires_a_certificate_from_it) {
    quern_tls_config config = {.ca_pem = test_authority()->pem.chain_pem};
    quern_tls_context *server = new_server_context(config);
    quern_tls_context *known =
        new_client_context(config_with(certificate_for("Zo\xc3\xab", "DNS:z")));
    for (int i = 0; i < 2; i++) {
        struct ends ends = check_ends(shake_hands(known, "localhost", server));
        assert_string_equal(info(ends.server)->peer_subject, "CN=Zo\xc3\xab");
        assert_int_equal(info(ends.server)->resumed, i);
    }

    struct ends ends = shake_hands(new_client_context(defaults), "localhost", server);
    assert_handshakes(ends, QUERN_OK, QUERN_ECERTMISSING);
    assert_completes(start_receive(new_probe(), ends.client, 1), QUERN_ECERTREFUSED);
    quern_tls_context *older = new_client_context((quern_tls_config){.configure = limit_to_tls12});
    assert_handshakes(shake_hands(older, "localhost", server), QUERN_ECERTREFUSED,
                      QUERN_ECERTMISSING);

    config.client_certificate_optional = true;
    server = new_server_context(config);
    check_ends(shake_hands(new_client_context(defaults), "localhost", server));
    quern_tls_context *unknown = new_client_context(config_with(
        make_certificate((struct certificate_plan){.subject = "x", .names = "DNS:x.test"})));
    assert_status(shake_hands(unknown, "localhost", server).server_status, QUERN_ECERTSIGNER);
}

TEST(a_session_is_resumed_only_with_the_name_that_was_checked) {
    for (int older = 0; older < 2; older++) {
        quern_tls_context *server = new_server_context(defaults);
        quern_tls_context *client =
            new_client_context((quern_tls_config){.configure = older ? limit_to_tls12 : NULL});
        for (int i = 0; i < 3; i++) {
            struct ends ends = check_ends(shake_hands(client, "localhost", server));
            assert_int_equal(info(ends.client)->resumed, i > 0);
            assert_string_equal(info(ends.client)->peer_subject, "CN=server");
            assert_string_equal(info(ends.server)->server_name, "localhost");
            assert_completes(start_close(ends.client), QUERN_OK);
        }
        assert_status(shake_hands(client, "other.test", server).client_status, QUERN_ECERTNAME);
    }
}

TEST(an_update_changes_new_connections_and_leaves_open_ones) {
    quern_tls_config config = config_with(localhost_certificate());
    quern_tls_context *client = new_client_context(defaults), *server;
    assert_ok(quern_tls_server_create(&config, &server));
    struct ends before = check_ends(shake_hands(client, "localhost", server));

    config = config_with(certificate_for("renewed", "DNS:localhost"));
    assert_ok(quern_tls_context_update(server, &config));
    config.certificates = &(quern_tls_certificate){.chain_pem = "nothing"};
    assert_status(quern_tls_context_update(server, &config), QUERN_ECERT);
    struct ends after = shake_hands(client, "localhost", server);
    quern_tls_context_destroy(server);
    assert_string_equal(info(check_ends(after).client)->peer_subject, "CN=renewed");
    check_ends(before);
}

TEST(a_config_that_makes_no_sense_is_refused_with_the_reason) {
    const quern_tls_certificate *own = &localhost_certificate()->pem;
    const struct {
        quern_tls_config config;
        bool is_server;
        const char *words;
    } cases[] = {
        {{0}, true, "needs a certificate"},
        {{.certificates = own}, false, "certificate_count"},
        {{.certificates = &(quern_tls_certificate){0}, .certificate_count = 1}, true, "chain_file"},
        {{own, 1, .client_certificate_optional = true}, true, "ca_file"},
        {{.ca_pem = "", .insecure_skip_verification = true}, false, "insecure"},
        {{.protocols = ""}, false, "protocols"},
        {{.protocols = "h2,"}, false, "protocols"},
        {{.protocols = "h2 h3"}, false, "protocols"},
        {{.reserved = {1}}, false, "reserved"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char text[200] = "";
        quern_tls_config config = cases[i].config;
        config.error_text = text;
        config.error_text_size = sizeof text;
        quern_tls_context *context;
        assert_status((cases[i].is_server ? quern_tls_server_create
                                          : quern_tls_client_create)(&config, &context),
                      QUERN_EINVAL);
        assert_non_null(strstr(text, cases[i].words));
    }
}

static void forget_system_trust(void *unused) {
    (void)unused;
    uv_os_unsetenv("SSL_CERT_FILE");
    uv_os_unsetenv("SSL_CERT_DIR");
}

/* On Windows, getenv() sees only what the C library has set. */
static void set_system_trust(const char *pem) {
    static char setting[4 * KIB];
    snprintf(setting, sizeof setting, "SSL_CERT_FILE=%s", save_bytes("all.pem", pem, strlen(pem)));
    uv_os_unsetenv("SSL_CERT_FILE");
    assert_int_equal(putenv(setting), 0);
    assert_int_equal(uv_os_setenv("SSL_CERT_DIR", new_folder()), 0);
    defer(forget_system_trust, NULL);
}

TEST(the_systems_certificates_are_loaded_once_on_the_blocking_pool) {
    set_system_trust(test_authority()->pem.chain_pem);
    quern_runtime *owner = start_runtime((quern_config){.blocking_threads = 1});
    quern_tls_context *server = new_server_context(defaults);
    struct hold *hold = hold_blocking_job(owner);
    struct probe *probe = timed_probe(10 * SOON_NS);
    struct connection *connection = new_connection(pool());
    assert_ok(
        quern_tls_start_client(&probe->op, connection->stream, "localhost", NULL, probe_done));
    assert_completes(probe, QUERN_ETIMEDOUT);
    assert_int_equal(peer_read(connection, &(char){0}, 1), 0);
    release_hold(hold);

    check_ends(shake_hands(NULL, "localhost", server));
    remove_path(getenv("SSL_CERT_FILE"));
    hold_blocking_job(owner);
    check_ends(shake_hands(NULL, "127.0.0.1", server));
    const struct certificate *stranger =
        make_certificate((struct certificate_plan){.subject = "x", .names = "DNS:x"});
    assert_status(
        shake_hands(NULL, "x.test", new_server_context(config_with(stranger))).client_status,
        QUERN_ECERTSIGNER);
}

TEST(a_system_without_trusted_certificates_asks_for_a_file) {
    set_system_trust("\n");
    quern_tls_context *client;
    assert_ok(quern_tls_client_create(NULL, &client));
    int status = shake_hands(client, "localhost", new_server_context(defaults)).client_status;
    quern_tls_context_destroy(client);
    assert_status(status, QUERN_ENOTRUST);
}
