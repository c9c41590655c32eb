/* A window's order: asking, admitting, delivering and closing. See window.h. */
#include "prefetch/window.h"

#include <quern/fiber.h>
#include <quern/timer.h>

enum {
    DEFAULT_DEPTH = 10,
    DEFAULT_ADAPTIVE_DEPTH = 256,
    MOST_DEPTH = 65536,
    DEFAULT_BYTE_LIMIT = 4 << 20,
    DEFAULT_ITEM_LIMIT = 1 << 20,
    PIECES_IN_LIMIT = 4
};

static void run(quern_op *op);
static bool close_for_shutdown(quern_cleanup *cleanup);
static void free_window(quern_cleanup *cleanup);

int quern_window_create(quern_executor *executor, const quern_window_config *config,
                        quern_window **window) {
    static const quern_window_config defaults;
    config = config ? config : &defaults;
    if (!executor || !window || (config->depth > MOST_DEPTH && config->depth != UINT32_MAX) ||
        !memory_is_zero(config->reserved, sizeof config->reserved))
        return QUERN_EINVAL;
    quern_executor *strand;
    int status = quern_strand_create(executor, &strand);
    if (status == QUERN_EINVAL) /* It is one already. */
        strand = quern_executor_retain(executor);
    else if (status < 0)
        return status;
    quern_runtime *runtime = quern_executor_runtime(executor);
    const quern_allocator *allocator = quern_runtime_allocator(runtime);
    quern_window *created = memory_zeroed(allocator, sizeof *created);
    status = created ? quern_cleanup_add(&created->cleanup, runtime, free_window) : QUERN_ENOMEM;
    if (status < 0) {
        memory_release(allocator, created);
        quern_executor_release(strand);
        return status;
    }
    quern_window_config *own = &created->config;
    *own = *config;
    if (own->depth == 0)
        own->depth = own->adaptive ? DEFAULT_ADAPTIVE_DEPTH : DEFAULT_DEPTH;
    if (own->byte_limit == 0)
        own->byte_limit = DEFAULT_BYTE_LIMIT;
    if (own->item_limit == 0)
        own->item_limit = DEFAULT_ITEM_LIMIT;
    created->allocator = allocator;
    created->strand = strand;
    created->pool = quern_pool(runtime);
    size_t shared_bytes = own->byte_limit == SIZE_MAX ? DEFAULT_BYTE_LIMIT : own->byte_limit;
    created->piece_size = LARGER(shared_bytes / PIECES_IN_LIMIT, 1);
    created->stats.depth = own->adaptive ? SMALLER(own->depth, DEFAULT_DEPTH) : own->depth;
    list_init(&created->unplanned);
    list_init(&created->dropped);
    quern_cleanup_set_close(&created->cleanup, close_for_shutdown);
    *window = created;
    return 0;
}

/* Makes sure that `run` follows. */
static void wake_and_unlock(quern_window *window) {
    bool was_posted = LOAD_RELAXED(&window->posted);
    STORE_RELAXED(&window->posted, true);
    spin_unlock(&window->lock);
    /* As a completion, unlike a plain task, it runs even while every worker computes. */
    int status;
    if (!was_posted && quern_op_begin(&window->wake_up, window->strand, "window", run, &status))
        quern_op_complete(&window->wake_up, 0);
}

void quern_fetch_done(quern_fetch *fetch, int status) {
    struct request *request = QUERN_CONTAINER_OF(fetch, struct request, fetch);
    request->status = status;
    request->finished_ns = request->started_ns != 0 ? quern_now() : 0;
    quern_window *window = request->transfer->window;
    spin_lock(&window->lock);
    request->next_finished = LOAD_RELAXED(&window->finished);
    STORE_RELAXED(&window->finished, request);
    wake_and_unlock(window);
}

static void take_finished(quern_window *window, bool in_task) {
    spin_lock(&window->lock);
    struct request *request = LOAD_RELAXED(&window->finished);
    STORE_RELAXED(&window->finished, NULL);
    if (in_task)
        STORE_RELAXED(&window->posted, false);
    spin_unlock(&window->lock);
    while (request) {
        struct request *next = request->next_finished;
        request_conclude(request);
        request = next;
    }
}

