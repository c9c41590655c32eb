/* The buffers, request queues and transfers of Registered I/O. */
#include "compat/io/registered.h"

struct buffer {
    struct object object;
    char *data;
    DWORD size;
};

static RIO_BUFFERID register_buffer(PCHAR data, DWORD size) {
    static const struct object_type type = {.kind = KIND_RIO_BUFFER};
    struct buffer *buffer = data && size != 0 ? compat_object_create(&type, sizeof *buffer) : NULL;
    if (buffer) {
        buffer->data = data;
        buffer->size = size;
    }
    RIO_BUFFERID handle = buffer ? compat_handle_open(buffer) : NULL;
    if (!handle)
        WSASetLastError(!data ? WSAEFAULT : size == 0 ? WSAEINVAL : WSAENOBUFS);
    return handle ? handle : RIO_INVALID_BUFFERID;
}

static void deregister_buffer(RIO_BUFFERID handle) {
    compat_handle_close(handle, KIND_RIO_BUFFER);
}

/* NULL gives an empty part. Returns false if it is not within a registered buffer. */
static bool resolve(const RIO_BUF *part, WSABUF *resolved) {
    struct buffer *buffer = part ? compat_handle_get(part->BufferId, KIND_RIO_BUFFER) : NULL;
    bool fits = buffer && (uint64_t)part->Offset + part->Length <= buffer->size;
    *resolved = fits ? (WSABUF){part->Length, buffer->data + part->Offset} : (WSABUF){0};
    compat_release(buffer);
    return fits || !part;
}

static bool set_limit(struct request_queue *queue, enum direction direction, DWORD limit) {
    if (!compat_completion_queue_reserve(queue->sides[direction].queue,
                                         queue->sides[direction].limit, limit))
        return false;
    queue->sides[direction].limit = limit;
    return true;
}

static NTSTATUS set_limits(struct request_queue *queue, DWORD most_receives, DWORD most_sends) {
    DWORD limits[] = {most_receives, most_sends};
    if (most_receives < atomic_load(&queue->sides[INPUT].outstanding) ||
        most_sends < atomic_load(&queue->sides[OUTPUT].outstanding))
        return STATUS_OF(WSAETOOMANYREFS);
    /* One that shrinks goes first, since both may share a completion queue. */
    enum direction first = most_sends < queue->sides[OUTPUT].limit ? OUTPUT : INPUT;
    DWORD before = queue->sides[first].limit;
    if (set_limit(queue, first, limits[first]) && set_limit(queue, !first, limits[!first]))
        return STATUS_SUCCESS;
    set_limit(queue, first, before);
    return STATUS_NO_MEMORY;
}

static void destroy_request_queue(struct object *object) {
    struct request_queue *queue = (struct request_queue *)object;
    compat_release(queue->sides[INPUT].queue);
    compat_release(queue->sides[OUTPUT].queue);
}

void compat_request_queue_close(struct socket *socket) {
    if (socket->request_queue) {
        set_limit(socket->request_queue, INPUT, 0);
        set_limit(socket->request_queue, OUTPUT, 0);
    }
    compat_release(socket->request_queue);
    socket->request_queue = NULL;
}

static RIO_RQ create_request_queue(SOCKET handle, ULONG most_receives, ULONG most_receive_buffers,
                                   ULONG most_sends, ULONG most_send_buffers, RIO_CQ receive_queue,
                                   RIO_CQ send_queue, PVOID context) {
    static const struct object_type type = {.destroy = destroy_request_queue};
    struct request_queue *queue = compat_object_create(&type, sizeof *queue);
    if (!queue)
        return compat_fail_null(WSAENOBUFS);
    queue->context = context;
    queue->sides[INPUT].queue = compat_handle_get(receive_queue, KIND_RIO_QUEUE);
    queue->sides[OUTPUT].queue = compat_handle_get(send_queue, KIND_RIO_QUEUE);
    struct socket *socket = compat_socket_lock(handle);
    NTSTATUS status = STATUS_INVALID_PARAMETER;
    if (socket && !socket->is_for_registered_io)
        status = STATUS_NOT_SUPPORTED;
    else if (socket && !socket->request_queue && queue->sides[INPUT].queue &&
             queue->sides[OUTPUT].queue && most_receive_buffers <= 1 && most_send_buffers <= 1)
        status = set_limits(queue, most_receives, most_sends);
    if (status == STATUS_SUCCESS)
        socket->request_queue = queue;
    else
        compat_release(queue);
    return compat_socket_leave(socket, status) == 0 ? (RIO_RQ)handle : RIO_INVALID_RQ;
}

/* The socket, held and locked, if it has a request queue; or NULL with the last error set. */
static struct socket *lock_owner(RIO_RQ handle) {
    struct socket *socket = compat_socket_lock((SOCKET)handle);
    if (socket && socket->request_queue)
        return socket;
    compat_socket_leave(socket, STATUS_SUCCESS);
    return compat_fail_null(WSAEINVAL);
}

