/* The life of a request: issue, completion and delivery. */
#include "compat/io/channel.h"

enum {
    MOST_SPARES = 32
};

static bool has_routine(const struct notice *notice) {
    return notice->socket_routine || notice->file_routine;
}

static struct request *allocate(struct channel *channel) {
    if (channel->spare_count == 0)
        return malloc(sizeof(struct request));
    struct link *link = channel->spares.previous;
    link_remove(link);
    channel->spare_count--;
    return CONTAINING_RECORD(link, struct request, in_channel);
}

/* The caller is left with the request's reference to the channel. */
static void recycle(struct request *request) {
    struct channel *channel = request->channel;
    link_remove(&request->in_channel);
    if (request->thread)
        atomic_fetch_sub(&request->thread->bound_requests, 1);
    compat_release(request->thread);
    compat_release(request->event);
    free(request->allocated);
    if (channel->spare_count == MOST_SPARES) {
        free(request);
        return;
    }
    channel->spare_count++;
    list_append(&channel->spares, &request->in_channel);
}

static void discard(struct request *request) {
    struct channel *channel = request->channel;
    recycle(request);
    compat_release(channel);
}

static NTSTATUS take_notice(struct channel *channel, struct request *request) {
    OVERLAPPED *overlapped = request->notice.overlapped;
    bool associated = channel->port || channel->callback;
    if (has_routine(&request->notice)) {
        if (associated)
            return STATUS_INVALID_PARAMETER;
    } else {
        HANDLE event = (HANDLE)((uintptr_t)overlapped->hEvent & ~(uintptr_t)1);
        request->no_packet = event != overlapped->hEvent;
        if (event && !(request->event = compat_handle_get(event, KIND_EVENT)))
            return STATUS_OF(ERROR_INVALID_HANDLE);
    }
    if (!associated || request->event) {
        if (!(request->thread = compat_thread()))
            return STATUS_NO_MEMORY;
        compat_retain(request->thread);
        atomic_fetch_add(&request->thread->bound_requests, 1);
    }
    if (request->event)
        compat_event_set(request->event, false);
    request->eager = !channel->port || request->event || request->no_packet;
    request->thread_id = GetCurrentThreadId();
    overlapped->InternalHigh = 0;
    __atomic_store_n(&overlapped->Internal, STATUS_PENDING, __ATOMIC_RELAXED);
    return STATUS_SUCCESS;
}

NTSTATUS compat_request_begin(struct channel *channel, struct notice notice,
                              struct request **begun) {
    struct request *request = allocate(channel);
    if (!request)
        return STATUS_NO_MEMORY;
    memset(request, 0, offsetof(struct request, inline_vectors));
    compat_retain(channel);
    request->channel = channel;
    request->status = STATUS_PENDING;
    request->status_at_close = STATUS_CANCELLED;
    request->synchronous = !notice.overlapped || !channel->overlapped;
    request->eager = true;
    list_append(&channel->requests, &request->in_channel);
    if (notice.overlapped) {
        request->notice = notice;
        NTSTATUS status = take_notice(channel, request);
        if (status != STATUS_SUCCESS) {
            discard(request);
            return status;
        }
    }
    *begun = request;
    return STATUS_SUCCESS;
}

static void write_result(const struct request *request) {
    OVERLAPPED *overlapped = request->notice.overlapped;
    overlapped->InternalHigh = request->bytes;
    /* Pairs with HasOverlappedIoCompleted. */
    __atomic_store_n(&overlapped->Internal, (DWORD)request->status, __ATOMIC_RELEASE);
}

void compat_request_publish(struct request *request) {
    if (request->published || !request->notice.overlapped)
        return;
    request->published = true;
    if (request->event) {
        /* As one step: whoever sees the result may at once reuse the event. */
        compat_waitable_lock(request->event);
        write_result(request);
        request->event->count = 1;
        compat_waitable_signalled(request->event);
        compat_waitable_unlock(request->event);
    } else {
        write_result(request);
    }
    if (request->channel->sleepers != 0)
        uv_cond_broadcast(&request->channel->changed);
}