static bool can_join(const quern_window *window, const quern_item *item) {
    const struct entry *run = window->open_run;
    if (!run || item->offset != run->run_end)
        return false;
    const quern_item *first = &run->item;
    return item->offset + item->size - first->offset <= window->piece_size &&
           item->source.type == first->source.type &&
           item->source.context == first->source.context &&
           item->source.size == first->source.size && strcmp(item->key, first->key) == 0 &&
           (!item->source.type->has_parts || strcmp(item->part, first->part) == 0);
}

static struct entry *new_entry(quern_window *window, const quern_item *item) {
    size_t key_size = item->key ? strlen(item->key) : 0;
    size_t part_size = item->part ? strlen(item->part) : 0;
    struct entry *entry =
        memory_allocate(window->allocator, sizeof *entry + key_size + part_size + 2);
    if (!entry)
        return NULL;
    *entry = (struct entry){.item = *item};
    entry->item.key = key_size ? memcpy(entry->text, item->key, key_size + 1) : "";
    entry->item.part =
        part_size ? memcpy(entry->text + key_size + 1, item->part, part_size + 1) : "";
    entry->item.size = SMALLER(item->size, QUERN_REST - item->offset);
    entry->run_end = entry_end(entry);
    return entry;
}

int quern_window_ask(quern_window *window, const quern_item *item) {
    if (!window || !item || (item->source.type && !item->source.type->read) || item->status > 0 ||
        (item->reserved[0] | item->reserved[1]) != 0)
        return QUERN_EINVAL;
    if (window->closed)
        return QUERN_ECLOSED;
    if (window->entry_count >= window->config.item_limit)
        return QUERN_ENOBUFS;
    struct entry *entry = new_entry(window, item);
    if (!entry)
        return QUERN_ENOMEM;

    bool plain = item->source.type && !item->barrier && item->step == 0 && item->size != 0;
    entry->follows = plain && can_join(window, &entry->item);
    if (entry->follows)
        window->open_run->run_end = entry->run_end;
    else
        window->open_run = plain ? entry : NULL;
    *(window->first ? &window->last->next : &window->first) = entry;
    window->last = entry;
    if (!window->unadmitted)
        window->unadmitted = entry;
    window->entry_count++;
    window->stats.items++;
    window->stats.merged += entry->follows;
    /* Only this strand clears the flag. */
    if (!LOAD_RELAXED(&window->posted)) {
        spin_lock(&window->lock);
        wake_and_unlock(window);
    }
    return 0;
}

static bool can_admit(const quern_window *window, const struct entry *entry) {
    if (entry != window->first && (entry->item.barrier || window->first->item.barrier))
        return false;
    /* Slow closes push back too, or open objects would pile up. */
    return !entry->item.source.type || (window->stats.held_requests < window->stats.depth &&
                                        window->closing_count <= window->stats.depth);
}

/* Starts what there is room for. Pieces of earlier items go before the opens of later ones. */
static void advance(quern_window *window) {
    transfers_plan(window);
    while (window->unadmitted && can_admit(window, window->unadmitted)) {
        struct entry *entry = window->unadmitted;
        if (entry == window->open_run)
            window->open_run = NULL;
        struct transfer *transfer = entry->item.source.type ? transfer_start(window, entry) : NULL;
        do {
            entry->transfer = transfer;
            if (entry->item.source.type && !transfer)
                entry->item.status = QUERN_ENOMEM;
            entry = entry->next;
        } while (entry && entry->follows);
        window->unadmitted = entry;
        transfers_plan(window);
    }
}

static bool is_merged(const struct entry *entry) {
    return entry->follows || (entry->next && entry->next->follows);
}

/* The piece that answers for the first entry, or NULL if there is nothing to read. When a merged
 * read fails, each of its entries is read alone, so that the error stays with its own. */
