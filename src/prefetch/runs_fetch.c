/* A seek's own fetch of the values and updates of the key that it has found.
 *
 * Left to the caller, each level of each run is a wait of its own. Fetched a level at a time, all
 * runs wait together, and values arrive with the starts of their updates.
 *
 * That only costs time if the data is at hand, and nothing cheap says whether it is. So a seek just
 * counts down, and now and then the clock gives the pace of seeks. Runs in memory are fetched while
 * the pace is so slow that the fetch is a small part of it. For paged runs a slow pace may also be
 * the caller's own work, so one fetch is timed, and more follow only while fetches have to wait. */
#include "prefetch/runs_fetch.h"

#include "prefetch/runs_search.h"

#include <quern/timer.h>

enum {
    PERIOD_GROWTH = 4,
    LONGEST_PERIOD = 256,
    SLOW_IN_MEMORY_NS = 500, /* For each run. */
    SLOW_PAGED_NS = 5000,
    /* For each run that has the key. Asking for pages that are there takes far less. */
    WAITED_NS = 15000,
    /* How many fetches in a row may find their pages there. */
    CREDIT = 16
};

void fetcher_init(quern_cursor *cursor, bool memory_is_large) {
    struct fetcher *fetcher = &cursor->fetcher;
    for (size_t i = 0; i < cursor->run_count; i++)
        if (cursor->runs[i].values.count != 0 &&
            (cursor->hinting[i] == QUERN_HINT_PAGED ||
             (cursor->hinting[i] == QUERN_HINT_MEMORY && memory_is_large)))
            fetcher->kinds |= 1U << cursor->hinting[i];
    if (fetcher->kinds == 0)
        return;
    fetcher->countdown = fetcher->period = fetcher->left_in_period = 1;
    fetcher->period_began_ns = quern_now();
}

static void end_period(quern_cursor *cursor) {
    struct fetcher *fetcher = &cursor->fetcher;
    uint64_t now_ns = quern_now(), pace_ns = (now_ns - fetcher->period_began_ns) / fetcher->period;
    fetcher->fetches_memory = (fetcher->kinds & 1U << QUERN_HINT_MEMORY) &&
                              pace_ns >= SLOW_IN_MEMORY_NS * cursor->run_count;
    bool may_wait = (fetcher->kinds & 1U << QUERN_HINT_PAGED) && pace_ns >= SLOW_PAGED_NS;
    fetcher->credit = may_wait ? LARGER(fetcher->credit, 1) : 0;
    fetcher->period = SMALLER(PERIOD_GROWTH * fetcher->period, LONGEST_PERIOD);
    fetcher->left_in_period = fetcher->period;
    fetcher->period_began_ns = now_ns;
}

/* Returns how many runs of that kind have the key. */
static size_t fetch(const quern_cursor *cursor, quern_hinting kind, const void *key) {
    uint8_t matches[QUERN_CURSOR_MAX_RUNS];
    _Static_assert(QUERN_CURSOR_MAX_RUNS - 1 <= UINT8_MAX, "a run's index must fit");
    size_t count = 0;
    for (size_t i = 0; i < cursor->run_count; i++)
        if (cursor->hinting[i] == kind &&
            run_has_key_at(cursor, &cursor->runs[i], cursor->places[i].key, key))
            matches[count++] = (uint8_t)i;
    search_fetch_current(cursor, matches, count);
    return count;
}

static void fetch_pages(quern_cursor *cursor, const void *key) {
    struct fetcher *fetcher = &cursor->fetcher;
    uint64_t began_ns = quern_now();
    size_t count = fetch(cursor, QUERN_HINT_PAGED, key);
    if (count == 0)
        return;
    /* Any wait for the values belongs to the measure, and the caller is about to have it. */
    cursor->knows_key = cursor->knows_value = false;
    quern_cursor_value(cursor);
    bool waited = quern_now() - began_ns >= count * WAITED_NS;
    fetcher->credit = waited ? CREDIT : fetcher->credit - 1;
    fetcher->awaits_reader = true;
}

void fetcher_run(quern_cursor *cursor, const void *key, unsigned hinted) {
    struct fetcher *fetcher = &cursor->fetcher;
    if (fetcher->kinds == 0)
        return;
    /* A caller that only asks whether keys exist must not wait for their values. */
    if (fetcher->awaits_reader)
        fetcher->credit = 0;
    fetcher->awaits_reader = false;
    if (!fetcher->is_stepping)
        fetcher->left_in_period = 1;
    if (--fetcher->left_in_period == 0)
        end_period(cursor);
    if (fetcher->fetches_memory && !(hinted & 1U << QUERN_HINT_MEMORY))
        fetch(cursor, QUERN_HINT_MEMORY, key);
    if (fetcher->credit != 0 && !(hinted & 1U << QUERN_HINT_PAGED))
        fetch_pages(cursor, key);
    fetcher->is_stepping = fetcher->fetches_memory || fetcher->credit != 0;
    fetcher->countdown = fetcher->is_stepping ? 1 : fetcher->left_in_period;
}
