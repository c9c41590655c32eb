/* Nothing may wait in an io_uring. The kernel would count the waiting thread as blocked on a disk,
 * and would keep the files of waiting requests open after the process has died. */
#include "child.h"
#include "connection.h"
#include "files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static size_t count_threads_in_a_ring(void) {
    size_t count = 0;
    DIR *threads = opendir("/proc/self/task");
    assert_non_null(threads);
    for (struct dirent *thread; (thread = readdir(threads));) {
        char path[320], line[256];
        snprintf(path, sizeof path, "/proc/self/task/%s/syscall", thread->d_name);
        FILE *call = fopen(path, "re");
        if (call && fgets(line, sizeof line, call))
            count += strtol(line, NULL, 10) == SYS_io_uring_enter;
        if (call)
            fclose(call);
    }
    closedir(threads);
    return count;
}

TEST(no_thread_of_an_idle_runtime_waits_in_a_ring) {
    check_read(pattern_file(pool(), KIB), KIB, 0, KIB);
    settle();
    assert_int_equal(count_threads_in_a_ring(), 0);
}

enum {
    READS = 32,
    READ_SIZE = 64 * 1024
};

static void read_again(quern_op *op) {
    quern_file_read(op, op->handle, op->context, READ_SIZE, 0, read_again);
}

static void lock_and_read_for_ever(const char *path, int ready) {
    alarm(PATIENCE_NS / QUERN_SECOND);
    struct probe *open = start_open(new_probe(), path, QUERN_OPEN_READ | QUERN_OPEN_DIRECT);
    if (probe_wait(open) != QUERN_OK)
        _exit(0);
    assert_completes(start_lock(new_probe(), open->op.opened, QUERN_LOCK_EXCLUSIVE), QUERN_OK);
    for (size_t i = 0; i < READS; i++) {
        quern_op *op = NEW(quern_op);
        op->context = aligned_alloc(QUERN_DIRECT_ALIGNMENT, READ_SIZE);
        quern_file_read(op, open->op.opened, op->context, READ_SIZE, 0, read_again);
    }
    settle();
    assert_int_equal(write(ready, "", 1), 1);
    for (;;)
        pause();
}

static void kill_readers(void *path) {
    for (int round = 0; round < 5; round++) {
        int ready[2];
        char byte;
        assert_int_equal(pipe(ready), 0);
        pid_t reader = fork();
        assert_true(reader >= 0);
        if (reader == 0)
            lock_and_read_for_ever(path, ready[1]);
        close(ready[1]);
        bool is_reading = read(ready[0], &byte, 1) == 1;
        int file = open_descriptor(path, UV_FS_O_RDONLY), status;
        kill(reader, SIGKILL);
        assert_int_equal(waitpid(reader, &status, 0), reader);
        if (WIFEXITED(status))
            child_skip(); /* The file system has no direct I/O. */
        assert_true(is_reading);
        assert_int_equal(flock(file, LOCK_EX | LOCK_NB), 0);
        close_descriptor(file);
        close(ready[0]);
    }
}

TEST(the_lock_of_a_process_that_is_killed_while_it_reads_is_free_once_it_is_reaped) {
    assert_true(child_succeeds(kill_readers, (void *)make_file(temporary_path("db"), READ_SIZE)));
}

static atomic_bool refuses_next;
static atomic_int submissions;

int __real_io_uring_submit(void *ring);
int __wrap_io_uring_submit(void *ring);

int __wrap_io_uring_submit(void *ring) {
    atomic_fetch_add(&submissions, 1);
    return atomic_exchange(&refuses_next, false) ? -EAGAIN : __real_io_uring_submit(ring);
}

struct fan {
    struct connection *connections[8];
    struct probe *sends;
    uint64_t offset;
};

static void send_to_all(void *argument) {
    struct fan *fan = argument;
    for (size_t i = 0; i < COUNT_OF(fan->connections); i++)
        quern_send(&fan->sends[i].op, fan->connections[i]->stream, pattern_at(fan->offset), 100,
                   probe_done);
}

TEST(a_batch_that_the_kernel_refuses_is_sent_exactly_once) {
    start_unaided_worker((quern_config){0});
    if (strcmp(quern_runtime_backend(runtime()), "io_uring") != 0)
        skip();
    struct fan *fan = NEW(struct fan);
    for (size_t i = 0; i < COUNT_OF(fan->connections); i++)
        fan->connections[i] = new_connection(pool());
    atomic_store(&submissions, 0);
    atomic_store(&refuses_next, true);
    for (; fan->offset < 500 || atomic_load(&refuses_next); fan->offset += 100) {
        assert_true(fan->offset < 100000);
        fan->sends = NEW_ARRAY(struct probe, COUNT_OF(fan->connections));
        run_on(pool(), send_to_all, fan);
        for (size_t i = 0; i < COUNT_OF(fan->connections); i++) {
            assert_transfers(&fan->sends[i], 100);
            assert_true(peer_receives(fan->connections[i], fan->offset + 100));
        }
    }
    /* Another submission would have sent the refused entries too. */
    assert_int_equal(atomic_load(&submissions), 1);
}
