/* What a kernel ring could break: the program's own calls, idleness, and threads that exit. */
#include "connection.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

/* Writes the file's pages out and drops them, so that the next read goes to the disk. */
static void make_cold(quern_handle *file) {
    quern_native native;
    assert_ok(quern_handle_native(file, &native));
    assert_int_equal(fdatasync((int)native), 0);
    assert_int_equal(posix_fadvise((int)native, 0, 0, POSIX_FADV_DONTNEED), 0);
}

struct guest {
    struct connection *connection;
    quern_handle *file;
    struct probe task, receive, send, read, write;
    char byte, contents[256 * KIB];
    struct counter started;
    int (*call)(struct guest *);
    int result, pipe[2];
};

static struct guest *new_guest(int (*call)(struct guest *)) {
    struct guest *guest = NEW(struct guest);
    guest->call = call;
    guest->connection = new_connection(pool());
    guest->file = pattern_file(pool(), sizeof guest->contents);
    make_cold(guest->file);
    return guest;
}

static void start_operations(void *argument) {
    struct guest *guest = argument;
    quern_handle *stream = guest->connection->stream;
    quern_receive(&guest->receive.op, stream, &guest->byte, 1, probe_done);
    quern_send(&guest->send.op, stream, pattern_at(0), STALLED_SIZE, probe_done);
    quern_file_read(&guest->read.op, guest->file, guest->contents, sizeof guest->contents, 0,
                    probe_done);
    quern_file_write(&guest->write.op, guest->file, "x", 1, MIB, probe_done);
}

static void check_operations_complete(struct guest *guest) {
    peer_send(guest->connection, 1);
    assert_true(peer_receives(guest->connection, STALLED_SIZE));
    assert_transfers(&guest->receive, 1);
    assert_transfers(&guest->send, STALLED_SIZE);
    assert_transfers(&guest->write, 1);
    assert_transfers(&guest->read, sizeof guest->contents);
    assert_true(is_pattern(guest->contents, sizeof guest->contents, 0));
}

TEST(a_cold_read_outlives_the_thread_that_started_it) {
    struct guest *guest = new_guest(NULL);
    join_thread(start_thread(start_operations, guest));
    check_operations_complete(guest);
}

TEST(a_read_that_is_only_partly_cached_is_still_whole) {
    quern_handle *file = pattern_file(pool(), 4 * MIB);
    make_cold(file);
    assert_transfers(start_read(new_probe(), file, 1, 0), 1);
    struct probe *read = start_read(new_probe(), file, 4 * MIB, 0);
    assert_transfers(read, 4 * MIB);
    assert_true(is_pattern(read->data, 4 * MIB, 0));
}

/* Each of these two calls returns 1 once the test has served the pipe, unless it is disturbed. */
static int wait_in_epoll(struct guest *guest) {
    int set = epoll_create1(EPOLL_CLOEXEC);
    struct epoll_event event = {.events = EPOLLIN};
    epoll_ctl(set, EPOLL_CTL_ADD, guest->pipe[0], &event);
    int result = epoll_wait(set, &event, 1, 2 * PATIENCE_NS / QUERN_MILLISECOND);
    close(set);
    return result;
}

static int write_much(struct guest *guest) {
    return write(guest->pipe[0], pattern_at(0), MIB) == MIB;
}

static void start_then_call(void *argument) {
    struct guest *guest = argument;
    start_operations(guest);
    counter_add(&guest->started);
    guest->result = guest->call(guest);
    shutdown(guest->pipe[0], SHUT_WR);
    probe_run(&guest->task.task);
}

static void start_then_call_in_task(quern_task *task) {
    start_then_call(QUERN_CONTAINER_OF(task, struct guest, task.task));
}

static void check_call_is_undisturbed(int (*call)(struct guest *), bool in_callback) {
    struct guest *guest = new_guest(call);
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, guest->pipe), 0);
    own_peer(guest->pipe[0]);
    struct connection *other_end = own_peer(guest->pipe[1]);
    if (in_callback)
        assert_ok(quern_post(&guest->task.task, pool(), start_then_call_in_task));
    else
        start_thread(start_then_call, guest);
    assert_reaches(&guest->started, 1);
    settle();
    check_operations_complete(guest);
    if (!in_callback)
        assert_ok(end_runtime(runtime(), 0, PATIENCE_NS, NULL));
    settle();
    peer_send(other_end, 1);
    assert_int_equal(peer_receive_to_end(other_end), 0);
    assert_completes(&guest->task, QUERN_OK);
    assert_int_equal(guest->result, 1);
}

