/* Printing results, as a table or as JSON. */
#ifndef BENCH_REPORT_H
#define BENCH_REPORT_H

#include "bench.h"

/* One metric over the rounds. Both are NAN for a side that did not run. */
typedef struct report_figure {
    double median;
    double spread; /* The interquartile range, as a fraction of the median. */
} report_figure;

typedef struct report_row {
    const bench_case *definition;
    const bench_variant *variant;
    const char *backend;
    const char *interface;
    int rounds;
    const report_figure *quern; /* One for each metric. */
    const report_figure *peer;
} report_row;

void report_table_heading(const bench_case *definition, int rounds);
void report_table_row(const report_row *row);
void report_json_row(const report_row *row);

#endif
