#include "match.h"

#include <stdlib.h>
#include <string.h>

static char fold(char letter) {
    if (letter == '\t')
        return ' ';
    return (char)(letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter);
}

static size_t extend(const struct pattern *pattern, size_t matched, char letter) {
    while (matched != 0 && pattern->text[matched] != letter)
        matched = pattern->fallback[matched - 1];
    return matched + (pattern->text[matched] == letter);
}

bool pattern_init(struct pattern *pattern, enum scope scope, const char *text) {
    size_t size = strlen(text);
    *pattern = (struct pattern){scope, malloc(size), size, calloc(size, sizeof(size_t))};
    if (pattern->text == NULL || pattern->fallback == NULL)
        return false;
    for (size_t i = 0; i < size; i++) {
        pattern->text[i] = text[i];
        if (scope == SCOPE_HEADER)
            pattern->text[i] = fold(text[i]);
        if (i != 0)
            pattern->fallback[i] = extend(pattern, pattern->fallback[i - 1], pattern->text[i]);
    }
    return true;
}

void pattern_free(struct pattern *pattern) {
    free(pattern->text);
    free(pattern->fallback);
}

/* The first place where both ends of the text fit, or where it could run into the next piece.
 * Compilers turn the inner loop into vector instructions. */
static const char *next_candidate(const struct pattern *pattern, const char *at, const char *end) {
    enum {
        BLOCK = 32
    };
    size_t reach = pattern->size - 1;
    char first = pattern->text[0], last = pattern->text[reach];
    for (; (size_t)(end - at) >= reach + BLOCK; at += BLOCK) {
        unsigned char any = 0;
        for (size_t i = 0; i < BLOCK; i++)
            any |= (unsigned char)((at[i] == first) & (at[i + reach] == last));
        if (any != 0)
            break;
    }
    while (at < end && (*at != first || ((size_t)(end - at) > reach && at[reach] != last)))
        at++;
    return at;
}

static void feed_exact(struct search *search, const struct pattern *pattern, const char *at,
                       const char *end) {
    size_t matched = search->matched;
    while (matched < pattern->size) {
        if (matched == 0)
            at = next_candidate(pattern, at, end);
        if (at == end)
            break;
        matched = extend(pattern, matched, *at++);
    }
    search->matched = matched;
    search->found = matched == pattern->size;
}

/* A line that starts with white space goes on with the field before; a match stays in one field. */
static void feed_header(struct search *search, const struct pattern *pattern, const char *at,
                        const char *end) {
    for (; at < end && !search->found && !search->in_body; at++) {
        char letter = fold(*at);
        if (letter == '\n') {
            search->in_body = !search->in_line;
            search->in_line = false;
        } else if (letter != '\r') {
            bool new_field = !search->in_line && letter != ' ';
            search->matched = extend(pattern, new_field ? 0 : search->matched, letter);
            search->found = search->matched == pattern->size;
            search->in_line = true;
        }
    }
}

static const char *skip_header(struct search *search, const char *at, const char *end) {
    while (at < end && !search->in_body) {
        const char *line_end = memchr(at, '\n', (size_t)(end - at));
        for (; !search->in_line && at < (line_end != NULL ? line_end : end); at++)
            search->in_line = *at != '\r';
        if (line_end == NULL)
            return end;
        search->in_body = !search->in_line;
        search->in_line = false;
        at = line_end + 1;
    }
    return at;
}

bool search_feed(struct search *search, const struct pattern *pattern, const char *data,
                 size_t size) {
    const char *end = data + size;
    if (pattern->scope == SCOPE_HEADER) {
        feed_header(search, pattern, data, end);
        return search->found || search->in_body;
    }
    feed_exact(search, pattern,
               pattern->scope == SCOPE_BODY ? skip_header(search, data, end) : data, end);
    return search->found;
}
