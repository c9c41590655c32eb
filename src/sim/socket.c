#include "sim/socket.h"

#include "base/clock.h"
#include "net/address.h"

#include <stdlib.h>

enum {
    BUFFER_BYTES = 128 * 1024,
    FIRST_FREE_PORT = 32768,
    OPTION_COUNT = QUERN_OPTION_DONT_FRAGMENT + 1
};

static const uint8_t zeros[16];
static const uint8_t mapped_prefix[12] = {[10] = 0xff, [11] = 0xff};

static size_t size_of(const quern_address *address) {
    return address->family == QUERN_IPV4 ? 4 : 16;
}

static bool is_any(const quern_address *address) {
    return memcmp(address->bytes, zeros, size_of(address)) == 0;
}

static bool is_loopback(const quern_address *address) {
    return address->family == QUERN_IPV4
               ? address->bytes[0] == 127
               : memcmp(address->bytes, zeros, 15) == 0 && address->bytes[15] == 1;
}

bool sim_same_ip(const quern_address *a, const quern_address *b) {
    return a->family == b->family && memcmp(a->bytes, b->bytes, size_of(a)) == 0;
}

bool sim_same_address(const quern_address *a, const quern_address *b) {
    return sim_same_ip(a, b) && a->port == b->port;
}

static quern_address address_of_host(unsigned number, uint16_t family) {
    quern_address address = {.family = family, .bytes = {family == QUERN_IPV4 ? 10 : 0xfd}};
    address.bytes[size_of(&address) - 1] = (uint8_t)number;
    return address;
}

/* 0 if it is no host's. */
static unsigned host_at(const quern_address *address) {
    unsigned number = address->bytes[size_of(address) - 1];
    quern_address expected = address_of_host(number, address->family);
    return number <= QUERN_SIM_HOSTS && sim_same_ip(address, &expected) ? number : 0;
}

static quern_address make_plain(const quern_address *address) {
    const uint8_t *v4 = address_ipv4_bytes(address);
    quern_address plain = {.family = v4 ? QUERN_IPV4 : address->family, .port = address->port};
    memcpy(plain.bytes, v4 ? v4 : address->bytes, size_of(&plain));
    return plain;
}

quern_address sim_socket_present(const struct sim_socket *socket, quern_address address) {
    if (socket->family == QUERN_IPV6 && address.family == QUERN_IPV4) {
        memcpy(address.bytes + sizeof mapped_prefix, address.bytes, 4);
        memcpy(address.bytes, mapped_prefix, sizeof mapped_prefix);
        address.family = QUERN_IPV6;
    }
    return address;
}

struct host *sim_socket_route(const struct sim_socket *socket, quern_address *address,
                              quern_address *source) {
    *address = make_plain(address);
    if (is_any(address))
        quern_address_parse(address, address->family == QUERN_IPV6 ? "::1" : NULL, address->port);
    unsigned number = is_loopback(address) ? socket->host->number : host_at(address);
    *source = socket->local;
    if (is_any(source) && is_loopback(address))
        quern_address_parse(source, address->family == QUERN_IPV6 ? "::1" : NULL, 0);
    else if (is_any(source))
        *source = address_of_host(socket->host->number, address->family);
    source->port = socket->local.port;
    bool reaches = number != 0 && (!is_loopback(source) || number == socket->host->number);
    return reaches ? sim_host(number) : NULL;
}

int sim_socket_choose_source(const struct sim_socket *socket, const quern_address *wanted,
                             const struct host *to, quern_address *source) {
    quern_address plain = make_plain(wanted);
    if (is_any(&plain))
        return 0;
    if (is_loopback(&plain) ? to != socket->host : host_at(&plain) != socket->host->number)
        return QUERN_EADDRNOTAVAIL;
    plain.port = socket->local.port;
    *source = plain;
    return 0;
}

static bool covers(const struct sim_socket *socket, const quern_address *address) {
    if (!is_any(&socket->local))
        return sim_same_ip(&socket->local, address);
    return socket->local.family == address->family ||
           (socket->local.family == QUERN_IPV6 && !socket->ipv6_only);
}

