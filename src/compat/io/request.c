/* The life of a request: issue, completion and delivery. */
#include "compat/io/channel.h"

static bool has_routine(const struct notice *notice) {
    return notice->socket_routine || notice->file_routine;
}

static void discard(struct request *request) {
    compat_release(request->thread);
    compat_release(request->event);
    compat_release(request->channel);
    free(request->allocated);
    free(request->joined);
    free(request);
}

static void set_signalled(struct channel *channel, bool signalled) {
    channel->signalled = signalled;
    if (channel->signal)
        compat_event_set(channel->signal, signalled);
}

static NTSTATUS take_notice(struct channel *channel, struct request *request) {
    OVERLAPPED *overlapped = request->notice.overlapped;
    bool associated = channel->port || channel->callback;
    if (has_routine(&request->notice)) {
        if (associated)
            return STATUS_INVALID_PARAMETER;
    } else {
        HANDLE event = event_of(overlapped);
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
    set_signalled(channel, false);
    request->thread_id = GetCurrentThreadId();
    __atomic_store_n(&overlapped->Internal, STATUS_PENDING, __ATOMIC_RELAXED);
    return STATUS_SUCCESS;
}

NTSTATUS compat_request_begin(struct channel *channel, struct notice notice,
                              struct request **begun) {
    struct request *request = malloc(sizeof *request);
    if (!request)
        return STATUS_NO_MEMORY;
    memset(request, 0, offsetof(struct request, inline_slices));
    compat_retain(channel);
    request->channel = channel;
    request->status = STATUS_PENDING;
    request->status_at_close = STATUS_CANCELLED;
    request->synchronous = !notice_is_given(&notice) || !channel->overlapped;
    request->notice.registered = notice.registered;
    if (notice.overlapped) {
        request->notice = notice;
        NTSTATUS status = take_notice(channel, request);
        if (status != STATUS_SUCCESS) {
            discard(request);
            return status;
        }
    }
    list_append(&channel->requests, &request->in_channel);
    *begun = request;
    return STATUS_SUCCESS;
}

void compat_request_consume(struct request *request, size_t bytes) {
    request->bytes += bytes;
    while (request->slice_count != 0 && bytes >= request->slices->size) {
        bytes -= request->slices++->size;
        request->slice_count--;
    }
    if (request->slice_count != 0) {
        request->slices->data = (char *)request->slices->data + bytes;
        request->slices->size -= bytes;
    }
}

static void end(struct request *request, NTSTATUS status) {
    request->status = status;
    link_remove(&request->in_channel);
    if (request->thread)
        atomic_fetch_sub(&request->thread->bound_requests, 1);
    uv_cond_broadcast(&request->channel->changed);
}

static void write_result(const struct request *request) {
    OVERLAPPED *overlapped = request->notice.overlapped;
    overlapped->InternalHigh = request->bytes;
    /* Pairs with HasOverlappedIoCompleted. */
    __atomic_store_n(&overlapped->Internal, (DWORD)request->status, __ATOMIC_RELEASE);
}

static void publish(struct request *request) {
    if (request->event) {
        /* As one step: whoever sees the result may at once reuse the event. */
        compat_waitable_lock(request->event);
        write_result(request);
        request->event->count = 1;
        compat_waitable_signalled(request->event);
        compat_waitable_unlock(request->event);
    } else {
        write_result(request);
        if (!request->channel->skips_signal)
            set_signalled(request->channel, true);
    }
}

/* A channel's port, key and callback never change once they are set, so this needs no lock. */
static void deliver(quern_task *task) {
    struct request *request = CONTAINING_RECORD(task, struct request, task);
    struct channel *channel = request->channel;
    OVERLAPPED_ENTRY entry = {channel->key, request->notice.overlapped, (DWORD)request->status,
                              (DWORD)request->bytes};
    if (channel->port)
        compat_port_deliver(channel->port, &entry);
    else
        channel->callback(compat_to_win32(request->status), entry.dwNumberOfBytesTransferred,
                          entry.lpOverlapped);
    discard(request);
}

static void run_routine(struct apc *apc, bool dropped) {
    struct request *request = CONTAINING_RECORD(apc, struct request, apc);
    struct notice notice = request->notice;
    NTSTATUS status = request->status;
    DWORD bytes = (DWORD)request->bytes;
    discard(request);
    if (!dropped && notice.socket_routine)
        notice.socket_routine((DWORD)compat_to_winsock(status), bytes, notice.overlapped, 0);
    else if (!dropped)
        notice.file_routine(compat_to_win32(status), bytes, notice.overlapped);
}

/* Returns whether it has passed the request on. */
static bool send_notice(struct channel *channel, struct request *request) {
    if (has_routine(&request->notice)) {
        /* The routine may run, and let go of the thread, before this has unlocked that. */
        struct thread *thread = request->thread;
        request->apc.run = run_routine;
        compat_retain(thread);
        bool queued = compat_apc_queue(thread, &request->apc);
        compat_release(thread);
        return queued;
    }
    if (request->no_packet || (!channel->port && !channel->callback))
        return false;
    quern_executor *executor =
        channel->port ? channel->port->executor : quern_pool(quern_iocp_runtime());
    return quern_post(&request->task, executor, deliver) == 0;
}

static void complete(struct request *request) {
    if (request->notice.registered)
        compat_registered_complete(request->notice.registered, request->status, request->bytes);
    if (request->notice.overlapped)
        publish(request);
    if (!request->notice.overlapped || !send_notice(request->channel, request))
        discard(request);
}

void compat_request_finish(struct request *request, NTSTATUS status) {
    end(request, status);
    if (!request->synchronous)
        complete(request);
    else if (request->sleeper)
        compat_sleeper_wake(request->sleeper);
}

void compat_request_cancel(struct request *request, NTSTATUS status) {
    if (request->cancel_status != STATUS_SUCCESS)
        return;
    request->cancel_status = status;
    link_remove(&request->in_channel);
    list_append(&request->channel->cancelled, &request->in_channel);
    compat_channel_type(request->channel)->cancel(request, status);
}

bool compat_sleeper_sleep(struct sleeper *sleeper, uint64_t deadline_ns) {
    struct thread *thread = sleeper->thread;
    pthread_mutex_lock(&thread->lock);
    bool in_time = sleeper->woken || !list_is_empty(&thread->apcs) ||
                   compat_sleep_until(&thread->wake, &thread->lock, deadline_ns);
    sleeper->woken = false;
    pthread_mutex_unlock(&thread->lock);
    compat_apcs_run(thread, false);
    return in_time;
}

void compat_sleeper_wake(struct sleeper *sleeper) {
    pthread_mutex_lock(&sleeper->thread->lock);
    sleeper->woken = true;
    uv_cond_signal(&sleeper->thread->wake);
    pthread_mutex_unlock(&sleeper->thread->lock);
}

static NTSTATUS await(struct request *request, DWORD timeout_ms) {
    struct channel *channel = request->channel;
    uint64_t deadline_ns = compat_deadline(timeout_ms);
    struct sleeper sleeper = {channel->object.type->kind == KIND_SOCKET ? compat_thread() : NULL,
                              false};
    request->sleeper = sleeper.thread ? &sleeper : NULL;
    while (request->status == STATUS_PENDING) {
        bool in_time;
        if (sleeper.thread) {
            pthread_mutex_unlock(&channel->lock);
            in_time = compat_sleeper_sleep(&sleeper, deadline_ns);
            pthread_mutex_lock(&channel->lock);
        } else {
            in_time = compat_sleep_until(&channel->changed, &channel->lock, deadline_ns);
        }
        if (!in_time && request->status == STATUS_PENDING) {
            compat_request_cancel(request, STATUS_IO_TIMEOUT);
            compat_channel_settle(channel);
        }
    }
    request->sleeper = NULL;
    return request->status;
}

NTSTATUS compat_request_conclude(struct request *request, NTSTATUS status, DWORD timeout_ms,
                                 DWORD *bytes) {
    if (status != STATUS_PENDING)
        end(request, status);
    else if (request->synchronous)
        status = await(request, timeout_ms);
    else
        return status;
    if (status != STATUS_SUCCESS && status != STATUS_BUFFER_OVERFLOW) {
        if (request->notice.overlapped)
            write_result(request);
        discard(request);
        return status;
    }
    if (bytes)
        *bytes = (DWORD)request->bytes;
    request->no_packet |= status == STATUS_SUCCESS && request->channel->skips_success;
    complete(request);
    return status;
}
