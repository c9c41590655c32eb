/* Simulated datagrams. One that finds no socket, or a full one, is dropped without a word. */
#include "sim/socket.h"

#include <quern/udp.h>
#include <stdlib.h>

enum {
    MOST_IPV4_BYTES = 65507,
    MOST_IPV6_BYTES = 65527,
    IPV4_HEADER_BYTES = 28, /* With UDP's. */
    IPV6_HEADER_BYTES = 48,
    LINK_MTU = 1500,
    LOOPBACK_MTU = 65536,
    MOST_COALESCED = 64,
    /* What each one costs a receive buffer besides its bytes, so that empty ones fill it too. */
    OVERHEAD_BYTES = 64,
    LATE_FACTOR = 10
};

struct letter {
    struct packet packet;
    struct actor actor;
    struct host *from, *to;
    quern_address source, destination;
    uint8_t ecn;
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

static size_t most_bytes(const struct sim_socket *socket, const struct host *to, bool is_ipv4) {
    size_t most = is_ipv4 ? MOST_IPV4_BYTES : MOST_IPV6_BYTES;
    if (!socket->options || !socket->options[QUERN_OPTION_DONT_FRAGMENT])
        return most;
    size_t mtu = to == socket->host ? LOOPBACK_MTU : LINK_MTU;
    return SMALLER(most, mtu - (is_ipv4 ? IPV4_HEADER_BYTES : IPV6_HEADER_BYTES));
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
    size_t size = datagram->size;
    if (size > most_bytes(socket, host, destination.family == QUERN_IPV4))
        return QUERN_EMSGSIZE;
    if (!host)
        return QUERN_ENETUNREACH;
    const quern_message *message = datagram->message;
    if (message && message->local.family != 0) {
        int status = sim_socket_choose_source(socket, &message->local, host, &source);
        if (status < 0)
            return status;
    }
    if (sim_chance(sim_faults()->lost_datagrams))
        return 0;
    struct letter *letter = sim_zeroed(sizeof *letter + size);
    letter->packet.size = size;
    letter->actor.run = arrive;
    letter->from = socket->host;
    letter->to = host;
    letter->ecn = message ? message->ecn : QUERN_ECN_NONE;
    letter->source = source;
    letter->destination = destination;
    slices_join(letter->data, size, datagram->slices, datagram->slice_count);
    if (sim_chance(sim_faults()->late_datagrams))
        sim_within(&letter->actor, LATE_FACTOR * sim_faults()->latency_ns);
    else
        sim_at(&letter->actor, sim_socket_arrival(socket));
    return 0;
}

/* NULL if none has arrived. */
static struct letter *take_letter(struct sim_socket *socket) {
    struct letter *letter = TAKE_FROM_LIST(struct letter, &socket->arrived, packet.link);
    if (letter)
        socket->held -= letter->packet.size + OVERHEAD_BYTES;
    return letter;
}

/* Appends some of the datagrams that GRO could have joined to `first`. */
static void coalesce(struct sim_socket *socket, const struct letter *first,
                     const struct datagram *datagram) {
    size_t segment = first->packet.size, *total = datagram->received;
    for (size_t left = sim_shorten(MOST_COALESCED) - 1; left != 0; left--) {
        struct letter *next = FIRST_IN_LIST(struct letter, &socket->arrived, packet.link);
        if (!next || next->packet.size == 0 || next->packet.size > segment ||
            *total % segment != 0 || *total + next->packet.size > QUERN_BATCH_SIZE ||
            next->ecn != first->ecn || !sim_same_address(&next->source, &first->source) ||
            !sim_same_address(&next->destination, &first->destination))
            return;
        memcpy((char *)datagram->slices->data + *total, next->data, next->packet.size);
        *total += next->packet.size;
        datagram->message->segment_size = segment;
        free(take_letter(socket));
    }
}

static int receive_one(struct sim_socket *socket, const struct datagram *datagram) {
    struct letter *letter = take_letter(socket);
    if (!letter)
        return QUERN_EAGAIN;
    *datagram->received = SMALLER(datagram->size, letter->packet.size);
    if (datagram->size < letter->packet.size)
        *datagram->flags = QUERN_TRUNCATED;
    if (datagram->peer)
        *datagram->peer = sim_socket_present(socket, letter->source);
    sim_scatter(datagram->slices, letter->data, *datagram->received);
    if (datagram->message) {
        datagram->message->local = sim_socket_present(socket, letter->destination);
        datagram->message->local.port = 0;
        datagram->message->received_ecn = letter->ecn;
        if (socket->coalesces)
            coalesce(socket, letter, datagram);
    }
    free(letter);
    return 0;
}

int sim_udp_call(struct sim_socket *socket, struct request *request) {
    struct outcome *outcome = &request->outcome;
    bool sending = request->name.verb == VERB_SEND_DATAGRAMS;
    if (request->flags & REQUEST_START_COALESCING)
        socket->coalesces = true;
    for (size_t count = sim_shorten(request->datagram_count); outcome->datagrams < count;) {
        const struct datagram *datagram = &request->datagrams[outcome->datagrams];
        int status = sending ? send_one(socket, datagram) : receive_one(socket, datagram);
        if (status < 0)
            return outcome->datagrams == 0 ? status : 0;
        outcome->datagrams++;
        outcome->bytes += sending ? datagram->size : *datagram->received;
    }
    return 0;
}

int sim_udp_route(const struct endpoint *endpoint, enum routing routing,
                  const quern_address *address, const quern_address *via) {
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
