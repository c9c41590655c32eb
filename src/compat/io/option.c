/* Socket options and control codes. */
#include "compat/io/socket.h"

#include "posix/facilities.h"

#include <mstcpip.h>

enum {
    LINGER_OFF = -1,
    LINGER_INDEX = 0
};

/* Each is kept as the int that was given, which is also what Windows reads back. */
static const struct {
    int level, name;
} kept[KEPT_OPTIONS] = {
    {SOL_SOCKET, SO_LINGER},    {SOL_SOCKET, SO_KEEPALIVE},      {SOL_SOCKET, SO_SNDBUF},
    {SOL_SOCKET, SO_RCVBUF},    {SOL_SOCKET, SO_REUSEADDR},      {SOL_SOCKET, SO_EXCLUSIVEADDRUSE},
    {IPPROTO_TCP, TCP_NODELAY}, {IPPROTO_TCP, OPTION_KEEP_IDLE}, {IPPROTO_TCP, TCP_KEEPINTVL},
    {IPPROTO_TCP, TCP_KEEPCNT}, {SOL_SOCKET, SO_DEBUG}};

static int index_of(int level, int name) {
    for (int index = 0; index < KEPT_OPTIONS; index++)
        if (kept[index].level == level && kept[index].name == name)
            return index;
    return -1;
}

static bool is(int index, int name) {
    return kept[index].level == SOL_SOCKET && kept[index].name == name;
}

/* A buffer of 0 spares Windows a copy; here it would cripple the socket. And ports are exclusive
 * already. Windows too does nothing with SO_DEBUG. */
static int apply(int descriptor, int index, int value) {
    if (is(index, SO_EXCLUSIVEADDRUSE) || is(index, SO_DEBUG) ||
        (value == 0 && (is(index, SO_SNDBUF) || is(index, SO_RCVBUF))))
        return 0;
    struct linger linger = {value != LINGER_OFF, max(value, 0)};
    return index == LINGER_INDEX
               ? setsockopt(descriptor, SOL_SOCKET, SO_LINGER, &linger, sizeof linger)
               : setsockopt(descriptor, kept[index].level, kept[index].name, &value, sizeof value);
}

static int get_kept(const struct socket *socket, int index) {
    int value = index == LINGER_INDEX ? LINGER_OFF : 0;
    if (socket->options.given & 1u << index)
        return socket->options.values[index];
    if (index != LINGER_INDEX && !is(index, SO_EXCLUSIVEADDRUSE) && !is(index, SO_REUSEADDR))
        getsockopt(socket->descriptor, kept[index].level, kept[index].name, &value,
                   &(socklen_t){sizeof value});
    return value;
}

static NTSTATUS set_kept(struct socket *socket, int index, int value) {
    if (apply(socket->descriptor, index, value) < 0)
        return compat_from_errno(errno);
    socket->options.given |= 1u << index;
    socket->options.values[index] = value;
    return STATUS_SUCCESS;
}

/* Setting a buffer's size would stop the system from tuning it, so an inherited one stays. */
void compat_options_carry(const struct socket *socket, int descriptor, unsigned others) {
    for (int index = 0; index < KEPT_OPTIONS; index++) {
        bool undoes = (others & 1u << index) && !is(index, SO_SNDBUF) && !is(index, SO_RCVBUF) &&
                      !is(index, SO_REUSEADDR);
        if (undoes || (socket->options.given & 1u << index))
            apply(descriptor, index, get_kept(socket, index));
    }
}

void compat_options_inherit(struct socket *socket, const struct options *from) {
    for (int index = 0; index < KEPT_OPTIONS; index++)
        if (from->given & 1u << index)
            set_kept(socket, index, from->values[index]);
    memcpy(socket->options.timeouts_ms, from->timeouts_ms, sizeof from->timeouts_ms);
}

void compat_options_keep_delay(struct socket *socket) {
    int index = index_of(IPPROTO_TCP, TCP_NODELAY);
    if (!socket->datagram)
        set_kept(socket, index, get_kept(socket, index));
}

