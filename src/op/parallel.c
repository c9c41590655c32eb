/* Parallel loops and reductions.
 *
 * A loop is a list of pieces in the order of their items, at first one. A thread works through its
 * piece in chunks, which it sizes by the clock. A thread without a piece splits off the back half
 * of the largest that is left. So there are few pieces, and none of the items that a thread has not
 * begun has to wait for it. Each piece has its own value, and these are combined at the end.
 *
 * The two forms differ only in how threads come: by joins, or by tasks that run for a slice. */
#include "base/clock.h"
#include "base/spin.h"
#include "sched/fork.h"

#include <assert.h>
#include <quern/custom.h>
#include <quern/parallel.h>
#include <stddef.h>

enum {
    CHUNK_NS = 10000,
    MOST_CHUNK_GROWTH = 4,
    SLICE_NS = 100000
};

struct piece {
    quern_task task;
    struct loop *loop;
    void *value;
    /* Guarded by the loop's lock. */
    struct piece *after;
    struct piece *next_open;

    /* Its thread's own. */
    size_t chunk;
    size_t items_done;

    struct spin lock;
    atomic_size_t next, end; /* Written with its lock held. */
};

/* What lies before the value of a piece that was split off. Each keeps its cache lines. */
union piece_head {
    struct piece piece;
    char padding[CACHE_LINE_BYTES];
};

struct loop {
    quern_range_fn *body; /* If NULL, `reducer` is used. */
    quern_reducer reducer;
    void *context;
    size_t count;
    struct lane *lane;
    quern_executor *executor; /* As the caller named it; for joins. */
    quern_op *op;             /* Or NULL. */
    atomic_int status;
    char padding[CACHE_LINE_BYTES];

    struct piece first;
    struct spin lock;
    struct piece *open; /* Those that may have items left. Guarded by the lock. */
    /* In an operation: the pieces that have a task, and `recruiter` while it is posted. */
    atomic_uint tasks;
    quern_task recruiter;
    uint32_t recruits;
};

static const quern_allocator *allocator_of(const struct loop *loop) {
    return loop->lane->executor.scheduler->allocator;
}

static void init_piece(struct piece *piece, struct loop *loop, void *value) {
    *piece = (struct piece){.loop = loop, .value = value, .chunk = 1};
}

/* `loop` has its functions and their context. */
static void init_loop(struct loop *loop, quern_executor *executor, size_t count, void *result) {
    loop->count = count;
    loop->executor = executor;
    loop->lane = fork_lane_of(executor);
    init_piece(&loop->first, loop, result);
    STORE_RELAXED(&loop->first.end, count);
    loop->open = &loop->first;
}

static void stop(struct loop *loop, int status) {
    int none = 0;
    atomic_compare_exchange_strong(&loop->status, &none, status > 0 ? QUERN_EINVAL : status);
}

static bool is_stopped(struct loop *loop) {
    return LOAD_RELAXED(&loop->status) != 0 || (loop->op && quern_op_cancelled(loop->op) != 0);
}

/* Without the piece's lock this is only a hint, but 0 is for good. */
static size_t items_left(struct piece *piece) {
    size_t next = LOAD_RELAXED(&piece->next), end = LOAD_RELAXED(&piece->end);
    return next < end ? end - next : 0;
}

static size_t next_chunk_size(size_t size, uint64_t took_ns) {
    if (took_ns < CHUNK_NS / MOST_CHUNK_GROWTH)
        return SMALLER(size, SIZE_MAX / MOST_CHUNK_GROWTH) * MOST_CHUNK_GROWTH;
    double fitting = (double)size * CHUNK_NS / (double)took_ns;
    return fitting < 1 ? 1 : (size_t)SMALLER(fitting, (double)(SIZE_MAX / 2));
}

