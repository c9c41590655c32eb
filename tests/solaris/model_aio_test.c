/* The model's aioread, aiowrite, aiowait and aiocancel are as awkward as illumos's. */
#include "steering.h"

#include <fcntl.h>
#include <unistd.h>

/* Leaves a worker blocked in a read. */
static struct reading *park_reading(const struct pair *pair) {
    size_t busy = model_census().busy_workers;
    struct reading *reading = start_reading(pair->near);
    assert_eventually(model_census().busy_workers == busy + 1);
    return reading;
}

static void park_every_worker(void) {
    do
        park_reading(new_pair());
    while (model_census().busy_workers < model_census().workers);
}

TEST(one_pending_read_a_connection_starves_a_connection_with_data) {
    steer_model(0);
    struct pair *idle[256];
    size_t idle_count = 0;
    do
        park_reading(idle[idle_count++] = new_pair());
    while (idle_count < model_census().workers);

    struct pair *active = new_pair();
    put_byte(active->far);
    struct reading *starved = start_reading(active->near);
    assert_null(await_briefly());
    assert_true(os_readable(active->near));
    assert_int_equal(model_census().workers, idle_count);

    for (size_t i = 0; i < idle_count; i++)
        put_byte(idle[i]->far);
    for (size_t i = 0; i <= idle_count; i++)
        assert_int_equal(await_patiently()->aio_return, 1);
    assert_int_equal(starved->byte, 'x');
}

TEST(an_idle_worker_does_not_steal_from_a_blocked_one) {
    steer_model(0);
    struct pair *first = new_pair(), *ready = new_pair();
    struct reading *released = park_reading(first);
    park_every_worker();
    /* One behind each worker, of which only one is then released. */
    size_t workers = model_census().workers;
    for (size_t i = 0; i < workers; i++) {
        put_byte(ready->far);
        start_reading(ready->near);
    }
    put_byte(first->far);
    assert_ptr_equal(await_patiently(), &released->result);
    assert_int_equal(await_patiently()->aio_return, 1);
    assert_eventually(model_census().busy_workers == workers - 1);
    assert_null(await_briefly());
}

TEST(a_worker_is_added_only_behind_two_waiting_requests) {
    steer_model(0);
    park_every_worker();
    size_t workers = model_census().workers;
    struct pair *pair = new_pair();
    for (size_t i = 0; i < 2 * workers; i++)
        start_reading(pair->near);
    assert_int_equal(model_census().workers, workers);
    start_reading(pair->near);
    assert_int_equal(model_census().workers, workers + 1);
}

TEST(a_read_of_an_empty_non_blocking_socket_ends_with_eagain) {
    steer_model(0);
    struct pair *pair = new_pair();
    assert_int_equal(fcntl(pair->near, F_SETFL, O_NONBLOCK), 0);
    struct reading *reading = start_reading(pair->near);
    assert_ptr_equal(await_patiently(), &reading->result);
    assert_int_equal(reading->result.aio_return, -1);
    assert_int_equal(reading->result.aio_errno, EAGAIN);
}

TEST(a_bad_submission_fails_and_yields_no_completion) {
    steer_model(0);
    struct reading *reading = NEW(struct reading);
    struct pair *pair = new_pair();
    assert_fails(aioread(-1, &reading->byte, 1, 0, SEEK_SET, &reading->result), EBADF);
    assert_fails(aioread(pair->near, &reading->byte, 1, -1, SEEK_SET, &reading->result), EINVAL);
    model_set_fault(FAULT_SUBMIT_EAGAIN, 1);
    assert_fails(aiowrite(pair->near, &reading->byte, 1, 0, SEEK_SET, &reading->result), EAGAIN);
    assert_fails(aiowait(NULL), EINVAL);
}

