/* Searches mail on slow storage with a plain loop, while a window reads ahead.
 *
 * All commands go through the one window, so the reads of a command start while those before it
 * are still being answered, and the answers come in order all the same. */
#include "commands.h"
#include "store.h"

#include "common/descriptors.h"
#include "common/flags.h"
#include "common/program.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    /* Nearly every header ends within its first step, and then no more is read. */
    HEADER_STEP = 8 * 1024,
    MOST_ADAPTIVE_DEPTH = 256,
    MOST_DEPTH = 4096
};

static const char redis_scheme[] = "redis://";

static struct {
    const char *location;
    double latency_ms;
    struct store store;
    quern_window *window;
    struct command *asking; /* The first that has not been asked for in full, */
    size_t asked;           /* and how many messages it has asked for. */
    struct search search;
    uint64_t searched, matched, fetched, failed;
    bool finished;
} mail;

/* Asks for as much as the window takes. */
static void ask(void) {
    while (mail.asking != NULL) {
        struct command *command = mail.asking;
        if (mail.asked == (command->verb == VERB_SEARCH ? mail.store.count : 1)) {
            mail.asking = command->next;
            mail.asked = 0;
            continue;
        }
        quern_item item = {.source = mail.store.source,
                           .key = command->verb == VERB_SEARCH ? mail.store.keys[mail.asked]
                                                               : command->key,
                           .part = "message",
                           .size = QUERN_REST,
                           .tag = command};
        if (command->verb == VERB_STATUS) {
            /* It needs no I/O. The barrier keeps later commands' reads out of its counts. */
            item = (quern_item){.barrier = true, .tag = command};
        } else if (command->verb == VERB_MAILBOX_STATUS) {
            item.source = mail.store.indexes;
            item.part = "index";
            item.status = item.source.type == NULL ? QUERN_ENOTSUP : 0;
        } else if (command->verb == VERB_SEARCH && command->pattern.scope == SCOPE_HEADER) {
            item.part = "header";
            item.step = HEADER_STEP;
        }
        int status = quern_window_ask(mail.window, &item);
        if (status < 0) {
            if (status != QUERN_ENOBUFS)
                program_fail("cannot ask for a message: %s", quern_strerror(status));
            return;
        }
        mail.asked++;
    }
}

static void search(const struct pattern *pattern, const quern_result *result) {
    if (result->offset == 0)
        mail.search = (struct search){0};
    if (!search_feed(&mail.search, pattern, result->data, result->size) && !result->last)
        return;
    mail.searched++;
    mail.matched += mail.search.found;
    if (mail.search.found)
        puts(result->key);
    quern_window_skip(mail.window);
}

static void print_status(void) {
    quern_window_stats stats;
    quern_window_get_stats(mail.window, &stats);
    printf("status: messages=%zu searched=%" PRIu64 " matched=%" PRIu64 " fetched=%" PRIu64
           " failed=%" PRIu64 " reads=%" PRIu64 " used=%" PRIu64 " wasted=%" PRIu64
           " waits=%" PRIu64 " depth=%" PRIu32 "\n",
           mail.store.count, mail.searched, mail.matched, mail.fetched, mail.failed, stats.reads,
           stats.used_bytes, stats.wasted_bytes, stats.waits, stats.depth);
    fflush(stdout);
}

static void answer(const quern_result *result) {
    const struct command *command = result->tag;
    if (result->status < 0) {
        mail.failed++;
        program_complain(PROGRAM, "%s: %s", result->key, quern_strerror(result->status));
    } else if (command->verb == VERB_SEARCH) {
        search(&command->pattern, result);
    } else if (command->verb == VERB_FETCH) {
        fwrite(result->data, 1, result->size, stdout);
        mail.fetched += result->last;
    } else if (command->verb == VERB_MAILBOX_STATUS) {
        if (result->offset == 0)
            printf("status %s: ", result->key);
        printf("%.*s%s", (int)result->size, (const char *)result->data, result->last ? "\n" : "");
    } else {
        print_status();
    }
}

static void on_closed(quern_window *window, void *context) {
    (void)context;
    quern_runtime_stop(quern_executor_runtime(quern_window_executor(window)));
}

static void on_ready(quern_window *window, void *context) {
    (void)context;
    while (!mail.store.lost && !ferror(stdout)) {
        ask();
        quern_result result;
        int status = quern_window_next(window, &result);
        if (status == QUERN_EAGAIN)
            return;
        mail.finished = status == QUERN_EEOF && mail.asking == NULL;
        /* A failure shuts the runtime down, which cancels the reads. */
        if (status < 0 || result.status == QUERN_ECANCELED)
            break;
        answer(&result);
    }
    quern_window_close(window, on_closed);
}

