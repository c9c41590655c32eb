#include "win32/socket.h"

#include "sockets/socket.h"
#include "win32/status.h"
#include "win32/udp.h"

#include <mstcpip.h>

enum {
    DEFAULT_KEEP_IDLE_SECONDS = 7200,
    KEEP_ALIVE_INTERVAL_MS = 1000,
    LEAST_BUFFER_BYTES = 4096,
    MOST_PLAIN_BACKLOG = 200,
    MOST_HINTED_BACKLOG = 65535
};

int socket_last_status(void) {
    return last_status();
}

/* SO_REUSEADDR means here that any socket may take the port over, and it spreads no load. */
int socket_claim_address(uv_os_sock_t socket, const struct socket_plan *plan) {
    if (plan->config->reuse_port)
        return plan->datagram ? socket_set_integer(socket, SOL_SOCKET, SO_REUSEADDR, 1)
                              : QUERN_ENOTSUP;
    bool serves = plan->listen || plan->datagram;
    return serves ? socket_set_integer(socket, SOL_SOCKET, SO_EXCLUSIVEADDRUSE, 1) : 0;
}

/* Windows cuts a plain backlog, even SOMAXCONN, to about 200, and it refuses the clients that do
 * not fit. A longer one is asked for by its negative: that is SOMAXCONN_HINT, which MinGW lacks. */
int socket_backlog_argument(uint32_t backlog) {
    if (backlog == 0 || backlog > MOST_HINTED_BACKLOG)
        backlog = MOST_HINTED_BACKLOG;
    return backlog <= MOST_PLAIN_BACKLOG ? (int)backlog : -(int)backlog;
}

int socket_access_unsent_limit(uv_os_sock_t socket, bool set, uint64_t *bytes) {
    (void)socket;
    (void)set;
    (void)bytes;
    return QUERN_ENOPROTOOPT;
}

int socket_access_byte(uv_os_sock_t socket, int name, bool set, uint64_t *value) {
    return socket_access_integer(socket, IPPROTO_IP, name, set, value);
}

/* The control code has no counterpart that reads, so the attachment remembers. */
int socket_access_keep_idle(const struct endpoint *endpoint, bool set, uint64_t *seconds) {
    struct attachment *attachment = attachment_of(endpoint);
    if (!set) {
        *seconds = LOAD_RELAXED(&attachment->keep_idle_seconds);
        return 0;
    }
    if (*seconds > UINT32_MAX / 1000)
        return QUERN_EINVAL;
    struct tcp_keepalive values = {1, (ULONG)*seconds * 1000, KEEP_ALIVE_INTERVAL_MS};
    DWORD size;
    int status = socket_checked(WSAIoctl(socket_of(endpoint), SIO_KEEPALIVE_VALS, &values,
                                         sizeof values, NULL, 0, &size, NULL, NULL));
    if (status == 0)
        STORE_RELAXED(&attachment->keep_idle_seconds, (unsigned)*seconds);
    return status;
}

SOCKET winsock_create(int family, int type, int protocol) {
    return WSASocketW(family, type, protocol, NULL, 0,
                      WSA_FLAG_OVERLAPPED | WSA_FLAG_NO_HANDLE_INHERIT);
}

int winsock_stop_blocking(SOCKET socket) {
    u_long on = 1;
    return socket_checked(ioctlsocket(socket, FIONBIO, &on));
}

bool winsock_find_extension(SOCKET socket, GUID name, void *function, DWORD size) {
    return WSAIoctl(socket, SIO_GET_EXTENSION_FUNCTION_POINTER, &name, sizeof name, function, size,
                    &size, NULL, NULL) == 0;
}

/* As a handle, NO_NATIVE would stand for the process. */
static bool is_open(const struct endpoint *endpoint) {
    DWORD flags;
    return endpoint->native != NO_NATIVE && GetHandleInformation(native_handle(endpoint), &flags);
}