struct sim_socket *sim_socket_find(struct host *host, enum endpoint_kind kind,
                                   const quern_address *address) {
    struct link *bucket = &host->bound[address->port % PORT_BUCKETS];
    struct sim_socket *found = NULL;
    uint64_t count = 0;
    FOR_EACH_IN_LIST(struct sim_socket, socket, bucket, in_queue) {
        if (socket->kind == kind && socket->local.port == address->port &&
            covers(socket, address) && sim_below(++count) == 0)
            found = socket;
    }
    return found;
}

static bool is_taken(const struct sim_socket *socket, bool may_share) {
    struct link *bucket = &socket->host->bound[socket->local.port % PORT_BUCKETS];
    FOR_EACH_IN_LIST(struct sim_socket, other, bucket, in_queue) {
        if ((other->kind == ENDPOINT_DATAGRAM) == (socket->kind == ENDPOINT_DATAGRAM) &&
            other->local.port == socket->local.port && !(may_share && other->reuse_port) &&
            (covers(other, &socket->local) || covers(socket, &other->local)))
            return true;
    }
    return false;
}

/* Connections are linked end to end, so their ports need not differ, and never run out. */
static int bind_socket(struct sim_socket *socket) {
    quern_address *local = &socket->local;
    if (!is_any(local) && !is_loopback(local) && host_at(local) != socket->host->number)
        return QUERN_EADDRNOTAVAIL;
    bool bound = local->port != 0 && !is_taken(socket, socket->reuse_port);
    for (int tries = local->port == 0 ? FIRST_FREE_PORT : 0; tries > 0 && !bound; tries--) {
        local->port = (uint16_t)(FIRST_FREE_PORT + socket->host->last_port++ % FIRST_FREE_PORT);
        bound = !is_taken(socket, false);
    }
    if (bound && socket->kind != ENDPOINT_STREAM)
        list_append(&socket->host->bound[local->port % PORT_BUCKETS], &socket->in_queue);
    return bound ? 0 : QUERN_EADDRINUSE;
}

struct sim_socket *sim_socket_create(enum endpoint_kind kind, quern_family family,
                                     struct host *host) {
    struct sim_socket *socket = sim_zeroed(sizeof *socket);
    socket->id = sim_new_id();
    socket->kind = kind;
    socket->family = family;
    socket->host = host;
    socket->local.family = (uint16_t)family;
    socket->send_buffer = socket->receive_buffer = BUFFER_BYTES;
    list_init(&socket->arrived);
    list_init(&socket->wire);
    list_init(&socket->passed);
    list_init(&socket->copies);
    socket->original = socket;
    socket->descriptors = 1;
    return socket;
}

static void free_packets(struct link *list) {
    FOR_EACH_IN_LIST(struct packet, packet, list, link)
        free(packet);
}

void sim_socket_free(struct sim_socket *socket) {
    sim_unset(&socket->arrival);
    free_packets(&socket->arrived);
    free_packets(&socket->wire);
    free(socket->options);
    free(socket->name);
    free(socket);
}

quern_native sim_socket_give(struct sim_socket *socket, struct machine *machine) {
    socket->original->machine = socket->owner = machine;
    list_append(&machine->sockets, &socket->in_machine);
    return (quern_native)socket;
}

quern_native sim_socket_copy(const struct endpoint *endpoint) {
    struct sim_socket *copy = sim_zeroed(sizeof *copy);
    copy->original = sim_socket_of(endpoint);
    copy->original->descriptors++;
    list_append(&copy->original->copies, &copy->copies);
    return (quern_native)copy;
}

int sim_socket_open(struct backend *backend, const struct socket_plan *plan,
                    struct endpoint *endpoint) {
    struct machine *machine = machine_of(backend);
    const quern_socket_config *config = plan->config;
    if (machine->dead)
        return QUERN_ENETDOWN;
    endpoint->traits |= plan->datagram ? TRAIT_OFFLOAD : 0;
    int status = socket_run_hook(config, NO_NATIVE, plan->address);
    if (status < 0)
        return status;
    struct sim_socket *socket =
        sim_socket_create((enum endpoint_kind)endpoint->kind, plan->family, machine->host);
    if (plan->local)
        socket->local = make_plain(plan->local);
    if (config->send_buffer != 0)
        socket->send_buffer = config->send_buffer;
    if (config->receive_buffer != 0)
        socket->receive_buffer = config->receive_buffer;
    socket->backlog = config->backlog != 0 ? config->backlog : UINT32_MAX;
    socket->reuse_port = config->reuse_port;
    socket->ipv6_only = config->ipv6_only;
    status = bind_socket(socket);
    sim_note("socket", socket->id, status < 0 ? status : socket->local.port);
    if (status < 0)
        sim_socket_free(socket);
    else
        endpoint->native = sim_socket_give(socket, machine);
    return status;
}

