/* Redis as a source: each message is a string. Commands are pipelined on one connection, which
 * shares the window's strand; hiredis formats them and parses the replies. */
#include "store.h"

#include "common/program.h"

#include <hiredis/hiredis.h>

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define PATIENCE_NS (30 * QUERN_SECOND)

/* `reply` is NULL if the connection is lost. */
typedef void reply_fn(const redisReply *reply, quern_fetch *fetch);

/* It lives until it has been both sent and answered, in either order. */
struct command {
    quern_op op;
    struct command *next;
    char *text;
    reply_fn *on_reply;
    quern_fetch *fetch;
    int references;
};

static struct {
    struct store *store;
    const char *address, *prefix;
    int address_length;
    void (*on_listed)(void);
    quern_op op;
    quern_handle *socket;
    redisReader *reader;
    struct command *first, *last; /* Waiting for replies. */
    bool receiving;
    char received[64 * 1024];
} redis;

static void release(struct command *command) {
    if (--command->references == 0) {
        redisFreeCommand(command->text);
        free(command);
    }
}

static void answer_first(const redisReply *reply) {
    struct command *command = redis.first;
    redis.first = command->next;
    command->on_reply(reply, command->fetch);
    release(command);
}

static void lose(const char *what, const char *why) {
    program_fail("%s Redis at %.*s: %s", what, redis.address_length, redis.address, why);
    redis.store->lost = true;
    while (redis.first != NULL)
        answer_first(NULL);
}

static void on_received(quern_op *op);

/* Only while replies are owed, so that the progress timeout spares an idle connection. */
static void receive_if_needed(void) {
    if (redis.receiving || redis.first == NULL)
        return;
    redis.receiving = true;
    quern_receive(&redis.op, redis.socket, redis.received, sizeof redis.received, on_received);
}

static void on_received(quern_op *op) {
    if (op->status < 0 || op->bytes == 0) {
        lose("lost the connection to",
             op->status < 0 ? quern_strerror(op->status) : "the server closed it");
        return;
    }
    redisReaderFeed(redis.reader, redis.received, op->bytes);
    for (void *reply; redis.first != NULL; freeReplyObject(reply)) {
        if (redisReaderGetReply(redis.reader, &reply) != REDIS_OK) {
            lose("cannot understand", redis.reader->errstr);
            return;
        }
        if (reply == NULL)
            break;
        answer_first(reply);
    }
    redis.receiving = false;
    receive_if_needed();
}

static void on_sent(quern_op *op) {
    if (op->status < 0)
        lose("lost the connection to", quern_strerror(op->status));
    release(QUERN_CONTAINER_OF(op, struct command, op));
}

/* `on_reply` runs once, whatever happens. Sends that one callback starts leave together. */
static int request(reply_fn *on_reply, quern_fetch *fetch, const char *format, ...) {
    struct command *command = redis.store->lost ? NULL : calloc(1, sizeof *command);
    va_list arguments;
    va_start(arguments, format);
    int size = command != NULL ? redisvFormatCommand(&command->text, format, arguments) : -1;
    va_end(arguments);
    if (size < 0) {
        free(command);
        lose("cannot write to", quern_strerror(QUERN_ENOMEM));
        on_reply(NULL, fetch);
        return QUERN_FETCH_PENDING;
    }
    command->on_reply = on_reply;
    command->fetch = fetch;
    command->references = 2;
    *(redis.first != NULL ? &redis.last->next : &redis.first) = command;
    redis.last = command;
    quern_send(&command->op, redis.socket, command->text, (size_t)size, on_sent);
    receive_if_needed();
    return QUERN_FETCH_PENDING;
}

static int status_of(const redisReply *reply, int expected_type) {
    if (reply == NULL)
        return QUERN_ECONNRESET;
    if (reply->type == REDIS_REPLY_ERROR && strncmp(reply->str, "WRONGTYPE", 9) == 0)
        return QUERN_EISDIR; /* A list or a hash, say: a collection, not a message. */
    return reply->type == expected_type ? 0 : QUERN_EIO;
}

static void on_existence(const redisReply *reply, quern_fetch *fetch) {
    int status = status_of(reply, REDIS_REPLY_INTEGER);
    quern_fetch_done(fetch, status == 0 && reply->integer == 0 ? QUERN_ENOENT : status);
}

static void on_length(const redisReply *reply, quern_fetch *fetch) {
    int status = status_of(reply, REDIS_REPLY_INTEGER);
    if (status == 0)
        fetch->object_size = (uint64_t)reply->integer;
    if (status == 0 && reply->integer == 0) /* Empty, or missing. */
        request(on_existence, fetch, "EXISTS %s", fetch->key);
    else
        quern_fetch_done(fetch, status);
}

