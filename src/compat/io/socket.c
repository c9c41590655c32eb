/* Making, naming and closing sockets. */
#include "compat/io/socket.h"

#include "posix/new_socket.h"

#include <sys/resource.h>

static atomic_int startups;

static bool is_started(void) {
    return atomic_load(&startups) > 0;
}

NTSTATUS compat_socket_absence(void) {
    return is_started() ? STATUS_INVALID_HANDLE : STATUS_OF(WSANOTINITIALISED);
}

/* Windows has no limit on sockets, so no program that was written for it raises this one. */
static void raise_descriptor_limit(void) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = max(limit.rlim_cur, min(limit.rlim_max, (rlim_t)1 << 20));
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

int WSAStartup(WORD version, LPWSADATA data) {
    if (!data)
        return WSAEFAULT;
    if (LOBYTE(version) == 0)
        return WSAVERNOTSUPPORTED;
    if (!quern_iocp_runtime())
        return WSASYSNOTREADY;
    int major = min(LOBYTE(version), 2);
    int minor = LOBYTE(version) > 2 ? 2 : min(HIBYTE(version), major);
    *data = (WSADATA){.wVersion = MAKEWORD(major, minor),
                      .wHighVersion = WINSOCK_VERSION,
                      .szDescription = "Quern",
                      .szSystemStatus = "Running"};
    if (atomic_fetch_add(&startups, 1) == 0)
        raise_descriptor_limit();
    return 0;
}

static void close_handle(HANDLE handle) {
    compat_handle_close(handle, KIND_SOCKET);
}

int WSACleanup(void) {
    int count = atomic_load(&startups);
    while (count > 0 && !atomic_compare_exchange_weak(&startups, &count, count - 1)) {
    }
    if (count == 1)
        compat_handles_visit(KIND_SOCKET, close_handle);
    return compat_winsock_result(count > 0 ? STATUS_SUCCESS : STATUS_OF(WSANOTINITIALISED));
}

static int open_descriptor(int family, bool datagram) {
    int descriptor = posix_create_socket(family, datagram ? SOCK_DGRAM : SOCK_STREAM), on = 1;
    if (descriptor >= 0 && family == AF_INET6) /* Windows's default. */
        setsockopt(descriptor, IPPROTO_IPV6, IPV6_V6ONLY, &on, sizeof on);
    return descriptor;
}

void compat_socket_connected(struct socket *socket) {
    socket->state = SOCKET_CONNECTED;
    socket->bound = true;
    socket->connected_ns = quern_now();
}

/* The program may know from its peer that a connect has ended, before the callback has run. */
struct socket *compat_socket_lock(SOCKET handle) {
    struct socket *socket = compat_channel_lock((HANDLE)handle, KIND_SOCKET);
    if (!socket || socket->state != SOCKET_CONNECTING)
        return socket;
    while (socket->state == SOCKET_CONNECTING && compat_socket_is_ready(socket, OUTPUT))
        uv_cond_wait(&socket->channel.changed, &socket->channel.lock);
    if (!socket->channel.closed)
        return socket;
    compat_channel_unlock(&socket->channel, STATUS_SUCCESS);
    return NULL;
}

NTSTATUS compat_socket_adopt(struct socket *socket) {
    if (socket->native)
        return STATUS_SUCCESS;
    int status = quern_socket_adopt(quern_io_executor(quern_iocp_runtime()), socket->descriptor,
                                    &socket->native);
    compat_options_restore_delay(socket);
    return compat_from_quern(status);
}

void compat_socket_replace(struct socket *socket, int descriptor, quern_handle *native) {
    compat_watch_close(socket);
    if (socket->native)
        quern_discard(socket->native);
    else if (socket->descriptor >= 0)
        (socket->bound ? quern_descriptor_close : close)(socket->descriptor);
    socket->descriptor = descriptor;
    socket->native = native;
    socket->state = SOCKET_IDLE;
    socket->shut[INPUT] = socket->shut[OUTPUT] = socket->lacks_context = socket->drained = false;
    socket->failure = socket->connect_failure = STATUS_SUCCESS;
    socket->misses = 0;
}

NTSTATUS compat_socket_renew(struct socket *socket) {
    int descriptor = open_descriptor(socket->family, false);
    if (descriptor < 0)
        return socket->failure = compat_from_errno(errno);
    compat_options_carry(socket, descriptor, 0);
    compat_socket_replace(socket, descriptor, NULL);
    return STATUS_SUCCESS;
}

