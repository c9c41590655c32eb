/* libuv's server for reply.h. */
#include "reply.h"
#include "serve.h"

#include <unistd.h>

struct replier {
    uv_tcp_t stream;
    uv_write_t *writes;
    size_t sent;  /* Pieces, or bytes of the file. */
    size_t asked; /* Replies that are not over. A request can overtake the last one's callback. */
    uv_fs_t transfer;
    uv_poll_t room; /* On a copy of the socket, for when sendfile has filled it. */
};

static const reply_plan *plan;
static uv_buf_t *buffers;

static void go_on(struct replier *replier);

static void on_earlier_written(uv_write_t *request, int status) {
    (void)request;
    bench_check_uv(status, "write");
}

static void on_written(uv_write_t *request, int status) {
    bench_check_uv(status, "write");
    go_on((struct replier *)request->handle);
}

static void write_pieces(struct replier *replier, size_t count, uv_write_cb done) {
    size_t first = replier->sent;
    replier->sent += count;
    bench_check_uv(uv_write(&replier->writes[first], (uv_stream_t *)&replier->stream,
                            buffers + first, (unsigned)count, done),
                   "uv_write");
}

static void on_room(uv_poll_t *room, int status, int events) {
    (void)events;
    bench_check_uv(status, "a poll");
    uv_poll_stop(room);
    go_on(QUERN_CONTAINER_OF(room, struct replier, room));
}

static void on_transferred(uv_fs_t *transfer) {
    struct replier *replier = QUERN_CONTAINER_OF(transfer, struct replier, transfer);
    if (transfer->result != UV_EAGAIN) {
        bench_check_uv((int)transfer->result, "sendfile");
        replier->sent += (size_t)transfer->result;
    }
    uv_fs_req_cleanup(transfer);
    if (replier->sent < plan->piece_size)
        bench_check_uv(uv_poll_start(&replier->room, UV_WRITABLE, on_room), "uv_poll_start");
    else
        go_on(replier);
}

static void transfer_file(struct replier *replier) {
    uv_os_fd_t socket;
    bench_check_uv(uv_fileno((uv_handle_t *)&replier->stream, &socket), "uv_fileno");
    bench_check_uv(uv_fs_sendfile(replier->stream.loop, &replier->transfer, socket, reply_file,
                                  (int64_t)replier->sent, plan->piece_size - replier->sent,
                                  on_transferred),
                   "uv_fs_sendfile");
}

static void go_on(struct replier *replier) {
    if (replier->sent == (plan->way == REPLY_FROM_FILE ? plan->piece_size : plan->pieces)) {
        replier->sent = 0;
        if (--replier->asked == 0)
            return;
    }
    while (plan->way == REPLY_QUEUED && replier->sent + 1 < plan->pieces)
        write_pieces(replier, 1, on_earlier_written);
    if (plan->way == REPLY_FROM_FILE)
        transfer_file(replier);
    else
        write_pieces(replier, plan->way == REPLY_VECTORED ? plan->pieces : 1, on_written);
}

static void on_read(uv_stream_t *stream, ssize_t size, const uv_buf_t *buffer) {
    struct replier *replier = (struct replier *)stream;
    (void)buffer;
    bench_check_uv((int)size, "read");
    replier->asked += (size_t)size;
    if (size != 0 && replier->asked == (size_t)size)
        go_on(replier);
}

static void greet(uv_tcp_t *stream) {
    struct replier *replier = (struct replier *)stream;
    replier->writes = (uv_write_t *)bench_allocate(plan->pieces, sizeof(uv_write_t));
    replier->sent = replier->asked = 0;
    if (plan->way == REPLY_FROM_FILE) {
        uv_os_fd_t socket;
        bench_check_uv(uv_fileno((uv_handle_t *)stream, &socket), "uv_fileno");
        bench_check_uv(uv_poll_init(stream->loop, &replier->room, dup(socket)), "uv_poll_init");
    }
    bench_check_uv(uv_tcp_nodelay(stream, 1), "uv_tcp_nodelay");
    bench_check_uv(uv_read_start((uv_stream_t *)stream, serve_lend_buffer, on_read),
                   "uv_read_start");
}

void reply_serve_libuv(const bench_trial *trial, int listener) {
    plan = (const reply_plan *)trial->plan;
    buffers = (uv_buf_t *)bench_allocate(plan->pieces, sizeof *buffers);
    for (size_t i = 0; i < plan->pieces; i++)
        buffers[i] = uv_buf_init(reply_piece(plan, i), (unsigned)plan->piece_size);
    serve_libuv(listener, 1, sizeof(struct replier), greet);
}
