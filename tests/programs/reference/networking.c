/* Examples that open topics of the API reference. Each is quoted by the header that it names. */
#include <quern.h>
#include <stdio.h>

/* [net.h] */
int connect_to(const char *numeric_host, int port, quern_handle **stream) {
    quern_address address;
    int status = quern_address_parse(&address, numeric_host, port);
    if (status < 0)
        return status;
    quern_op op = {0};
    quern_op_set_timeout(&op, 5 * QUERN_SECOND);
    status = QUERN_AWAIT(quern_connect, &op, quern_current_executor(), &address, NULL);
    *stream = op.opened; /* NULL after a failure. */
    return status;
}
/* [net.h] */

/* [stream.h] */
int echo(quern_handle *stream) {
    char data[2048];
    quern_op op = {0};
    while (QUERN_AWAIT(quern_receive, &op, stream, data, sizeof data) == 0 && op.bytes > 0)
        if (QUERN_AWAIT(quern_send, &op, stream, data, op.bytes) < 0)
            break;
    return op.status;
}
/* [stream.h] */

/* [buffer.h] */
/* An echo that holds no buffer while its peer is silent. */
int echo_pooled(quern_handle *stream) {
    quern_op op = {0};
    while (op.status == 0 && QUERN_AWAIT(quern_receive_pooled, &op, stream) == 0 && op.buffer) {
        quern_buffer *buffer = op.buffer;
        QUERN_AWAIT(quern_send, &op, stream, quern_buffer_data(buffer), quern_buffer_size(buffer));
        quern_buffer_release(buffer);
    }
    return op.status;
}
/* [buffer.h] */

/* [udp.h] */
/* Sends one datagram back to its source, from the address that it came to. */
int echo_datagram(quern_handle *socket) {
    char data[1500];
    quern_message message = {0};
    quern_op op = {0};
    int status = QUERN_AWAIT(quern_receive_message, &op, socket, data, sizeof data, &message);
    if (status < 0 || (op.flags & QUERN_TRUNCATED))
        return status;
    return QUERN_AWAIT(quern_send_message, &op, socket, data, op.bytes, &message);
}
/* [udp.h] */

/* [buffered.h] */
int echo_lines(quern_handle *stream) {
    char line[1024];
    quern_op op = {0};
    while (QUERN_AWAIT(quern_receive_until, &op, stream, "\n", line, sizeof line) == 0) {
        if (op.bytes == 0)
            return QUERN_AWAIT(quern_flush, &op, stream);
        if (QUERN_AWAIT(quern_send_buffered, &op, stream, line, op.bytes) < 0)
            break;
    }
    return op.status;
}
/* [buffered.h] */

/* [relay.h] */
int proxy(quern_handle *client, const quern_address *target) {
    quern_op op = {0};
    int status = QUERN_AWAIT(quern_connect, &op, quern_current_executor(), target, NULL);
    if (status < 0)
        return status;
    quern_handle *server = op.opened;
    status = QUERN_AWAIT(quern_relay, &op, client, server, NULL);
    QUERN_AWAIT(quern_close, &op, server);
    return status;
}
/* [relay.h] */

/* [passing.h] */
/* Gives a copy of the listener to the process at the other end, if the same user runs it. */
int hand_over(quern_handle *local_stream, quern_handle *listener) {
    quern_credentials peer;
    int status = quern_peer_credentials(local_stream, &peer);
    if (status < 0)
        return status;
    if (!peer.is_same_user)
        return QUERN_EACCES;
    quern_op op = {0};
    return QUERN_AWAIT(quern_send_handle, &op, local_stream, listener);
}
/* [passing.h] */

/* [local.h] */
int ask_to_reload(const char *path) {
    quern_op op = {0};
    int status = QUERN_AWAIT(quern_local_connect, &op, quern_current_executor(), path);
    if (status < 0)
        return status;
    quern_handle *stream = op.opened;
    status = QUERN_AWAIT(quern_send, &op, stream, "reload\n", 7);
    QUERN_AWAIT(quern_close, &op, stream);
    return status;
}
/* [local.h] */

/* [resolve.h] */
int print_addresses(const char *host) {
    quern_address found[8];
    char text[QUERN_ADDRESS_TEXT_SIZE];
    quern_op op = {0};
    int status = QUERN_AWAIT(quern_resolve, &op, quern_current_executor(), host, 443, 0, found, 8);
    for (size_t i = 0; status == 0 && i < op.bytes; i++)
        puts(quern_address_format(&found[i], text));
    return status;
}
/* [resolve.h] */
