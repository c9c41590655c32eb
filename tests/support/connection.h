/* Loopback connections between Quern and an independent peer. Main thread only, unless noted. */
#ifndef QUERN_TESTS_CONNECTION_H
#define QUERN_TESTS_CONNECTION_H

#include "harness.h"
#include "os.h"

struct listener {
    quern_handle *handle;
    quern_address address;
};

struct connection {
    /* Quern's end. */
    quern_handle *stream;
    /* The other end, which the harness closes. */
    quern_native peer;
    /* How much of the pattern the helpers below have moved. */
    uint64_t sent, peer_received, peer_sent;
    /* If not NULL, the peer speaks TLS through these, which are otherwise like those of os.h. */
    const struct peer_calls {
        bool (*send)(struct connection *connection, const void *data, size_t size);
        long (*receive)(struct connection *connection, void *data, size_t size);
        void (*end)(struct connection *connection);
    } * calls;
    struct tls_peer *tls;
};

/* The calls of os.h that peers use, or their counterparts in a simulation. Any thread. */
struct peer_sockets {
    quern_native (*connect)(const quern_address *address);
    bool (*send)(quern_native socket, const void *data, size_t size);
    long (*receive)(quern_native socket, void *data, size_t size);
    bool (*readable)(quern_native socket);
    void (*shutdown)(quern_native socket);
    void (*close)(quern_native socket);
    void (*reset)(quern_native socket);
};
const struct peer_sockets *peer_sockets(void);

quern_address address_of(const char *host);
/* A name for a local listener, which no other test has. */
const char *local_name(const char *name);
struct listener listen_on(quern_executor *executor, const char *host);
/* Has the harness close @p socket, which must be valid. */
struct connection *own_peer(quern_native socket);
/* Connects a peer, and leaves the connection waiting in the listener. */
struct connection *connect_peer(const struct listener *listener);
/* Connects a peer and accepts it. */
struct connection *accept_peer(const struct listener *listener, quern_executor *executor);
/* The same through a listener of its own, which is closed again. */
struct connection *new_connection(quern_executor *executor);
/* Stacks a transport that changes no byte on @p lower. With @p buffering it takes each send into a
 * buffer of its own first, as TLS does. accept_peer() does this to every connection if
 * QUERN_TEST_TRANSPORT is "plain" or "buffering". */
quern_handle *stack_transport(quern_handle *lower, bool buffering);
/* Has both ends shake hands. accept_peer() does this if QUERN_TEST_TRANSPORT is "tls",
 * in a suite that links quern_tls_peer. */
void secure_connection(struct connection *connection);
/* The same for two streams of Quern's, which it replaces. */
void secure_pair(quern_handle **server, quern_handle **client);
/* Asserts that the peer has received @p reported bytes, which sends that were cut short reported.
 * Those cannot tell how much of what a transport kept went out. */
void check_peer_total(const struct connection *connection, uint64_t reported);
/* An address at which nothing listens, and which no other process can take during the test. */
quern_address refusing_address(void);
void close_peer(struct connection *connection);
void reset_peer(struct connection *connection);
/* As os_shutdown(), os_send() and os_receive(), also over TLS. Any thread. */
void shut_down_peer(struct connection *connection);
bool peer_write(struct connection *connection, const void *data, size_t size);
long peer_read(struct connection *connection, void *data, size_t size);

struct probe *start_accept(struct probe *probe, quern_handle *listener);
struct probe *start_connect(struct probe *probe, const quern_address *address,
                            const quern_socket_config *config);
struct probe *start_receive(struct probe *probe, quern_handle *stream, size_t size);
struct probe *start_pooled_receive(struct probe *probe, quern_handle *stream);
struct probe *start_shutdown(quern_handle *stream);
/* Sends the next @p size bytes of the pattern. */
struct probe *start_send(struct probe *probe, struct connection *connection, size_t size);
/* Sends until the OS takes no more. */
void fill_connection(struct connection *connection);
/* Fills the connection, then sends STALLED_SIZE, which cannot finish until the peer reads. */
#define STALLED_SIZE (2 * MIB)
struct probe *start_stalled_send(struct probe *probe, struct connection *connection);

/* The peer sends the next @p size bytes of the pattern. */
void peer_send(struct connection *connection, size_t size);
/* Whether the peer receives the pattern up to @p total bytes in all. Any thread. */
bool peer_receives(struct connection *connection, uint64_t total);
/* Receives the pattern until the stream ends. Returns 0, OS_RESET or OS_FAILED. Any thread. */
long peer_receive_to_end(struct connection *connection);
/* Asserts that bytes pass both ways. Nothing else may be under way. */
void check_round_trip(struct connection *connection);

#endif
