/* A seek's own fetch of the values and updates of the key that it has found, from paged runs.
 *
 * Left to the caller, each level of each run is a page fault of its own. Fetched a level at a time,
 * all runs wait together, and values arrive with the starts of their updates. Runs in memory gain
 * nothing from that, since the CPU overlaps those cache misses by itself.
 *
 * It only costs time if the pages are there, and nothing cheap says whether they are. So a seek
 * just counts down, and now and then the clock gives the pace of seeks. A slow pace may also be the
 * caller's own work, so one fetch is timed, and more follow only while fetches have to wait. */
#include "prefetch/runs_fetch.h"

#include "prefetch/runs_search.h"

#include <quern/timer.h>

enum {
    PERIOD_GROWTH = 4,
    LONGEST_PERIOD = 256,
    SLOW_PACE_NS = 5000,
    /* For each run that has the key. Asking for pages that are there takes far less. */
    WAITED_NS = 15000,
    /* How many fetches in a row may find their pages there. */
    CREDIT = 16
};

static bool has_paged_values(const quern_cursor *cursor, size_t run) {
    return cursor->hinting[run] == QUERN_HINT_PAGED && cursor->runs[run].values.count != 0;
}

void fetcher_init(quern_cursor *cursor) {
    struct fetcher *fetcher = &cursor->fetcher;
    for (size_t i = 0; i < cursor->run_count; i++)
        if (has_paged_values(cursor, i))
            fetcher->countdown = fetcher->period = fetcher->left_in_period = 1;
    if (fetcher->period != 0)
        fetcher->period_began_ns = quern_now();
}

static void end_period(struct fetcher *fetcher) {
    uint64_t now_ns = quern_now();
    bool is_slow = now_ns - fetcher->period_began_ns >= (uint64_t)fetcher->period * SLOW_PACE_NS;
    fetcher->credit = is_slow ? LARGER(fetcher->credit, 1) : 0;
    fetcher->period = SMALLER(PERIOD_GROWTH * fetcher->period, LONGEST_PERIOD);
    fetcher->left_in_period = fetcher->period;
    fetcher->period_began_ns = now_ns;
}

static void fetch(quern_cursor *cursor, const void *key) {
    uint8_t matches[QUERN_CURSOR_MAX_RUNS];
    _Static_assert(QUERN_CURSOR_MAX_RUNS - 1 <= UINT8_MAX, "a run's index must fit");
    size_t count = 0;
    for (size_t i = 0; i < cursor->run_count; i++)
        if (has_paged_values(cursor, i) &&
            run_has_key_at(cursor, &cursor->runs[i], cursor->places[i].key, key))
            matches[count++] = (uint8_t)i;
    if (count == 0)
        return;
    uint64_t began_ns = quern_now();
    search_fetch_current(cursor, matches, count);
    /* Any wait for the values belongs to the measure, and the caller is about to have it. */
    cursor->knows_key = cursor->knows_value = false;
    quern_cursor_value(cursor);
    bool waited = quern_now() - began_ns >= (uint64_t)count * WAITED_NS;
    cursor->fetcher.credit = waited ? CREDIT : cursor->fetcher.credit - 1;
    cursor->fetcher.awaits_reader = true;
}

void fetcher_run(quern_cursor *cursor, const void *key, bool was_hinted) {
    struct fetcher *fetcher = &cursor->fetcher;
    if (fetcher->period == 0)
        return;
    /* With credit it runs at every seek, and without only as a period ends. */
    bool ends_period = fetcher->credit == 0 || --fetcher->left_in_period == 0;
    /* A caller that only asks whether keys exist must not wait for their values. */
    if (fetcher->awaits_reader)
        fetcher->credit = 0;
    fetcher->awaits_reader = false;
    if (ends_period)
        end_period(fetcher);
    if (fetcher->credit != 0 && !was_hinted)
        fetch(cursor, key);
    fetcher->countdown = fetcher->credit != 0 ? 1 : fetcher->left_in_period;
}
