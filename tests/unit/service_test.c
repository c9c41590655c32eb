#include "base/service.h"
#include "unit.h"

#include <quern/types.h>

enum {
    SENDERS = 4,
    MESSAGES = 5000
};

struct letter {
    struct message message;
    size_t *next_expected;
    size_t number;
    size_t runs;
};

static struct service service;
static struct letter letters[SENDERS][MESSAGES];
static size_t expected[SENDERS];
static atomic_uint faults;

static int begin(void **state) {
    (void)state;
    memset(letters, 0, sizeof letters);
    memset(expected, 0, sizeof expected);
    atomic_store(&faults, 0);
    return service_init(&service, 0);
}

static void read_letter(struct message *message, uv_loop_t *loop) {
    struct letter *letter = QUERN_CONTAINER_OF(message, struct letter, message);
    uv_thread_t self = uv_thread_self();
    letter->runs++;
    if (loop != &service.loop || !uv_thread_equal(&self, &service.thread) ||
        (letter->next_expected && (*letter->next_expected)++ != letter->number))
        atomic_fetch_add(&faults, 1);
}

static void post(struct letter *letter) {
    letter->message.run = read_letter;
    service_post(&service, &letter->message);
}

static void do_nothing(void *argument, uv_loop_t *loop) {
    (void)argument;
    (void)loop;
}

static void send_letters(void *argument) {
    size_t *next_expected = argument;
    if (service_start(&service) != 0) {
        atomic_fetch_add(&faults, 1);
        return;
    }
    for (size_t i = 0; i < MESSAGES; i++) {
        struct letter *letter = &letters[next_expected - expected][i];
        *letter = (struct letter){.next_expected = next_expected, .number = i};
        post(letter);
        if (i % 100 != 0)
            continue;
        service_call(&service, do_nothing, NULL);
        if (*next_expected != i + 1)
            atomic_fetch_add(&faults, 1);
    }
}

static void each_senders_messages_run_in_order_and_before_its_calls_and_the_end(void **state) {
    (void)state;
    uv_thread_t threads[SENDERS];
    for (size_t i = 0; i < SENDERS; i++)
        assert_int_equal(uv_thread_create(&threads[i], send_letters, &expected[i]), 0);
    for (size_t i = 0; i < SENDERS; i++)
        uv_thread_join(&threads[i]);
    service_destroy(&service);
    assert_int_equal(atomic_load(&faults), 0);
    for (size_t i = 0; i < SENDERS; i++)
        assert_int_equal(expected[i], MESSAGES);
}

static void post_twice_and_withdraw(void *argument, uv_loop_t *loop) {
    (void)loop;
    struct letter *three = argument;
    post(&three[0]);
    post(&three[1]);
    post(&three[0]);
    post(&three[2]);
    service_withdraw(&service, &three[1].message);
    service_withdraw(&service, &three[1].message);
}

static void call_from_within(void *argument, uv_loop_t *loop) {
    (void)loop;
    service_call(&service, post_twice_and_withdraw, argument);
}

static void a_waiting_message_runs_once_unless_it_is_withdrawn(void **state) {
    (void)state;
    assert_int_equal(service_start(&service), 0);
    service_call(&service, call_from_within, letters[0]);
    service_destroy(&service);
    assert_int_equal(letters[0][0].runs, 1);
    assert_int_equal(letters[0][1].runs, 0);
    assert_int_equal(letters[0][2].runs, 1);
    assert_int_equal(atomic_load(&faults), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(each_senders_messages_run_in_order_and_before_its_calls_and_the_end,
                               begin),
        cmocka_unit_test_setup(a_waiting_message_runs_once_unless_it_is_withdrawn, begin),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
