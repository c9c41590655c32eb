#ifndef QUERN_TESTS_SCENARIOS_H
#define QUERN_TESTS_SCENARIOS_H

#include "explorer.h"

/* Each list ends with an empty entry. */
extern const struct scenario queue_scenarios[], scheduler_scenarios[], hand_off_scenarios[],
    fork_scenarios[], cancel_scenarios[];
extern const struct scenario scope_scenarios[];

/* A runtime on one of the two backends, by the seed. Ending it checks that its memory is freed. */
quern_runtime *begin_runtime(int workers);
void end_runtime(quern_runtime *runtime);

/* The backends' one stream, on which the bytes 0, 1, 2... arrive. */
quern_handle *open_stream(quern_executor *executor);
/* Lets one more arrive. */
void stream_feed(void);
/* How many of them Quern has taken. */
int stream_taken(void);

/* Once @p thread waits in the backend it stays there, until this is called with NO_THREAD. */
#define NO_THREAD (-1)
void suspend_in_backend(int thread);
/* Whether it has got there. */
bool is_suspended_in_backend(void);

#endif
