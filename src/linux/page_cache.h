/* Using what the page cache holds, without waiting for a disk. */
#ifndef LINUX_PAGE_CACHE_H
#define LINUX_PAGE_CACHE_H

#include "stream/backend.h"

/* Like posix_submit, but it also reads and sends from files whose pages are cached. */
void page_cache_submit(struct backend *backend, struct request *request);

#endif
