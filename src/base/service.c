#include "base/service.h"

#include "base/files.h"
#include "base/process_state.h"
#include "base/status.h"

#include <quern/types.h>

enum {
    /* A first loop may need seven descriptors, and pipes come in pairs. */
    RESERVED_DESCRIPTORS = 8
};

static THREAD_LOCAL struct service *current_service;

int service_init(struct service *service, size_t stack_size) {
    service->stack_size = stack_size;
    atomic_init(&service->started, false);
    list_init(&service->mailbox);
    return waitable_init(&service->mutex, &service->answered);
}

/* Messages that come meanwhile wake the loop again, so a busy sender cannot starve its handles. */
static void run_messages(uv_async_t *waker) {
    struct service *service = QUERN_CONTAINER_OF(waker, struct service, waker);
    struct link batch;
    list_init(&batch);
    uv_mutex_lock(&service->mutex);
    if (!list_is_empty(&service->mailbox))
        list_move(&service->mailbox, &batch);
    for (struct message *message; (message = TAKE_FROM_LIST(struct message, &batch, link));) {
        uv_mutex_unlock(&service->mutex);
        message->run(message, &service->loop);
        uv_mutex_lock(&service->mutex);
    }
    uv_mutex_unlock(&service->mutex);
}

/* libuv aborts if descriptors run out while it makes the process's first loop, so this shows first
 * that there are enough. */
static int check_descriptors(void) {
    uv_file reserved[RESERVED_DESCRIPTORS];
    int count = 0, status = 0;
    while (count < RESERVED_DESCRIPTORS && (status = pipe_create(&reserved[count], 0, 0)) == 0)
        count += 2;
    for (int i = 0; i < count; i++)
        descriptor_close(reserved[i]);
    return status;
}

static int open_loop(struct service *service) {
    process_state_fill_standard_descriptors();
    int status = check_descriptors();
    if (status == 0)
        status = status_from_uv(uv_loop_init(&service->loop));
    if (status < 0)
        return status;
    status = status_from_uv(uv_async_init(&service->loop, &service->waker, run_messages));
    if (status < 0)
        uv_loop_close(&service->loop);
    return status;
}

struct startup {
    struct service *service;
    uv_sem_t finished;
    int status;
};

/* The loop is made and closed on this thread. Since libuv 1.45 it holds an io_uring, and closing
 * that interrupts the system calls of each thread that has used it. */
static void run_loop(void *argument) {
    struct startup *startup = argument;
    struct service *service = current_service = startup->service;
    int status = startup->status = open_loop(service);
    uv_sem_post(&startup->finished);
    if (status < 0)
        return;
    uv_run(&service->loop, UV_RUN_DEFAULT);
    uv_loop_close(&service->loop);
}

static int start(struct service *service) {
    struct startup startup = {.service = service};
    int status = status_from_uv(uv_sem_init(&startup.finished, 0));
    if (status < 0)
        return status;
    status = thread_start(&service->thread, service->stack_size, run_loop, &startup);
    if (status == 0) {
        uv_sem_wait(&startup.finished);
        status = startup.status;
        if (status < 0)
            uv_thread_join(&service->thread);
    }
    uv_sem_destroy(&startup.finished);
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

/* The mutex is held across uv_async_send, so the waker cannot be closed meanwhile. */
void service_post(struct service *service, struct message *message) {
    uv_mutex_lock(&service->mutex);
    if (!link_is_listed(&message->link)) {
        if (list_is_empty(&service->mailbox))
            uv_async_send(&service->waker);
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
static void close_waker(struct message *message, uv_loop_t *loop) {
    (void)message;
    uv_close((uv_handle_t *)&QUERN_CONTAINER_OF(loop, struct service, loop)->waker, NULL);
}

void service_destroy(struct service *service) {
    if (LOAD_RELAXED(&service->started)) {
        struct message last = {.run = close_waker};
        service_post(service, &last);
        uv_thread_join(&service->thread);
    }
    waitable_destroy(&service->mutex, &service->answered);
}
