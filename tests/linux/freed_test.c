/* Mistakes that end the process or print, so each is made in a child. */
#include "connection.h"

#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#if defined(__SANITIZE_ADDRESS__)
#define HAS_ASAN 1
#elif defined(__has_feature)
#define HAS_ASAN __has_feature(address_sanitizer)
#else
#define HAS_ASAN 0
#endif

static void check_child_prints(void (*body)(void), const char *words) {
    static char text[64 * KIB];
    int output[2];
    assert_int_equal(pipe(output), 0);
    fflush(NULL);
    pid_t child = fork();
    if (child == 0) {
        setenv("CMOCKA_TEST_ABORT", "1", 1);
        dup2(output[1], STDERR_FILENO);
        body();
        _exit(0);
    }
    close(output[1]);
    size_t length = 0;
    for (ssize_t size; (size = read(output[0], text + length, sizeof text - 1 - length)) > 0;)
        length += (size_t)size;
    text[length] = 0;
    close(output[0]);
    assert_int_equal(waitpid(child, NULL, 0), child);
    if (!strstr(text, words))
        fail_msg("the child printed: %s", text);
}

static void check_asan_reports(void (*body)(void)) {
    if (!HAS_ASAN)
        skip();
    check_child_prints(body, "AddressSanitizer: use-after-poison");
}

static void do_nothing(void *unused) {
    (void)unused;
}

/* With one worker, what came before has returned once a later task has run. */
static void send_on_closed_handle(void) {
    start_unaided_worker((quern_config){0});
    quern_handle *closed = new_connection(pool())->stream;
    assert_completes(start_close(closed), QUERN_OK);
    run_on(pool(), do_nothing, NULL);
    for (int i = 0; i < 10; i++)
        new_connection(pool());
    quern_send(&new_probe()->op, closed, "x", 1, probe_done);
}

TEST(asan_reports_a_send_on_a_closed_handle_after_other_clients_have_come) {
    check_asan_reports(send_on_closed_handle);
}

static void read_released_buffer(void) {
    struct connection *connection = new_connection(pool());
    struct probe *receive = start_pooled_receive(new_probe(), connection->stream);
    peer_send(connection, 1);
    assert_transfers(receive, 1);
    volatile char *data = quern_buffer_data(receive->op.buffer);
    quern_buffer_release(receive->op.buffer);
    _exit(data[0]);
}

TEST(asan_reports_a_read_of_a_released_buffer) {
    check_asan_reports(read_released_buffer);
}

static void ignore_timer(quern_timer *timer, void *context) {
    (void)timer, (void)context;
}

static void start_destroyed_timer(void) {
    quern_timer *timer, *other;
    assert_ok(quern_timer_create(pool(), ignore_timer, NULL, &timer));
    quern_timer_destroy(timer);
    assert_ok(quern_timer_create(pool(), ignore_timer, NULL, &other));
    quern_timer_start(timer, NEVER_NS, 0);
}

TEST(asan_reports_the_start_of_a_destroyed_timer) {
    check_asan_reports(start_destroyed_timer);
}

static void send_on_null(void) {
    quern_set_misuse_hook(NULL, NULL);
    quern_send(&(quern_op){0}, NULL, "x", 1, probe_done);
}

TEST(misuse_is_printed_by_default) {
    if (!quern_checks_misuse())
        skip();
    check_child_prints(send_on_null, "quern: 'send' did not start");
}
