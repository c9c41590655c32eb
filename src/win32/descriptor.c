/* A handle that is shared with other programs may or may not be overlapped, and must not join the
 * port, so a thread waits in each call. CancelIoEx misses a call that the thread has not quite
 * made; a cancel therefore starts a timer that repeats it until the thread is back. */
#include "win32/descriptor.h"

#include "win32/status.h"
#include "win32/waited.h"

enum {
    CANCEL_PERIOD_MS = 10
};

struct blocked_call {
    HANDLE handle;
    OVERLAPPED overlapped;
};

int win32_copy_descriptor(struct backend *backend, int descriptor, struct endpoint *endpoint) {
    /* A standard descriptor that leads nowhere has the handle -2. */
    HANDLE process = GetCurrentProcess(), original = uv_get_osfhandle(descriptor), copy;
    if ((intptr_t)original <= 0)
        return QUERN_EBADF;
    if (!DuplicateHandle(process, original, process, &copy, 0, FALSE, DUPLICATE_SAME_ACCESS))
        return last_status();
    int status = endpoint->traits & TRAIT_BLOCKING ? 0 : iocp_join(iocp_of(backend), copy, true);
    if (status < 0)
        CloseHandle(copy);
    endpoint->native = (quern_native)copy;
    return status;
}

static void CALLBACK cancel_call(PTP_CALLBACK_INSTANCE instance, void *context, PTP_TIMER timer) {
    struct blocked_call *call = context;
    (void)instance;
    (void)timer;
    CancelIoEx(call->handle, &call->overlapped);
}

void descriptor_want_cancel(struct attachment *attachment, enum direction direction, bool wanted) {
    FILETIME now = {0, 0};
    spin_lock(&attachment->lock);
    attachment->cancel_wanted[direction] = wanted;
    if (wanted && attachment->canceller[direction])
        SetThreadpoolTimer(attachment->canceller[direction], &now, CANCEL_PERIOD_MS, 0);
    spin_unlock(&attachment->lock);
}

/* Returns whether a cancel is wanted. */
static bool set_canceller(struct attachment *attachment, enum direction direction,
                          PTP_TIMER timer) {
    spin_lock(&attachment->lock);
    attachment->canceller[direction] = timer;
    bool wanted = attachment->cancel_wanted[direction];
    spin_unlock(&attachment->lock);
    return wanted;
}

static void set_outcome(struct request *request, DWORD error, DWORD bytes) {
    request->outcome.bytes = bytes;
    if (bytes == 0)
        request->outcome.status = transfer_status(error, verb_direction(request->name.verb));
}

void descriptor_transfer_cancellably(struct request *request, quern_slice slice) {
    struct attachment *attachment = attachment_of(request->name.endpoint);
    enum direction direction = verb_direction(request->name.verb);
    struct blocked_call call = {.handle = native_handle(request->name.endpoint)};
    PTP_TIMER timer = CreateThreadpoolTimer(cancel_call, &call, NULL);
    if (!timer) {
        request->outcome.status = QUERN_ENOMEM;
        return;
    }
    DWORD bytes = 0, error = ERROR_OPERATION_ABORTED;
    if (!set_canceller(attachment, direction, timer))
        error = waited_transfer(&call.overlapped, call.handle, direction, slice, 0, &bytes);
    set_canceller(attachment, direction, NULL);
    SetThreadpoolTimer(timer, NULL, 0, 0);
    WaitForThreadpoolTimerCallbacks(timer, TRUE);
    CloseThreadpoolTimer(timer);
    set_outcome(request, error, bytes);
}

/* A file is used at its own position, which any OVERLAPPED would override. A read of no bytes waits
 * on a pipe, and on nothing else. */
void descriptor_perform(struct request *request) {
    HANDLE handle = native_handle(request->name.endpoint);
    enum verb verb = request->name.verb;
    quern_slice slice = verb == VERB_PEEK ? (quern_slice){request, 0} : request->slices[0];
    DWORD bytes = 0, size = (DWORD)slice.size;
    if (GetFileType(handle) == FILE_TYPE_DISK) {
        bool succeeded = verb == VERB_SEND ? WriteFile(handle, slice.data, size, &bytes, NULL)
                                           : ReadFile(handle, slice.data, size, &bytes, NULL);
        set_outcome(request, succeeded ? 0 : GetLastError(), bytes);
    } else if (verb == VERB_SEND) {
        OVERLAPPED call;
        DWORD error = waited_transfer(&call, handle, DIRECTION_OUT, slice, 0, &bytes);
        set_outcome(request, error, bytes);
    } else {
        descriptor_transfer_cancellably(request, slice);
    }
}
