/* Quern's server for reply.h. */
#include "reply.h"
#include "serve.h"

struct replier {
    quern_op op; /* For the request, and the last send of its reply. */
    quern_op *earlier;
    size_t sent;
    char request;
};

static const reply_plan *plan;
static quern_slice *slices;
static quern_handle *file;

static void on_progress(quern_op *op);

static void receive(struct replier *replier, quern_handle *stream) {
    replier->sent = 0;
    bench_check(quern_receive(&replier->op, stream, &replier->request, 1,
                              sweep_then(&replier->op, on_progress)),
                "quern_receive");
}

static void on_earlier_sent(quern_op *op) {
    bench_check(op->status, "send");
}

static void send_piece(struct replier *replier, quern_op *op, quern_op_fn *next) {
    bench_check(quern_send(op, replier->op.handle, slices[replier->sent++].data, plan->piece_size,
                           sweep_then(op, next)),
                "quern_send");
}

static void on_progress(quern_op *op) {
    struct replier *replier = QUERN_CONTAINER_OF(op, struct replier, op);
    bench_check(op->status, "a transfer");
    if (replier->sent == plan->pieces) {
        receive(replier, op->handle);
    } else if (plan->way == REPLY_IN_TURN || plan->way == REPLY_QUEUED) {
        while (plan->way == REPLY_QUEUED && replier->sent + 1 < plan->pieces)
            send_piece(replier, &replier->earlier[replier->sent], on_earlier_sent);
        send_piece(replier, op, on_progress);
    } else {
        quern_op_fn *done = sweep_then(op, on_progress);
        replier->sent = plan->pieces;
        bench_check(file ? quern_send_file(op, op->handle, file, 0, plan->piece_size, done)
                         : quern_send_vectored(op, op->handle, slices, plan->pieces, done),
                    "starting a send");
    }
}

static void greet(quern_handle *stream) {
    struct replier *replier = (struct replier *)bench_allocate(1, sizeof *replier);
    replier->earlier = (quern_op *)bench_allocate(plan->pieces, sizeof(quern_op));
    receive(replier, stream);
}

void reply_serve_quern(const bench_trial *trial, int listener) {
    plan = (const reply_plan *)trial->plan;
    slices = (quern_slice *)bench_allocate(plan->pieces, sizeof *slices);
    for (size_t i = 0; i < plan->pieces; i++) {
        slices[i].data = reply_piece(plan, i);
        slices[i].size = plan->piece_size;
    }
    quern_executor *executor = sweep_open(trial, 0);
    if (plan->way == REPLY_FROM_FILE)
        bench_check(quern_file_adopt(executor, reply_file, QUERN_OPEN_READ, &file),
                    "quern_file_adopt");
    serve_quern(executor, listener, greet);
}