/* Returns false if `until_ns` came before the piece's end or the loop's. */
static bool work_on(struct piece *piece, uint64_t until_ns) {
    struct loop *loop = piece->loop;
    for (uint64_t start_ns = clock_now(), now_ns = start_ns; !is_stopped(loop);) {
        if (now_ns >= until_ns)
            return false;
        /* The last items may be the slow ones, so some are always left for others. */
        spin_lock(&piece->lock);
        size_t begin = LOAD_RELAXED(&piece->next), left = items_left(piece);
        size_t size = SMALLER(piece->chunk, left - left / 2);
        STORE_RELAXED(&piece->next, begin + size);
        spin_unlock(&piece->lock);
        if (size == 0)
            break;

        int status = loop->body
                         ? loop->body(begin, begin + size, loop->context)
                         : loop->reducer.fold(piece->value, begin, begin + size, loop->context);
        if (status != 0)
            stop(loop, status);
        else
            piece->items_done += size;
        uint64_t before_ns = now_ns;
        now_ns = clock_now();
        piece->chunk = next_chunk_size(size, now_ns - before_ns);
        if (now_ns - start_ns >= CHUNK_NS)
            fork_share_pending();
    }
    return true;
}

/* With the loop's lock held. NULL if no item is left. */
static struct piece *largest_piece(struct loop *loop) {
    struct piece *largest = NULL;
    size_t most = 0;
    for (struct piece **link = &loop->open, *piece; (piece = *link) != NULL;) {
        size_t left = items_left(piece);
        if (left == 0)
            *link = piece->next_open;
        else
            link = &piece->next_open;
        if (left > most) {
            most = left;
            largest = piece;
        }
    }
    return largest;
}

/* Moves the back half of what is left of `from` to `to`. With the loop's lock held. */
static bool split(struct piece *from, struct piece *to) {
    spin_lock(&from->lock);
    size_t left = items_left(from), end = LOAD_RELAXED(&from->end);
    size_t middle = end - (left - left / 2);
    STORE_RELAXED(&from->end, middle);
    spin_unlock(&from->lock);
    if (left == 0)
        return false;
    STORE_RELAXED(&to->next, middle);
    STORE_RELAXED(&to->end, end);
    to->after = from->after;
    to->next_open = from->next_open;
    from->after = from->next_open = to;
    return true;
}

/* NULL if no item is left, or memory has run out: then the threads that have pieces finish. */
static struct piece *take_piece(struct loop *loop) {
    spin_lock(&loop->lock);
    bool any = largest_piece(loop) && !is_stopped(loop);
    spin_unlock(&loop->lock);
    size_t size = sizeof(union piece_head) + loop->reducer.size + CACHE_LINE_BYTES;
    union piece_head *head = any ? memory_allocate(allocator_of(loop), size) : NULL;
    if (!head)
        return NULL;
    init_piece(&head->piece, loop, head + 1);

    spin_lock(&loop->lock);
    struct piece *largest = largest_piece(loop);
    while (largest && !split(largest, &head->piece))
        largest = largest_piece(loop);
    spin_unlock(&loop->lock);
    if (!largest) {
        memory_release(allocator_of(loop), head);
        return NULL;
    }
    if (loop->reducer.init)
        loop->reducer.init(head->piece.value, loop->context);
    else
        memset(head->piece.value, 0, loop->reducer.size);
    return &head->piece;
}

/* Once no thread has a piece. Returns how many items were done. */
static size_t combine_pieces(struct loop *loop) {
    size_t items_done = loop->first.items_done;
    for (struct piece *piece = loop->first.after, *after; piece; piece = after) {
        after = piece->after;
        items_done += piece->items_done;
        if (!loop->body)
            loop->reducer.combine(loop->first.value, piece->value, loop->context);
        memory_release(allocator_of(loop), piece);
    }
    assert(items_done == loop->count || is_stopped(loop));
    return items_done;
}

static void work_to_the_end(void *first) {
    for (struct piece *piece = first; piece; piece = take_piece(piece->loop))
        work_on(piece, QUERN_FOREVER);
}

static void take_part(void *argument);

static void invite_two(void *argument) {
    struct loop *loop = argument;
    quern_parallel_join(loop->executor, take_part, loop, take_part, loop);
}

/* A fork that no other thread took comes here when no item is left. */
static void take_part(void *argument) {
    struct loop *loop = argument;
    struct piece *piece = take_piece(loop);
    if (piece)
        quern_parallel_join(loop->executor, work_to_the_end, piece, invite_two, loop);
}

static int run_loop(struct loop *loop, quern_executor *executor, size_t count, void *result) {
    if (scheduler_is_forked(executor->scheduler))
        return QUERN_EFORKED;
    init_loop(loop, executor, count, result);
    quern_parallel_join(executor, work_to_the_end, &loop->first, take_part, loop);
    combine_pieces(loop);
    return LOAD_RELAXED(&loop->status);
}

