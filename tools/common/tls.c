#include "common/tls.h"

#include "common/program.h"

#include <quern/tls.h>
#include <stdlib.h>

static quern_tls_context *context;
static const char *server_name;

static void create_or_exit(const char *program, quern_tls_config config,
                           int (*create)(const quern_tls_config *, quern_tls_context **)) {
    char cause[8 * 1024] = "";
    config.error_text = cause;
    config.error_text_size = sizeof cause;
    int status = create(&config, &context);
    if (status < 0) {
        program_complain(program, "%s", *cause != '\0' ? cause : quern_strerror(status));
        exit(EXIT_FAILURE);
    }
}

const quern_stream_layer *tls_server_layer(const char *program, struct tls_files files,
                                           const char *protocols) {
    if (files.certificate == NULL && files.key != NULL) {
        program_complain(program, "--key needs --cert");
        exit(2);
    }
    if (files.certificate == NULL)
        return NULL;
    quern_tls_certificate certificate = {.chain_file = files.certificate, .key_file = files.key};
    quern_tls_config config = {
        .certificates = &certificate, .certificate_count = 1, .protocols = protocols};
    create_or_exit(program, config, quern_tls_server_create);
    return quern_tls_layer(context);
}

static int start_client(quern_op *op, quern_handle *stream, const quern_stream_layer *layer,
                        quern_op_fn *done) {
    (void)layer;
    return quern_tls_start_client(op, stream, server_name, context, done);
}

const quern_stream_layer *tls_client_layer(const char *program, const char *host,
                                           const char *ca_file) {
    static const quern_stream_layer layer = {.start = start_client};
    quern_tls_config config = {.ca_file = ca_file, .handshake_timeout_ns = QUERN_FOREVER};
    create_or_exit(program, config, quern_tls_client_create);
    server_name = host;
    return &layer;
}
