/* Sockets, pipes, files and paths, under faults. */
#include "connection.h"
#include "faults.h"

#include <unistd.h>

enum {
    SIZE = 1000
};

#define READ_WRITE (QUERN_OPEN_READ | QUERN_OPEN_WRITE | QUERN_OPEN_CREATE)

static char data[2 * SIZE];
static quern_slice halves[2];

static const quern_slice *in_halves(char *start) {
    halves[0] = (quern_slice){start, SIZE / 2};
    halves[1] = (quern_slice){start + SIZE / 2, SIZE / 2};
    return halves;
}

static void assert_pattern(const quern_op *op, const void *bytes, size_t size) {
    assert_int_equal(op->bytes, size);
    assert_true(is_pattern(bytes, size, 0));
}

static void exchange(quern_handle *from, quern_handle *to) {
    quern_op *op, *receive;
    START(receive, quern_receive, to, data, SIZE);
    RUN(op, quern_send, from, pattern_at(0), SIZE);
    STEP(finished(receive));
    assert_pattern(receive, data, SIZE);
    RUN(op, quern_send_vectored, from, in_halves(pattern_at(0)), 2);
    RUN(op, quern_receive, to, NULL, 0);
    RUN(op, quern_receive_pooled, to);
    assert_pattern(op, quern_buffer_data(op->buffer), SIZE);
    quern_buffer_release(op->buffer);
    START(receive, quern_close_gracefully, from, NEVER_NS);
    RUN(op, quern_close, to);
    STEP(finished(receive));
}

/* An accept passes over a connection that it could not set up, so a second one waits behind. */
static void accept_and_exchange(quern_handle *listener, quern_handle *client) {
    quern_op *op;
    RUN(op, quern_accept, listener, NULL);
    quern_handle *accepted = op->opened;
    RUN(op, quern_close, listener);
    if (injected_error == 0)
        exchange(client, accepted);
}

static void use_tcp(void) {
    quern_op *first, *second;
    quern_handle *listener;
    quern_address address = address_of(NULL), peer;
    quern_socket_config config = {.receive_buffer = OS_SOCKET_BUFFER};
    uint64_t value;
    STEP(quern_listen(pool(), &address, &config, &listener));
    STEP(quern_local_address(listener, &address));
    RUN(first, quern_connect, pool(), &address, NULL);
    RUN(second, quern_connect_by_name, pool(), "127.0.0.1", address.port, NULL);
    STEP(quern_peer_address(first->opened, &peer));
    STEP(quern_set_option(first->opened, QUERN_OPTION_KEEP_ALIVE_NS, NEVER_NS));
    STEP(quern_set_option(first->opened, QUERN_OPTION_PROGRESS_TIMEOUT_NS, NEVER_NS));
    STEP(quern_get_option(first->opened, QUERN_OPTION_NO_DELAY, &value));
    accept_and_exchange(listener, first->opened);
}

TEST(tcp_survives_each_fault) {
    sweep(use_tcp, false);
}

static void use_local_streams(void) {
    quern_op *first, *second;
    quern_handle *listener;
    STEP(quern_local_listen(pool(), first_path, &listener));
    RUN(first, quern_local_connect, pool(), first_path);
    RUN(second, quern_local_connect, pool(), first_path);
    accept_and_exchange(listener, first->opened);
}

TEST(local_streams_survive_each_fault) {
    sweep(use_local_streams, false);
}

static void use_pipe(void) {
    quern_handle *reader, *writer;
    STEP(quern_pipe(pool(), &reader, &writer));
    exchange(writer, reader);
}

TEST(pipes_survive_each_fault) {
    sweep(use_pipe, false);
}

static int own_pipe[2];

static void use_descriptors(void) {
    quern_op *op;
    quern_handle *foreign, *copy;
    STEP(quern_foreign_open(pool(), own_pipe[1], &foreign));
    RUN(op, quern_wait_writable, foreign);
    STEP(quern_descriptor_open(pool(), own_pipe[1], &copy));
    RUN(op, quern_send, copy, pattern_at(0), 1);
    RUN(op, quern_close, copy);
}

TEST(borrowed_descriptors_survive_each_fault) {
    assert_int_equal(pipe(own_pipe), 0);
    sweep(use_descriptors, false);
    assert_int_equal(close(own_pipe[0]) | close(own_pipe[1]), 0);
}

static void use_udp(void) {
    quern_op *op, *receives[2];
    quern_handle *socket;
    quern_address address = address_of(NULL);
    STEP(quern_udp_open(pool(), &address, NULL, &socket));
    STEP(quern_local_address(socket, &address));
    STEP(quern_udp_connect(socket, &address));
    RUN(op, quern_send_to, socket, pattern_at(0), SIZE, NULL);
    RUN(op, quern_send, socket, pattern_at(0), SIZE);
    for (size_t i = 0; i < 2; i++)
        START(receives[i], quern_receive_from, socket, data + i * SIZE, SIZE, NULL);
    for (size_t i = 0; i < 2; i++) {
        STEP(finished(receives[i]));
        assert_pattern(receives[i], data + i * SIZE, SIZE);
    }
}

TEST(udp_survives_each_fault) {
    sweep(use_udp, false);
}

