#include "channels.h"

enum {
    /* How far a subscriber may be behind, besides its largest message and what the OS holds. */
    MOST_BACKLOG_BYTES = 32 << 20
};

static void begin_message(struct replies *replies, const char *kind, struct text channel) {
    reply_raw(replies, "*3\r\n");
    reply_text(replies, text_of(kind));
    reply_text(replies, channel);
}

static void reply_count(struct client *client) {
    reply_integer(&client->replies, (int64_t)client->channels.by_name.count);
}

void channels_subscribe(struct client *client) {
    for (size_t i = 1; i < client->request.count; i++) {
        struct text channel = client_argument(client, i);
        begin_message(&client->replies, "subscribe", channel);
        queues_join(&client->server->channels, channel, &client->channels, client);
        reply_count(client);
    }
}

static void unsubscribe(struct client *client, struct text channel) {
    begin_message(&client->replies, "unsubscribe", channel);
    queues_leave(&client->server->channels, channel, &client->channels);
    reply_count(client);
}

void channels_unsubscribe(struct client *client) {
    size_t count = client->request.count;
    if (count == 1 && !channels_has_any(client))
        reply_raw(&client->replies, "*3\r\n$11\r\nunsubscribe\r\n$-1\r\n:0\r\n");
    while (count == 1 && channels_has_any(client))
        unsubscribe(client, client->channels.all.first->item.name);
    for (size_t i = 1; i < count; i++)
        unsubscribe(client, client_argument(client, i));
}

void channels_leave(struct client *client) {
    for (struct member *own; (own = client->channels.all.first);)
        queues_leave(&client->server->channels, own->item.name, &client->channels);
}

static bool send_message(struct client *subscriber, struct text message) {
    if (subscriber->is_dropped)
        return false;
    if (subscriber->largest_message < message.size)
        subscriber->largest_message = message.size;
    if (quern_try_send_buffered(subscriber->stream, message.data, message.size,
                                MOST_BACKLOG_BYTES + subscriber->largest_message) == 0)
        return true;
    subscriber->is_dropped = true;
    quern_cancel_all(subscriber->stream); /* That wakes its fiber. */
    return false;
}

void channels_publish(struct client *client) {
    struct text channel = client_argument(client, 1);
    struct member *member = queues_first(&client->server->channels, channel);
    struct replies message = {0};
    if (member) {
        begin_message(&message, "message", channel);
        reply_text(&message, client_argument(client, 2));
    }
    int64_t reached = 0;
    for (; member; member = member->next[IN_QUEUE])
        reached += send_message(member->client, buffer_text(&message.bytes));
    replies_clear(&message, 0);
    reply_integer(&client->replies, reached);
}
