#include "common/tls.h"

#include "common/program.h"

#include <stdlib.h>

static const quern_stream_layer *refuse(const char *program) {
    program_complain(program, "this build has no TLS, which needs OpenSSL 3 (libssl-dev)");
    exit(EXIT_FAILURE);
}

const quern_stream_layer *tls_server_layer(const char *program, struct tls_files files,
                                           const char *protocols) {
    (void)protocols;
    return files.certificate != NULL || files.key != NULL ? refuse(program) : NULL;
}

const quern_stream_layer *tls_client_layer(const char *program, const char *host,
                                           const char *ca_file) {
    (void)host;
    (void)ca_file;
    return refuse(program);
}
