/* One non-blocking call for each datagram, behind a watch: Windows has no call for a batch. */
#include "base/slices.h"
#include "net/address.h"
#include "sockets/socket.h"
#include "win32/calls.h"
#include "win32/status.h"
#include "win32/udp.h"
#include "win32/watch.h"

#include <quern/udp.h>

enum {
    MORE_THAN_A_DATAGRAM = 64 * 1024
};

static WSABUF buffer_of(const struct datagram *datagram) {
    static char nowhere;
    if (datagram->slice_count == 0 || datagram->slices->size == 0)
        return (WSABUF){0, &nowhere};
    return (WSABUF){(ULONG)SMALLER(datagram->slices->size, MORE_THAN_A_DATAGRAM),
                    datagram->slices->data};
}

/* No receive has more than one slice. */
static DWORD receive_one(const struct endpoint *endpoint, const struct datagram *datagram) {
    union socket_address peer;
    union udp_control control;
    WSABUF buffer = buffer_of(datagram);
    WSAMSG header = {&peer.any, sizeof peer, &buffer, 1, {sizeof control, control.bytes}, 0};
    DWORD bytes = 0;
    SOCKET socket = socket_of(endpoint);
    int result = 0;
    if (datagram->message) {
        memset(&control, 0, sizeof control);
        result = attachment_of(endpoint)->receive_message(socket, &header, &bytes, NULL, NULL);
    } else {
        result = WSARecvFrom(socket, &buffer, 1, &bytes, &header.dwFlags, &peer.any,
                             &header.namelen, NULL, NULL);
    }
    if (result != 0) {
        if (GetLastError() != WSAEMSGSIZE)
            return GetLastError();
        *datagram->flags = QUERN_TRUNCATED;
        bytes = buffer.len;
    }
    *datagram->received = bytes;
    if (datagram->peer)
        address_from_system(&peer.any, datagram->peer);
    if (datagram->message)
        udp_read_control(&header, datagram->message);
    return 0;
}

static DWORD send_buffer(const struct endpoint *endpoint, const struct datagram *datagram,
                         WSABUF buffer) {
    union socket_address peer;
    union udp_control control;
    WSAMSG header = {.lpBuffers = &buffer, .dwBufferCount = 1};
    if (datagram->peer) {
        header.name = &peer.any;
        header.namelen = address_to_system(datagram->peer, &peer);
    }
    if (datagram->message)
        header.Control = udp_write_control(&control, endpoint, datagram);
    DWORD bytes;
    SOCKET socket = socket_of(endpoint);
    int result = header.Control.len != 0 ? WSASendMsg(socket, &header, 0, &bytes, NULL, NULL)
                                         : WSASendTo(socket, &buffer, 1, &bytes, 0, header.name,
                                                     header.namelen, NULL, NULL);
    return result != 0 ? GetLastError() : 0;
}

/* The slices may be any number, but their bytes are few. */
static NEVER_INLINE DWORD send_joined(const struct endpoint *endpoint,
                                      const struct datagram *datagram) {
    char joined[MORE_THAN_A_DATAGRAM];
    size_t size = slices_join(joined, sizeof joined, datagram->slices, datagram->slice_count);
    if (size == sizeof joined)
        return WSAEMSGSIZE;
    return send_buffer(endpoint, datagram, (WSABUF){(ULONG)size, joined});
}

static DWORD send_one(const struct endpoint *endpoint, const struct datagram *datagram) {
    return datagram->slice_count > 1 ? send_joined(endpoint, datagram)
                                     : send_buffer(endpoint, datagram, buffer_of(datagram));
}

/* Windows reports ICMP messages as resets, also to a socket with no peer, which Unix spares. */
static int move_one(const struct request *request, const struct datagram *datagram) {
    const struct endpoint *endpoint = request->name.endpoint;
    quern_address peer;
    for (;;) {
        DWORD error = request->name.verb == VERB_RECEIVE_DATAGRAMS ? receive_one(endpoint, datagram)
                                                                   : send_one(endpoint, datagram);
        if (error == 0 || error == WSAEWOULDBLOCK)
            return status_from_windows(error);
        bool connected = socket_address(endpoint, true, &peer) == 0;
        if (!connected && !datagram->peer && request->name.verb == VERB_SEND_DATAGRAMS)
            return QUERN_EDESTADDRREQ;
        if (error != WSAECONNRESET && error != WSAENETRESET)
            return status_from_windows(error);
        if (connected)
            return error == WSAECONNRESET ? QUERN_ECONNREFUSED : QUERN_EHOSTUNREACH;
    }
}

/* An error is told only once, so it is passed on beside the datagrams that came before it. */
void win32_move_datagrams(struct iocp *iocp, struct request *request) {
    struct outcome *outcome = &request->outcome;
    unsigned moved = 0;
    size_t bytes = 0;
    while (moved < request->datagram_count) {
        const struct datagram *datagram = &request->datagrams[moved];
        outcome->status = move_one(request, datagram);
        if (outcome->status == 0) {
            bytes +=
                request->name.verb == VERB_SEND_DATAGRAMS ? datagram->size : *datagram->received;
            moved++;
        } else if (outcome->status != QUERN_EAGAIN || watch_start(iocp, request)) {
            break;
        }
    }
    outcome->datagrams = moved;
    outcome->bytes = bytes;
}
