/* chat_server PORT IDLE_SECONDS CHAIN KEY: sends each line from a TLS client to all the others.
 * Nobody waits for a reader, so one that falls too far behind the senders is reset. */
#include <quern.h>
#include <quern/tls.h>
#include <stdio.h>
#include <stdlib.h>

#define MOST_BEHIND ((size_t)1 << 20) /* Bytes, beyond those that the OS holds. */

/* All clients share one strand, so this list needs no lock. */
static struct member {
    quern_handle *stream;
    struct member *next;
    int status; /* Of the send that failed. */
} * members;
static uint64_t idle_ns;

static void tell(struct member *to, const char *line, size_t size) {
    if (to->status == 0)
        to->status = quern_try_send_buffered(to->stream, line, size, MOST_BEHIND);
    if (to->status < 0)
        quern_cancel_all(to->stream); /* Wakes its fiber, if that is waiting for a line. */
}

static int chat(quern_handle *client, void *server_scope) {
    struct member self = {.stream = client, .next = members};
    members = &self;
    tell(&self, "welcome\n", 8);
    char line[1024];
    quern_op op = {0};
    while (self.status == 0) {
        quern_op_set_scope(&op, server_scope); /* A signal ends the wait at once. */
        quern_op_set_timeout(&op, idle_ns);    /* idle_timeout_ns would count what it hears. */
        if (QUERN_AWAIT(quern_receive_until, &op, client, "\n", line, sizeof line) < 0 || !op.bytes)
            break;
        for (struct member *to = members; to; to = to->next)
            if (to != &self)
                tell(to, line, op.bytes);
    }
    struct member **link = &members;
    while (*link != &self)
        link = &(*link)->next;
    *link = self.next;
    if (op.status < 0 && op.status != QUERN_ECANCELED && op.status != QUERN_ETIMEDOUT)
        return op.status;
    tell(&self, "goodbye\n", 8);
    return self.status; /* After 0 the server sends what is queued. After an error it resets. */
}

static int serve(void *config) {
    quern_server_config *server = config;
    server->context = quern_current_scope();
    quern_executor *strand;
    int status = quern_strand_create(quern_current_executor(), &strand);
    if (status < 0)
        return status;
    quern_op op = {0};
    status = QUERN_AWAIT(quern_serve, &op, strand, server);
    quern_executor_release(strand);
    return status;
}

static void announce(const quern_address *address, void *context) {
    (void)context;
    char text[QUERN_ADDRESS_TEXT_SIZE];
    fprintf(stderr, "listening on %s\n", quern_address_format(address, text));
}

static int parse(const char *text, long most) {
    char *rest;
    long number = strtol(text, &rest, 10);
    return rest == text || *rest || number < 0 || number > most ? -1 : (int)number;
}

int main(int argc, char **argv) {
    if (argc != 5 || parse(argv[1], 65535) < 0 || parse(argv[2], 86400) < 1) {
        fputs("chat_server: give a port, 1 to 86400 idle seconds, a chain and a key\n", stderr);
        return 2;
    }
    idle_ns = (uint64_t)parse(argv[2], 86400) * QUERN_SECOND;
    char cause[512] = "";
    quern_server_config config = {.serve = chat,
                                  .port = parse(argv[1], 65535),
                                  .layer = QUERN_TLS_FILES(argv[3], argv[4]),
                                  .on_listen = announce,
                                  .error_text = cause,
                                  .error_text_size = sizeof cause};
    int status = quern_main(NULL, serve, &config);
    if (status < 0)
        fprintf(stderr, "chat_server: %s\n", cause[0] ? cause : quern_strerror(status));
    return status < 0;
}
