/* The contents of simulated files, and what power loss leaves of them. */
#include "sim/disk.h"

#include <stdlib.h>

enum {
    SECTOR_BYTES = 512
};

struct sim_file {
    struct machine *machine;
    struct node *node;
    unsigned flags;
    unsigned lock;
};

static struct sim_file *file_of(const struct endpoint *endpoint) {
    return (struct sim_file *)endpoint->native;
}

uint64_t sim_file_id(const struct endpoint *endpoint) {
    return file_of(endpoint)->node->id;
}

/* New bytes are zeros. */
static void resize(struct contents *contents, size_t size) {
    if (size > contents->capacity) {
        contents->capacity = size + size / 2;
        contents->bytes = sim_resize(contents->bytes, contents->capacity);
    }
    if (size > contents->size)
        memset(contents->bytes + contents->size, 0, size - contents->size);
    contents->size = size;
}

static void mark_dirty(struct node *node, size_t start, size_t end) {
    bool was_clean = node->dirty_end == 0;
    node->dirty_start = was_clean ? start : SMALLER(node->dirty_start, start);
    node->dirty_end = LARGER(node->dirty_end, end);
    node->modified_ns = sim_current()->now_ns;
}

static void set_size(struct node *node, size_t size) {
    size_t before = node->current.size;
    if (size == before)
        return;
    node->disk->used = node->disk->used - before + size;
    resize(&node->current, size);
    mark_dirty(node, SMALLER(before, size), LARGER(before, size));
}

static uint64_t largest_size(const struct node *node) {
    uint64_t capacity = SMALLER(sim_faults()->disk_bytes, SIZE_MAX / 2);
    return node->current.size + (capacity - SMALLER(capacity, node->disk->used));
}

static void make_durable(struct node *node) {
    size_t end = SMALLER(node->dirty_end, node->current.size);
    resize(&node->synced, node->current.size);
    if (node->dirty_start < end)
        memcpy(node->synced.bytes + node->dirty_start, node->current.bytes + node->dirty_start,
               end - node->dirty_start);
    node->dirty_start = node->dirty_end = 0;
}

/* The size is the old one, the new one or any between. Each sector is old, new, or new up to some
 * byte; where there was nothing, old means zeros. */
void sim_node_lose_power(struct node *node) {
    node->sharers = 0;
    node->locked = false;
    if (node->dirty_end == 0)
        return;
    size_t written = node->current.size, least = SMALLER(written, node->synced.size);
    size_t sizes[] = {written, node->synced.size,
                      least + (size_t)sim_below(LARGER(written, node->synced.size) - least + 1)};
    size_t size = sizes[sim_below(COUNT_OF(sizes))];
    set_size(node, size);
    resize(&node->synced, size);
    size_t dirty_end = SMALLER(node->dirty_end, size);
    for (size_t start = node->dirty_start, end; start < dirty_end; start = end) {
        end = SMALLER(dirty_end, (start / SECTOR_BYTES + 1) * SECTOR_BYTES);
        size_t reached[] = {start, end, end, start + (size_t)sim_below(end - start)};
        size_t old = reached[sim_below(COUNT_OF(reached))];
        old = LARGER(start, SMALLER(old, written));
        memcpy(node->current.bytes + old, node->synced.bytes + old, end - old);
    }
    make_durable(node);
    sim_note("size after power loss", node->id, (int64_t)size);
}

static int check(const struct sim_file *file, unsigned access) {
    if ((file->flags & access) != access)
        return QUERN_EBADF;
    return file->machine->dead || sim_chance(sim_faults()->disk_errors) ? QUERN_EIO : 0;
}

/* A direct transfer that stops inside a block would be taken for the end of the file. */
static size_t shorten(const struct sim_file *file, size_t size) {
    return file->flags & QUERN_OPEN_DIRECT ? size : sim_shorten(size);
}

int sim_file_read(const struct endpoint *endpoint, const quern_slice *slices, size_t size,
                  uint64_t offset, size_t *bytes) {
    const struct sim_file *file = file_of(endpoint);
    const struct contents *contents = &file->node->current;
    int status = check(file, QUERN_OPEN_READ);
    *bytes = 0;
    if (status == 0 && offset < contents->size) {
        *bytes = shorten(file, SMALLER(size, contents->size - (size_t)offset));
        sim_scatter(slices, contents->bytes + offset, *bytes);
    }
    return status;
}

