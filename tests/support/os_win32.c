/* os.h for Windows. */
#include "os.h"

#include "counter.h"

#include <stdlib.h>
#include <string.h>
#include <uv.h>

void os_init(void) {
    WSADATA winsock;
    WSAStartup(MAKEWORD(2, 2), &winsock);
}

/* Wine 10 accepts a non-blocking send whole, and writes in the background what did not fit. It
 * drops that part as soon as it notices that the peer has shut its own direction down. */
static bool loses_sent_bytes_at_a_half_close(void) {
    static char data[2 * 1024 * 1024];
    quern_address address = {.family = QUERN_IPV4, .bytes = {127, 0, 0, 1}};
    quern_native listener = os_listen(&address), peer = os_connect(&address);
    quern_native sender = os_accept(listener);
    u_long on = 1;
    ioctlsocket((SOCKET)sender, FIONBIO, &on);
    long missing = send((SOCKET)sender, data, sizeof data, 0);
    os_shutdown(peer);
    WSAPoll(&(WSAPOLLFD){.fd = (SOCKET)sender, .events = POLLIN}, 1,
            PATIENCE_NS / QUERN_MILLISECOND);
    os_shutdown(sender);
    for (long count; (count = os_receive(peer, data, sizeof data)) > 0;)
        missing -= count;
    os_close(peer);
    os_close(sender);
    os_close(listener);
    return missing > 0;
}

const char *os_known_defect(const char *test) {
    static const struct {
        const char *test, *defect;
    } wine_defects[] = {
        {"buffer_sizes_in_the_config_reach_accepted_and_connected_streams",
         "Wine ignores SO_UPDATE_ACCEPT_CONTEXT, and misreports an accepted socket's buffers."},
        {"a_computing_worker_gets_no_stand_in_for_equally_urgent_tasks",
         "Wine does not tell a thread's state, so a computing worker looks blocked."},
        {"a_joiner_gets_no_stand_in_but_timers_and_the_high_lane_go_on",
         "Wine does not tell a thread's state, so a computing worker looks blocked."},
        {"no_more_threads_work_at_once_than_the_limit",
         "Wine does not tell a thread's state, so a computing thread looks blocked."},
        {"appends_of_several_handles_neither_overwrite_nor_split_each_other",
         "Wine finds a file's end and writes there in two steps."},
        {"an_icmp_error_fails_one_operation_of_a_connected_socket",
         "Wine swallows the ICMP error of a UDP socket that is polled, and stops polling it."},
        {"a_rename_replaces_a_file_that_is_open", "Wine has no POSIX semantics for renaming."},
        {"sending a control message", "Wine's WSASendMsg ignores its control messages."},
        {"telling a broadcast apart", "Wine does not set MSG_BCAST."},
        {"leaving a group twice", "Wine turns EADDRNOTAVAIL from an option into WSAEINVAL."},
        {"listening on a local name twice", "Wine ignores FILE_FLAG_FIRST_PIPE_INSTANCE."},
    };
    typedef const char *version_fn(void);
    version_fn *wine_version = (version_fn *)(void (*)(void))GetProcAddress(
        GetModuleHandleW(L"ntdll"), "wine_get_version");
    if (!wine_version)
        return NULL;
    for (size_t i = 0; i < sizeof wine_defects / sizeof *wine_defects; i++)
        if (strcmp(test, wine_defects[i].test) == 0)
            return wine_defects[i].defect;
    if (strcmp(test, "the_name_of_an_open_file_is_free_as_soon_as_it_is_removed") == 0 &&
        strtol(wine_version(), NULL, 10) < 10)
        return "This Wine has no POSIX semantics for deleting.";
    if ((strcmp(test, "a_graceful_close_still_flushes_when_the_peer_ended_first") == 0 ||
         strcmp(test, "random_sends_and_receives_keep_every_byte_in_order") == 0) &&
        loses_sent_bytes_at_a_half_close())
        return "This Wine drops bytes of a send that succeeded when the peer shuts down.";
    return NULL;
}

static int convert(const quern_address *address, SOCKADDR_INET *converted) {
    memset(converted, 0, sizeof *converted);
    converted->Ipv4.sin_port = htons(address->port);
    if (address->family == QUERN_IPV4) {
        converted->si_family = AF_INET;
        memcpy(&converted->Ipv4.sin_addr, address->bytes, 4);
        return sizeof converted->Ipv4;
    }
    converted->si_family = AF_INET6;
    memcpy(&converted->Ipv6.sin6_addr, address->bytes, 16);
    return sizeof converted->Ipv6;
}

static void set_option(SOCKET socket, int level, int name, DWORD value) {
    setsockopt(socket, level, name, (const char *)&value, sizeof value);
}

