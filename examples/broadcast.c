/* broadcast PUBLISH_PORT SUBSCRIBE_PORT: sends what a publisher sends to every subscriber.
 *
 * Nothing is copied: each pooled buffer that is received is shared, by reference, among the sends.
 * A subscriber that stops reading would hold on to ever more of them, so it is dropped once it is
 * LAG_MOST buffers behind. Counting bytes alone would not do: a few tiny messages, each in a buffer
 * of its own, could use up the publisher's share of the pool and so stall everybody.
 *
 * Publishers are served one after another, so their bytes never mix. A subscriber sends nothing; if
 * it does, or ends its side, it has left. */
#include "common/flags.h"
#include "common/program.h"

#include <stdlib.h>

enum {
    LAG_MOST = 32,
    /* Left alone, the kernel would queue megabytes for each subscriber that does not read. */
    KERNEL_BUFFER_SIZE = 32 * 1024
};

/* A subscriber's callbacks run on a strand of its own, and may close its socket at any moment. The
 * hub retains the handle, so a send that comes too late just fails with QUERN_ECLOSED. */
struct subscriber {
    quern_op op;
    quern_task leave;
    quern_handle *socket;
    /* These belong to the hub's strand. */
    struct subscriber *next;
    struct subscriber **link; /* What points at this one. */
    bool dropped;
};

/* The listeners and the publisher share one strand, which guards all of this. */
static struct {
    quern_executor *strand;
    quern_handle *publisher_listener;
    quern_handle *subscriber_listener;
    struct subscriber *subscribers;
    size_t recent_sizes[LAG_MOST]; /* Of the latest buffers: a ring, with its oldest and its sum. */
    size_t oldest;
    uint64_t recent_bytes;
} hub;

static void on_subscriber_gone(quern_task *task) {
    struct subscriber *subscriber = QUERN_CONTAINER_OF(task, struct subscriber, leave);
    *subscriber->link = subscriber->next;
    if (subscriber->next != NULL)
        subscriber->next->link = subscriber->link;
    quern_handle_release(subscriber->socket);
    free(subscriber);
}

static void on_subscriber_closed(quern_op *op) {
    struct subscriber *subscriber = QUERN_CONTAINER_OF(op, struct subscriber, op);
    quern_post(&subscriber->leave, hub.strand, on_subscriber_gone);
}

/* It left or was dropped. A reset tells it that its stream is cut short. */
static void on_subscriber_ended(quern_op *op) {
    quern_buffer_release(op->buffer);
    quern_close_abortively(op, op->handle, on_subscriber_closed);
}

static void accept_subscriber(quern_op *op);

static void on_subscriber_accepted(quern_op *op) {
    if (op->status < 0) {
        program_accept_failed(op, accept_subscriber);
        return;
    }
    struct subscriber *subscriber = calloc(1, sizeof *subscriber);
    if (subscriber == NULL) {
        quern_close_abortively(op, op->opened, accept_subscriber);
        return;
    }
    subscriber->socket = quern_handle_retain(op->opened);
    subscriber->link = &hub.subscribers;
    subscriber->next = hub.subscribers;
    if (subscriber->next != NULL)
        subscriber->next->link = &subscriber->next;
    hub.subscribers = subscriber;
    quern_receive_pooled(&subscriber->op, subscriber->socket, on_subscriber_ended);
    accept_subscriber(op);
}

static void accept_subscriber(quern_op *op) {
    quern_accept(op, hub.subscriber_listener, NULL, on_subscriber_accepted);
}

/* What makes a send fail also ends the subscriber's receive, so there is nothing more to do. */
static void on_forwarded(quern_op *op) {
    quern_buffer_release(op->buffer);
    free(op);
}

static void forward(quern_buffer *buffer) {
    size_t size = quern_buffer_size(buffer);
    for (struct subscriber *each = hub.subscribers; each != NULL; each = each->next) {
        bool keeps_up = !each->dropped && quern_queued_bytes(each->socket) <= hub.recent_bytes;
        quern_op *op = keeps_up ? calloc(1, sizeof *op) : NULL;
        if (op == NULL) {
            each->dropped = true; /* It must not get later bytes, having missed these. */
            quern_cancel_all(each->socket);
            continue;
        }
        op->buffer = quern_buffer_retain(buffer);
        quern_send(op, each->socket, quern_buffer_data(buffer), size, on_forwarded);
    }
    hub.recent_bytes = hub.recent_bytes + size - hub.recent_sizes[hub.oldest];
    hub.recent_sizes[hub.oldest] = size;
    hub.oldest = (hub.oldest + 1) % LAG_MOST;
}

static void accept_publisher(quern_op *op);

static void on_published(quern_op *op) {
    if (op->buffer == NULL) {
        quern_close(op, op->handle, accept_publisher);
        return;
    }
    forward(op->buffer);
    quern_buffer_release(op->buffer);
    quern_receive_pooled(op, op->handle, on_published);
}

static void on_publisher_accepted(quern_op *op) {
    if (op->status < 0)
        program_accept_failed(op, accept_publisher);
    else
        quern_receive_pooled(op, op->opened, on_published);
}

static void accept_publisher(quern_op *op) {
    quern_accept(op, hub.publisher_listener, hub.strand, on_publisher_accepted);
}

int main(int argc, char **argv) {
    uint64_t publish_port = 0;
    uint64_t subscribe_port = 0;
    const struct flag flags[] = {
        {"PUBLISH_PORT", NULL, "where publishers connect", .whole = &publish_port, .most = 65535},
        {"SUBSCRIBE_PORT", NULL, "where subscribers do", .whole = &subscribe_port, .most = 65535},
        {0}};
    flags_parse("broadcast", "Sends what a publisher sends to every subscriber.", flags, argc,
                argv);

    quern_runtime *runtime = program_start("broadcast", NULL);
    int status = quern_strand_create(quern_pool(runtime), &hub.strand);
    if (status < 0) {
        program_fail("cannot start: %s", quern_strerror(status));
        return program_finish();
    }

    quern_socket_config config = {.send_buffer = KERNEL_BUFFER_SIZE};
    hub.publisher_listener = program_listen(hub.strand, NULL, (uint16_t)publish_port, NULL);
    if (hub.publisher_listener != NULL)
        hub.subscriber_listener =
            program_listen(hub.strand, NULL, (uint16_t)subscribe_port, &config);

    quern_op publishing = {0};
    quern_op subscribing = {0};
    if (hub.subscriber_listener != NULL) {
        accept_publisher(&publishing);
        accept_subscriber(&subscribing);
    }
    return program_finish(); /* This also frees the strand and the listeners. */
}
