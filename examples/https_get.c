/* https_get URL [--ca FILE]: prints the body of a page, or exits with 1 and the cause.
 *
 * It asks in HTTP/1.0, so the body is not chunked: it has the stated length, or ends with the
 * stream. TLS tells a true end from a connection that was cut. */
#include <quern.h>
#include <quern/tls.h>

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static quern_tls_context *tls;
static char host[256], request[8192], problem[512];
static long port = 443;

static int fail(const char *text) {
    snprintf(problem, sizeof problem, "%.*s", (int)strcspn(text, "\r\n"), text);
    return QUERN_EINVAL;
}

/* Prints the body. What it awaits is cancelled by Ctrl+C. */
static int get(void *unused) {
    (void)unused;
    static char data[65536];
    quern_op op = {0};
    if (QUERN_AWAIT(quern_tls_connect, &op, quern_current_executor(), host, port, tls) < 0)
        return op.status;
    quern_handle *stream = op.opened; /* The end of quern_main() closes it. */
    quern_set_option(stream, QUERN_OPTION_PROGRESS_TIMEOUT_NS, 30 * QUERN_SECOND);
    if (QUERN_AWAIT(quern_send, &op, stream, request, strlen(request)) < 0)
        return op.status;
    size_t size = 0;
    char *body;
    for (; !(body = strstr(data, "\r\n\r\n")); size += op.bytes)
        if (QUERN_AWAIT(quern_receive, &op, stream, data + size, sizeof data - 1 - size) < 0 ||
            !op.bytes)
            return op.status < 0 ? op.status : fail("the reply's head is cut short, or too long");
    if (strncmp(data, "HTTP/1.", 7) != 0 || strncmp(data + 8, " 2", 2) != 0)
        return fail(data);
    for (char *letter = data; letter < body; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    body[2] = '\0';
    if (strstr(data, "\ntransfer-encoding:"))
        return fail("the reply has a transfer encoding, which HTTP/1.0 forbids");
    const char *length = strstr(data, "\ncontent-length:");
    uint64_t left = length ? strtoull(length + 16, NULL, 10) : UINT64_MAX;
    for (body += 4, size -= (size_t)(body - data);; body = data, size = op.bytes) {
        size = size < left ? size : (size_t)left;
        if (fwrite(body, 1, size, stdout) != size || fflush(stdout) != 0)
            return fail("cannot write to standard output");
        if ((left -= size) == 0 || QUERN_AWAIT(quern_receive, &op, stream, data, sizeof data) < 0)
            return op.status;
        if (op.bytes == 0)
            return length ? fail("the body is truncated: it is shorter than its Content-Length")
                          : 0;
    }
}

static int parse(const char *url) {
    const char *usage = "usage: https_get https://HOST[:PORT][/PATH] [--ca FILE]";
    int end = 0, digits = 0;
    if (sscanf(url, "https://[%255[0-9a-fA-F:.]]%n", host, &end) != 1 &&
        sscanf(url, "https://%255[^]:/?#@ \r\n[]%n", host, &end) != 1)
        return fail(usage);
    if (url[end] == ':' && (digits = (int)strspn(url + end + 1, "0123456789")) != 0)
        port = strtol(url + end + 1, NULL, 10), end += 1 + digits;
    if (end == 0 || !strchr("/?#", url[end]) || port > 65535 || strlen(url) > sizeof request / 4)
        return fail(usage);
    char *next = request + sprintf(request, url[end] == '/' ? "GET " : "GET /");
    for (const unsigned char *letter = (const void *)(url + end); *letter && *letter != '#';
         letter++)
        next += sprintf(next, isgraph(*letter) ? "%c" : "%%%02X", *letter);
    sprintf(next, " HTTP/1.0\r\nHost: %.*s\r\n\r\n", end - 8, url + 8);
    return 0;
}

int main(int argc, char **argv) {
    bool has_ca = argc == 4 && strcmp(argv[2], "--ca") == 0;
    quern_tls_config config = {.ca_file = has_ca ? argv[3] : NULL,
                               .error_text = problem,
                               .error_text_size = sizeof problem};
    int status = parse(argc == 2 || has_ca ? argv[1] : "");
    if (status == 0 && (status = quern_tls_client_create(&config, &tls)) == 0)
        status = quern_main(NULL, get, NULL);
    quern_tls_context_destroy(tls);
    if (status < 0)
        fprintf(stderr, "https_get: %s\n", *problem ? problem : quern_strerror(status));
    return status < 0;
}
