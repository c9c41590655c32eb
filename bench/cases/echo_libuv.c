/* libuv's echo servers. A connection is a bare uv_tcp_t, every read goes into one shared buffer,
 * and a write request is allocated only for what uv_try_write() leaves. */
#include "echo.h"

#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <uv.h>

enum {
    BUFFER_SIZE = 65536
};

static void (*reply)(uv_stream_t *stream, char *data, size_t size);

static void on_written(uv_write_t *request, int status) {
    (void)status; /* The read side sees a broken connection too, and closes it. */
    free(request);
}

static void write_whole(uv_stream_t *stream, char *data, size_t size) {
    uv_buf_t buffer = {.base = data, .len = size};
    int written = uv_try_write(stream, &buffer, 1);
    if (written == UV_EAGAIN)
        written = 0;
    if (written < 0 || (size_t)written == size)
        return;
    size_t left = size - (size_t)written;
    uv_write_t *request = bench_allocate(1, sizeof *request + left);
    buffer = (uv_buf_t){.base = memcpy(request + 1, data + written, left), .len = left};
    bench_check_uv(uv_write(request, stream, &buffer, 1, on_written), "uv_write");
}

static size_t request_size(size_t left) {
    return left < ECHO_REQUEST_SIZE ? left : ECHO_REQUEST_SIZE;
}

static void write_each(uv_stream_t *stream, char *data, size_t size) {
    for (size_t offset = 0; offset < size; offset += ECHO_REQUEST_SIZE)
        write_whole(stream, data + offset, request_size(size - offset));
}

static void write_merged(uv_stream_t *stream, char *data, size_t size) {
    static char replies[BUFFER_SIZE];
    size_t offset = 0;
    for (; size - offset >= ECHO_REQUEST_SIZE; offset += ECHO_REQUEST_SIZE)
        memcpy(replies + offset, data + offset, ECHO_REQUEST_SIZE);
    memcpy(replies + offset, data + offset, size - offset);
    write_whole(stream, replies, size);
}

static void lend_buffer(uv_handle_t *handle, size_t suggested, uv_buf_t *buffer) {
    static char shared[BUFFER_SIZE];
    (void)handle;
    (void)suggested;
    *buffer = (uv_buf_t){.base = shared, .len = sizeof shared};
}

static void on_closed(uv_handle_t *handle) {
    free(handle);
}

static void on_read(uv_stream_t *stream, ssize_t size, const uv_buf_t *buffer) {
    if (size < 0)
        uv_close((uv_handle_t *)stream, on_closed);
    else if (size > 0)
        reply(stream, buffer->base, (size_t)size);
}

static void on_connection(uv_stream_t *listener, int status) {
    bench_check_uv(status, "accept");
    uv_tcp_t *stream = bench_allocate(1, sizeof *stream);
    bench_check_uv(uv_tcp_init(listener->loop, stream), "uv_tcp_init");
    bench_check_uv(uv_accept(listener, (uv_stream_t *)stream), "uv_accept");
    bench_check_uv(uv_tcp_nodelay(stream, 1), "uv_tcp_nodelay");
    bench_check_uv(uv_read_start((uv_stream_t *)stream, lend_buffer, on_read), "uv_read_start");
}

static void serve(int socket) {
    static uv_tcp_t listener;
    bench_check_uv(uv_tcp_init(uv_default_loop(), &listener), "uv_tcp_init");
    bench_check_uv(uv_tcp_open(&listener, socket), "uv_tcp_open");
    bench_check_uv(uv_listen((uv_stream_t *)&listener, SOMAXCONN, on_connection), "uv_listen");
    uv_run(uv_default_loop(), UV_RUN_DEFAULT);
}

void echo_serve_libuv(const bench_trial *trial, int listener) {
    (void)trial;
    reply = write_whole;
    serve(listener);
}

void echo_serve_libuv_each(const bench_trial *trial, int listener) {
    (void)trial;
    reply = write_each;
    serve(listener);
}

void echo_serve_libuv_merged(const bench_trial *trial, int listener) {
    (void)trial;
    reply = write_merged;
    serve(listener);
}