void compat_options_restore_delay(const struct socket *socket) {
    int index = index_of(IPPROTO_TCP, TCP_NODELAY);
    if (!socket->datagram && socket->options.values[index] == 0)
        apply(socket->descriptor, index, 0);
}

static NTSTATUS set_own(struct socket *socket, int name, int value) {
    switch (name) {
    case SO_RCVTIMEO:
    case SO_SNDTIMEO:
        socket->options.timeouts_ms[name == SO_RCVTIMEO ? INPUT : OUTPUT] = (DWORD)value;
        return STATUS_SUCCESS;
    case SO_DONTLINGER:
        return set_kept(socket, LINGER_INDEX,
                        value ? LINGER_OFF : max(get_kept(socket, LINGER_INDEX), 0));
    case SO_BROADCAST:
    case SO_DONTROUTE:
        return setsockopt(socket->descriptor, SOL_SOCKET, name, &value, sizeof value) < 0
                   ? compat_from_errno(errno)
                   : STATUS_SUCCESS;
    default:
        return STATUS_OF(WSAENOPROTOOPT);
    }
}

static NTSTATUS update_context(struct socket *socket) {
    if (socket->state != SOCKET_CONNECTED || socket->accept)
        return STATUS_INVALID_CONNECTION;
    socket->lacks_context = false;
    socket->bound = true;
    return STATUS_SUCCESS;
}

static NTSTATUS set_option(struct socket *socket, int level, int name, const char *value,
                           int size) {
    if (level == SOL_SOCKET && name == SO_UPDATE_CONNECT_CONTEXT)
        return update_context(socket);
    int index = index_of(level, name), integer;
    LINGER linger;
    if (!value || size < (index == LINGER_INDEX ? (int)sizeof linger : 1))
        return STATUS_ACCESS_VIOLATION;
    if (size < (int)sizeof integer)
        integer = (unsigned char)*value; /* Programs pass a bool. */
    else
        memcpy(&integer, value, sizeof integer);
    if (index == LINGER_INDEX) {
        memcpy(&linger, value, sizeof linger);
        integer = linger.l_onoff ? linger.l_linger : LINGER_OFF;
    }
    if (index >= 0)
        return set_kept(socket, index, integer);
    if (level == SOL_SOCKET)
        return set_own(socket, name, integer);
    return setsockopt(socket->descriptor, level, name, value, (socklen_t)size) < 0
               ? compat_from_errno(errno)
               : STATUS_SUCCESS;
}

/* The listener is looked at first, since its lock may not be taken under another's. */
static int update_accept_context(SOCKET handle, const char *value, int size) {
    SOCKET listening;
    if (!value || size < (int)sizeof listening)
        return compat_winsock_result(STATUS_ACCESS_VIOLATION);
    memcpy(&listening, value, sizeof listening);
    struct socket *listener = compat_socket_lock(listening);
    struct options options = listener ? listener->options : (struct options){0};
    if (compat_socket_leave(listener, STATUS_SUCCESS) != 0)
        return SOCKET_ERROR;
    struct socket *socket = compat_socket_lock(handle);
    NTSTATUS status = socket ? update_context(socket) : STATUS_INVALID_HANDLE;
    if (status == STATUS_SUCCESS)
        compat_options_inherit(socket, &options);
    return compat_socket_leave_clearing(socket, status);
}

int quern_iocp_setsockopt(SOCKET handle, int level, int name, const char *value, int size) {
    if (level == SOL_SOCKET && name == SO_UPDATE_ACCEPT_CONTEXT)
        return update_accept_context(handle, value, size);
    struct socket *socket = compat_socket_lock(handle);
    return compat_socket_leave_clearing(socket,
                                        socket ? set_option(socket, level, name, value, size) : 0);
}