int winsock_open(struct backend *backend, const struct socket_plan *plan,
                 struct endpoint *endpoint) {
    (void)backend;
    SOCKET socket = winsock_create(plan->family == QUERN_IPV4 ? AF_INET : AF_INET6,
                                   plan->datagram ? SOCK_DGRAM : SOCK_STREAM, 0);
    if (socket == INVALID_SOCKET)
        return last_status();
    /* ConnectEx takes only a socket that is bound. */
    quern_address any = {.family = (uint16_t)plan->family};
    struct socket_plan bound = *plan;
    bound.local = plan->local ? plan->local : &any;
    if (plan->datagram)
        udp_ask_for_control(socket);
    int status = winsock_stop_blocking(socket);
    if (status == 0)
        status = socket_configure(socket, &bound);
    if (status < 0)
        closesocket(socket);
    endpoint->native = (quern_native)socket;
    return status;
}

int winsock_adopt(struct endpoint *endpoint) {
    int status = is_open(endpoint) ? socket_examine(endpoint) : QUERN_EBADF;
    if (status == 0)
        status = winsock_stop_blocking(socket_of(endpoint));
    if (status == 0 && endpoint->kind == ENDPOINT_DATAGRAM)
        udp_ask_for_control(socket_of(endpoint));
    if (status == 0 && !SetHandleInformation(native_handle(endpoint), HANDLE_FLAG_INHERIT, 0))
        status = last_status();
    return status;
}

/* A reset shows in a poll, and not as the socket's error. */
bool winsock_has_failed(const struct endpoint *endpoint) {
    WSAPOLLFD state = {.fd = socket_of(endpoint), .events = POLLIN};
    return WSAPoll(&state, 1, 0) == 1 && (state.revents & POLLERR);
}

/* A size of 0 would turn off the buffering that non-blocking calls rely on. */
int winsock_option(const struct endpoint *endpoint, quern_option option, bool set,
                   uint64_t *value) {
    if (endpoint->traits & TRAIT_PIPE)
        return QUERN_ENOTSOCK;
    if (set && (option == QUERN_OPTION_SEND_BUFFER || option == QUERN_OPTION_RECEIVE_BUFFER))
        *value = LARGER(*value, LEAST_BUFFER_BYTES);
    return socket_option(endpoint, option, set, value);
}

int winsock_address(const struct endpoint *endpoint, bool peer, quern_address *address) {
    return endpoint->traits & TRAIT_PIPE ? QUERN_ENOTSOCK : socket_address(endpoint, peer, address);
}

/* A layered provider whose sockets are not the kernel's own handles loses completions if the port
 * is skipped. */
int winsock_describe(const struct endpoint *endpoint, struct attachment *attachment) {
    WSAPROTOCOL_INFOW provider;
    int size = sizeof provider;
    if (getsockopt(socket_of(endpoint), SOL_SOCKET, SO_PROTOCOL_INFOW, (char *)&provider, &size))
        return GetLastError() != WSAENOTSOCK ? last_status()
               : is_open(endpoint)           ? QUERN_ENOTSOCK
                                             : QUERN_EBADF;
    attachment->skips_port = provider.dwServiceFlags1 & XP1_IFS_HANDLES;
    attachment->family = provider.iAddressFamily;
    attachment->protocol = provider.iProtocol;
    STORE_RELAXED(&attachment->keep_idle_seconds, DEFAULT_KEEP_IDLE_SECONDS);
    attachment->base = socket_of(endpoint);
    if (endpoint->kind == ENDPOINT_DATAGRAM &&
        !winsock_find_extension(socket_of(endpoint), (GUID)WSAID_WSARECVMSG,
                                &attachment->receive_message, sizeof attachment->receive_message))
        return last_status();
    DWORD written;
    return attachment->skips_port
               ? 0
               : socket_checked(WSAIoctl(socket_of(endpoint), SIO_BASE_HANDLE, NULL, 0,
                                         &attachment->base, sizeof attachment->base, &written, NULL,
                                         NULL));
}

void winsock_close(SOCKET socket, bool reset) {
    if (reset)
        socket_reset_on_close(socket);
    closesocket(socket);
}
