/* The server's side of named pipes: names, their instances, and answering clients. */
#include "compat/io/pipe.h"

#include "compat/crt/wide.h"

#include <unistd.h>

/* Held by each instance and visitor, and by its accept. */
struct pipe_name {
    struct object object;
    struct link in_names, waiters;
    struct link listening; /* Instances that have stopped are dropped when they are found. */
    struct sockaddr_un address;
    struct pipe_facts facts; /* Of the first instance, but for the count. */
    quern_handle *listener;  /* NULL once the last instance has gone. */
    quern_op accept;
};

/* A client that has not been given an instance. */
struct visitor {
    quern_op op;
    struct link in_waiters;
    struct pipe_name *name;
    quern_handle *stream;
    struct pipe_greeting greeting;
};

static pthread_mutex_t names_lock = PTHREAD_MUTEX_INITIALIZER;
static struct link names = {&names, &names};

/* A socket that is new has room for this. If it fails, the client has gone. */
static bool answer(struct visitor *visitor, NTSTATUS status, const struct pipe_facts *facts) {
    size_t sent;
    struct pipe_answer message = {status, *facts};
    return quern_try_send(visitor->stream, &message, sizeof message, &sent) == 0;
}

static void answer_waiters(struct pipe_name *name, NTSTATUS status) {
    FOR_EACH_IN_LIST(struct visitor, visitor, &name->waiters, in_waiters) {
        link_remove(&visitor->in_waiters);
        answer(visitor, status, &name->facts);
    }
}

static void dismiss(struct visitor *visitor) {
    if (visitor->stream)
        quern_discard(visitor->stream);
    compat_release(visitor->name);
    free(visitor);
}

static void on_waiter_left(quern_op *op) {
    struct visitor *visitor = CONTAINING_RECORD(op, struct visitor, op);
    pthread_mutex_lock(&names_lock);
    if (link_is_listed(&visitor->in_waiters))
        link_remove(&visitor->in_waiters);
    pthread_mutex_unlock(&names_lock);
    dismiss(visitor);
}

/* The instance that has listened longest, locked; or NULL. */
static struct pipe *lock_listening(struct pipe_name *name) {
    FOR_EACH_IN_LIST(struct pipe, pipe, &name->listening, in_name) {
        pthread_mutex_lock(&pipe->channel.lock);
        if (pipe->state == PIPE_IS_LISTENING)
            return pipe;
        pthread_mutex_unlock(&pipe->channel.lock);
        link_remove(&pipe->in_name);
    }
    return NULL;
}

static void stop_listening(struct pipe *pipe) {
    if (link_is_listed(&pipe->in_name))
        link_remove(&pipe->in_name);
}

static void hand_over(struct visitor *visitor, struct pipe *pipe) {
    pipe->facts.client_process = visitor->greeting.process;
    if (compat_pipe_attach(pipe, visitor->stream) == STATUS_SUCCESS) {
        /* Before the answer, so that the client finds them finished. The lock keeps writes back. */
        compat_pipe_finish_all(&pipe->connects, STATUS_SUCCESS);
        answer(visitor, STATUS_SUCCESS, &pipe->facts);
    }
    visitor->stream = NULL;
}

static void on_greeted(quern_op *op) {
    struct visitor *visitor = CONTAINING_RECORD(op, struct visitor, op);
    struct pipe_name *name = visitor->name;
    if (op->bytes != sizeof visitor->greeting) {
        dismiss(visitor);
        return;
    }
    pthread_mutex_lock(&names_lock);
    struct pipe *pipe = lock_listening(name);
    NTSTATUS status = !name->listener ? STATUS_OF(ERROR_FILE_NOT_FOUND)
                      : !pipe         ? STATUS_PIPE_BUSY
                      : visitor->greeting.access & ~name->facts.access ? STATUS_ACCESS_DENIED
                                                                       : STATUS_SUCCESS;
    bool waits = visitor->greeting.wish == PIPE_AWAIT && status == STATUS_PIPE_BUSY;
    if (status == STATUS_SUCCESS && visitor->greeting.wish == PIPE_OPEN)
        hand_over(visitor, pipe);
    else
        answer(visitor, status, &name->facts);
    if (pipe)
        pthread_mutex_unlock(&pipe->channel.lock);
    if (waits) {
        list_append(&name->waiters, &visitor->in_waiters);
        quern_receive(op, visitor->stream, &visitor->greeting, 1, on_waiter_left);
    }
    pthread_mutex_unlock(&names_lock);
    if (!waits)
        dismiss(visitor);
}

