/* kv_server: a durable key-value server that speaks Redis's protocol, with a fiber for each client.
 *
 * Begin with session.c, which is that fiber, and log.c, which commits the clients' writes together.
 * This file has all that needs the real OS, so the rest runs in the simulator as it is. */
#include "server.h"

#include "common/descriptors.h"
#include "common/flags.h"
#include "common/program.h"
#include "common/tls.h"

#include <stdarg.h>
#include <stdio.h>
#include <uv.h>

#define NAME "kv_server"

static int64_t now_ms(void) {
    uv_timeval64_t now;
    uv_gettimeofday(&now);
    return now.tv_sec * 1000 + now.tv_usec / 1000;
}

static void report(const char *format, ...) {
    char line[9 * 1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    program_complain(NAME, "%s", line);
}

static bool announce(quern_runtime *runtime, const quern_address *address) {
    return program_announce(runtime, address) ||
           program_complain(NAME, "cannot write to standard output: %s", strerror(errno));
}

int main(int argc, char **argv) {
    struct options options = {
        .log_slack_bytes = 4 << 20, .now_ms = now_ms, .on_listen = announce, .report = report};
    char cause[256] = "";
    quern_config config = {.error_text = cause, .error_text_size = sizeof cause};
    struct tls_files files = {0};
    uint64_t port = 0;
    bool no_log = false;
    const struct flag flags[] = {
        {"--port", "N", "the port to listen on; 0 picks a free one", .required = true,
         .whole = &port, .most = UINT16_MAX},
        {"--dir", "DIR", "the folder of the log, which is made if it is missing", .once = true,
         .text = &options.directory},
        {"--no-log", NULL, "keep the data in memory only, and leave DIR alone", .on = &no_log},
        {"--host", "ADDR", "the numeric address to listen on (default: 127.0.0.1)",
         .text = &options.host},
        {"--backend", "NAME", "the I/O backend (default: QUERN_BACKEND, or the best that works)",
         .text = &config.backend},
        TLS_FLAGS(files),
        {0}};
    flags_parse(NAME,
                "Serves keys, lists and channels in Redis's protocol, until SIGINT or SIGTERM.",
                flags, argc, argv);
    if (!options.directory && !no_log) {
        report("give --dir, or --no-log to keep nothing");
        return 2;
    }
    options.directory = no_log ? NULL : options.directory;
    options.port = (uint16_t)port;
    options.layer = tls_server_layer(NAME, files, NULL);
    descriptors_raise_limit();

    int status = uv_random(NULL, NULL, &options.hash_key, sizeof options.hash_key, 0, NULL);
    if (status < 0)
        report("cannot get random bytes: %s", uv_strerror(status));
    else if ((status = quern_main(&config, server_main, &options)) < 0)
        report("cannot start: %s", *cause != '\0' ? cause : quern_strerror(status));
    return status == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
