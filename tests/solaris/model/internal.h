/* What the model's files share. */
#ifndef MODEL_INTERNAL_H
#define MODEL_INTERNAL_H

#include "base/list.h"

#include <errno.h>
#include <solaris_model.h>
#include <stdint.h>
#include <time.h>

#define CONTAINER_OF(pointer, type, field)                                                         \
    ((type *)(void *)((char *)(pointer)-offsetof(type, field)))

#define SECOND_NS INT64_C(1000000000)

/* Whether this call is to meet the fault. */
bool fault_strikes(enum model_fault fault);

/* What close() does besides closing. */
void aio_note_close(int descriptor);
void port_note_close(int descriptor);
int __real_close(int descriptor);

/* Ends the workers, which illumos never does, unless they have something to do. */
void aio_retire_if_idle(void);

/* Turns an errno, or 0, into a call's result. */
static inline int result_of(int error) {
    if (error != 0)
        errno = error;
    return error != 0 ? -1 : 0;
}

static inline int64_t now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * SECOND_NS + now.tv_nsec;
}

static inline struct timespec timespec_of(int64_t time_ns) {
    return (struct timespec){time_ns / SECOND_NS, time_ns % SECOND_NS};
}

#endif
