/* A socket's queues, and the waits that move them on. */
#include "compat/io/socket.h"

#include <poll.h>
#include <sched.h>

/* A request-and-reply peer has hardly ever sent more by the time that the next receive is issued.
 * After this many such receives in a row, the next ones go straight to waiting. */
enum {
    PATIENCE = 16
};

struct watch {
    quern_op close;
    quern_handle *foreign;
};

static struct request *first_of(struct socket *socket, enum direction direction) {
    struct link *queue = &socket->queues[direction];
    return list_is_empty(queue) ? NULL : CONTAINING_RECORD(queue->next, struct request, in_queue);
}

static void enqueue(struct socket *socket, struct request *request) {
    list_append(&socket->queues[request->direction], &request->in_queue);
    socket->eager_inputs += request->direction == INPUT && request->eager;
}

void compat_socket_dequeue(struct socket *socket, struct request *request) {
    if (!link_is_listed(&request->in_queue))
        return;
    socket->eager_inputs -= request->direction == INPUT && request->eager;
    link_remove(&request->in_queue);
}

bool compat_socket_is_ready(const struct socket *socket, enum direction direction) {
    struct pollfd question = {socket->descriptor, direction == INPUT ? POLLIN : POLLOUT, 0};
    return poll(&question, 1, 0) > 0;
}

static void drain(struct socket *socket, enum direction direction) {
    for (struct request *request; (request = first_of(socket, direction));) {
        NTSTATUS status = request->step(socket, request);
        if (status == STATUS_PENDING)
            return;
        compat_socket_dequeue(socket, request);
        if (status != STATUS_MOVED)
            compat_request_finish(request, status);
    }
}

void compat_socket_advance(struct socket *socket) {
    drain(socket, OUTPUT);
    drain(socket, INPUT);
    if (socket->failure != STATUS_SUCCESS)
        drain(socket, OUTPUT);
    compat_socket_arm(socket);
}

static void on_ready(quern_op *op) {
    struct socket *socket = op->context;
    struct channel *channel = &socket->channel;
    ptrdiff_t kind = op - socket->waits;
    pthread_mutex_lock(&channel->lock);
    socket->waiting[kind] = false;
    /* The news of this input is spent, even if no receive is there to take it. */
    if (kind != WRITABLE_ON_POOL)
        socket->drained = false;
    channel->catching = kind == READABLE_ON_PORT;
    compat_socket_advance(socket);
    struct request *caught = channel->caught;
    bool accepting = socket->accept && socket->state == SOCKET_CONNECTED;
    channel->catching = false;
    channel->caught = NULL;
    if (caught)
        compat_deliver_and_unlock(caught);
    else
        pthread_mutex_unlock(&channel->lock);
    if (accepting)
        compat_accept_continue(socket, false);
    compat_release(socket);
}

/* Its close will run on `executor`, which spares a socket of a port any visit to the pool. */
static int start_watching(struct socket *socket, quern_executor *executor) {
    struct watch *watch = calloc(1, sizeof *watch);
    int status = watch ? quern_foreign_open_sole(executor, socket->descriptor, &watch->foreign)
                       : QUERN_ENOMEM;
    if (status < 0)
        free(watch);
    else
        socket->watch = watch;
    return status;
}

static quern_executor *executor_of(struct socket *socket, enum readiness_kind kind) {
    struct request *output = first_of(socket, OUTPUT);
    if (kind == READABLE_ON_PORT)
        return socket->channel.port->executor;
    bool reads_a_file = kind == WRITABLE_ON_POOL && output && output->step == compat_transmit_step;
    return (reads_a_file ? quern_blocking_pool : quern_pool)(quern_iocp_runtime());
}

static int start_wait(struct socket *socket, enum readiness_kind kind) {
    if (socket->waiting[kind])
        return 0;
    quern_executor *executor = executor_of(socket, kind);
    int status = socket->watch ? 0 : start_watching(socket, executor);
    if (status < 0)
        return status;
    quern_op *op = &socket->waits[kind];
    quern_handle *foreign = socket->watch->foreign;
    op->context = socket;
    quern_op_set_executor(op, executor);
    status = (kind == READABLE_ON_PORT   ? quern_wait_for_input
              : kind == READABLE_ON_POOL ? quern_wait_readable
                                         : quern_wait_writable)(op, foreign, on_ready);
    /* The callback needs the lock before it lets go. */
    if (status == 0)
        compat_retain(socket);
    socket->waiting[kind] = status == 0;
    return status;
}

