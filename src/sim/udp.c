/* Simulated datagrams. One that finds no socket, or a full one, is dropped without a word. */
#include "sim/socket.h"

#include <quern/udp.h>
#include <stdlib.h>

enum {
    MOST_IPV4_BYTES = 65507,
    MOST_IPV6_BYTES = 65527,
    /* What each one costs a receive buffer besides its bytes, so that empty ones fill it too. */
    OVERHEAD_BYTES = 64,
    LATE_FACTOR = 10
};

struct letter {
    struct packet packet;
    struct actor actor;
    struct host *from, *to;
    quern_address source, destination;
    char data[];
};

static void arrive(struct actor *actor) {
    struct letter *letter = QUERN_CONTAINER_OF(actor, struct letter, actor);
    struct sim_socket *socket =
        sim_socket_find(letter->to, ENDPOINT_DATAGRAM, &letter->destination);
    bool taken = socket && !letter->to->cut_from[letter->from->number] &&
                 socket->held < socket->receive_buffer &&
                 (socket->connection == CONNECTION_NONE ||
                  sim_same_address(&socket->remote, &letter->source));
    sim_note(taken ? "datagram arrives" : "datagram dropped", socket ? socket->id : 0,
             (int64_t)letter->packet.size);
    if (!taken) {
        free(letter);
        return;
    }
    socket->held += letter->packet.size + OVERHEAD_BYTES;
    list_append(&socket->arrived, &letter->packet.link);
    sim_socket_notify(socket, EVENT_READABLE);
}

static size_t size_of(const struct datagram *datagram) {
    size_t size = 0;
    for (uint32_t i = 0; i < datagram->slice_count; i++)
        size += datagram->slices[i].size;
    return size;
}

static int send_one(struct sim_socket *socket, const struct datagram *datagram) {
    if (socket->machine->dead)
        return QUERN_ENETDOWN;
    if (!datagram->peer && socket->connection == CONNECTION_NONE)
        return QUERN_EDESTADDRREQ;
    quern_address source, destination = datagram->peer ? *datagram->peer : socket->remote;
    if (destination.family > socket->family)
        return QUERN_EAFNOSUPPORT;
    struct host *host = sim_socket_route(socket, &destination, &source);
    size_t size = size_of(datagram);
    if (size > (destination.family == QUERN_IPV4 ? MOST_IPV4_BYTES : MOST_IPV6_BYTES))
        return QUERN_EMSGSIZE;
    if (!host)
        return QUERN_ENETUNREACH;
    *datagram->size = size;
    if (sim_chance(sim_faults()->lost_datagrams))
        return 0;
    struct letter *letter = sim_zeroed(sizeof *letter + size);
    letter->packet.size = size;
    letter->actor.run = arrive;
    letter->from = socket->host;
    letter->to = host;
    letter->source = source;
    letter->destination = destination;
    slices_join(letter->data, size, datagram->slices, datagram->slice_count);
    if (sim_chance(sim_faults()->late_datagrams))
        sim_within(&letter->actor, LATE_FACTOR * sim_faults()->latency_ns);
    else
        sim_at(&letter->actor, sim_socket_arrival(socket));
    return 0;
}

static int receive_one(struct sim_socket *socket, const struct datagram *datagram) {
    if (list_is_empty(&socket->arrived))
        return QUERN_EAGAIN;
    struct letter *letter = QUERN_CONTAINER_OF(socket->arrived.next, struct letter, packet.link);
    socket->arrived.next = letter->packet.link.next;
    socket->arrived.next->previous = &socket->arrived;
    socket->held -= letter->packet.size + OVERHEAD_BYTES;
    size_t room = size_of(datagram);
    *datagram->size = SMALLER(room, letter->packet.size);
    if (room < letter->packet.size)
        *datagram->flags = QUERN_TRUNCATED;
    if (datagram->peer)
        *datagram->peer = sim_socket_present(socket, letter->source);
    sim_scatter(datagram->slices, letter->data, *datagram->size);
    free(letter);
    return 0;
}

int sim_udp_call(struct sim_socket *socket, struct request *request) {
    struct outcome *outcome = &request->outcome;
    for (size_t count = sim_shorten(request->datagram_count); outcome->datagrams < count;) {
        const struct datagram *datagram = &request->datagrams[outcome->datagrams];
        int status = request->name.verb == VERB_SEND_DATAGRAMS ? send_one(socket, datagram)
                                                               : receive_one(socket, datagram);
        if (status < 0)
            return outcome->datagrams == 0 ? status : 0;
        outcome->datagrams++;
        outcome->bytes += *datagram->size;
    }
    return 0;
}

int sim_udp_route(struct backend *backend, const struct endpoint *endpoint, enum routing routing,
                  const quern_address *address, const quern_address *via) {
    (void)backend;
    (void)via;
    struct sim_socket *socket = sim_socket_of(endpoint);
    quern_address source, remote = *address;
    if (routing != ROUTING_CONNECT)
        return QUERN_ENOTSUP;
    if (remote.family > socket->family)
        return QUERN_EAFNOSUPPORT;
    if (!sim_socket_route(socket, &remote, &source))
        return QUERN_ENETUNREACH;
    socket->local = source;
    socket->remote = remote;
    socket->connection = CONNECTION_OPEN;
    return 0;
}
