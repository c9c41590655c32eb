/* The direct Solaris backend: plain calls on ready sockets, and the blocking pool for files. It
 * leaves aiowait to the rest of the process. */
#include "posix/calls.h"
#include "solaris/event_port.h"

static void submit(struct backend *backend, struct request *requests, size_t count, uint32_t slot) {
    (void)slot;
    for (struct request *request = requests; request < requests + count; request++)
        if (!event_port_defer(backend, request))
            event_port_submit(backend, request);
}

const struct backend_type solaris_direct_backend = {
    .name = "solaris_direct",
    .size = sizeof(struct event_port),
    .calls = &posix_calls,
    .reports_reset_once = true,
    .open = event_port_open,
    .close = event_port_close,
    .attach = event_port_attach,
    .detach = event_port_detach,
    .submit = submit,
    .poll = event_port_poll,
    .wake = event_port_wake,
};
