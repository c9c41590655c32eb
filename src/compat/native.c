/* The layer's runtime, and sockets that pass between the layer and Quern's own API. */
#include "compat/io/socket.h"

#include "posix/new_socket.h"

static const quern_config config = {
    /* Windows has no limit on posted packets, and programs use ports as work queues. */
    .port_packet_limit = INT32_MAX,
#ifdef THREADS_NEVER_RETIRE
    /* Only a shutdown joins the last thread to retire, and ThreadSanitizer calls that a leak. */
    .thread_linger_ns = QUERN_FOREVER,
#endif
};

quern_runtime *quern_iocp_runtime(void) {
    static _Atomic(quern_runtime *) shared;
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    quern_runtime *runtime = atomic_load(&shared);
    if (runtime)
        return runtime;
    pthread_mutex_lock(&lock);
    runtime = atomic_load(&shared);
    if (!runtime && quern_runtime_create(&config, &runtime) < 0)
        runtime = NULL;
    atomic_store(&shared, runtime);
    pthread_mutex_unlock(&lock);
    return runtime;
}

int quern_iocp_socket_to_native(SOCKET handle, quern_executor *executor, quern_handle **native) {
    struct socket *socket = compat_socket_lock(handle);
    if (!socket)
        return QUERN_ENOTSOCK;
    bool usable = socket->datagram || socket->state == SOCKET_LISTENING ||
                  (socket->state == SOCKET_CONNECTED && !socket->accept);
    int copy = usable ? fcntl(socket->descriptor, F_DUPFD_CLOEXEC, 0) : -1;
    compat_channel_unlock(&socket->channel, STATUS_SUCCESS);
    if (copy < 0)
        return usable ? QUERN_EMFILE : QUERN_ENOTCONN;
    int status = quern_socket_adopt(executor, copy, native);
    if (status < 0)
        close(copy);
    return status;
}

static int get_integer(int descriptor, int name) {
    int value = 0;
    getsockopt(descriptor, SOL_SOCKET, name, &value, &(socklen_t){sizeof value});
    return value;
}

int quern_iocp_socket_from_native(quern_handle *native, SOCKET *handle) {
    quern_native descriptor = -1;
    quern_address local;
    int status = handle ? quern_handle_native(native, &descriptor) : QUERN_EINVAL;
    if (status < 0)
        return status;
    if (quern_local_address(native, &local) < 0)
        return QUERN_ENOTSOCK;
    if (!quern_iocp_runtime())
        return QUERN_ENOMEM;
    int copy = posix_set_modes_or_close(fcntl((int)descriptor, F_DUPFD_CLOEXEC, 0));
    if (copy < 0)
        return QUERN_EMFILE;
    struct socket *socket =
        compat_socket_create(copy, NULL, local.family == QUERN_IPV4 ? AF_INET : AF_INET6,
                             get_integer(copy, SO_TYPE) == SOCK_DGRAM, true);
    if (!socket)
        return QUERN_ENOMEM;
    socket->bound = true;
    getpeername(copy, &socket->peer.any, &(socklen_t){sizeof socket->peer});
    compat_options_keep_delay(socket);
    if (get_integer(copy, SO_ACCEPTCONN))
        socket->state = SOCKET_LISTENING;
    else if (!socket->datagram || quern_peer_address(native, &local) == 0)
        compat_socket_connected(socket);
    *handle = compat_socket_open(socket);
    return *handle == INVALID_SOCKET ? QUERN_ENOMEM : 0;
}
