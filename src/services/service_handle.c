#include "services/service_handle.h"

#include "base/process_state.h"

static void release(uv_handle_t *handle) {
    struct resident *resident = handle->data;
    wait_list_release(&resident->waiting);
}

void resident_close_handle(struct resident *resident) {
    atomic_fetch_add_explicit(&resident->waiting.references, 1, memory_order_relaxed);
    resident->handle->data = resident;
    uv_close(resident->handle, release);
}

static void retire(struct resident *resident) {
    link_remove(&resident->link);
    if (resident->type->stop)
        resident->type->stop(resident);
    if (!uv_is_closing(resident->handle))
        resident_close_handle(resident);
    wait_list_release(&resident->waiting);
}

struct start {
    struct resident *resident;
    const void *arguments;
    int status;
};

static void start_handle(void *argument, uv_loop_t *loop) {
    struct start *start = argument;
    struct resident *resident = start->resident;
    list_append(&resident_runtime(resident)->residents, &resident->link);
    process_state_fill_standard_descriptors();
    start->status = resident->type->start(resident, loop, start->arguments);
    /* A handle whose own initialisation failed has no loop, and must not be closed. */
    if (start->status < 0 && resident->handle->loop) {
        retire(resident);
    } else if (start->status < 0) {
        link_remove(&resident->link);
        wait_list_release(&resident->waiting);
    }
}

int resident_start(quern_runtime *runtime, struct resident *resident,
                   const struct resident_type *type, void *handle, const void *arguments) {
    wait_list_init(&resident->waiting, &runtime->io.scheduler, wait_list_free);
    resident->type = type;
    resident->handle = handle;
    struct start start = {resident, arguments,
                          current_simulator ? QUERN_ENOTSUP : service_start(&runtime->service)};
    if (start.status < 0)
        wait_list_release(&resident->waiting);
    else
        service_call(&runtime->service, start_handle, &start);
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
        service_call(&resident_runtime(resident)->service, give_up, resident);
}

static void cancel_all(void *argument, uv_loop_t *loop) {
    (void)loop;
    struct link *residents = &((quern_runtime *)argument)->residents;
    for (struct link *link = residents->next; link != residents; link = link->next) {
        struct resident *resident = QUERN_CONTAINER_OF(link, struct resident, link);
        if (resident->type->cancel)
            resident->type->cancel(resident);
    }
}

static void close_all(void *argument, uv_loop_t *loop) {
    (void)loop;
    struct link *residents = &((quern_runtime *)argument)->residents;
    for (struct link *link = residents->next, *next; link != residents; link = next) {
        next = link->next;
        retire(QUERN_CONTAINER_OF(link, struct resident, link));
    }
}

/* The mutex orders this against a first start: either it is seen here, or it sees the phase. */
static void call_if_started(quern_runtime *runtime, void (*run)(void *argument, uv_loop_t *loop)) {
    uv_mutex_lock(&runtime->service.mutex);
    bool started = LOAD_RELAXED(&runtime->service.started);
    uv_mutex_unlock(&runtime->service.mutex);
    if (started)
        service_call(&runtime->service, run, runtime);
}

void residents_cancel(quern_runtime *runtime) {
    call_if_started(runtime, cancel_all);
}

void residents_close(quern_runtime *runtime) {
    call_if_started(runtime, close_all);
}
