#include "report.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

static size_t metric_count(const report_row *row) {
    size_t count = 0;
    while (count < BENCH_MAX_METRICS && row->definition->metrics[count].name)
        count++;
    return count;
}

/* Above 1 if Quern is better; NAN if there is nothing to compare. */
static double ratio_of(const report_row *row, size_t metric) {
    double quern = row->quern[metric].median;
    double peer = row->peer[metric].median;
    bench_better better = row->definition->metrics[metric].better;
    if (better == BENCH_NEITHER)
        return NAN;
    return better == BENCH_HIGHER ? quern / peer : peer / quern;
}

/* NAN if the metric has no target. */
static double target_of(const report_row *row, size_t metric) {
    const bench_variant *variant = row->variant;
    if (variant->target == 0 || (metric > 0 && !row->definition->metrics[metric].targeted))
        return NAN;
    if (row->definition->metrics[metric].target != 0)
        return row->definition->metrics[metric].target;
    if (variant->epoll_target != 0 && strcmp(row->backend, "epoll") == 0)
        return variant->epoll_target == BENCH_NO_TARGET ? NAN : variant->epoll_target;
    return variant->target;
}

static double limit_of(const report_row *row, size_t metric) {
    return metric == 0 && row->variant->limit > 0 ? row->variant->limit : NAN;
}

static bool is_judged(const report_row *row, size_t metric) {
    return !isnan(target_of(row, metric)) && !isnan(ratio_of(row, metric));
}

static bool is_missed(const report_row *row, size_t metric) {
    return ratio_of(row, metric) < target_of(row, metric) ||
           row->quern[metric].median > limit_of(row, metric);
}

void report_table_heading(const bench_case *definition, int rounds) {
    printf("\n%s: %s\n", definition->name, definition->summary);
    printf("medians of %d round%s, with the interquartile range\n", rounds, rounds == 1 ? "" : "s");
    printf("%-24s %-9s %-8s %-22s %16s %16s %8s  %s\n", "variant", "interface", "backend", "metric",
           "quern", "peer", "ratio", "target");
}

static void print_figure(report_figure figure, int rounds) {
    if (isnan(figure.median)) {
        printf(" %16s", "-");
        return;
    }
    char spread[32] = "";
    if (rounds > 1)
        snprintf(spread, sizeof spread, "(%.0f%%)", 100 * figure.spread);
    int decimals = figure.median >= 1000 ? 0 : figure.median >= 10 ? 1 : 2;
    printf(" %9.*f %6s", decimals, figure.median, spread);
}

void report_table_row(const report_row *row) {
    const bench_variant *variant = row->variant;
    char title[64];
    snprintf(title, sizeof title, "%s %s", variant->name, variant->setting ? variant->setting : "");
    for (size_t i = 0; i < metric_count(row); i++) {
        const bench_metric *metric = &row->definition->metrics[i];
        char label[64];
        snprintf(label, sizeof label, "%s, %s", metric->name, metric->unit);
        printf("%-24s %-9s %-8s %-22s", i == 0 ? title : "", i == 0 ? row->interface : "",
               i == 0 ? row->backend : "", label);
        print_figure(row->quern[i], row->rounds);
        print_figure(row->peer[i], row->rounds);
        if (!isnan(ratio_of(row, i)))
            printf(" %8.*f", ratio_of(row, i) < 10 ? 3 : 1, ratio_of(row, i));
        if (is_judged(row, i)) {
            printf("  %s: %gx %s", is_missed(row, i) ? "MISSED" : "met", target_of(row, i),
                   variant->peer_name);
            if (!isnan(limit_of(row, i)))
                printf(", at most %g %s", limit_of(row, i), metric->unit);
        } else if (i == 0 && !isnan(ratio_of(row, i))) {
            printf("  none (%s)", variant->peer_name);
        }
        putchar('\n');
    }
}

static void print_number(const char *prefix, const char *name, double value) {
    printf(",\"%s%s\":", prefix, name);
    if (isfinite(value))
        printf("%.8g", value);
    else
        fputs("null", stdout);
}

/* Every string here is a literal of the program's own, so none needs escaping. */
void report_json_row(const report_row *row) {
    const bench_metric *metrics = row->definition->metrics;
    printf("{\"case\":\"%s\",\"variant\":\"%s\",\"backend\":\"%s\",\"unit\":\"%s\"",
           row->definition->name, row->variant->name, row->backend, metrics[0].unit);
    if (row->definition->wide)
        printf(",\"interface\":\"%s\"", row->interface);
    print_number("", "quern", row->quern[0].median);
    print_number("", "peer", row->peer[0].median);
    printf(",\"peer_name\":\"%s\"", row->variant->peer_name);
    print_number("", "ratio", ratio_of(row, 0));
    if (row->variant->setting)
        printf(",\"setting\":\"%s\"", row->variant->setting);
    print_number("", "rounds", row->rounds);
    print_number("quern_", "spread", row->quern[0].spread);
    print_number("peer_", "spread", row->peer[0].spread);

    bool missed = is_missed(row, 0);
    for (size_t i = 1; i < metric_count(row); i++) {
        print_number("quern_", metrics[i].name, row->quern[i].median);
        print_number("peer_", metrics[i].name, row->peer[i].median);
        if (metrics[i].better != BENCH_NEITHER)
            print_number("ratio_", metrics[i].name, ratio_of(row, i));
        printf(",\"unit_%s\":\"%s\"", metrics[i].name, metrics[i].unit);
        if (!missed && is_missed(row, i))
            printf(",\"missed_by\":\"%s\"", metrics[i].name);
        missed = missed || is_missed(row, i);
    }
    print_number("", "target", target_of(row, 0));
    if (!isnan(limit_of(row, 0)))
        print_number("", "limit", limit_of(row, 0));
    printf(",\"met\":%s}\n", !is_judged(row, 0) ? "null" : missed ? "false" : "true");
}
