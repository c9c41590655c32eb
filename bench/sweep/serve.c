#include "serve.h"

#include <stdlib.h>

static quern_handle *quern_listener;
static void (*quern_greet)(quern_handle *stream);

static void on_accepted(quern_op *op) {
    bench_check(op->status, "accept");
    quern_greet(op->opened);
    bench_check(quern_accept(op, op->handle, NULL, sweep_then(op, on_accepted)), "quern_accept");
}

static void begin_accepting(quern_task *task) {
    static quern_op op;
    (void)task;
    bench_check(quern_accept(&op, quern_listener, NULL, sweep_then(&op, on_accepted)),
                "quern_accept");
}

void serve_quern(quern_executor *executor, int listener, void (*greet)(quern_handle *stream)) {
    quern_greet = greet;
    bench_check(quern_socket_adopt(executor, listener, &quern_listener), "quern_socket_adopt");
    sweep_run(begin_accepting);
}

struct loop_thread {
    uv_loop_t loop;
    uv_async_t handing;
    uv_sem_t taken;
    int stream;
};

static size_t libuv_size;
static void (*libuv_greet)(uv_tcp_t *stream);

static uv_tcp_t *new_stream(uv_loop_t *loop) {
    uv_tcp_t *stream = (uv_tcp_t *)bench_malloc(libuv_size);
    bench_check_uv(uv_tcp_init(loop, stream), "uv_tcp_init");
    return stream;
}

static void on_connection(uv_stream_t *listener, int status) {
    bench_check_uv(status, "accept");
    uv_tcp_t *stream = new_stream(listener->loop);
    bench_check_uv(uv_accept(listener, (uv_stream_t *)stream), "uv_accept");
    libuv_greet(stream);
}

static void on_handed(uv_async_t *handing) {
    struct loop_thread *thread = QUERN_CONTAINER_OF(handing, struct loop_thread, handing);
    uv_tcp_t *stream = new_stream(&thread->loop);
    bench_check_uv(uv_tcp_open(stream, thread->stream), "uv_tcp_open");
    uv_sem_post(&thread->taken);
    libuv_greet(stream);
}

static void run_loop(void *loop) {
    uv_run((uv_loop_t *)loop, UV_RUN_DEFAULT);
}

static void deal_connections(int listener, uint32_t count) {
    struct loop_thread *threads = (struct loop_thread *)bench_allocate(count, sizeof *threads);
    for (struct loop_thread *thread = threads; thread < threads + count; thread++) {
        uv_thread_t id;
        bench_check_uv(uv_loop_init(&thread->loop), "uv_loop_init");
        bench_check_uv(uv_async_init(&thread->loop, &thread->handing, on_handed), "uv_async_init");
        bench_check_uv(uv_sem_init(&thread->taken, 0), "uv_sem_init");
        bench_check_uv(uv_thread_create(&id, run_loop, &thread->loop), "uv_thread_create");
    }
    for (uint32_t next = 0;; next = (next + 1) % count) {
        threads[next].stream = (int)bench_check_os(accept(listener, NULL, NULL), "accept");
        bench_check_uv(uv_async_send(&threads[next].handing), "uv_async_send");
        uv_sem_wait(&threads[next].taken);
    }
}

void serve_libuv(int listener, uint32_t threads, size_t size, void (*greet)(uv_tcp_t *stream)) {
    static uv_tcp_t handle;
    libuv_size = size;
    libuv_greet = greet;
    if (threads > 1)
        deal_connections(listener, threads);
    bench_check_uv(uv_tcp_init(uv_default_loop(), &handle), "uv_tcp_init");
    bench_check_uv(uv_tcp_open(&handle, listener), "uv_tcp_open");
    bench_check_uv(uv_listen((uv_stream_t *)&handle, SOMAXCONN, on_connection), "uv_listen");
    run_loop(uv_default_loop());
}

void serve_lend_buffer(uv_handle_t *handle, size_t suggested, uv_buf_t *buffer) {
    static __thread char *shared;
    (void)handle;
    if (!shared)
        shared = (char *)bench_malloc(suggested);
    buffer->base = shared;
    buffer->len = suggested;
}

void serve_free_op(quern_op *op) {
    free(op);
}

void serve_free_handle(uv_handle_t *handle) {
    free(handle);
}
