#include "steering.h"

#include <sys/socket.h>
#include <unistd.h>

static struct reading *readings;

void steer_model(unsigned fault_period) {
    model_stall(false);
    model_set_port_limit(0);
    model_spare_this_thread(false);
    model_set_all_faults(fault_period);
}

/* aiocancel does not wait for the worker to let go of the buffer and the descriptor. */
static void end_readings(void *unused) {
    (void)unused;
    for (; readings; readings = readings->earlier)
        aiocancel(&readings->result);
    model_stall(false);
    assert_eventually(model_census().busy_workers == 0);
}

static void close_pair(void *argument) {
    struct pair *pair = argument;
    end_readings(NULL);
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

struct reading *start_reading(int descriptor) {
    struct reading *reading = NEW(struct reading);
    reading->result.aio_return = AIO_INPROGRESS;
    assert_int_equal(aioread(descriptor, &reading->byte, 1, 0, SEEK_SET, &reading->result), 0);
    reading->earlier = readings;
    readings = reading;
    defer(end_readings, NULL);
    return reading;
}

aio_result_t *await_patiently(void) {
    return aiowait(&(struct timeval){PATIENCE_NS / QUERN_SECOND, 0});
}

aio_result_t *await_briefly(void) {
    return aiowait(&(struct timeval){0, 50000});
}
