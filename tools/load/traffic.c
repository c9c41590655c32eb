/* The connections are dealt into one group for each worker. A group is a strand, so its counters
 * and its histogram need no locks.
 *
 * First a few connections at a time connect and exchange one unmeasured request, which proves that
 * the server has accepted them: its backlog stays short, and its accepting stays out of the
 * figures. When the last group is ready, all start the measured requests.
 *
 * A connection always has a receive pending, whatever it is sending, so no size can deadlock. It
 * queues nothing: how many requests were made, and how many bytes went and came, say what to send
 * next, what must arrive next, and when each request was due. */
#include "traffic.h"

#include "common/program.h"
#include "pattern.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

/* How long after the end a late request of an open loop may still be sent. */
#define GRACE_NS QUERN_SECOND
#define WATCH_PERIOD_NS (250 * QUERN_MILLISECOND)

enum {
    CONNECTING_MOST = 64,
    WARM_UP_REQUESTS = 1
};

struct connection {
    quern_op receive; /* Also connects. */
    quern_op send;
    quern_handle *socket;
    struct group *group;
    quern_timer *timer; /* An open loop's: it fires when the next request is due. */
    uint64_t requested;
    uint64_t answered;
    uint64_t quota; /* How many requests an open loop will have made in the end. */
    uint64_t sent_bytes;
    uint64_t received_bytes;
    uint64_t requested_ns; /* When the latest request was made. */
    uint64_t waiting_ns;   /* Since when bytes are owed and none have come. */
    uint32_t number;
    bool sending;
};

struct group {
    quern_executor *strand;
    quern_task task;
    struct connection *connections;
    uint32_t count;
    uint32_t opened;
    uint32_t finished;
    uint64_t unsent;
    uint64_t last_answer_ns;
    struct histogram latency_ns;
    /* Written on the strand alone, but the progress line reads them too. */
    _Atomic uint32_t ready;
    _Atomic uint64_t answered;
};

static struct {
    /* Fixed before the first connect. */
    struct plan plan;
    quern_runtime *runtime;
    uint64_t timeout_ns;
    uint32_t group_count;
    struct group *groups;
    /* Fixed once the first connection is made. */
    const quern_address *server;
    /* Fixed before the measured requests. Only the progress line can read the start early. */
    _Atomic uint64_t start_ns;
    uint64_t end_ns;
    /* Each counts the groups down. Acquire-release, so the last sees what the others did. */
    _Atomic uint32_t unready;
    _Atomic uint32_t unfinished;
} load;

static uint64_t smaller(uint64_t first, uint64_t second) {
    return first < second ? first : second;
}

static uint64_t nanoseconds(double seconds) {
    return (uint64_t)(seconds * (double)QUERN_SECOND);
}

static uint64_t start_time(void) {
    return atomic_load_explicit(&load.start_ns, memory_order_relaxed);
}

static bool is_last(_Atomic uint32_t *countdown) {
    return atomic_fetch_sub_explicit(countdown, 1, memory_order_acq_rel) == 1;
}

static void lose(const struct connection *connection, const char *cause) {
    program_fail("connection %u was lost after %llu bytes: %s", (unsigned)connection->number + 1,
                 (unsigned long long)connection->received_bytes, cause);
}

/* An open loop's schedule: request k of all is due k / rate after the start, on connection k modulo
 * their number. This is how many of the first `total` fall to `connection`, plus its warm-up. */
static uint64_t share_of(const struct connection *connection, uint64_t total) {
    return WARM_UP_REQUESTS + total / load.plan.connections +
           (connection->number < total % load.plan.connections);
}

static uint64_t due_time(const struct connection *connection, uint64_t request) {
    uint64_t overall = (request - WARM_UP_REQUESTS) * load.plan.connections + connection->number;
    return start_time() + nanoseconds((double)overall / load.plan.rate);
}

static void finish(struct connection *connection) {
    struct group *group = connection->group;
    if (++group->finished == group->count && is_last(&load.unfinished))
        quern_runtime_stop(load.runtime);
}

static void on_sent(quern_op *op);

