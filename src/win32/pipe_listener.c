/* Named pipes as local listeners, and connecting to them.
 *
 * A client connects to an instance of the pipe that already exists, so a listener keeps a backlog
 * of them. Once accepts are wanted each has a ConnectNamedPipe pending. An accept takes the one
 * whose client came first, and makes another. */
#include "base/clock.h"
#include "win32/backlog.h"
#include "win32/calls.h"
#include "win32/path.h"
#include "win32/status.h"

enum {
    CONNECT_PATIENCE_MS = 2000
};

struct pipe_listener {
    struct backlog backlog;
    wchar_t *name;
    unsigned oldest; /* Clients take instances in the order of their making. */
};

static struct pipe_listener *listener_of(struct backlog *backlog) {
    return QUERN_CONTAINER_OF(backlog, struct pipe_listener, backlog);
}

static int create_instance(struct iocp *iocp, const wchar_t *name, bool first, HANDLE *created) {
    DWORD mode =
        PIPE_ACCESS_DUPLEX | FILE_FLAG_OVERLAPPED | (first ? FILE_FLAG_FIRST_PIPE_INSTANCE : 0);
    HANDLE pipe =
        CreateNamedPipeW(name, mode, PIPE_TYPE_BYTE | PIPE_REJECT_REMOTE_CLIENTS,
                         PIPE_UNLIMITED_INSTANCES, PIPE_BUFFER_BYTES, PIPE_BUFFER_BYTES, 0, NULL);
    if (pipe == INVALID_HANDLE_VALUE) {
        int status = last_status();
        return first && (status == QUERN_EACCES || status == QUERN_EBUSY) ? QUERN_EADDRINUSE
                                                                          : status;
    }
    int status = iocp_join(iocp, pipe, true);
    if (status < 0)
        CloseHandle(pipe);
    else
        *created = pipe;
    return status;
}

void pipe_listener_close(struct iocp *iocp, struct backlog *backlog) {
    struct pipe_listener *listener = listener_of(backlog);
    for (size_t i = 0; i < BACKLOG_PLACES; i++)
        if (backlog->places[i].handle)
            CloseHandle(backlog->places[i].handle);
    memory_release(iocp->backend.allocator, listener->name);
    memory_release(iocp->backend.allocator, listener);
}

static int listen_at(struct iocp *iocp, const char *path, struct endpoint *endpoint) {
    struct pipe_listener *listener = memory_zeroed(iocp->backend.allocator, sizeof *listener);
    if (!listener)
        return QUERN_ENOMEM;
    int status = win32_pipe_path(iocp->backend.allocator, path, &listener->name);
    for (size_t i = 0; i < BACKLOG_PLACES && status == 0; i++)
        status = create_instance(iocp, listener->name, i == 0, &listener->backlog.places[i].handle);
    if (status < 0) {
        pipe_listener_close(iocp, &listener->backlog);
        return status;
    }
    endpoint->data = &listener->backlog;
    endpoint->traits |= TRAIT_OWNS_NAME;
    return 0;
}

/* The server may learn who the client is, but not act as it. */
static int connect_to(struct iocp *iocp, const wchar_t *name, struct endpoint *endpoint) {
    const DWORD mode = FILE_FLAG_OVERLAPPED | SECURITY_SQOS_PRESENT | SECURITY_IDENTIFICATION;
    uint64_t deadline_ns = clock_after(CONNECT_PATIENCE_MS * QUERN_MILLISECOND);
    HANDLE pipe;
    while ((pipe = CreateFileW(name, GENERIC_READ | GENERIC_WRITE, 0, NULL, OPEN_EXISTING, mode,
                               NULL)) == INVALID_HANDLE_VALUE) {
        if (GetLastError() != ERROR_PIPE_BUSY)
            return last_status();
        /* Many servers keep one instance, and are busy until they have made the next. */
        DWORD left_ms = (DWORD)(clock_until(deadline_ns) / QUERN_MILLISECOND);
        if (left_ms == 0)
            return QUERN_EAGAIN;
        WaitNamedPipeW(name, left_ms);
    }
    int status = iocp_join(iocp, pipe, true);
    if (status < 0)
        CloseHandle(pipe);
    endpoint->native = (quern_native)pipe;
    return status;
}

int win32_open_local(struct backend *backend, const char *path, const quern_socket_config *config,
                     struct endpoint *endpoint) {
    struct iocp *iocp = iocp_of(backend);
    endpoint->traits |= TRAIT_PIPE;
    int status = socket_run_hook(config, NO_NATIVE, NULL);
    if (status < 0)
        return status;
    if (endpoint->kind == ENDPOINT_LISTENER)
        return listen_at(iocp, path, endpoint);
    wchar_t *name;
    status = win32_pipe_path(iocp->backend.allocator, path, &name);
    if (status == 0)
        status = connect_to(iocp, name, endpoint);
    memory_release(iocp->backend.allocator, name);
    return status;
}

/* A client that came before the call, or has gone again, is reported as an error. */
static void end_listening(struct record *record, DWORD error, struct event *event) {
    bool arrived = error == 0 || error == ERROR_PIPE_CONNECTED || error == ERROR_NO_DATA;
    backlog_end_call(record, arrived, error, event);
    event->outcome.status = arrived ? 0 : status_from_windows(error);
}

static int start_listening(struct iocp *iocp, const struct request_name *name, unsigned index) {
    HANDLE pipe = attachment_of(name->endpoint)->backlog->places[index].handle;
    struct request request = {.name = *name};
    struct record *record = backlog_begin_call(iocp, &request, index, end_listening);
    if (record)
        record_started(iocp, record, &request, ConnectNamedPipe(pipe, &record->overlapped));
    return SMALLER(request.outcome.status, 0);
}

void pipe_listener_accept(struct iocp *iocp, struct request *request) {
    struct attachment *attachment = attachment_of(request->name.endpoint);
    struct pipe_listener *listener = listener_of(attachment->backlog);
    int status = 0;
    for (unsigned i = 0; i < BACKLOG_PLACES && status == 0; i++)
        status = start_listening(iocp, &request->name, (listener->oldest + i) % BACKLOG_PLACES);
    struct backlog_place *taken = backlog_first(request, status);
    if (!taken)
        return;
    request->outcome.accepted = (quern_native)taken->handle;
    request->outcome.status = create_instance(iocp, listener->name, false, &taken->handle);
    if (request->outcome.status < 0)
        return;
    listener->oldest = (unsigned)(taken - listener->backlog.places + 1) % BACKLOG_PLACES;
    backlog_leave(attachment, taken);
}
