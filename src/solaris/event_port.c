/* Readiness by an event port.
 *
 * A socket is associated only after a request was answered QUERN_EAGAIN. An association fires once,
 * and a new one replaces the old, so each is made for all that the socket awaits, and is made again
 * for the direction that did not fire. Associating a socket that is ready raises an event at once;
 * that is why no event is lost, whichever of them a replacement drops.
 *
 * A port holds a limited number of associations and user events. Sockets beyond the limit are
 * called ready after a pause, and so are served slowly rather than never. */
#include "solaris/event_port.h"

#include "base/clock.h"
#include "base/status.h"
#include "posix/calls.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <port.h>
#include <unistd.h>

enum {
    MOST_EVENTS = 128,
    BOTH_DIRECTIONS = EVENT_READABLE | EVENT_WRITABLE,
    /* The pause grows with the sockets that share it, which bounds the processor time they take. */
    PAUSE_NS = 1000000,
    PAUSE_A_SOCKET_NS = 400000, /* About ten times what a retry through libc costs. */
    LONGEST_WAIT_SECONDS = 24 * 3600
};

static struct event_port *port_of(struct backend *backend) {
    return QUERN_CONTAINER_OF(backend, struct event_port, backend);
}

int event_port_open(struct backend *backend, const quern_config *config, const char **step) {
    struct event_port *port = port_of(backend);
    port->retry_ns = QUERN_FOREVER;
    list_init(&port->refused);
    list_init(&port->due);
    slab_init(&port->associations, &config->allocator, sizeof(struct association), 0);
    port->descriptor = port_create();
    if (port->descriptor < 0 || fcntl(port->descriptor, F_SETFD, FD_CLOEXEC) < 0) {
        int status = status_from_system(errno);
        *step = "port_create";
        event_port_close(backend);
        return status;
    }
    return 0;
}

void event_port_close(struct backend *backend) {
    struct event_port *port = port_of(backend);
    if (port->descriptor >= 0)
        close(port->descriptor);
    slab_destroy(&port->associations);
}

/* A port knows a descriptor by its number, so two handles for one foreign descriptor would replace
 * each other's associations. Each gets a copy. */
int event_port_attach(struct backend *backend, struct endpoint *endpoint) {
    if (!endpoint_has_readiness(endpoint))
        return 0;
    struct association *association = slab_take(&port_of(backend)->associations);
    if (!association)
        return QUERN_ENOMEM;
    int descriptor = (int)endpoint->native;
    if (endpoint_is_shared(endpoint))
        descriptor = fcntl(descriptor, F_DUPFD_CLOEXEC, 3);
    else if (endpoint->kind == ENDPOINT_FOREIGN && fcntl(descriptor, F_GETFD) < 0)
        descriptor = -1;
    if (descriptor < 0) {
        int status = status_from_system(errno);
        slab_give(&port_of(backend)->associations, association);
        return status;
    }
    association->last_receive = NULL;
    STORE_RELAXED(&association->is_short_of_buffers, false);
    spin_lock(&association->lock);
    association->endpoint = endpoint;
    association->descriptor = descriptor;
    /* The writing end of a pipe never becomes readable: only trying gives its error. */
    STORE_RELAXED(&association->may_have_input, (endpoint->traits & TRAIT_PIPE) != 0);
    spin_unlock(&association->lock);
    endpoint->data = association;
    return 0;
}

void event_port_detach(struct backend *backend, struct endpoint *endpoint) {
    if (!endpoint_has_readiness(endpoint))
        return;
    struct event_port *port = port_of(backend);
    struct association *association = endpoint->data;
    spin_lock(&association->lock);
    association->endpoint = NULL;
    association->awaited = 0;
    port_dissociate(port->descriptor, PORT_SOURCE_FD, (uintptr_t)association->descriptor);
    spin_unlock(&association->lock);
    if (endpoint_is_shared(endpoint))
        close(association->descriptor);

    spin_lock(&port->lock);
    if (link_is_listed(&association->unwatched))
        link_remove(&association->unwatched);
    spin_unlock(&port->lock);
    slab_give(&port->associations, association);
}

/* A full port refuses a user event but not an alert, which hides other events while it lasts. */
void event_port_wake(struct backend *backend) {
    struct event_port *port = port_of(backend);
    /* Pairs with the exchange in take_wake_up, so that a merged wake-up publishes as much. */
    if (!atomic_exchange(&port->woken, true) && port_send(port->descriptor, 0, NULL) < 0)
        port_alert(port->descriptor, PORT_ALERT_SET, 1, NULL);
}

static void take_wake_up(struct event_port *port, const port_event_t *found) {
    if (found->portev_source == PORT_SOURCE_ALERT)
        port_alert(port->descriptor, PORT_ALERT_SET, 0, NULL);
    atomic_exchange(&port->woken, false);
}

static void note_refusal(struct event_port *port, struct association *association) {
    spin_lock(&port->lock);
    bool first = list_is_empty(&port->refused);
    if (!link_is_listed(&association->unwatched)) {
        list_append(&port->refused, &association->unwatched);
        port->refusals++;
    }
    spin_unlock(&port->lock);
    if (first)
        event_port_wake(&port->backend);
}

/* With the association's lock held. After any failure the request is repeated, so a descriptor that
 * has gone bad gets its error from the transfer itself. */