static int access_buffer(uint32_t *size, bool set, uint64_t *value) {
    if (!set)
        *value = *size;
    else if (*value > INT32_MAX)
        return QUERN_EINVAL;
    else
        *size = (uint32_t)LARGER(*value, 1);
    return 0;
}

/* Only the buffers' sizes and QUERN_OPTION_DONT_FRAGMENT have an effect. */
int sim_socket_option(const struct endpoint *endpoint, quern_option option, bool set,
                      uint64_t *value) {
    static const uint64_t defaults[OPTION_COUNT] = {[QUERN_OPTION_NO_DELAY] = 1,
                                                    [QUERN_OPTION_HOP_LIMIT] = 64,
                                                    [QUERN_OPTION_MULTICAST_LOOP] = 1,
                                                    [QUERN_OPTION_MULTICAST_HOPS] = 1};
    struct sim_socket *socket = sim_socket_of(endpoint);
    if (option == QUERN_OPTION_SEND_BUFFER)
        return access_buffer(&socket->send_buffer, set, value);
    if (option == QUERN_OPTION_RECEIVE_BUFFER)
        return access_buffer(&socket->receive_buffer, set, value);
    if (option == QUERN_OPTION_DONT_FRAGMENT && socket->kind != ENDPOINT_DATAGRAM)
        return QUERN_ENOPROTOOPT;
    if (!socket->options)
        socket->options = memcpy(sim_zeroed(sizeof defaults), defaults, sizeof defaults);
    if (set)
        socket->options[option] = *value;
    else
        *value = socket->options[option];
    return 0;
}

int sim_socket_address(const struct endpoint *endpoint, bool peer, quern_address *address) {
    const struct sim_socket *socket = sim_socket_of(endpoint);
    if (sim_socket_is_local(socket))
        return QUERN_EAFNOSUPPORT;
    if (peer && socket->connection != CONNECTION_OPEN)
        return QUERN_ENOTCONN;
    *address = sim_socket_present(socket, peer ? socket->remote : socket->local);
    return 0;
}

uint64_t sim_socket_arrival(struct sim_socket *socket) {
    uint64_t time_ns = clock_add(sim_current()->now_ns, 1 + sim_below(sim_faults()->latency_ns));
    return socket->last_arrival_ns = LARGER(time_ns, socket->last_arrival_ns);
}

/* Of a listener or a UDP socket. */
static void unbind(struct sim_socket *socket, enum farewell farewell) {
    if (link_is_listed(&socket->in_queue))
        link_remove(&socket->in_queue);
    if (socket->kind != ENDPOINT_LISTENER)
        return;
    FOR_EACH_IN_LIST(struct sim_socket, waiting, &socket->arrived, in_queue) {
        sim_local_drop(waiting, UINT64_MAX);
        sim_tcp_close(waiting, farewell);
    }
    list_init(&socket->arrived);
}

void sim_socket_close(struct sim_socket *descriptor, bool reset) {
    struct sim_socket *socket = descriptor->original;
    bool dead = descriptor->owner && descriptor->owner->dead;
    sim_note("close", socket->id, reset);
    if (descriptor->owner)
        link_remove(&descriptor->in_machine);
    if (descriptor != socket) {
        link_remove(&descriptor->copies);
        free(descriptor);
    }
    if (--socket->descriptors != 0)
        return;
    if (socket->kind == ENDPOINT_STREAM) {
        sim_local_drop(socket, UINT64_MAX);
        sim_tcp_close(socket, dead ? FAREWELL_NONE : reset ? FAREWELL_RESET : FAREWELL_END);
    } else {
        unbind(socket, FAREWELL_RESET);
        sim_socket_free(socket);
    }
}

void sim_sockets_lose_power(struct machine *machine) {
    FOR_EACH_IN_LIST(struct sim_socket, descriptor, &machine->sockets, in_machine) {
        struct sim_socket *socket = descriptor->original;
        if (socket->kind == ENDPOINT_STREAM)
            sim_tcp_break(socket, QUERN_ECONNABORTED);
        else
            unbind(socket, FAREWELL_NONE);
    }
}
