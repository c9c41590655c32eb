/* The model's event ports are as awkward as illumos's. */
#include "steering.h"

#include <poll.h>
#include <port.h>
#include <unistd.h>

static port_event_t events[8];

static void close_port(void *port) {
    close(*(int *)port);
}

static int new_event_port(void) {
    steer_model(0);
    int *port = NEW(int);
    *port = port_create();
    assert_true(*port >= 0);
    defer(close_port, port);
    return *port;
}

static uint_t fetch_now(int port) {
    uint_t count = 1;
    assert_int_equal(port_getn(port, events, COUNT_OF(events), &count, &(struct timespec){0, 0}),
                     0);
    return count;
}

static int associate(int port, int socket, int mask, void *user) {
    return port_associate(port, PORT_SOURCE_FD, (uintptr_t)socket, mask, user);
}

TEST(an_association_fires_once) {
    int port = new_event_port();
    struct pair *pair = new_pair();
    assert_int_equal(associate(port, pair->near, POLLIN, pair), 0);
    assert_int_equal(fetch_now(port), 0);
    put_byte(pair->far);
    assert_int_equal(fetch_now(port), 1);
    assert_int_equal(events[0].portev_source, PORT_SOURCE_FD);
    assert_int_equal(events[0].portev_events, POLLIN);
    assert_int_equal(events[0].portev_object, pair->near);
    assert_ptr_equal(events[0].portev_user, pair);
    put_byte(pair->far);
    assert_int_equal(fetch_now(port), 0);
    assert_fails(port_dissociate(port, PORT_SOURCE_FD, (uintptr_t)pair->near), ENOENT);
    assert_int_equal(associate(port, pair->near, POLLIN, pair), 0);
    assert_int_equal(fetch_now(port), 1);
}

TEST(associating_again_replaces_the_mask_and_drops_the_event) {
    int port = new_event_port();
    struct pair *pair = new_pair();
    assert_int_equal(associate(port, pair->near, POLLOUT, NULL), 0);
    assert_int_equal(associate(port, pair->near, POLLIN, pair), 0);
    assert_int_equal(fetch_now(port), 0);
    close(pair->far);
    pair->far = -1;
    assert_int_equal(fetch_now(port), 1);
    assert_int_equal(events[0].portev_events, POLLIN | POLLHUP);
    assert_ptr_equal(events[0].portev_user, pair);
}

TEST(dissociating_or_closing_removes_an_unfetched_event) {
    int port = new_event_port();
    struct pair *pair = new_pair();
    assert_int_equal(associate(port, pair->near, POLLOUT, NULL), 0);
    assert_int_equal(associate(port, pair->far, POLLOUT, NULL), 0);
    assert_int_equal(port_dissociate(port, PORT_SOURCE_FD, (uintptr_t)pair->near), 0);
    close(pair->far);
    assert_fails(associate(port, pair->far, POLLOUT, NULL), EBADFD);
    pair->far = -1;
    assert_int_equal(model_associations(), 0);
    assert_int_equal(fetch_now(port), 0);
}

TEST(a_timeout_can_carry_events) {
    int port = new_event_port();
    struct timespec timeout = {0, SOON_NS};
    uint_t count = 1;
    assert_fails(port_getn(port, events, COUNT_OF(events), &count, &timeout), ETIME);
    assert_int_equal(count, 0);
    assert_int_equal(port_send(port, 7, NULL), 0);
    count = 2;
    assert_fails(port_getn(port, events, COUNT_OF(events), &count, &timeout), ETIME);
    assert_int_equal(count, 1);
    assert_int_equal(events[0].portev_events, 7);

    model_set_fault(FAULT_GETN_ETIME, 1);
    assert_int_equal(port_send(port, 8, NULL), 0);
    assert_fails(port_getn(port, events, COUNT_OF(events), &count, &timeout), ETIME);
    assert_int_equal(count, 1);
    assert_int_equal(events[0].portev_events, 8);
}

TEST(an_interruption_leaves_a_stale_count_and_dequeues_nothing) {
    int port = new_event_port();
    assert_int_equal(port_send(port, 0, NULL), 0);
    model_set_fault(FAULT_GETN_EINTR, 1);
    uint_t count = 1;
    events[0].portev_source = 0;
    assert_fails(port_getn(port, events, COUNT_OF(events), &count, NULL), EINTR);
    assert_int_equal(count, 1);
    assert_int_equal(events[0].portev_source, 0);
    model_set_fault(FAULT_GETN_EINTR, 0);
    assert_int_equal(fetch_now(port), 1);
}

TEST(the_count_going_in_is_how_many_to_wait_for) {
    int port = new_event_port();
    assert_int_equal(port_send(port, 0, NULL), 0);
    uint_t count = 0;
    assert_int_equal(port_getn(port, events, COUNT_OF(events), &count, NULL), 0);
    assert_int_equal(count, 0);
    count = COUNT_OF(events) + 1;
    assert_fails(port_getn(port, events, COUNT_OF(events), &count, NULL), EINVAL);
}

TEST(user_events_do_not_merge_and_share_a_limit_with_associations) {
    int port = new_event_port();
    struct pair *pair = new_pair();
    model_set_port_limit(3);
    assert_int_equal(associate(port, pair->near, POLLIN, NULL), 0);
    assert_int_equal(port_send(port, 0, NULL), 0);
    assert_int_equal(port_send(port, 0, NULL), 0);
    assert_fails(port_send(port, 0, NULL), EAGAIN);
    assert_fails(associate(port, pair->far, POLLIN, NULL), EAGAIN);
    assert_int_equal(fetch_now(port), 2);
    assert_int_equal(port_send(port, 0, NULL), 0);
}

TEST(an_alert_stays_on_and_hides_other_events) {
    int port = new_event_port();
    assert_int_equal(port_send(port, 0, NULL), 0);
    assert_int_equal(port_alert(port, PORT_ALERT_SET, 1, NULL), 0);
    assert_fails(port_alert(port, PORT_ALERT_UPDATE, 1, NULL), EBUSY);
    for (int i = 0; i < 2; i++) {
        assert_int_equal(fetch_now(port), 1);
        assert_int_equal(events[0].portev_source, PORT_SOURCE_ALERT);
    }
    assert_int_equal(port_alert(port, PORT_ALERT_SET, 0, NULL), 0);
    assert_int_equal(fetch_now(port), 1);
    assert_int_equal(events[0].portev_source, PORT_SOURCE_USER);
}

TEST(spurious_readiness_uses_up_the_association) {
    int port = new_event_port();
    struct pair *pair = new_pair();
    model_set_fault(FAULT_SPURIOUS_READY, 1);
    assert_int_equal(associate(port, pair->near, POLLIN, NULL), 0);
    assert_int_equal(fetch_now(port), 1);
    assert_false(os_readable(pair->near));
    put_byte(pair->far);
    assert_int_equal(fetch_now(port), 0);
}
