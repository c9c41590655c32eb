/* How dumps and traces name things. */
#ifndef OBSERVE_DESCRIBE_H
#define OBSERVE_DESCRIBE_H

#include "base/text.h"
#include "sched/scheduler.h"

enum {
    DESCRIPTION_BYTES = 400
};

/* Its kind, its descriptor and its addresses. The caller keeps it alive, and holds no lock. */
void describe_handle(struct text *text, quern_handle *handle);

/* `FILE+0xOFFSET`, or the plain address if it is in no file. */
void describe_code(struct text *text, any_fn *function);

#endif
