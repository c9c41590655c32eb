#include "mock.h"

/* Kept in a fetch's scratch. */
struct call {
    quern_task task;
    enum call_kind {
        OPEN,
        READ,
        CLOSE
    } kind;
};

static struct call *call_of(quern_fetch *fetch) {
    return (struct call *)fetch->scratch;
}

static int perform(quern_fetch *fetch) {
    struct rig *rig = fetch->source.context;
    enum call_kind kind = call_of(fetch)->kind;
    if (kind == CLOSE) {
        rig->open_objects--;
        return 0;
    }
    rig->busy_requests--;
    if (kind == OPEN) {
        struct object *object = fetch->object = &rig->objects[fetch->key[0] - 'a'];
        fetch->object_size = object->hides_size ? QUERN_REST : object->size;
        rig->open_objects += object->open_status == 0;
        return object->open_status;
    }
    const struct object *object = fetch->object;
    rig->busy_bytes -= fetch->size;
    uint64_t left = object->size > fetch->offset ? object->size - fetch->offset : 0;
    size_t size = left < fetch->size ? (size_t)left : fetch->size;
    if (object->bad_byte >= fetch->offset && object->bad_byte - fetch->offset < size)
        return QUERN_EIO;
    memcpy(fetch->buffer, pattern_at((fetch->key[0] - 'a') * OBJECT_SPACING + fetch->offset), size);
    fetch->bytes = size;
    rig->bytes_read += size;
    return 0;
}

static void perform_in_task(quern_task *task) {
    quern_fetch *fetch = QUERN_CONTAINER_OF(task, quern_fetch, scratch);
    quern_fetch_done(fetch, perform(fetch));
}

static int begin(quern_fetch *fetch, enum call_kind kind) {
    struct rig *rig = fetch->source.context;
    call_of(fetch)->kind = kind;
    rig->busy_requests += kind != CLOSE;
    size_t choice = random_below(&rig->random, 8);
    if (rig->timing == AT_ONCE || (rig->timing == MIXED && choice == 0))
        return perform(fetch);
    if (rig->timing == MIXED && choice == 1)
        quern_fetch_done(fetch, perform(fetch));
    else if (rig->timing == ON_THREADS)
        quern_post(&call_of(fetch)->task,
                   choice < 2 ? quern_blocking_pool(quern_executor_runtime(fetch->pool))
                              : fetch->pool,
                   perform_in_task);
    else if (rig->pending_count < COUNT_OF(rig->pending))
        rig->pending[rig->pending_count++] = fetch;
    else
        abort();
    return QUERN_FETCH_PENDING;
}

static int open_object(quern_fetch *fetch) {
    ((struct rig *)fetch->source.context)->opens++;
    return begin(fetch, OPEN);
}

static int read_object(quern_fetch *fetch) {
    struct rig *rig = fetch->source.context;
    rig->reads++;
    rig->busy_bytes += fetch->size;
    return begin(fetch, READ);
}

static int close_object(quern_fetch *fetch) {
    return begin(fetch, CLOSE);
}

static void note_cancel(quern_fetch *fetch) {
    ((struct rig *)fetch->source.context)->cancels++;
}

struct rig *new_rig(enum timing timing) {
    static const quern_source_type type = {
        .open = open_object, .read = read_object, .close = close_object, .cancel = note_cancel};
    struct rig *rig = NEW(struct rig);
    rig->timing = timing;
    rig->random = random_seed(1);
    rig->source = (quern_byte_source){&type, rig, QUERN_REST};
    for (size_t i = 0; i < OBJECT_COUNT; i++)
        rig->objects[i] = (struct object){.size = 1000, .bad_byte = NO_BAD_BYTE};
    return rig;
}

static void count_ready(quern_window *window, void *context) {
    (void)window;
    ((struct rig *)context)->ready_calls++;
}

struct rig *open_rig(struct rig *rig, quern_window_config config) {
    if (!rig->port && rig->timing != ON_THREADS)
        rig->port = new_port();
    config.on_ready = config.on_ready ? config.on_ready : count_ready;
    config.context = rig;
    rig->closed = (struct counter){0};
    rig->bytes_read = 0;
    assert_ok(
        quern_window_create(rig->timing == ON_THREADS ? pool() : quern_port_executor(rig->port),
                            &config, &rig->window));
    return rig;
}

void on_rig_closed(quern_window *window, void *context) {
    struct rig *rig = context;
    quern_window_get_stats(window, &rig->final);
    counter_add(&rig->closed);
}

void check_closed(struct rig *rig) {
    assert_int_equal(counter_value(&rig->closed), 1);
    assert_int_equal(rig->open_objects + rig->busy_requests, 0);
    assert_int_equal(rig->final.held_bytes + rig->final.held_requests, 0);
    assert_int_equal(rig->final.prefetched_bytes, rig->final.used_bytes + rig->final.wasted_bytes);
}

void close_rig(struct rig *rig) {
    quern_window_close(rig->window, on_rig_closed);
    assert_int_equal(counter_value(&rig->closed), 0);
    finish_all(rig);
    check_closed(rig);
}

quern_item item_of(struct rig *rig, const char *key, uint64_t offset, uint64_t size) {
    return (quern_item){.source = rig->source, .key = key, .offset = offset, .size = size};
}

void ask(struct rig *rig, const char *key, uint64_t offset, uint64_t size) {
    quern_item item = item_of(rig, key, offset, size);
    assert_ok(quern_window_ask(rig->window, &item));
}

void run_strand(struct rig *rig) {
    quern_packet packet;
    while (quern_port_wait(rig->port, &packet, 1, 0) == 0) {
    }
}

void finish_one(struct rig *rig, size_t index) {
    assert_true(index < rig->pending_count);
    quern_fetch *fetch = rig->pending[index];
    memmove(rig->pending + index, rig->pending + index + 1,
            (--rig->pending_count - index) * sizeof *rig->pending);
    quern_fetch_done(fetch, perform(fetch));
}

void finish_all(struct rig *rig) {
    for (run_strand(rig); rig->pending_count != 0; run_strand(rig))
        finish_one(rig, rig->pending_count - 1);
}

quern_window_stats stats_of(struct rig *rig) {
    quern_window_stats stats;
    quern_window_get_stats(rig->window, &stats);
    return stats;
}

bool holds_its_bytes(const quern_result *result) {
    return result->size == 0 ||
           is_pattern(result->data, result->size,
                      (result->key[0] - 'a') * OBJECT_SPACING + result->offset);
}
