/* Descriptors from a peer that does not use Quern. */
#include "connection.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

/* A stream on which `count` copies of `descriptor` have come with one byte. */
static quern_handle *stream_with(int descriptor, size_t count) {
    union {
        struct cmsghdr header;
        char bytes[CMSG_SPACE(8 * sizeof(int))];
    } control;
    memset(&control, 0, sizeof control);
    struct msghdr message = {.msg_iov = &(struct iovec){"x", 1},
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = (socklen_t)CMSG_SPACE(count * sizeof(int))};
    control.header.cmsg_level = SOL_SOCKET;
    control.header.cmsg_type = SCM_RIGHTS;
    control.header.cmsg_len = (socklen_t)CMSG_LEN(count * sizeof(int));
    for (size_t i = 0; i < count; i++)
        memcpy(CMSG_DATA(&control.header) + i * sizeof(int), &descriptor, sizeof descriptor);
    int pair[2];
    quern_handle *stream;
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, pair), 0);
    assert_int_equal(sendmsg(pair[0], &message, 0), 1);
    assert_int_equal(close(descriptor), 0);
    own_peer(pair[0]);
    assert_ok(quern_socket_adopt(pool(), pair[1], &stream));
    return stream;
}

/* The pipe ends only once every copy of its writing end is closed. */
static void check_pipe_ends(int reader) {
    char byte;
    assert_int_equal(fcntl(reader, F_SETFL, O_NONBLOCK), 0);
    assert_eventually(read(reader, &byte, 1) == 0);
    assert_int_equal(close(reader), 0);
}

TEST(surplus_descriptors_are_closed_and_reported) {
    int ends[2];
    char byte;
    quern_op op = {0};
    assert_int_equal(pipe(ends), 0);
    assert_ok(QUERN_AWAIT(quern_receive_handle, &op, stream_with(ends[1], 8), pool()));
    assert_int_equal(op.flags, QUERN_TRUNCATED);
    quern_handle *writer = op.opened;
    assert_ok(QUERN_AWAIT(quern_send, &op, writer, "y", 1));
    assert_int_equal(read(ends[0], &byte, 1), 1);
    assert_ok(QUERN_AWAIT(quern_close, &op, writer));
    check_pipe_ends(ends[0]);
}

TEST(descriptors_that_come_unasked_are_closed) {
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    assert_transfers(start_receive(new_probe(), stream_with(ends[1], 2), 9), 1);
    check_pipe_ends(ends[0]);
}

TEST(a_descriptor_that_cannot_be_a_handle_is_refused) {
    quern_op op = {0};
    quern_handle *stream = stream_with(open(new_folder(), O_RDONLY), 1);
    assert_status(QUERN_AWAIT(quern_receive_handle, &op, stream, pool()), QUERN_ENOTSUP);
    assert_null(op.opened);
    quern_credentials peer;
    assert_ok(quern_peer_credentials(stream, &peer));
    assert_int_equal(peer.user, geteuid());
    assert_int_equal(peer.group, getegid());
}
