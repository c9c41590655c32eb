/* Parsing requests in Redis's protocol: arrays of bulk strings, and inline commands.
 *
 * It parses the bytes where they lie, and goes on from where it stopped, so a request that trickles
 * in is read once. The input may move between calls. */
#ifndef KV_REQUEST_H
#define KV_REQUEST_H

#include "bytes.h"

enum {
    MOST_VALUE_BYTES = 64 << 20,
    MOST_REQUEST_BYTES = 256 << 20,
    MOST_INLINE_BYTES = 64 << 10,
    MOST_ARGUMENTS = 1 << 20
};

struct span {
    uint32_t offset;
    uint32_t size;
};

/* Zeroed at first. */
struct request {
    size_t size;       /* How much input has been parsed. */
    size_t awaited;    /* Of an incomplete one: it needs more input than this. */
    const char *error; /* Of an invalid one: the reply. */
    size_t count;      /* Of arguments, with the command's name. An empty line has none. */
    size_t announced;
    const char *base; /* What the spans are in. */
    struct buffer spans;
    struct buffer unquoted;
};

enum parsing {
    REQUEST_COMPLETE,
    REQUEST_INCOMPLETE,
    REQUEST_INVALID
};

/* `input` begins with the request. Unless that is incomplete, reset it before the next call. */
enum parsing request_parse(struct request *request, struct text input);

void request_reset(struct request *request);
void request_free(struct request *request);

/* Of a complete request. It is valid as long as the input. */
static inline struct text request_argument(const struct request *request, size_t index) {
    struct span span;
    memcpy(&span, request->spans.data + index * sizeof span, sizeof span);
    return (struct text){request->base + span.offset, span.size};
}

#endif
