#include "port/loop_waker.h"

#include "base/memory.h"
#include "base/status.h"

struct loop_waker {
    uv_async_t async;
    quern_allocator allocator;   /* A copy, since the runtime's may be gone. */
    void (*call)(void *context); /* At each wake-up, and at last when it has closed. */
    void *context;
};

static void answer(uv_async_t *handle) {
    struct loop_waker *waker = handle->data;
    waker->call(waker->context);
}

int loop_waker_open(uv_loop_t *loop, const quern_allocator *allocator,
                    void (*on_woken)(void *owner), void *owner, struct loop_waker **waker) {
    struct loop_waker *opened = memory_allocate(allocator, sizeof *opened);
    if (!opened)
        return QUERN_ENOMEM;
    *opened = (struct loop_waker){.allocator = *allocator, .call = on_woken, .context = owner};
    int status = status_from_uv(uv_async_init(loop, &opened->async, answer));
    if (status < 0) {
        memory_release(allocator, opened);
        return status;
    }
    opened->async.data = opened;
    loop_waker_keep_alive(opened, false);
    *waker = opened;
    return 0;
}

void loop_waker_wake(struct loop_waker *waker) {
    uv_async_send(&waker->async);
}

void loop_waker_keep_alive(struct loop_waker *waker, bool keep) {
    (keep ? uv_ref : uv_unref)((uv_handle_t *)&waker->async);
}

static void on_closed(uv_handle_t *handle) {
    struct loop_waker copy = *(struct loop_waker *)handle->data;
    memory_release(&copy.allocator, handle->data);
    if (copy.call)
        copy.call(copy.context);
}

void loop_waker_close(struct loop_waker *waker, quern_uv_closed_fn *closed, void *context) {
    waker->call = closed;
    waker->context = context;
    uv_close((uv_handle_t *)&waker->async, on_closed);
}
