/* A send that goes to the blocking pool, on a backend that holds each call until it is let go. */
#include "stream/backend.h"

#include "unit.h"

#include <quern.h>
#include <stdatomic.h>

static uv_sem_t performing, may_perform, asking, may_answer, completed;
static atomic_int calls_inside, overlaps;
static bool cancel_outlasts_send;

static void enter(void) {
    if (atomic_fetch_add(&calls_inside, 1) != 0)
        atomic_fetch_add(&overlaps, 1);
}

static void submit(struct backend *own, struct request *requests, size_t count, uint32_t slot) {
    (void)own, (void)count, (void)slot;
    enter();
    bool asks = requests->name.verb == VERB_WAIT_WRITABLE;
    if (asks) {
        uv_sem_post(&asking);
        uv_sem_wait(&may_answer);
    }
    requests->outcome.status = asks ? QUERN_EAGAIN : STATUS_UNSUPPORTED;
    atomic_fetch_sub(&calls_inside, 1);
}

static void perform(struct backend *own, struct request *request) {
    (void)own;
    uv_sem_post(&performing);
    uv_sem_wait(&may_perform);
    request->outcome.status = QUERN_EAGAIN;
}

static void cancel(struct backend *own, struct endpoint *endpoint, enum direction direction) {
    (void)own, (void)endpoint, (void)direction;
    enter();
    if (cancel_outlasts_send) {
        uv_sem_post(&may_perform);
        uv_sem_wait(&completed);
        uv_sem_post(&completed);
    }
    atomic_fetch_sub(&calls_inside, 1);
}

static size_t poll_briefly(struct backend *own, uint32_t shard, uint64_t deadline_ns,
                           struct event *events, size_t capacity) {
    (void)own, (void)shard, (void)events, (void)capacity;
    if (deadline_ns != 0)
        uv_sleep(1);
    return 0;
}

static int open_backend(struct backend *own, const quern_config *config, const char **step) {
    (void)own, (void)config, (void)step;
    return 0;
}

static int adopt_socket(struct endpoint *endpoint) {
    endpoint->kind = ENDPOINT_STREAM;
    return 0;
}

static int attach(struct backend *own, struct endpoint *endpoint) {
    (void)own, (void)endpoint;
    return 0;
}

static void detach(struct backend *own, struct endpoint *endpoint) {
    (void)own, (void)endpoint;
}

static int close_endpoint(struct backend *own, const struct endpoint *endpoint, bool reset) {
    (void)own, (void)endpoint, (void)reset;
    return 0;
}

static void do_nothing(struct backend *own) {
    (void)own;
}

static const struct system_calls calls = {
    .adopt_socket = adopt_socket, .perform = perform, .close = close_endpoint};
static const struct backend_type held_backend = {.name = "held",
                                                 .size = sizeof(struct backend),
                                                 .calls = &calls,
                                                 .open = open_backend,
                                                 .close = do_nothing,
                                                 .attach = attach,
                                                 .detach = detach,
                                                 .submit = submit,
                                                 .cancel = cancel,
                                                 .poll = poll_briefly,
                                                 .wake = do_nothing};
const struct backend_type *const backend_types[] = {&held_backend, NULL};

static quern_runtime *runtime;
static quern_handle *stream;
static quern_op sending;
static uv_sem_t *const semaphores[] = {&performing, &may_perform, &asking,
                                       &may_answer, &completed,   NULL};

static void on_sent(quern_op *op) {
    (void)op;
    uv_sem_post(&completed);
}

static void begin_send(void) {
    atomic_store(&overlaps, 0);
    for (uv_sem_t *const *each = semaphores; *each; each++)
        assert_int_equal(uv_sem_init(*each, 0), 0);
    quern_config config = {.backend = held_backend.name, .workers = 1};
    assert_int_equal(quern_runtime_create(&config, &runtime), 0);
    assert_int_equal(quern_socket_adopt(quern_pool(runtime), 1, &stream), 0);
    assert_int_equal(quern_send(&sending, stream, "x", 1, on_sent), 0);
    uv_sem_wait(&performing);
}

static void check_cancelled_without_overlap(void) {
    uv_sem_wait(&completed);
    assert_int_equal(quern_runtime_destroy(runtime), 0);
    for (uv_sem_t *const *each = semaphores; *each; each++)
        uv_sem_destroy(*each);
    assert_int_equal(sending.status, QUERN_ECANCELED);
    assert_int_equal(atomic_load(&overlaps), 0);
}

static void no_cancel_begins_while_a_detour_asks_for_readiness(void **state) {
    (void)state;
    cancel_outlasts_send = false;
    begin_send();
    uv_sem_post(&may_perform);
    uv_sem_wait(&asking);
    quern_cancel_all(stream);
    uv_sem_post(&may_answer);
    check_cancelled_without_overlap();
}

static void a_detour_does_not_ask_for_readiness_during_a_cancel(void **state) {
    (void)state;
    cancel_outlasts_send = true;
    begin_send();
    uv_sem_post(&may_answer);
    quern_cancel_all(stream);
    check_cancelled_without_overlap();
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_cancel_begins_while_a_detour_asks_for_readiness),
        cmocka_unit_test(a_detour_does_not_ask_for_readiness_during_a_cancel),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
