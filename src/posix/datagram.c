/* Datagrams on Unix systems. */
#include "base/compiler.h"
#include "net/address.h"
#include "posix/calls.h"
#include "posix/facilities.h"

#include <errno.h>
#include <quern/udp.h>
#include <string.h>

#ifdef HAVE_MESSAGE_BATCHES
typedef struct mmsghdr message;
#else
typedef struct {
    struct msghdr msg_hdr;
    unsigned msg_len;
} message;
#endif

/* For a datagram of more slices than a call takes. */
static NEVER_INLINE ssize_t send_joined(int socket, struct msghdr header,
                                        const struct datagram *datagram) {
    char whole[UINT16_MAX];
    struct iovec joined = {whole, 0};
    for (const quern_slice *slice = datagram->slices;
         slice < datagram->slices + datagram->slice_count; slice++) {
        if (slice->size > sizeof whole - joined.iov_len) {
            errno = EMSGSIZE;
            return -1;
        }
        if (slice->size != 0)
            memcpy(whole + joined.iov_len, slice->data, slice->size);
        joined.iov_len += slice->size;
    }
    header.msg_iov = &joined;
    header.msg_iovlen = 1;
    return sendmsg(socket, &header, SEND_FLAGS);
}

/* Returns how many were moved, or -1. */
static int move(const struct request *request, message *messages, unsigned count, bool receiving) {
    int socket = posix_descriptor(request);
    bool joins = request->datagrams->slice_count > MOST_VECTORS;
#ifdef HAVE_MESSAGE_BATCHES
    if (count > 1 && !joins)
        return (int)(receiving ? recvmmsg(socket, messages, count, 0, NULL)
                               : sendmmsg(socket, messages, count, SEND_FLAGS));
#endif
    (void)count;
    ssize_t size = receiving ? recvmsg(socket, &messages->msg_hdr, 0)
                   : joins   ? send_joined(socket, messages->msg_hdr, request->datagrams)
                             : sendmsg(socket, &messages->msg_hdr, SEND_FLAGS);
    messages->msg_len = (unsigned)size;
    return size < 0 ? -1 : 1;
}

ssize_t posix_call_datagrams(struct request *request) {
    bool receiving = request->name.verb == VERB_RECEIVE_DATAGRAMS;
    message messages[REQUEST_MOST_DATAGRAMS];
    union socket_address peers[REQUEST_MOST_DATAGRAMS];
    unsigned wanted = 0;
    do {
        const struct datagram *datagram = &request->datagrams[wanted];
        struct msghdr *header = &messages[wanted].msg_hdr;
        *header = (struct msghdr){.msg_iov = (struct iovec *)(void *)datagram->slices,
                                  .msg_iovlen = (int)SMALLER(datagram->slice_count, INT_MAX)};
        /* Not every system sends an empty datagram for an empty array. */
        if (datagram->slice_count == 0) {
            static struct iovec empty;
            header->msg_iov = &empty;
            header->msg_iovlen = 1;
        }
        if (datagram->peer) {
            header->msg_name = &peers[wanted];
            header->msg_namelen =
                receiving ? (socklen_t)sizeof peers[wanted]
                          : (socklen_t)address_to_system(datagram->peer, &peers[wanted]);
        }
    } while (++wanted < request->datagram_count);

    int count = move(request, messages, wanted, receiving);
    if (count < 0)
        return -1;
    size_t total = 0;
    for (unsigned i = 0; i < SMALLER((unsigned)count, wanted); i++) {
        const struct datagram *datagram = &request->datagrams[i];
        total += *datagram->size = messages[i].msg_len;
        if (receiving && (messages[i].msg_hdr.msg_flags & MSG_TRUNC))
            *datagram->flags = QUERN_TRUNCATED;
        if (receiving && datagram->peer)
            address_from_system(&peers[i].any, datagram->peer);
    }
    request->outcome.datagrams = (unsigned)count;
    return (ssize_t)total;
}
