/* AcceptEx. */
#include "harness.h"

enum {
    SLOT = sizeof(struct sockaddr_in) + 16,
    OWN_KEY = KEY + 1
};

struct door {
    HANDLE port;
    SOCKET listener;
    SOCKET accepting;
    struct request *request;
};

static struct door new_door(void) {
    struct door door = {new_port(0), new_listener(), new_socket(SOCK_STREAM), new_request()};
    associate(door.port, door.listener, KEY);
    return door;
}

static DWORD start_accept(struct door door, DWORD size) {
    return ERROR_OF(AcceptEx(door.listener, door.accepting, door.request->data, size, SLOT, SLOT,
                             &door.request->bytes, &door.request->overlapped));
}

static void update_context(struct door door) {
    assert_socket_succeeds(setsockopt(door.accepting, SOL_SOCKET, SO_UPDATE_ACCEPT_CONTEXT,
                                      (const char *)&door.listener, sizeof door.listener));
}

static SOCKET accept_one(struct door door) {
    assert_pends(start_accept(door, 0));
    SOCKET client = connect_to(door.listener);
    assert_packet(door.port, door.request, 0, 0);
    return client;
}

TEST(accepting_needs_a_listener_and_an_unused_socket) {
    struct door door = new_door(), wrong = door;
    if (!wine_differs("it does not check the state of either socket")) {
        wrong.accepting = unassociated_connection().ours;
        assert_int_equal(start_accept(wrong, 0), WSAEINVAL);
        wrong.accepting = bound_socket(SOCK_STREAM);
        assert_int_equal(start_accept(wrong, 0), WSAEINVAL);
        wrong = door;
        wrong.listener = bound_socket(SOCK_STREAM);
        assert_int_equal(start_accept(wrong, 0), WSAEINVAL);
    }
    assert_pends(start_accept(door, 0));
    door.request = new_request();
    assert_int_equal(start_accept(door, 0), WSAEINVAL);
    door.accepting = INVALID_SOCKET;
    assert_int_equal(start_accept(door, 0), WSAENOTSOCK);
    assert_no_packet(door.port);
}

TEST(an_accepted_socket_keeps_its_own_association) {
    struct door door = new_door();
    HANDLE own_port = new_port(0);
    associate(own_port, door.accepting, OWN_KEY);
    SOCKET client = accept_one(door);
    update_context(door);
    assert_pends(start_receive(door.accepting, door.request, 8));
    send_text(client, "mine");
    struct packet packet = take(own_port, PATIENCE_MS);
    assert_int_equal(packet.bytes, 4);
    assert_int_equal(packet.key, OWN_KEY);
    assert_no_packet(door.port);
}

TEST(an_accept_with_a_buffer_waits_for_the_first_data) {
    struct door door = new_door();
    assert_pends(start_accept(door, 16));
    SOCKET client = connect_to(door.listener);
    assert_no_packet(door.port);
    send_text(client, "hello");
    assert_packet(door.port, door.request, 0, 5);
    assert_memory_equal(door.request->data, "hello", 5);
}

TEST(an_accept_with_a_buffer_completes_empty_if_the_client_ends) {
    struct door door = new_door();
    assert_pends(start_accept(door, 16));
    close_socket(connect_to(door.listener));
    assert_packet(door.port, door.request, 0, 0);
}

TEST(a_silent_client_does_not_hold_up_the_next_accept) {
    struct door first = new_door(), second = first;
    second.accepting = new_socket(SOCK_STREAM);
    second.request = new_request();
    assert_pends(start_accept(first, 16));
    assert_pends(start_accept(second, 16));
    SOCKET silent = connect_to(first.listener);
    send_text(connect_to(first.listener), "second");
    assert_packet(first.port, second.request, 0, 6);
    send_text(silent, "first");
    assert_packet(first.port, first.request, 0, 5);
}

TEST(pending_accepts_complete_in_order) {
    struct door doors[4] = {new_door()};
    for (size_t i = 0; i < 4; i++) {
        doors[i] =
            (struct door){doors[0].port, doors[0].listener, new_socket(SOCK_STREAM), new_request()};
        assert_pends(start_accept(doors[i], 0));
    }
    for (size_t i = 0; i < 4; i++) {
        SOCKET client = connect_to(doors[i].listener);
        assert_packet(doors[i].port, doors[i].request, 0, 0);
        update_context(doors[i]);
        send_text(doors[i].accepting, "yours");
        expect_text(client, "yours");
    }
}

TEST(a_client_that_came_first_is_accepted_through_the_loaded_function) {
    struct door door = new_door();
    LPFN_ACCEPTEX accept_ex = NULL;
    LOAD_EXTENSION(door.listener, WSAID_ACCEPTEX, accept_ex);
    send_text(connect_to(door.listener), "early");
    assert_starts(ERROR_OF(accept_ex(door.listener, door.accepting, door.request->data, 16, SLOT,
                                     SLOT, &door.request->bytes, &door.request->overlapped)));
    assert_packet(door.port, door.request, 0, 5);
}

