/* Errands: pooled tasks, for work that has no task of its own to post. */
#ifndef SCHED_POOLED_TASK_H
#define SCHED_POOLED_TASK_H

#include "stream/io.h"

struct errand {
    quern_task task;
    struct io *io;
    void (*run)(void *context);
    void *context;
};

static inline void errand_destroy(struct errand *errand) {
    slab_give(&errand->io->errands, errand);
}

static inline void errand_run(quern_task *task) {
    struct errand *errand = QUERN_CONTAINER_OF(task, struct errand, task);
    void (*run)(void *context) = errand->run;
    void *context = errand->context;
    errand_destroy(errand);
    run(context);
}

/* NULL when memory has run out. Send it or destroy it. */
static inline struct errand *errand_create(struct io *io, void (*run)(void *context),
                                           void *context) {
    struct errand *errand = slab_take(&io->errands);
    if (errand)
        *errand = (struct errand){{NULL, errand_run}, io, run, context};
    return errand;
}

static inline void errand_send(struct errand *errand, quern_executor *executor) {
    executor_post(executor, &errand->task, POST_EVENT);
}

#endif
