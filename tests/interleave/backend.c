/* Two backends in memory, with one stream. On "readiness" a receive that must wait is refused, and
 * an event follows; on "completion" it pends, and a cancel races with the data. */
#include "stream/backend.h"

#include "scenarios.h"

#include <stdlib.h>
#include <string.h>

enum {
    MOST_EVENTS = 32,
    MOST_BLOCKS = 256
};

static const struct backend_type readiness_backend, completion_backend;
const struct backend_type *const backend_types[] = {&readiness_backend, &completion_backend, NULL};

static struct world {
    const struct backend_type *type;
    struct event events[MOST_EVENTS];
    size_t event_count;
    int rung, fed, taken;
    int thread_to_suspend, resumed;
    bool is_suspended;
    struct endpoint *stream;
    struct request_name pending;
    char *pending_data;
    /* Freed blocks are spoiled and kept, so that a late use shows. */
    struct block {
        void *memory;
        size_t size;
        bool freed;
    } blocks[MOST_BLOCKS];
    size_t block_count;
} world;

static void raise_event(struct event event) {
    REQUIRE(world.event_count < MOST_EVENTS);
    world.events[world.event_count++] = event;
    world.rung = 1;
}

static struct outcome take_byte(char *data) {
    *data = (char)world.taken++;
    return (struct outcome){.bytes = 1};
}

static void finish_pending(struct outcome outcome) {
    raise_event((struct event){EVENT_FINISHED, world.pending, outcome});
    world.pending_data = NULL;
}

void stream_feed(void) {
    explorer_switch();
    world.fed++;
    if (world.pending_data)
        finish_pending(take_byte(world.pending_data));
    else if (world.stream && world.type == &readiness_backend)
        raise_event((struct event){.flags = EVENT_READABLE, .name.endpoint = world.stream});
}

int stream_taken(void) {
    return world.taken;
}

static void submit(struct backend *backend, struct request *requests, size_t count, uint32_t slot) {
    (void)slot;
    explorer_switch();
    REQUIRE(count == 1 && requests->name.verb == VERB_RECEIVE);
    REQUIRE(world.stream && !world.pending_data);
    if (world.taken < world.fed) {
        requests->outcome = take_byte(requests->slices->data);
    } else if (backend->type == &readiness_backend) {
        requests->outcome.status = QUERN_EAGAIN;
    } else {
        requests->outcome.status = STATUS_PENDING;
        world.pending = requests->name;
        world.pending_data = requests->slices->data;
    }
    explorer_switch();
}

static void cancel(struct backend *backend, struct endpoint *endpoint, enum direction direction) {
    (void)backend;
    explorer_switch();
    REQUIRE(endpoint == world.stream && direction == DIRECTION_IN);
    if (world.pending_data)
        finish_pending((struct outcome){.status = QUERN_ECANCELED});
}

void suspend_in_backend(int thread) {
    world.thread_to_suspend = thread;
    world.resumed = thread == NO_THREAD;
}

bool is_suspended_in_backend(void) {
    return world.is_suspended;
}

static size_t poll_events(struct backend *backend, uint32_t queue, uint64_t deadline_ns,
                          struct event *events, size_t capacity) {
    (void)queue;
    (void)backend;
    if (deadline_ns != 0 && explorer_self() == world.thread_to_suspend) {
        world.is_suspended = true;
        await(&world.resumed, 1);
    }
    await_until(&world.rung, deadline_ns != 0, deadline_ns);
    size_t count = world.event_count;
    REQUIRE(count <= capacity);
    memcpy(events, world.events, count * sizeof *events);
    world.event_count = 0;
    world.rung = 0;
    explorer_switch();
    return count;
}

static void wake(struct backend *backend) {
    (void)backend;
    explorer_switch();
    world.rung = 1;
}

static int attach(struct backend *backend, struct endpoint *endpoint) {
    (void)backend;
    world.stream = endpoint;
    return 0;
}

static void detach(struct backend *backend, struct endpoint *endpoint) {
    (void)backend;
    REQUIRE(endpoint == world.stream && !world.pending_data);
    world.stream = NULL;
}

static int adopt_socket(struct endpoint *endpoint) {
    endpoint->kind = ENDPOINT_STREAM;
    return 0;
}

static int close_endpoint(struct backend *backend, const struct endpoint *endpoint, bool reset) {
    (void)backend, (void)endpoint, (void)reset;
    explorer_switch();
    return 0;
}

static int open_backend(struct backend *backend, const quern_config *config, const char **step) {
    (void)backend, (void)config, (void)step;
    return 0;
}

static void close_backend(struct backend *backend) {
    (void)backend;
    REQUIRE(!world.stream);
}

static const struct system_calls calls = {.adopt_socket = adopt_socket, .close = close_endpoint};

#define SHARED_FIELDS                                                                              \
    .size = sizeof(struct backend), .calls = &calls, .open = open_backend, .close = close_backend, \
    .attach = attach, .detach = detach, .submit = submit, .poll = poll_events, .wake = wake

static const struct backend_type readiness_backend = {
    .name = "readiness", .edge_triggered = true, SHARED_FIELDS};
static const struct backend_type completion_backend = {
    .name = "completion", .cancel = cancel, SHARED_FIELDS};

static void *allocate(void *context, size_t size) {
    (void)context;
    REQUIRE(world.block_count < MOST_BLOCKS);
    void *memory = malloc(size);
    world.blocks[world.block_count++] = (struct block){memory, size, false};
    return memory;
}

static void release(void *context, void *memory) {
    (void)context;
    struct block *block = world.blocks;
    while (block->memory != memory)
        REQUIRE(++block < world.blocks + world.block_count);
    REQUIRE(!block->freed);
    block->freed = true;
    memset(memory, 0xDD, block->size);
}

quern_runtime *begin_runtime(int workers) {
    world = (struct world){.type = backend_types[choose(2)], .thread_to_suspend = NO_THREAD};
    quern_config config = {.backend = world.type->name,
                           .workers = (uint32_t)workers,
                           .stand_ins = 4,
                           .thread_linger_ns = 3 * QUERN_MILLISECOND,
                           .allocator = {allocate, release, NULL}};
    quern_runtime *runtime;
    REQUIRE(quern_runtime_create(&config, &runtime) == QUERN_OK);
    return runtime;
}

void end_runtime(quern_runtime *runtime) {
    hold_deadlines(false);
    REQUIRE(quern_runtime_destroy(runtime) == QUERN_OK);
    for (size_t i = 0; i < world.block_count; i++) {
        REQUIRE(world.blocks[i].freed);
        free(world.blocks[i].memory);
    }
}

quern_handle *open_stream(quern_executor *executor) {
    quern_handle *stream;
    REQUIRE(quern_socket_adopt(executor, 1, &stream) == QUERN_OK);
    return stream;
}
