/* Looking for text in a message that arrives in pieces, without keeping any of them. */
#ifndef MAIL_SEARCH_MATCH_H
#define MAIL_SEARCH_MATCH_H

#include <stdbool.h>
#include <stddef.h>

enum scope {
    SCOPE_HEADER, /* Up to the first empty line; unfolded, and in any ASCII letter case. */
    SCOPE_BODY,   /* After it; exact bytes. */
    SCOPE_TEXT    /* The whole message; exact bytes. */
};

struct pattern {
    enum scope scope;
    char *text;
    size_t size;
    size_t *fallback; /* Knuth, Morris and Pratt's table. */
};

/* How far one message has been searched. Zero it for each. */
struct search {
    size_t matched;
    bool in_line; /* The header's current line is not empty. */
    bool in_body;
    bool found;
};

/* `text` is not empty. Returns false if there is no memory. */
bool pattern_init(struct pattern *pattern, enum scope scope, const char *text);
void pattern_free(struct pattern *pattern);

/* Takes the next piece. Returns true once the rest of the message cannot change `found`. */
bool search_feed(struct search *search, const struct pattern *pattern, const char *data,
                 size_t size);

#endif
