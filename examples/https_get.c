/* https_get URL [--ca FILE]: prints the body of a page, or exits with 1 and the cause. It asks in
 * HTTP/1.0, so the body is not chunked: it has the stated length, or ends with the stream. */
#include <quern.h>
#include <quern/tls.h>

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static char host[256], data[65536], cause[512];
static long port = 443;

static int fail(const char *text) {
    snprintf(cause, sizeof cause, "%.*s", (int)strcspn(text, "\r\n"), text);
    return QUERN_EINVAL;
}

static int get(void *tls) {
    quern_op op = {0};
    if (QUERN_AWAIT(quern_tls_connect, &op, quern_current_executor(), host, port, tls) < 0)
        return op.status;
    quern_handle *stream = op.opened; /* The end of quern_main() closes it. */
    quern_set_option(stream, QUERN_OPTION_PROGRESS_TIMEOUT_NS, 30 * QUERN_SECOND);
    if (QUERN_AWAIT(quern_send, &op, stream, data, strlen(data)) < 0 ||
        QUERN_AWAIT(quern_receive_until, &op, stream, "\r\n\r\n", data, sizeof data - 1) < 0)
        return op.status;
    data[op.bytes] = '\0';
    if (op.bytes < 12 || strncmp(data, "HTTP/1.", 7) != 0 || strncmp(data + 8, " 2", 2) != 0)
        return fail(isgraph((unsigned char)*data) ? data : "the reply has no status line");
    for (char *letter = data; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    char *length = strstr(data, "\ncontent-length:"), *end = length;
    long long left = length ? strtoll(length + 16, &end, 10) : INT64_MAX;
    if (left < 0 || (length && (end == length + 16 || !strchr(" \t\r", *end))) ||
        strstr(data, "\ntransfer-encoding:"))
        return fail("the reply has a bad length, or a transfer encoding");
    for (; left > 0 && op.bytes > 0; left -= (long long)op.bytes) {
        size_t size = left < (long long)sizeof data ? (size_t)left : sizeof data;
        if (QUERN_AWAIT(quern_receive, &op, stream, data, size) < 0)
            return op.status;
        if (fwrite(data, 1, op.bytes, stdout) != op.bytes || fflush(stdout) != 0)
            return fail("cannot write to standard output");
    }
    return length && left > 0 ? fail("the body is truncated") : 0;
}

/* Sets the host and the port, and leaves the request in `data`. */
static int parse(char *url) {
    int host_end = 0;
    if (sscanf(url, "https://[%255[0-9a-fA-F:.]]%n", host, &host_end) != 1)
        (void)sscanf(url, "https://%255[^]:/?#@ \r\n[]%n", host, &host_end);
    char *path = url + host_end;
    if (*path == ':' && isdigit((unsigned char)path[1]))
        port = strtol(path + 1, &path, 10);
    if (host_end == 0 || !strchr("/?#", *path) || port > 65535 || strlen(url) > sizeof data / 4)
        return fail("usage: https_get https://HOST[:PORT][/PATH] [--ca FILE]");
    char *next = data + sprintf(data, *path == '/' ? "GET " : "GET /");
    for (const unsigned char *letter = (void *)path; *letter && *letter != '#'; letter++)
        next += sprintf(next, isgraph(*letter) ? "%c" : "%%%02X", *letter);
    sprintf(next, " HTTP/1.0\r\nHost: %.*s\r\n\r\n", (int)(path - url) - 8, url + 8);
    return 0;
}

int main(int argc, char **argv) {
    quern_tls_config config = {.error_text = cause, .error_text_size = sizeof cause};
    config.ca_file = argc == 4 && strcmp(argv[2], "--ca") == 0 ? argv[3] : NULL;
    quern_tls_context *tls = NULL;
    int status = parse(argc == 2 || config.ca_file ? argv[1] : (char[]){""});
    if (status == 0 && (status = quern_tls_client_create(&config, &tls)) == 0)
        status = quern_main(NULL, get, tls);
    quern_tls_context_destroy(tls);
    if (status < 0)
        fprintf(stderr, "https_get: %s\n", *cause ? cause : quern_strerror(status));
    return status < 0;
}
