#include "steering.h"

#include <sys/socket.h>
#include <unistd.h>

void steer_model(unsigned fault_period) {
    model_stall(false);
    model_set_port_limit(0);
    model_spare_this_thread(false);
    model_set_all_faults(fault_period);
}

static void close_pair(void *argument) {
    struct pair *pair = argument;
    if (pair->near >= 0)
        close(pair->near);
    if (pair->far >= 0)
        close(pair->far);
}

struct pair *new_pair(void) {
    int sockets[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, sockets), 0);
    struct pair *pair = NEW(struct pair);
    *pair = (struct pair){sockets[0], sockets[1]};
    defer(close_pair, pair);
    return pair;
}

void put_byte(int socket) {
    assert_true(os_send(socket, "x", 1));
}

static void cancel_reading(void *reading) {
    aiocancel(&((struct reading *)reading)->result);
}

struct reading *start_reading(int descriptor) {
    struct reading *reading = NEW(struct reading);
    reading->result.aio_return = AIO_INPROGRESS;
    assert_int_equal(aioread(descriptor, &reading->byte, 1, 0, SEEK_SET, &reading->result), 0);
    defer(cancel_reading, reading);
    return reading;
}

aio_result_t *await_patiently(void) {
    return aiowait(&(struct timeval){PATIENCE_NS / QUERN_SECOND, 0});
}

aio_result_t *await_briefly(void) {
    return aiowait(&(struct timeval){0, 50000});
}
