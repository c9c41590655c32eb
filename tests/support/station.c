#include "station.h"

int try_open(struct station *station, const quern_socket_config *config) {
    int status = quern_udp_open(pool(), &station->address, config, &station->socket);
    return status < 0 ? status : quern_local_address(station->socket, &station->address);
}

struct station *new_station(void) {
    struct station *station = NEW(struct station);
    station->address = address_of(NULL);
    assert_ok(try_open(station, NULL));
    return station;
}

struct station *new_station_at(const char *host, const quern_socket_config *config) {
    struct station *station = NEW(struct station);
    station->address = address_of(host);
    int status = try_open(station, config);
    if (status == QUERN_EADDRNOTAVAIL || status == QUERN_EAFNOSUPPORT)
        skip();
    assert_ok(status);
    return station;
}

quern_message *message_to(const struct station *peer, size_t segment_size) {
    quern_message *message = NEW(quern_message);
    if (peer)
        message->peer = peer->address;
    message->segment_size = segment_size;
    return message;
}

struct probe *start_send_message(struct station *from, size_t size, const quern_message *message) {
    struct probe *probe = new_probe();
    assert_ok(
        quern_send_message(&probe->op, from->socket, pattern_at(0), size, message, probe_done));
    return probe;
}

/* The message holds what an earlier receive could have left. */
static quern_message *make_room(struct probe *probe, size_t size) {
    quern_message *message = NEW(quern_message);
    *message = (quern_message){
        .local = address_of("127.9.9.9"), .segment_size = 9, .received_ecn = QUERN_ECN_CE};
    probe->data = scratch(size);
    return probe->op.context = message;
}

struct probe *start_receive_message(struct probe *probe, struct station *at, size_t size) {
    quern_message *message = make_room(probe, size);
    assert_ok(
        quern_receive_message(&probe->op, at->socket, probe->data, size, message, probe_done));
    return probe;
}

struct probe *start_receive_batch(struct probe *probe, struct station *at, size_t size) {
    quern_message *message = make_room(probe, size);
    assert_ok(quern_receive_batch(&probe->op, at->socket, probe->data, size, message, probe_done));
    return probe;
}

void check_segments(struct station *at, size_t total, size_t segment_size) {
    for (size_t offset = 0; offset < total; offset += segment_size) {
        size_t size = total - offset < segment_size ? total - offset : segment_size;
        struct probe *receive = start_receive(new_probe(), at->socket, segment_size + 1);
        assert_transfers(receive, size);
        assert_true(is_pattern(receive->data, size, offset));
    }
}

struct sends {
    quern_handle *socket;
    const quern_address *peer;
    const size_t *sizes;
    size_t count;
    struct probe *probes;
};

static void start_sends(void *argument) {
    const struct sends *sends = argument;
    for (size_t i = 0, offset = 0; i < sends->count; offset += sends->sizes[i++])
        quern_send_to(&sends->probes[i].op, sends->socket, pattern_at(offset), sends->sizes[i],
                      sends->peer, probe_done);
}

struct probe *send_together(struct station *from, const quern_address *peer, const size_t *sizes,
                            size_t count) {
    struct sends *sends = NEW(struct sends);
    *sends = (struct sends){from->socket, peer, sizes, count, NEW_ARRAY(struct probe, count)};
    run_on(quern_handle_executor(from->socket), start_sends, sends);
    return sends->probes;
}