static void send_more(struct connection *connection) {
    uint64_t size = load.plan.size;
    uint64_t waiting = connection->requested - connection->sent_bytes / size;
    if (connection->sending || waiting == 0)
        return;
    uint64_t bytes = smaller(waiting, PATTERN_SPAN) * size - connection->sent_bytes % size;
    bytes = smaller(bytes, PATTERN_SPAN);
    const unsigned char *data = pattern_at(connection->number, connection->sent_bytes);
    connection->sending = true;
    connection->sent_bytes += bytes;
    quern_send(&connection->send, connection->socket, data, (size_t)bytes, on_sent);
}

/* Without this, a rate far beyond the server's would run on for as long as its backlog took. */
static void give_up_backlog(struct connection *connection) {
    uint64_t begun = (connection->sent_bytes + load.plan.size - 1) / load.plan.size;
    if (begun == connection->requested || begun <= WARM_UP_REQUESTS ||
        quern_now() < load.end_ns + GRACE_NS)
        return;
    quern_timer_stop(connection->timer);
    connection->group->unsent += connection->quota - begun;
    connection->quota = connection->requested = begun;
    if (connection->answered == begun)
        finish(connection);
}

static void on_sent(quern_op *op) {
    struct connection *connection = QUERN_CONTAINER_OF(op, struct connection, send);
    if (op->status < 0) {
        lose(connection, quern_strerror(op->status));
        return;
    }
    connection->sending = false;
    if (connection->timer != NULL)
        give_up_backlog(connection);
    send_more(connection);
}

static void request(struct connection *connection, uint64_t count, uint64_t now_ns) {
    if (connection->answered == connection->requested)
        connection->waiting_ns = now_ns;
    connection->requested += count;
    connection->requested_ns = now_ns;
    send_more(connection);
}

static void await_next_due(struct connection *connection) {
    if (connection->requested < connection->quota)
        quern_timer_start_at(connection->timer, due_time(connection, connection->requested), 0);
}

static void on_due(quern_timer *timer, void *context) {
    (void)timer;
    struct connection *connection = context;
    uint64_t now_ns = quern_now();
    double elapsed = (double)(now_ns - start_time()) / (double)QUERN_SECOND;
    uint64_t due =
        smaller(share_of(connection, (uint64_t)(elapsed * load.plan.rate) + 1), connection->quota);
    /* The timer says that one is due, even if the rounding above does not. */
    request(connection, due > connection->requested ? due - connection->requested : 1, now_ns);
    await_next_due(connection);
}

static void start_measuring(quern_task *task) {
    struct group *group = QUERN_CONTAINER_OF(task, struct group, task);
    uint64_t total = (uint64_t)(load.plan.seconds * load.plan.rate + 0.5);
    for (uint32_t index = 0; index < group->count; index++) {
        struct connection *connection = &group->connections[index];
        if (connection->timer == NULL) {
            request(connection, 1, quern_now());
            continue;
        }
        connection->quota = share_of(connection, total > 0 ? total : 1);
        if (connection->quota == WARM_UP_REQUESTS)
            finish(connection);
        await_next_due(connection);
    }
}

static void connect_next(struct group *group);

static void on_warmed_up(struct group *group) {
    connect_next(group);
    uint32_t ready = atomic_fetch_add_explicit(&group->ready, 1, memory_order_relaxed) + 1;
    if (ready < group->count || !is_last(&load.unready))
        return;
    atomic_store_explicit(&load.start_ns, quern_now(), memory_order_relaxed);
    load.end_ns = start_time() + nanoseconds(load.plan.seconds);
    for (uint32_t index = 0; index < load.group_count; index++)
        quern_post(&load.groups[index].task, load.groups[index].strand, start_measuring);
}

static void on_answered(struct connection *connection, uint64_t now_ns) {
    struct group *group = connection->group;
    uint64_t index = connection->answered++;
    if (index < WARM_UP_REQUESTS) {
        on_warmed_up(group);
        return;
    }
    bool open_loop = connection->timer != NULL;
    uint64_t since_ns = open_loop ? due_time(connection, index) : connection->requested_ns;
    histogram_record(&group->latency_ns, now_ns - smaller(since_ns, now_ns));
    group->last_answer_ns = now_ns;
    atomic_store_explicit(&group->answered, group->latency_ns.count, memory_order_relaxed);

    if (open_loop ? connection->answered == connection->quota : now_ns >= load.end_ns)
        finish(connection);
    else if (!open_loop)
        request(connection, 1, now_ns);
}

