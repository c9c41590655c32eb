#include "ends.h"

struct ends shake_hands(quern_tls_context *client, const char *name, quern_tls_context *server) {
    quern_handle *first, *second;
    assert_ok(quern_stream_pair(pool(), 16 * KIB, &first, &second));
    struct probe *connect = new_probe(), *accept = new_probe();
    const quern_stream_layer *layer = quern_tls_layer(server);
    assert_ok(layer->start(&accept->op, second, layer, probe_done));
    assert_ok(quern_tls_start_client(&connect->op, first, name, client, probe_done));
    int client_status = probe_wait(connect), server_status = probe_wait(accept);
    return (struct ends){connect->op.opened, accept->op.opened, client_status, server_status};
}

static void check_passes(quern_handle *from, quern_handle *to) {
    struct probe *receive = start_receive(new_probe(), to, 100), *send = new_probe();
    assert_ok(quern_send(&send->op, from, pattern_at(0), 50, probe_done));
    assert_transfers(send, 50);
    assert_transfers(receive, 50);
    assert_true(is_pattern(receive->data, 50, 0));
}

struct ends check_ends(struct ends ends) {
    assert_ok(ends.client_status);
    assert_ok(ends.server_status);
    check_passes(ends.client, ends.server);
    check_passes(ends.server, ends.client);
    return ends;
}

const struct certificate *certificate_for(const char *subject, const char *names) {
    return make_certificate(
        (struct certificate_plan){.subject = subject, .names = names, .signer = test_authority()});
}

quern_tls_config config_with(const struct certificate *certificate) {
    return (quern_tls_config){.certificates = &certificate->pem, .certificate_count = 1};
}

const char *save_bytes(const char *name, const void *data, size_t size) {
    const char *path = temporary_path(name);
    BIO *file = BIO_new_file(path, "wb");
    assert_non_null(file);
    assert_int_equal(BIO_write(file, data, (int)size), size);
    BIO_free(file);
    return path;
}

int limit_to_tls12(struct ssl_ctx_st *native, void *context) {
    (void)context;
    return SSL_CTX_set_max_proto_version(native, TLS1_2_VERSION) ? 0 : QUERN_ETLS;
}