static struct request *piece_for(struct entry *entry) {
    struct transfer *transfer = entry->transfer;
    struct request *piece = transfer ? transfer_first_piece(transfer) : NULL;
    if (!piece || !is_merged(entry))
        return piece;
    uint64_t offset = entry->item.offset, end = SMALLER(entry_end(entry), transfer->end);
    if (end <= offset)
        return NULL;
    if (piece->pending)
        return piece;
    bool own = piece->fetch.offset == offset && transfer->planned == end;
    if (transfer->planned < end || (piece->status < 0 && !own))
        transfer_read_again(piece, offset, (size_t)(end - offset));
    return piece;
}

/* Describes the first entry's next result, if it is ready. */
static bool peek(quern_window *window, quern_result *result) {
    struct entry *entry = window->first;
    const struct transfer *transfer = entry->transfer;
    if (entry == window->unadmitted)
        return false;
    const struct request *piece = piece_for(entry);
    if (piece ? piece->pending : transfer && link_is_listed(&transfer->link))
        return false;
    *result = (quern_result){.status = transfer ? transfer->status : entry->item.status,
                             .last = true,
                             .data = "",
                             .offset = entry->item.offset,
                             .key = entry->item.key,
                             .part = entry->item.part,
                             .tag = entry->item.tag};
    if (!piece) {
        if (transfer && !is_merged(entry))
            result->offset = transfer->planned;
        return true;
    }
    const quern_fetch *fetch = &piece->fetch;
    uint64_t end = SMALLER(entry_end(entry), fetch->offset + fetch->bytes);
    result->status = piece->status;
    result->offset = LARGER(result->offset, fetch->offset);
    if (end > result->offset) {
        result->data = (const char *)fetch->data + (result->offset - fetch->offset);
        result->size = (size_t)(end - result->offset);
    }
    result->last = fetch->bytes < fetch->size || end >= SMALLER(entry_end(entry), transfer->end);
    return true;
}

static void remove_first(quern_window *window) {
    struct entry *entry = window->first;
    struct transfer *transfer = entry->transfer;
    window->first = entry->next;
    window->entry_count--;
    if (!transfer || entry->follows)
        memory_release(window->allocator, entry);
    if (transfer && !(window->first && window->first->follows))
        transfer_drop(transfer);
}

static void let_go(quern_window *window, bool whole_item) {
    if (!window->has_current)
        return;
    window->has_current = false;
    struct transfer *transfer = window->first->transfer;
    if (window->config.adaptive && transfer) {
        struct pace *pace = &window->pace;
        if (transfer->timed)
            pace_average(&pace->consumption_ns, quern_now() - pace->delivered_ns);
        window->stats.depth = pace_next_depth(pace, window->stats.depth, window->config.depth);
    }
    if (whole_item || window->current.last || !transfer) {
        remove_first(window);
        return;
    }
    struct request *piece = transfer_first_piece(transfer);
    if (transfer->stepped)
        transfer_read_again(piece, transfer->planned,
                            (size_t)SMALLER(transfer->end - transfer->planned, piece->granted));
    else
        transfer_free_piece(piece);
}

static void set_waiting(quern_window *window, bool waiting) {
    if (waiting == window->waiting)
        return;
    window->waiting = waiting;
    window->stats.waits += waiting;
    if (waiting)
        window->waiting_since_ns = quern_now();
    else
        window->stats.waited_ns += quern_now() - window->waiting_since_ns;
}

int quern_window_next(quern_window *window, quern_result *result) {
    if (!window || !result)
        return QUERN_EINVAL;
    if (window->closed)
        return QUERN_ECLOSED;
    if (window->taker)
        return QUERN_EBUSY;
    let_go(window, false);
    if (LOAD_RELAXED(&window->finished))
        take_finished(window, false);
    if (!window->first)
        return QUERN_EEOF;
    advance(window);
    window->has_current = peek(window, &window->current);
    set_waiting(window, !window->has_current);
    if (!window->has_current)
        return QUERN_EAGAIN;
    *result = window->current;
    if (result->size != 0)
        transfer_first_piece(window->first->transfer)->unused -= result->size;
    window->stats.used_bytes += result->size;
    if (window->first->transfer && window->first->transfer->timed)
        window->pace.delivered_ns = quern_now();
    return 0;
}

