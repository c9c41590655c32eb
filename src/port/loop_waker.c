#include "port/loop_waker.h"

#include "base/memory.h"
#include "base/status.h"

struct bell {
    uv_async_t async;
    quern_allocator allocator;   /* A copy, since the runtime's may be gone. */
    void (*call)(void *context); /* At each wake-up, and at last when it has closed. */
    void *context;
};

static void answer(uv_async_t *handle) {
    struct bell *bell = handle->data;
    bell->call(bell->context);
}

int bell_open(uv_loop_t *loop, const quern_allocator *allocator, void (*on_woken)(void *owner),
              void *owner, struct bell **bell) {
    struct bell *opened = memory_allocate(allocator, sizeof *opened);
    if (!opened)
        return QUERN_ENOMEM;
    *opened = (struct bell){.allocator = *allocator, .call = on_woken, .context = owner};
    int status = status_from_uv(uv_async_init(loop, &opened->async, answer));
    if (status < 0) {
        memory_release(allocator, opened);
        return status;
    }
    opened->async.data = opened;
    bell_keep_alive(opened, false);
    *bell = opened;
    return 0;
}

void bell_ring(struct bell *bell) {
    uv_async_send(&bell->async);
}

void bell_keep_alive(struct bell *bell, bool keep) {
    (keep ? uv_ref : uv_unref)((uv_handle_t *)&bell->async);
}

static void on_closed(uv_handle_t *handle) {
    struct bell copy = *(struct bell *)handle->data;
    memory_release(&copy.allocator, handle->data);
    if (copy.call)
        copy.call(copy.context);
}

void bell_close(struct bell *bell, quern_uv_closed_fn *closed, void *context) {
    bell->call = closed;
    bell->context = context;
    uv_close((uv_handle_t *)&bell->async, on_closed);
}
