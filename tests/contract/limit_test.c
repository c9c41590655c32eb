/* A limit that is set to its type's maximum is no limit. */
#include "connection.h"
#include "files.h"

enum {
    MANY = 3000
};

static void start_runtime_without_limits(void) {
    start_runtime((quern_config){.stand_ins = UINT32_MAX,
                                 .blocking_threads = UINT32_MAX,
                                 .blocking_queue_limit = UINT32_MAX,
                                 .port_packet_limit = UINT32_MAX,
                                 .buffer_size = 16,
                                 .buffer_limit = UINT32_MAX,
                                 .thread_linger_ns = QUERN_FOREVER,
                                 .jobs = {.capacity = UINT32_MAX, .head_start_ns = QUERN_FOREVER},
                                 .job_slice_ns = QUERN_FOREVER,
                                 .slow_callback_ns = QUERN_FOREVER});
}

TEST(a_runtime_without_limits_lends_threads_and_shuts_down) {
    start_runtime_without_limits();
    struct hold *holds[8];
    for (size_t i = 0; i < COUNT_OF(holds); i++)
        holds[i] = i % 2 ? hold_thread(pool(), BLOCKING) : hold_blocking_job(runtime());
    check_round_trip(new_connection(pool()));
    for (size_t i = 0; i < COUNT_OF(holds); i++)
        release_hold(holds[i]);
    assert_ok(end_runtime(runtime(), QUERN_FOREVER, QUERN_FOREVER, NULL));
}

TEST(a_stream_may_hold_any_number_of_buffers_without_a_limit) {
    start_runtime_without_limits();
    struct connection *connection = new_connection(pool());
    const size_t total = (size_t)16 * 1100;
    peer_send(connection, total);
    for (size_t received = 0; received < total;) {
        struct probe *receive = start_pooled_receive(new_probe(), connection->stream);
        assert_completes(receive, QUERN_OK);
        received += receive->op.bytes;
    }
}

TEST(a_port_without_limits_takes_packets_and_hands_them_out) {
    start_runtime_without_limits();
    quern_port *port;
    quern_packet packet;
    assert_ok(quern_port_create(runtime(), UINT32_MAX, &port));
    for (size_t i = 0; i < MANY; i++)
        assert_ok(quern_port_post(port, NULL, i, NULL));
    for (size_t i = 0; i < MANY; i++) {
        assert_int_equal(quern_port_wait(port, &packet, 1, QUERN_FOREVER), 1);
        assert_int_equal(packet.bytes, i);
    }
    quern_port_destroy(port);
}

TEST(a_fair_queue_without_a_limit_allocates_only_as_it_fills) {
    quern_fair_queue *queue;
    quern_fair_entry *entries = NEW_ARRAY(quern_fair_entry, MANY);
    assert_ok(quern_fair_create(&(quern_fair_config){.capacity = UINT32_MAX}, &queue));
    for (size_t i = 0; i < MANY; i++)
        assert_ok(quern_fair_submit(queue, &entries[i], NULL, i));
    quern_fair_destroy(queue);
}

TEST(a_semaphore_with_the_most_permits_never_makes_anyone_wait) {
    quern_semaphore *semaphore;
    assert_ok(quern_semaphore_create(runtime(), UINT64_MAX, &semaphore));
    for (size_t i = 0; i < MANY; i++)
        assert_ok(quern_semaphore_try_acquire(semaphore, UINT32_MAX));
    for (size_t i = 0; i < MANY; i++)
        assert_ok(quern_semaphore_release(semaphore, UINT32_MAX));
    quern_semaphore_destroy(semaphore);
}

TEST(a_channel_without_a_limit_grows_and_keeps_its_order) {
    quern_channel *channel;
    uint64_t random = random_seed(1);
    size_t sent = 0, received = 0, item;
    assert_ok(quern_channel_create(runtime(), sizeof item, SIZE_MAX, &channel));
    /* Receives in between make it grow while its items wrap around. */
    while (received < MANY) {
        if (sent < MANY && (sent == received || random_below(&random, 3) != 0)) {
            assert_ok(quern_channel_try_send(channel, &sent));
            sent++;
        } else {
            assert_ok(quern_channel_try_receive(channel, &item));
            assert_int_equal(item, received++);
        }
    }
    assert_status(quern_channel_try_receive(channel, &item), QUERN_EAGAIN);
    quern_channel_destroy(channel);
}

TEST(a_channel_that_cannot_grow_refuses_the_item_and_keeps_the_others) {
    quern_channel *channel;
    size_t sent = 0, item;
    assert_ok(quern_channel_create(runtime(), sizeof item, SIZE_MAX, &channel));
    assert_ok(quern_channel_try_send(channel, &sent));
    fail_allocations_after(0);
    int status = QUERN_OK;
    while (status == QUERN_OK && ++sent < MANY)
        status = quern_channel_try_send(channel, &sent);
    assert_status(status, QUERN_ENOMEM);
    for (size_t i = 0; i < sent; i++) {
        assert_ok(quern_channel_try_receive(channel, &item));
        assert_int_equal(item, i);
    }
    assert_status(quern_channel_try_receive(channel, &item), QUERN_EAGAIN);
    quern_channel_destroy(channel);
}

TEST(advice_of_the_largest_size_covers_the_rest_of_the_file) {
    struct probe *advice = new_probe();
    assert_ok(quern_file_advise(&advice->op, pattern_file(pool(), KIB), 1, UINT64_MAX,
                                QUERN_ADVICE_NEEDED, probe_done));
    assert_completes(advice, QUERN_OK);
}
