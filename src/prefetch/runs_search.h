/* Searching for a group of keys at once, so that their waits overlap. */
#ifndef PREFETCH_RUNS_SEARCH_H
#define PREFETCH_RUNS_SEARCH_H

#include "prefetch/runs_cursor.h"

enum {
    GROUP_KEYS = 64
};

struct search {
    const quern_cursor *cursor;
    const char *keys;
    size_t count;
    size_t *positions; /* GROUP_KEYS for each run. */
    /* Cleared to stop a search at its next step. It orders nothing. */
    atomic_bool wanted;
};

/* Finds the keys' positions in the runs of one kind. False if it was stopped. */
bool search_keys(struct search *search, quern_hinting kind);

/* After that, fetches the values and updates of the keys that those runs have. */
void search_fetch_matches(struct search *search, quern_hinting kind);

/* The same for the keys that the cursor is at in these runs. */
void search_fetch_current(const quern_cursor *cursor, const uint8_t *runs, size_t count);

/* Starts fetching a valid span, as the container asks: up to `most_bytes` of each of its slices. */
void search_fetch(const quern_container *container, struct span span, size_t most_bytes);

#endif
