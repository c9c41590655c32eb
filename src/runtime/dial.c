/* Connecting by name: a lookup, then staggered connects that race, in the manner of RFC 8305.
 *
 * The program's operation waits in a list of its own, so its cancel or deadline completes it at
 * once and has the rest called off. The steps run on a private strand, which needs no lock and does
 * not wait for the program's executor. Each step in flight holds a reference. The timer holds none:
 * it is armed only while a connect is in flight. */
#include "base/clock.h"
#include "io/handle.h"
#include "runtime/runtime.h"

#include <quern/resolve.h>
#include <quern/timer.h>

enum {
    MOST_ADDRESSES = 32,
    STAGGER_NS = 250 * 1000 * 1000
};

struct step {
    quern_op op; /* Its context is the dial. */
    quern_ticket ticket;
};

struct dial {
    struct wait_list waiting;
    quern_executor *home; /* Of the handle to be opened; retained. */
    quern_executor *strand;
    quern_timer *stagger;
    quern_task begin, call_off;
    uint64_t deadline_ns;
    quern_socket_config config;
    quern_address local;
    long port;

    /* The strand's own. */
    bool over;
    int failure;
    size_t count, started, failed;
    struct step lookup, connects[MOST_ADDRESSES];
    quern_address addresses[MOST_ADDRESSES];
    char host[];
};

static void dispose(struct wait_list *list) {
    struct dial *dial = QUERN_CONTAINER_OF(list, struct dial, waiting);
    quern_timer_destroy(dial->stagger);
    quern_executor_release(dial->strand);
    quern_executor_release(dial->home);
    wait_list_free(list);
}

static void retain(struct dial *dial) {
    atomic_fetch_add_explicit(&dial->waiting.references, 1, memory_order_relaxed);
}

static quern_op *prepare_step(struct dial *dial, struct step *step) {
    retain(dial);
    step->op.context = dial;
    quern_op_set_ticket(&step->op, &step->ticket);
    quern_op_set_executor(&step->op, dial->strand);
    return &step->op;
}

static void stop_steps(struct dial *dial) {
    dial->over = true;
    quern_timer_stop(dial->stagger);
    quern_cancel(dial->lookup.ticket);
    for (size_t i = 0; i < dial->started; i++)
        quern_cancel(dial->connects[i].ticket);
}

/* As after quern_connect, the callback is the first on the new handle's strand. */
static void hand_over(quern_op *op, quern_handle *socket) {
    struct op_state *state = op_state(op);
    op->handle = op->opened = socket;
    if (state->done && !(state->flags & OP_DIRECTED)) {
        quern_executor *home = state->executor;
        state->executor = quern_executor_retain(handle_executor(socket));
        quern_executor_release(home);
    }
}

/* `socket` is NULL on failure, and is closed if nobody waits for it any more. */
static void finish(struct dial *dial, int status, quern_handle *socket) {
    stop_steps(dial);
    spin_lock(&dial->waiting.lock);
    quern_op *op = wait_list_pop(&dial->waiting);
    spin_unlock(&dial->waiting.lock);
    if (socket && op)
        hand_over(op, socket);
    else if (socket)
        handle_discard(socket);
    if (op)
        op_post(op, status);
}

static void on_connected(quern_op *op);

static void connect_next(struct dial *dial) {
    size_t index = dial->started++;
    quern_connect(prepare_step(dial, &dial->connects[index]), dial->home, &dial->addresses[index],
                  &dial->config, on_connected);
    uint64_t share_ns = clock_until(dial->deadline_ns) / (dial->count - index);
    if (dial->started < dial->count)
        quern_timer_start(dial->stagger, SMALLER(share_ns, (uint64_t)STAGGER_NS), 0);
    else
        quern_timer_stop(dial->stagger);
}

static void on_unanswered(quern_timer *timer, void *dial) {
    (void)timer;
    connect_next(dial);
}

/* These say more about this machine than about the peer. */
static bool is_local_failure(int status) {
    return status == QUERN_EAFNOSUPPORT || status == QUERN_ENETUNREACH ||
           status == QUERN_EADDRNOTAVAIL;
}

