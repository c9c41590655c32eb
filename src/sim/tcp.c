/* Simulated streams.
 *
 * A connect makes both ends at once; the far one joins a listener's queue when the opening packet
 * arrives. Packets keep their order and are never lost: one that cannot arrive is tried again,
 * until its sender gives up. A sender may be ahead of the reader by its own buffer and the
 * reader's. */
#include "base/clock.h"
#include "sim/disk.h"
#include "sim/socket.h"

#include <stdlib.h>

#define RETRY_NS (200 * QUERN_MILLISECOND)
#define GIVE_UP_NS (60 * QUERN_SECOND)

enum segment_kind {
    SEGMENT_OPEN,
    SEGMENT_OPENED,
    SEGMENT_DATA,
    SEGMENT_END,
    SEGMENT_RESET
};

struct segment {
    struct packet packet;
    enum segment_kind kind;
    uint64_t arrival_ns;
    size_t consumed;
    char data[];
};

static struct segment *first_of(struct link *list) {
    return FIRST_IN_LIST(struct segment, list, packet.link);
}

static struct segment *take_first(struct link *list) {
    return TAKE_FROM_LIST(struct segment, list, packet.link);
}

static struct segment *make_segment(enum segment_kind kind, size_t size) {
    struct segment *segment = sim_resize(NULL, sizeof *segment + size);
    segment->packet.size = size;
    segment->kind = kind;
    segment->consumed = 0;
    return segment;
}

static void transmit(struct sim_socket *socket, struct segment *segment) {
    struct sim_socket *peer = socket->peer;
    segment->arrival_ns = sim_socket_arrival(socket);
    if (list_is_empty(&peer->wire))
        sim_at(&peer->arrival, segment->arrival_ns);
    list_append(&peer->wire, &segment->packet.link);
    peer->held += segment->packet.size;
}

static void tell_peer(struct sim_socket *socket, enum segment_kind kind) {
    transmit(socket, make_segment(kind, 0));
}

void sim_tcp_break(struct sim_socket *socket, int error) {
    if (socket->connection == CONNECTION_BROKEN)
        return;
    socket->connection = CONNECTION_BROKEN;
    socket->error = error;
    sim_socket_notify(socket, EVENT_READABLE | EVENT_WRITABLE | EVENT_IRREGULAR);
}

/* Whether no program has it, or ever will. */
static bool is_unowned(const struct sim_socket *socket) {
    return !socket || socket->closed || (!socket->machine && socket->connection == CONNECTION_NONE);
}

void sim_tcp_close(struct sim_socket *socket, enum farewell farewell) {
    socket->closed = true;
    if (is_unowned(socket->peer)) {
        if (socket->peer)
            sim_socket_free(socket->peer);
        sim_socket_free(socket);
    } else if (farewell == FAREWELL_NONE || socket->connection == CONNECTION_BROKEN) {
        socket->connection = CONNECTION_BROKEN;
    } else if (farewell == FAREWELL_RESET || !list_is_empty(&socket->arrived) ||
               socket->connection == CONNECTION_OPENING) {
        socket->connection = CONNECTION_BROKEN;
        tell_peer(socket, SEGMENT_RESET);
    } else if (!socket->sent_end) {
        tell_peer(socket, SEGMENT_END);
    }
}

static void wait_in(struct sim_socket *listener, struct sim_socket *socket) {
    list_append(&listener->arrived, &socket->in_queue);
    listener->held++;
    sim_socket_notify(listener, EVENT_READABLE);
}

/* Returns false if the listener's queue is full. */
static bool knock(struct sim_socket *socket) {
    struct sim_socket *listener = sim_socket_find(socket->host, ENDPOINT_LISTENER, &socket->local);
    if (!listener || sim_chance(sim_faults()->refusals)) {
        socket->closed = true;
        tell_peer(socket, SEGMENT_RESET);
        return true;
    }
    if (listener->held >= listener->backlog)
        return false;
    socket->connection = CONNECTION_OPEN;
    socket->family = listener->family;
    socket->send_buffer = listener->send_buffer;
    socket->receive_buffer = listener->receive_buffer;
    wait_in(listener, socket);
    tell_peer(socket, SEGMENT_OPENED);
    return true;
}

