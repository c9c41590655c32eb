/* Child processes. CHILD_COMMAND runs child_program.c. */
#include "connection.h"

#define COMMAND(...) ((const char *[]){CHILD_COMMAND, __VA_ARGS__, NULL})

struct child {
    quern_process *process;
    quern_handle *streams[3];
};

static struct child spawn(quern_process_config config) {
    struct child child = {0};
    assert_ok(quern_process_spawn(pool(), &config, &child.process, child.streams));
    for (int i = 0; i < 3; i++)
        assert_int_equal(child.streams[i] != NULL, config.stdio[i] == QUERN_STDIO_PIPE);
    return child;
}

/* It runs until its input is closed. */
static struct child spawn_waiting(void) {
    return spawn((quern_process_config){
        .arguments = COMMAND("copy"),
        .stdio = {QUERN_STDIO_PIPE, QUERN_STDIO_IGNORE, QUERN_STDIO_IGNORE}});
}

static struct probe *start_wait(struct probe *probe, struct child child) {
    quern_exit *result = probe->op.context = NEW(quern_exit);
    assert_ok(quern_process_wait(&probe->op, child.process, result, pool(), probe_done));
    return probe;
}

static void check_exit(struct probe *wait, int64_t code, int number) {
    assert_completes(wait, QUERN_OK);
    const quern_exit *result = wait->op.context;
    assert_int_equal(result->code, code);
    assert_int_equal(result->signal, number);
}

/* Terminated, and of at most `most` bytes. */
static char *read_to_end(quern_handle *stream, size_t most, size_t *size) {
    char *data = scratch(most + 2);
    *size = 0;
    for (size_t count = 1; count != 0; *size += count) {
        assert_true(*size <= most);
        struct probe *probe = new_probe();
        assert_ok(quern_receive(&probe->op, stream, data + *size, most + 1 - *size, probe_done));
        assert_completes(probe, QUERN_OK);
        count = probe->op.bytes;
    }
    return data;
}

static const char *output_of(quern_process_config config) {
    config.stdio[QUERN_STDOUT] = QUERN_STDIO_PIPE;
    struct child child = spawn(config);
    size_t size;
    const char *output = read_to_end(child.streams[QUERN_STDOUT], KIB, &size);
    check_exit(start_wait(new_probe(), child), 0, 0);
    return output;
}

TEST(a_childs_exit_code_goes_to_every_wait_early_or_late) {
    quern_process_config config = {.arguments = COMMAND("exit", "7")};
    struct child child = {0};
    assert_ok(quern_process_spawn(pool(), &config, &child.process, NULL));
    struct probe *first = start_wait(new_probe(), child), *second = start_wait(new_probe(), child);
    check_exit(first, 7, 0);
    check_exit(second, 7, 0);
    check_exit(start_wait(new_probe(), child), 7, 0);
    assert_status(quern_process_kill(child.process, QUERN_SIGKILL), QUERN_ESRCH);
    quern_process_destroy(child.process);
}

TEST(a_child_gets_its_arguments_unchanged) {
    quern_process_config config = {
        .arguments = COMMAND("arguments", "two words", "", "\"$HOME\" *;", "back\\")};
    assert_string_equal(output_of(config), "two words||\"$HOME\" *;|back\\|");
}

TEST(a_child_inherits_the_environment_or_gets_the_one_given) {
    assert_int_equal(uv_os_setenv("QUERN_TEST_OLD", "kept"), 0);
    quern_process_config config = {.arguments =
                                       COMMAND("variables", "QUERN_TEST_OLD", "QUERN_TEST_NEW")};
    assert_string_equal(output_of(config), "kept|unset|");
    config.environment = (const char *[]){"QUERN_TEST_NEW=cr\xC3\xA8me = 1", NULL};
    assert_string_equal(output_of(config), "unset|cr\xC3\xA8me = 1|");
    uv_os_unsetenv("QUERN_TEST_OLD");
}

TEST(a_child_starts_in_the_directory_given) {
    const char *path = temporary_path("caf\xC3\xA9 noir");
    struct probe *made = new_probe();
    assert_ok(quern_mkdir(&made->op, pool(), path, probe_done));
    assert_completes(made, QUERN_OK);
    const char **arguments = COMMAND("directory");
    /* On Windows a path with no drive would be looked for on the directory's. */
    uv_fs_t request;
    if (uv_fs_realpath(NULL, &request, arguments[0], NULL) == 0) {
        size_t size = strlen(request.ptr) + 1;
        arguments[0] = memcpy(scratch(size), request.ptr, size);
    }
    uv_fs_req_cleanup(&request);
    quern_process_config config = {.arguments = arguments, .directory = path};
    assert_non_null(strstr(output_of(config), "caf\xC3\xA9 noir"));
}

TEST(a_childs_id_is_the_one_that_it_sees) {
    struct child child = spawn((quern_process_config){.arguments = COMMAND("id"),
                                                      .stdio[QUERN_STDOUT] = QUERN_STDIO_PIPE});
    int64_t id = quern_process_id(child.process);
    size_t size;
    assert_memory_equal(read_to_end(child.streams[QUERN_STDOUT], sizeof id, &size), &id, sizeof id);
}

static void close_after_send(quern_op *op) {
    struct probe *closed = op->context;
    quern_close(&closed->op, op->handle, probe_done);
    probe_done(op);
}