static void on_listed(void) {
    if (mail.latency_ms > 0 && !mail.store.lost)
        store_add_latency(&mail.store, (uint64_t)(mail.latency_ms * (double)QUERN_MILLISECOND));
    on_ready(mail.window, NULL);
}

static bool is_redis(void) {
    return strncmp(mail.location, redis_scheme, strlen(redis_scheme)) == 0;
}

static bool needs_list_of_messages(void) {
    const struct command *command = mail.asking;
    while (command != NULL && command->verb == VERB_MAILBOX_STATUS)
        command = command->next;
    return command != NULL || mail.asking == NULL;
}

static void start(quern_task *task) {
    (void)task;
    quern_executor *strand = quern_window_executor(mail.window);
    if (is_redis()) {
        redis_open(&mail.store, mail.location + strlen(redis_scheme), strand, on_listed);
        return;
    }
    mail.store.indexes = mailbox_indexes(mail.location);
    if (needs_list_of_messages())
        maildir_open(&mail.store, mail.location, strand, on_listed);
    else
        on_listed();
}

static struct command *read_arguments(int argc, char **argv, quern_window_config *config) {
    const char *texts[3] = {NULL}, *script = NULL;
    uint64_t depth = 0, byte_limit = 16 << 20;
    const struct flag flags[] = {
        {"MAILDIR", .help = "a Maildir, or redis://HOST:PORT/PREFIX", .text = &mail.location},
        {"--body", "TEXT", "find these bytes in the body", .once = true,
         .text = &texts[SCOPE_BODY]},
        {"--header", "TEXT", "find this in a header field, unfolded, in any ASCII case",
         .once = true, .text = &texts[SCOPE_HEADER]},
        {"--text", "TEXT", "find these bytes anywhere", .once = true, .text = &texts[SCOPE_TEXT]},
        {"--commands", "FILE", "run search, fetch and status lines; - is standard input",
         .once = true, .text = &script},
        {"--depth", "N", "messages read ahead; 1 is none (default: adaptive)", .whole = &depth,
         .least = 1, .most = MOST_DEPTH},
        {"--bytes", "N", "the most bytes read ahead (default 16M)", .bytes = &byte_limit,
         .least = 1, .most = 1 << 30},
        {"--latency", "MS", "add this to each open and each read", .number = &mail.latency_ms,
         .most = 60000},
        {0}};
    flags_parse(PROGRAM, "Prints the path of each message that matches.", flags, argc, argv);
    if (!!texts[SCOPE_BODY] + !!texts[SCOPE_HEADER] + !!texts[SCOPE_TEXT] + !!script != 1) {
        program_complain(PROGRAM, "give exactly one of --body, --header, --text and --commands");
        exit(2);
    }
    config->depth = depth != 0 ? (uint32_t)depth : MOST_ADAPTIVE_DEPTH;
    config->adaptive = depth == 0;
    config->byte_limit = (size_t)byte_limit;
    config->item_limit = (uint32_t)depth + 512;
    for (int scope = SCOPE_HEADER; scope <= SCOPE_TEXT; scope++)
        if (texts[scope] != NULL)
            return command_search((enum scope)scope, texts[scope]);
    return commands_read(script);
}

int main(int argc, char **argv) {
    static quern_task task;
    quern_window_config config = {.on_ready = on_ready};
    descriptors_use_binary_streams();
    struct command *commands = mail.asking = read_arguments(argc, argv, &config);
    quern_runtime *runtime = program_start(PROGRAM, NULL);
    uint64_t share = descriptors_available() / 2;
    if (!is_redis() && share < config.depth)
        config.depth = share > 0 ? (uint32_t)share : 1;
    mail.store.most_open = config.depth;
    int status = quern_window_create(quern_pool(runtime), &config, &mail.window);
    if (status < 0)
        program_fail("cannot start: %s", quern_strerror(status));
    else
        quern_post(&task, quern_window_executor(mail.window), start);

    quern_runtime_wait(runtime);
    if (program_is_interrupted()) {
        /* Nothing needs undoing, and a shutdown would wait for a callback that is stuck in a write
         * to a full pipe. */
        program_complain(PROGRAM, "interrupted");
        _Exit(EXIT_FAILURE);
    }
    int exit_status = program_finish();
    bool written = program_close_output(PROGRAM);
    redis_free();
    store_free(&mail.store);
    commands_free(commands);
    bool complete = mail.finished && mail.failed == 0 && mail.store.left_out == 0;
    return written && complete ? exit_status : EXIT_FAILURE;
}