static void end_task(struct loop *loop) {
    /* Orders the work of every task before the last one's combining. */
    if (atomic_fetch_sub_explicit(&loop->tasks, 1, memory_order_acq_rel) != 1)
        return;
    quern_op *op = loop->op;
    op->bytes = combine_pieces(loop);
    int status = LOAD_RELAXED(&loop->status);
    if (status == 0 && op->bytes != loop->count)
        status = quern_op_cancelled(op);
    memory_release(allocator_of(loop), loop);
    quern_op_complete(op, status);
}

static void run_slice(quern_task *task) {
    struct piece *piece = QUERN_CONTAINER_OF(task, struct piece, task);
    struct loop *loop = piece->loop;
    uint64_t until_ns = clock_after(SLICE_NS);
    while (piece && work_on(piece, until_ns))
        piece = take_piece(loop);
    if (!piece) {
        end_task(loop);
        return;
    }
    /* What came in during the slice is seen to before the next. */
    if (current_worker)
        STORE_RELAXED(&current_worker->hurry, true);
    piece->task.run = run_slice;
    executor_post(&loop->lane->executor, &piece->task, POST_QUEUED);
}

/* Gives this worker a piece, and calls the next, until the lane's workers all have one. */
static void recruit(quern_task *task) {
    struct loop *loop = QUERN_CONTAINER_OF(task, struct loop, recruiter);
    struct piece *piece = loop->recruits++ == 0 ? &loop->first : take_piece(loop);
    if (!piece) {
        end_task(loop);
        return;
    }
    if (loop->recruits < SMALLER(loop->count, loop->lane->group->size)) {
        atomic_fetch_add_explicit(&loop->tasks, 1, memory_order_relaxed);
        executor_post(&loop->lane->executor, task, POST_QUEUED);
    }
    run_slice(&piece->task);
}

static int start_loop(quern_op *op, const char *name, const struct loop *functions,
                      quern_executor *executor, size_t count, void *result, quern_op_fn *done) {
    int status;
    if (!quern_op_begin(op, executor, name, done, &status))
        return status;
    struct loop *loop = memory_allocate(executor->scheduler->allocator, sizeof *loop);
    if (!loop) {
        quern_op_complete(op, QUERN_ENOMEM);
        return 0;
    }
    memcpy(loop, functions, sizeof *loop);
    init_loop(loop, executor, count, result);
    loop->op = op;
    loop->recruiter.run = recruit;
    STORE_RELAXED(&loop->tasks, 1);
    executor_post(&loop->lane->executor, &loop->recruiter, POST_QUEUED);
    return 0;
}

static bool can_reduce(const quern_reducer *reducer, const void *result) {
    return reducer && reducer->fold && reducer->combine && result && reducer->size != 0 &&
           reducer->size <= PTRDIFF_MAX;
}

int quern_parallel_for(quern_op *op, quern_executor *executor, size_t count, quern_range_fn *body,
                       void *context, quern_op_fn *done) {
    if (!body)
        return QUERN_EINVAL;
    struct loop loop = {.body = body, .context = context};
    return start_loop(op, "parallel for", &loop, executor, count, NULL, done);
}

int quern_parallel_for_sync(quern_executor *executor, size_t count, quern_range_fn *body,
                            void *context) {
    struct loop loop = {.body = body, .context = context};
    return executor && body ? run_loop(&loop, executor, count, NULL) : QUERN_EINVAL;
}

int quern_parallel_reduce(quern_op *op, quern_executor *executor, size_t count,
                          const quern_reducer *reducer, void *context, void *result,
                          quern_op_fn *done) {
    if (!can_reduce(reducer, result))
        return QUERN_EINVAL;
    struct loop loop = {.reducer = *reducer, .context = context};
    return start_loop(op, "parallel reduce", &loop, executor, count, result, done);
}

int quern_parallel_reduce_sync(quern_executor *executor, size_t count, const quern_reducer *reducer,
                               void *context, void *result) {
    if (!executor || !can_reduce(reducer, result))
        return QUERN_EINVAL;
    struct loop loop = {.reducer = *reducer, .context = context};
    return run_loop(&loop, executor, count, result);
}
