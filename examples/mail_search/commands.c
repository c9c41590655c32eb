#include "commands.h"

#include "common/program.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    LINE_LIMIT = 8192,
    EXIT_MISTAKE = 2
};

static _Noreturn void refuse(const char *what, const char *why) {
    program_complain(PROGRAM, "%s: %s", what, why);
    exit(EXIT_MISTAKE);
}

static struct command *new_command(enum verb verb, const char *key) {
    size_t size = strlen(key) + 1;
    struct command *command = calloc(1, sizeof *command + size);
    if (command == NULL)
        refuse("cannot keep a command", quern_strerror(QUERN_ENOMEM));
    command->verb = verb;
    memcpy(command->key, key, size);
    return command;
}

struct command *command_search(enum scope scope, const char *text) {
    struct command *command = new_command(VERB_SEARCH, "");
    if (!pattern_init(&command->pattern, scope, text))
        refuse("cannot keep a command", quern_strerror(QUERN_ENOMEM));
    return command;
}

/* What follows `words`, in any letter case, or NULL if the line starts otherwise. */
static const char *after(const char *line, const char *words) {
    for (; *words != '\0'; words++, line++)
        if (tolower((unsigned char)*line) != *words)
            return NULL;
    return line;
}

static struct command *parse(const char *line) {
    static const char *const searches[] = {[SCOPE_HEADER] = "search header ",
                                           [SCOPE_BODY] = "search body ",
                                           [SCOPE_TEXT] = "search text "};
    const char *rest;
    for (int scope = SCOPE_HEADER; scope <= SCOPE_TEXT; scope++)
        if ((rest = after(line, searches[scope])) != NULL && *rest != '\0')
            return command_search((enum scope)scope, rest);
    if ((rest = after(line, "fetch ")) != NULL && *rest != '\0')
        return new_command(VERB_FETCH, rest);
    if ((rest = after(line, "status")) == NULL || (*rest != '\0' && !isblank((unsigned char)*rest)))
        return NULL;
    rest += strspn(rest, " \t");
    struct command *command = new_command(*rest == '\0' ? VERB_STATUS : VERB_MAILBOX_STATUS, rest);
    for (size_t end = strlen(rest); end > 0 && isblank((unsigned char)rest[end - 1]); end--)
        command->key[end - 1] = '\0';
    return command;
}

/* Reads a line without its LF or CRLF. Returns false at the end of the file. */
static bool read_line(FILE *file, char line[LINE_LIMIT + 1], const char *place) {
    size_t length = 0;
    int letter;
    while ((letter = getc(file)) != EOF && letter != '\n') {
        if (letter == '\r') {
            if ((letter = getc(file)) == EOF || letter == '\n')
                break;
            refuse(place, "a carriage return within a command; end lines with LF or CRLF");
        }
        if (letter == '\0')
            refuse(place, "a NUL byte within a command; if the file is UTF-16, save it as UTF-8");
        if (length == LINE_LIMIT)
            refuse(place, "a command may have 8192 bytes at most");
        line[length++] = (char)letter;
    }
    line[length] = '\0';
    return !ferror(file) && (length > 0 || letter != EOF);
}

struct command *commands_read(const char *path) {
    static struct command *first;
    FILE *file = strcmp(path, "-") == 0 ? stdin : fopen(path, "rb");
    if (file == NULL)
        refuse(path, strerror(errno));
    struct command **end = &first;
    char line[LINE_LIMIT + 1] = "", place[32];
    for (unsigned long number = 1;; number++) {
        snprintf(place, sizeof place, "line %lu", number);
        if (!read_line(file, line, place))
            break;
        const char *start = strncmp(line, "\xEF\xBB\xBF", 3) == 0 ? line + 3 : line;
        start += strspn(start, " \t");
        if (*start == '\0')
            continue;
        *end = parse(start);
        if (*end == NULL)
            refuse(place,
                   "expected 'search header|body|text TEXT', 'fetch PATH' or 'status [MAILBOX]'");
        end = &(*end)->next;
    }
    if (ferror(file))
        refuse(path, strerror(errno));
    fclose(file);
    return first;
}

void commands_free(struct command *first) {
    while (first != NULL) {
        struct command *next = first->next;
        pattern_free(&first->pattern);
        free(first);
        first = next;
    }
}