/* Returns true if the socket keeps the segment. */
static bool take_in(struct sim_socket *socket, struct segment *segment) {
    if (segment->kind == SEGMENT_RESET) {
        sim_tcp_break(socket, socket->connection == CONNECTION_OPENING ? QUERN_ECONNREFUSED
                                                                       : QUERN_ECONNRESET);
    } else if (socket->connection == CONNECTION_BROKEN ||
               (socket->closed && segment->kind == SEGMENT_DATA)) {
        socket->connection = CONNECTION_BROKEN;
        tell_peer(socket, SEGMENT_RESET);
    } else if (segment->kind == SEGMENT_OPENED) {
        socket->connection = CONNECTION_OPEN;
        sim_socket_notify(socket, EVENT_WRITABLE);
    } else if (segment->kind == SEGMENT_END) {
        socket->received_end = true;
        sim_socket_notify(socket, EVENT_READABLE | EVENT_IRREGULAR);
    } else if (segment->kind == SEGMENT_DATA) {
        list_append(&socket->arrived, &segment->packet.link);
        sim_socket_notify(socket, EVENT_READABLE);
        return true;
    }
    return false;
}

static void retry_or_give_up(struct sim_socket *socket) {
    socket->stalled_ns += RETRY_NS;
    if (socket->stalled_ns < GIVE_UP_NS) {
        sim_at(&socket->arrival, clock_add(sim_current()->now_ns, RETRY_NS));
        return;
    }
    socket->stalled_ns = 0;
    for (struct segment *segment; (segment = take_first(&socket->wire));) {
        socket->held -= segment->packet.size;
        free(segment);
    }
    sim_tcp_break(socket->peer, QUERN_ETIMEDOUT);
    /* An end that connects keeps asking until it is answered, so it gives up too. */
    if (socket->connection == CONNECTION_OPENING)
        sim_tcp_break(socket, QUERN_ETIMEDOUT);
}

static void arrive(struct actor *actor) {
    static const char *const names[] = {"open arrives", "opened arrives", "data arrives",
                                        "end arrives", "reset arrives"};
    struct sim_socket *socket = QUERN_CONTAINER_OF(actor, struct sim_socket, arrival);
    enum segment_kind kind = first_of(&socket->wire)->kind;
    if (socket->host->cut_from[socket->peer->host->number] ||
        (kind == SEGMENT_OPEN && !knock(socket))) {
        sim_note("packet held up", socket->id, 0);
        retry_or_give_up(socket);
        return;
    }
    struct segment *segment = take_first(&socket->wire);
    sim_note(names[kind], socket->id, (int64_t)segment->packet.size);
    socket->stalled_ns = 0;
    if (!list_is_empty(&socket->wire))
        sim_at(actor, first_of(&socket->wire)->arrival_ns);
    if (!take_in(socket, segment))
        free(segment);
}

/* Like some systems, a backend may tell only one call why the connection broke. */
static int report_error(struct sim_socket *socket, int afterwards) {
    int error = socket->error;
    if (socket->machine->type.reports_reset_once)
        socket->error = 0;
    return error != 0 ? error : afterwards;
}

static void join_ends(struct sim_socket *socket, struct sim_socket *peer) {
    peer->peer = socket;
    socket->peer = peer;
    peer->arrival.run = socket->arrival.run = arrive;
}

static int connect_to(struct sim_socket *socket, const quern_address *address) {
    if (socket->connection == CONNECTION_BROKEN)
        return socket->error;
    if (socket->connection != CONNECTION_NONE)
        return socket->connection == CONNECTION_OPEN ? 0 : QUERN_EAGAIN;
    quern_address source;
    socket->remote = *address;
    struct host *host = sim_socket_route(socket, &socket->remote, &source);
    if (!host)
        return QUERN_ENETUNREACH;
    struct sim_socket *peer = sim_socket_create(ENDPOINT_STREAM, socket->family, host);
    peer->local = socket->remote;
    peer->remote = socket->local = source;
    join_ends(socket, peer);
    socket->connection = CONNECTION_OPENING;
    tell_peer(socket, SEGMENT_OPEN);
    return QUERN_EAGAIN;
}

