/* Quern beside another user of aiowait. A process remembers a rival, so each test has its own. */
#include "child.h"
#include "steering.h"

static void use_quern(struct connection *connection, quern_handle *file) {
    check_round_trip(connection);
    assert_transfers(start_read(new_probe(), file, KIB, 0), KIB);
}

static void run_direct_mode_beside_a_rival(void *unused) {
    (void)unused;
    steer_model(0);
    start_runtime((quern_config){.backend = "solaris_direct"});
    struct connection *connection = new_connection(pool());
    quern_handle *file = pattern_file(pool(), KIB);
    struct pair *pair = new_pair();
    for (size_t round = 1; round <= 100; round++) {
        struct reading *reading = start_reading(pair->near);
        use_quern(connection, file);
        put_byte(pair->far);
        use_quern(connection, file);
        assert_ptr_equal(await_patiently(), &reading->result);
        assert_int_equal(reading->result.aio_return, 1);
        assert_int_equal(model_census().aiowait_calls, round);
        assert_int_equal(model_census().reads, round);
    }
    assert_int_equal(model_census().writes, 0);
}

TEST(direct_mode_works_beside_a_foreign_user_of_aiowait) {
    assert_true(child_succeeds(run_direct_mode_beside_a_rival, NULL));
}

static void check_that_quern_has_backed_off(quern_handle *file) {
    struct model_census before = model_census();
    use_quern(new_connection(pool()), file);
    assert_int_equal(model_census().reads + model_census().writes, before.reads + before.writes);

    char text[256];
    quern_runtime *second = NULL;
    quern_config config = {
        .backend = "solaris", .error_text = text, .error_text_size = sizeof text};
    assert_status(try_start_runtime(config, &second), QUERN_EBUSY);
    assert_non_null(strstr(text, "aiowait"));
}

static void run_a_rival_that_takes_a_result(void *unused) {
    (void)unused;
    steer_model(0);
    quern_handle *file = pattern_file(pool(), KIB);
    /* The reaper's calls all fail, so the rival is sure to win. */
    model_set_fault(FAULT_AIOWAIT_EINTR, 1);
    model_spare_this_thread(true);
    struct probe *read = start_read(new_probe(), file, 100, 0);
    aio_result_t *taken = await_patiently();
    assert_true(taken && taken != AIO_FAILED);
    assert_transfers(read, 100);
    assert_true(is_pattern(read->data, 100, 0));
    check_that_quern_has_backed_off(file);
}

TEST(a_result_that_a_rival_takes_is_still_delivered) {
    assert_true(child_succeeds(run_a_rival_that_takes_a_result, NULL));
}

static void run_a_rival_that_leaves_a_result(void *unused) {
    (void)unused;
    steer_model(0);
    quern_handle *file = pattern_file(pool(), KIB);
    struct pair *pair = new_pair();
    put_byte(pair->far);
    start_reading(pair->near);
    assert_eventually(model_census().finished == 1);
    assert_transfers(start_read(new_probe(), file, 100, 0), 100);
    check_that_quern_has_backed_off(file);
}

TEST(a_rivals_result_is_not_mistaken_for_a_transfer) {
    assert_true(child_succeeds(run_a_rival_that_leaves_a_result, NULL));
}
