/* Steering the model from a test. Main thread only. */
#ifndef QUERN_TESTS_STEERING_H
#define QUERN_TESTS_STEERING_H

#include "connection.h"

#include <errno.h>
#include <solaris_model.h>
#include <sys/asynch.h>

#define AIO_FAILED ((aio_result_t *)-1)

/* Asserts that `call` gives -1 with this errno. */
#define assert_fails(call, error)                                                                  \
    do {                                                                                           \
        intptr_t result_ = (intptr_t)(call);                                                       \
        int error_ = errno;                                                                        \
        assert_int_equal(result_, -1);                                                             \
        assert_int_equal(error_, error);                                                           \
    } while (0)

/* Each test starts with this: no stall, the default limit, and every fault at `fault_period`. */
void steer_model(unsigned fault_period);

/* Two connected, blocking sockets, which are closed after the test unless set to -1. */
struct pair {
    int near, far;
};

struct pair *new_pair(void);
void put_byte(int socket);

/* An aioread of one byte. It is cancelled after the test. */
struct reading {
    aio_result_t result;
    char byte;
    struct reading *earlier;
};

struct reading *start_reading(int descriptor);
/* aiowait for up to PATIENCE_NS; and for just long enough to show that nothing comes. */
aio_result_t *await_patiently(void);
aio_result_t *await_briefly(void);

#endif
