/* The calls that work on any socket or file: association, cancellation and results. */
#include "compat/io/channel.h"

void *compat_channel_create(const struct channel_type *type, size_t size) {
    struct channel *channel = compat_object_create(&type->object, size);
    if (!channel || uv_cond_init(&channel->changed) < 0) {
        free(channel);
        return compat_fail_null(ERROR_NOT_ENOUGH_MEMORY);
    }
    pthread_mutex_init(&channel->lock, NULL);
    list_init(&channel->requests);
    list_init(&channel->cancelled);
    return channel;
}

void compat_channel_destroy(struct object *object) {
    struct channel *channel = (struct channel *)object;
    compat_release(channel->signal);
    compat_release(channel->port);
    uv_cond_destroy(&channel->changed);
    pthread_mutex_destroy(&channel->lock);
}

void *compat_channel_lock(HANDLE handle, unsigned kinds) {
    struct channel *channel = compat_handle_get(handle, kinds);
    if (!channel)
        return NULL;
    pthread_mutex_lock(&channel->lock);
    if (!channel->closed)
        return channel;
    compat_channel_unlock(channel, STATUS_SUCCESS);
    return NULL;
}

NTSTATUS compat_channel_unlock(struct channel *channel, NTSTATUS status) {
    pthread_mutex_unlock(&channel->lock);
    compat_release(channel);
    return status;
}

NTSTATUS compat_channel_associate(HANDLE handle, struct port *port, ULONG_PTR key,
                                  LPOVERLAPPED_COMPLETION_ROUTINE callback) {
    struct channel *channel = compat_channel_lock(handle, KINDS_CHANNEL);
    if (!channel)
        return STATUS_INVALID_HANDLE;
    if (!channel->overlapped || channel->port || channel->callback)
        return compat_channel_unlock(channel, STATUS_INVALID_PARAMETER);
    if (port)
        compat_retain(port);
    channel->port = port;
    channel->key = key;
    channel->callback = callback;
    return compat_channel_unlock(channel, STATUS_SUCCESS);
}

BOOL SetFileCompletionNotificationModes(HANDLE handle, UCHAR modes) {
    if (modes & ~(FILE_SKIP_COMPLETION_PORT_ON_SUCCESS | FILE_SKIP_SET_EVENT_ON_HANDLE))
        return compat_fail(ERROR_INVALID_PARAMETER);
    struct channel *channel = compat_channel_lock(handle, KINDS_CHANNEL);
    if (!channel)
        return compat_fail(ERROR_INVALID_HANDLE);
    channel->skips_success |= channel->overlapped && (modes & FILE_SKIP_COMPLETION_PORT_ON_SUCCESS);
    channel->skips_signal |= channel->overlapped && (modes & FILE_SKIP_SET_EVENT_ON_HANDLE);
    return compat_win32_result(compat_channel_unlock(
        channel, channel->overlapped ? STATUS_SUCCESS : STATUS_INVALID_PARAMETER));
}

struct waitable *compat_channel_signal(HANDLE handle) {
    static const struct object_type type = {KIND_EVENT, NULL, compat_waitable_destroy};
    struct channel *channel = compat_channel_lock(handle, KINDS_CHANNEL);
    if (!channel)
        return NULL;
    struct waitable *signal = channel->signal;
    if (!signal && (signal = channel->signal = compat_waitable_create(&type, sizeof *signal))) {
        signal->stays_signalled = true;
        signal->count = channel->signalled;
    }
    if (signal)
        compat_retain(signal);
    compat_channel_unlock(channel, STATUS_SUCCESS);
    return signal;
}

void compat_channel_settle(struct channel *channel) {
    struct request *request;
    while ((request = FIRST_IN_LIST(struct request, &channel->cancelled, in_channel))) {
        if (!request->needs_cancel) {
            uv_cond_wait(&channel->changed, &channel->lock);
            continue;
        }
        /* It goes to the back, so that all are cancelled before any is waited for. */
        quern_ticket ticket = request->ticket;
        request->needs_cancel = false;
        link_remove(&request->in_channel);
        list_append(&channel->cancelled, &request->in_channel);
        pthread_mutex_unlock(&channel->lock);
        quern_cancel_inline(ticket);
        pthread_mutex_lock(&channel->lock);
    }
}

void compat_channel_close(struct channel *channel) {
    channel->closed = true;
    FOR_EACH_IN_LIST(struct request, request, &channel->requests, in_channel)
        compat_request_cancel(request, request->status_at_close);
    compat_channel_settle(channel);
}

static void on_native_closed(quern_op *op) {
    struct channel *channel = op->context;
    compat_retain(channel);
    pthread_mutex_lock(&channel->lock);
    channel->closing--;
    uv_cond_broadcast(&channel->changed);
    compat_channel_unlock(channel, STATUS_SUCCESS);
}

