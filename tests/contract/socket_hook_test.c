/* quern_socket_config::configure. */
#include "station.h"

struct hook {
    quern_socket_config config;
    int answer;
    size_t calls;
    quern_native socket;
    quern_address address;
    uint16_t port; /* That the socket had been bound to. */
};

static int note_call(quern_native socket, const quern_address *address, void *context) {
    struct hook *hook = context;
    hook->calls++;
    hook->socket = socket;
    if (address) {
        hook->address = *address;
        hook->port = os_local_port(socket);
    }
    return hook->answer;
}

static struct hook *new_hook(int answer) {
    struct hook *hook = NEW(struct hook);
    hook->config = (quern_socket_config){.configure = note_call, .context = hook};
    hook->answer = answer;
    return hook;
}

static void check_saw_unbound(const struct hook *hook, quern_handle *handle,
                              const quern_address *address) {
    quern_native native;
    assert_ok(quern_handle_native(handle, &native));
    assert_int_equal(hook->calls, 1);
    assert_int_equal(hook->socket, native);
    assert_int_equal(hook->port, 0);
    assert_memory_equal(&hook->address, address, sizeof *address);
}

static struct probe *start_connect_by_name(const quern_address *address, const struct hook *hook) {
    struct probe *probe = new_probe();
    assert_ok(quern_connect_by_name(&probe->op, pool(), "127.0.0.1", address->port, &hook->config,
                                    probe_done));
    return probe;
}

TEST(the_hook_sees_each_ip_socket_once_before_it_is_bound) {
    const quern_address any_port = address_of(NULL);
    struct hook *listening = new_hook(0), *connecting = new_hook(0), *by_name = new_hook(0),
                *udp = new_hook(0);
    quern_handle *listener;
    quern_address address;
    assert_ok(quern_listen(pool(), &any_port, &listening->config, &listener));
    assert_ok(quern_local_address(listener, &address));

    struct probe *connect = start_connect(new_probe(), &address, &connecting->config);
    assert_completes(connect, QUERN_OK);
    check_saw_unbound(connecting, connect->op.opened, &address);
    connect = start_connect_by_name(&address, by_name);
    assert_completes(connect, QUERN_OK);
    check_saw_unbound(by_name, connect->op.opened, &address);
    assert_completes(start_accept(new_probe(), listener), QUERN_OK);
    check_saw_unbound(listening, listener, &any_port);
    check_saw_unbound(udp, new_station_at(NULL, &udp->config)->socket, &any_port);
}

TEST(an_error_of_the_hook_fails_the_call_before_it_has_any_effect) {
    struct listener listener = listen_on(pool(), NULL);
    struct probe *accept = start_accept(new_probe(), listener.handle);
    struct hook *refusing = new_hook(QUERN_EPERM);
    const quern_address any_port = address_of(NULL);
    quern_handle *handle;
    assert_status(quern_listen(pool(), &any_port, &refusing->config, &handle), QUERN_EPERM);
    assert_status(quern_udp_open(pool(), &any_port, &refusing->config, &handle), QUERN_EPERM);
    assert_status(quern_udp_open(pool(), &any_port, &new_hook(1)->config, &handle), QUERN_EINVAL);
    assert_completes(start_connect(new_probe(), &listener.address, &refusing->config), QUERN_EPERM);
    assert_completes(start_connect_by_name(&listener.address, refusing), QUERN_EPERM);
    assert_pending(accept);
}

static struct probe *start_local_connect(const char *name, const quern_socket_config *config) {
    struct probe *probe = new_probe();
    assert_ok(quern_local_connect_with(&probe->op, pool(), name, config, probe_done));
    return probe;
}

TEST(local_sockets_take_a_config) {
    const char *name = local_name("socket");
    struct hook *refusing = new_hook(QUERN_EPERM), *listening = new_hook(0),
                *connecting = new_hook(0);
    const quern_socket_config for_ip = {.reuse_port = true};
    quern_handle *listener;
    assert_status(quern_local_listen_with(pool(), name, &for_ip, &listener), QUERN_EINVAL);
    assert_status(quern_local_listen_with(pool(), name, &refusing->config, &listener), QUERN_EPERM);
    assert_completes(start_local_connect(name, NULL), QUERN_ENOENT);

    assert_ok(quern_local_listen_with(pool(), name, &listening->config, &listener));
    struct probe *accept = start_accept(new_probe(), listener);
    assert_completes(start_local_connect(name, &for_ip), QUERN_EINVAL);
    assert_completes(start_local_connect(name, &refusing->config), QUERN_EPERM);
    assert_pending(accept);
    struct probe *connect = start_local_connect(name, &connecting->config);
    assert_completes(connect, QUERN_OK);
    assert_completes(accept, QUERN_OK);
    assert_int_equal(listening->calls, 1);
    assert_int_equal(connecting->calls, 1);
    assert_int_equal(connecting->address.family, 0);
    quern_native native = QUERN_NO_SOCKET;
    if (!os_local_prefix())
        assert_ok(quern_handle_native(connect->op.opened, &native));
    assert_int_equal(connecting->socket, native);
}
