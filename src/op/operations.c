#include "op/operations.h"

#include "op/scope.h"

static void cancel_for_shutdown(void *slot, void *context) {
    (void)context;
    cancel_slot_cancel(slot, QUERN_ECANCELED);
}

/* An operation that waits anywhere but on a handle or as a job always has a cancel slot. */
static void on_phase(struct resource *resource, enum phase phase) {
    if (phase == PHASE_CANCELLING) {
        slab_visit(&resource->scheduler->operations->cancel_slots, cancel_for_shutdown, NULL);
        jobs_cancel_all(resource->scheduler);
    }
}

static void free_operations(struct resource *resource) {
    jobs_destroy(resource->scheduler);
    slab_destroy(&resource->scheduler->operations->cancel_slots);
    slab_destroy(&resource->scheduler->operations->scopes);
}

void operations_init(struct operations *operations, struct scheduler *scheduler) {
    static const struct resource_type type = {.on_phase = on_phase, .free = free_operations};
    scheduler->operations = operations;
    slab_init(&operations->cancel_slots, scheduler->allocator, sizeof(struct cancel_slot), 0);
    slab_init(&operations->scopes, scheduler->allocator, sizeof(quern_scope), 0);
    blocking_queue_init(&operations->blocking, scheduler, SIZE_MAX);
    blocking_queue_init(&operations->lookups, scheduler,
                        LARGER(scheduler->config->blocking_threads / 2, 1));
    jobs_init(scheduler);
    resource_add(&operations->resource, &type, scheduler);
}
