/* The epoll backend: plain calls on ready sockets, and the blocking pool for files. */
#include "linux/page_cache.h"
#include "linux/poller.h"
#include "posix/calls.h"

extern const struct backend_type epoll_backend;

static int open_backend(const quern_config *config, struct backend **backend, const char **step) {
    return poller_open(&epoll_backend, config, sizeof(struct poller), backend, step);
}

static void submit(struct backend *backend, struct request *requests, size_t count, uint32_t slot) {
    (void)slot;
    for (struct request *request = requests; request < requests + count; request++) {
        if (request->name.endpoint->kind != ENDPOINT_FILE)
            posix_perform(backend, request);
        else if (!page_cache_read(request))
            request->outcome.status = STATUS_UNSUPPORTED;
    }
}

const struct backend_type epoll_backend = {
    .name = "epoll",
    .calls = &posix_calls,
    .edge_triggered = true,
    .reports_reset_once = true,
    .open = open_backend,
    .close = poller_close,
    .attach = poller_attach,
    .detach = poller_detach,
    .submit = submit,
    .poll = poller_poll,
    .wake = poller_wake,
};