static int write_some(struct sim_file *file, struct request *request) {
    struct node *node = file->node;
    int status = check(file, QUERN_OPEN_WRITE);
    if (request->name.verb == VERB_APPEND)
        request->offset = node->current.size;
    if (status < 0 || request->size == 0)
        return status;
    if (request->offset >= largest_size(node))
        return QUERN_ENOSPC;
    size_t start = (size_t)request->offset;
    size_t size = shorten(file, (size_t)SMALLER(request->size, largest_size(node) - start));
    set_size(node, LARGER(node->current.size, start + size));
    slices_join(node->current.bytes + start, size, request->slices, request->slice_count);
    mark_dirty(node, start, start + size);
    request->outcome.bytes = size;
    return 0;
}

int sim_file_call(struct request *request) {
    struct sim_file *file = file_of(request->name.endpoint);
    if (request->name.verb == VERB_READ)
        return sim_file_read(request->name.endpoint, request->slices, request->size,
                             request->offset, &request->outcome.bytes);
    if (request->name.verb == VERB_WRITE || request->name.verb == VERB_APPEND)
        return write_some(file, request);
    int status = check(file, 0);
    if (status == 0)
        make_durable(file->node);
    return status;
}

int sim_file_open(struct backend *backend, const char *path, unsigned flags,
                  struct endpoint *endpoint) {
    struct node *node;
    int status = sim_node_open(machine_of(backend), path, flags, &node);
    sim_note("open", status < 0 ? 0 : node->id, status);
    if (status < 0)
        return status;
    if (flags & QUERN_OPEN_TRUNCATE)
        set_size(node, 0);
    struct sim_file *file = sim_zeroed(sizeof *file);
    *file = (struct sim_file){machine_of(backend), node, flags, QUERN_LOCK_RELEASE};
    endpoint->native = (quern_native)file;
    return 0;
}

static int lock(struct sim_file *file, unsigned mode) {
    struct node *node = file->node;
    node->sharers -= file->lock == QUERN_LOCK_SHARED;
    node->locked &= file->lock != QUERN_LOCK_EXCLUSIVE;
    file->lock = QUERN_LOCK_RELEASE;
    if (mode == QUERN_LOCK_RELEASE)
        return 0;
    if (node->locked || (mode == QUERN_LOCK_EXCLUSIVE && node->sharers != 0))
        return QUERN_EBUSY;
    file->lock = mode;
    node->sharers += mode == QUERN_LOCK_SHARED;
    node->locked = mode == QUERN_LOCK_EXCLUSIVE;
    return 0;
}

static int change_size(struct sim_file *file, uint64_t size) {
    if (!(file->flags & QUERN_OPEN_WRITE))
        return QUERN_EBADF;
    if (size > largest_size(file->node))
        return QUERN_ENOSPC;
    set_size(file->node, (size_t)size);
    return 0;
}

int sim_file_control(const struct endpoint *endpoint, const struct file_control *control) {
    struct sim_file *file = file_of(endpoint);
    sim_note("control", file->node->id, control->action);
    if (file->machine->dead)
        return QUERN_EIO;
    switch (control->action) {
    case ACTION_STAT:
        sim_node_describe(file->node, control->result);
        return 0;
    case ACTION_TRUNCATE:
        return change_size(file, control->size);
    case ACTION_PREALLOCATE:
        return change_size(file, LARGER(control->size, file->node->current.size));
    case ACTION_LOCK:
        return lock(file, control->mode);
    case ACTION_ADVISE:
        return 0;
    default:
        return QUERN_ENOTSUP;
    }
}

quern_native sim_file_copy(const struct endpoint *endpoint) {
    const struct sim_file *file = file_of(endpoint);
    struct sim_file *copy = sim_zeroed(sizeof *copy);
    *copy = (struct sim_file){NULL, file->node, file->flags, QUERN_LOCK_RELEASE};
    file->node->references++;
    return (quern_native)copy;
}

void sim_file_give(const struct endpoint *endpoint, struct machine *machine) {
    file_of(endpoint)->machine = machine;
}

void sim_file_close(const struct endpoint *endpoint) {
    struct sim_file *file = file_of(endpoint);
    /* Power loss has released it already. */
    if (file->machine && !file->machine->dead)
        lock(file, QUERN_LOCK_RELEASE);
    sim_node_release(file->node);
    free(file);
}
