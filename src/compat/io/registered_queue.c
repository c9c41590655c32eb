/* The completion queues of Registered I/O. */
#include "compat/io/registered.h"

void compat_registered_free(struct registered_request *request) {
    atomic_fetch_sub(&request->queue->sides[request->direction].outstanding, 1);
    compat_release(request->queue);
    free(request);
}

static struct completion_queue *lock_queue(RIO_CQ handle) {
    struct completion_queue *queue = compat_handle_get(handle, KIND_RIO_QUEUE);
    if (queue)
        pthread_mutex_lock(&queue->lock);
    return queue;
}

static void unlock_queue(struct completion_queue *queue) {
    pthread_mutex_unlock(&queue->lock);
    compat_release(queue);
}

/* `results` may be NULL. */
static ULONG take_results(struct completion_queue *queue, RIORESULT *results, ULONG capacity) {
    ULONG count = 0;
    for (; count < capacity && !list_is_empty(&queue->results); count++) {
        struct registered_request *request =
            TAKE_FROM_LIST(struct registered_request, &queue->results, in_results);
        queue->notifying -= request->notifies;
        if (results)
            results[count] = request->result;
        compat_registered_free(request);
    }
    return count;
}

static void close_queue(struct object *object) {
    struct completion_queue *queue = (struct completion_queue *)object;
    pthread_mutex_lock(&queue->lock);
    queue->closed = true;
    take_results(queue, NULL, MAXDWORD);
    pthread_mutex_unlock(&queue->lock);
}

static void destroy(struct object *object) {
    struct completion_queue *queue = (struct completion_queue *)object;
    compat_release(queue->notified);
    pthread_mutex_destroy(&queue->lock);
}

static struct object *find_notified(const RIO_NOTIFICATION_COMPLETION *notification) {
    if (notification->Type == RIO_EVENT_COMPLETION)
        return compat_handle_get(notification->Event.EventHandle, KIND_EVENT);
    return notification->Type == RIO_IOCP_COMPLETION && notification->Iocp.Overlapped
               ? compat_handle_get(notification->Iocp.IocpHandle, KIND_PORT)
               : NULL;
}

RIO_CQ compat_completion_queue_create(DWORD size, PRIO_NOTIFICATION_COMPLETION notification) {
    static const struct object_type type = {KIND_RIO_QUEUE, close_queue, destroy};
    struct completion_queue *queue = compat_object_create(&type, sizeof *queue);
    if (!queue)
        return compat_fail_null(WSAENOBUFS);
    pthread_mutex_init(&queue->lock, NULL);
    list_init(&queue->results);
    queue->size = size;
    if (notification) {
        queue->notification = *notification;
        queue->notified = find_notified(notification);
    }
    if (size != 0 && size <= RIO_MAX_CQ_SIZE && (!notification || queue->notified))
        return compat_handle_open(queue);
    compat_release(queue);
    return compat_fail_null(WSAEINVAL);
}

void compat_completion_queue_close(RIO_CQ handle) {
    compat_handle_close(handle, KIND_RIO_QUEUE);
}

BOOL compat_completion_queue_resize(RIO_CQ handle, DWORD size) {
    struct completion_queue *queue =
        size != 0 && size <= RIO_MAX_CQ_SIZE ? lock_queue(handle) : NULL;
    if (!queue)
        return compat_fail(WSAEINVAL);
    bool fits = size >= queue->reserved;
    if (fits)
        queue->size = size;
    unlock_queue(queue);
    return fits || compat_fail(WSAETOOMANYREFS);
}

bool compat_completion_queue_reserve(struct completion_queue *queue, DWORD before, DWORD after) {
    pthread_mutex_lock(&queue->lock);
    bool fits = after <= queue->size - (queue->reserved - before);
    if (fits)
        queue->reserved += after - before;
    pthread_mutex_unlock(&queue->lock);
    return fits;
}

ULONG compat_completion_queue_take(RIO_CQ handle, PRIORESULT results, ULONG capacity) {
    struct completion_queue *queue = results ? lock_queue(handle) : NULL;
    if (!queue)
        return RIO_CORRUPT_CQ;
    ULONG count = take_results(queue, results, capacity);
    unlock_queue(queue);
    return count;
}

static void notify_if_due(struct completion_queue *queue) {
    if (!queue->armed || queue->notifying == 0)
        return;
    queue->armed = false;
    if (queue->notification.Type == RIO_EVENT_COMPLETION)
        compat_event_set((struct waitable *)queue->notified, true);
    else
        quern_port_post(((struct port *)queue->notified)->native,
                        queue->notification.Iocp.CompletionKey, 0,
                        queue->notification.Iocp.Overlapped);
}

INT compat_completion_queue_notify(RIO_CQ handle) {
    struct completion_queue *queue = lock_queue(handle);
    if (!queue)
        return WSAEINVAL;
    int error = !queue->notified ? WSAEINVAL : queue->armed ? WSAEALREADY : 0;
    if (error == 0) {
        if (queue->notification.Type == RIO_EVENT_COMPLETION &&
            queue->notification.Event.NotifyReset)
            compat_event_set((struct waitable *)queue->notified, false);
        queue->armed = true;
        notify_if_due(queue);
    }
    unlock_queue(queue);
    return error;
}

void compat_registered_complete(struct registered_request *request, NTSTATUS status, size_t bytes) {
    struct completion_queue *queue = request->queue->sides[request->direction].queue;
    request->result.Status = compat_to_winsock(status);
    request->result.BytesTransferred = (ULONG)bytes;
    compat_retain(queue);
    pthread_mutex_lock(&queue->lock);
    if (queue->closed) {
        compat_registered_free(request);
    } else {
        list_append(&queue->results, &request->in_results);
        queue->notifying += request->notifies;
        notify_if_due(queue);
    }
    unlock_queue(queue);
}
