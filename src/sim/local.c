/* Simulated local streams. They are connections within one host that are made at once. A passed
 * handle waits at the receiving end, beside the place of its byte in the stream. */
#include "sim/disk.h"
#include "sim/socket.h"

#include <quern/passing.h>
#include <stdlib.h>

struct passed {
    struct link link;
    uint64_t position;
    struct endpoint endpoint;
};

/* Local listeners have no address, so they are in the bucket of port 0. */
static struct sim_socket *find_listener(struct host *host, const char *name) {
    FOR_EACH_IN_LIST(struct sim_socket, socket, host->bound, in_queue) {
        if (socket->name && strcmp(socket->name, name) == 0)
            return socket;
    }
    return NULL;
}

int sim_local_open(struct backend *backend, const char *path, const quern_socket_config *config,
                   struct endpoint *endpoint) {
    (void)config;
    struct machine *machine = machine_of(backend);
    struct sim_socket *listener = find_listener(machine->host, path);
    bool listens = endpoint->kind == ENDPOINT_LISTENER;
    if (machine->dead)
        return QUERN_ENETDOWN;
    if (listens == (listener != NULL))
        return listens ? QUERN_EADDRINUSE : QUERN_ENOENT;
    struct sim_socket *socket =
        sim_socket_create((enum endpoint_kind)endpoint->kind, (quern_family)0, machine->host);
    socket->process = machine->id;
    if (listens) {
        socket->name = memcpy(sim_zeroed(strlen(path) + 1), path, strlen(path));
        list_append(machine->host->bound, &socket->in_queue);
    } else {
        sim_tcp_connect_at_once(socket, listener)->process = listener->process;
    }
    sim_note("local socket", socket->id, listens);
    endpoint->native = sim_socket_give(socket, machine);
    return 0;
}

void sim_local_drop(struct sim_socket *socket, uint64_t position) {
    FOR_EACH_IN_LIST(struct passed, passed, &socket->passed, link) {
        if (passed->position >= position)
            return;
        link_remove(&passed->link);
        if (passed->endpoint.kind == ENDPOINT_FILE)
            sim_file_close(&passed->endpoint);
        else
            sim_socket_close(sim_descriptor_of(&passed->endpoint), false);
        free(passed);
    }
}

static int move_byte(struct sim_socket *socket, struct request *request, enum verb verb,
                     quern_slice byte) {
    struct request plain = {
        .name = {request->name.endpoint, NULL, verb}, .slice_count = 1, .slices = &byte, .size = 1};
    int status = sim_tcp_call(socket, &plain);
    request->outcome.bytes = plain.outcome.bytes;
    return status;
}

static int send_handle(struct sim_socket *socket, struct request *request) {
    char byte = 0;
    struct sim_socket *peer = socket->peer;
    uint64_t position = peer->position + peer->held;
    int status = move_byte(socket, request, VERB_SEND, (quern_slice){&byte, 1});
    if (status < 0 || peer->closed)
        return status;
    struct passed *passed = sim_zeroed(sizeof *passed);
    const struct endpoint *source = request->source;
    passed->position = position;
    passed->endpoint = (struct endpoint){source->kind == ENDPOINT_FILE ? sim_file_copy(source)
                                                                       : sim_socket_copy(source),
                                         NULL, source->kind, source->traits};
    list_append(&peer->passed, &passed->link);
    return 0;
}

static int receive_handle(struct sim_socket *socket, struct request *request) {
    request->outcome.accepted = NO_NATIVE;
    int status = move_byte(socket, request, VERB_RECEIVE, request->slices[0]);
    if (request->outcome.bytes == 0)
        return status;
    uint64_t position = socket->position++;
    struct passed *passed = FIRST_IN_LIST(struct passed, &socket->passed, link);
    if (!passed || passed->position != position)
        return QUERN_EBUSY;
    link_remove(&passed->link);
    request->outcome.accepted = (quern_native)passed;
    return 0;
}

int sim_local_call(struct sim_socket *socket, struct request *request) {
    enum verb verb = request->name.verb;
    if (verb == VERB_SEND_HANDLE)
        return send_handle(socket, request);
    if (verb == VERB_RECEIVE_HANDLE)
        return receive_handle(socket, request);
    int status = sim_tcp_call(socket, request);
    if (verb == VERB_RECEIVE) {
        socket->position += request->outcome.bytes;
        sim_local_drop(socket, socket->position);
    }
    return status;
}

int sim_local_adopt(struct backend *backend, struct endpoint *endpoint) {
    struct passed *passed = (struct passed *)endpoint->native;
    *endpoint = passed->endpoint;
    free(passed);
    if (endpoint->kind == ENDPOINT_FILE)
        sim_file_give(endpoint, machine_of(backend));
    else
        sim_socket_give(sim_descriptor_of(endpoint), machine_of(backend));
    return 0;
}

/* Each runtime is a process, and all have one user. */
int sim_local_credentials(const struct endpoint *endpoint, quern_credentials *credentials) {
    *credentials = (quern_credentials){(int64_t)sim_socket_of(endpoint)->peer->process, 0, 0, true};
    return 0;
}
