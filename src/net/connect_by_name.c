/* Connecting by name: a lookup, then staggered connects that race, in the manner of RFC 8305.
 *
 * This uses the public API alone. The lookup and the connects are steps of the program's operation,
 * so they get its deadline and its cancel, and completing it cancels those that lost. They complete
 * on a private strand, which needs no lock and does not wait for the program's executor. The timer
 * is armed only while a connect is in flight. */
#include "base/misuse.h"
#include <quern.h>
#include <string.h>

enum {
    MOST_ADDRESSES = 32,
    STAGGER_NS = 250 * 1000 * 1000
};

struct race {
    quern_cleanup cleanup; /* The end of a simulation may free it while it is under way. */
    const quern_allocator *allocator;
    quern_executor *home; /* Of the handle to be opened; retained. */
    quern_executor *strand;
    quern_timer *stagger;
    quern_socket_config config;
    quern_address local;

    /* The strand's own. */
    quern_op *op; /* NULL once it has been completed. */
    int failure;
    size_t count, started, ended;
    quern_op lookup, connects[MOST_ADDRESSES];
    quern_address addresses[MOST_ADDRESSES];
};

static void free_race(quern_cleanup *cleanup) {
    struct race *race = QUERN_CONTAINER_OF(cleanup, struct race, cleanup);
    race->allocator->release(race->allocator->context, race);
}

static void destroy(struct race *race) {
    quern_timer_destroy(race->stagger);
    quern_executor_release(race->strand);
    quern_executor_release(race->home);
    quern_cleanup_run(&race->cleanup);
}

static quern_op *prepare_step(struct race *race, quern_op *step) {
    step->context = race;
    quern_op_set_parent(step, race->op);
    quern_op_set_executor(step, race->strand);
    return step;
}

static void finish(struct race *race, int status, quern_handle *socket) {
    quern_timer_stop(race->stagger);
    if (socket)
        quern_op_complete_opened(race->op, socket);
    else
        quern_op_complete(race->op, status);
    race->op = NULL;
}

static void on_connected(quern_op *step);

static void connect_next(struct race *race) {
    size_t index = race->started++;
    quern_connect(prepare_step(race, &race->connects[index]), race->home, &race->addresses[index],
                  &race->config, on_connected);
    uint64_t now_ns = quern_now(), deadline_ns = quern_op_deadline(race->op);
    uint64_t share_ns = deadline_ns > now_ns ? (deadline_ns - now_ns) / (race->count - index) : 0;
    if (race->started < race->count)
        quern_timer_start(race->stagger, share_ns < STAGGER_NS ? share_ns : STAGGER_NS, 0);
    else
        quern_timer_stop(race->stagger);
}

static void on_unanswered(quern_timer *timer, void *race) {
    (void)timer;
    connect_next(race);
}

/* These say more about this machine than about the peer. */
static bool is_local_failure(int status) {
    return status == QUERN_EAFNOSUPPORT || status == QUERN_ENETUNREACH ||
           status == QUERN_EADDRNOTAVAIL;
}

static void note_failure(struct race *race, int status) {
    if (race->failure == 0 || !is_local_failure(status))
        race->failure = status;
    if (quern_op_cancelled(race->op) < 0)
        finish(race, quern_op_cancelled(race->op), NULL);
    else if (race->ended + 1 == race->count)
        finish(race, race->failure, NULL);
    else if (race->started < race->count)
        connect_next(race);
}

static void end_attempt(quern_op *step) {
    struct race *race = step->context;
    if (++race->ended == race->started && !race->op)
        destroy(race);
}

static void on_connected(quern_op *step) {
    struct race *race = step->context;
    if (step->status == 0 && !race->op) {
        quern_op_set_executor(step, race->strand);
        quern_close(step, step->opened, end_attempt);
        return;
    }
    if (step->status == 0)
        finish(race, 0, step->opened);
    else if (race->op)
        note_failure(race, step->status);
    end_attempt(step);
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

static void on_resolved(quern_op *step) {
    struct race *race = step->context;
    if (step->status < 0) {
        finish(race, step->status, NULL);
        destroy(race);
        return;
    }
    race->count = step->bytes;
    alternate_families(race->addresses, race->count);
    connect_next(race);
}

/* NULL when memory has run out. */
static struct race *create(quern_executor *home, const quern_socket_config *config) {
    quern_runtime *runtime = quern_executor_runtime(home);
    const quern_allocator *allocator = quern_runtime_allocator(runtime);
    struct race *race = allocator->allocate(allocator->context, sizeof *race);
    if (!race)
        return NULL;
    memset(race, 0, sizeof *race);
    race->allocator = allocator;
    quern_cleanup_add(&race->cleanup, runtime, free_race);
    race->home = quern_executor_retain(home);
    if (config)
        race->config = *config;
    if (race->config.local) {
        race->local = *race->config.local;
        race->config.local = &race->local;
    }
    if (quern_strand_create(quern_shared_lane(runtime), &race->strand) == 0 &&
        quern_timer_create(race->strand, on_unanswered, race, &race->stagger) == 0)
        return race;
    destroy(race);
    return NULL;
}

int quern_connect_by_name(quern_op *op, quern_executor *executor, const char *host, long port,
                          const quern_socket_config *config, quern_op_fn *done) {
    if (!host)
        return BAD_ARGUMENT;
    int status;
    if (!quern_op_begin(op, executor, "connect", done, &status))
        return status;
    struct race *race = create(executor, config);
    if (!race) {
        quern_op_complete(op, QUERN_ENOMEM);
        return 0;
    }
    race->op = op;
    return quern_resolve(prepare_step(race, &race->lookup), race->strand, host, port,
                         race->local.family, race->addresses, MOST_ADDRESSES, on_resolved);
}
