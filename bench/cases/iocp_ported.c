/* iocp-ported: examples/iocp_server.c on the Win32 layer, against libuv's echo server and against
 * the same source under Wine. Each has one core.
 *
 * Wine's server process shares that core, unless it was already running. Its CPU time is not the
 * program's, so Wine gets no CPU figures. */
#include "echo.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static uint16_t read_port(int output, const char *program) {
    static const char prefix[] = "listening on 127.0.0.1:";
    char line[128];
    FILE *stream = fdopen(output, "r");
    if (!stream || !fgets(line, sizeof line, stream) || strncmp(line, prefix, strlen(prefix)) != 0)
        bench_fail("%s did not begin to listen", program);
    return (uint16_t)strtoul(line + strlen(prefix), NULL, 10);
}

static void measure(char *const *words, const bench_trial *trial, double *values) {
    int ends[2];
    bench_check_os(pipe2(ends, O_CLOEXEC), "pipe2");
    bench_server server = {.process = bench_fork()};
    if (server.process == 0) {
        bench_pin(BENCH_SERVER_CORE);
        bench_check_os(dup2(ends[1], STDOUT_FILENO), "dup2");
        bench_check_os(trial->backend ? setenv("QUERN_BACKEND", trial->backend, 1) : 0, "setenv");
        bench_check_os(execv(words[0], words), words[0]);
    }
    close(ends[1]);
    server.address = (struct sockaddr_in){.sin_family = AF_INET,
                                          .sin_port = htons(read_port(ends[0], words[0])),
                                          .sin_addr = {htonl(INADDR_LOOPBACK)}};
    bench_pin(BENCH_LOAD_CORE);
    echo_measure(server, (size_t)trial->parameter, 1, values);
}

static void with_layer(const bench_trial *trial, double *values) {
    measure((char *[]){IOCP_SERVER_PATH, "0", NULL}, trial, values);
}

static void with_wine(const bench_trial *trial, double *values) {
    if (access(IOCP_SERVER_EXE_PATH, R_OK) != 0)
        bench_fail("the server was not built for Windows, which takes MinGW: use scripts/bench");
    measure((char *[]){WINE_SCRIPT_PATH, IOCP_SERVER_EXE_PATH, "0", NULL}, trial, values);
    values[1] = values[2] = NAN;
}

static void with_libuv(const bench_trial *trial, double *values) {
    echo_measure(bench_server_start(echo_serve_libuv, trial), (size_t)trial->parameter, 1, values);
}

static const bench_variant variants[] = {
    {.name = "main",
     .parameter = 64,
     .quern = with_layer,
     .peer = with_libuv,
     .peer_name = "libuv",
     .target = 0.95},
    {.name = "wine", .parameter = 64, .quern = with_layer, .peer = with_wine, .peer_name = "Wine"},
};

static const bench_case iocp_ported = {
    .name = "iocp-ported",
    .summary = "an unchanged Win32 IOCP echo server on one core: 64 B ping-pong, 64 connections",
    .per_backend = true,
    .rounds = 3,
    .metrics = {{.name = "rate", .unit = "requests/s", .better = BENCH_HIGHER},
                {.name = "cpu", .unit = "ns/request"},
                {.name = "busy", .unit = "%", .better = BENCH_NEITHER}},
    .variants = variants,
    .variant_count = BENCH_COUNT(variants),
};
BENCH_REGISTER(iocp_ported)
