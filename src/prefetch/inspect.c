/* Looking at a window and at its current result. */
#include "prefetch/window.h"

#include <inttypes.h>
#include <stdio.h>

quern_executor *quern_window_executor(const quern_window *window) {
    return window ? window->strand : NULL;
}

const char *quern_window_error(const quern_window *window) {
    return window ? window->error : "";
}

void quern_window_get_stats(const quern_window *window, quern_window_stats *stats) {
    if (window && stats)
        *stats = window->stats;
}

/* Says why `wanted` cannot be given, as one line whatever the names hold. */
static int refuse(quern_window *window, const char *wanted) {
    const quern_result *held = &window->current;
    if (!window->has_current)
        snprintf(window->error, sizeof window->error, "%s: there is no current result", wanted);
    else if (held->status < 0)
        snprintf(window->error, sizeof window->error, "%s of '%.120s': %.60s", wanted, held->key,
                 quern_strerror(held->status));
    else
        snprintf(window->error, sizeof window->error,
                 "%s of '%.120s' was not asked for, or is not in this piece: it holds '%.60s', "
                 "%zu bytes at %" PRIu64,
                 wanted, held->key, held->part, held->size, held->offset);
    for (char *letter = window->error; *letter != '\0'; letter++)
        if ((unsigned char)*letter < ' ')
            *letter = '?';
    return window->has_current && held->status < 0 ? held->status : QUERN_EINVAL;
}

int quern_window_part(quern_window *window, const char *part, const void **data, size_t *size) {
    if (!window || !part || !data || !size)
        return QUERN_EINVAL;
    const quern_result *held = &window->current;
    if (!window->has_current || held->status < 0 || strcmp(part, held->part) != 0) {
        char wanted[72];
        snprintf(wanted, sizeof wanted, "part '%.60s'", part);
        return refuse(window, wanted);
    }
    *data = held->data;
    *size = held->size;
    return 0;
}

int quern_window_range(quern_window *window, uint64_t offset, size_t size, const void **data) {
    if (!window || !data)
        return QUERN_EINVAL;
    const quern_result *held = &window->current;
    if (!window->has_current || held->status < 0 || offset < held->offset || size > held->size ||
        offset - held->offset > held->size - size) {
        char wanted[72];
        snprintf(wanted, sizeof wanted, "the range of %zu bytes at %" PRIu64, size, offset);
        return refuse(window, wanted);
    }
    *data = (const char *)held->data + (offset - held->offset);
    return 0;
}
