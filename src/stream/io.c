#include "stream/io.h"

#include "stream/blocking_request.h"
#include "stream/buffer.h"
#include "stream/file.h"
#include "stream/handle.h"
#include "stream/io_executor.h"
#include "stream/pump.h"
#include "stream/splice.h"

static struct io *io_of_driver(struct driver *driver) {
    return QUERN_CONTAINER_OF(driver, struct io, driver);
}

void io_dispatch(const struct event *event) {
    if (LIKELY(!(event->flags & EVENT_FINISHED)))
        pump_on_ready(handle_of(event->name.endpoint), event->flags);
    else if (event->name.endpoint->kind == ENDPOINT_FILE)
        file_on_finished(event->name.cookie, &event->outcome);
    else
        pump_on_finished(&event->name, &event->outcome);
}

static void dispatch_events(struct io *io, const struct event *events, size_t count) {
    struct io_batch batch;
    io_batch_begin(&batch, io);
    /* With many connections every handle is cold, so the misses are made to overlap. */
    for (size_t i = 0; i < count; i++)
        handle_prefetch(handle_of(events[i].name.endpoint));
    for (size_t i = 0; i < count; i++)
        io_dispatch(&events[i]);
    io_batch_end(&batch);
}

static void poll_queue(struct driver *driver, uint32_t queue) {
    struct event events[EVENTS_A_POLL];
    struct io *io = io_of_driver(driver);
    dispatch_events(io, events,
                    io->backend->type->poll(io->backend, queue, 0, events, EVENTS_A_POLL));
}

static size_t wait_for_events(struct driver *driver, uint64_t deadline_ns) {
    struct io *io = io_of_driver(driver);
    return io->backend->type->poll(io->backend, 0, deadline_ns, io->events, EVENTS_A_POLL);
}

static void dispatch(struct driver *driver, size_t count) {
    dispatch_events(io_of_driver(driver), io_of_driver(driver)->events, count);
}

static void wake(struct driver *driver) {
    struct backend *backend = io_of_driver(driver)->backend;
    backend->type->wake(backend);
}

static void do_io_work(struct driver *driver, void **items, size_t count, uint32_t slot) {
    struct io_batch batch;
    io_batch_begin(&batch, io_of_driver(driver));
    pump_sides(batch.io, items, count, slot);
    io_batch_end(&batch);
}

static void cancel_for_shutdown(void *object, void *context) {
    (void)context;
    quern_handle *handle = object;
    if (handle_lock_if_live(handle)) {
        if (handle->endpoint.kind == ENDPOINT_LISTENER ||
            scheduler_is_cancelling(&handle_io(handle)->scheduler))
            handle_cancel_all(handle, QUERN_ECANCELED);
        handle_advance_and_unlock(handle);
    }
}

static void on_phase(struct resource *resource, enum phase phase) {
    struct io *io = QUERN_CONTAINER_OF(resource, struct io, resource);
    if (phase == PHASE_CANCELLING)
        STORE_RELAXED(&io->backend->is_cancelling, true);
    if (phase != PHASE_STOPPED)
        slab_visit(&io->handles, cancel_for_shutdown, NULL);
}

int io_init(struct io *io, const quern_config *config, struct backend *backend) {
    static const struct resource_type type = {.on_phase = on_phase};
    io->driver = (struct driver){
        LARGER(backend->queue_count, 1), poll_queue, wait_for_events, dispatch, wake, do_io_work};
    io->executor = (quern_executor){&io_executor_type, &io->scheduler};
    io->backend = backend;
    io->calls = backend->type->calls;
    slab_init(&io->handles, &config->allocator, sizeof(quern_handle), 0);
    slab_init(&io->extras, &config->allocator, sizeof(struct extras), 0);
    slab_init(&io->files, &config->allocator, file_state_size, 0);
    slab_init(&io->blocking_requests, &config->allocator, sizeof(struct blocking_request), 0);
    buffer_pool_init(&io->buffers, config);
    int status = scheduler_init(&io->scheduler, config, &io->driver);
    if (status == 0)
        resource_add(&io->resource, &type, &io->scheduler);
    return status;
}

void io_destroy(struct io *io) {
    splice_close_idle_pipes(io);
    backend_destroy(io->backend);
    slab_destroy(&io->buffers.slab);
    slab_destroy(&io->blocking_requests);
    slab_destroy(&io->files);
    slab_destroy(&io->extras);
    slab_destroy(&io->handles);
    scheduler_destroy(&io->scheduler);
}