TEST(more_than_the_pipes_hold_passes_through_a_child) {
    struct child child = spawn(
        (quern_process_config){.arguments = COMMAND("copy"),
                               .stdio = {QUERN_STDIO_PIPE, QUERN_STDIO_PIPE, QUERN_STDIO_PIPE}});
    struct probe *sent = new_probe();
    sent->op.context = new_probe();
    assert_ok(
        quern_send(&sent->op, child.streams[QUERN_STDIN], pattern_at(0), MIB, close_after_send));
    size_t size;
    const char *output = read_to_end(child.streams[QUERN_STDOUT], MIB, &size);
    assert_int_equal(size, MIB);
    assert_true(is_pattern(output, MIB, 0));
    assert_transfers(sent, MIB);
    assert_string_equal(read_to_end(child.streams[QUERN_STDERR], KIB, &size), "copied");
    check_exit(start_wait(new_probe(), child), 0, 0);
}

TEST(ignored_input_is_empty) {
    quern_process_config config = {.arguments = COMMAND("copy"),
                                   .stdio = {QUERN_STDIO_IGNORE, 0, QUERN_STDIO_IGNORE}};
    assert_string_equal(output_of(config), "");
}

TEST(a_child_does_not_keep_anothers_pipe_open) {
    struct child first = spawn_waiting(), second = spawn_waiting();
    assert_completes(start_close(first.streams[QUERN_STDIN]), QUERN_OK);
    check_exit(start_wait(new_probe(), first), 0, 0);
    assert_ok(quern_process_kill(second.process, 0));
}

TEST(a_cancelled_wait_leaves_the_child_and_a_kill_ends_it) {
    struct child child = spawn_waiting();
    struct probe *cancelled = start_wait(ticketed_probe(), child);
    struct probe *kept = start_wait(new_probe(), child);
    quern_cancel(cancelled->ticket);
    assert_completes(cancelled, QUERN_ECANCELED);
    assert_completes(start_wait(timed_probe(SOON_NS), child), QUERN_ETIMEDOUT);
    assert_ok(quern_process_kill(child.process, 0));
    assert_status(quern_process_kill(child.process, -1), QUERN_EINVAL);
    assert_ok(quern_process_kill(child.process, QUERN_SIGTERM));
    check_exit(kept, -1, QUERN_SIGTERM);
}

TEST(a_destroyed_process_ends_its_waits_and_its_child_goes_on) {
    struct child child = spawn(
        (quern_process_config){.arguments = COMMAND("copy"),
                               .stdio = {QUERN_STDIO_PIPE, QUERN_STDIO_IGNORE, QUERN_STDIO_PIPE}});
    struct probe *wait = start_wait(new_probe(), child);
    quern_process_destroy(child.process);
    assert_completes(wait, QUERN_ECLOSED);
    assert_completes(start_close(child.streams[QUERN_STDIN]), QUERN_OK);
    size_t size;
    assert_string_equal(read_to_end(child.streams[QUERN_STDERR], KIB, &size), "copied");
}

TEST(shutdown_cancels_waits_and_ends_the_children) {
    struct child child = spawn_waiting();
    int id = (int)quern_process_id(child.process);
    struct probe *wait = start_wait(new_probe(), child);
    assert_ok(end_runtime(runtime(), 0, PATIENCE_NS, NULL));
    assert_completes(wait, QUERN_ECANCELED);
    assert_int_equal(uv_kill(id, 0), UV_ESRCH);
}

TEST(shutdown_leaves_a_child_that_was_given_up) {
    struct child child = spawn((quern_process_config){.arguments = COMMAND("sleep")});
    int id = (int)quern_process_id(child.process);
    quern_process_destroy(child.process);
    assert_ok(end_runtime(runtime(), 0, PATIENCE_NS, NULL));
    assert_int_equal(uv_kill(id, 0), 0);
    assert_int_equal(uv_kill(id, QUERN_SIGKILL), 0);
    assert_eventually(uv_kill(id, 0) != 0);
}

static int try_spawn(quern_process_config config) {
    struct child child = {0};
    config.stdio[QUERN_STDOUT] = QUERN_STDIO_PIPE;
    int status = quern_process_spawn(pool(), &config, &child.process, child.streams);
    assert_null(child.process);
    assert_null(child.streams[QUERN_STDOUT]);
    return status;
}

TEST(a_failed_spawn_names_its_cause) {
    const char *missing[] = {"quern-no-such-program", NULL}, *nothing[] = {NULL};
    const char *const *good = COMMAND("exit", "0");
    assert_status(try_spawn((quern_process_config){.arguments = missing}), QUERN_ENOENT);
    assert_status(
        try_spawn((quern_process_config){.arguments = good, .directory = temporary_path("none")}),
        QUERN_ENOTDIR);
    assert_status(try_spawn((quern_process_config){0}), QUERN_EINVAL);
    assert_status(try_spawn((quern_process_config){.arguments = nothing}), QUERN_EINVAL);
    assert_status(try_spawn((quern_process_config){.arguments = good, .stdio = {3}}), QUERN_EINVAL);
    assert_status(try_spawn((quern_process_config){.arguments = good, .reserved = {1}}),
                  QUERN_EINVAL);
    quern_process_config piped = {.arguments = good, .stdio = {QUERN_STDIO_PIPE}};
    quern_process *process;
    assert_status(quern_process_spawn(pool(), &piped, &process, NULL), QUERN_EINVAL);
    fail_allocations_after(0);
    assert_status(try_spawn((quern_process_config){.arguments = good}), QUERN_ENOMEM);
}
