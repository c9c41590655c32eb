/* The trace that QUERN_TRACE asks for, in Chrome's JSON format. All runtimes of a process share
 * it. */
#ifndef OBSERVE_TRACE_H
#define OBSERVE_TRACE_H

#include "observe/observe.h"

/* Sets `*tracing` if a trace is wanted; trace_close must then follow. Returns a status, whose cause
 * it writes where the config asks. */
int trace_open(const quern_config *config, bool *tracing);
void trace_close(void);

/* Labels the calling thread's track. */
void trace_name_thread(const char *name);
void trace_add(const struct span *span, uint64_t end_ns);
void trace_flush(void);

#endif