void compat_channel_close_native(struct channel *channel, quern_op *op, quern_handle *native) {
    *op = (quern_op){.context = channel};
    quern_op_set_executor(op, quern_io_executor(quern_iocp_runtime()));
    channel->closing += quern_close(op, native, on_native_closed) == 0;
}

/* Zero matches any. */
struct selector {
    const OVERLAPPED *overlapped;
    DWORD thread_id;
    bool spares_associated; /* Those with no event, on a handle that has a port or callback. */
};

static bool matches(const struct request *request, struct selector selector) {
    const struct channel *channel = request->channel;
    /* A shutdown, or a connect that did not block, is no operation to the program. */
    return (request->notice.overlapped || request->synchronous) &&
           (!selector.overlapped || selector.overlapped == request->notice.overlapped) &&
           (!selector.thread_id || selector.thread_id == request->thread_id) &&
           !(selector.spares_associated && !request->event && (channel->port || channel->callback));
}

/* A socket's or pipe's requests have ended when this returns, since programs count on that and free
 * their buffers. A file's may be held up by the disk. */
static NTSTATUS cancel(HANDLE handle, struct selector selector) {
    struct channel *channel = compat_channel_lock(handle, KINDS_CHANNEL);
    if (!channel)
        return STATUS_INVALID_HANDLE;
    NTSTATUS status = STATUS_OF(ERROR_NOT_FOUND);
    FOR_EACH_IN_LIST(struct request, request, &channel->requests, in_channel) {
        if (!matches(request, selector))
            continue;
        status = STATUS_SUCCESS;
        compat_request_cancel(request, STATUS_CANCELLED);
        if (selector.overlapped)
            break;
    }
    if (channel->object.type->kind != KIND_FILE)
        compat_channel_settle(channel);
    return compat_channel_unlock(channel, status);
}

BOOL CancelIoEx(HANDLE handle, LPOVERLAPPED overlapped) {
    return compat_win32_result(cancel(handle, (struct selector){.overlapped = overlapped}));
}

BOOL CancelIo(HANDLE handle) {
    NTSTATUS status = cancel(handle, (struct selector){.thread_id = GetCurrentThreadId()});
    return status == STATUS_OF(ERROR_NOT_FOUND) || compat_win32_result(status);
}

void compat_cancel_for_exit(HANDLE handle) {
    cancel(handle, (struct selector){.thread_id = GetCurrentThreadId(), .spares_associated = true});
}

static NTSTATUS await_result(HANDLE handle, const OVERLAPPED *overlapped) {
    struct channel *channel = compat_channel_lock(handle, KINDS_CHANNEL);
    if (!channel)
        return STATUS_INVALID_HANDLE;
    while (!HasOverlappedIoCompleted(overlapped) &&
           !(list_is_empty(&channel->requests) && list_is_empty(&channel->cancelled)))
        compat_sleep_until(&channel->changed, &channel->lock, QUERN_FOREVER);
    return compat_channel_unlock(channel, STATUS_SUCCESS);
}

NTSTATUS compat_overlapped_result(HANDLE handle, OVERLAPPED *overlapped, DWORD *bytes, bool wait) {
    if (!overlapped || !bytes)
        return STATUS_ACCESS_VIOLATION;
    NTSTATUS status = STATUS_SUCCESS;
    HANDLE event = event_of(overlapped);
    if (wait && event && !HasOverlappedIoCompleted(overlapped) &&
        WaitForSingleObject(event, INFINITE) == WAIT_FAILED)
        return STATUS_OF(ERROR_INVALID_HANDLE);
    if (wait && !HasOverlappedIoCompleted(overlapped))
        status = await_result(handle, overlapped);
    if (!HasOverlappedIoCompleted(overlapped))
        return status == STATUS_SUCCESS ? STATUS_OF(ERROR_IO_INCOMPLETE) : status;
    *bytes = (DWORD)overlapped->InternalHigh;
    return (NTSTATUS)overlapped->Internal;
}

BOOL GetOverlappedResult(HANDLE handle, LPOVERLAPPED overlapped, DWORD *bytes, BOOL wait) {
    return compat_win32_result(compat_overlapped_result(handle, overlapped, bytes, wait));
}

BOOL GetOverlappedResultEx(HANDLE handle, LPOVERLAPPED overlapped, DWORD *bytes, DWORD timeout_ms,
                           BOOL alertable) {
    if (overlapped && timeout_ms != 0 && !HasOverlappedIoCompleted(overlapped)) {
        HANDLE event = event_of(overlapped);
        DWORD result = WaitForSingleObjectEx(event ? event : handle, timeout_ms, alertable);
        if (result != WAIT_OBJECT_0)
            return result != WAIT_FAILED && compat_fail(result);
    }
    return GetOverlappedResult(handle, overlapped, bytes, FALSE);
}
