/* A connection does one thing at a time: it receives, loads a document, or sends. Each callback
 * notes its result and calls advance(), which starts the next thing.
 *
 * The replies to pipelined requests gather in one buffer and leave in one send. Nothing is received
 * meanwhile, so a client that does not read cannot make the server hold more. */
#include "connection.h"

#include "cache.h"
#include "reply.h"
#include "request.h"

#include <stdlib.h>
#include <string.h>

/* Closing with bytes unread would reset the connection, and could destroy the last reply. */
#define LINGER_NS (2 * QUERN_SECOND)
/* It must fit a size_t. */
#define LARGEST_SEND (UINT64_C(1) << 30)
/* Without this the kernel queues megabytes for each client, and sends them as it handles
 * acknowledgements, on whichever CPU those arrive. */
#define UNSENT_LIMIT 65536

struct connection {
    quern_op op;
    quern_handle *socket;
    const struct site *site;
    quern_buffer *input;   /* NULL once it is all parsed. */
    size_t parsed;         /* How much of it is. */
    uint64_t deadline_ns;  /* For the request that has begun to arrive, or 0. */
    struct document *body; /* A large one, which follows the output. */
    uint64_t body_sent;    /* How much of it has gone. */
    bool mid_request;      /* Bytes have come since the last whole request. */
    bool ending;           /* No further request is answered. */
    struct request request;
    struct output output;
};

static void advance(struct connection *connection);

static void on_closed(quern_op *op) {
    struct connection *connection = op->context;
    quern_buffer_release(connection->input);
    document_release(connection->body);
    free(connection);
}

static void refuse(struct connection *connection, enum http_status status) {
    connection->request.keep_alive = false;
    connection->ending = true;
    reply_with_status(&connection->output, &connection->request, status);
}

static void on_received(quern_op *op) {
    struct connection *connection = op->context;
    connection->input = op->buffer;
    connection->parsed = 0;
    if (op->status == QUERN_ETIMEDOUT && connection->request.begun) {
        refuse(connection, HTTP_STATUS_REQUEST_TIMEOUT);
    } else if (op->buffer == NULL) {
        quern_close(op, connection->socket, on_closed);
        return;
    }
    advance(connection);
}

static void on_sent(quern_op *op) {
    struct connection *connection = op->context;
    connection->output.size = 0;
    if (op->status < 0)
        quern_close_abortively(op, connection->socket, on_closed);
    else
        advance(connection);
}

static void on_body_sent(quern_op *op) {
    struct connection *connection = op->context;
    connection->body_sent += op->bytes;
    if (connection->body_sent == connection->body->size) {
        document_release(connection->body);
        connection->body = NULL;
    }
    on_sent(op);
}

static void send_body(struct connection *connection) {
    uint64_t left = connection->body->size - connection->body_sent;
    quern_send_file(&connection->op, connection->socket, connection->body->file,
                    connection->body_sent, (size_t)(left < LARGEST_SEND ? left : LARGEST_SEND),
                    on_body_sent);
}

/* Takes over the reference to `document`. */
static void answer(struct connection *connection, struct document *document) {
    reply_with_document(&connection->output, &connection->request, document);
    if (document->file != NULL && !connection->request.head_only) {
        connection->body = document;
        connection->body_sent = 0;
    } else {
        document_release(document);
    }
}

static void on_loaded(void *context, int status, struct document *document) {
    struct connection *connection = context;
    if (status == 0) {
        cache_add(document);
        answer(connection, document);
    } else {
        reply_with_error(&connection->output, &connection->request, status);
    }
    advance(connection);
}

/* Parses up to one request, and answers it. False if on_loaded() has been left to do that. */
static bool take_request(struct connection *connection) {
    struct request *request = &connection->request;
    const char *data = quern_buffer_data(connection->input);
    size_t size = quern_buffer_size(connection->input);
    connection->parsed +=
        request_parse(request, data + connection->parsed, size - connection->parsed);
    if (connection->parsed == size) {
        quern_buffer_release(connection->input);
        connection->input = NULL;
    }
    connection->mid_request = request->verdict == 0;
    if (connection->mid_request)
        return true;

    connection->deadline_ns = 0;
    if (request->verdict != HTTP_STATUS_OK) {
        refuse(connection, request->verdict);
        return true;
    }
    connection->ending = !request->keep_alive;
    struct document *document = cache_find(request->target);
    if (document != NULL)
        answer(connection, document);
    else if (document_load(quern_handle_executor(connection->socket), connection->site->root,
                           request->target, on_loaded, connection))
        return false;
    else
        refuse(connection, HTTP_STATUS_SERVICE_UNAVAILABLE);
    return true;
}

/* The deadline is absolute, so a request cannot be kept alive by trickling it. */
static void receive(struct connection *connection) {
    if (connection->mid_request && connection->deadline_ns == 0)
        connection->deadline_ns = quern_now() + connection->site->header_ns;
    if (connection->deadline_ns != 0)
        quern_op_set_deadline(&connection->op, connection->deadline_ns);
    quern_receive_pooled(&connection->op, connection->socket, on_received);
}

static void advance(struct connection *connection) {
    struct output *output = &connection->output;
    while (connection->input != NULL && connection->body == NULL && !connection->ending &&
           reply_fits(output)) {
        if (!take_request(connection))
            return;
    }
    if (output->size > 0)
        quern_send(&connection->op, connection->socket, output->data, output->size, on_sent);
    else if (connection->body != NULL)
        send_body(connection);
    else if (connection->ending)
        quern_close_gracefully(&connection->op, connection->socket, LINGER_NS, on_closed);
    else
        receive(connection);
}

bool connection_start(const struct site *site, quern_handle *socket) {
    /* This one option covers both an idle client and one that has stopped reading. */
    if (quern_set_option(socket, QUERN_OPTION_PROGRESS_TIMEOUT_NS, site->idle_ns) < 0)
        return false;
    quern_set_option(socket, QUERN_OPTION_UNSENT_LIMIT, UNSENT_LIMIT); /* Not every OS has it. */
    /* The buffers are not cleared, so their pages cost nothing until they are used. */
    struct connection *connection = malloc(sizeof *connection);
    if (connection == NULL)
        return false;
    memset(connection, 0, offsetof(struct connection, request));
    connection->op.context = connection;
    connection->socket = socket;
    connection->site = site;
    connection->output.size = 0;
    request_init(&connection->request);
    receive(connection);
    return true;
}
