/* Opening, reading and closing one object of a source, within a window's bounds. */
#include "prefetch/window.h"

#include <quern/timer.h>

static const quern_source_type *type_of(const struct transfer *transfer) {
    return transfer->first->item.source.type;
}

/* `request` is zeroed. */
static void request_init(struct request *request, struct transfer *transfer) {
    const quern_item *item = &transfer->first->item;
    quern_fetch *fetch = &request->fetch;
    request->transfer = transfer;
    fetch->source = item->source;
    fetch->key = item->key;
    fetch->part = item->part;
    fetch->strand = transfer->window->strand;
    fetch->pool = transfer->window->pool;
    fetch->object_size = item->source.size;
}

/* Returns whether it is over already. */
static bool request_start(struct request *request, enum request_kind kind, quern_fetch_fn *call) {
    request->kind = kind;
    request->pending = true;
    request->fetch.ticket = (quern_ticket){0};
    request->fetch.data = request->fetch.buffer;
    request->fetch.bytes = 0;
    request->started_ns = request->transfer->timed ? quern_now() : 0;
    int status = call ? call(&request->fetch) : 0;
    if (status == QUERN_FETCH_PENDING)
        return false;
    request->pending = false;
    request->status = status;
    request->finished_ns = request->started_ns;
    return true;
}

static void request_cancel(struct request *request) {
    quern_cancel(request->fetch.ticket);
    if (type_of(request->transfer)->cancel)
        type_of(request->transfer)->cancel(&request->fetch);
}

static void stop_planning(struct transfer *transfer) {
    if (link_is_listed(&transfer->link))
        link_remove(&transfer->link);
}

/* Settles the range, and how it is cut into pieces. */
static void on_opened(struct transfer *transfer) {
    const quern_window *window = transfer->window;
    const struct request *open = &transfer->control;
    size_t step = transfer->first->item.step;
    transfer->status = open->status;
    transfer->opened = open->status == 0;
    transfer->latency_ns = open->finished_ns - open->started_ns;
    transfer->end = SMALLER(transfer->end, open->fetch.object_size);
    if (!transfer->opened || transfer->end <= transfer->planned) {
        transfer->end = transfer->planned;
        stop_planning(transfer);
        return;
    }
    bool fits = transfer->end - transfer->planned <= window->config.byte_limit;
    /* Reading ahead of an unknown end would keep the items behind from being read at all. */
    transfer->stepped = step != 0 || transfer->end == QUERN_REST;
    transfer->piece_size = step != 0 ? SMALLER(step, window->config.byte_limit)
                           : fits    ? window->config.byte_limit
                                     : window->piece_size;
    /* Without a limit every range fits, but one whose end is unknown cannot come whole. */
    if (transfer->end == QUERN_REST && transfer->piece_size == SIZE_MAX)
        transfer->piece_size = window->piece_size;
}

static void on_read(struct request *piece) {
    struct transfer *transfer = piece->transfer;
    quern_window *window = transfer->window;
    piece->fetch.bytes = piece->status == 0 ? SMALLER(piece->fetch.bytes, piece->fetch.size) : 0;
    piece->unused = piece->fetch.bytes;
    window->stats.prefetched_bytes += piece->fetch.bytes;
    if (transfer->timed && !transfer->dropped)
        pace_average(&window->pace.latency_ns,
                     transfer->latency_ns + (piece->finished_ns - piece->started_ns));
    transfer->latency_ns = 0;
}

struct transfer *transfer_start(quern_window *window, struct entry *first) {
    struct transfer *transfer = memory_zeroed(window->allocator, sizeof *transfer);
    if (!transfer)
        return NULL;
    transfer->window = window;
    transfer->first = first;
    transfer->planned = first->item.offset;
    transfer->end = first->run_end;
    transfer->timed = window->config.adaptive && pace_wants_sample(&window->pace);
    list_init(&transfer->pieces);
    list_append(&window->unplanned, &transfer->link);
    window->stats.held_requests++;
    request_init(&transfer->control, transfer);
    transfer->control.fetch.wants_size =
        first->item.step == 0 && transfer->end - transfer->planned > window->piece_size;
    if (request_start(&transfer->control, REQUEST_OPEN, type_of(transfer)->open))
        on_opened(transfer);
    return transfer;
}

