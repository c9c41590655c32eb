/* The names of Unix sockets: whose they are, and whether a server is behind them. */
#include "child.h"
#include "connection.h"

#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

static quern_handle *listen_at(const char *path) {
    quern_handle *listener = NULL;
    assert_ok(quern_local_listen(pool(), path, &listener));
    return listener;
}

static int connect_to(const char *path) {
    struct probe *probe = new_probe();
    assert_ok(quern_local_connect(&probe->op, pool(), path, probe_done));
    return probe_wait(probe);
}

TEST(closing_a_listener_leaves_the_name_that_its_successor_has_taken_over) {
    const char *path = temporary_path("socket");
    quern_handle *old = listen_at(path);
    assert_int_equal(unlink(path), 0);
    quern_handle *successor = listen_at(path);
    assert_completes(start_close(old), QUERN_OK);
    assert_ok(connect_to(path));
    assert_completes(start_close(successor), QUERN_OK);
    assert_status(connect_to(path), QUERN_ENOENT);
}

static void change_directory_and_close(void *unused) {
    (void)unused;
    const char *first = new_folder(), *second = new_folder();
    assert_int_equal(chdir(first), 0);
    quern_handle *left_behind = listen_at("s");
    assert_int_equal(chdir(second), 0);
    listen_at("s");
    assert_completes(start_close(left_behind), QUERN_OK);
    assert_ok(connect_to("s"));
    assert_int_equal(access(path_in(first, "s"), F_OK), -1);
    assert_true(end_all_runtimes());
}

TEST(a_listener_removes_its_own_relative_name_after_a_change_of_directory) {
    assert_true(child_succeeds(change_directory_and_close, NULL));
}

TEST(only_a_name_whose_server_has_gone_refuses_connections) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "%s", temporary_path("socket"));
    struct connection *server = own_peer(socket(AF_UNIX, SOCK_STREAM, 0));
    assert_int_equal(bind((int)server->peer, (struct sockaddr *)&address, sizeof address), 0);
    assert_status(connect_to(address.sun_path), QUERN_EAGAIN);

    assert_int_equal(listen((int)server->peer, 1), 0);
    int status = connect_to(address.sun_path);
    assert_ok(status);
    for (int i = 0; i < 20 && status == QUERN_OK; i++)
        status = connect_to(address.sun_path);
    assert_status(status, QUERN_EAGAIN);

    close_peer(server);
    assert_status(connect_to(address.sun_path), QUERN_ECONNREFUSED);
}