TEST(neither_completions_nor_destroy_interrupt_a_thread_of_the_program) {
    check_call_is_undisturbed(wait_in_epoll, false);
    check_call_is_undisturbed(write_much, false);
}

TEST(completions_do_not_interrupt_a_callbacks_own_calls) {
    check_call_is_undisturbed(wait_in_epoll, true);
    check_call_is_undisturbed(write_much, true);
}

/* The kernel takes a ring down some time after its close, and then visits each thread that ever
 * used it. */
TEST(the_thread_that_made_and_destroyed_a_runtime_is_not_interrupted_afterwards) {
    struct guest *guest = new_guest(NULL);
    start_operations(guest);
    check_operations_complete(guest);
    int set = (int)own_peer(epoll_create1(EPOLL_CLOEXEC))->peer;
    assert_ok(end_runtime(runtime(), 0, PATIENCE_NS, NULL));
    struct epoll_event event;
    assert_int_equal(epoll_wait(set, &event, 1, 150), 0);
}

/* Since libuv 1.45 the service thread's loop has a ring too. */
TEST(the_thread_that_started_the_service_thread_is_not_interrupted_afterwards) {
    quern_watch *watch;
    assert_ok(quern_watch_create(runtime(), new_folder(), 0, &watch));
    int set = (int)own_peer(epoll_create1(EPOLL_CLOEXEC))->peer;
    assert_ok(end_runtime(runtime(), 0, PATIENCE_NS, NULL));
    struct epoll_event event;
    assert_int_equal(epoll_wait(set, &event, 1, 150), 0);
}

static unsigned long switches_of(const char *thread) {
    char path[320], line[256];
    snprintf(path, sizeof path, "/proc/self/task/%s/status", thread);
    FILE *status = fopen(path, "re");
    unsigned long total = 0;
    while (status && fgets(line, sizeof line, status))
        if (strstr(line, "ctxt_switches:"))
            total += strtoul(strchr(line, ':') + 1, NULL, 10);
    if (status)
        fclose(status);
    return total;
}

/* Adds up the context switches of the threads that @p ignored does not list. */
static unsigned long count_switches(const char *ignored, char *seen, size_t size) {
    DIR *folder = opendir("/proc/self/task");
    if (!folder)
        abort();
    unsigned long total = 0;
    for (struct dirent *entry; (entry = readdir(folder));) {
        char name[300];
        snprintf(name, sizeof name, "<%s>", entry->d_name);
        if (entry->d_name[0] == '.' || strstr(ignored, name))
            continue;
        total += switches_of(entry->d_name);
        if (seen)
            strncat(seen, name, size - strlen(seen) - 1);
    }
    closedir(folder);
    return total;
}

static void do_nothing(void *argument) {
    (void)argument;
}

TEST(an_idle_runtime_never_wakes_up) {
    /* A sanitizer starts a thread of its own along with the program's first. */
    join_thread(start_thread(do_nothing, NULL));
    char others[1024] = "";
    count_switches("", others, sizeof others);

    start_runtime((quern_config){.thread_linger_ns = SOON_NS});
    struct guest *guest = new_guest(NULL);
    struct hold *first = hold_thread(pool(), BLOCKING), *second = hold_thread(pool(), BLOCKING);
    start_operations(guest);
    check_operations_complete(guest);
    release_hold(first);
    release_hold(second);
    start_pooled_receive(timed_probe(NEVER_NS), guest->connection->stream);
    start_accept(new_probe(), listen_on(pool(), NULL).handle);

    /* However long it takes to come to rest, there must then be a quiet stretch. */
    uint64_t deadline_ns = quern_now() + PATIENCE_NS;
    unsigned long before, after = count_switches(others, NULL, 0);
    do {
        assert_true(quern_now() < deadline_ns);
        before = after;
        uv_sleep(300);
        after = count_switches(others, NULL, 0);
    } while (after != before);
    assert_int_not_equal(after, 0);
    assert_true(process_rests());
}
