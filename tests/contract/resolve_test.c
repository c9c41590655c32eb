/* Lookups through the real resolver, of names that never leave this machine. */
#include "connection.h"

static struct probe *start_resolve(const char *host, long port, int family, size_t capacity) {
    struct probe *probe = new_probe();
    quern_address *addresses = probe->op.context = NEW_ARRAY(quern_address, capacity);
    assert_ok(
        quern_resolve(&probe->op, pool(), host, port, family, addresses, capacity, probe_done));
    return probe;
}

static void check_only_address(struct probe *probe, const char *expected) {
    char text[QUERN_ADDRESS_TEXT_SIZE];
    assert_transfers(probe, 1);
    assert_string_equal(quern_address_format(probe->op.context, text), expected);
}

TEST(localhost_resolves_in_any_letter_case) {
    check_only_address(start_resolve("localhost", 80, QUERN_IPV4, 8), "127.0.0.1:80");
    check_only_address(start_resolve("LocalHost", 65535, QUERN_IPV4, 1), "127.0.0.1:65535");
}

TEST(a_numeric_name_needs_no_thread) {
    check_only_address(start_resolve("127.0.0.9", 1, 0, 4), "127.0.0.9:1");
    check_only_address(start_resolve("[::1]", 0, QUERN_IPV6, 4), "[::1]:0");
    assert_completes(start_resolve("::1", 0, QUERN_IPV4, 4), QUERN_ENONAME);
    assert_int_equal(counter_value(&usage.started[QUERN_THREAD_BLOCKING]), 0);
}

TEST(a_bad_lookup_is_refused_with_its_cause) {
    char *long_name = memset(scratch(QUERN_HOST_NAME_SIZE + 1), 'a', QUERN_HOST_NAME_SIZE);
    assert_completes(start_resolve(long_name, 80, 0, 1), QUERN_ENAMETOOLONG);
    assert_completes(start_resolve("", 80, 0, 1), QUERN_ENONAME);
    assert_completes(start_resolve("localhost", 65536, 0, 1), QUERN_EINVAL);
    assert_completes(start_resolve("localhost", -1, 0, 1), QUERN_EINVAL);
    assert_completes(start_resolve("localhost", 80, 5, 1), QUERN_EINVAL);
    assert_completes(start_resolve("localhost", 80, 0, 0), QUERN_EINVAL);
    struct probe *probe = new_probe();
    assert_status(quern_resolve(&probe->op, pool(), NULL, 0, 0, NEW(quern_address), 1, probe_done),
                  QUERN_EINVAL);
    assert_ok(quern_resolve_address(&probe->op, pool(), NEW(quern_address),
                                    scratch(QUERN_HOST_NAME_SIZE), probe_done));
    assert_completes(probe, QUERN_EAFNOSUPPORT);
}

TEST(the_loopback_address_has_a_name) {
    struct probe *probe = new_probe();
    quern_address address = address_of("127.0.0.1");
    char *name = scratch(QUERN_HOST_NAME_SIZE);
    assert_ok(quern_resolve_address(&probe->op, pool(), &address, name, probe_done));
    assert_completes(probe, QUERN_OK);
    assert_true(probe->op.bytes > 0);
    assert_int_equal(probe->op.bytes, strlen(name));
    assert_string_not_equal(name, "127.0.0.1");
}

TEST(a_connection_to_localhost_works_whichever_family_comes_first) {
    struct listener listener = listen_on(pool(), "127.0.0.1");
    struct probe *connect = new_probe(), *accept = start_accept(new_probe(), listener.handle);
    assert_ok(quern_connect_by_name(&connect->op, pool(), "localhost", listener.address.port, NULL,
                                    probe_done));
    assert_completes(connect, QUERN_OK);
    assert_completes(accept, QUERN_OK);
    assert_ptr_equal(connect->op.handle, connect->op.opened);
    assert_ok(quern_send(&new_probe()->op, connect->op.opened, "x", 1, probe_done));
    assert_transfers(start_receive(new_probe(), accept->op.opened, 8), 1);
}

TEST(a_connection_by_name_comes_out_of_a_port_as_a_packet) {
    struct listener listener = listen_on(pool(), "127.0.0.1");
    quern_port *port = new_port();
    quern_op *op = NEW(quern_op);
    op->context = port;
    assert_ok(quern_connect_by_name(op, quern_port_executor(port), "localhost",
                                    listener.address.port, NULL, NULL));
    quern_packet packet;
    assert_int_equal(quern_port_wait(port, &packet, 1, PATIENCE_NS), 1);
    assert_ptr_equal(packet.op, op);
    assert_ptr_equal(packet.key, port);
    assert_ok(op->status);
    assert_non_null(op->opened);
}

TEST(a_connection_by_name_fails_cleanly_wherever_memory_runs_out) {
    int status = QUERN_ENOMEM;
    for (size_t allowed = 0; status == QUERN_ENOMEM; allowed++) {
        struct listener listener = listen_on(pool(), "127.0.0.1");
        struct probe *probe = new_probe();
        fail_allocations_after(allowed);
        assert_ok(quern_connect_by_name(&probe->op, pool(), "127.0.0.1", listener.address.port,
                                        NULL, probe_done));
        status = probe_wait(probe);
        assert_int_equal(probe->op.opened != NULL, status == QUERN_OK);
        assert_int_equal(harness_end(NULL), 0);
    }
    assert_ok(status);
}

TEST(a_name_is_spelled_in_lower_case_and_punycode) {
    const char *cases[][2] = {
        {"WWW.Example.test.", "www.example.test."},
        {"B\xc3\x9c"
         "cher.test",
         "xn--bcher-kva.test"},
        {"\xe4\xbe\x8b\xe3\x81\x88\xe3\x80\x82\xe3\x83\x86\xe3\x82\xb9\xe3\x83\x88",
         "xn--r8jz45g.xn--zckzah"},
        {"\xf0\x9f\x98\x80"
         "a",
         "xn--a-iv3s"},
        {"\xc3\x9f-x", "xn---x-fia"}};
    char ascii[QUERN_HOST_NAME_SIZE], name[QUERN_HOST_NAME_SIZE] = "";
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_ok(quern_host_name_to_ascii(cases[i][0], ascii));
        assert_string_equal(ascii, cases[i][1]);
    }
    assert_status(quern_host_name_to_ascii("\xc3", ascii), QUERN_EINVAL);
    for (size_t i = 0; i < 3 * 80; i++)
        name[i] = "\xc3\xa9."[i % 3];
    assert_status(quern_host_name_to_ascii(name, ascii), QUERN_ENAMETOOLONG);
}