static SOCKET configure(SOCKET socket) {
    set_option(socket, SOL_SOCKET, SO_RCVTIMEO, PATIENCE_NS / QUERN_MILLISECOND);
    set_option(socket, SOL_SOCKET, SO_SNDTIMEO, PATIENCE_NS / QUERN_MILLISECOND);
    set_option(socket, SOL_SOCKET, SO_RCVBUF, OS_SOCKET_BUFFER);
    set_option(socket, SOL_SOCKET, SO_SNDBUF, OS_SOCKET_BUFFER);
    set_option(socket, IPPROTO_TCP, TCP_NODELAY, 1);
    return socket;
}

static quern_native give_up(SOCKET socket) {
    closesocket(socket);
    return OS_NO_SOCKET;
}

quern_native os_listen(quern_address *address) {
    SOCKADDR_INET local;
    int size = convert(address, &local);
    SOCKET listener = configure(socket(local.si_family, SOCK_STREAM, 0));
    if (bind(listener, (SOCKADDR *)&local, size) != 0 || listen(listener, 128) != 0)
        return give_up(listener);
    address->port = os_local_port((quern_native)listener);
    return (quern_native)listener;
}

static int events_of(quern_native socket, int timeout_ms) {
    WSAPOLLFD entry = {.fd = (SOCKET)socket, .events = POLLIN};
    return WSAPoll(&entry, 1, timeout_ms) == 1 ? entry.revents : 0;
}

/* SO_RCVTIMEO does not bound an accept here. */
quern_native os_accept(quern_native listener) {
    if (events_of(listener, PATIENCE_NS / QUERN_MILLISECOND) == 0)
        return OS_NO_SOCKET;
    return (quern_native)configure(accept((SOCKET)listener, NULL, NULL));
}

quern_native os_connect(const quern_address *address) {
    SOCKADDR_INET remote;
    int size = convert(address, &remote);
    SOCKET client = configure(socket(remote.si_family, SOCK_STREAM, 0));
    return connect(client, (SOCKADDR *)&remote, size) == 0 ? (quern_native)client : give_up(client);
}

quern_native os_datagram_socket(void) {
    return (quern_native)socket(AF_INET, SOCK_DGRAM, 0);
}

bool os_send(quern_native socket, const void *data, size_t size) {
    return send((SOCKET)socket, data, (int)size, 0) == (int)size;
}

long os_receive(quern_native socket, void *data, size_t size) {
    int count = recv((SOCKET)socket, data, (int)size, 0);
    /* Wine shows a reset that came before the call as an end, but still tells a poll. */
    if (count == 0 && (events_of(socket, 0) & POLLERR))
        return OS_RESET;
    if (count >= 0)
        return count;
    int error = WSAGetLastError();
    return error == WSAECONNRESET || error == WSAECONNABORTED ? OS_RESET : OS_FAILED;
}

bool os_readable(quern_native socket) {
    return events_of(socket, 0) != 0;
}

uint16_t os_local_port(quern_native socket) {
    SOCKADDR_INET local = {.Ipv6 = {0}};
    int size = sizeof local;
    getsockname((SOCKET)socket, (SOCKADDR *)&local, &size);
    return ntohs(local.Ipv4.sin_port);
}

static bool has_option(quern_native socket, int level, int name) {
    int value = 0, size = sizeof value;
    return getsockopt((SOCKET)socket, level, name, (char *)&value, &size) == 0 && value != 0;
}

bool os_has_no_delay(quern_native socket) {
    return has_option(socket, IPPROTO_TCP, TCP_NODELAY);
}

bool os_has_keep_alive(quern_native socket) {
    return has_option(socket, SOL_SOCKET, SO_KEEPALIVE);
}

void os_shutdown(quern_native socket) {
    shutdown((SOCKET)socket, SD_SEND);
}

void os_close(quern_native socket) {
    closesocket((SOCKET)socket);
}

void os_reset(quern_native socket) {
    struct linger at_once = {.l_onoff = 1};
    setsockopt((SOCKET)socket, SOL_SOCKET, SO_LINGER, (const char *)&at_once, sizeof at_once);
    os_close(socket);
}

bool os_is_inherited(quern_native native) {
    DWORD flags;
    return GetHandleInformation((HANDLE)native, &flags) && (flags & HANDLE_FLAG_INHERIT);
}

const char *os_local_prefix(void) {
    return "\\\\.\\pipe\\";
}

/* Only Wine has it. */
const char *os_full_file(void) {
    return "Z:\\dev\\full";
}

void os_obey_permissions(bool obey) {
    (void)obey;
}
