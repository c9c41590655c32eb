#include "base/service.h"

#include "base/status.h"
#include "base/system.h"

#include <quern/types.h>

enum {
    SPIN_NS = 60000,
    LAST_STANDARD_DESCRIPTOR = 2,
    /* The seven descriptors that a first loop may need, and the three standard ones. */
    RESERVED_DESCRIPTORS = 10
};

static THREAD_LOCAL struct service *current_service;

int service_init(struct service *service, size_t stack_size) {
    service->stack_size = stack_size;
    atomic_init(&service->started, false);
    list_init(&service->mailbox);
    return waitable_init(&service->mutex, &service->answered);
}

/* Mail that comes meanwhile rings again, so a busy sender cannot keep the loop from its handles. */
static void read_mail(uv_async_t *bell) {
    struct service *service = QUERN_CONTAINER_OF(bell, struct service, bell);
    struct link batch;
    list_init(&batch);
    uv_mutex_lock(&service->mutex);
    if (!list_is_empty(&service->mailbox))
        list_move(&service->mailbox, &batch);
    while (!list_is_empty(&batch)) {
        struct message *message = QUERN_CONTAINER_OF(batch.next, struct message, link);
        link_remove(&message->link);
        uv_mutex_unlock(&service->mutex);
        message->run(message, &service->loop);
        uv_mutex_lock(&service->mutex);
    }
    uv_mutex_unlock(&service->mutex);
}

/* As a worker does, it spins after a sleep so short that a spin would nearly have covered it. */
static void run_loop(void *argument) {
    current_service = argument;
    uv_loop_t *loop = &current_service->loop;
    bool may_spin = system_cpu_count() > 1;
    for (uint64_t slept_at_ns = uv_hrtime(); uv_run(loop, UV_RUN_ONCE); slept_at_ns = uv_hrtime()) {
        uint64_t woke_at_ns = uv_hrtime();
        if (may_spin && woke_at_ns - slept_at_ns < 2 * SPIN_NS)
            while (uv_run(loop, UV_RUN_NOWAIT) && uv_hrtime() - woke_at_ns < SPIN_NS)
                system_yield();
    }
}

static void close_descriptor(uv_file descriptor) {
    uv_fs_t request;
    uv_fs_close(NULL, &request, descriptor, NULL);
    uv_fs_req_cleanup(&request);
}

/* libuv aborts if descriptors run out while it makes the process's first loop, and when it closes
 * a loop that was given the number of a closed standard stream. So this shows first that there are
 * enough, and holds the standard numbers meanwhile. */
static int open_loop(uv_loop_t *loop) {
    uv_file reserved[RESERVED_DESCRIPTORS];
    int count = 0, error = 0;
    while (count < RESERVED_DESCRIPTORS && (error = uv_pipe(&reserved[count], 0, 0)) == 0)
        count += 2;
    for (int i = 0; i < count; i++)
        if (reserved[i] > LAST_STANDARD_DESCRIPTOR)
            close_descriptor(reserved[i]);
    if (error == 0)
        error = uv_loop_init(loop);
    for (int i = 0; i < count; i++)
        if (reserved[i] <= LAST_STANDARD_DESCRIPTOR)
            close_descriptor(reserved[i]);
    return status_from_uv(error);
}

static int start(struct service *service) {
    int status = open_loop(&service->loop);
    if (status < 0)
        return status;
    status = status_from_uv(uv_async_init(&service->loop, &service->bell, read_mail));
    if (status == 0) {
        status = thread_start(&service->thread, service->stack_size, run_loop, service);
        if (status == 0)
            return 0;
        uv_close((uv_handle_t *)&service->bell, NULL);
        uv_run(&service->loop, UV_RUN_DEFAULT);
    }
    uv_loop_close(&service->loop);
    return status;
}

int service_start(struct service *service) {
    /* Pairs with the release below. */
    if (LIKELY(LOAD_ACQUIRE(&service->started)))
        return 0;
    uv_mutex_lock(&service->mutex);
    int status = LOAD_RELAXED(&service->started) ? 0 : start(service);
    STORE_RELEASE(&service->started, status == 0);
    uv_mutex_unlock(&service->mutex);
    return status;
}

/* The bell is rung with the mutex held, so that it cannot have been closed by then. */
void service_post(struct service *service, struct message *message) {
    uv_mutex_lock(&service->mutex);
    if (!link_is_listed(&message->link)) {
        if (list_is_empty(&service->mailbox))
            uv_async_send(&service->bell);
        list_append(&service->mailbox, &message->link);
    }
    uv_mutex_unlock(&service->mutex);
}

void service_withdraw(struct service *service, struct message *message) {
    uv_mutex_lock(&service->mutex);
    if (link_is_listed(&message->link))
        link_remove(&message->link);
    uv_mutex_unlock(&service->mutex);
}

struct call {
    struct message message;
    void (*run)(void *argument, uv_loop_t *loop);
    void *argument;
    bool answered;
};

static void answer_call(struct message *message, uv_loop_t *loop) {
    struct call *call = QUERN_CONTAINER_OF(message, struct call, message);
    struct service *service = QUERN_CONTAINER_OF(loop, struct service, loop);
    call->run(call->argument, loop);
    uv_mutex_lock(&service->mutex);
    call->answered = true;
    uv_mutex_unlock(&service->mutex);
    uv_cond_broadcast(&service->answered);
}

void service_call(struct service *service, void (*run)(void *argument, uv_loop_t *loop),
                  void *argument) {
    if (current_service == service) {
        run(argument, &service->loop);
        return;
    }
    struct call call = {.message.run = answer_call, .run = run, .argument = argument};
    service_post(service, &call.message);
    uv_mutex_lock(&service->mutex);
    while (!call.answered)
        uv_cond_wait(&service->answered, &service->mutex);
    uv_mutex_unlock(&service->mutex);
}

/* The loop ends once it has no handle left. */
static void close_bell(struct message *message, uv_loop_t *loop) {
    (void)message;
    uv_close((uv_handle_t *)&QUERN_CONTAINER_OF(loop, struct service, loop)->bell, NULL);
}

void service_destroy(struct service *service) {
    if (LOAD_RELAXED(&service->started)) {
        struct message last = {.run = close_bell};
        service_post(service, &last);
        uv_thread_join(&service->thread);
        uv_loop_close(&service->loop);
    }
    waitable_destroy(&service->mutex, &service->answered);
}
