/* Programs that are part Win32 and part native. Not on Windows, where there is no layer. */
#include "harness.h"

#include <quern.h>
#include <quern_iocp.h>

enum {
    CLIENTS = 12,
    WORKERS = 3,
    SLOT = sizeof(struct sockaddr_in) + 16
};

/* A server with one port and one set of workers. Win32 accepts every client and reads its first
 * byte. It goes on to echo for a 'w'. For an 'n' it hands the socket to native code, which answers
 * in capitals from callbacks that the same workers run. */
struct server {
    HANDLE port;
    quern_executor *executor;
    volatile LONG win32_ends, native_ends, faults;
};

struct client {
    struct request request;
    enum {
        ACCEPTING,
        RECEIVING,
        SENDING
    } state;
    struct server *server;
    SOCKET socket;
    quern_op op;
};

static _Thread_local bool is_worker;

static void expect(struct server *server, bool holds) {
    if (!holds)
        InterlockedIncrement(&server->faults);
}

static void on_received(quern_op *op);

static void on_closed(quern_op *op) {
    InterlockedIncrement(&CONTAINING_RECORD(op, struct client, op)->server->native_ends);
}

static void receive_natively(struct client *client, quern_handle *handle) {
    quern_receive(&client->op, handle, client->request.data, sizeof client->request.data,
                  on_received);
}

static void on_sent(quern_op *op) {
    receive_natively(CONTAINING_RECORD(op, struct client, op), op->handle);
}

static void on_received(quern_op *op) {
    struct client *client = CONTAINING_RECORD(op, struct client, op);
    char *data = client->request.data;
    expect(client->server, is_worker && op->status == 0);
    for (size_t i = 0; i < op->bytes; i++)
        data[i] = (char)toupper(data[i]);
    if (op->bytes == 0)
        quern_close(op, op->handle, on_closed);
    else
        quern_send(op, op->handle, data, op->bytes, on_sent);
}

static void hand_over(struct client *client) {
    quern_handle *handle = NULL;
    int status = quern_iocp_socket_to_native(client->socket, client->server->executor, &handle);
    expect(client->server, status == 0 && closesocket(client->socket) == 0);
    receive_natively(client, handle);
}

static void serve(struct client *client, DWORD bytes) {
    struct server *server = client->server;
    struct request *request = &client->request;
    if (client->state == ACCEPTING && request->data[0] == 'n') {
        hand_over(client);
    } else if (client->state != RECEIVING) {
        client->state = RECEIVING;
        request->flags = 0;
        expect(server, !unless_pending(start_receive(client->socket, request, 100)));
    } else if (bytes > 0) {
        client->state = SENDING;
        expect(server, !unless_pending(start_send(client->socket, request, request->data, bytes)));
    } else {
        expect(server, closesocket(client->socket) == 0);
        InterlockedIncrement(&server->win32_ends);
    }
}

static DWORD WINAPI work(void *argument) {
    struct server *server = argument;
    is_worker = true;
    for (;;) {
        struct packet packet = take(server->port, PATIENCE_MS);
        if (packet.error || !packet.overlapped)
            return packet.error;
        serve(CONTAINING_RECORD(packet.overlapped, struct client, request.overlapped),
              packet.bytes);
    }
}

static quern_port *native_port_of(HANDLE port) {
    quern_port *native = NULL;
    assert_int_equal(quern_iocp_port_to_native(port, &native), 0);
    return native;
}

