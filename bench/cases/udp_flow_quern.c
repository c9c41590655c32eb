#include "sweep.h"
#include "udp_flow.h"

enum {
    PLAIN_RECEIVES = 64,
    BATCH_RECEIVES = 4
};

static const flow_plan *plan;
static quern_handle *handle;

static struct slot {
    quern_op op;
    quern_message message;
    char *data;
} slots[PLAIN_RECEIVES];

static void open_end(const bench_trial *trial, int socket) {
    plan = trial->plan;
    bench_check(quern_socket_adopt(sweep_open(trial, 0), socket, &handle), "quern_socket_adopt");
}

static void on_sent(quern_op *op) {
    bench_check(op->status, "send");
}

static void on_received(quern_op *op);

static void receive(struct slot *slot) {
    bench_check(plan->receives_batches
                    ? quern_receive_batch(&slot->op, handle, slot->data, QUERN_BATCH_SIZE,
                                          &slot->message, on_received)
                    : quern_receive_from(&slot->op, handle, slot->data, FLOW_SIZE + 1,
                                         &slot->message.peer, on_received),
                "starting a receive");
}

static void on_received(quern_op *op) {
    static quern_op acknowledgement;
    struct slot *slot = QUERN_CONTAINER_OF(op, struct slot, op);
    bench_check(op->status, "receive");
    if (flow_check(slot->data, op->bytes,
                   plan->receives_batches ? slot->message.segment_size : op->bytes))
        bench_check(quern_send(&acknowledgement, handle, "", 1, on_sent), "quern_send");
    receive(slot);
}

static void begin_receiving(quern_task *task) {
    (void)task;
    for (int i = 0; i < (plan->receives_batches ? BATCH_RECEIVES : PLAIN_RECEIVES); i++) {
        slots[i].data = bench_malloc(plan->receives_batches ? QUERN_BATCH_SIZE : FLOW_SIZE + 1);
        receive(&slots[i]);
    }
}

static void run_receiver(const bench_trial *trial, int socket) {
    open_end(trial, socket);
    sweep_run(begin_receiving);
}

static size_t unfinished;

static void send_burst(quern_task *task);

static void on_step(quern_op *op) {
    bench_check(op->status, "a step of a burst");
    if (--unfinished != 0)
        return;
    if (flow_goes_on())
        send_burst(NULL);
    else
        sweep_stop();
}

static void start_burst(quern_task *task) {
    static const quern_message message = {.segment_size = FLOW_SIZE};
    static quern_op sends[FLOW_BURST], acknowledgement;
    static char byte;
    (void)task;
    unfinished = 1 + (plan->sends_runs ? 1 : FLOW_BURST);
    if (plan->sends_runs)
        bench_check(quern_send_message(sends, handle, flow_block(), (size_t)FLOW_BURST * FLOW_SIZE,
                                       &message, on_step),
                    "quern_send_message");
    for (size_t i = 0; i < FLOW_BURST && !plan->sends_runs; i++)
        bench_check(quern_send(&sends[i], handle, flow_packet(i), FLOW_SIZE, on_step),
                    "quern_send");
    bench_check(quern_receive(&acknowledgement, handle, &byte, 1, on_step), "quern_receive");
}

/* On the socket's strand, where the callbacks run. */
static void send_burst(quern_task *task) {
    static quern_task start;
    (void)task;
    bench_check(quern_post(&start, quern_handle_executor(handle), start_burst), "quern_post");
}

static void run_sender(void) {
    sweep_run(send_burst);
}

const flow_ends flow_quern = {run_receiver, open_end, run_sender};
