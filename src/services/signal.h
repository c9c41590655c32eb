/* Signal watches of a simulated runtime, which the OS knows nothing of. */
#ifndef SERVICES_SIGNAL_H
#define SERVICES_SIGNAL_H

#include <stdbool.h>

struct scheduler;

/* Counts an arrival in each watch of `number`. Returns whether there was one. */
bool signals_simulate_arrival(struct scheduler *scheduler, int number);

/* Fails every wait on the present watches with `status`, now and from now on. */
void signals_simulate_failure(struct scheduler *scheduler, int status);

#endif