void compat_deliver_and_unlock(struct request *request) {
    struct channel *channel = request->channel;
    NTSTATUS status = request->status;
    OVERLAPPED_ENTRY entry = {channel->key, request->notice.overlapped, (DWORD)status,
                              (DWORD)request->bytes};
    compat_request_publish(request);
    recycle(request);
    pthread_mutex_unlock(&channel->lock);
    if (channel->port)
        compat_port_deliver(channel->port, &entry);
    else
        channel->callback(compat_to_win32(status), entry.dwNumberOfBytesTransferred,
                          entry.lpOverlapped);
    compat_release(channel);
}

static void deliver(quern_task *task) {
    struct request *request = CONTAINING_RECORD(task, struct request, task);
    pthread_mutex_lock(&request->channel->lock);
    compat_deliver_and_unlock(request);
}

static void run_routine(struct apc *apc, bool dropped) {
    struct request *request = CONTAINING_RECORD(apc, struct request, apc);
    struct channel *channel = request->channel;
    pthread_mutex_lock(&channel->lock);
    struct notice notice = request->notice;
    NTSTATUS status = request->status;
    DWORD bytes = (DWORD)request->bytes;
    recycle(request);
    compat_channel_unlock(channel, status);
    if (!dropped && notice.socket_routine)
        notice.socket_routine((DWORD)compat_to_winsock(status), bytes, notice.overlapped, 0);
    else if (!dropped)
        notice.file_routine(compat_to_win32(status), bytes, notice.overlapped);
}

/* Returns whether a delivery is to come. That waits for the lock. */
static bool send_notice(struct channel *channel, struct request *request) {
    if (has_routine(&request->notice)) {
        request->apc.run = run_routine;
        return compat_apc_queue(request->thread, &request->apc);
    }
    if (!request->notice.overlapped || request->no_packet || (!channel->port && !channel->callback))
        return false;
    if (channel->catching) {
        channel->catching = false;
        channel->caught = request;
        return true;
    }
    quern_executor *executor =
        channel->port ? channel->port->executor : quern_pool(quern_iocp_runtime());
    return quern_post(&request->task, executor, deliver) == 0;
}

static void complete(struct request *request, bool publish) {
    struct channel *channel = request->channel;
    bool to_come = send_notice(channel, request);
    if (publish || !to_come || !channel->port)
        compat_request_publish(request);
    if (!to_come)
        discard(request);
}

void compat_request_finish(struct request *request, NTSTATUS status) {
    struct channel *channel = request->channel;
    request->status = status;
    if (request->synchronous)
        uv_cond_broadcast(&channel->changed);
    else
        complete(request, request->event || channel->sleepers != 0 || channel->closed ||
                              status == STATUS_CANCELLED);
}

static NTSTATUS await(struct request *request, DWORD timeout_ms) {
    struct channel *channel = request->channel;
    uint64_t deadline_ns = compat_deadline(timeout_ms);
    while (request->status == STATUS_PENDING) {
        if (!compat_sleep_until(&channel->changed, &channel->lock, deadline_ns)) {
            compat_channel_type(channel)->cancel(request, STATUS_IO_TIMEOUT);
            deadline_ns = QUERN_FOREVER;
        }
    }
    return request->status;
}

NTSTATUS compat_request_conclude(struct request *request, NTSTATUS status, DWORD timeout_ms,
                                 DWORD *bytes) {
    if (status == STATUS_PENDING && !request->synchronous)
        return status;
    if (status == STATUS_PENDING)
        status = await(request, timeout_ms);
    request->status = status;
    if (status != STATUS_SUCCESS && status != STATUS_BUFFER_OVERFLOW) {
        if (request->notice.overlapped)
            write_result(request);
        discard(request);
        return status;
    }
    if (bytes)
        *bytes = (DWORD)request->bytes;
    request->no_packet |= status == STATUS_SUCCESS && request->channel->skips_success;
    complete(request, true);
    return status;
}
