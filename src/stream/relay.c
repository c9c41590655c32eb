/* The relay: an operation made of receives and sends.
 *
 * Each direction is a flow, which has one step pending until it ends: it receives, sends all of
 * that on, and only then receives again. So a peer that does not read holds its sender back. A flow
 * copies through a pooled buffer, which is cheaper for a few bytes, and splices for as long as its
 * receives are large.
 *
 * All steps complete on the first stream's strand, so nothing here is locked. They are children of
 * the relay's operation: the first failure cancels the others, and the last step to end completes
 * it. */
#include "base/clock.h"
#include "op/cancel_slot.h"
#include "stream/side.h"
#include "stream/splice.h"
#include "stream/transport.h"

#include <quern/buffer.h>
#include <quern/relay.h>
#include <quern/stream.h>
#include <quern/timer.h>

enum {
    FEWEST_BYTES_TO_SPLICE = 16 * 1024
};

/* No portable event tells of a reset that follows the end of a stream, so the relay asks: soon at
 * first, and then ever less often. */
#define FIRST_CHECK_NS (100 * QUERN_MILLISECOND)
#define LONGEST_CHECK_NS (2 * QUERN_SECOND)
#define UNENDED_IDLE_NS (10 * QUERN_SECOND)

struct flow {
    quern_op step;
    quern_handle *from, *to;
    struct splice_pipe *pipe;
    quern_relay_counts counts;
    uint64_t sent_at_check; /* With the part of a pending send that had gone. */
    bool is_sending;
    bool has_ended;
};

struct relay {
    quern_op *op;
    quern_executor *strand;
    quern_relay_config config;
    quern_task start;
    struct flow flows[2];
    unsigned running; /* Flows. */
    int status;
    quern_timer *timer; /* Once it is needed. */
    uint64_t moved_ns;  /* Kept only with an idle timeout. */
    uint64_t check_ns;  /* How long until the next look for a reset, or 0 for none. */
};

static struct flow *flow_of(quern_op *step) {
    return QUERN_CONTAINER_OF(step, struct flow, step);
}

static struct relay *relay_of(const struct flow *flow) {
    return flow->step.context;
}

static unsigned flow_count(const struct relay *relay) {
    return relay->config.one_way ? 1 : 2;
}

static quern_op *next_step(struct flow *flow, quern_handle *stream) {
    struct relay *relay = relay_of(flow);
    quern_op_set_parent(&flow->step, relay->op);
    if (handle_executor(stream) != relay->strand)
        quern_op_set_executor(&flow->step, relay->strand);
    return &flow->step;
}

static void fail(struct relay *relay, int status) {
    if (relay->status == 0) {
        relay->status = status;
        cancel_slot_cancel(op_state(relay->op)->slot, QUERN_ECANCELED);
    }
}

static void reset_on_close(quern_handle *stream) {
    handle_lock(stream);
    stream->flags |= stream->endpoint.traits & TRAIT_PIPE ? 0 : HANDLE_RESET;
    spin_unlock(&stream->strand.lock);
}

/* Its peer has not had all that it should have, and must not take what it has for the whole. */
static void mark_cut(const struct flow *flow) {
    quern_handle *stream = flow->to;
    if (handle_begin_use(stream) < 0)
        return;
    reset_on_close(stream);
    reset_on_close(transport_lowest(stream)); /* Shutdown closes each by itself. */
    handle_lock(stream);
    if (flow->counts.sent != flow->counts.received)
        side_break(&stream->sides[DIRECTION_OUT], QUERN_EPIPE);
    handle_advance_and_unlock(stream);
    handle_end_use(stream);
}

static void store_counts(const quern_relay_config *config, const quern_relay_counts *forward,
                         const quern_relay_counts *backward) {
    if (config->forward)
        *config->forward = *forward;
    if (config->backward)
        *config->backward = *backward;
}

