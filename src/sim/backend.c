/* The simulated backend.
 *
 * Real backends differ, and the code above them has a path for each kind. So the seed gives each
 * runtime a kind: readiness by edge or by level, requests that pend, or a mixture. */
#include "sim/disk.h"
#include "sim/socket.h"

#include <stdlib.h>

enum {
    PENDING_SLICES = 8,
    CALL_NS = 20000
};

/* A request that was answered STATUS_PENDING. */
struct pending {
    struct actor actor;
    struct link link;
    struct machine *machine;
    struct request request;
    quern_slice slices[PENDING_SLICES];
    quern_address address;
    bool cancelled;
};

static bool is_file(const struct request *request) {
    return request->name.endpoint->kind == ENDPOINT_FILE;
}

static void call(struct request *request) {
    static const char *const names[] = {
        "receive",       "peek",       "accept",         "receive datagrams",
        "wait readable", "splice in",  "receive handle", "send",
        "send file",     "shutdown",   "connect",        "send datagrams",
        "wait writable", "splice out", "send handle",    "read",
        "write",         "append",     "sync",           "sync data"};
    struct outcome *outcome = &request->outcome;
    uint64_t id;
    if (is_file(request)) {
        id = sim_file_id(request->name.endpoint);
        outcome->status = sim_file_call(request);
    } else {
        struct sim_socket *socket = sim_socket_of(request->name.endpoint);
        struct sim_socket *descriptor = sim_descriptor_of(request->name.endpoint);
        id = socket->id;
        socket->machine = descriptor->owner;
        outcome->status = socket->kind == ENDPOINT_DATAGRAM ? sim_udp_call(socket, request)
                          : sim_socket_is_local(socket)     ? sim_local_call(socket, request)
                                                            : sim_tcp_call(socket, request);
        if (outcome->status == QUERN_EAGAIN)
            descriptor->awaited |= 1u << verb_direction(request->name.verb);
    }
    sim_note(names[request->name.verb], id,
             outcome->status < 0 ? outcome->status : (int64_t)outcome->bytes);
}

static void notify_descriptor(struct sim_socket *socket, unsigned events) {
    if (!socket->endpoint)
        return;
    for (int direction = DIRECTION_IN; direction <= DIRECTION_OUT; direction++) {
        if (socket->pending[direction] && (events & 1u << direction)) {
            sim_soon(&socket->pending[direction]->actor);
            socket->awaited &= ~(1u << direction);
        }
    }
    if (!socket->owner->type.edge_triggered)
        events &= socket->awaited;
    socket->awaited &= ~events;
    socket->events |= events;
    if (events != 0 && !link_is_listed(&socket->in_ready)) {
        list_append(&socket->owner->ready, &socket->in_ready);
        sim_machine_wake_poller(socket->owner);
    }
}

void sim_socket_notify(struct sim_socket *socket, unsigned events) {
    notify_descriptor(socket, events);
    FOR_EACH_IN_LIST(struct sim_socket, copy, &socket->copies, copies)
        notify_descriptor(copy, events);
}

/* A cancel may come too late to stop the request. */
static void try_pending(struct actor *actor) {
    struct pending *pending = QUERN_CONTAINER_OF(actor, struct pending, actor);
    struct request *request = &pending->request;
    if (!pending->cancelled || sim_below(2) == 0)
        call(request);
    else
        request->outcome.status = QUERN_EAGAIN;
    if (request->outcome.status == QUERN_EAGAIN && pending->cancelled)
        request->outcome.status = QUERN_ECANCELED;
    else if (request->outcome.status == QUERN_EAGAIN && !(request->flags & REQUEST_POOLED))
        return;
    if (!is_file(request))
        sim_descriptor_of(request->name.endpoint)->pending[verb_direction(request->name.verb)] =
            NULL;
    sim_unset(actor);
    link_remove(&pending->link);
    list_append(&pending->machine->finished, &pending->link);
    sim_machine_wake_poller(pending->machine);
}

