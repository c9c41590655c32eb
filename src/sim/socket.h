/* Simulated sockets: addresses and binding (socket.c), streams (tcp.c, local.c) and datagrams
 * (udp.c). */
#ifndef SIM_SOCKET_H
#define SIM_SOCKET_H

#include "sim/machine.h"

/* What TCP and UDP packets begin with. */
struct packet {
    struct link link;
    size_t size;
};

enum connection {
    CONNECTION_NONE,
    CONNECTION_OPENING,
    CONNECTION_OPEN,
    CONNECTION_BROKEN
};

struct sim_socket {
    uint64_t id;
    enum endpoint_kind kind;
    quern_family family;
    struct host *host;
    quern_address local, remote; /* IPv4 ones are never kept in their IPv6 form. */
    uint32_t send_buffer, receive_buffer;
    uint64_t *options; /* Once one has been used. */

    struct machine *machine; /* The one that used it last; NULL before it is accepted. */

    /* A socket is also its own first descriptor. One that has been passed has more, which are
     * structs that use only these fields and the backend's. */
    struct sim_socket *original;
    struct link copies;   /* A ring through the original. */
    unsigned descriptors; /* Of the original: how many are open. */

    /* The backend's, for each descriptor. */
    struct machine *owner; /* NULL while it is being passed. */
    struct endpoint *endpoint;
    struct link in_machine;
    struct link in_ready;
    unsigned events;  /* Not yet polled. */
    unsigned awaited; /* Directions that were answered QUERN_EAGAIN. */
    struct pending *pending[2];

    struct link in_queue; /* Its host's bucket if it is bound, or its listener's `arrived`. */
    struct link arrived;  /* Packets, or for a listener sockets. */
    size_t held;          /* Connections or bytes that it holds; of a stream, also on the wire. */
    uint32_t backlog;
    bool reuse_port, ipv6_only, coalesces;
    uint64_t last_arrival_ns; /* Of the packets that it has sent. */

    /* A stream's. Its two ends are freed together. */
    struct sim_socket *peer;
    struct link wire; /* Packets on their way here, in order. */
    struct actor arrival;
    uint64_t stalled_ns; /* How long the first of those has been tried again. */
    enum connection connection;
    int error; /* Of a broken one, until it has been reported. */
    bool sent_end, received_end, closed;

    /* A local socket's. Its family is 0. */
    char *name; /* Of a listener. */
    uint64_t process;
    uint64_t position;  /* How many bytes have been received. */
    struct link passed; /* Handles that have not been. */
};

static inline struct sim_socket *sim_descriptor_of(const struct endpoint *endpoint) {
    return (struct sim_socket *)endpoint->native;
}

static inline struct sim_socket *sim_socket_of(const struct endpoint *endpoint) {
    return sim_descriptor_of(endpoint)->original;
}

static inline bool sim_socket_is_local(const struct sim_socket *socket) {
    return socket->family == 0;
}

struct sim_socket *sim_socket_create(enum endpoint_kind kind, quern_family family,
                                     struct host *host);
void sim_socket_free(struct sim_socket *socket);

/* Hands it to a runtime. */
quern_native sim_socket_give(struct sim_socket *socket, struct machine *machine);

/* Another descriptor, which no runtime has yet. */
quern_native sim_socket_copy(const struct endpoint *endpoint);

/* Something has changed in these directions. In backend.c. */
void sim_socket_notify(struct sim_socket *socket, unsigned events);

/* The host that `socket` reaches at `*address`, which this makes plain; or NULL. Stores where such
 * packets come from. */
struct host *sim_socket_route(const struct sim_socket *socket, quern_address *address,
                              quern_address *source);

/* Replaces `*source` with `wanted`, if packets to `to` can come from there. Returns a status. */
int sim_socket_choose_source(const struct sim_socket *socket, const quern_address *wanted,
                             const struct host *to, quern_address *source);

/* The listener or UDP socket that takes packets for `address`, or NULL. */
struct sim_socket *sim_socket_find(struct host *host, enum endpoint_kind kind,
                                   const quern_address *address);

/* `address` as `socket` reports it. */
quern_address sim_socket_present(const struct sim_socket *socket, quern_address address);

bool sim_same_ip(const quern_address *a, const quern_address *b);
bool sim_same_address(const quern_address *a, const quern_address *b);

/* When a packet that it sends now arrives: behind its earlier ones. */
uint64_t sim_socket_arrival(struct sim_socket *socket);

void sim_sockets_lose_power(struct machine *machine);

/* Of struct system_calls. */
int sim_socket_open(struct backend *backend, const struct socket_plan *plan,
                    struct endpoint *endpoint);
int sim_socket_option(const struct endpoint *endpoint, quern_option option, bool set,
                      uint64_t *value);
int sim_socket_address(const struct endpoint *endpoint, bool peer, quern_address *address);
void sim_socket_close(struct sim_socket *descriptor, bool reset);
int sim_local_open(struct backend *backend, const char *path, const quern_socket_config *config,
                   struct endpoint *endpoint);
int sim_local_adopt(struct backend *backend, struct endpoint *endpoint);
int sim_local_credentials(const struct endpoint *endpoint, struct quern_credentials *credentials);

/* Closes the handles that were passed to `socket` before `position`. */
void sim_local_drop(struct sim_socket *socket, uint64_t position);

/* Returns the far end, which waits in `listener`. */
struct sim_socket *sim_tcp_connect_at_once(struct sim_socket *socket, struct sim_socket *listener);

/* These do a request without waiting, and return its status. */
int sim_tcp_call(struct sim_socket *socket, struct request *request);
int sim_local_call(struct sim_socket *socket, struct request *request);
int sim_udp_call(struct sim_socket *socket, struct request *request);

enum farewell {
    FAREWELL_END,
    FAREWELL_RESET,
    FAREWELL_NONE
};
void sim_tcp_close(struct sim_socket *socket, enum farewell farewell);
void sim_tcp_break(struct sim_socket *socket, int error);

int sim_udp_route(const struct endpoint *endpoint, enum routing routing,
                  const quern_address *address, const quern_address *via);

#endif