static void complete(struct relay *relay) {
    const struct flow *flows = relay->flows;
    quern_op *op = relay->op;
    int status = relay->status;
    quern_handle *first = flows->from, *second = flows->to;
    quern_timer_destroy(relay->timer);
    for (unsigned i = 0; status < 0 && i < flow_count(relay); i++)
        mark_cut(&flows[i]);
    store_counts(&relay->config, &flows[0].counts, &flows[1].counts);
    op->bytes = (size_t)SMALLER(flows[0].counts.sent + flows[1].counts.sent, SIZE_MAX);
    memory_release(handle_io(first)->scheduler.allocator, relay);
    quern_handle_release(second);
    quern_handle_release(first);
    quern_op_complete(op, status);
}

static void note_movement(struct relay *relay) {
    if (relay->config.idle_timeout_ns != 0)
        relay->moved_ns = clock_now();
}

static bool has_sent_since_check(struct flow *flow) {
    handle_lock(flow->to);
    uint64_t part = flow->is_sending ? flow->step.bytes : 0;
    spin_unlock(&flow->to->strand.lock);
    bool has_sent = part != 0 && flow->counts.sent + part != flow->sent_at_check;
    flow->sent_at_check = flow->counts.sent + part;
    return has_sent;
}

static int check_ended_source(quern_handle *stream) {
    int status = handle_begin_use(stream);
    if (status < 0)
        return status;
    struct io *io = handle_io(stream);
    const quern_handle *lowest = transport_lowest(stream);
    if (!(lowest->endpoint.traits & (TRAIT_PIPE | TRAIT_TRANSPORT)) &&
        io->calls->has_failed(&lowest->endpoint))
        status = QUERN_ECONNRESET;
    handle_end_use(stream);
    return status;
}

static void on_timer(quern_timer *timer, void *context);

static void set_timer(struct relay *relay) {
    uint64_t idle_ns = relay->config.idle_timeout_ns;
    uint64_t due_ns = SMALLER(idle_ns != 0 ? clock_add(relay->moved_ns, idle_ns) : QUERN_FOREVER,
                              relay->check_ns != 0 ? clock_after(relay->check_ns) : QUERN_FOREVER);
    int status =
        relay->timer ? 0 : quern_timer_create(relay->strand, on_timer, relay, &relay->timer);
    if (status == 0)
        quern_timer_start_at(relay->timer, due_ns, 0);
    else
        fail(relay, status);
}

static void on_timer(quern_timer *timer, void *context) {
    (void)timer;
    struct relay *relay = context;
    for (struct flow *flow = relay->flows; flow < relay->flows + flow_count(relay); flow++) {
        int status = flow->has_ended ? check_ended_source(flow->from) : 0;
        if (status < 0)
            fail(relay, status);
        if (has_sent_since_check(flow))
            note_movement(relay);
    }
    uint64_t idle_ns = relay->config.idle_timeout_ns;
    if (idle_ns != 0 && clock_now() - relay->moved_ns >= idle_ns)
        fail(relay, QUERN_ETIMEDOUT);
    relay->check_ns = SMALLER(2 * relay->check_ns, LONGEST_CHECK_NS);
    if (relay->status == 0)
        set_timer(relay);
}

static void end_flow(struct flow *flow, int status) {
    struct relay *relay = relay_of(flow);
    if (status < 0)
        fail(relay, status);
    if (--relay->running == 0) {
        complete(relay);
    } else if (relay->status == 0) {
        flow->has_ended = true;
        relay->check_ns = FIRST_CHECK_NS;
        set_timer(relay);
    }
}

static void on_shut_down(quern_op *step) {
    struct relay *relay = relay_of(flow_of(step));
    if (step->status == QUERN_ENOTSUP && relay->config.idle_timeout_ns == 0)
        relay->config.idle_timeout_ns = UNENDED_IDLE_NS;
    note_movement(relay);
    end_flow(flow_of(step), step->status == QUERN_ENOTSUP ? 0 : step->status);
}

static void on_copied_in(quern_op *step);
static void on_spliced_in(quern_op *step);

static void copy_in(struct flow *flow) {
    quern_receive_pooled(next_step(flow, flow->from), flow->from, on_copied_in);
}

static void splice_in(struct flow *flow) {
    if (!flow->pipe)
        flow->pipe = splice_take_pipe(handle_io(flow->from));
    if (flow->pipe)
        splice_receive(next_step(flow, flow->from), flow->from, flow->pipe, on_spliced_in);
    else
        copy_in(flow);
}

