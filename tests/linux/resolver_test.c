/* The real resolver without descriptors. It cannot open a socket, so nothing leaves the machine. */
#include "child.h"
#include "connection.h"

#include <sys/resource.h>

static void look_up_without_descriptors(void *unused) {
    (void)unused;
    runtime();
    quern_address address = address_of("127.0.0.1");
    /* Those that are open stay usable. */
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, 0}), 0);
    struct probe *forward = new_probe(), *reverse = new_probe();
    assert_ok(quern_resolve(&forward->op, pool(), "starved.invalid", 80, 0, NEW(quern_address), 1,
                            probe_done));
    assert_ok(quern_resolve_address(&reverse->op, pool(), &address, scratch(QUERN_HOST_NAME_SIZE),
                                    probe_done));
    int status = probe_wait(forward);
    assert_true(status == QUERN_EMFILE || status == QUERN_ELOOKUP);
    status = probe_wait(reverse);
    assert_true(status == QUERN_EMFILE || status == QUERN_ELOOKUP || status == QUERN_OK);
}

TEST(a_lookup_without_descriptors_does_not_say_that_the_name_is_missing) {
    assert_true(child_succeeds(look_up_without_descriptors, NULL));
}
