/* The snippets of doc/observing.md. */
#include <quern.h>
#include <stdio.h>
#include <stdlib.h>

uint64_t tail_latency(quern_runtime *runtime) {
    quern_stats stats;
    quern_runtime_stats(runtime, &stats);
    uint64_t p99_ns = stats.lanes[QUERN_LANE_NORMAL].response.p99_ns;
    return p99_ns;
}

char *metrics_page(quern_stats stats) {
    size_t size = quern_stats_prometheus(&stats, "api", NULL, 0) + 1;
    char *page = malloc(size);
    if (page != NULL)
        quern_stats_prometheus(&stats, "api", page, size);
    return page;
}

static void on_slow(const quern_slow_callback *slow, void *context) {
    fprintf(stderr, "a %s callback at %p has held worker %u for %.0f ms\n", slow->kind,
            (void *)slow->callback, slow->worker, (double)slow->held_ns / 1e6);
}

quern_config watchful_config(void) {
    quern_config config = {.on_slow_callback = on_slow, .slow_callback_ns = 20 * QUERN_MILLISECOND};
    return config;
}
