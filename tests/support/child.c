#include "child.h"

#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#define EXIT_SKIPPED 77

void child_skip(void) {
    _exit(EXIT_SKIPPED);
}

static void run_child(void (*body)(void *), void *argument, int output) {
    /* A failed assertion or a crash must end the child, not send it on to the next test. */
    setenv("CMOCKA_TEST_ABORT", "1", 1);
    const int crashes[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGSYS};
    for (size_t i = 0; i < COUNT_OF(crashes); i++)
        signal(crashes[i], SIG_DFL);
    /* Another thread may have held the old lock at the fork. */
    counters_init();
    dup2(output, STDOUT_FILENO);
    dup2(output, STDERR_FILENO);
    alarm(2 * PATIENCE_NS / QUERN_SECOND);
    body(argument);
    fflush(NULL);
    _exit(0);
}

bool child_succeeds(void (*body)(void *), void *argument) {
    int output[2];
    assert_int_equal(pipe(output), 0);
    /* The child ends without cleaning up, so it makes its files in a folder of the parent's. */
    const char *folder = new_folder();
    fflush(NULL);
    pid_t child = fork();
    assert_true(child >= 0);
    if (child == 0) {
        setenv("TMPDIR", folder, 1);
        run_child(body, argument, output[1]);
    }
    close(output[1]);
    bool silent = true;
    char text[512];
    for (ssize_t size; (size = read(output[0], text, sizeof text)) > 0; silent = false)
        print_error("%.*s", (int)size, text);
    close(output[0]);
    int status = 0;
    assert_int_equal(waitpid(child, &status, 0), child);
    if (WIFEXITED(status) && WEXITSTATUS(status) == EXIT_SKIPPED)
        skip();
    if (status != 0)
        print_error("the child ended with wait status %#x\n", (unsigned)status);
    return silent && status == 0;
}
