/* The memory of a burst goes back to the OS. The tests ask which pages are resident. */
#include "connection.h"

#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

enum {
    SLEEPS = 20000,
    BUFFERS = 100
};

static size_t count_resident(void *const *addresses, size_t count) {
    size_t page = (size_t)sysconf(_SC_PAGESIZE), resident = 0;
    for (size_t i = 0; i < count; i++) {
        unsigned char state;
        char *address = addresses[i];
        assert_int_equal(mincore(address - (uintptr_t)address % page, page, &state), 0);
        resident += state & 1;
    }
    return resident;
}

struct burst {
    quern_op ops[SLEEPS];
    quern_ticket tickets[SLEEPS];
    void *records[SLEEPS];
    struct counter ended;
};

static void count_end(quern_op *op) {
    counter_add(op->context);
}

static struct burst *start_sleeps(void) {
    struct burst *burst = NEW(struct burst);
    for (size_t i = 0; i < SLEEPS; i++) {
        burst->ops[i].context = &burst->ended;
        assert_ok(quern_op_set_ticket(&burst->ops[i], &burst->tickets[i]));
        assert_ok(quern_sleep(&burst->ops[i], pool(), NEVER_NS, count_end));
        burst->records[i] = burst->tickets[i].record;
    }
    return burst;
}

static void cancel_sleeps(const struct burst *burst) {
    for (size_t i = 0; i < SLEEPS; i++)
        quern_cancel(burst->tickets[i]);
}

static struct burst *pass_burst(void) {
    /* Where huge pages are always on, khugepaged may fill returned pages in again at any time. */
    (void)prctl(PR_SET_THP_DISABLE, 1UL, 0UL, 0UL, 0UL);
    start_runtime((quern_config){.thread_linger_ns = SOON_NS});
    struct burst *burst = start_sleeps();
    assert_int_equal(count_resident(burst->records, SLEEPS), SLEEPS);
    cancel_sleeps(burst);
    assert_reaches(&burst->ended, SLEEPS);
    assert_eventually(count_resident(burst->records, SLEEPS) < SLEEPS / 2);
    return burst;
}

TEST(late_tickets_cancel_nothing_after_their_memory_was_returned_and_used_again) {
    struct burst *old = pass_burst();
    cancel_sleeps(old);
    size_t allocations = atomic_load(&usage.allocations);
    struct burst *new = start_sleeps();
    assert_int_equal(atomic_load(&usage.allocations), allocations);
    cancel_sleeps(old);
    settle();
    assert_int_equal(counter_value(&new->ended), 0);
    cancel_sleeps(new);
    assert_reaches(&new->ended, SLEEPS);
}

static uint64_t tasks_run(void) {
    quern_stats stats;
    assert_ok(quern_runtime_stats(runtime(), &stats));
    return stats.tasks_run;
}

static bool no_task_runs(void) {
    uint64_t before = tasks_run();
    uv_sleep(100);
    return tasks_run() == before;
}

TEST(trimming_stops_once_the_memory_is_back) {
    pass_burst();
    assert_eventually(no_task_runs());
}

TEST(pooled_buffers_give_their_pages_back) {
    start_runtime((quern_config){.thread_linger_ns = SOON_NS});
    struct connection *connection = new_connection(pool());
    quern_buffer *buffers[BUFFERS];
    void *data[BUFFERS];
    for (int round = 0; round < 2; round++) {
        for (size_t i = 0; i < BUFFERS; i++) {
            struct probe *receive = start_pooled_receive(new_probe(), connection->stream);
            peer_send(connection, 1);
            assert_transfers(receive, 1);
            data[i] = quern_buffer_data(buffers[i] = receive->op.buffer);
            assert_true(is_pattern(data[i], 1, connection->peer_sent - 1));
        }
        assert_int_equal(count_resident(data, BUFFERS), BUFFERS);
        for (size_t i = 0; i < BUFFERS; i++)
            quern_buffer_release(buffers[i]);
        assert_eventually(count_resident(data, BUFFERS) <= BUFFERS / 10);
    }
}

static void count_firing(quern_timer *timer, void *fired) {
    (void)timer;
    counter_add(fired);
}

TEST(timers_and_streams_work_in_memory_that_was_returned) {
    enum {
        COUNT = 8000
    };
    start_runtime((quern_config){.thread_linger_ns = SOON_NS});
    void **timers = NEW_ARRAY(void *, COUNT), **streams = NEW_ARRAY(void *, COUNT);
    for (int round = 0; round < 2; round++) {
        struct counter *fired = NEW(struct counter);
        for (size_t i = 0; i < COUNT; i++) {
            assert_ok(quern_timer_create(pool(), count_firing, fired, (quern_timer **)&timers[i]));
            assert_ok(quern_timer_start(timers[i], 0, 0));
            if (i % 2 == 0)
                assert_ok(quern_stream_pair(pool(), 1, (quern_handle **)&streams[i],
                                            (quern_handle **)&streams[i + 1]));
        }
        assert_reaches(fired, COUNT);
        for (size_t i = 0; i < COUNT; i++) {
            quern_timer_destroy(timers[i]);
            quern_discard(streams[i]);
        }
        assert_eventually(count_resident(timers, COUNT) < COUNT * 3 / 4);
        assert_eventually(count_resident(streams, COUNT) < COUNT * 3 / 4);
    }
}

static int return_at_once(void *unused) {
    (void)unused;
    return 0;
}

TEST(fibers_work_in_memory_that_was_returned) {
    enum {
        COUNT = 2000
    };
    start_runtime((quern_config){.thread_linger_ns = SOON_NS});
    void **fibers = NEW_ARRAY(void *, COUNT);
    for (int round = 0; round < 2; round++) {
        for (size_t i = 0; i < COUNT; i++)
            assert_ok(
                quern_fiber_spawn(pool(), NULL, return_at_once, NULL, (quern_fiber **)&fibers[i]));
        for (size_t i = 0; i < COUNT; i++) {
            struct probe *join = new_probe();
            assert_ok(quern_fiber_join(&join->op, fibers[i], pool(), probe_done));
            assert_completes(join, QUERN_OK);
        }
        assert_eventually(count_resident(fibers, COUNT) < COUNT * 3 / 4);
    }
}