static bool verify(const struct connection *connection, const unsigned char *data, size_t size) {
    const unsigned char *expected = pattern_at(connection->number, connection->received_bytes);
    size_t owed = (size_t)smaller(size, connection->sent_bytes - connection->received_bytes);
    if (memcmp(data, expected, owed) != 0) {
        size_t index = 0;
        while (data[index] == expected[index])
            index++;
        program_fail("corrupt reply on connection %u: byte %llu is 0x%02x, but 0x%02x was sent",
                     (unsigned)connection->number + 1,
                     (unsigned long long)connection->received_bytes + index, data[index],
                     expected[index]);
        return false;
    }
    if (owed < size)
        program_fail("corrupt reply on connection %u: more came back than the %llu bytes sent",
                     (unsigned)connection->number + 1, (unsigned long long)connection->sent_bytes);
    return owed == size;
}

static void on_received(quern_op *op) {
    struct connection *connection = QUERN_CONTAINER_OF(op, struct connection, receive);
    if (op->buffer == NULL) {
        lose(connection, op->status < 0 ? quern_strerror(op->status) : "the server closed it");
        return;
    }
    uint64_t now_ns = quern_now();
    bool intact = verify(connection, quern_buffer_data(op->buffer), op->bytes);
    quern_buffer_release(op->buffer);
    if (!intact)
        return;
    connection->received_bytes += op->bytes;
    connection->waiting_ns = now_ns;
    while (connection->received_bytes >= (connection->answered + 1) * load.plan.size)
        on_answered(connection, now_ns);
    quern_receive_pooled(op, connection->socket, on_received);
}

static void start_connecting(quern_task *task) {
    struct group *group = QUERN_CONTAINER_OF(task, struct group, task);
    for (uint32_t started = 0; started < CONNECTING_MOST; started += load.group_count)
        connect_next(group);
}

static void start_connect(struct connection *connection);

static void on_opened(quern_op *op) {
    struct connection *connection = QUERN_CONTAINER_OF(op, struct connection, receive);
    if (op->status < 0) {
        char text[QUERN_ADDRESS_TEXT_SIZE];
        program_fail("cannot connect to %s (connection %u of %u): %s",
                     quern_address_format(load.server, text), (unsigned)connection->number + 1,
                     (unsigned)load.plan.connections, quern_strerror(op->status));
        return;
    }
    connection->socket = op->opened;
    quern_receive_pooled(op, connection->socket, on_received);
    request(connection, WARM_UP_REQUESTS, quern_now());
    for (uint32_t index = 0; connection->number == 0 && index < load.group_count; index++)
        quern_post(&load.groups[index].task, load.groups[index].strand, start_connecting);
}

static void on_connected(quern_op *op) {
    struct connection *connection = QUERN_CONTAINER_OF(op, struct connection, receive);
    const struct addresses *addresses = &load.plan.server;
    /* The first connection goes alone, to find an address that works. */
    if (op->status < 0 && connection->number == 0 &&
        load.server + 1 < addresses->list + addresses->count) {
        load.server++;
        start_connect(connection);
    } else if (op->status == 0 && load.plan.layer != NULL) {
        quern_op_set_timeout(op, load.timeout_ns);
        load.plan.layer->start(op, op->opened, load.plan.layer, on_opened);
    } else {
        on_opened(op);
    }
}

static void start_connect(struct connection *connection) {
    quern_op_set_timeout(&connection->receive, load.timeout_ns);
    quern_connect(&connection->receive, connection->group->strand, load.server, NULL, on_connected);
}

static void connect_next(struct group *group) {
    if (group->opened < group->count)
        start_connect(&group->connections[group->opened++]);
}

