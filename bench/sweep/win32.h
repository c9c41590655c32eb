/* The trials in win32/ that have no server. */
#ifndef BENCH_WIN32_H
#define BENCH_WIN32_H

#include "bench.h"

QUERN_BEGIN_DECLS

bench_trial_fn connect_with_win32;
bench_trial_fn cancel_with_win32;

QUERN_END_DECLS

#endif
