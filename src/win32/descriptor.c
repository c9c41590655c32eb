/* A handle that is shared with other programs may or may not be overlapped, and must not join the
 * port, so a thread waits in each call. */
#include "base/files.h"
#include "win32/blocked_call.h"
#include "win32/calls.h"
#include "win32/status.h"
#include "win32/waited.h"

#include <io.h>
#include <quern/local.h>

struct blocked_transfer {
    struct blocked_call call;
    HANDLE handle;
    enum direction direction;
    quern_slice slice;
    OVERLAPPED overlapped;
    DWORD bytes;
    const struct backend *backend; /* Of a write that only shutdown interrupts. */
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

/* The descriptor belongs to libuv's C library, which may not be Quern's. */
void descriptor_close(uv_file descriptor) {
    uv_fs_t request;
    uv_fs_close(NULL, &request, descriptor, NULL);
    uv_fs_req_cleanup(&request);
}

/* The C library would end the process for a descriptor that is not open. */
int quern_descriptor_close(int descriptor) {
    if (uv_get_osfhandle(descriptor) == INVALID_HANDLE_VALUE)
        return QUERN_EBADF;
    return _close(descriptor) == 0 ? 0 : QUERN_EIO;
}

static DWORD run_transfer(struct blocked_call *call) {
    struct blocked_transfer *transfer = QUERN_CONTAINER_OF(call, struct blocked_transfer, call);
    return waited_transfer(&transfer->overlapped, transfer->handle, transfer->direction,
                           transfer->slice, 0, &transfer->bytes);
}

static void interrupt_transfer(struct blocked_call *call) {
    struct blocked_transfer *transfer = QUERN_CONTAINER_OF(call, struct blocked_transfer, call);
    CancelIoEx(transfer->handle, &transfer->overlapped);
}

static void set_outcome(struct request *request, DWORD error, DWORD bytes) {
    request->outcome.bytes = bytes;
    if (bytes == 0)
        request->outcome.status = transfer_status(error, verb_direction(request->name.verb));
}

void descriptor_transfer_cancellably(struct request *request, quern_slice slice) {
    struct blocked_transfer transfer = {.call = {run_transfer, interrupt_transfer, false},
                                        .handle = native_handle(request->name.endpoint),
                                        .direction = verb_direction(request->name.verb),
                                        .slice = slice};
    DWORD error = blocked_call_run(&transfer.call, request);
    set_outcome(request, error, transfer.bytes);
}

static void interrupt_at_shutdown(struct blocked_call *call) {
    struct blocked_transfer *transfer = QUERN_CONTAINER_OF(call, struct blocked_transfer, call);
    if (LOAD_RELAXED(&transfer->backend->is_cancelling))
        interrupt_transfer(call);
}

/* A cancelled write does not say how much of it was read, and the way round that in pipe.c would
 * change a mode that others share. So only shutdown, after which nothing is sent, ends it. */
static void send_to_pipe(const struct backend *backend, struct request *request) {
    struct blocked_transfer transfer = {.call = {run_transfer, interrupt_at_shutdown, true},
                                        .handle = native_handle(request->name.endpoint),
                                        .direction = DIRECTION_OUT,
                                        .slice = request->slices[0],
                                        .backend = backend};
    DWORD error = blocked_call_run(&transfer.call, request);
    set_outcome(request, error, transfer.bytes);
}

/* A file is used at its own position, which any OVERLAPPED would override. A read of no bytes waits
 * on a pipe, and on nothing else. */
void descriptor_perform(const struct backend *backend, struct request *request) {
    HANDLE handle = native_handle(request->name.endpoint);
    enum verb verb = request->name.verb;
    quern_slice slice = verb == VERB_PEEK ? (quern_slice){request, 0} : request->slices[0];
    DWORD bytes = 0, size = (DWORD)slice.size;
    DWORD type = GetFileType(handle);
    if (type == FILE_TYPE_DISK) {
        bool succeeded = verb == VERB_SEND ? WriteFile(handle, slice.data, size, &bytes, NULL)
                                           : ReadFile(handle, slice.data, size, &bytes, NULL);
        set_outcome(request, succeeded ? 0 : GetLastError(), bytes);
    } else if (verb == VERB_SEND && type == FILE_TYPE_PIPE) {
        send_to_pipe(backend, request);
    } else if (verb == VERB_SEND) {
        OVERLAPPED call;
        DWORD error = waited_transfer(&call, handle, DIRECTION_OUT, slice, 0, &bytes);
        set_outcome(request, error, bytes);
    } else if (type == FILE_TYPE_CHAR && console_is_input(handle)) {
        console_receive(request);
    } else {
        descriptor_transfer_cancellably(request, slice);
    }
}
