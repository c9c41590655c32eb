#include "commands.h"

#include "channels.h"
#include "keys.h"
#include "lists.h"

enum {
    USES_STORE = 1,
    /* Other clients see its effect without the log, so it must not overtake earlier commands. */
    AFTER_REPLIES = 2,
    FOR_SUBSCRIBERS = 4
};

static void run_ping(struct client *client) {
    bool has_text = client->request.count == 2;
    if (channels_has_any(client))
        reply_raw(&client->replies, "*2\r\n$4\r\npong\r\n");
    if (has_text || channels_has_any(client))
        reply_text(&client->replies, has_text ? client_argument(client, 1) : text_of(""));
    else
        reply_raw(&client->replies, "+PONG\r\n");
}

static void run_quit(struct client *client) {
    reply_raw(&client->replies, "+OK\r\n");
    client->is_closing = true;
}

/* A web page can make a browser send a request here, and its body would be taken for commands. */
static void refuse_http(struct client *client) {
    reply_error(&client->replies, "ERR Protocol error: this is not an HTTP server");
    client->is_closing = true;
}

/* The counts include the command's name. */
static const struct command {
    const char *name;
    void (*run)(struct client *client);
    size_t least, most;
    unsigned flags;
} commands[] = {
    {"get", keys_get, 2, 2, USES_STORE},
    {"set", keys_set, 3, MOST_ARGUMENTS, USES_STORE},
    {"incr", keys_increment, 2, 2, USES_STORE},
    {"del", keys_delete, 2, MOST_ARGUMENTS, USES_STORE},
    {"expire", keys_expire, 3, 3, USES_STORE},
    {"ttl", keys_time_to_live, 2, 2, USES_STORE},
    {"rpush", lists_push, 3, MOST_ARGUMENTS, USES_STORE},
    {"blpop", lists_pop, 3, MOST_ARGUMENTS, USES_STORE | AFTER_REPLIES},
    {"publish", channels_publish, 3, 3, AFTER_REPLIES},
    {"subscribe", channels_subscribe, 2, MOST_ARGUMENTS, AFTER_REPLIES | FOR_SUBSCRIBERS},
    {"unsubscribe", channels_unsubscribe, 1, MOST_ARGUMENTS, FOR_SUBSCRIBERS},
    {"ping", run_ping, 1, 2, FOR_SUBSCRIBERS},
    {"echo", run_ping, 2, 2, 0},
    {"quit", run_quit, 1, MOST_ARGUMENTS, FOR_SUBSCRIBERS},
    {"post", refuse_http, 1, MOST_ARGUMENTS, 0},
    {"host:", refuse_http, 1, MOST_ARGUMENTS, 0},
};

static const struct command *find_command(struct text name) {
    for (size_t i = 0; i < sizeof commands / sizeof *commands; i++)
        if (text_is(name, commands[i].name))
            return &commands[i];
    return NULL;
}

bool command_run(struct client *client) {
    struct text name = client_argument(client, 0);
    const struct command *command = find_command(name);
    struct replies *replies = &client->replies;
    if (!command) {
        reply_error_quoting(replies, "ERR unknown command '", name, "'");
    } else if (client->request.count < command->least || client->request.count > command->most) {
        reply_error_quoting(replies, "ERR wrong number of arguments for '", text_of(command->name),
                            "' command");
    } else if (channels_has_any(client) && !(command->flags & FOR_SUBSCRIBERS)) {
        reply_error_quoting(replies, "ERR Can't execute '", text_of(command->name),
                            "': a subscriber may only SUBSCRIBE, UNSUBSCRIBE, PING and QUIT");
    } else if ((command->flags & AFTER_REPLIES) && client->unanswered != 0) {
        return false;
    } else {
        client->used_store |= (command->flags & USES_STORE) != 0;
        command->run(client);
    }
    return true;
}
