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
    list_init(&channel->spares);
    return channel;
}

static struct request *request_of(struct link *link) {
    return CONTAINING_RECORD(link, struct request, in_channel);
}

void compat_channel_destroy(struct object *object) {
    struct channel *channel = (struct channel *)object;
    for (struct link *link = channel->spares.next, *next; link != &channel->spares; link = next) {
        next = link->next;
        free(request_of(link));
    }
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
    return compat_win32_result(compat_channel_unlock(
        channel, channel->overlapped ? STATUS_SUCCESS : STATUS_INVALID_PARAMETER));
}

static void advance(struct channel *channel) {
    if (compat_channel_type(channel)->advance)
        compat_channel_type(channel)->advance(channel);
}

void compat_channel_close(struct channel *channel) {
    advance(channel);
    channel->closed = true;
    for (struct link *link = channel->requests.next, *next; link != &channel->requests;
         link = next) {
        struct request *request = request_of(link);
        next = link->next;
        if (request->status == STATUS_PENDING)
            compat_channel_type(channel)->cancel(request, request->status_at_close);
        else if (!request->synchronous)
            compat_request_publish(request);
    }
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

/* What had finished, unknown to the program, is published too: it may now poll for the end. */
static NTSTATUS cancel(HANDLE handle, struct selector selector) {
    struct channel *channel = compat_channel_lock(handle, KINDS_CHANNEL);
    if (!channel)
        return STATUS_INVALID_HANDLE;
    bool found = false;
    advance(channel);
    for (struct link *link = channel->requests.next, *next; link != &channel->requests;
         link = next) {
        struct request *request = request_of(link);
        next = link->next;
        if (!matches(request, selector))
            continue;
        if (request->status == STATUS_PENDING) {
            found = true;
            compat_channel_type(channel)->cancel(request, STATUS_CANCELLED);
            if (selector.overlapped)
                break;
        } else if (!request->synchronous) {
            compat_request_publish(request);
        }
    }
    advance(channel);
    return compat_channel_unlock(channel, found ? STATUS_SUCCESS : STATUS_OF(ERROR_NOT_FOUND));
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

static struct request *find_unpublished(struct channel *channel, const OVERLAPPED *overlapped) {
    for (struct link *link = channel->requests.next; link != &channel->requests; link = link->next)
        if (request_of(link)->notice.overlapped == overlapped && !request_of(link)->published)
            return request_of(link);
    return NULL;
}

static NTSTATUS await_result(HANDLE handle, const OVERLAPPED *overlapped) {
    struct channel *channel = compat_channel_lock(handle, KINDS_CHANNEL);
    if (!channel)
        return STATUS_INVALID_HANDLE;
    channel->sleepers++;
    for (struct request *request; (request = find_unpublished(channel, overlapped));) {
        if (request->status != STATUS_PENDING)
            compat_request_publish(request);
        else if (!request->eager && compat_channel_type(channel)->hurry)
            compat_channel_type(channel)->hurry(request);
        else
            compat_sleep_until(&channel->changed, &channel->lock, QUERN_FOREVER);
    }
    channel->sleepers--;
    return compat_channel_unlock(channel, STATUS_SUCCESS);
}

NTSTATUS compat_overlapped_result(HANDLE handle, OVERLAPPED *overlapped, DWORD *bytes, bool wait) {
    if (!overlapped || !bytes)
        return STATUS_ACCESS_VIOLATION;
    NTSTATUS status = STATUS_SUCCESS;
    HANDLE event = (HANDLE)((uintptr_t)overlapped->hEvent & ~(uintptr_t)1);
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
