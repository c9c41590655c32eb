/* The order of a worker's sends and its low lane. On real threads, the monitor may take over the
 * send of a worker that the OS has paused, and then the two run side by side. */
#include "support.h"

enum {
    LOW_TASKS = 40
};

static quern_runtime *runtime;
static quern_handle *stream;
static quern_task low_tasks[LOW_TASKS];
static size_t ran, ran_before_send;

static void note_queued_bytes(quern_task *task) {
    (void)task;
    ran++;
    ran_before_send += quern_queued_bytes(stream) != 0;
}

static void send_and_post_low_tasks(quern_task *task) {
    (void)task;
    assert_int_equal(quern_send(&op, stream, "x", 1, note_done), 0);
    quern_executor *low = quern_pool_lane(runtime, QUERN_LANE_LOW);
    for (size_t i = 0; i < LOW_TASKS; i++)
        assert_int_equal(quern_post(&low_tasks[i], low, note_queued_bytes), 0);
}

static void a_send_of_the_normal_lane_leaves_before_the_low_lane_is_served(void **state) {
    (void)state;
    for (uint64_t seed = 1; seed <= 30; seed++) {
        begin(seed, (quern_sim_faults){0});
        assert_int_equal(quern_runtime_create(&(quern_config){.workers = 1}, &runtime), 0);
        quern_handle *peer;
        assert_int_equal(quern_stream_pair(quern_pool(runtime), 64, &stream, &peer), 0);
        ran = ran_before_send = 0;
        quern_task sender = {0};
        assert_int_equal(quern_post(&sender, quern_pool(runtime), send_and_post_low_tasks), 0);
        quern_sim_run(sim, QUERN_SECOND);
        assert_int_equal(ran, LOW_TASKS);
        /* One may have had the turn that keeps a lane from starving. */
        assert_true(ran_before_send <= 1);
        assert_int_equal(end(NULL), 0);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SIM_TEST(a_send_of_the_normal_lane_leaves_before_the_low_lane_is_served),
    };
    return cmocka_run_group_tests_name("sim_lane", tests, NULL, NULL);
}
