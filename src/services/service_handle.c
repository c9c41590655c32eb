#include "services/service_handle.h"

#include "base/process_state.h"

static void release(uv_handle_t *handle) {
    struct service_handle *base = handle->data;
    resource_release(&base->waiting.resource);
}

void service_handle_close_handle(struct service_handle *base, uv_handle_t *handle) {
    resource_retain(&base->waiting.resource);
    handle->data = base;
    uv_close(handle, release);
}

static void retire(struct service_handle *base) {
    assert(base->is_running);
    base->is_running = false;
    if (base->type->stop)
        base->type->stop(base);
    if (!uv_is_closing(base->handle))
        service_handle_close_handle(base, base->handle);
    resource_release(&base->waiting.resource);
}

struct start {
    struct service_handle *base;
    const void *arguments;
    int status;
};

static void start_handle(void *argument, uv_loop_t *loop) {
    struct start *start = argument;
    struct service_handle *base = start->base;
    process_state_fill_standard_descriptors();
    start->status = base->type->start(base, loop, start->arguments);
    /* A handle whose own initialisation failed has no loop, and must not be closed. */
    base->is_running = start->status == 0 || base->handle->loop;
    if (!base->is_running)
        resource_release(&base->waiting.resource);
    else if (start->status < 0)
        retire(base);
}

static void follow_phase(void *argument, uv_loop_t *loop) {
    (void)loop;
    struct service_handle *base = argument;
    if (!base->is_running)
        return;
    if (scheduler_phase(base->waiting.resource.scheduler) == PHASE_STOPPED)
        retire(base);
    else
        base->type->cancel(base);
}

static void on_phase(struct resource *resource, enum phase phase) {
    struct service_handle *base =
        QUERN_CONTAINER_OF(resource, struct service_handle, waiting.resource);
    if (phase == PHASE_STOPPED || (phase == PHASE_CANCELLING && base->type->cancel))
        service_call(service_handle_service(base), follow_phase, base);
}

int service_handle_start(quern_runtime *runtime, struct service_handle *base,
                         const struct service_handle_type *type, void *handle,
                         const void *arguments) {
    static const struct resource_type resource_type = {.on_phase = on_phase,
                                                       .free = wait_list_free};
    base->waiting.resource.scheduler = scheduler_of(runtime);
    base->type = type;
    base->handle = handle;
    struct service *service = service_handle_service(base);
    struct start start = {base, arguments,
                          current_simulator ? QUERN_ENOTSUP : service_start(service)};
    if (start.status < 0) {
        wait_list_free(&base->waiting.resource);
        return start.status;
    }
    resource_add(&base->waiting.resource, &resource_type, scheduler_of(runtime));
    service_call(service, start_handle, &start);
    return start.status;
}

void service_handle_serve_and_unlock(struct service_handle *base) {
    wait_list_serve(&base->waiting, base->type->take, base);
}

int service_handle_wait(struct service_handle *base, quern_op *op, void *result,
                        quern_executor *executor, quern_op_fn *done) {
    int status = wait_list_prepare(base ? &base->waiting : NULL, op, OP_WAIT, executor, done);
    if (status < 0)
        return status;
    op_state(op)->data = result;
    if (wait_list_admit(&base->waiting, op)) {
        wait_list_append(&base->waiting, op);
        service_handle_serve_and_unlock(base);
    }
    return 0;
}

void service_handle_stop_lingering(struct service_handle *base) {
    base->lingers = false;
    if (base->destroyed)
        retire(base);
}

static void give_up(void *argument, uv_loop_t *loop) {
    (void)loop;
    struct service_handle *base = argument;
    spin_lock(&base->waiting.lock);
    wait_list_finish_all(&base->waiting, QUERN_ECLOSED);
    base->destroyed = true;
    if (!base->lingers)
        retire(base);
}

void service_handle_destroy(struct service_handle *base) {
    if (base && wait_list_check(&base->waiting) == 0)
        service_call(service_handle_service(base), give_up, base);
}
