/* The trimmer gives the memory of a burst back to the OS.
 *
 * A slab that has many free objects sets the trimmer's alarm. Each time that expires, a task trims
 * what no thread has needed since the time before. The alarm is set again only while there is a
 * surplus, so an idle runtime makes no wake-ups once its memory is back. */
#ifndef RUNTIME_TRIMMER_H
#define RUNTIME_TRIMMER_H

#include "sched/scheduler.h"

struct trimmer {
    struct scheduler *scheduler;
    atomic_bool is_due; /* The alarm is set, or the task posted. */
    struct alarm alarm;
    quern_task task;
};

/* Takes charge of the runtime's slabs, before they are used. */
void trimmer_init(quern_runtime *runtime);

#endif
