/* The trace that QUERN_TRACE asks for, in Chrome's JSON format. All runtimes of a process share
 * it. */
#ifndef OBSERVE_TRACE_H
#define OBSERVE_TRACE_H

#include "sched/scheduler.h"

enum {
    TRACE_PATH_BYTES = 4096
};

/* Sets `*tracer` if a trace is wanted; trace_close must then follow. Returns a status, and gives
 * the trace's path for a message. */
int trace_open(const struct tracer **tracer, char path[TRACE_PATH_BYTES]);
void trace_close(void);

#endif