NTSTATUS compat_socket_error(struct socket *socket, NTSTATUS status) {
    if (status == STATUS_DEVICE_NOT_READY)
        return STATUS_PENDING;
    if (socket->datagram)
        return status == STATUS_CONNECTION_REFUSED ? STATUS_PORT_UNREACHABLE : status;
    if (socket->state != SOCKET_CONNECTED || status == STATUS_ACCESS_VIOLATION ||
        status == STATUS_INVALID_PARAMETER || status == STATUS_NO_MEMORY)
        return status;
    bool reset = status == STATUS_PIPE_BROKEN || status == STATUS_INVALID_CONNECTION;
    if (socket->failure == STATUS_SUCCESS)
        socket->failure = reset ? STATUS_CONNECTION_RESET : status;
    return socket->failure;
}

/* When this returns, the program may free its buffers and bind the port again. */
static void close_socket(struct object *object) {
    struct socket *socket = (struct socket *)object;
    quern_op closing;
    pthread_mutex_lock(&socket->channel.lock);
    compat_selection_set(socket, NULL, 0);
    compat_channel_close(&socket->channel);
    compat_request_queue_close(socket);
    if (socket->accept) {
        pthread_mutex_unlock(&socket->channel.lock);
        compat_accept_abort(socket);
        pthread_mutex_lock(&socket->channel.lock);
    }
    /* A connection does not hold its port, so its close is not worth a wait. */
    if (socket->native && (socket->datagram || socket->state == SOCKET_LISTENING)) {
        compat_channel_close_native(&socket->channel, &closing, socket->native);
        socket->native = NULL;
        socket->descriptor = -1;
    }
    compat_socket_replace(socket, -1, NULL);
    compat_socket_changed(socket);
    while (socket->channel.closing != 0)
        uv_cond_wait(&socket->channel.changed, &socket->channel.lock);
    pthread_mutex_unlock(&socket->channel.lock);
}

struct socket *compat_socket_create(int descriptor, quern_handle *native, int family, bool datagram,
                                    bool overlapped) {
    static const struct channel_type type = {{KIND_SOCKET, close_socket, compat_channel_destroy},
                                             compat_socket_cancel};
    struct socket *socket = compat_channel_create(&type, sizeof *socket);
    if (!socket) {
        if (native)
            quern_discard(native);
        else
            close(descriptor);
        return NULL;
    }
    socket->channel.overlapped = overlapped;
    socket->descriptor = descriptor;
    socket->native = native;
    socket->family = family;
    socket->datagram = datagram;
    list_init(&socket->held[INPUT]);
    list_init(&socket->held[OUTPUT]);
    list_init(&socket->selects);
    return socket;
}

SOCKET compat_socket_open(struct socket *socket) {
    HANDLE handle = socket ? compat_handle_open(socket) : NULL;
    if (!handle)
        WSASetLastError(WSAENOBUFS);
    return handle ? (SOCKET)handle : INVALID_SOCKET;
}

static int check_kind(int family, int type, int protocol) {
    if (family != AF_INET && family != AF_INET6)
        return WSAEAFNOSUPPORT;
    if (type != SOCK_STREAM && type != SOCK_DGRAM)
        return WSAESOCKTNOSUPPORT;
    return protocol == 0 || protocol == (type == SOCK_DGRAM ? IPPROTO_UDP : IPPROTO_TCP)
               ? 0
               : WSAEPROTONOSUPPORT;
}

SOCKET WSASocketA(int family, int type, int protocol, LPWSAPROTOCOL_INFO provider, GROUP group,
                  DWORD flags) {
    if (family == AF_UNSPEC && protocol != 0)
        family = AF_INET;
    if (type == 0)
        type = protocol == IPPROTO_UDP ? SOCK_DGRAM : SOCK_STREAM;
    int error = is_started() ? check_kind(family, type, protocol) : WSANOTINITIALISED;
    if (error == 0 && (provider || group != 0 ||
                       (flags & ~(DWORD)(WSA_FLAG_OVERLAPPED | WSA_FLAG_REGISTERED_IO |
                                         WSA_FLAG_NO_HANDLE_INHERIT))))
        error = WSAEINVAL;
    int descriptor = error == 0 ? open_descriptor(family, type == SOCK_DGRAM) : -1;
    if (descriptor >= 0) {
        struct socket *socket =
            compat_socket_create(descriptor, NULL, family, type == SOCK_DGRAM,
                                 flags & (WSA_FLAG_OVERLAPPED | WSA_FLAG_REGISTERED_IO));
        if (socket)
            socket->is_for_registered_io = flags & WSA_FLAG_REGISTERED_IO;
        return compat_socket_open(socket);
    }
    WSASetLastError(error != 0 ? error : compat_to_winsock(compat_from_errno(errno)));
    return INVALID_SOCKET;
}

