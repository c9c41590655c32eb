/* The client's side of named pipes: opening one, and waiting for one. */
#include "compat/io/pipe.h"

#include "compat/crt/wide.h"
#include "posix/new_socket.h"

#include <poll.h>

enum {
    DEFAULT_WAIT_MS = 50
};

static NTSTATUS hear(int descriptor, uint64_t deadline_ns, struct pipe_answer *answer) {
    for (;;) {
        ssize_t size = recv(descriptor, answer, sizeof *answer, 0);
        if (size >= 0 || (errno != EAGAIN && errno != EINTR))
            return size == sizeof *answer ? answer->status : STATUS_OF(ERROR_FILE_NOT_FOUND);
        uint64_t left_ns = compat_time_left(deadline_ns);
        if (left_ns == 0)
            return STATUS_IO_TIMEOUT;
        quern_port_block_begin();
        poll(&(struct pollfd){descriptor, POLLIN, 0}, 1,
             (int)min(left_ns / QUERN_MILLISECOND + 1, INT_MAX));
        quern_port_block_end();
    }
}

/* The caller closes `*descriptor` if that is not negative. */
static NTSTATUS ask(const struct sockaddr_un *address, struct pipe_greeting greeting,
                    int *descriptor, struct pipe_answer *answer) {
    *answer = (struct pipe_answer){0};
    if ((*descriptor = posix_create_socket(AF_UNIX, SOCK_STREAM)) < 0)
        return compat_from_errno(errno);
    if (connect(*descriptor, (const struct sockaddr *)address, sizeof *address) < 0 ||
        send(*descriptor, &greeting, sizeof greeting, MSG_NOSIGNAL) < 0)
        return errno == EAGAIN ? STATUS_PIPE_BUSY : STATUS_OF(ERROR_FILE_NOT_FOUND);
    return hear(*descriptor, QUERN_FOREVER, answer);
}

static NTSTATUS open_end(const char *name, DWORD access, DWORD flags, struct pipe **opened) {
    bool reads = access & (GENERIC_READ | GENERIC_ALL | FILE_READ_DATA);
    bool writes = access & (GENERIC_WRITE | GENERIC_ALL | FILE_WRITE_DATA);
    struct pipe_greeting greeting = {
        PIPE_OPEN, (reads ? PIPE_ACCESS_OUTBOUND : 0u) | (writes ? PIPE_ACCESS_INBOUND : 0u),
        GetCurrentProcessId()};
    struct sockaddr_un address;
    struct pipe_answer answer;
    struct pipe *pipe = NULL;
    int descriptor = -1;
    NTSTATUS status = compat_pipe_address(name, &address);
    if (status == STATUS_SUCCESS)
        status = ask(&address, greeting, &descriptor, &answer);
    if (status == STATUS_SUCCESS)
        pipe = *opened = compat_pipe_create(&answer.facts, false, flags & FILE_FLAG_OVERLAPPED);
    if (!pipe) {
        if (descriptor >= 0)
            close(descriptor);
        return status == STATUS_SUCCESS ? STATUS_NO_MEMORY : status;
    }
    pipe->address = address;
    pipe->readable = reads;
    pipe->writable = writes;
    pthread_mutex_lock(&pipe->channel.lock);
    status = compat_pipe_adopt(pipe, descriptor);
    pthread_mutex_unlock(&pipe->channel.lock);
    return status;
}

HANDLE compat_pipe_open(const char *name, DWORD access, DWORD flags) {
    struct pipe *pipe = NULL;
    if (compat_win32_result(open_end(name, access, flags, &pipe)))
        return compat_handle_open(pipe);
    compat_release(pipe);
    return NULL;
}

NTSTATUS compat_pipe_count_instances(const struct sockaddr_un *address, DWORD *count) {
    struct pipe_answer answer;
    int descriptor;
    NTSTATUS status =
        ask(address, (struct pipe_greeting){.wish = PIPE_AWAIT}, &descriptor, &answer);
    *count = answer.facts.instances;
    if (descriptor < 0)
        return status;
    close(descriptor);
    return STATUS_SUCCESS;
}

BOOL WaitNamedPipeA(LPCSTR name, DWORD timeout_ms) {
    struct sockaddr_un address;
    struct pipe_answer answer;
    int descriptor = -1;
    NTSTATUS status = compat_pipe_address(name, &address);
    if (status != STATUS_SUCCESS)
        return compat_win32_result(status);
    status = ask(&address, (struct pipe_greeting){.wish = PIPE_AWAIT}, &descriptor, &answer);
    if (timeout_ms == NMPWAIT_USE_DEFAULT_WAIT)
        timeout_ms = answer.facts.timeout_ms != 0 ? answer.facts.timeout_ms : DEFAULT_WAIT_MS;
    if (answer.status == STATUS_PIPE_BUSY)
        status = hear(descriptor, compat_deadline(timeout_ms), &answer);
    if (descriptor >= 0)
        close(descriptor);
    return compat_win32_result(status);
}

BOOL WaitNamedPipeW(LPCWSTR name, DWORD timeout_ms) {
    WITH_NARROW(BOOL, name, FALSE, WaitNamedPipeA(narrow, timeout_ms));
}

BOOL CallNamedPipeA(LPCSTR name, LPVOID request, DWORD request_size, LPVOID reply, DWORD reply_size,
                    DWORD *bytes, DWORD timeout_ms) {
    HANDLE pipe;
    while (!(pipe = compat_pipe_open(name, GENERIC_READ | GENERIC_WRITE, 0)))
        if (GetLastError() != ERROR_PIPE_BUSY || timeout_ms == NMPWAIT_NOWAIT ||
            !WaitNamedPipeA(name, timeout_ms))
            return FALSE;
    BOOL done = SetNamedPipeHandleState(pipe, &(DWORD){PIPE_READMODE_MESSAGE}, NULL, NULL) &&
                TransactNamedPipe(pipe, request, request_size, reply, reply_size, bytes, NULL);
    CloseHandle(pipe);
    return done;
}

BOOL CallNamedPipeW(LPCWSTR name, LPVOID request, DWORD request_size, LPVOID reply,
                    DWORD reply_size, DWORD *bytes, DWORD timeout_ms) {
    WITH_NARROW(
        BOOL, name, FALSE,
        CallNamedPipeA(narrow, request, request_size, reply, reply_size, bytes, timeout_ms));
}