static bool get_own(struct socket *socket, int name, int *value) {
    switch (name) {
    case SO_RCVTIMEO:
    case SO_SNDTIMEO:
        *value = (int)socket->options.timeouts_ms[name == SO_RCVTIMEO ? INPUT : OUTPUT];
        return true;
    case SO_DONTLINGER:
        *value = get_kept(socket, LINGER_INDEX) == LINGER_OFF;
        return true;
    case SO_CONNECT_TIME:
        *value = socket->state == SOCKET_CONNECTED
                     ? (int)((quern_now() - socket->connected_ns) / QUERN_SECOND)
                     : -1;
        return true;
    case SO_ERROR:
        *value = socket->state == SOCKET_IDLE ? compat_to_winsock(socket->connect_failure) : 0;
        return true;
    case SO_ACCEPTCONN:
        *value = socket->state == SOCKET_LISTENING;
        return true;
    case SO_TYPE:
    case SO_BROADCAST:
    case SO_DONTROUTE:
        return getsockopt(socket->descriptor, SOL_SOCKET, name, value,
                          &(socklen_t){sizeof *value}) == 0;
    default:
        return false;
    }
}

static NTSTATUS get_option(struct socket *socket, int level, int name, char *value, int *size) {
    int index = index_of(level, name), integer = 0;
    if (!value || !size || *size < (index == LINGER_INDEX ? (int)sizeof(LINGER) : 1))
        return STATUS_ACCESS_VIOLATION;
    if (index < 0 && level != SOL_SOCKET)
        return getsockopt(socket->descriptor, level, name, value, (socklen_t *)size) < 0
                   ? compat_from_errno(errno)
                   : STATUS_SUCCESS;
    if (index >= 0)
        integer = get_kept(socket, index);
    else if (!get_own(socket, name, &integer))
        return STATUS_OF(WSAENOPROTOOPT);
    *size = *size < (int)sizeof integer ? 1 : (int)sizeof integer;
    if (index == LINGER_INDEX)
        memcpy(value, &(LINGER){integer != LINGER_OFF, (USHORT)max(integer, 0)}, sizeof(LINGER));
    else if (*size == 1)
        *value = (char)(integer != 0);
    else
        memcpy(value, &integer, sizeof integer);
    return STATUS_SUCCESS;
}

int quern_iocp_getsockopt(SOCKET handle, int level, int name, char *value, int *size) {
    struct socket *socket = compat_socket_lock(handle);
    return compat_socket_leave_clearing(socket,
                                        socket ? get_option(socket, level, name, value, size) : 0);
}

struct control {
    DWORD command;
    const void *input;
    DWORD input_size;
    void *output;
    DWORD output_size;
    size_t written;
};

static bool take_input(const struct control *control, void *value, size_t size) {
    return control->input && control->input_size >= size && memcpy(value, control->input, size);
}

static NTSTATUS give_output(struct control *control, const void *value, size_t size) {
    if (!control->output || control->output_size < size)
        return STATUS_ACCESS_VIOLATION;
    memcpy(control->output, value, control->written = size);
    return STATUS_SUCCESS;
}

static NTSTATUS find_extension(struct control *control) {
    typedef void (*function)(void);
    static const struct {
        GUID name;
        function address;
    } extensions[] = {{WSAID_ACCEPTEX, (function)AcceptEx},
                      {WSAID_GETACCEPTEXSOCKADDRS, (function)GetAcceptExSockaddrs},
                      {WSAID_CONNECTEX, (function)compat_connect_ex},
                      {WSAID_DISCONNECTEX, (function)compat_disconnect_ex},
                      {WSAID_TRANSMITFILE, (function)TransmitFile},
                      {WSAID_TRANSMITPACKETS, (function)compat_transmit_packets}};
    GUID name;
    if (!take_input(control, &name, sizeof name))
        return STATUS_ACCESS_VIOLATION;
    for (size_t i = 0; i < ARRAYSIZE(extensions); i++)
        if (memcmp(&name, &extensions[i].name, sizeof name) == 0)
            return give_output(control, &extensions[i].address, sizeof(function));
    return STATUS_INVALID_PARAMETER;
}

