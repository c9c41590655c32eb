/* The ends of pipes: making and closing them, and their modes. */
#include "compat/io/pipe.h"

#include <unistd.h>

enum {
    DEFAULT_PIPE_BYTES = 4096
};

void compat_pipe_finish_all(struct link *requests, NTSTATUS status) {
    while (!list_is_empty(requests)) {
        struct request *request = CONTAINING_RECORD(requests->next, struct request, in_queue);
        link_remove(&request->in_queue);
        compat_request_finish(request, status);
    }
}

static void cancel(struct request *request, NTSTATUS status) {
    if (link_is_listed(&request->in_queue)) {
        link_remove(&request->in_queue);
        compat_request_finish(request, status);
    } else {
        quern_cancel(request->ticket);
    }
}

static void close_pipe(struct object *object) {
    struct pipe *pipe = (struct pipe *)object;
    compat_pipe_leave_name(pipe);
    pthread_mutex_lock(&pipe->channel.lock);
    compat_channel_close(&pipe->channel);
    compat_pipe_detach(pipe, true);
    pthread_mutex_unlock(&pipe->channel.lock);
}

struct pipe *compat_pipe_create(const struct pipe_facts *facts, bool is_server, bool overlapped) {
    static const struct channel_type type = {{KIND_PIPE, close_pipe, compat_channel_destroy},
                                             cancel};
    struct pipe *pipe = quern_iocp_runtime() ? compat_channel_create(&type, sizeof *pipe) : NULL;
    if (!pipe)
        return NULL;
    pipe->channel.overlapped = overlapped;
    pipe->channel.signalled = true;
    pipe->facts = *facts;
    pipe->is_server = is_server;
    pipe->readable = facts->access & (is_server ? PIPE_ACCESS_INBOUND : PIPE_ACCESS_OUTBOUND);
    pipe->writable = facts->access & (is_server ? PIPE_ACCESS_OUTBOUND : PIPE_ACCESS_INBOUND);
    list_init(&pipe->connects);
    list_init(&pipe->reads);
    list_init(&pipe->flushes);
    return pipe;
}

/* Takes over `descriptor`. */
static HANDLE open_anonymous(int descriptor, bool reads, DWORD size) {
    DWORD process = GetCurrentProcessId();
    struct pipe_facts facts = {
        PIPE_ACCESS_INBOUND, PIPE_TYPE_BYTE, size, size, 1, 1, 0, process, process};
    struct pipe *pipe = compat_pipe_create(&facts, reads, false);
    if (!pipe) {
        close(descriptor);
        return compat_fail_null(ERROR_NOT_ENOUGH_MEMORY);
    }
    pthread_mutex_lock(&pipe->channel.lock);
    NTSTATUS status = compat_pipe_adopt(pipe, descriptor);
    pthread_mutex_unlock(&pipe->channel.lock);
    if (compat_win32_result(status))
        return compat_handle_open(pipe);
    compat_release(pipe);
    return NULL;
}

BOOL CreatePipe(PHANDLE reader, PHANDLE writer, LPSECURITY_ATTRIBUTES security, DWORD size) {
    int ends[2];
    if (!reader || !writer)
        return compat_fail(ERROR_NOACCESS);
    if (security && security->lpSecurityDescriptor)
        return compat_fail(ERROR_NOT_SUPPORTED);
    int status = uv_socketpair(SOCK_STREAM, 0, ends, UV_NONBLOCK_PIPE, UV_NONBLOCK_PIPE);
    if (status < 0)
        return compat_win32_result(compat_from_errno(-status));
    *reader = open_anonymous(ends[0], true, size != 0 ? size : DEFAULT_PIPE_BYTES);
    *writer = open_anonymous(ends[1], false, size != 0 ? size : DEFAULT_PIPE_BYTES);
    if (*reader && *writer)
        return TRUE;
    compat_handle_close(*reader ? *reader : *writer, KIND_PIPE);
    return FALSE;
}

static BOOL leave(struct pipe *pipe, NTSTATUS status) {
    return compat_win32_result(pipe ? compat_channel_unlock(&pipe->channel, status)
                                    : STATUS_INVALID_HANDLE);
}

static void give(DWORD *place, DWORD value) {
    if (place)
        *place = value;
}

/* The last two are only for pipes to other machines. */
BOOL SetNamedPipeHandleState(HANDLE handle, LPDWORD mode, LPDWORD collect_count,
                             LPDWORD collect_ms) {
    struct pipe *pipe = compat_channel_lock(handle, KIND_PIPE);
    DWORD allowed = PIPE_NOWAIT | (pipe && pipe->facts.type ? PIPE_READMODE_MESSAGE : 0);
    if (collect_count || collect_ms || (mode && (*mode & ~allowed)))
        return leave(pipe, STATUS_INVALID_PARAMETER);
    if (pipe && mode)
        pipe->mode = *mode;
    return leave(pipe, STATUS_SUCCESS);
}

BOOL GetNamedPipeHandleStateA(HANDLE handle, LPDWORD mode, LPDWORD instances, LPDWORD collect_count,
                              LPDWORD collect_ms, LPSTR user, DWORD user_size) {
    (void)user_size;
    struct pipe *pipe = compat_channel_lock(handle, KIND_PIPE);
    if (!pipe || collect_count || collect_ms)
        return leave(pipe, STATUS_INVALID_PARAMETER);
    if (user)
        return leave(pipe, STATUS_NOT_SUPPORTED);
    struct sockaddr_un address = pipe->address;
    give(mode, pipe->mode);
    give(instances, 1);
    leave(pipe, STATUS_SUCCESS);
    return !instances || !*address.sun_path ||
           compat_win32_result(compat_pipe_count_instances(&address, instances));
}

BOOL GetNamedPipeHandleStateW(HANDLE handle, LPDWORD mode, LPDWORD instances, LPDWORD collect_count,
                              LPDWORD collect_ms, LPWSTR user, DWORD user_size) {
    return GetNamedPipeHandleStateA(handle, mode, instances, collect_count, collect_ms, (LPSTR)user,
                                    user_size);
}

BOOL GetNamedPipeInfo(HANDLE handle, LPDWORD flags, LPDWORD out_size, LPDWORD in_size,
                      LPDWORD most_instances) {
    struct pipe *pipe = compat_channel_lock(handle, KIND_PIPE);
    if (pipe) {
        give(flags, pipe->facts.type | (pipe->is_server ? PIPE_SERVER_END : PIPE_CLIENT_END));
        give(out_size, pipe->facts.out_size);
        give(in_size, pipe->facts.in_size);
        give(most_instances, pipe->facts.most_instances);
    }
    return leave(pipe, STATUS_SUCCESS);
}

static BOOL get_process(HANDLE handle, bool of_server, ULONG *process) {
    struct pipe *pipe = compat_channel_lock(handle, KIND_PIPE);
    if (!pipe || !process)
        return leave(pipe, STATUS_BUFFER_TOO_SMALL);
    if (!pipe->connection && !(of_server && pipe->is_server))
        return leave(pipe, pipe->is_server ? STATUS_OF(ERROR_NOT_FOUND) : STATUS_PIPE_DISCONNECTED);
    *process = of_server ? pipe->facts.server_process : pipe->facts.client_process;
    return leave(pipe, STATUS_SUCCESS);
}

BOOL GetNamedPipeClientProcessId(HANDLE handle, PULONG process) {
    return get_process(handle, false, process);
}

BOOL GetNamedPipeServerProcessId(HANDLE handle, PULONG process) {
    return get_process(handle, true, process);
}
