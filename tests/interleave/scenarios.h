#ifndef QUERN_TESTS_SCENARIOS_H
#define QUERN_TESTS_SCENARIOS_H

#include "explorer.h"

/* Each list ends with an empty entry. */
extern const struct scenario queue_scenarios[], scheduler_scenarios[], cancel_scenarios[];

/* A runtime on one of the two backends, by the seed. Ending it checks that its memory is freed. */
quern_runtime *begin_runtime(int workers);
void end_runtime(quern_runtime *runtime);

/* The backends' one stream, on which the bytes 0, 1, 2... arrive. */
quern_handle *open_stream(quern_executor *executor);
/* Lets one more arrive. */
void stream_feed(void);
/* How many of them Quern has taken. */
int stream_taken(void);

#endif
