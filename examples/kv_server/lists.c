#include "lists.h"

#include "keys.h"

#define LONGEST_TIMEOUT_SECONDS 1e9

static struct entry *find_list(struct server *server, struct text key) {
    struct entry *entry = store_find(&server->store, key);
    return entry && entry_is_list(entry) ? entry : NULL;
}

static void wake_first_waiter(struct server *server, struct text key) {
    struct member *first = queues_first(&server->list_waiters, key);
    if (first)
        quern_event_notify(first->client->list_ready);
}

void lists_push(struct client *client) {
    struct server *server = client->server;
    struct text key = client_argument(client, 1);
    struct entry *entry = store_find(&server->store, key);
    if (entry && !entry_is_list(entry)) {
        reply_error(&client->replies, WRONG_TYPE);
        return;
    }
    reply_integer(&client->replies,
                  (int64_t)((entry ? entry->length : 0) + client->request.count - 2));
    for (size_t i = 2; i < client->request.count; i++)
        store_change(&server->store, CHANGE_PUSH_BACK, key, client_argument(client, i));
    wake_first_waiter(server, key);
}

static void pop_into_reply(struct client *client, struct entry *list) {
    reply_raw(&client->replies, "*2\r\n");
    reply_text(&client->replies, list->item.name);
    reply_value(&client->replies, list->first);
    store_change(&client->server->store, CHANGE_POP_FRONT, list->item.name, text_of(""));
}

static bool read_timeout(struct text text, double *seconds) {
    char copy[32] = "", *end;
    if (text.size == 0 || text.size >= sizeof copy)
        return false;
    *seconds = strtod(memcpy(copy, text.data, text.size), &end);
    return end == copy + text.size && *seconds >= 0 && *seconds <= LONGEST_TIMEOUT_SECONDS;
}

void lists_pop(struct client *client) {
    struct server *server = client->server;
    size_t last = client->request.count - 1;
    double seconds;
    if (!read_timeout(client_argument(client, last), &seconds)) {
        reply_error(&client->replies, "ERR timeout is not a float or out of range");
        return;
    }
    for (size_t i = 1; i < last; i++) {
        struct text key = client_argument(client, i);
        struct entry *entry = store_find(&server->store, key);
        if (entry && !entry_is_list(entry)) {
            reply_error(&client->replies, WRONG_TYPE);
            return;
        }
        if (entry && !queues_first(&server->list_waiters, key)) {
            pop_into_reply(client, entry);
            return;
        }
    }
    if (!client->list_ready &&
        quern_event_create(quern_executor_runtime(server->strand), &client->list_ready) < 0) {
        reply_error(&client->replies, "ERR out of memory");
        return;
    }
    client->deadline_ns = seconds > 0 ? quern_now() + (uint64_t)(seconds * 1e9) : QUERN_FOREVER;
    for (size_t i = 1; i < last; i++)
        queues_join(&server->list_waiters, client_argument(client, i), &client->awaited_lists,
                    client);
}

void lists_leave(struct client *client) {
    struct server *server = client->server;
    for (struct member *own; (own = client->awaited_lists.all.first);) {
        struct member *next = own->next[IN_QUEUE];
        if (next && !own->previous[IN_QUEUE] && find_list(server, own->item.name))
            quern_event_notify(next->client->list_ready);
        queues_leave(&server->list_waiters, own->item.name, &client->awaited_lists);
    }
}

/* A list whose turn is this client's, or NULL. */
static struct entry *find_ready_list(struct client *client) {
    struct entry *list = NULL;
    for (struct member *own = client->awaited_lists.all.first; own && !list;
         own = own->next[OF_CLIENT])
        list = own->previous[IN_QUEUE] ? NULL : find_list(client->server, own->item.name);
    return list;
}

/* Ends `op`, which was started with `ticket`. Returns why the client is gone, or else its status.
 */
static int await_unless_gone(struct client *client, quern_op *op, quern_ticket ticket) {
    int status = client_read_ahead(client, op);
    quern_cancel(ticket);
    quern_await(op);
    return status < 0 ? status : op->status;
}

/* Pops, and puts the element back if the client leaves before it can be sent. */
static int deliver(struct client *client, struct entry *list) {
    struct server *server = client->server;
    struct value *key = value_create(list->item.name), *element = value_retain(list->first);
    pop_into_reply(client, list);
    lists_leave(client);
    int status = 0;
    uint64_t batch = server->log ? log_latest_batch(server->log) : 0;
    if (server->log && log_batch_status(server->log, batch) == QUERN_EAGAIN) {
        quern_op op = {0};
        quern_ticket ticket;
        quern_op_set_ticket(&op, &ticket);
        QUERN_START(log_wait, &op, server->log, batch);
        status = await_unless_gone(client, &op, ticket);
        client->used_store = log_batch_status(server->log, batch) < 0;
    }
    if (status == 0)
        status = client_flush(client);
    if (status < 0) {
        store_find(&server->store, value_text(key)); /* The rest of the list may have expired. */
        store_change(&server->store, CHANGE_PUSH_FRONT, value_text(key), value_text(element));
        wake_first_waiter(server, value_text(key));
    }
    value_release(key);
    value_release(element);
    return status;
}

int lists_wait(struct client *client) {
    struct server *server = client->server;
    int status = 0;
    while (status == 0) {
        struct entry *list = find_ready_list(client);
        if (list)
            return deliver(client, list);
        quern_op op = {0};
        quern_ticket ticket;
        quern_op_set_ticket(&op, &ticket);
        quern_op_set_deadline(&op, client->deadline_ns);
        quern_op_set_scope(&op, server->serving);
        QUERN_START(quern_event_wait, &op, client->list_ready, server->strand);
        status = await_unless_gone(client, &op, ticket);
    }
    lists_leave(client);
    client->is_closing = status != QUERN_ETIMEDOUT;
    if (status == QUERN_ETIMEDOUT)
        reply_raw(&client->replies, "*-1\r\n");
    else if (status == QUERN_ECANCELED)
        reply_error(&client->replies, "ERR the server is shutting down");
    else if (status == QUERN_ENOBUFS)
        reply_error(&client->replies, "ERR more than 256 MiB of requests wait behind BLPOP");
    else
        return status;
    return client_flush(client);
}
