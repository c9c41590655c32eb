/* A native packet has no status, and a posted pointer may be junk, so the status cannot be read
 * from the OVERLAPPED either. But a completion is delivered on the thread that dequeues it, which
 * notes the failures on the side. */
#include "compat/io/port.h"

#include "compat/io/channel.h"

enum {
    MOST_PACKETS = 64,
    /* Past its deadline, a wait still looks behind this many callbacks that gave no packet. */
    MOST_LATE_ROUNDS = 4096
};

struct failures {
    int count;
    OVERLAPPED_ENTRY entries[MOST_PACKETS];
};

static _Thread_local struct failures *current_failures;

void compat_port_deliver(struct port *port, const OVERLAPPED_ENTRY *entry) {
    if (port->deliver) {
        port->deliver(port, entry);
        return;
    }
    if (entry->Internal != STATUS_SUCCESS && current_failures &&
        current_failures->count < MOST_PACKETS)
        current_failures->entries[current_failures->count++] = *entry;
    quern_port_emit(port->native, (void *)entry->lpCompletionKey, entry->dwNumberOfBytesTransferred,
                    entry->lpOverlapped);
}

static void close_port(struct object *object) {
    quern_port_close(((struct port *)object)->native);
}

static void destroy(struct object *object) {
    quern_port_destroy(((struct port *)object)->native);
}

int quern_iocp_port_from_native(quern_port *native, HANDLE *handle) {
    static const struct object_type type = {KIND_PORT, close_port, destroy};
    if (!native || !handle ||
        quern_executor_runtime(quern_port_executor(native)) != quern_iocp_runtime())
        return QUERN_EINVAL;
    struct port *port = compat_object_create(&type, sizeof *port);
    /* Filled in afterwards, so that a failure leaves the native port with its owner. */
    *handle = port ? compat_handle_open(port) : NULL;
    if (!*handle)
        return QUERN_ENOMEM;
    port->native = native;
    port->executor = quern_port_executor(native);
    return 0;
}

int quern_iocp_port_to_native(HANDLE handle, quern_port **native) {
    struct port *port = native ? compat_handle_get(handle, KIND_PORT) : NULL;
    if (!port)
        return native ? QUERN_EBADF : QUERN_EINVAL;
    *native = port->native;
    compat_release(port);
    return 0;
}

static HANDLE create(DWORD concurrency) {
    quern_runtime *runtime = quern_iocp_runtime();
    quern_port *native = NULL;
    HANDLE handle = NULL;
    if (runtime && quern_port_create(runtime, concurrency, &native) == 0 &&
        quern_iocp_port_from_native(native, &handle) == 0)
        return handle;
    quern_port_destroy(native);
    return compat_fail_null(ERROR_NO_SYSTEM_RESOURCES);
}

HANDLE CreateIoCompletionPort(HANDLE file, HANDLE existing, ULONG_PTR key, DWORD concurrency) {
    if (file == INVALID_HANDLE_VALUE)
        return existing ? compat_fail_null(ERROR_INVALID_PARAMETER) : create(concurrency);
    HANDLE handle = existing ? existing : create(concurrency);
    if (!handle)
        return NULL;
    struct port *port = compat_handle_get(handle, KIND_PORT);
    NTSTATUS status =
        port ? compat_channel_associate(file, port, key, NULL) : STATUS_INVALID_HANDLE;
    compat_release(port);
    if (status != STATUS_SUCCESS && !existing)
        compat_handle_close(handle, KIND_PORT);
    return compat_win32_result(status) ? handle : NULL;
}

BOOL BindIoCompletionCallback(HANDLE file, LPOVERLAPPED_COMPLETION_ROUTINE callback, ULONG flags) {
    if (!callback || flags != 0)
        return compat_fail(ERROR_INVALID_PARAMETER);
    return compat_win32_result(quern_iocp_runtime()
                                   ? compat_channel_associate(file, NULL, 0, callback)
                                   : STATUS_NO_MEMORY);
}

/* A reference, or NULL. `kept` may be NULL, and is empty meanwhile, since calls can nest. */
static struct port *take_port(struct kept_port *kept, HANDLE handle) {
    struct port *port = kept && kept->handle == handle ? kept->port : NULL;
    if (!port || !compat_handle_still_names(handle, port))
        return compat_handle_get(handle, KIND_PORT);
    kept->port = NULL;
    return port;
}

static void keep_port(struct kept_port *kept, HANDLE handle, struct port *port) {
    compat_release(kept ? kept->port : port);
    if (kept)
        *kept = (struct kept_port){handle, port};
}

BOOL PostQueuedCompletionStatus(HANDLE handle, DWORD bytes, ULONG_PTR key,
                                LPOVERLAPPED overlapped) {
    struct thread *thread = compat_thread();
    struct kept_port *kept = thread ? &thread->posted_port : NULL;
    struct port *port = take_port(kept, handle);
    int status =
        port ? quern_port_post(port->native, (void *)key, bytes, overlapped) : QUERN_ECLOSED;
    keep_port(kept, handle, port);
    return compat_win32_result(compat_from_quern(status));
}

