/* Pipes and send-file have no flag that turns SIGPIPE off, yet must raise none and hide none. */
#include "child.h"
#include "connection.h"
#include "files.h"

#include <signal.h>
#include <unistd.h>

struct plan {
    const char *path;
    bool blocked, pending;
};

/* On the calling thread where the backend allows, and on the runtime's. */
static void write_to_the_departed(const char *path) {
    quern_handle *file = open_file(pool(), path, QUERN_OPEN_READ);
    for (int way = 0; way < 4; way++) {
        struct connection *pipe_end = NEW(struct connection);
        quern_handle *reader;
        size_t sent;
        if (way < 3) {
            assert_ok(quern_pipe(pool(), &reader, &pipe_end->stream));
            assert_completes(start_close(reader), QUERN_OK);
        } else {
            int ends[2];
            assert_int_equal(pipe(ends), 0);
            assert_ok(quern_descriptor_open(pool(), ends[1], &pipe_end->stream));
            close(ends[0]);
            close(ends[1]);
        }
        if (way == 0)
            assert_status(quern_try_send(pipe_end->stream, "x", 1, &sent), QUERN_EPIPE);
        else if (way == 1)
            assert_completes(start_send_file(new_probe(), pipe_end->stream, file, 0, 1),
                             QUERN_EPIPE);
        else
            assert_completes(start_send(new_probe(), pipe_end, 1), QUERN_EPIPE);
    }

    /* A socket raises the signal when its peer closed in good order, and answers data by a reset.
     */
    struct connection *connection = new_connection(pool());
    close_peer(connection);
    int status;
    do
        status = probe_wait(start_send_file(new_probe(), connection->stream, file, 0, MIB));
    while (status == QUERN_OK);
    assert_status(status, QUERN_ECONNRESET);
}

static bool sigpipe_is_pending(void) {
    sigset_t pending;
    return sigpending(&pending) == 0 && sigismember(&pending, SIGPIPE) == 1;
}

static void follow_plan(void *argument) {
    const struct plan *plan = argument;
    sigset_t only, mask;
    signal(SIGPIPE, SIG_DFL);
    sigemptyset(&only);
    sigaddset(&only, SIGPIPE);
    runtime();
    pthread_sigmask(plan->blocked ? SIG_BLOCK : SIG_UNBLOCK, &only, NULL);
    if (plan->pending)
        raise(SIGPIPE);

    write_to_the_departed(plan->path);
    pthread_sigmask(SIG_BLOCK, NULL, &mask);
    assert_int_equal(sigismember(&mask, SIGPIPE), plan->blocked);
    assert_int_equal(sigpipe_is_pending(), plan->pending);
    int number;
    if (plan->pending)
        sigwait(&only, &number);
    pthread_sigmask(SIG_UNBLOCK, &only, NULL);
    assert_true(signal(SIGPIPE, SIG_DFL) == SIG_DFL);
    assert_true(end_all_runtimes());
}

static void check_plan(bool blocked, bool pending) {
    struct plan plan = {make_file(temporary_path("file"), MIB), blocked, pending};
    assert_true(child_succeeds(follow_plan, &plan));
}

TEST(a_closed_pipe_or_a_file_sent_to_nobody_raises_no_sigpipe) {
    check_plan(false, false);
}

TEST(a_thread_that_blocks_sigpipe_keeps_it_blocked_and_is_left_none) {
    check_plan(true, false);
}

TEST(a_sigpipe_that_was_pending_stays_pending) {
    check_plan(true, true);
}