static void pend(struct machine *machine, struct request *request) {
    struct pending *pending = sim_zeroed(sizeof *pending);
    pending->actor.run = try_pending;
    pending->machine = machine;
    request_copy(&pending->request, request, pending->slices, PENDING_SLICES);
    if (request->name.verb == VERB_CONNECT) {
        pending->address = *request->address;
        pending->request.address = &pending->address;
    }
    list_append(&machine->pending, &pending->link);
    request->outcome.status = STATUS_PENDING;
    if (is_file(request)) {
        sim_within(&pending->actor, sim_faults()->disk_latency_ns);
    } else {
        sim_descriptor_of(request->name.endpoint)->pending[verb_direction(request->name.verb)] =
            pending;
        sim_soon(&pending->actor);
    }
}

static void submit(struct backend *backend, struct request *requests, size_t count, uint32_t slot) {
    struct machine *machine = machine_of(backend);
    /* Only a worker in its I/O work is sure to have no callback on its stack. */
    if (slot != NO_SLOT)
        sim_overlap(CALL_NS);
    for (struct request *request = requests; request < requests + count; request++) {
        bool uses_disk = is_file(request) || request->name.verb == VERB_SEND_FILE;
        if (!(request->flags & REQUEST_IMMEDIATE) && sim_chance(machine->pending_chance))
            pend(machine, request);
        else if (uses_disk && sim_below(4) != 0)
            request->outcome.status = STATUS_UNSUPPORTED;
        else
            call(request);
    }
    if (slot != NO_SLOT)
        sim_overlap(CALL_NS);
}

static void perform(struct backend *backend, struct request *request) {
    (void)backend;
    sim_overlap(sim_faults()->disk_latency_ns);
    call(request);
    sim_overlap(sim_faults()->disk_latency_ns);
}

static void cancel(struct backend *backend, struct endpoint *endpoint, enum direction direction) {
    (void)backend;
    struct sim_socket *socket = sim_descriptor_of(endpoint);
    sim_note("cancel", socket->original->id, direction);
    if (socket->pending[direction]) {
        socket->pending[direction]->cancelled = true;
        sim_soon(&socket->pending[direction]->actor);
    }
}

static struct event take_finished(struct machine *machine) {
    struct pending *pending = TAKE_FROM_LIST(struct pending, &machine->finished, link);
    struct event event = {EVENT_FINISHED, pending->request.name, pending->request.outcome};
    free(pending);
    return event;
}

static struct event take_ready(struct machine *machine) {
    struct sim_socket *socket = TAKE_FROM_LIST(struct sim_socket, &machine->ready, in_ready);
    struct event event = {.flags = socket->events, .name.endpoint = socket->endpoint};
    socket->events = 0;
    return event;
}

/* Only a main program that waits on a port comes with a deadline. */
static size_t poll_events(struct backend *backend, uint32_t queue, uint64_t deadline_ns,
                          struct event *events, size_t capacity) {
    (void)queue;
    struct machine *machine = machine_of(backend);
    while (!sim_machine_has_events(machine) && sim_current()->now_ns < deadline_ns &&
           current_simulator->step(deadline_ns)) {
    }
    machine->woken = false;
    size_t count = 0;
    for (; count < capacity && sim_machine_has_events(machine); count++) {
        bool finished = list_is_empty(&machine->ready) ||
                        (!list_is_empty(&machine->finished) && sim_below(2) == 0);
        events[count] = finished ? take_finished(machine) : take_ready(machine);
    }
    return count;
}

static void wake(struct backend *backend) {
    machine_of(backend)->woken = true;
    sim_machine_wake_poller(machine_of(backend));
}

static int attach(struct backend *backend, struct endpoint *endpoint) {
    (void)backend;
    if (endpoint->kind == ENDPOINT_FOREIGN)
        return QUERN_ENOTSUP;
    if (endpoint->kind != ENDPOINT_FILE) {
        struct sim_socket *socket = sim_socket_of(endpoint);
        sim_descriptor_of(endpoint)->endpoint = endpoint;
        if (socket->received_end || socket->connection == CONNECTION_BROKEN)
            sim_socket_notify(socket, EVENT_READABLE | EVENT_IRREGULAR);
    }
    return 0;
}

