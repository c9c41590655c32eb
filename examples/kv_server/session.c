#include "session.h"

#include "channels.h"
#include "commands.h"
#include "lists.h"

enum {
    /* After this much input, a client waits for the log before it adds more to it. */
    TURN_BYTES = 256 << 10,
    LOOKAHEAD_BYTES = 2048,
    LOOKAHEAD_KEYS = 16
};

/* Prefetches the keys of the next few requests of a pipeline. Returns how much input they take. */
static size_t look_ahead(struct server *server, struct text input) {
    struct request *request = &server->lookahead;
    uint64_t hashes[LOOKAHEAD_KEYS];
    size_t size = input.size < LOOKAHEAD_BYTES ? input.size : LOOKAHEAD_BYTES, used = 0, count = 0;
    while (count < LOOKAHEAD_KEYS &&
           request_parse(request, (struct text){input.data + used, size - used}) ==
               REQUEST_COMPLETE) {
        if (request->count > 1)
            hashes[count++] = hash_text(&server->store.hash_key, request_argument(request, 1));
        used += request->size;
        request_reset(request);
    }
    request_reset(request);
    table_prefetch(&server->store.entries, hashes, count);
    return used;
}

/* Runs requests until their replies must be sent. Returns how much input they took. */
static size_t run_requests(struct client *client, struct text input) {
    struct request *request = &client->request;
    size_t used = 0, seen = 0;
    while (used < TURN_BYTES && !client->is_closing && !lists_block(client) &&
           !replies_are_full(&client->replies)) {
        enum parsing result =
            request_parse(request, (struct text){input.data + used, input.size - used});
        if (result == REQUEST_INCOMPLETE)
            break;
        if (result == REQUEST_INVALID) {
            reply_error(&client->replies, request->error);
            client->is_closing = true;
        } else if (request->count != 0 && !command_run(client)) {
            request_reset(request);
            break;
        }
        client->unanswered += request->count != 0 || client->is_closing;
        used += request->size;
        request_reset(request);
        if (used >= seen && used < input.size)
            seen = used +
                   look_ahead(client->server, (struct text){input.data + used, input.size - used});
    }
    return used;
}

static int converse(struct client *client) {
    quern_op op = {0};
    int status = 0;
    while (status == 0 && !client->is_closing && !client->is_dropped) {
        quern_slice input = {0};
        /* In this scope, a client that is between requests does not delay a shutdown. */
        quern_op_set_scope(&op, client->server->serving);
        QUERN_AWAIT(quern_peek, &op, client->stream, client->request.awaited + 1, &input);
        if (op.bytes == 0 || client->is_dropped)
            return op.status;
        size_t used = run_requests(client, (struct text){input.data, input.size});
        client->buffered = input.size - used;
        status = quern_skip(client->stream, used);
        if (status == 0)
            status = lists_block(client) ? lists_wait(client) : client_flush(client);
    }
    return status;
}

int session_run(quern_handle *stream, void *server) {
    struct client client = {.server = server, .stream = stream};
    int status = converse(&client);
    channels_leave(&client);
    lists_leave(&client);
    quern_event_destroy(client.list_ready);
    request_free(&client.request);
    replies_clear(&client.replies, 0);
    if (client.is_dropped)
        return QUERN_ENOBUFS;
    /* After these, the replies that are queued should still go out. */
    return status == QUERN_EEOF || status == QUERN_ECANCELED ? 0 : status;
}