static void use_file(void) {
    quern_op *op;
    quern_handle *reader, *writer;
    RUN(op, quern_file_open, pool(), first_path, READ_WRITE);
    quern_handle *file = op->opened;
    RUN(op, quern_file_write, file, pattern_at(0), SIZE, 0);
    RUN(op, quern_file_write_vectored, file, in_halves(pattern_at(0)), 2, 0);
    RUN(op, quern_file_append, file, pattern_at(SIZE), SIZE);
    assert_int_equal(op->offset, SIZE);
    RUN(op, quern_file_read, file, data, sizeof data, 0);
    assert_pattern(op, data, sizeof data);
    RUN(op, quern_file_read_vectored, file, in_halves(data), 2, 0);
    assert_pattern(op, data, SIZE);
    STEP(quern_pipe(pool(), &reader, &writer));
    RUN(op, quern_send_file, writer, file, 0, SIZE);
    RUN(op, quern_receive, reader, data, sizeof data);
    assert_pattern(op, data, SIZE);
    RUN(op, quern_close, file);
}

TEST(file_transfers_survive_each_fault) {
    sweep(use_file, false);
}

static void control_file(void) {
    static quern_file_info info;
    static quern_mapping mapping;
    quern_op *op;
    RUN(op, quern_file_open, pool(), first_path, READ_WRITE);
    quern_handle *file = op->opened;
    RUN(op, quern_file_lock, file, QUERN_LOCK_EXCLUSIVE);
    RUN(op, quern_file_truncate, file, SIZE);
    START(op, quern_file_preallocate, file, SIZE);
    if (finished(op) != QUERN_ENOTSUP)
        STEP(op->status);
    RUN(op, quern_file_stat, file, &info);
    assert_int_equal(info.size, SIZE);
    RUN(op, quern_file_map, file, 0, SIZE, false, &mapping);
    quern_unmap(&mapping);
    RUN(op, quern_file_sync, file, QUERN_SYNC_DATA);
    RUN(op, quern_file_sync, file, QUERN_SYNC_ALL);
}

TEST(file_controls_survive_each_fault) {
    sweep(control_file, false);
}

static unsigned calls_of(const char *name) {
    struct site *site = sites;
    while (strcmp(site->name, name) != 0)
        site = site->next;
    return site->calls;
}

/* Only the call that is made can show it, short of cutting the power. */
TEST(a_sync_of_everything_is_not_one_of_the_data_alone) {
    quern_handle *file = pattern_file(pool(), SIZE);
    struct probe *sync = new_probe();
    unsigned before = calls_of("uv_fs_fsync");
    faults_armed = true;
    assert_ok(quern_file_sync(&sync->op, file, QUERN_SYNC_ALL, probe_done));
    int status = probe_wait(sync);
    faults_armed = false;
    assert_ok(status);
    assert_int_equal(calls_of("uv_fs_fsync"), before + 1);
}

static void use_paths(void) {
    static quern_file_info info;
    static quern_listing *listing;
    quern_op *op;
    RUN(op, quern_mkdir, pool(), first_path);
    RUN(op, quern_rename, pool(), first_path, second_path);
    RUN(op, quern_stat, pool(), second_path, true, &info);
    RUN(op, quern_directory_list, pool(), second_path, &listing);
    quern_listing_free(listing);
    RUN(op, quern_directory_sync, pool(), second_path);
    RUN(op, quern_rmdir, pool(), second_path);
    RUN(op, quern_file_open, pool(), first_path, READ_WRITE);
    RUN(op, quern_unlink, pool(), first_path);
}

TEST(paths_survive_each_fault) {
    sweep(use_paths, false);
}

static struct batch {
    quern_task task;
    quern_handle *sockets[4];
    quern_op *sends[4];
} batch;

static void send_batch(quern_task *task) {
    (void)task;
    for (size_t i = 0; i < COUNT_OF(batch.sends); i++)
        quern_send(batch.sends[i], batch.sockets[i], pattern_at(0), SIZE, probe_done);
}

/* Sends that one task starts on several sockets share a submission. */
static void use_batch(void) {
    for (size_t i = 0; i < COUNT_OF(batch.sockets); i += 2) {
        int pair[2];
        assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, pair), 0);
        for (size_t j = 0; j < 2; j++) {
            if (!went_well(quern_socket_adopt(pool(), pair[j], &batch.sockets[i + j]))) {
                for (; j < 2; j++)
                    assert_int_equal(close(pair[j]), 0);
                return;
            }
        }
    }
    for (size_t i = 0; i < COUNT_OF(batch.sends); i++)
        batch.sends[i] = fresh_op();
    assert_ok(quern_post(&batch.task, pool(), send_batch));
    for (size_t i = 0; i < COUNT_OF(batch.sends); i++)
        STEP(finished(batch.sends[i]));
    for (size_t i = 0; i < COUNT_OF(batch.sockets); i++) {
        quern_op *op;
        RUN(op, quern_receive, batch.sockets[i], data, sizeof data);
        assert_pattern(op, data, SIZE);
    }
}

TEST(a_batch_on_adopted_sockets_survives_each_fault) {
    sweep(use_batch, false);
}