SOCKET quern_iocp_socket(int family, int type, int protocol) {
    return WSASocketA(family, type, protocol, NULL, 0, WSA_FLAG_OVERLAPPED);
}

int closesocket(SOCKET handle) {
    return compat_handle_close((HANDLE)handle, KIND_SOCKET)
               ? 0
               : compat_winsock_result(compat_socket_absence());
}

static void reuse_address(const struct socket *socket, int on) {
    setsockopt(socket->descriptor, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
}

/* On Windows, connections that linger from an earlier listener do not hold its port. Here that
 * takes SO_REUSEADDR on both listeners; it is set late, so that a port that is only bound stays
 * taken. */
static NTSTATUS bind_socket(struct socket *socket, const struct sockaddr *address, int size) {
    NTSTATUS status =
        socket->bound ? STATUS_INVALID_PARAMETER : compat_address_check(socket, address, size);
    if (status != STATUS_SUCCESS)
        return status;
    socklen_t exact = compat_address_size(socket->family);
    int result = bind(socket->descriptor, address, exact);
    if (result < 0 && errno == EADDRINUSE && !socket->datagram) {
        reuse_address(socket, true);
        result = bind(socket->descriptor, address, exact);
    }
    socket->bound = result == 0;
    return result == 0 ? STATUS_SUCCESS : compat_from_errno(errno);
}

int quern_iocp_bind(SOCKET handle, const struct sockaddr *address, int size) {
    struct socket *socket = compat_socket_lock(handle);
    return compat_socket_leave(socket, socket ? bind_socket(socket, address, size) : 0);
}

static NTSTATUS start_listening(struct socket *socket, int backlog) {
    if (socket->datagram)
        return STATUS_NOT_SUPPORTED;
    if (socket->state == SOCKET_CONNECTED || socket->state == SOCKET_CONNECTING)
        return STATUS_OF(WSAEISCONN);
    if (!socket->bound || socket->accept)
        return STATUS_INVALID_PARAMETER;
    reuse_address(socket, true);
    if (listen(socket->descriptor, backlog == SOMAXCONN ? INT_MAX : backlog) < 0)
        return compat_from_errno(errno);
    socket->state = SOCKET_LISTENING;
    compat_socket_changed(socket);
    return STATUS_SUCCESS;
}

int quern_iocp_listen(SOCKET handle, int backlog) {
    struct socket *socket = compat_socket_lock(handle);
    return compat_socket_leave(socket, socket ? start_listening(socket, backlog) : 0);
}

static NTSTATUS get_name(struct socket *socket, bool peer, struct sockaddr *address, int *size) {
    socklen_t exact = compat_address_size(socket->family);
    if (peer && (socket->state != SOCKET_CONNECTED || socket->lacks_context))
        return STATUS_INVALID_CONNECTION;
    if (!socket->bound)
        return STATUS_INVALID_PARAMETER;
    if (!address || !size || *size < (int)exact)
        return STATUS_ACCESS_VIOLATION;
    if (peer)
        memcpy(address, &socket->peer, exact);
    else if (getsockname(socket->descriptor, address, &exact) < 0)
        return compat_from_errno(errno);
    *size = (int)exact;
    return STATUS_SUCCESS;
}

int quern_iocp_getsockname(SOCKET handle, struct sockaddr *address, int *size) {
    struct socket *socket = compat_socket_lock(handle);
    return compat_socket_leave(socket, socket ? get_name(socket, false, address, size) : 0);
}

int quern_iocp_getpeername(SOCKET handle, struct sockaddr *address, int *size) {
    struct socket *socket = compat_socket_lock(handle);
    return compat_socket_leave(socket, socket ? get_name(socket, true, address, size) : 0);
}
