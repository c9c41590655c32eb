/* Documents that were loaded within the last second, at most 1,024 of them. Any thread. */
#ifndef HTTP_SERVER_CACHE_H
#define HTTP_SERVER_CACHE_H

#include "document.h"

/* False if memory is short. */
bool cache_start(quern_runtime *runtime);

/* Empties the cache for good. Call it before the runtime shuts down. */
void cache_stop(void);

/* A reference to the document of that name, or NULL if there is none or its file has changed. */
struct document *cache_find(const char *name);

/* Takes a reference of its own, if it keeps the document. */
void cache_add(struct document *document);

#endif