static void on_accepted(quern_op *op) {
    struct pipe_name *name = CONTAINING_RECORD(op, struct pipe_name, accept);
    struct visitor *visitor = op->opened ? calloc(1, sizeof *visitor) : NULL;
    if (visitor) {
        compat_retain(name);
        visitor->name = name;
        visitor->stream = op->opened;
        quern_receive(&visitor->op, visitor->stream, &visitor->greeting, sizeof visitor->greeting,
                      on_greeted);
    } else if (op->opened) {
        quern_discard(op->opened);
    }
    pthread_mutex_lock(&names_lock);
    bool goes_on = name->listener && quern_accept(op, name->listener, NULL, on_accepted) == 0;
    pthread_mutex_unlock(&names_lock);
    if (!goes_on)
        compat_release(name);
}

static NTSTATUS add_name(const struct pipe *first, struct pipe_name **added) {
    static const struct object_type type = {0};
    struct pipe_name *name = compat_object_create(&type, sizeof *name);
    NTSTATUS status =
        name ? compat_pipe_listen(&first->address, &name->listener) : STATUS_NO_MEMORY;
    if (status != STATUS_SUCCESS) {
        compat_release(name);
        return status;
    }
    name->address = first->address;
    name->facts = first->facts;
    list_init(&name->listening);
    list_init(&name->waiters);
    list_append(&names, &name->in_names);
    quern_accept(&name->accept, name->listener, NULL, on_accepted);
    *added = name;
    return STATUS_SUCCESS;
}

static struct pipe_name *find_name(const struct sockaddr_un *address) {
    FOR_EACH_IN_LIST(struct pipe_name, name, &names, in_names)
        if (strcmp(name->address.sun_path, address->sun_path) == 0)
            return name;
    return NULL;
}

static NTSTATUS join_name(struct pipe *pipe, bool must_be_first) {
    pthread_mutex_lock(&names_lock);
    struct pipe_name *name = find_name(&pipe->address);
    NTSTATUS status = STATUS_SUCCESS;
    if (!name)
        status = add_name(pipe, &name);
    else if (name->facts.most_instances != PIPE_UNLIMITED_INSTANCES &&
             name->facts.instances == name->facts.most_instances)
        status = STATUS_PIPE_BUSY;
    else if (must_be_first || name->facts.access != pipe->facts.access)
        status = STATUS_ACCESS_DENIED;
    if (status == STATUS_SUCCESS) {
        compat_retain(name);
        pipe->name = name;
        pipe->facts.most_instances = name->facts.most_instances;
        name->facts.instances++;
        list_append(&name->listening, &pipe->in_name);
        answer_waiters(name, STATUS_SUCCESS);
    }
    pthread_mutex_unlock(&names_lock);
    return status;
}

void compat_pipe_leave_name(struct pipe *pipe) {
    pthread_mutex_lock(&names_lock);
    struct pipe_name *name = pipe->name;
    pipe->name = NULL;
    stop_listening(pipe);
    if (name && --name->facts.instances == 0) {
        /* The close may take a moment, and the name must be free at once. */
        unlink(name->address.sun_path);
        link_remove(&name->in_names);
        quern_discard(name->listener);
        name->listener = NULL;
        answer_waiters(name, STATUS_OF(ERROR_FILE_NOT_FOUND));
    }
    pthread_mutex_unlock(&names_lock);
    compat_release(name);
}

static bool are_valid(DWORD open_mode, DWORD pipe_mode, DWORD most_instances) {
    const DWORD flags =
        FILE_FLAG_OVERLAPPED | FILE_FLAG_FIRST_PIPE_INSTANCE | FILE_FLAG_WRITE_THROUGH;
    const DWORD modes =
        PIPE_NOWAIT | PIPE_READMODE_MESSAGE | PIPE_TYPE_MESSAGE | PIPE_REJECT_REMOTE_CLIENTS;
    return (open_mode & PIPE_ACCESS_DUPLEX) && !(open_mode & ~(flags | PIPE_ACCESS_DUPLEX)) &&
           !(pipe_mode & ~modes) &&
           (pipe_mode & (PIPE_READMODE_MESSAGE | PIPE_TYPE_MESSAGE)) != PIPE_READMODE_MESSAGE &&
           most_instances >= 1 && most_instances <= PIPE_UNLIMITED_INSTANCES;
}