/* The program may have posted a packet with the same pointer. */
static bool is_same_packet(const OVERLAPPED_ENTRY *a, const OVERLAPPED_ENTRY *b) {
    return a->lpOverlapped == b->lpOverlapped && a->lpCompletionKey == b->lpCompletionKey &&
           a->dwNumberOfBytesTransferred == b->dwNumberOfBytesTransferred;
}

/* Returns what quern_port_wait() does. */
static int wait_once(struct port *port, OVERLAPPED_ENTRY *entries, int capacity,
                     uint64_t timeout_ns) {
    quern_packet packets[MOST_PACKETS];
    struct failures failures, *outer = current_failures;
    failures.count = 0;
    current_failures = &failures;
    int count = quern_port_wait(port->native, packets, capacity, timeout_ns);
    current_failures = outer;
    for (int i = 0, failed = 0; i < count; i++) {
        entries[i] = (OVERLAPPED_ENTRY){(ULONG_PTR)packets[i].key, packets[i].pointer, 0,
                                        (DWORD)packets[i].bytes};
        if (packets[i].op)
            entries[i].Internal = (DWORD)compat_from_quern(packets[i].op->status);
        else if (failed < failures.count && is_same_packet(&failures.entries[failed], &entries[i]))
            entries[i].Internal = failures.entries[failed++].Internal;
    }
    return count;
}

/* Returns whether calls are queued already. */
static bool set_alertable(struct thread *thread, quern_port *port) {
    uint64_t port_thread = quern_port_thread();
    pthread_mutex_lock(&thread->lock);
    thread->alertable_port = port;
    thread->port_thread = port_thread;
    bool alerted = !list_is_empty(&thread->apcs);
    pthread_mutex_unlock(&thread->lock);
    return alerted;
}

/* Returns how many entries it filled; if none, the last error is set. */
static int dequeue(HANDLE handle, OVERLAPPED_ENTRY *entries, int capacity, DWORD timeout_ms,
                   bool is_alertable) {
    struct thread *thread = compat_thread(), *alertable = is_alertable ? thread : NULL;
    struct kept_port *kept = thread ? &thread->waited_port : NULL;
    struct port *port = take_port(kept, handle);
    if (!port)
        return compat_fail(ERROR_INVALID_HANDLE);
    uint64_t deadline_ns = compat_deadline(timeout_ms);
    int count, late_rounds = 0;
    bool alerted;
    do {
        alerted = alertable && set_alertable(alertable, port->native);
        uint64_t left_ns = alerted ? 0 : compat_time_left(deadline_ns);
        late_rounds += left_ns == 0;
        count = late_rounds > MOST_LATE_ROUNDS ? QUERN_ETIMEDOUT
                                               : wait_once(port, entries, capacity, left_ns);
    } while (count == 0 || count == QUERN_EAGAIN);
    alerted = alertable && set_alertable(alertable, NULL);
    keep_port(kept, handle, port);
    if (count > 0)
        return count;
    if (count == QUERN_ETIMEDOUT && alerted)
        compat_apcs_run(alertable, false);
    if (count == QUERN_ETIMEDOUT)
        return compat_fail(alerted ? WAIT_IO_COMPLETION : WAIT_TIMEOUT);
    return compat_fail(count == QUERN_ECLOSED ? ERROR_ABANDONED_WAIT_0
                                              : compat_to_win32(compat_from_quern(count)));
}

BOOL GetQueuedCompletionStatus(HANDLE handle, DWORD *bytes, PULONG_PTR key,
                               LPOVERLAPPED *overlapped, DWORD timeout_ms) {
    OVERLAPPED_ENTRY entry = {0};
    if (!bytes || !key || !overlapped)
        return compat_fail(ERROR_INVALID_PARAMETER);
    *overlapped = NULL;
    if (dequeue(handle, &entry, 1, timeout_ms, false) == 0)
        return FALSE;
    *bytes = entry.dwNumberOfBytesTransferred;
    *key = entry.lpCompletionKey;
    *overlapped = entry.lpOverlapped;
    return compat_win32_result((NTSTATUS)entry.Internal);
}

BOOL GetQueuedCompletionStatusEx(HANDLE handle, LPOVERLAPPED_ENTRY entries, ULONG capacity,
                                 DWORD *count, DWORD timeout_ms, BOOL alertable) {
    if (!entries || capacity == 0 || !count)
        return compat_fail(ERROR_INVALID_PARAMETER);
    DWORD error = GetLastError();
    int asked = (int)min(capacity, MOST_PACKETS);
    int got = dequeue(handle, entries, asked, timeout_ms, alertable);
    *count = (DWORD)got;
    while (got == MOST_PACKETS && *count < capacity) {
        got =
            dequeue(handle, entries + *count, (int)min(capacity - *count, MOST_PACKETS), 0, false);
        *count += (DWORD)got;
        SetLastError(error);
    }
    return *count != 0;
}
