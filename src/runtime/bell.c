#include "runtime/bell.h"

#include "base/memory.h"
#include "base/status.h"

struct bell {
    quern_allocator allocator;
    bell_fn *answer;
    void *owner;
    quern_uv_closed_fn *closed;
    void *context;
    bool can_listen;
    bool listening;
    uint32_t unclosed;
    uint32_t poll_count;
    uv_async_t async;
    uv_poll_t polls[];
};

static void on_rung(uv_async_t *handle) {
    struct bell *bell = handle->data;
    bell->answer(bell->owner, false);
}

static void on_readable(uv_poll_t *handle, int status, int events) {
    (void)status;
    (void)events;
    struct bell *bell = handle->data;
    bell->answer(bell->owner, true);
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
    opened->allocator = *plan->allocator;
    opened->answer = plan->answer;
    opened->owner = plan->owner;
    opened->async.data = opened;
    bell_keep_alive(opened, false);
    for (; opened->poll_count < plan->descriptor_count; opened->poll_count++) {
        uv_poll_t *poll = &opened->polls[opened->poll_count];
        if (uv_poll_init(plan->loop, poll, plan->descriptors[opened->poll_count]) != 0)
            break;
        poll->data = opened;
        uv_unref((uv_handle_t *)poll);
    }
    opened->can_listen = opened->poll_count != 0 && opened->poll_count == plan->descriptor_count;
    *bell = opened;
    return 0;
}

void bell_ring(struct bell *bell) {
    uv_async_send(&bell->async);
}

void bell_keep_alive(struct bell *bell, bool keep) {
    (keep ? uv_ref : uv_unref)((uv_handle_t *)&bell->async);
}

bool bell_can_listen(const struct bell *bell) {
    return bell->can_listen;
}

void bell_listen(struct bell *bell, bool listen) {
    for (uint32_t i = 0; listen != bell->listening && i < bell->poll_count; i++)
        uv_poll_start(&bell->polls[i], listen ? UV_READABLE : 0, on_readable);
    bell->listening = listen;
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

void bell_close(struct bell *bell, quern_uv_closed_fn *closed, void *context) {
    bell->closed = closed;
    bell->context = context;
    bell->unclosed = bell->poll_count + 1;
    uv_close((uv_handle_t *)&bell->async, on_closed);
    for (uint32_t i = 0; i < bell->poll_count; i++)
        uv_close((uv_handle_t *)&bell->polls[i], on_closed);
}
