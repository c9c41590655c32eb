/* Reading what the page cache holds, without waiting for a disk. */
#ifndef LINUX_PAGE_CACHE_H
#define LINUX_PAGE_CACHE_H

#include "io/backend.h"

/* Returns true if it has answered the file's request. */
bool page_cache_read(struct request *request);

#endif
