/* Hands each request to the code for its verb and its kind of endpoint. */
#ifndef WIN32_REQUEST_H
#define WIN32_REQUEST_H

#include "stream/backend.h"

/* Members of `struct backend_type` and `struct system_calls`. */
void win32_submit(struct backend *backend, struct request *requests, size_t count, uint32_t slot);
void win32_perform(struct backend *backend, struct request *request);
void win32_cancel(struct backend *backend, struct endpoint *endpoint, enum direction direction);

#endif