/* A scan now and then costs less than a deadline on every receive. */
static void on_watch(quern_timer *timer, void *context) {
    (void)timer;
    const struct group *group = context;
    uint64_t now_ns = quern_now();
    for (uint32_t index = 0; index < group->count; index++) {
        const struct connection *connection = &group->connections[index];
        if (connection->answered < connection->requested &&
            now_ns - connection->waiting_ns >= load.timeout_ns)
            program_fail("no answer from the server for %g s on connection %u; see --timeout",
                         load.plan.timeout, (unsigned)connection->number + 1);
    }
}

static void on_progress(quern_timer *timer, void *context) {
    (void)timer;
    (void)context;
    unsigned long long ready = 0;
    unsigned long long answered = 0;
    for (uint32_t index = 0; index < load.group_count; index++) {
        ready += atomic_load_explicit(&load.groups[index].ready, memory_order_relaxed);
        answered += atomic_load_explicit(&load.groups[index].answered, memory_order_relaxed);
    }
    uint64_t start_ns = start_time();
    double elapsed = (double)(quern_now() - start_ns + 1) / (double)QUERN_SECOND;
    if (start_ns == 0)
        program_progress("connecting: %llu of %u", ready, (unsigned)load.plan.connections);
    else
        program_progress("%.1f of %g s: %llu requests, %.0f a second", elapsed, load.plan.seconds,
                         answered, (double)answered / elapsed);
}

/* Timers, strands and sockets are all left for the runtime's shutdown to free. */
static int repeat(quern_executor *executor, quern_timer_fn *fire, void *context) {
    quern_timer *timer;
    int status = quern_timer_create(executor, fire, context, &timer);
    return status < 0 ? status : quern_timer_start(timer, WATCH_PERIOD_NS, WATCH_PERIOD_NS);
}

static int prepare_group(struct group *group, uint32_t first_number) {
    group->count = (uint32_t)(load.plan.connections - first_number - 1) / load.group_count + 1;
    group->connections = calloc(group->count, sizeof *group->connections);
    if (group->connections == NULL)
        return QUERN_ENOMEM;
    int status = quern_strand_create(quern_pool(load.runtime), &group->strand);
    for (uint32_t index = 0; status == 0 && index < group->count; index++) {
        struct connection *connection = &group->connections[index];
        connection->group = group;
        connection->number = first_number + index * load.group_count;
        if (load.plan.rate > 0)
            status = quern_timer_create(group->strand, on_due, connection, &connection->timer);
    }
    return status < 0 ? status : repeat(group->strand, on_watch, group);
}

static int start(void) {
    uint32_t count = (uint32_t)smaller(quern_runtime_workers(load.runtime), load.plan.connections);
    load.groups = calloc(count, sizeof *load.groups);
    if (load.groups == NULL)
        return QUERN_ENOMEM;
    load.group_count = count;
    atomic_init(&load.unready, count);
    atomic_init(&load.unfinished, count);
    int status = 0;
    for (uint32_t index = 0; status == 0 && index < count; index++)
        status = prepare_group(&load.groups[index], index);
    if (status == 0 && program_has_terminal())
        status = repeat(quern_pool(load.runtime), on_progress, NULL);
    if (status == 0)
        connect_next(&load.groups[0]);
    return status;
}

int traffic_run(quern_runtime *runtime, const struct plan *plan, struct outcome *outcome) {
    load.plan = *plan;
    load.runtime = runtime;
    load.server = load.plan.server.list;
    load.timeout_ns = nanoseconds(plan->timeout);
    outcome->backend = quern_runtime_backend(runtime);
    outcome->workers = quern_runtime_workers(runtime);
    pattern_prepare();

    int status = start();
    if (status < 0)
        program_fail("cannot start: %s", quern_strerror(status));
    int exit_status = program_finish();

    outcome->server = *load.server;
    outcome->complete = exit_status == 0 && atomic_load(&load.unfinished) == 0;
    uint64_t last_ns = outcome->complete ? load.end_ns : start_time();
    for (struct group *group = load.groups; group < load.groups + load.group_count; group++) {
        outcome->unsent += group->unsent;
        histogram_merge(&outcome->latency_ns, &group->latency_ns);
        if (group->last_answer_ns > last_ns)
            last_ns = group->last_answer_ns;
        free(group->connections);
    }
    outcome->seconds = (double)(last_ns - start_time()) / (double)QUERN_SECOND;
    free(load.groups);
    return exit_status;
}
