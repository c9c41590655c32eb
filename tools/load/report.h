/* Printing the figures, on standard output. The outcome must hold at least one request. */
#ifndef TOOLS_LOAD_REPORT_H
#define TOOLS_LOAD_REPORT_H

#include "traffic.h"

void report_text(const struct plan *plan, const struct outcome *outcome);

/** One object, on one line. */
void report_json(const struct plan *plan, const struct outcome *outcome);

#endif