void transfer_read_again(struct request *piece, uint64_t offset, size_t size) {
    struct transfer *transfer = piece->transfer;
    transfer->window->stats.reads++;
    transfer->planned = offset + size;
    piece->fetch.offset = offset;
    piece->fetch.size = size;
    if (request_start(piece, REQUEST_READ, type_of(transfer)->read))
        on_read(piece);
}

static struct request *new_piece(struct transfer *transfer, size_t size) {
    quern_window *window = transfer->window;
    struct request *piece = memory_zeroed(window->allocator, sizeof *piece);
    if (!piece)
        return NULL;
    request_init(piece, transfer);
    if (!type_of(transfer)->lends) {
        piece->fetch.buffer = memory_allocate(window->allocator, size);
        if (!piece->fetch.buffer) {
            memory_release(window->allocator, piece);
            return NULL;
        }
    }
    piece->fetch.object = transfer->control.fetch.object;
    piece->fetch.object_size = transfer->control.fetch.object_size;
    piece->granted = size;
    list_append(&transfer->pieces, &piece->link);
    window->stats.held_bytes += size;
    window->stats.held_requests += transfer->piece_count++ != 0;
    return piece;
}

void transfer_free_piece(struct request *piece) {
    quern_window *window = piece->transfer->window;
    window->stats.wasted_bytes += piece->unused;
    window->stats.held_bytes -= piece->granted;
    window->stats.held_requests -= --piece->transfer->piece_count != 0;
    link_remove(&piece->link);
    memory_release(window->allocator, piece->fetch.buffer);
    memory_release(window->allocator, piece);
}

void transfers_plan(quern_window *window) {
    const quern_window_stats *stats = &window->stats;
    while (!list_is_empty(&window->unplanned)) {
        struct transfer *transfer =
            QUERN_CONTAINER_OF(window->unplanned.next, struct transfer, link);
        size_t size = (size_t)SMALLER(transfer->end - transfer->planned, transfer->piece_size);
        if (!transfer->opened || size > window->config.byte_limit - stats->held_bytes ||
            (transfer->piece_count != 0 && stats->held_requests >= stats->depth))
            return;
        struct request *piece = new_piece(transfer, size);
        if (piece)
            transfer_read_again(piece, transfer->planned, size);
        else
            transfer->status = QUERN_ENOMEM;
        if (!piece || transfer->stepped || transfer->planned == transfer->end)
            link_remove(&transfer->link);
    }
}

static void transfer_free(struct transfer *transfer) {
    link_remove(&transfer->in_dropped);
    memory_release(transfer->window->allocator, transfer->first);
    memory_release(transfer->window->allocator, transfer);
}

static void close_if_idle(struct transfer *transfer) {
    if (transfer->control.pending || transfer->piece_count != 0)
        return;
    bool closes = transfer->opened && !transfer->window->abandoned;
    quern_fetch_fn *close = closes ? type_of(transfer)->close : NULL;
    transfer->window->stats.held_requests--;
    if (!close || request_start(&transfer->control, REQUEST_CLOSE, close))
        transfer_free(transfer);
    else
        transfer->window->closing_count++;
}

void transfer_drop(struct transfer *transfer) {
    bool abandoned = transfer->window->abandoned;
    if (!transfer->dropped)
        list_append(&transfer->window->dropped, &transfer->in_dropped);
    transfer->dropped = true;
    transfer->control.pending &= !abandoned;
    stop_planning(transfer);
    if (transfer->control.pending)
        request_cancel(&transfer->control);
    FOR_EACH_IN_LIST(struct request, piece, &transfer->pieces, link) {
        if (piece->pending && !abandoned)
            request_cancel(piece);
        else
            transfer_free_piece(piece);
    }
    close_if_idle(transfer);
}

void request_conclude(struct request *request) {
    struct transfer *transfer = request->transfer;
    request->pending = false;
    if (request->kind == REQUEST_CLOSE) {
        transfer->window->closing_count--;
        transfer_free(transfer);
        return;
    }
    if (request->kind == REQUEST_OPEN)
        on_opened(transfer);
    else
        on_read(request);
    if (!transfer->dropped)
        return;
    if (request->kind == REQUEST_READ)
        transfer_free_piece(request);
    close_if_idle(transfer);
}