static void return_pipe(struct flow *flow) {
    if (flow->pipe)
        splice_return_pipe(handle_io(flow->from), flow->pipe,
                           flow->counts.sent == flow->counts.received);
    flow->pipe = NULL;
}

static void on_sent(quern_op *step) {
    struct flow *flow = flow_of(step);
    flow->is_sending = false;
    flow->counts.sent += step->bytes;
    if (flow->pipe)
        flow->counts.spliced += step->bytes;
    else
        quern_buffer_release(step->buffer);
    note_movement(relay_of(flow));
    size_t large = SMALLER(FEWEST_BYTES_TO_SPLICE, handle_io(flow->from)->buffers.buffer_size);
    if (step->status == 0 && step->bytes >= large && splice_is_possible(flow->from, flow->to)) {
        splice_in(flow);
        return;
    }
    return_pipe(flow);
    if (step->status == 0)
        copy_in(flow);
    else
        end_flow(flow, step->status);
}

static void send_on(struct flow *flow) {
    size_t size = flow->step.bytes;
    flow->counts.received += size;
    flow->is_sending = true;
    note_movement(relay_of(flow));
    quern_op *step = next_step(flow, flow->to);
    if (flow->pipe)
        splice_send(step, flow->to, flow->pipe, size, on_sent);
    else
        quern_send(step, flow->to, quern_buffer_data(step->buffer), size, on_sent);
}

static void on_copied_in(quern_op *step) {
    struct flow *flow = flow_of(step);
    if (step->status < 0)
        end_flow(flow, step->status);
    else if (step->bytes == 0)
        quern_shutdown(next_step(flow, flow->to), flow->to, on_shut_down);
    else
        send_on(flow);
}

static void on_readable(quern_op *step) {
    if (step->status < 0)
        end_flow(flow_of(step), step->status);
    else
        splice_in(flow_of(step));
}

static void on_spliced_in(quern_op *step) {
    struct flow *flow = flow_of(step);
    if (step->bytes != 0) {
        send_on(flow);
        return;
    }
    return_pipe(flow);
    if (step->status == QUERN_EAGAIN)
        splice_receive(next_step(flow, flow->from), flow->from, NULL, on_readable);
    else if (step->status < 0)
        end_flow(flow, step->status);
    else
        copy_in(flow);
}

static void start_flows(quern_task *task) {
    struct relay *relay = QUERN_CONTAINER_OF(task, struct relay, start);
    relay->running = flow_count(relay);
    note_movement(relay);
    if (relay->config.idle_timeout_ns != 0)
        set_timer(relay);
    for (unsigned i = 0; i < flow_count(relay); i++)
        copy_in(&relay->flows[i]);
}

static int start(quern_op *op, quern_handle *first, quern_handle *second,
                 const quern_relay_config *config) {
    if (first->endpoint.kind != ENDPOINT_STREAM || second->endpoint.kind != ENDPOINT_STREAM)
        return QUERN_ENOTSUP;
    struct relay *relay = memory_allocate(handle_io(first)->scheduler.allocator, sizeof *relay);
    if (!relay)
        return QUERN_ENOMEM;
    *relay = (struct relay){.op = op,
                            .strand = handle_executor(first),
                            .config = *config,
                            .start.run = start_flows,
                            .flows = {{.step.context = relay, .from = first, .to = second},
                                      {.step.context = relay, .from = second, .to = first}}};
    quern_handle_retain(first);
    quern_handle_retain(second);
    executor_post(relay->strand, &relay->start, POST_EVENT);
    return 0;
}

int quern_relay(quern_op *op, quern_handle *first, quern_handle *second,
                const quern_relay_config *config, quern_op_fn *done) {
    static const quern_relay_config defaults;
    static const quern_relay_counts none;
    config = config ? config : &defaults;
    if (!first || !second || handle_io(first) != handle_io(second) ||
        (first == second && !config->one_way) ||
        !memory_is_zero(config->reserved, sizeof config->reserved))
        return BAD_ARGUMENT;
    store_counts(config, &none, &none);
    int status;
    if (quern_op_begin(op, handle_executor(first), "relay", done, &status)) {
        int failure = start(op, first, second, config);
        if (failure < 0)
            quern_op_complete(op, failure);
    }
    return status;
}
