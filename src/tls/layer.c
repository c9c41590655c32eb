/* TLS as a server's layer: that of a context, or one that makes a context from files. */
#include "tls/context.h"

#include <quern/status.h>

static quern_tls_context *context_of(const quern_stream_layer *layer) {
    return QUERN_CONTAINER_OF(layer, quern_tls_context, layer);
}

int tls_layer_start(quern_op *op, quern_handle *stream, const quern_stream_layer *layer,
                    quern_op_fn *done) {
    return quern_tls_start_server(op, stream, context_of(layer), done);
}

const quern_stream_layer *quern_tls_layer(quern_tls_context *context) {
    return context ? &context->layer : NULL;
}

static int refuse_unopened(quern_op *op, quern_handle *stream, const quern_stream_layer *layer,
                           quern_op_fn *done) {
    (void)op, (void)stream, (void)layer, (void)done;
    return QUERN_EINVAL;
}

static int open_files(const quern_stream_layer *layer, const quern_stream_layer **opened,
                      char *error_text, size_t size) {
    quern_tls_config config = {.certificates =
                                   &QUERN_CONTAINER_OF(layer, quern_tls_files, layer)->certificate,
                               .certificate_count = 1,
                               .error_text_size = size};
    config.error_text = error_text;
    quern_tls_context *context = NULL;
    int status = quern_tls_server_create(&config, &context);
    *opened = quern_tls_layer(context);
    return status;
}

static void close_files(const quern_stream_layer *opened) {
    quern_tls_context_destroy(context_of(opened));
}

const quern_stream_layer *quern_tls_files_layer(quern_tls_files *files, const char *chain,
                                                const char *key) {
    *files = (quern_tls_files){
        .layer = {.start = refuse_unopened, .open = open_files, .close = close_files},
        .certificate = {.chain_file = chain, .key_file = key}};
    return &files->layer;
}