static NTSTATUS find_table(struct control *control) {
    GUID name;
    if (!take_input(control, &name, sizeof name))
        return STATUS_ACCESS_VIOLATION;
    return memcmp(&name, &(GUID)WSAID_MULTIPLE_RIO, sizeof name) == 0
               ? give_output(control, &compat_registered_calls, sizeof compat_registered_calls)
               : STATUS_INVALID_PARAMETER;
}

static NTSTATUS set_keep_alive(struct socket *socket, const struct control *control) {
    struct tcp_keepalive given;
    if (!take_input(control, &given, sizeof given))
        return STATUS_ACCESS_VIOLATION;
    NTSTATUS status = set_kept(socket, index_of(SOL_SOCKET, SO_KEEPALIVE), given.onoff != 0);
    if (status == STATUS_SUCCESS && given.onoff)
        status = set_kept(socket, index_of(IPPROTO_TCP, OPTION_KEEP_IDLE),
                          (int)max(given.keepalivetime / 1000, 1));
    if (status == STATUS_SUCCESS && given.onoff)
        status = set_kept(socket, index_of(IPPROTO_TCP, TCP_KEEPINTVL),
                          (int)max(given.keepaliveinterval / 1000, 1));
    return status;
}

static NTSTATUS perform(struct socket *socket, struct control *control) {
    int value = 0;
    switch (control->command) {
    case SIO_GET_EXTENSION_FUNCTION_POINTER:
        return find_extension(control);
    case SIO_GET_MULTIPLE_EXTENSION_FUNCTION_POINTER:
        return find_table(control);
    case SIO_KEEPALIVE_VALS:
        return set_keep_alive(socket, control);
    case SIO_UDP_CONNRESET:
        if (!take_input(control, &value, sizeof value))
            return STATUS_ACCESS_VIOLATION;
        socket->ignores_refusals = socket->datagram && !value;
        return socket->datagram ? STATUS_SUCCESS : STATUS_INVALID_PARAMETER;
    case (DWORD)FIONBIO:
        if (!take_input(control, &value, sizeof value))
            return STATUS_ACCESS_VIOLATION;
        if (!value && socket->selection)
            return STATUS_INVALID_PARAMETER;
        socket->nonblocking = value;
        return STATUS_SUCCESS;
    case (DWORD)FIONREAD:
        if (socket->state != SOCKET_LISTENING && ioctl(socket->descriptor, FIONREAD, &value) < 0)
            return compat_from_errno(errno);
        return give_output(control, &value, sizeof value);
    default:
        return STATUS_NOT_SUPPORTED;
    }
}

int WSAIoctl(SOCKET handle, DWORD command, LPVOID input, DWORD input_size, LPVOID output,
             DWORD output_size, DWORD *bytes, LPWSAOVERLAPPED overlapped,
             LPWSAOVERLAPPED_COMPLETION_ROUTINE routine) {
    struct control control = {command, input, input_size, output, output_size, 0};
    struct socket *socket = compat_socket_lock(handle);
    struct request *request = NULL;
    NTSTATUS status = STATUS_ACCESS_VIOLATION;
    if (socket && (bytes || overlapped))
        status = compat_request_begin(
            &socket->channel, (struct notice){.overlapped = overlapped, .socket_routine = routine},
            &request);
    if (status == STATUS_SUCCESS) {
        status = perform(socket, &control);
        request->bytes = control.written;
        compat_request_conclude(request, status, 0, bytes);
    }
    return compat_socket_leave_clearing(socket, status);
}

int ioctlsocket(SOCKET handle, long command, DWORD *value) {
    DWORD bytes;
    return WSAIoctl(handle, (DWORD)command, value, sizeof *value, value, sizeof *value, &bytes,
                    NULL, NULL);
}