TEST(the_addresses_follow_the_data_in_their_slots) {
    struct door door = new_door();
    char *data = door.request->data;
    memset(data, '#', sizeof door.request->data);
    assert_pends(start_accept(door, 5));
    SOCKET client = connect_to(door.listener);
    send_text(client, "hello, world");
    assert_packet(door.port, door.request, 0, 5);
    assert_memory_equal(data, "hello", 5);
    assert_int_equal(data[5 + 2 * SLOT], '#');

    LPFN_GETACCEPTEXSOCKADDRS loaded = NULL;
    LOAD_EXTENSION(door.listener, WSAID_GETACCEPTEXSOCKADDRS, loaded);
    LPFN_GETACCEPTEXSOCKADDRS functions[] = {GetAcceptExSockaddrs, loaded};
    struct sockaddr_in server_address = address_of(door.listener);
    struct sockaddr_in client_address = address_of(client);
    for (size_t i = 0; i < 2; i++) {
        struct sockaddr *local = NULL, *remote = NULL;
        int local_size = 0, remote_size = 0;
        functions[i](data, 5, SLOT, SLOT, &local, &local_size, &remote, &remote_size);
        assert_int_equal(local_size, sizeof server_address);
        assert_int_equal(remote_size, sizeof client_address);
        assert_in_range((char *)local - data, 5, 5 + 16);
        assert_in_range((char *)remote - data, 5 + SLOT, 5 + SLOT + 16);
        assert_memory_equal(local, &server_address, sizeof server_address);
        assert_memory_equal(remote, &client_address, sizeof client_address);
    }
    update_context(door);
    expect_text(door.accepting, ", world");
}

TEST(address_slots_that_are_too_small_fail_at_completion) {
    struct door door = new_door();
    memset(door.request->data, '#', sizeof door.request->data);
    assert_pends(ERROR_OF(AcceptEx(door.listener, door.accepting, door.request->data, 0, 3, SLOT,
                                   &door.request->bytes, &door.request->overlapped)));
    connect_to(door.listener);
    assert_packet(door.port, door.request, ERROR_INSUFFICIENT_BUFFER, 0);
    assert_int_equal(door.request->data[3 + SLOT], '#');
}

TEST(the_connect_time_shows_a_client_that_has_sent_nothing) {
    struct door door = new_door();
    assert_pends(start_accept(door, 16));
    assert_true(option_of(door.accepting, SOL_SOCKET, SO_CONNECT_TIME) == -1);
    ULONGLONG start_ms = GetTickCount64();
    connect_to(door.listener);
    int seconds;
    while ((seconds = option_of(door.accepting, SOL_SOCKET, SO_CONNECT_TIME)) == -1) {
        assert_true(GetTickCount64() - start_ms < PATIENCE_MS);
        Sleep(1);
    }
    assert_in_range(seconds, 0, (GetTickCount64() - start_ms) / 1000 + 1);
    assert_no_packet(door.port);
}

TEST(closing_the_listener_aborts_its_accepts) {
    struct door door = new_door();
    assert_pends(start_accept(door, 0));
    close_socket(door.listener);
    assert_packet(door.port, door.request, 995, 0);
}

TEST(closing_the_accepting_socket_aborts_its_accept) {
    struct door door = new_door();
    assert_pends(start_accept(door, 0));
    close_socket(door.accepting);
    struct packet packet = take(door.port, PATIENCE_MS);
    assert_ptr_equal(packet.overlapped, &door.request->overlapped);
    assert_true(packet.error == 995 || packet.error == 1236);
    door.accepting = new_socket(SOCK_STREAM);
    accept_one(door);
}

TEST(a_cancelled_accept_leaves_its_socket_fit_for_another) {
    struct door door = new_door();
    assert_pends(start_accept(door, 0));
    assert_succeeds(CancelIoEx((HANDLE)door.listener, &door.request->overlapped));
    assert_packet(door.port, door.request, 995, 0);
    accept_one(door);
}

TEST(an_accepted_socket_has_names_and_options_once_its_context_is_updated) {
    struct door door = new_door();
    set_option(door.listener, SOL_SOCKET, SO_KEEPALIVE, TRUE);
    SOCKET client = accept_one(door);
    struct sockaddr_in name, expected = address_of(client);
    int size = sizeof name;
    if (!wine_differs("getpeername works before the context is updated"))
        assert_socket_fails(getpeername(door.accepting, (struct sockaddr *)&name, &size),
                            WSAENOTCONN);
    update_context(door);
    assert_socket_succeeds(getpeername(door.accepting, (struct sockaddr *)&name, &size));
    assert_memory_equal(&name, &expected, sizeof name);
    assert_int_equal(address_of(door.accepting).sin_port, address_of(door.listener).sin_port);
    assert_true(option_of(door.accepting, SOL_SOCKET, SO_KEEPALIVE));
}

TEST(a_disconnected_socket_can_accept_again_and_keeps_its_association) {
    struct door door = new_door();
    LPFN_DISCONNECTEX disconnect_ex = NULL;
    LOAD_EXTENSION(door.listener, WSAID_DISCONNECTEX, disconnect_ex);
    associate(door.port, door.accepting, KEY);
    for (int round = 0; round < 3; round++) {
        SOCKET client = accept_one(door);
        update_context(door);
        assert_pends(start_receive(door.accepting, door.request, 8));
        send_text(client, "again");
        assert_packet(door.port, door.request, 0, 5);
        assert_starts(
            ERROR_OF(disconnect_ex(door.accepting, &door.request->overlapped, TF_REUSE_SOCKET, 0)));
        expect_end(client);
        close_socket(client);
        assert_packet(door.port, door.request, 0, 0);
        if (wine_differs("it does not support TF_REUSE_SOCKET"))
            return;
    }
}
