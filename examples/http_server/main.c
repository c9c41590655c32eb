/* A static-file HTTP/1.1 server. Read connection.c next. */
#include "cache.h"
#include "connection.h"
#include "reply.h"
#include "request.h"

#include "common/flags.h"
#include "common/program.h"
#include "common/tls.h"

#include <stdlib.h>

static struct site site;

static bool serve(quern_handle *client) {
    return connection_start(&site, client);
}

int main(int argc, char **argv) {
    uint64_t port = 0;
    uint64_t workers = 0;
    double idle_seconds = 60;
    double header_seconds = 10;
    const char *host = NULL;
    struct tls_files files = {0};
    quern_config config = {0};
    const struct flag flags[] = {
        {"--root", "DIR", "the folder to serve", .required = true, .text = &site.root},
        {"--port", "N", "the port to listen on; 0 picks a free one", .required = true,
         .whole = &port, .most = UINT16_MAX},
        {"--host", "ADDR", "the address to listen on (default: 127.0.0.1)", .text = &host},
        {"--workers", "N", "how many threads serve (default: one for each CPU)", .whole = &workers,
         .least = 1, .most = 1024},
        {"--backend", "NAME", "the I/O backend (default: QUERN_BACKEND, or the best that works)",
         .text = &config.backend},
        {"--idle-time", "S", "drop a client that neither sends nor reads this long (default: 60)",
         .number = &idle_seconds, .least = 0.001, .most = 86400},
        {"--header-time", "S", "how long a request may take to arrive (default: 10)",
         .number = &header_seconds, .least = 0.001, .most = 86400},
        TLS_FLAGS(files),
        {0}};
    flags_parse("http_server", "Serves the files in a folder over HTTP, until SIGINT or SIGTERM.",
                flags, argc, argv);
    program_use_layer(tls_server_layer("http_server", files, "http/1.1,http/1.0"));
    config.workers = (uint32_t)workers;
    site.idle_ns = (uint64_t)(idle_seconds * QUERN_SECOND);
    site.header_ns = (uint64_t)(header_seconds * QUERN_SECOND);

    const char *problem = document_check_root(site.root);
    if (problem != NULL) {
        program_complain("http_server", "cannot serve '%s': %s", site.root, problem);
        return EXIT_FAILURE;
    }
    request_set_up();
    quern_runtime *runtime = program_start("http_server", &config);
    if (reply_set_up() && cache_start(runtime)) {
        program_serve(host, (uint16_t)port, serve);
        quern_runtime_wait(runtime);
        cache_stop();
    } else {
        program_fail("cannot start: out of memory");
    }
    return program_finish();
}
