/* Writing replies. Each function adds one to the output, which must satisfy reply_fits(). */
#ifndef HTTP_SERVER_REPLY_H
#define HTTP_SERVER_REPLY_H

#include "document.h"
#include "request.h"

enum {
    REPLY_LARGEST = DOCUMENT_SMALL_SIZE + 1024
};

struct output {
    size_t size;
    char data[2 * REPLY_LARGEST];
};

static inline bool reply_fits(const struct output *output) {
    return sizeof output->data - output->size >= REPLY_LARGEST;
}

/* Call it once, first. False if memory is short. */
bool reply_set_up(void);

/* The body of a document that has an open file is left to the caller. */
void reply_with_document(struct output *output, const struct request *request,
                         const struct document *document);

void reply_with_status(struct output *output, const struct request *request,
                       enum http_status status);

/* Answers for a failed document_load(); for a folder, with a redirect. */
void reply_with_error(struct output *output, const struct request *request, int error);

#endif
