/* The epoll backend: plain calls on ready sockets, and the blocking pool for files. */
#include "linux/page_cache.h"
#include "linux/poller.h"
#include "linux/splice.h"
#include "posix/calls.h"

static void submit(struct backend *backend, struct request *requests, size_t count, uint32_t slot) {
    (void)slot;
    for (size_t i = 0; i < count; i++)
        page_cache_submit(backend, &requests[i]);
}

const struct backend_type epoll_backend = {
    .name = "epoll",
    .size = sizeof(struct poller),
    .calls = &posix_calls,
    .edge_triggered = true,
    .reports_reset_once = true,
    .open = poller_open,
    .close = poller_close,
    .attach = poller_attach,
    .detach = poller_detach,
    .set_level = poller_set_level,
    .submit = submit,
    .poll = poller_poll,
    .wake = poller_wake,
    .open_pipe = linux_open_pipe,
};