static void note_failure(struct dial *dial, int status) {
    if (dial->failure == 0 || !is_local_failure(status))
        dial->failure = status;
    if (++dial->failed == dial->count)
        finish(dial, dial->failure, NULL);
    else if (dial->started < dial->count)
        connect_next(dial);
}

static void on_connected(quern_op *op) {
    struct dial *dial = op->context;
    if (op->status == 0)
        finish(dial, 0, op->opened);
    else if (!dial->over)
        note_failure(dial, op->status);
    wait_list_release(&dial->waiting);
}

/* Keeps the order within each family. */
static void alternate_families(quern_address *addresses, size_t count) {
    for (size_t i = 1; i < count; i++) {
        size_t other = i;
        while (other < count && addresses[other].family == addresses[i - 1].family)
            other++;
        if (other == count)
            return;
        quern_address moved = addresses[other];
        memmove(&addresses[i + 1], &addresses[i], (other - i) * sizeof *addresses);
        addresses[i] = moved;
    }
}

static void on_resolved(quern_op *op) {
    struct dial *dial = op->context;
    if (op->status < 0) {
        finish(dial, op->status, NULL);
    } else if (!dial->over) {
        dial->count = op->bytes;
        alternate_families(dial->addresses, dial->count);
        connect_next(dial);
    }
    wait_list_release(&dial->waiting);
}

static void begin(quern_task *task) {
    struct dial *dial = QUERN_CONTAINER_OF(task, struct dial, begin);
    if (!dial->over)
        quern_resolve(prepare_step(dial, &dial->lookup), dial->strand, dial->host, dial->port,
                      dial->local.family, dial->addresses, MOST_ADDRESSES, on_resolved);
    wait_list_release(&dial->waiting);
}

static void call_off(quern_task *task) {
    struct dial *dial = QUERN_CONTAINER_OF(task, struct dial, call_off);
    stop_steps(dial);
    wait_list_release(&dial->waiting);
}

/* After a cancel, whose operation still holds the dial. */
static void unlock_and_call_off(struct wait_list *list) {
    struct dial *dial = QUERN_CONTAINER_OF(list, struct dial, waiting);
    spin_unlock(&list->lock);
    retain(dial);
    executor_post(dial->strand, &dial->call_off, POST_EVENT);
}

/* NULL when memory has run out. */
static struct dial *create(quern_executor *home, const char *host,
                           const quern_socket_config *config) {
    size_t host_size = strlen(host) + 1;
    struct dial *dial = memory_zeroed(home->scheduler->allocator, sizeof *dial + host_size);
    if (!dial)
        return NULL;
    wait_list_init(&dial->waiting, home->scheduler, dispose);
    dial->waiting.unlock_after_cancel = unlock_and_call_off;
    dial->home = quern_executor_retain(home);
    dial->begin.run = begin;
    dial->call_off.run = call_off;
    memcpy(dial->host, host, host_size);
    if (config)
        dial->config = *config;
    if (dial->config.local) {
        dial->local = *dial->config.local;
        dial->config.local = &dial->local;
    }
    if (quern_strand_create(io_open_lane(io_of(home)), &dial->strand) == 0 &&
        quern_timer_create(dial->strand, on_unanswered, dial, &dial->stagger) == 0)
        return dial;
    dispose(&dial->waiting);
    return NULL;
}

int quern_connect_by_name(quern_op *op, quern_executor *executor, const char *host, long port,
                          const quern_socket_config *config, quern_op_fn *done) {
    int status = host ? op_prepare(op, OP_CONNECT, executor, done) : QUERN_EINVAL;
    if (status < 0)
        return status;
    op->opened = NULL;
    struct dial *dial = create(executor, host, config);
    if (!dial)
        return op_finish_early(op, QUERN_ENOMEM);
    const struct op_state *state = op_state(op);
    dial->deadline_ns = state->flags & OP_HAS_DEADLINE ? state->deadline_ns : QUERN_FOREVER;
    dial->port = port;
    if (wait_list_admit(&dial->waiting, op)) {
        wait_list_append(&dial->waiting, op);
        spin_unlock(&dial->waiting.lock);
        executor_post(dial->strand, &dial->begin, POST_EVENT);
    } else {
        wait_list_release(&dial->waiting);
    }
    return 0;
}