static void associate(struct event_port *port, struct association *association) {
    int events = (association->awaited & EVENT_READABLE ? POLLIN : 0) |
                 (association->awaited & EVENT_WRITABLE ? POLLOUT : 0);
    if (port_associate(port->descriptor, PORT_SOURCE_FD, (uintptr_t)association->descriptor, events,
                       association) < 0)
        note_refusal(port, association);
}

void event_port_conclude(struct backend *backend, struct request *request) {
    if (!endpoint_has_readiness(request->name.endpoint))
        return;
    struct association *association = request->name.endpoint->data;
    const struct outcome *outcome = &request->outcome;
    bool would_block = outcome->status == QUERN_EAGAIN;
    if (request->name.verb == VERB_RECEIVE &&
        (would_block || (outcome->bytes != 0 && outcome->bytes < request->size)))
        STORE_RELAXED(&association->may_have_input, false);
    if (!would_block)
        return;
    unsigned flag = 1u << verb_direction(request->name.verb);
    spin_lock(&association->lock);
    if (!(association->awaited & flag)) {
        association->awaited |= flag;
        associate(port_of(backend), association);
    }
    spin_unlock(&association->lock);
}

bool event_port_defer(struct backend *backend, struct request *request) {
    struct association *association = request->name.endpoint->data;
    if (request->name.verb != VERB_RECEIVE || (request->flags & REQUEST_IMMEDIATE) ||
        !endpoint_has_readiness(request->name.endpoint) ||
        LOAD_RELAXED(&association->may_have_input))
        return false;
    request->outcome.status = QUERN_EAGAIN;
    event_port_conclude(backend, request);
    return true;
}

void event_port_submit(struct backend *backend, struct request *request) {
    posix_submit(backend, request);
    event_port_conclude(backend, request);
}

/* Returns how many events it stored: none if nothing that `flags` names was awaited. */
static size_t fire(struct event_port *port, struct association *association, unsigned flags,
                   struct event *event) {
    spin_lock(&association->lock);
    flags &= association->awaited;
    association->awaited &= ~flags;
    if (flags & EVENT_READABLE)
        STORE_RELAXED(&association->may_have_input, true);
    if (association->awaited != 0)
        associate(port, association);
    event->flags = flags;
    event->name.endpoint = association->endpoint;
    spin_unlock(&association->lock);
    return flags != 0;
}

/* Returns a refused socket whose pause is over; or NULL, with the deadline brought forward to the
 * end of the next pause. */
static struct association *take_due(struct event_port *port, uint64_t *deadline_ns) {
    spin_lock(&port->lock);
    if (list_is_empty(&port->due) && !list_is_empty(&port->refused)) {
        if (port->retry_ns == QUERN_FOREVER)
            port->retry_ns = clock_after(PAUSE_NS + (uint64_t)port->refusals * PAUSE_A_SOCKET_NS);
        *deadline_ns = SMALLER(*deadline_ns, port->retry_ns);
        if (clock_until(port->retry_ns) == 0) {
            list_move(&port->refused, &port->due);
            port->refusals = 0;
            port->retry_ns = QUERN_FOREVER;
        }
    }
    struct association *association = TAKE_FROM_LIST(struct association, &port->due, unwatched);
    if (association)
        *deadline_ns = 0;
    spin_unlock(&port->lock);
    return association;
}

/* A call that fails may carry events (ETIME), or leave `count` as it was passed (EINTR). No source
 * is 0, so the first slot tells which. */
static uint_t fetch(struct event_port *port, uint64_t deadline_ns, port_event_t *found,
                    size_t capacity) {
    uint64_t wait_ns = deadline_ns == 0 ? 0 : clock_until(deadline_ns);
    struct timespec timeout = {(time_t)SMALLER(wait_ns / QUERN_SECOND, LONGEST_WAIT_SECONDS),
                               (long)(wait_ns % QUERN_SECOND)};
    uint_t count = 1;
    found[0].portev_source = 0;
    port_getn(port->descriptor, found, (uint_t)capacity, &count,
              deadline_ns == QUERN_FOREVER ? NULL : &timeout);
    return found[0].portev_source == 0 ? 0 : count;
}

static unsigned flags_of(int events) {
    if (events & (POLLERR | POLLHUP | POLLNVAL))
        return BOTH_DIRECTIONS;
    return (events & POLLIN ? EVENT_READABLE : 0) | (events & POLLOUT ? EVENT_WRITABLE : 0);
}

size_t event_port_poll(struct backend *backend, uint32_t queue, uint64_t deadline_ns,
                       struct event *events, size_t capacity) {
    (void)queue;
    struct event_port *port = port_of(backend);
    size_t stored = 0;
    for (struct association *due; stored < capacity / 2 && (due = take_due(port, &deadline_ns));)
        stored += fire(port, due, BOTH_DIRECTIONS, &events[stored]);

    port_event_t found[MOST_EVENTS];
    uint_t count = fetch(port, deadline_ns, found, SMALLER(capacity - stored, MOST_EVENTS));
    for (uint_t i = 0; i < count; i++) {
        if (found[i].portev_source == PORT_SOURCE_FD)
            stored +=
                fire(port, found[i].portev_user, flags_of(found[i].portev_events), &events[stored]);
        else
            take_wake_up(port, &found[i]);
    }
    return stored;
}
