/* libuv's echo servers. A connection is a bare uv_tcp_t, and every read goes into one shared
 * buffer. What uv_try_write() leaves is copied into a write request, and reading waits for that. */
#include "echo.h"
#include "serve.h"

#include <stdlib.h>
#include <string.h>

struct timed_stream {
    uv_tcp_t stream;
    uv_timer_t deadline;
};

static echo_plan plan;
static void (*reply)(uv_stream_t *stream, char *data, size_t size);

static void on_read(uv_stream_t *stream, ssize_t size, const uv_buf_t *buffer);

static void start_reading(uv_stream_t *stream) {
    bench_check_uv(uv_read_start(stream, serve_lend_buffer, on_read), "uv_read_start");
}

static void on_written(uv_write_t *request, int status) {
    bench_check_uv(status, "write");
    start_reading(request->handle);
    free(request);
}

static void write_whole(uv_stream_t *stream, char *data, size_t size) {
    uv_buf_t buffer = {.base = data, .len = size};
    int written = uv_try_write(stream, &buffer, 1);
    if (written == UV_EAGAIN)
        written = 0;
    if (written < 0 || (size_t)written == size)
        return;
    buffer.len = size - (size_t)written;
    uv_write_t *request = (uv_write_t *)bench_malloc(sizeof *request + buffer.len);
    buffer.base = (char *)memcpy(request + 1, data + written, buffer.len);
    bench_check_uv(uv_write(request, stream, &buffer, 1, on_written), "uv_write");
    uv_read_stop(stream);
}

static size_t request_size(size_t left) {
    return left < ECHO_REQUEST_SIZE ? left : (size_t)ECHO_REQUEST_SIZE;
}

static void write_each(uv_stream_t *stream, char *data, size_t size) {
    for (size_t offset = 0; offset < size; offset += ECHO_REQUEST_SIZE)
        write_whole(stream, data + offset, request_size(size - offset));
}

static void write_merged(uv_stream_t *stream, char *data, size_t size) {
    static char replies[65536];
    size_t offset = 0;
    for (; size - offset >= ECHO_REQUEST_SIZE; offset += ECHO_REQUEST_SIZE)
        memcpy(replies + offset, data + offset, ECHO_REQUEST_SIZE);
    memcpy(replies + offset, data + offset, size - offset);
    write_whole(stream, replies, size);
}

static void on_overdue(uv_timer_t *timer) {
    (void)timer;
    bench_fail("a deadline passed");
}

static void restart_deadline(uv_stream_t *stream) {
    bench_check_uv(uv_timer_start(&((struct timed_stream *)stream)->deadline, on_overdue,
                                  ECHO_DEADLINE_NS / QUERN_MILLISECOND, 0),
                   "uv_timer_start");
}

static void on_read(uv_stream_t *stream, ssize_t size, const uv_buf_t *buffer) {
    if (size < 0) {
        /* Never freed, since its timer may outlast it: a load closes only as its trial ends. */
        uv_close((uv_handle_t *)stream, NULL);
        return;
    }
    if (size > 0)
        reply(stream, buffer->base, (size_t)size);
    if (plan.deadline)
        restart_deadline(stream);
}

static void greet(uv_tcp_t *stream) {
    bench_check_uv(uv_tcp_nodelay(stream, 1), "uv_tcp_nodelay");
    start_reading((uv_stream_t *)stream);
    if (plan.deadline) {
        uv_timer_init(stream->loop, &((struct timed_stream *)stream)->deadline);
        restart_deadline((uv_stream_t *)stream);
    }
}

static void serve(const bench_trial *trial, int listener) {
    plan = echo_settle(trial);
    serve_libuv(listener, plan.threads,
                plan.deadline ? sizeof(struct timed_stream) : sizeof(uv_tcp_t), greet);
}

void echo_serve_libuv(const bench_trial *trial, int listener) {
    reply = write_whole;
    serve(trial, listener);
}

void echo_serve_libuv_each(const bench_trial *trial, int listener) {
    reply = write_each;
    serve(trial, listener);
}

void echo_serve_libuv_merged(const bench_trial *trial, int listener) {
    reply = write_merged;
    serve(trial, listener);
}