static void stop_taker(quern_op *op, int status, void *context) {
    quern_window *window = context;
    window->taker = NULL;
    set_waiting(window, false);
    quern_op_complete(op, status);
}

/* Returns false if `op` has to wait. */
static bool try_to_take(quern_op *op, quern_window *window, quern_result *result) {
    int status = quern_window_next(window, result);
    if (status == QUERN_EAGAIN) {
        window->taker = op;
        window->taker_result = result;
        return false;
    }
    op->bytes = status == 0 ? result->size : 0;
    quern_op_complete(op, status);
    return true;
}

int quern_window_take(quern_op *op, quern_window *window, quern_result *result, quern_op_fn *done) {
    int status = QUERN_EINVAL;
    if (!window || !result || !quern_op_begin(op, window->strand, "window_take", done, &status))
        return status;
    const quern_executor *fiber_executor = quern_current_executor();
    if (fiber_executor && fiber_executor != window->strand)
        quern_op_complete(op, QUERN_EINVAL);
    else if (!try_to_take(op, window, result))
        quern_op_on_cancel(op, window->strand, stop_taker, window);
    return 0;
}

void quern_window_skip(quern_window *window) {
    if (window && window->has_current) {
        let_go(window, true);
        advance(window);
    }
}

static void drop_all(quern_window *window) {
    window->closed = true;
    window->has_current = false;
    set_waiting(window, false);
    if (window->taker)
        stop_taker(window->taker, QUERN_ECLOSED, window);
    while (window->first)
        remove_first(window);
}

void quern_window_close(quern_window *window, quern_window_fn *on_closed) {
    if (!window || window->released)
        return;
    window->released = true;
    window->on_closed = on_closed;
    drop_all(window);
    spin_lock(&window->lock);
    STORE_RELAXED(&window->closing, true);
    wake_and_unlock(window);
}

/* A window that is closing already may have let its strand go, so it is not woken. */
static bool close_for_shutdown(quern_cleanup *cleanup) {
    quern_window *window = QUERN_CONTAINER_OF(cleanup, quern_window, cleanup);
    spin_lock(&window->lock);
    bool must_wait = !window->sources_closed;
    if (atomic_exchange_explicit(&window->closing, true, memory_order_relaxed))
        spin_unlock(&window->lock);
    else
        wake_and_unlock(window);
    return must_wait;
}

/* Entries and transfers are left only at the end of a simulation. */
static void free_window(quern_cleanup *cleanup) {
    quern_window *window = QUERN_CONTAINER_OF(cleanup, quern_window, cleanup);
    window->abandoned = true;
    while (window->first)
        remove_first(window);
    FOR_EACH_IN_LIST(struct transfer, transfer, &window->dropped, in_dropped)
        transfer_drop(transfer);
    memory_release(window->allocator, window);
}

/* With no request left, no other thread can post the task. A window that only shutdown has closed
 * stays, since that shutdown may time out and leave it to the program. */
static void finish_close(quern_window *window) {
    if (window->stats.held_requests != 0 || window->closing_count != 0)
        return;
    if (!window->released) {
        spin_lock(&window->lock);
        window->sources_closed = true;
        spin_unlock(&window->lock);
        return;
    }
    if (window->on_closed)
        window->on_closed(window, window->config.context);
    quern_executor_release(window->strand);
    quern_cleanup_run(&window->cleanup);
}

static void run(quern_op *op) {
    quern_window *window = QUERN_CONTAINER_OF(op, quern_window, wake_up);
    take_finished(window, true);
    if (LOAD_RELAXED(&window->closing)) {
        drop_all(window);
        finish_close(window);
        return;
    }
    advance(window);
    quern_result unused;
    if (!window->waiting || !peek(window, &unused))
        return;
    set_waiting(window, false);
    quern_op *taker = window->taker;
    window->taker = NULL;
    if (taker)
        try_to_take(taker, window, window->taker_result);
    else if (window->config.on_ready)
        window->config.on_ready(window, window->config.context);
}
