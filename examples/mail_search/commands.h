/* What the user wants done, in order. */
#ifndef MAIL_SEARCH_COMMANDS_H
#define MAIL_SEARCH_COMMANDS_H

#include "match.h"

#define PROGRAM "mail_search"

struct command {
    struct command *next;
    enum verb {
        VERB_SEARCH,
        VERB_FETCH,
        VERB_STATUS,
        VERB_MAILBOX_STATUS
    } verb;
    struct pattern pattern; /* Of a search. */
    char key[];             /* The message to fetch, or the mailbox. */
};

/* Each prints one line and exits with 2 on a mistake. */
struct command *command_search(enum scope scope, const char *text);
/* One command a line, from the file at `path` or, if that is "-", from standard input. */
struct command *commands_read(const char *path);

void commands_free(struct command *first);

#endif