TEST(a_result_is_in_use_until_it_is_reaped) {
    steer_model(0);
    struct pair *pair = new_pair();
    put_byte(pair->far);
    struct reading *reading = start_reading(pair->near);
    assert_eventually(model_census().finished == 1);
    assert_fails(aioread(pair->near, &reading->byte, 1, 0, SEEK_SET, &reading->result), EINVAL);
    assert_fails(aiocancel(&reading->result), EINVAL);
    park_reading(new_pair());
    assert_fails(aiocancel(&reading->result), EACCES);
    assert_ptr_equal(await_patiently(), &reading->result);
}

TEST(aiowait_tells_an_empty_queue_from_a_timeout_and_a_signal) {
    steer_model(0);
    assert_fails(aiowait(NULL), EINVAL);
    park_reading(new_pair());
    assert_null(aiowait(&(struct timeval){0, 0}));
    assert_null(await_briefly());
    assert_fails(aiowait(&(struct timeval){0, 1000000}), EINVAL);
    assert_fails(aiowait(&(struct timeval){-1, 0}), EINVAL);
    model_set_fault(FAULT_AIOWAIT_EINTR, 1);
    assert_fails(aiowait(NULL), EINTR);
}

static void wait_for_one(void *returned) {
    if (await_patiently() != AIO_FAILED)
        counter_add(returned);
}

TEST(a_waiter_that_is_left_over_sleeps_on_with_nothing_outstanding) {
    steer_model(0);
    struct pair *pair = new_pair();
    struct counter *returned = NEW(struct counter);
    park_reading(pair);
    start_thread(wait_for_one, returned);
    start_thread(wait_for_one, returned);
    assert_eventually(model_census().waiters == 2);
    put_byte(pair->far);
    assert_reaches(returned, 1);
    settle();
    assert_int_equal(model_census().outstanding, 0);
    assert_int_equal(model_census().waiters, 1);
    put_byte(pair->far);
    start_reading(pair->near);
    assert_reaches(returned, 2);
}

TEST(a_cancelled_request_never_comes_out_of_aiowait) {
    steer_model(0);
    struct reading *reading = park_reading(new_pair());
    assert_int_equal(aiocancel(&reading->result), 0);
    assert_int_equal(reading->result.aio_return, -1);
    assert_int_equal(reading->result.aio_errno, ECANCELED);
    assert_eventually(model_census().busy_workers == 0);
    assert_fails(aiowait(NULL), EINVAL);
}

TEST(a_cancelled_write_may_have_sent_a_part) {
    steer_model(0);
    struct pair *pair = new_pair();
    aio_result_t *result = NEW(aio_result_t);
    assert_int_equal(aiowrite(pair->near, pattern_at(0), PATTERN_SPAN, 0, SEEK_SET, result), 0);
    assert_eventually(os_readable(pair->far));
    assert_int_equal(aiocancel(result), 0);
    assert_int_equal(result->aio_errno, ECANCELED);
    assert_eventually(model_census().busy_workers == 0);
}

TEST(a_cancelled_read_may_still_take_data_and_use_its_buffer) {
    steer_model(0);
    struct pair *pair = new_pair();
    assert_int_equal(fcntl(pair->near, F_SETFL, O_NONBLOCK), 0);
    put_byte(pair->far);
    model_stall(true);
    struct reading *reading = park_reading(pair);
    assert_int_equal(aiocancel(&reading->result), 0);
    model_stall(false);
    assert_eventually(model_census().busy_workers == 0);
    assert_int_equal(reading->result.aio_errno, ECANCELED);
    assert_int_equal(reading->byte, 'x');
    assert_false(os_readable(pair->near));
}

TEST(close_cancels_even_finished_requests_while_others_are_outstanding) {
    steer_model(0);
    struct pair *pair = new_pair();
    put_byte(pair->far);
    struct reading *finished = start_reading(pair->near);
    assert_eventually(model_census().finished == 1);
    model_stall(true);
    struct reading *parked = park_reading(pair);
    close(pair->near);
    pair->near = -1;
    assert_int_equal(finished->result.aio_errno, ECANCELED);
    assert_int_equal(parked->result.aio_errno, ECANCELED);
    assert_fails(aiowait(NULL), EINVAL);
}