static BOOL resize_request_queue(RIO_RQ handle, DWORD most_receives, DWORD most_sends) {
    struct socket *socket = lock_owner(handle);
    return socket && compat_socket_leave(
                         socket, set_limits(socket->request_queue, most_receives, most_sends)) == 0;
}

/* A deferred request may start at once, and does. So there is never anything to commit. */
static NTSTATUS issue(struct socket *socket, enum direction direction, const RIO_BUF *data,
                      ULONG count, const RIO_BUF *remote, DWORD flags, PVOID context) {
    struct request_queue *queue = socket->request_queue;
    DWORD allowed = RIO_MSG_DONT_NOTIFY | RIO_MSG_DEFER |
                    (direction == INPUT && !socket->datagram ? RIO_MSG_WAITALL : 0);
    WSABUF buffer, address;
    if (flags == RIO_MSG_COMMIT_ONLY && !data && count == 0 && !remote)
        return STATUS_SUCCESS;
    if ((flags & ~allowed) || count != (data != NULL) || !resolve(data, &buffer) ||
        !resolve(remote, &address) || (remote && address.len < sizeof(SOCKADDR_INET)))
        return STATUS_INVALID_PARAMETER;
    if (atomic_load(&queue->sides[direction].outstanding) >= queue->sides[direction].limit)
        return STATUS_NO_MEMORY;
    struct registered_request *request = malloc(sizeof *request);
    if (!request)
        return STATUS_NO_MEMORY;
    *request = (struct registered_request){.queue = queue,
                                           .direction = direction,
                                           .notifies = !(flags & RIO_MSG_DONT_NOTIFY),
                                           .from_size = sizeof(SOCKADDR_INET),
                                           .result = {.SocketContext = (uintptr_t)queue->context,
                                                      .RequestContext = (uintptr_t)context}};
    compat_retain(queue);
    atomic_fetch_add(&queue->sides[direction].outstanding, 1);
    struct sockaddr *peer = (struct sockaddr *)(void *)address.buf;
    struct socket_transfer transfer = {.direction = direction,
                                       .buffers = &buffer,
                                       .count = 1,
                                       .flags = flags & RIO_MSG_WAITALL ? MSG_WAITALL : 0,
                                       .notice.registered = request,
                                       .from = direction == INPUT ? peer : NULL,
                                       .from_size = &request->from_size,
                                       .to = direction == OUTPUT ? peer : NULL,
                                       .to_size = sizeof(SOCKADDR_INET)};
    NTSTATUS status = compat_socket_start(socket, &transfer, NULL);
    if (status == STATUS_SUCCESS || status == STATUS_PENDING || status == STATUS_BUFFER_OVERFLOW)
        return STATUS_SUCCESS;
    compat_registered_free(request);
    return status;
}

static BOOL call(RIO_RQ handle, enum direction direction, const RIO_BUF *data, ULONG count,
                 const RIO_BUF *remote, DWORD flags, PVOID context) {
    struct socket *socket = lock_owner(handle);
    return socket && compat_socket_leave(socket, issue(socket, direction, data, count, remote,
                                                       flags, context)) == 0;
}

static BOOL receive(RIO_RQ handle, PRIO_BUF data, ULONG count, DWORD flags, PVOID context) {
    return call(handle, INPUT, data, count, NULL, flags, context);
}

static BOOL send_data(RIO_RQ handle, PRIO_BUF data, ULONG count, DWORD flags, PVOID context) {
    return call(handle, OUTPUT, data, count, NULL, flags, context);
}

static int receive_from(RIO_RQ handle, PRIO_BUF data, ULONG count, PRIO_BUF local, PRIO_BUF remote,
                        PRIO_BUF control, PRIO_BUF message_flags, DWORD flags, PVOID context) {
    return local || control || message_flags
               ? compat_fail(WSAEOPNOTSUPP)
               : call(handle, INPUT, data, count, remote, flags, context);
}

static int send_to(RIO_RQ handle, PRIO_BUF data, ULONG count, PRIO_BUF local, PRIO_BUF remote,
                   PRIO_BUF control, PRIO_BUF message_flags, DWORD flags, PVOID context) {
    return local || control || message_flags
               ? compat_fail(WSAEOPNOTSUPP)
               : call(handle, OUTPUT, data, count, remote, flags, context);
}

const RIO_EXTENSION_FUNCTION_TABLE compat_registered_calls = {
    .cbSize = sizeof compat_registered_calls,
    .RIOReceive = receive,
    .RIOReceiveEx = receive_from,
    .RIOSend = send_data,
    .RIOSendEx = send_to,
    .RIOCloseCompletionQueue = compat_completion_queue_close,
    .RIOCreateCompletionQueue = compat_completion_queue_create,
    .RIOCreateRequestQueue = create_request_queue,
    .RIODequeueCompletion = compat_completion_queue_take,
    .RIODeregisterBuffer = deregister_buffer,
    .RIONotify = compat_completion_queue_notify,
    .RIORegisterBuffer = register_buffer,
    .RIOResizeCompletionQueue = compat_completion_queue_resize,
    .RIOResizeRequestQueue = resize_request_queue};
