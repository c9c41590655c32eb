#include "report.h"

#include <stdio.h>

enum {
    ROWS_MOST = 48, /* The last ends at 158 years. */
    BAR_WIDTH = 40,
    TEXT_SIZE = 32
};

static const struct {
    const char *name;
    const char *key;
    double percent;
} percentiles[] = {
    {"p50", "p50", 50}, {"p90", "p90", 90}, {"p99", "p99", 99}, {"p99.9", "p999", 99.9}};

#define PERCENTILE_COUNT (sizeof percentiles / sizeof *percentiles)

/* The requests that took less than `below_ns`, but no less than the previous row's. */
struct row {
    uint64_t below_ns;
    uint64_t count;
};

/* Rows end at 1, 2, 5, 10, 20 ... microseconds, and run from the fastest request to the slowest. */
static size_t make_rows(const struct histogram *latency, struct row rows[ROWS_MOST]) {
    size_t count = 0;
    uint64_t seen = 0;
    uint64_t limit = QUERN_MICROSECOND;
    for (unsigned step = 0; step < ROWS_MOST && seen < latency->count; step++) {
        uint64_t below = histogram_count_below(latency, limit);
        if (below > 0)
            rows[count++] = (struct row){limit, below - seen};
        seen = below;
        limit = step % 3 == 1 ? limit / 2 * 5 : limit * 2;
    }
    return count;
}

/* Three digits and a unit. The text is ASCII, which every console shows. */
static const char *scaled(double value, double step, const char *const units[4],
                          char text[TEXT_SIZE]) {
    size_t unit = 0;
    for (; value >= 999.5 && unit < 3; unit++)
        value /= step;
    snprintf(text, TEXT_SIZE, value < 999.5 ? "%.3g %s" : "%.0f %s", value, units[unit]);
    return text;
}

static const char *as_time(double nanoseconds, char text[TEXT_SIZE]) {
    return scaled(nanoseconds, 1000, (const char *const[]){"ns", "us", "ms", "s"}, text);
}

static const char *as_bytes(double bytes, char text[TEXT_SIZE]) {
    return scaled(bytes, 1024, (const char *const[]){"B", "KiB", "MiB", "GiB"}, text);
}

static void print_histogram(const struct histogram *latency) {
    struct row rows[ROWS_MOST];
    size_t count = make_rows(latency, rows);
    uint64_t tallest = 1;
    for (size_t index = 0; index < count; index++)
        tallest = rows[index].count > tallest ? rows[index].count : tallest;

    for (const struct row *row = rows; row < rows + count; row++) {
        char text[TEXT_SIZE];
        printf("  < %6s %11llu %6.2f%%%s", as_time((double)row->below_ns, text),
               (unsigned long long)row->count, 100 * (double)row->count / (double)latency->count,
               row->count > 0 ? " " : "");
        for (uint64_t filled = 0; filled < row->count * BAR_WIDTH; filled += tallest)
            putchar('#');
        putchar('\n');
    }
}

void report_text(const struct plan *plan, const struct outcome *outcome) {
    const struct histogram *latency = &outcome->latency_ns;
    double requests = (double)latency->count;
    double bytes = requests * (double)plan->size;
    char server[QUERN_ADDRESS_TEXT_SIZE];
    char text[TEXT_SIZE];

    printf("server      %s\n", quern_address_format(&outcome->server, server));
    printf("load        %llu connection%s, %llu B a request, ",
           (unsigned long long)plan->connections, plan->connections == 1 ? "" : "s",
           (unsigned long long)plan->size);
    if (plan->rate > 0)
        printf("open loop at %.15g/s", plan->rate);
    else
        printf("closed loop");
    printf(" (%s, %u workers)\n", outcome->backend, (unsigned)outcome->workers);
    printf("requests    %.0f in %.2f s, all %s verified\n", requests, outcome->seconds,
           as_bytes(bytes, text));
    if (outcome->unsent > 0)
        printf("unsent      %llu: the rate was not kept, so the latency is understated\n",
               (unsigned long long)outcome->unsent);
    printf("throughput  %.*f requests/s, %s/s each way\n", requests < 100 * outcome->seconds,
           requests / outcome->seconds, as_bytes(bytes / outcome->seconds, text));

    printf("latency     min %s", as_time((double)latency->least, text));
    printf(", mean %s", as_time(histogram_mean(latency), text));
    printf(", max %s\npercentiles", as_time((double)latency->most, text));
    for (size_t index = 0; index < PERCENTILE_COUNT; index++)
        printf("%s %s %s", index > 0 ? "," : "", percentiles[index].name,
               as_time((double)histogram_percentile(latency, percentiles[index].percent), text));
    printf("\n\n");
    print_histogram(latency);
}

static double microseconds(uint64_t nanoseconds) {
    return (double)nanoseconds / 1000;
}

void report_json(const struct plan *plan, const struct outcome *outcome) {
    const struct histogram *latency = &outcome->latency_ns;
    unsigned long long bytes = latency->count * plan->size;
    char server[QUERN_ADDRESS_TEXT_SIZE];

    printf("{\"server\":\"%s\",\"backend\":\"%s\",\"workers\":%u,\"connections\":%llu,"
           "\"size\":%llu,",
           quern_address_format(&outcome->server, server), outcome->backend,
           (unsigned)outcome->workers, (unsigned long long)plan->connections,
           (unsigned long long)plan->size);
    if (plan->rate > 0)
        printf("\"rate\":%.15g,", plan->rate);
    else
        printf("\"rate\":null,");
    printf("\"seconds\":%.6f,\"requests\":%llu,\"unsent\":%llu,\"bytes\":%llu,"
           "\"requests_per_second\":%.3f,\"bytes_per_second\":%.3f,",
           outcome->seconds, (unsigned long long)latency->count,
           (unsigned long long)outcome->unsent, bytes, (double)latency->count / outcome->seconds,
           (double)bytes / outcome->seconds);

    printf("\"latency_us\":{\"min\":%.3f,\"mean\":%.3f,", microseconds(latency->least),
           histogram_mean(latency) / 1000);
    for (size_t index = 0; index < PERCENTILE_COUNT; index++)
        printf("\"%s\":%.3f,", percentiles[index].key,
               microseconds(histogram_percentile(latency, percentiles[index].percent)));
    printf("\"max\":%.3f},\"histogram\":[", microseconds(latency->most));

    struct row rows[ROWS_MOST];
    size_t count = make_rows(latency, rows);
    for (size_t index = 0; index < count; index++)
        printf("%s{\"below_us\":%.0f,\"count\":%llu}", index > 0 ? "," : "",
               microseconds(rows[index].below_ns), (unsigned long long)rows[index].count);
    printf("]}\n");
}
