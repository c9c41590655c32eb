#include "reply.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

static uv_mutex_t calendar_lock; /* gmtime() has one result for all threads. */

bool reply_set_up(void) {
    return uv_mutex_init(&calendar_lock) == 0;
}

static void add_bytes(struct output *output, const char *data, size_t size) {
    memcpy(output->data + output->size, data, size);
    output->size += size;
}

static void add(struct output *output, const char *text) {
    add_bytes(output, text, strlen(text));
}

/* Percent-encodes all but letters, digits and what is `allowed`, so nothing can end the header. */
static void add_encoded(struct output *output, const char *text, size_t size, const char *allowed) {
    static const char digits[] = "0123456789ABCDEF";
    for (size_t i = 0; i < size; i++) {
        unsigned char letter = (unsigned char)text[i];
        if (isalnum(letter) || strchr(allowed, letter) != NULL)
            add_bytes(output, &text[i], 1);
        else
            add_bytes(output, (char[]){'%', digits[letter / 16], digits[letter % 16]}, 3);
    }
}

static const char *date_header(void) {
    static _Thread_local time_t written;
    static _Thread_local char text[48];
    time_t now = time(NULL);
    if (now != written) {
        written = now;
        uv_mutex_lock(&calendar_lock);
        strftime(text, sizeof text, "Date: %a, %d %b %Y %H:%M:%S GMT\r\n", gmtime(&now));
        uv_mutex_unlock(&calendar_lock);
    }
    return text;
}

static void end_headers(struct output *output, const struct request *request) {
    add(output, date_header());
    if (!request->keep_alive)
        add(output, "Connection: close\r\n");
    else if (request->is_old)
        add(output, "Connection: keep-alive\r\n");
    add(output, "\r\n");
}

void reply_with_document(struct output *output, const struct request *request,
                         const struct document *document) {
    add(output, "HTTP/1.1 200 OK\r\n");
    add(output, document->headers);
    end_headers(output, request);
    if (document->bytes != NULL && !request->head_only)
        add_bytes(output, document->bytes, (size_t)document->size);
}

void reply_with_status(struct output *output, const struct request *request,
                       enum http_status status) {
    char body[64];
    char head[192];
    int size = snprintf(body, sizeof body, "%d %s\n", (int)status, http_status_str(status));
    snprintf(head, sizeof head,
             "HTTP/1.1 %.*s\r\nContent-Type: text/plain\r\nContent-Length: %d\r\n", size - 1, body,
             size);
    add(output, head);
    if (status == HTTP_STATUS_METHOD_NOT_ALLOWED)
        add(output, "Allow: GET, HEAD\r\n");
    if (status == HTTP_STATUS_MOVED_PERMANENTLY) {
        /* The path has no empty segment, so it cannot be taken for `//another.host`. */
        add(output, "Location: ");
        add_encoded(output, request->target, strlen(request->target), "/-._~");
        add(output, request->query_size > 0 ? "/?" : "/");
        add_encoded(output, request->query, request->query_size, "/-._~%!$&'()*+,;=:@?");
        add(output, "\r\n");
    }
    end_headers(output, request);
    if (!request->head_only)
        add(output, body);
}

static enum http_status status_for(const struct request *request, int error) {
    switch (error) {
    case QUERN_EISDIR:
        if (request->wants_index)
            return HTTP_STATUS_NOT_FOUND;
        /* Encoding may triple the location. */
        return 3 * (strlen(request->target) + request->query_size) > DOCUMENT_SMALL_SIZE
                   ? HTTP_STATUS_URI_TOO_LONG
                   : HTTP_STATUS_MOVED_PERMANENTLY;
    case QUERN_ENOENT:
        return HTTP_STATUS_NOT_FOUND;
    case QUERN_EACCES:
    case QUERN_EPERM:
        return HTTP_STATUS_FORBIDDEN;
    case QUERN_EMFILE:
    case QUERN_ENFILE:
    case QUERN_ENOMEM:
    case QUERN_ECANCELED:
        return HTTP_STATUS_SERVICE_UNAVAILABLE;
    default:
        return HTTP_STATUS_INTERNAL_SERVER_ERROR;
    }
}

void reply_with_error(struct output *output, const struct request *request, int error) {
    reply_with_status(output, request, status_for(request, error));
}
