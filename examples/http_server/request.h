/* Parsing requests, and turning their targets into safe paths. */
#ifndef HTTP_SERVER_REQUEST_H
#define HTTP_SERVER_REQUEST_H

#include <http_parser.h>
#include <stdbool.h>

#define REQUEST_INDEX_NAME "index.html"

enum {
    REQUEST_HEADER_LIMIT = 16384, /* The request line counts. */
    REQUEST_TARGET_LIMIT = 8192
};

struct request {
    /* 0 while more must arrive, HTTP_STATUS_OK once it is whole, or else the refusal. */
    enum http_status verdict;
    bool begun; /* Part of it has arrived, but not all. */
    bool head_only;
    bool keep_alive;
    bool is_old;       /* HTTP/1.0. */
    bool wants_index;  /* The path ended in a slash, and REQUEST_INDEX_NAME has been added. */
    const char *query; /* Still encoded, and not terminated. Empty if `wants_index`. */
    size_t query_size;

    http_parser parser;
    size_t field_size; /* Of the header's name so far. */
    bool field_is_host;
    unsigned hosts;
    size_t target_size;
    /* Once whole: the decoded path, which starts with a slash and has no dot or empty segment. */
    char target[REQUEST_TARGET_LIMIT + sizeof REQUEST_INDEX_NAME];
};

/* Call it once, before any thread parses. */
void request_set_up(void);

void request_init(struct request *request);

/* Consumes bytes until they run out or there is a verdict, and returns how many. After
 * HTTP_STATUS_OK, the next call begins the next request. */
size_t request_parse(struct request *request, const char *data, size_t size);

#endif
