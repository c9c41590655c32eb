#include "request.h"

#include <ctype.h>
#include <string.h>

static int hex_value(char digit) {
    if (!isxdigit((unsigned char)digit))
        return -1;
    return digit <= '9' ? digit - '0' : tolower((unsigned char)digit) - 'a' + 10;
}

/* Decodes into `path`, which may be `text` or lie before it. */
static bool decode(char *path, const char *text, size_t size) {
    for (const char *end = text + size; text < end; text++) {
        int letter = (unsigned char)*text;
        if (letter == '%') {
            if (end - text < 3 || hex_value(text[1]) < 0 || hex_value(text[2]) < 0)
                return false;
            letter = 16 * hex_value(text[1]) + hex_value(text[2]);
            text += 2;
        }
        /* A NUL would cut the path short, and Windows takes a backslash for a slash. */
        if (letter == '\0' || letter == '\\')
            return false;
        *path++ = (char)letter;
    }
    *path = '\0';
    return true;
}

/* Drops empty and `.` segments. False if there is a `..`. */
static bool tidy(char *path) {
    char *end = path + 1;
    for (const char *segment = end; *segment != '\0';) {
        size_t length = strcspn(segment, "/");
        size_t with_slash = length + (segment[length] == '/');
        if (length == 2 && segment[0] == '.' && segment[1] == '.')
            return false;
        if (length > 1 || (length == 1 && segment[0] != '.')) {
            memmove(end, segment, with_slash);
            end += with_slash;
        }
        segment += with_slash;
    }
    *end = '\0';
    return true;
}

static enum http_status read_target(struct request *request) {
    char *path = request->target;
    struct http_parser_url url;
    http_parser_url_init(&url);
    if (http_parser_parse_url(path, request->target_size, 0, &url) != 0)
        return HTTP_STATUS_BAD_REQUEST;
    if (url.field_data[UF_PATH].len == 0) /* As in `http://host`. */
        memcpy(path, "/", sizeof "/");
    else if (!decode(path, path + url.field_data[UF_PATH].off, url.field_data[UF_PATH].len))
        return HTTP_STATUS_BAD_REQUEST;
    if (path[0] != '/')
        return HTTP_STATUS_BAD_REQUEST;
    /* After decoding, so that `%2e%2e` and `..%2f` are seen for what they are. */
    if (!tidy(path))
        return HTTP_STATUS_FORBIDDEN;

    size_t length = strlen(path);
    request->wants_index = path[length - 1] == '/';
    request->query = request->target + url.field_data[UF_QUERY].off;
    request->query_size = request->wants_index ? 0 : url.field_data[UF_QUERY].len;
    if (request->wants_index)
        memcpy(path + length, REQUEST_INDEX_NAME, sizeof REQUEST_INDEX_NAME);
    return HTTP_STATUS_OK;
}

/* Pausing makes http_parser_execute() return. */
static int decide(http_parser *parser, enum http_status verdict) {
    struct request *request = parser->data;
    request->verdict = verdict;
    http_parser_pause(parser, 1);
    return 0;
}

static int on_message_begin(http_parser *parser) {
    struct request *request = parser->data;
    request->begun = true;
    return 0;
}

static int on_url(http_parser *parser, const char *text, size_t size) {
    struct request *request = parser->data;
    request->head_only = parser->method == HTTP_HEAD;
    if (size > REQUEST_TARGET_LIMIT - request->target_size)
        return decide(parser, HTTP_STATUS_URI_TOO_LONG);
    memcpy(request->target + request->target_size, text, size);
    request->target_size += size;
    return 0;
}

/* A name may arrive in pieces. */
static int on_header_field(http_parser *parser, const char *text, size_t size) {
    struct request *request = parser->data;
    bool matches = request->field_size == 0 || request->field_is_host;
    matches = matches && request->field_size + size <= strlen("host");
    for (size_t i = 0; matches && i < size; i++)
        matches = tolower((unsigned char)text[i]) == "host"[request->field_size + i];
    request->field_is_host = matches;
    request->field_size += size;
    return 0;
}

static int on_header_value(http_parser *parser, const char *text, size_t size) {
    struct request *request = parser->data;
    (void)text;
    (void)size;
    request->hosts += request->field_size == strlen("host") && request->field_is_host;
    request->field_size = 0;
    return 0;
}

/* These refusals do not wait for a body. */
static int on_headers_complete(http_parser *parser) {
    struct request *request = parser->data;
    request->is_old = parser->http_minor == 0;
    if (parser->http_major > 1)
        return decide(parser, HTTP_STATUS_HTTP_VERSION_NOT_SUPPORTED);
    if (parser->http_major == 0 || request->hosts > 1 || (request->hosts == 0 && !request->is_old))
        return decide(parser, HTTP_STATUS_BAD_REQUEST);
    if (parser->method != HTTP_GET && parser->method != HTTP_HEAD)
        return decide(parser, HTTP_STATUS_METHOD_NOT_ALLOWED);
    return 0;
}

static int on_message_complete(http_parser *parser) {
    struct request *request = parser->data;
    request->begun = false;
    request->keep_alive = http_should_keep_alive(parser);
    return decide(parser, read_target(request));
}

void request_set_up(void) {
    http_parser_set_max_header_size(REQUEST_HEADER_LIMIT);
}

void request_init(struct request *request) {
    memset(request, 0, offsetof(struct request, target));
    http_parser_init(&request->parser, HTTP_REQUEST);
    request->parser.data = request;
}

size_t request_parse(struct request *request, const char *data, size_t size) {
    static const http_parser_settings callbacks = {.on_message_begin = on_message_begin,
                                                   .on_url = on_url,
                                                   .on_header_field = on_header_field,
                                                   .on_header_value = on_header_value,
                                                   .on_headers_complete = on_headers_complete,
                                                   .on_message_complete = on_message_complete};
    if (request->verdict != 0)
        request_init(request);
    size_t consumed = http_parser_execute(&request->parser, &callbacks, data, size);
    enum http_errno error = HTTP_PARSER_ERRNO(&request->parser);
    if (error == HPE_HEADER_OVERFLOW)
        request->verdict = HTTP_STATUS_REQUEST_HEADER_FIELDS_TOO_LARGE;
    else if (error != HPE_OK && error != HPE_PAUSED)
        request->verdict = HTTP_STATUS_BAD_REQUEST;
    return consumed;
}
