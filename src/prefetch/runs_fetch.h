/* Fetching what a seek has found, with no hint. */
#ifndef PREFETCH_RUNS_FETCH_H
#define PREFETCH_RUNS_FETCH_H

#include "prefetch/runs_cursor.h"

/* The fetcher is zeroed. */
void fetcher_init(quern_cursor *cursor);

/* For the seek that ends the countdown, once it has found its places and before it arrives. */
void fetcher_run(quern_cursor *cursor, const void *key, bool was_hinted);

#endif
