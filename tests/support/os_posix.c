/* os.h for Unix systems. */
#include "os.h"

#include "counter.h"

#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <unistd.h>

union socket_address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};

void os_init(void) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_cur < 4096) {
        limit.rlim_cur = limit.rlim_max < 4096 ? limit.rlim_max : 4096;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

/* They are on illumos and FreeBSD. */
static bool pipes_are_two_way(void) {
    int ends[2];
    if (pipe(ends) != 0)
        return false;
    bool two_way = (fcntl(ends[0], F_GETFL) & O_ACCMODE) == O_RDWR;
    close(ends[0]);
    close(ends[1]);
    return two_way;
}

const char *os_known_defect(const char *test) {
    if ((strcmp(test, "using the wrong end of a pipe") == 0 ||
         strcmp(test, "using_a_descriptor_the_wrong_way_fails_and_does_not_wait") == 0) &&
        pipes_are_two_way())
        return "this system's pipes are two-way";
    static const char *const emulated[][2] = {
        {"a_multicast_reaches_each_member_until_it_leaves",
         "qemu-user does not pass on IP_MULTICAST_IF"},
        {"dont_fragment_refuses_a_datagram_that_is_too_large_for_the_interface",
         "qemu-user does not pass on IPV6_DONTFRAG"},
        {"sending_with_ecn_keeps_the_socket_s_dscp",
         "qemu-user does not pass on IP_RECVTOS's message"},
        {"children_that_end_during_a_spawn_do_not_interrupt_the_program",
         "qemu-user handles every signal itself"},
        {"an_ignored_signal_never_kills_while_watches_come_and_go",
         "qemu-user crashes any program that sets SIG_IGN while the signal is being delivered"},
        {"the_part_of_a_mapping_that_was_cut_off_fails_its_own_items",
         "qemu-user accepts MADV_POPULATE_READ, and does nothing"}};
    for (size_t i = 0; EMULATED && i < sizeof emulated / sizeof *emulated; i++)
        if (strcmp(test, emulated[i][0]) == 0)
            return emulated[i][1];
    return NULL;
}

static socklen_t convert(const quern_address *address, union socket_address *converted) {
    memset(converted, 0, sizeof *converted);
    if (address->family == QUERN_IPV4) {
        converted->v4.sin_family = AF_INET;
        converted->v4.sin_port = htons(address->port);
        memcpy(&converted->v4.sin_addr, address->bytes, 4);
        return sizeof converted->v4;
    }
    converted->v6.sin6_family = AF_INET6;
    converted->v6.sin6_port = htons(address->port);
    memcpy(&converted->v6.sin6_addr, address->bytes, 16);
    return sizeof converted->v6;
}

static int configure(int descriptor) {
    if (descriptor < 0)
        return descriptor;
    struct timeval patience = {.tv_sec = PATIENCE_NS / QUERN_SECOND};
    int on = 1, size = OS_SOCKET_BUFFER;
    setsockopt(descriptor, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    setsockopt(descriptor, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    setsockopt(descriptor, SOL_SOCKET, SO_RCVBUF, &size, sizeof size);
    setsockopt(descriptor, SOL_SOCKET, SO_SNDBUF, &size, sizeof size);
    setsockopt(descriptor, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    return descriptor;
}

static quern_native give_up(int descriptor) {
    if (descriptor >= 0)
        close(descriptor);
    return OS_NO_SOCKET;
}

quern_native os_listen(quern_address *address) {
    union socket_address local;
    socklen_t size = convert(address, &local);
    int descriptor = configure(socket(local.any.sa_family, SOCK_STREAM, 0));
    if (descriptor < 0 || bind(descriptor, &local.any, size) != 0 || listen(descriptor, 128) != 0)
        return give_up(descriptor);
    address->port = os_local_port(descriptor);
    return descriptor;
}

quern_native os_accept(quern_native listener) {
    return configure(accept((int)listener, NULL, NULL));
}

quern_native os_connect(const quern_address *address) {
    union socket_address remote;
    socklen_t size = convert(address, &remote);
    int descriptor = configure(socket(remote.any.sa_family, SOCK_STREAM, 0));
    if (descriptor < 0 || connect(descriptor, &remote.any, size) != 0)
        return give_up(descriptor);
    return descriptor;
}

quern_native os_datagram_socket(void) {
    return socket(AF_INET, SOCK_DGRAM, 0);
}

bool os_send(quern_native socket, const void *data, size_t size) {
    for (size_t sent = 0; sent < size;) {
        ssize_t count = send((int)socket, (const char *)data + sent, size - sent, MSG_NOSIGNAL);
        if (count < 0 && errno != EINTR)
            return false;
        sent += count > 0 ? (size_t)count : 0;
    }
    return true;
}

long os_receive(quern_native socket, void *data, size_t size) {
    ssize_t count;
    do
        count = recv((int)socket, data, size, 0);
    while (count < 0 && errno == EINTR);
    if (count >= 0)
        return (long)count;
    return errno == ECONNRESET ? OS_RESET : OS_FAILED;
}

bool os_readable(quern_native socket) {
    struct pollfd entry = {.fd = (int)socket, .events = POLLIN};
    return poll(&entry, 1, 0) == 1;
}

uint16_t os_local_port(quern_native socket) {
    union socket_address local = {.v6 = {0}};
    socklen_t size = sizeof local;
    getsockname((int)socket, &local.any, &size);
    return ntohs(local.any.sa_family == AF_INET ? local.v4.sin_port : local.v6.sin6_port);
}

static bool has_option(quern_native socket, int level, int name) {
    int value = 0;
    socklen_t size = sizeof value;
    return getsockopt((int)socket, level, name, &value, &size) == 0 && value != 0;
}

bool os_has_no_delay(quern_native socket) {
    return has_option(socket, IPPROTO_TCP, TCP_NODELAY);
}

bool os_has_keep_alive(quern_native socket) {
    return has_option(socket, SOL_SOCKET, SO_KEEPALIVE);
}

void os_shutdown(quern_native socket) {
    shutdown((int)socket, SHUT_WR);
}

void os_close(quern_native socket) {
    close((int)socket);
}

void os_reset(quern_native socket) {
    struct linger at_once = {.l_onoff = 1};
    setsockopt((int)socket, SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);
    os_close(socket);
}

bool os_is_inherited(quern_native native) {
    int flags = fcntl((int)native, F_GETFD);
    return flags >= 0 && !(flags & FD_CLOEXEC);
}

const char *os_local_prefix(void) {
    return NULL;
}

const char *os_full_file(void) {
    return "/dev/full";
}

void os_obey_permissions(bool obey) {
    const uid_t nobody = 65534;
    if (getuid() == 0 && seteuid(obey ? nobody : 0) != 0 && !obey)
        abort();
}