struct sim_socket *sim_tcp_connect_at_once(struct sim_socket *socket, struct sim_socket *listener) {
    struct sim_socket *peer = sim_socket_create(ENDPOINT_STREAM, socket->family, socket->host);
    join_ends(socket, peer);
    socket->connection = peer->connection = CONNECTION_OPEN;
    wait_in(listener, peer);
    return peer;
}

static int accept_from(struct sim_socket *listener, struct outcome *outcome) {
    struct sim_socket *socket = TAKE_FROM_LIST(struct sim_socket, &listener->arrived, in_queue);
    if (!socket)
        return QUERN_EAGAIN;
    listener->held--;
    outcome->accepted = sim_socket_give(socket, listener->machine);
    return 0;
}

static bool is_readable(const struct sim_socket *socket) {
    return !list_is_empty(&socket->arrived) || socket->received_end ||
           socket->connection == CONNECTION_BROKEN;
}

static int receive(struct sim_socket *socket, struct request *request) {
    if (!is_readable(socket))
        return QUERN_EAGAIN;
    if (list_is_empty(&socket->arrived))
        return socket->received_end ? 0 : report_error(socket, 0);
    size_t wanted = sim_shorten(SMALLER(request->size, socket->held)), size = 0;
    for (struct segment *segment; size < wanted && (segment = first_of(&socket->arrived));) {
        size_t part = SMALLER(wanted - size, segment->packet.size - segment->consumed);
        memcpy((char *)request->slices->data + size, segment->data + segment->consumed, part);
        size += part;
        segment->consumed += part;
        if (segment->consumed == segment->packet.size)
            free(take_first(&socket->arrived));
    }
    request->outcome.bytes = size;
    socket->held -= size;
    /* What a short receive leaves must look like new data. */
    if (size < request->size && !list_is_empty(&socket->arrived))
        sim_socket_notify(socket, EVENT_READABLE);
    if ((socket->peer->awaited & EVENT_WRITABLE) || !list_is_empty(&socket->peer->copies))
        sim_socket_notify(socket->peer, EVENT_WRITABLE);
    return 0;
}

static size_t room_of(const struct sim_socket *socket) {
    size_t window = (size_t)socket->send_buffer + socket->peer->receive_buffer;
    return window - SMALLER(window, socket->peer->held);
}

static int send_some(struct sim_socket *socket, struct request *request) {
    if (socket->connection == CONNECTION_OPEN && sim_chance(sim_faults()->resets)) {
        sim_tcp_break(socket, QUERN_ECONNRESET);
        tell_peer(socket, SEGMENT_RESET);
    }
    if (socket->connection == CONNECTION_BROKEN)
        return report_error(socket, QUERN_EPIPE);
    size_t size = sim_shorten(SMALLER(request->size, room_of(socket)));
    if (size == 0)
        return QUERN_EAGAIN;
    struct segment *segment = make_segment(SEGMENT_DATA, size);
    int status = 0;
    if (request->name.verb == VERB_SEND)
        slices_join(segment->data, size, request->slices, request->slice_count);
    else
        status = sim_file_read(request->source, &(quern_slice){segment->data, size}, size,
                               request->offset, &segment->packet.size);
    request->outcome.bytes = segment->packet.size;
    if (segment->packet.size != 0)
        transmit(socket, segment);
    else
        free(segment);
    return status;
}

int sim_tcp_call(struct sim_socket *socket, struct request *request) {
    bool broken = socket->connection == CONNECTION_BROKEN;
    switch (request->name.verb) {
    case VERB_ACCEPT:
        return accept_from(socket, &request->outcome);
    case VERB_CONNECT:
        return connect_to(socket, request->address);
    case VERB_RECEIVE:
        return receive(socket, request);
    case VERB_PEEK:
    case VERB_WAIT_READABLE:
        return is_readable(socket) ? 0 : QUERN_EAGAIN;
    case VERB_WAIT_WRITABLE:
        return broken || room_of(socket) != 0 ? 0 : QUERN_EAGAIN;
    case VERB_SHUTDOWN:
        if (broken)
            return QUERN_ENOTCONN;
        socket->sent_end = true;
        tell_peer(socket, SEGMENT_END);
        return 0;
    default:
        return send_some(socket, request);
    }
}
