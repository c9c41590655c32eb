/* One non-blocking call for each datagram, behind a watch: Windows has no call for a batch. */
#include "win32/datagram.h"

#include "base/slices.h"
#include "net/address.h"
#include "sockets/socket.h"
#include "win32/status.h"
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
static DWORD receive_one(SOCKET socket, const struct datagram *datagram) {
    union socket_address peer;
    int peer_size = sizeof peer;
    WSABUF buffer = buffer_of(datagram);
    DWORD bytes = 0, flags = 0;
    if (WSARecvFrom(socket, &buffer, 1, &bytes, &flags, &peer.any, &peer_size, NULL, NULL) != 0) {
        if (GetLastError() != WSAEMSGSIZE)
            return GetLastError();
        *datagram->flags = QUERN_TRUNCATED;
        bytes = buffer.len;
    }
    *datagram->size = bytes;
    if (datagram->peer)
        address_from_system(&peer.any, datagram->peer);
    return 0;
}

static DWORD send_buffer(SOCKET socket, const struct datagram *datagram, WSABUF buffer) {
    union socket_address peer;
    int peer_size = datagram->peer ? address_to_system(datagram->peer, &peer) : 0;
    DWORD bytes;
    if (WSASendTo(socket, &buffer, 1, &bytes, 0, datagram->peer ? &peer.any : NULL, peer_size, NULL,
                  NULL) != 0)
        return GetLastError();
    *datagram->size = bytes;
    return 0;
}

/* The slices may be any number, but their bytes are few. */
static NEVER_INLINE DWORD send_joined(SOCKET socket, const struct datagram *datagram) {
    char joined[MORE_THAN_A_DATAGRAM];
    size_t size = slices_join(joined, sizeof joined, datagram->slices, datagram->slice_count);
    if (size == sizeof joined)
        return WSAEMSGSIZE;
    return send_buffer(socket, datagram, (WSABUF){(ULONG)size, joined});
}

static DWORD send_one(SOCKET socket, const struct datagram *datagram) {
    return datagram->slice_count > 1 ? send_joined(socket, datagram)
                                     : send_buffer(socket, datagram, buffer_of(datagram));
}

/* Windows reports ICMP messages as resets, also to a socket with no peer, which Unix spares. */
static int move_one(const struct request *request, const struct datagram *datagram) {
    const struct endpoint *endpoint = request->name.endpoint;
    quern_address peer;
    for (;;) {
        DWORD error = request->name.verb == VERB_RECEIVE_DATAGRAMS
                          ? receive_one(socket_of(endpoint), datagram)
                          : send_one(socket_of(endpoint), datagram);
        if (error == 0 || error == WSAEWOULDBLOCK)
            return status_from_windows(error);
        bool connected = socket_address(NULL, endpoint, true, &peer) == 0;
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
        outcome->status = move_one(request, &request->datagrams[moved]);
        if (outcome->status == 0)
            bytes += *request->datagrams[moved++].size;
        else if (outcome->status != QUERN_EAGAIN || watch_start(iocp, request))
            break;
    }
    outcome->datagrams = moved;
    outcome->bytes = bytes;
}
