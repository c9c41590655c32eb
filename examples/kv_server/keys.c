#include "keys.h"

#define NOT_AN_INTEGER "ERR value is not an integer or out of range"
#define LONGEST_LIFE_MS (INT64_MAX / 2)

static struct entry *find_key(struct client *client) {
    return store_find(&client->server->store, client_argument(client, 1));
}

void keys_get(struct client *client) {
    struct entry *entry = find_key(client);
    if (!entry)
        reply_raw(&client->replies, "$-1\r\n");
    else if (entry_is_list(entry))
        reply_error(&client->replies, WRONG_TYPE);
    else
        reply_value(&client->replies, entry->first);
}

/* Returns an error, or NULL. */
static const char *read_life(struct text text, int64_t unit_ms, int64_t least, int64_t *life_ms) {
    int64_t units;
    if (!text_to_integer(text, &units))
        return NOT_AN_INTEGER;
    if (units < least || units > LONGEST_LIFE_MS / unit_ms)
        return "ERR invalid expire time";
    *life_ms = units > 0 ? units * unit_ms : 0;
    return NULL;
}

static void expire_after(struct client *client, int64_t life_ms) {
    struct server *server = client->server;
    store_expire(&server->store, client_argument(client, 1), server->store.now_ms() + life_ms);
    server_watch_expiry(server);
}

void keys_set(struct client *client) {
    int64_t life_ms = 0;
    if (client->request.count > 3) {
        struct text option = client_argument(client, 3);
        int64_t unit_ms = text_is(option, "ex") ? 1000 : text_is(option, "px");
        const char *error = unit_ms == 0 || client->request.count != 5
                                ? "ERR syntax error: the only options are EX and PX"
                                : read_life(client_argument(client, 4), unit_ms, 1, &life_ms);
        if (error) {
            reply_error(&client->replies, error);
            return;
        }
    }
    store_change(&client->server->store, CHANGE_SET, client_argument(client, 1),
                 client_argument(client, 2));
    if (life_ms != 0)
        expire_after(client, life_ms);
    reply_raw(&client->replies, "+OK\r\n");
}

void keys_increment(struct client *client) {
    struct entry *entry = find_key(client);
    int64_t number = 0;
    if (entry && entry_is_list(entry)) {
        reply_error(&client->replies, WRONG_TYPE);
    } else if (entry && !text_to_integer(value_text(entry->first), &number)) {
        reply_error(&client->replies, NOT_AN_INTEGER);
    } else if (number == INT64_MAX) {
        reply_error(&client->replies, "ERR increment or decrement would overflow");
    } else {
        char digits[INTEGER_TEXT_SIZE];
        store_change(&client->server->store, CHANGE_REPLACE, client_argument(client, 1),
                     integer_to_text(number + 1, digits));
        reply_integer(&client->replies, number + 1);
    }
}

void keys_delete(struct client *client) {
    struct store *store = &client->server->store;
    int64_t deleted = 0;
    for (size_t i = 1; i < client->request.count; i++) {
        struct text key = client_argument(client, i);
        deleted += store_find(store, key) && store_change(store, CHANGE_DELETE, key, text_of(""));
    }
    reply_integer(&client->replies, deleted);
}

void keys_expire(struct client *client) {
    int64_t life_ms;
    const char *error = read_life(client_argument(client, 2), 1000, INT64_MIN, &life_ms);
    if (error) {
        reply_error(&client->replies, error);
        return;
    }
    bool exists = find_key(client) != NULL;
    if (exists && life_ms > 0)
        expire_after(client, life_ms);
    else if (exists)
        store_change(&client->server->store, CHANGE_DELETE, client_argument(client, 1),
                     text_of(""));
    reply_integer(&client->replies, exists);
}

void keys_time_to_live(struct client *client) {
    int64_t now_ms = client->server->store.now_ms();
    struct entry *entry = find_key(client);
    if (!entry || entry->expiry.place == 0)
        reply_integer(&client->replies, entry ? -1 : -2);
    else
        reply_integer(&client->replies, (entry->expiry.time_ms - now_ms + 500) / 1000);
}