static int open_message(quern_fetch *fetch) {
    return request(on_length, fetch, "STRLEN %s", fetch->key);
}

static void on_range(const redisReply *reply, quern_fetch *fetch) {
    int status = status_of(reply, REDIS_REPLY_STRING);
    if (status == 0 && (size_t)reply->len != fetch->size)
        status = QUERN_EEOF; /* It was changed or deleted after the open. */
    if (status == 0) {
        memcpy(fetch->buffer, reply->str, fetch->size);
        fetch->bytes = fetch->size;
    }
    quern_fetch_done(fetch, status);
}

static int read_message(quern_fetch *fetch) {
    unsigned long long first = fetch->offset;
    return request(on_range, fetch, "GETRANGE %s %llu %llu", fetch->key, first,
                   first + fetch->size - 1);
}

static void add_key(const redisReply *key) {
    if (key->type != REDIS_REPLY_STRING ||
        strncmp(key->str, redis.prefix, strlen(redis.prefix)) != 0)
        return;
    if (strlen(key->str) != (size_t)key->len) {
        redis.store->left_out++;
        program_complain("mail_search", "%s...: the key has a NUL byte", key->str);
        return;
    }
    char *copy = malloc((size_t)key->len + 1);
    store_add_key(redis.store, copy != NULL ? memcpy(copy, key->str, (size_t)key->len + 1) : NULL);
}

static void on_scanned(const redisReply *reply, quern_fetch *unused);

static void scan_from(const char *cursor) {
    request(on_scanned, NULL, "SCAN %s COUNT 5000 TYPE string", cursor);
}

static void on_scanned(const redisReply *reply, quern_fetch *unused) {
    (void)unused;
    if (reply != NULL && reply->type == REDIS_REPLY_ARRAY && reply->elements == 2 &&
        reply->element[0]->type == REDIS_REPLY_STRING) {
        for (size_t i = 0; i < reply->element[1]->elements; i++)
            add_key(reply->element[1]->element[i]);
        if (strcmp(reply->element[0]->str, "0") != 0) {
            scan_from(reply->element[0]->str);
            return;
        }
    } else if (reply != NULL) {
        lose("cannot list the keys of",
             reply->type == REDIS_REPLY_ERROR ? reply->str : "unexpected reply");
    }
    store_sort(redis.store);
    redis.on_listed();
}

static void on_connected(quern_op *op) {
    if (op->status < 0) {
        lose("cannot connect to", quern_strerror(op->status));
        redis.on_listed();
        return;
    }
    redis.socket = op->opened;
    quern_set_option(redis.socket, QUERN_OPTION_PROGRESS_TIMEOUT_NS, PATIENCE_NS);
    scan_from("0");
}

/* Returns the port, or 0 if the address is not HOST:PORT or [HOST]:PORT. */
static long split(const char *address, size_t length, char host[QUERN_HOST_NAME_SIZE]) {
    const char *end = address + length, *digits = end;
    while (digits > address && digits[-1] >= '0' && digits[-1] <= '9')
        digits--;
    if (digits - address < 2 || digits[-1] != ':' || digits - address >= QUERN_HOST_NAME_SIZE)
        return 0;
    int brackets = address[0] == '[' && digits[-2] == ']';
    snprintf(host, QUERN_HOST_NAME_SIZE, "%.*s", (int)(digits - address) - 1 - 2 * brackets,
             address + brackets);
    long port = strtol(digits, NULL, 10);
    return port <= UINT16_MAX ? port : 0;
}

void redis_open(struct store *store, const char *address, quern_executor *strand,
                void (*on_listed)(void)) {
    static const quern_source_type type = {.open = open_message, .read = read_message};
    size_t length = strcspn(address, "/");
    store->source = (quern_byte_source){&type, NULL, QUERN_REST};
    redis.store = store;
    redis.address = address;
    redis.address_length = (int)length;
    redis.prefix = address + length + (address[length] == '/');
    redis.on_listed = on_listed;
    redis.reader = redisReaderCreate();

    char host[QUERN_HOST_NAME_SIZE];
    long port = split(address, length, host);
    if (port == 0 || redis.reader == NULL) {
        lose("cannot connect to",
             port == 0 ? "expected redis://HOST:PORT/PREFIX" : quern_strerror(QUERN_ENOMEM));
        on_listed();
        return;
    }
    quern_op_set_timeout(&redis.op, PATIENCE_NS);
    quern_connect_by_name(&redis.op, strand, host, port, NULL, on_connected);
}

void redis_free(void) {
    if (redis.reader != NULL)
        redisReaderFree(redis.reader);
}