HANDLE CreateNamedPipeA(LPCSTR name, DWORD open_mode, DWORD pipe_mode, DWORD most_instances,
                        DWORD out_size, DWORD in_size, DWORD timeout_ms,
                        LPSECURITY_ATTRIBUTES security) {
    struct pipe_facts facts = {.access = open_mode & PIPE_ACCESS_DUPLEX,
                               .type = pipe_mode & PIPE_TYPE_MESSAGE,
                               .out_size = out_size,
                               .in_size = in_size,
                               .most_instances = most_instances,
                               .timeout_ms = timeout_ms,
                               .server_process = GetCurrentProcessId()};
    struct pipe *pipe = compat_pipe_create(&facts, true, open_mode & FILE_FLAG_OVERLAPPED);
    NTSTATUS status = pipe ? compat_pipe_address(name, &pipe->address) : STATUS_NO_MEMORY;
    if (status == STATUS_SUCCESS && !are_valid(open_mode, pipe_mode, most_instances))
        status = STATUS_INVALID_PARAMETER;
    if (status == STATUS_SUCCESS && security && security->lpSecurityDescriptor)
        status = STATUS_NOT_SUPPORTED;
    if (status == STATUS_SUCCESS) {
        pipe->mode = pipe_mode & (PIPE_NOWAIT | PIPE_READMODE_MESSAGE);
        status = join_name(pipe, open_mode & FILE_FLAG_FIRST_PIPE_INSTANCE);
    }
    if (!compat_win32_result(status))
        compat_release(pipe);
    HANDLE handle = status == STATUS_SUCCESS ? compat_handle_open(pipe) : NULL;
    return handle ? handle : INVALID_HANDLE_VALUE;
}

HANDLE CreateNamedPipeW(LPCWSTR name, DWORD open_mode, DWORD pipe_mode, DWORD most_instances,
                        DWORD out_size, DWORD in_size, DWORD timeout_ms,
                        LPSECURITY_ATTRIBUTES security) {
    WITH_NARROW(HANDLE, name, INVALID_HANDLE_VALUE,
                CreateNamedPipeA(narrow, open_mode, pipe_mode, most_instances, out_size, in_size,
                                 timeout_ms, security));
}

/* With both locks held. */
static NTSTATUS begin_listening(struct pipe *pipe) {
    if (!pipe->is_server)
        return STATUS_OF(ERROR_INVALID_FUNCTION);
    compat_pipe_advance(pipe);
    if (pipe->connection)
        return pipe->state == PIPE_IS_CONNECTED ? STATUS_PIPE_CONNECTED : STATUS_PIPE_CLOSING;
    if (pipe->name && pipe->state != PIPE_IS_LISTENING) {
        stop_listening(pipe);
        list_append(&pipe->name->listening, &pipe->in_name);
        answer_waiters(pipe->name, STATUS_SUCCESS);
    }
    pipe->state = PIPE_IS_LISTENING;
    return pipe->mode & PIPE_NOWAIT ? STATUS_PIPE_LISTENING : STATUS_SUCCESS;
}

BOOL ConnectNamedPipe(HANDLE handle, LPOVERLAPPED overlapped) {
    pthread_mutex_lock(&names_lock);
    struct pipe *pipe = compat_channel_lock(handle, KIND_PIPE);
    NTSTATUS status = pipe ? begin_listening(pipe) : STATUS_INVALID_HANDLE;
    pthread_mutex_unlock(&names_lock);
    if (!pipe)
        return compat_win32_result(status);
    struct request *request;
    if (overlapped)
        overlapped->Internal = STATUS_PENDING;
    if (status == STATUS_SUCCESS)
        status = compat_request_begin(&pipe->channel, (struct notice){.overlapped = overlapped},
                                      &request);
    if (status == STATUS_SUCCESS) {
        request->status_at_close = STATUS_PIPE_BROKEN;
        list_append(&pipe->connects, &request->in_queue);
        status = compat_request_conclude(request, STATUS_PENDING, INFINITE, NULL);
    }
    return compat_win32_result(compat_channel_unlock(&pipe->channel, status));
}

BOOL DisconnectNamedPipe(HANDLE handle) {
    struct pipe *pipe = compat_channel_lock(handle, KIND_PIPE);
    if (!pipe)
        return compat_fail(ERROR_INVALID_HANDLE);
    NTSTATUS status = !pipe->is_server                      ? STATUS_OF(ERROR_INVALID_FUNCTION)
                      : pipe->state == PIPE_IS_DISCONNECTED ? STATUS_PIPE_DISCONNECTED
                                                            : STATUS_SUCCESS;
    if (status == STATUS_SUCCESS) {
        compat_pipe_detach(pipe, false);
        compat_channel_settle(&pipe->channel);
    }
    return compat_win32_result(compat_channel_unlock(&pipe->channel, status));
}