void compat_socket_arm(struct socket *socket) {
    bool wanted[2] = {false, false};
    if (socket->channel.closed)
        return;
    if (socket->selection)
        compat_selection_update(socket, wanted);
    int status = 0;
    if (wanted[INPUT] || socket->eager_inputs != 0 ||
        (socket->accept && socket->state == SOCKET_CONNECTED))
        status = start_wait(socket, READABLE_ON_POOL);
    else if (first_of(socket, INPUT))
        status = start_wait(socket, READABLE_ON_PORT);
    if (status == 0 && (wanted[OUTPUT] || first_of(socket, OUTPUT)))
        status = start_wait(socket, WRITABLE_ON_POOL);
    for (struct request *request; status < 0 && ((request = first_of(socket, INPUT)) ||
                                                 (request = first_of(socket, OUTPUT)));)
        compat_channel_type(&socket->channel)->cancel(request, compat_from_quern(status));
}

static void on_unwatched(quern_op *op) {
    free(CONTAINING_RECORD(op, struct watch, close));
}

/* The close itself completes only after the waits, one of which may lie in an idle port. */
void compat_socket_unwatch(struct socket *socket) {
    if (!socket->watch)
        return;
    quern_handle *foreign = quern_handle_retain(socket->watch->foreign);
    if (quern_close(&socket->watch->close, foreign, on_unwatched) == 0)
        while (!quern_foreign_released(foreign))
            sched_yield();
    quern_handle_release(foreign);
    socket->watch = NULL;
}

static NTSTATUS try_at_once(struct socket *socket, struct request *request) {
    if (request->direction == OUTPUT)
        return request->step(socket, request);
    if (!request->eager && socket->drained && socket->misses == PATIENCE)
        return STATUS_PENDING;
    NTSTATUS status = request->step(socket, request);
    socket->misses = status == STATUS_PENDING ? min(socket->misses + 1, PATIENCE) : 0;
    return status;
}

NTSTATUS compat_socket_issue(struct socket *socket, struct request *request, DWORD *bytes) {
    enum direction direction = request->direction;
    bool would_block = socket->nonblocking && request->synchronous;
    if (request->synchronous)
        drain(socket, direction);
    NTSTATUS status = first_of(socket, direction) ? STATUS_PENDING : try_at_once(socket, request);
    if (status == STATUS_PENDING && would_block)
        status = request->bytes != 0 ? STATUS_SUCCESS : STATUS_DEVICE_NOT_READY;
    bool is_short =
        would_block && (status == STATUS_DEVICE_NOT_READY || request->vector_count != 0);
    if (socket->selection)
        compat_selection_rearm(socket, direction == INPUT ? FD_READ | FD_ACCEPT
                                       : is_short         ? FD_WRITE
                                                          : 0);
    if (status == STATUS_PENDING)
        enqueue(socket, request);
    /* Unless it is synchronous, a request that is queued may be gone after this. */
    bool in_hand = status != STATUS_PENDING || request->synchronous;
    if (socket->failure != STATUS_SUCCESS)
        compat_socket_advance(socket);
    else if (status == STATUS_PENDING || socket->selection)
        compat_socket_arm(socket);
    DWORD timeout_ms =
        socket->state == SOCKET_LISTENING ? 0 : socket->options.timeouts_ms[direction];
    return in_hand
               ? compat_request_conclude(request, status, timeout_ms ? timeout_ms : INFINITE, bytes)
               : STATUS_PENDING;
}

NTSTATUS compat_socket_issue_pending(struct socket *socket, struct request *request, DWORD *bytes) {
    bool synchronous = request->synchronous;
    request->eager = true;
    enqueue(socket, request);
    if (first_of(socket, request->direction) == request)
        compat_socket_advance(socket);
    else
        compat_socket_arm(socket);
    return synchronous ? compat_request_conclude(request, STATUS_PENDING, INFINITE, bytes)
                       : STATUS_PENDING;
}