TEST(a_half_migrated_server_serves_both_kinds_of_client) {
    struct server *server = NEW(struct server);
    server->port = new_port(0);
    server->executor = quern_port_executor(native_port_of(server->port));
    SOCKET listener = new_listener(), sockets[CLIENTS];
    associate(server->port, listener, KEY);
    for (size_t i = 0; i < CLIENTS; i++) {
        struct client *client = NEW(struct client);
        *client = (struct client){.server = server, .socket = socket(AF_INET, SOCK_STREAM, 0)};
        associate(server->port, client->socket, KEY);
        assert_pends(ERROR_OF(AcceptEx(listener, client->socket, client->request.data, 1, SLOT,
                                       SLOT, &client->request.bytes, &client->request.overlapped)));
    }
    HANDLE workers[WORKERS];
    for (size_t i = 0; i < WORKERS; i++)
        workers[i] = start_thread(work, server);

    for (size_t i = 0; i < CLIENTS; i++)
        send_text(sockets[i] = connect_to(listener), i % 2 ? "n" : "w");
    for (int round = 0; round < 20; round++) {
        for (size_t i = 0; i < CLIENTS; i++)
            send_text(sockets[i], "quern");
        for (size_t i = 0; i < CLIENTS; i++)
            expect_text(sockets[i], i % 2 ? "QUERN" : "quern");
    }
    for (size_t i = 0; i < CLIENTS; i++) {
        assert_socket_succeeds(shutdown(sockets[i], SD_SEND));
        expect_end(sockets[i]);
    }
    assert_true(sleep_until(&server->win32_ends, CLIENTS / 2));
    assert_true(sleep_until(&server->native_ends, CLIENTS / 2));
    for (size_t i = 0; i < WORKERS; i++)
        assert_succeeds(PostQueuedCompletionStatus(server->port, 0, 0, NULL));
    for (size_t i = 0; i < WORKERS; i++)
        assert_int_equal(join(workers[i]), 0);
    assert_int_equal(server->faults, 0);
}

static quern_packet take_natively(quern_port *port) {
    quern_packet packet;
    int count;
    while ((count = quern_port_wait(port, &packet, 1, PATIENCE_MS * QUERN_MILLISECOND)) == 0)
        continue;
    assert_int_equal(count, 1);
    return packet;
}

TEST(a_native_wait_hands_out_win32_completions) {
    struct connection connection = new_connection();
    struct request *request = new_request();
    assert_pends(start_receive(connection.ours, request, 8));
    send_text(connection.peer, "mixed");
    quern_packet packet = take_natively(native_port_of(connection.port));
    assert_ptr_equal(packet.pointer, &request->overlapped);
    assert_ptr_equal(packet.key, KEY);
    assert_int_equal(packet.bytes, 5);
    assert_int_equal(socket_result(connection.ours, request), 0);
    assert_string_equal(request->data, "mixed");
}

TEST(a_native_listener_and_port_can_feed_win32_code) {
    quern_port *native;
    HANDLE port;
    assert_int_equal(quern_port_create(quern_iocp_runtime(), 0, &native), 0);
    assert_int_equal(quern_iocp_port_from_native(native, &port), 0);
    keep(port);
    quern_address address;
    quern_handle *listener;
    SOCKET alias, served;
    assert_int_equal(quern_address_parse(&address, NULL, 0), 0);
    assert_int_equal(quern_listen(quern_port_executor(native), &address, NULL, &listener), 0);
    assert_int_equal(quern_iocp_socket_from_native(listener, &alias), 0);
    SOCKET client = connect_to(keep_socket(alias));

    quern_op *op = NEW(quern_op);
    assert_int_equal(quern_accept(op, listener, quern_port_executor(native), NULL), 0);
    assert_ptr_equal(take(port, PATIENCE_MS).overlapped, op);
    assert_int_equal(op->status, 0);
    assert_int_equal(quern_iocp_socket_from_native(op->opened, &served), 0);
    associate(port, keep_socket(served), KEY);
    quern_handle *handles[] = {op->opened, listener};
    for (size_t i = 0; i < 2; i++) {
        assert_int_equal(quern_close(op, handles[i], NULL), 0);
        assert_ptr_equal(take(port, PATIENCE_MS).overlapped, op);
    }

    struct request *request = new_request();
    assert_pends(start_receive(served, request, 8));
    send_text(client, "across");
    assert_packet(port, request, 0, 6);
    close_socket(served);
    expect_end(client);
}

TEST(conversions_refuse_what_they_cannot_convert) {
    quern_executor *pool = quern_pool(quern_iocp_runtime());
    quern_port *port;
    quern_handle *handle;
    assert_true(quern_iocp_port_to_native(new_event(), &port) == QUERN_EBADF);
    assert_true(quern_iocp_socket_to_native((SOCKET)new_port(0), pool, &handle) == QUERN_ENOTSOCK);
    assert_true(quern_iocp_socket_to_native(new_socket(SOCK_STREAM), pool, &handle) ==
                QUERN_ENOTCONN);
}
