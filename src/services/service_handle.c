#include "services/service_handle.h"

#include "base/process_state.h"

static void release(uv_handle_t *handle) {
    struct resident *resident = handle->data;
    resource_release(&resident->waiting.resource);
}

void resident_close_handle(struct resident *resident) {
    resource_retain(&resident->waiting.resource);
    resident->handle->data = resident;
    uv_close(resident->handle, release);
}

static void retire(struct resident *resident) {
    link_remove(&resident->link);
    if (resident->type->stop)
        resident->type->stop(resident);
    if (!uv_is_closing(resident->handle))
        resident_close_handle(resident);
    resource_release(&resident->waiting.resource);
}

struct start {
    struct resident *resident;
    const void *arguments;
    int status;
};

static void start_handle(void *argument, uv_loop_t *loop) {
    struct start *start = argument;
    struct resident *resident = start->resident;
    list_append(&resident_service(resident)->handles, &resident->link);
    process_state_fill_standard_descriptors();
    start->status = resident->type->start(resident, loop, start->arguments);
    /* A handle whose own initialisation failed has no loop, and must not be closed. */
    if (start->status < 0 && resident->handle->loop) {
        retire(resident);
    } else if (start->status < 0) {
        link_remove(&resident->link);
        resource_release(&resident->waiting.resource);
    }
}

static void follow_phase(void *argument, uv_loop_t *loop) {
    (void)loop;
    struct resident *resident = argument;
    if (!link_is_listed(&resident->link))
        return;
    if (scheduler_phase(resident->waiting.resource.scheduler) == PHASE_STOPPED)
        retire(resident);
    else
        resident->type->cancel(resident);
}

static void on_phase(struct resource *resource, enum phase phase) {
    struct resident *resident = QUERN_CONTAINER_OF(resource, struct resident, waiting.resource);
    if (phase == PHASE_STOPPED || (phase == PHASE_CANCELLING && resident->type->cancel))
        service_call(resident_service(resident), follow_phase, resident);
}

int resident_start(quern_runtime *runtime, struct resident *resident,
                   const struct resident_type *type, void *handle, const void *arguments) {
    static const struct resource_type resource_type = {.on_phase = on_phase,
                                                       .free = wait_list_free};
    resident->waiting.resource.scheduler = scheduler_of(runtime);
    resident->type = type;
    resident->handle = handle;
    struct service *service = resident_service(resident);
    struct start start = {resident, arguments,
                          current_simulator ? QUERN_ENOTSUP : service_start(service)};
    if (start.status < 0) {
        wait_list_free(&resident->waiting.resource);
        return start.status;
    }
    resource_add(&resident->waiting.resource, &resource_type, scheduler_of(runtime));
    service_call(service, start_handle, &start);
    return start.status;
}

static bool take(void *context, quern_op *op) {
    struct resident *resident = context;
    return resident->type->take(resident, op);
}

void resident_serve_and_unlock(struct resident *resident) {
    wait_list_serve(&resident->waiting, take, resident);
}

int resident_wait(struct resident *resident, quern_op *op, void *result, quern_executor *executor,
                  quern_op_fn *done) {
    int status = wait_list_prepare(resident ? &resident->waiting : NULL, op, executor, done);
    if (status < 0)
        return status;
    op_state(op)->data = result;
    if (wait_list_admit(&resident->waiting, op)) {
        wait_list_append(&resident->waiting, op);
        resident_serve_and_unlock(resident);
    }
    return 0;
}

void resident_stop_lingering(struct resident *resident) {
    resident->lingers = false;
    if (resident->destroyed)
        retire(resident);
}

static void give_up(void *argument, uv_loop_t *loop) {
    (void)loop;
    struct resident *resident = argument;
    spin_lock(&resident->waiting.lock);
    wait_list_finish_all(&resident->waiting, QUERN_ECLOSED);
    resident->destroyed = true;
    if (!resident->lingers)
        retire(resident);
}

void resident_destroy(struct resident *resident) {
    if (resident && wait_list_check(&resident->waiting) == 0)
        service_call(resident_service(resident), give_up, resident);
}