static void detach(struct backend *backend, struct endpoint *endpoint) {
    (void)backend;
    if (endpoint->kind == ENDPOINT_FILE)
        return;
    struct sim_socket *socket = sim_descriptor_of(endpoint);
    socket->endpoint = NULL;
    if (link_is_listed(&socket->in_ready))
        link_remove(&socket->in_ready);
}

static int close_endpoint(struct backend *backend, const struct endpoint *endpoint, bool reset) {
    (void)backend;
    if (endpoint->kind == ENDPOINT_FILE)
        sim_file_close(endpoint);
    else
        sim_socket_close(sim_descriptor_of(endpoint), reset);
    return 0;
}

/* Requests are left only by a runtime that was freed without being shut down. */
static void drop_requests(struct link *list) {
    FOR_EACH_IN_LIST(struct pending, pending, list, link) {
        sim_unset(&pending->actor);
        free(pending);
    }
}

static void close_backend(struct backend *backend) {
    struct machine *machine = machine_of(backend);
    FOR_EACH_IN_LIST(struct sim_socket, socket, &machine->sockets, in_machine)
        sim_socket_close(socket, true);
    drop_requests(&machine->pending);
    drop_requests(&machine->finished);
    sim_machine_stop(machine);
    link_remove(&machine->link);
}

static int adopt_socket(struct endpoint *endpoint) {
    (void)endpoint;
    return QUERN_ENOTSUP;
}

static int copy_descriptor(struct backend *backend, int descriptor, struct endpoint *endpoint) {
    (void)backend;
    (void)descriptor;
    return adopt_socket(endpoint);
}

static bool has_failed(const struct endpoint *endpoint) {
    return sim_socket_of(endpoint)->connection == CONNECTION_BROKEN;
}

static const struct system_calls calls = {
    .has_failed = has_failed,
    .open_socket = sim_socket_open,
    .adopt_socket = adopt_socket,
    .option = sim_socket_option,
    .address = sim_socket_address,
    .route = sim_udp_route,
    .copy_descriptor = copy_descriptor,
    .adopt_received = sim_local_adopt,
    .peer_credentials = sim_local_credentials,
    .connects_locally_at_once = true,
    .open_local = sim_local_open,
    .paths = &sim_path_calls,
    .sync_directory = sim_directory_sync,
    .control_file = sim_file_control,
    .open_file = sim_file_open,
    .perform = perform,
    .close = close_endpoint,
};

int sim_backend_open(const quern_config *config, struct backend **backend) {
    static const double pending_chances[] = {0, 0, 0.5, 1};
    quern_sim *sim = sim_current();
    struct machine *machine =
        sim_zeroed(sizeof *machine + config->workers * sizeof *machine->workers);
    machine->type = (struct backend_type){.name = "sim",
                                          .calls = &calls,
                                          .close = close_backend,
                                          .attach = attach,
                                          .detach = detach,
                                          .submit = submit,
                                          .cancel = cancel,
                                          .poll = poll_events,
                                          .wake = wake};
    machine->pending_chance = pending_chances[sim_below(COUNT_OF(pending_chances))];
    machine->type.edge_triggered = sim_below(2) == 0;
    machine->type.reports_reset_once = machine->pending_chance == 0 && sim_below(2) == 0;
    machine->backend = (struct backend){.type = &machine->type, .allocator = &memory_default};
    machine->runtime = QUERN_CONTAINER_OF(config, quern_runtime, config);
    machine->host = sim_host(sim->host_in_use);
    machine->id = sim_new_id();
    list_init(&machine->sockets);
    list_init(&machine->ready);
    list_init(&machine->pending);
    list_init(&machine->finished);
    list_append(&sim->machines, &machine->link);
    sim_note("runtime on host", machine->id, sim->host_in_use);
    *backend = &machine->backend;
    return 0;
}
