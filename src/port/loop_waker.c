#include "port/loop_waker.h"

#include "base/memory.h"
#include "base/status.h"

struct bell {
    struct bell_plan plan;
    quern_allocator allocator; /* The plan's may go with the runtime. */
    quern_uv_closed_fn *closed;
    void *context;
    uint32_t unclosed; /* Handles that libuv has not finished closing. */
    uint32_t listening;
    uv_async_t async;
    uv_poll_t polls[];
};

static void on_rung(uv_async_t *handle) {
    struct bell *bell = handle->data;
    bell->plan.answer(bell->plan.owner, BELL_RUNG);
}

static void on_readable(uv_poll_t *handle, int status, int events) {
    (void)status;
    (void)events;
    struct bell *bell = handle->data;
    bell->plan.answer(bell->plan.owner, (uint32_t)(handle - bell->polls));
}

int bell_open(const struct bell_plan *plan, struct bell **bell) {
    struct bell *opened =
        memory_zeroed(plan->allocator, sizeof *opened + plan->descriptor_count * sizeof(uv_poll_t));
    int status =
        opened ? status_from_uv(uv_async_init(plan->loop, &opened->async, on_rung)) : QUERN_ENOMEM;
    if (status < 0) {
        memory_release(plan->allocator, opened);
        return status;
    }
    opened->plan = *plan;
    opened->allocator = *plan->allocator;
    opened->async.data = opened;
    opened->unclosed = 1;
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

/* The handles are made anew each time: only uv_poll_init reports a refusal, and later libuv would
 * abort on one. */
bool bell_listen(struct bell *bell) {
    const struct bell_plan *plan = &bell->plan;
    if (bell->unclosed != 1)
        return false;
    for (uint32_t i = 0; i < plan->descriptor_count; i++) {
        uv_poll_t *poll = &bell->polls[i];
        if (uv_poll_init(plan->loop, poll, plan->descriptors[i]) != 0) {
            bell_stop_listening(bell);
            break;
        }
        bell->listening++;
        bell->unclosed++;
        poll->data = bell;
        uv_unref((uv_handle_t *)poll);
        uv_poll_start(poll, UV_READABLE, on_readable);
    }
    return bell->listening != 0;
}

static void on_closed(uv_handle_t *handle) {
    struct bell *bell = handle->data;
    if (--bell->unclosed != 0)
        return;
    struct bell copy = *bell;
    memory_release(&copy.allocator, bell);
    if (copy.closed)
        copy.closed(copy.context);
}

void bell_stop_listening(struct bell *bell) {
    while (bell->listening != 0)
        uv_close((uv_handle_t *)&bell->polls[--bell->listening], on_closed);
}

void bell_close(struct bell *bell, quern_uv_closed_fn *closed, void *context) {
    bell->closed = closed;
    bell->context = context;
    bell_stop_listening(bell);
    uv_close((uv_handle_t *)&bell->async, on_closed);
}
