#include "request.h"

#include <ctype.h>

enum {
    KEPT_BYTES = 1024,
    MOST_DIGITS = 18
};

static enum parsing refuse(struct request *request, const char *error) {
    request->error = error;
    return REQUEST_INVALID;
}

static enum parsing await_more_than(struct request *request, size_t size) {
    request->awaited = size;
    return REQUEST_INCOMPLETE;
}

static void add_argument(struct request *request, size_t offset, size_t size) {
    struct span span = {(uint32_t)offset, (uint32_t)size};
    memcpy(buffer_extend(&request->spans, sizeof span), &span, sizeof span);
    request->count++;
}

/* Reads a line such as `$12`, whose first byte is at `*at`, and moves that past it. */
static inline enum parsing parse_length(struct request *request, struct text input, size_t *at,
                                        uint64_t *length) {
    size_t first = *at + 1, end = first;
    uint64_t number = 0;
    while (end < input.size && end - first < MOST_DIGITS && input.data[end] >= '0' &&
           input.data[end] <= '9')
        number = 10 * number + (uint64_t)(input.data[end++] - '0');
    if (end >= input.size || (input.data[end] == '\r' && end + 1 == input.size))
        return await_more_than(request, input.size);
    if (end == first || input.data[end] != '\r' || input.data[end + 1] != '\n')
        return refuse(request, "ERR Protocol error: invalid length");
    *at = end + 2;
    *length = number;
    return REQUEST_COMPLETE;
}

static enum parsing parse_bulk(struct request *request, struct text input) {
    size_t at = request->size;
    uint64_t size;
    if (at < input.size && input.data[at] != '$')
        return refuse(request, "ERR Protocol error: expected '$'");
    enum parsing result = parse_length(request, input, &at, &size);
    if (result != REQUEST_COMPLETE)
        return result;
    if (size > MOST_VALUE_BYTES)
        return refuse(request, "ERR Protocol error: a string is longer than 64 MiB");
    size_t end = at + (size_t)size + 2;
    if (end > MOST_REQUEST_BYTES)
        return refuse(request, "ERR Protocol error: the request is longer than 256 MiB");
    if (end > input.size)
        return await_more_than(request, end - 1);
    if (memcmp(input.data + end - 2, "\r\n", 2) != 0)
        return refuse(request, "ERR Protocol error: a string does not end where its length says");
    add_argument(request, at, (size_t)size);
    request->size = end;
    return REQUEST_COMPLETE;
}

static enum parsing parse_array(struct request *request, struct text input) {
    enum parsing result = REQUEST_COMPLETE;
    if (request->size == 0) {
        uint64_t count = 0;
        result = parse_length(request, input, &request->size, &count);
        if (count > MOST_ARGUMENTS)
            return refuse(request, "ERR Protocol error: more than 1048576 arguments");
        request->announced = (size_t)count;
    }
    while (result == REQUEST_COMPLETE && request->count < request->announced)
        result = parse_bulk(request, input);
    request->base = input.data;
    return result;
}

static bool is_blank(char letter) {
    return letter == ' ' || letter == '\t' || letter == '\r';
}

/* `*at` is just past a backslash between double quotes, and before `end`. */
static char unescape(const char **at, const char *end) {
    static const char letters[] = "nrtba", meanings[] = "\n\r\t\b\a";
    const char *rest = *at;
    if (*rest == 'x' && end - rest >= 3 && isxdigit((unsigned char)rest[1]) &&
        isxdigit((unsigned char)rest[2])) {
        *at += 3;
        return (char)strtol((char[]){rest[1], rest[2], '\0'}, NULL, 16);
    }
    *at += 1;
    const char *known = memchr(letters, *rest, sizeof letters - 1);
    return *(known ? &meanings[known - letters] : rest);
}

/* Splits a line into words, which may be quoted as in redis-cli. */
static enum parsing split_line(struct request *request, const char *at, const char *end) {
    char *words = buffer_extend(&request->unquoted, (size_t)(end - at) + 1);
    request->base = words;
    for (size_t size = 0;;) {
        while (at < end && is_blank(*at))
            at++;
        if (at == end)
            return REQUEST_COMPLETE;
        size_t start = size;
        while (at < end && !is_blank(*at) && *at != '"' && *at != '\'')
            words[size++] = *at++;
        if (at < end && !is_blank(*at)) {
            char quote = *at++;
            while (at < end && *at != quote) {
                char letter = *at++;
                if (letter == '\\' && at < end && (quote == '"' || *at == quote))
                    letter = unescape(&at, end);
                words[size++] = letter;
            }
            if (at == end || (++at < end && !is_blank(*at)))
                return refuse(request, "ERR Protocol error: unbalanced quotes in request");
        }
        add_argument(request, start, size - start);
    }
}

static enum parsing parse_inline(struct request *request, struct text input) {
    size_t size = input.size < MOST_INLINE_BYTES ? input.size : MOST_INLINE_BYTES;
    const char *end = memchr(input.data + request->size, '\n', size - request->size);
    request->size = end ? (size_t)(end - input.data) + 1 : size;
    if (!end && size == MOST_INLINE_BYTES)
        return refuse(request, "ERR Protocol error: an inline request is longer than 64 KiB");
    if (!end)
        return await_more_than(request, size);
    bool has_mark = request->size > 3 && memcmp(input.data, "\xef\xbb\xbf", 3) == 0;
    return split_line(request, input.data + (has_mark ? 3 : 0), end);
}

enum parsing request_parse(struct request *request, struct text input) {
    if (input.size == 0)
        return await_more_than(request, 0);
    return input.data[0] == '*' ? parse_array(request, input) : parse_inline(request, input);
}

void request_reset(struct request *request) {
    request->size = request->awaited = request->count = request->announced = 0;
    buffer_clear(&request->spans, KEPT_BYTES);
    buffer_clear(&request->unquoted, KEPT_BYTES);
}

void request_free(struct request *request) {
    free(request->spans.data);
    free(request->unquoted.data);
}
