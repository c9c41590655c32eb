/* Datagrams on Unix systems.
 *
 * With TRAIT_OFFLOAD, a run of datagrams that have the same addresses, ECN and size is sent as one
 * message, which the kernel or the device splits again (GSO). The last of a run may be shorter. A
 * run goes whole or not at all, so one that is refused can be sent again singly. */
#include "base/slices.h"
#include "net/address.h"
#include "posix/udp.h"

#include <errno.h>
#include <string.h>

enum {
    /* A run must fit in one IPv4 packet. It also cannot pass the kernel's limit of 64 datagrams. */
    MOST_RUN_BYTES = 65507,
    MOST_RUN_VECTORS = 4 * REQUEST_MOST_DATAGRAMS,
    EVERY_SEGMENT_SIZE = 1 /* As a refused size, it rules out every run. */
};

_Static_assert(REQUEST_MOST_DATAGRAMS <= 64, "a run has at most 64 datagrams");

#ifdef HAVE_MESSAGE_BATCHES
typedef struct mmsghdr message;
#else
typedef struct {
    struct msghdr msg_hdr;
    unsigned msg_len;
} message;
#endif

/* The arguments of one system call. */
struct batch {
    message messages[REQUEST_MOST_DATAGRAMS];
    union socket_address peers[REQUEST_MOST_DATAGRAMS];
    union udp_control controls[REQUEST_MOST_DATAGRAMS];
    /* For sends. */
    unsigned lengths[REQUEST_MOST_DATAGRAMS]; /* Of each message's run. */
    struct iovec vectors[MOST_RUN_VECTORS];
    unsigned vectors_used;
};

/* For a datagram of more slices than a call takes. */
static NEVER_INLINE ssize_t send_joined(int socket, struct msghdr header,
                                        const struct datagram *datagram) {
    char whole[UINT16_MAX];
    if (datagram->size > sizeof whole) {
        errno = EMSGSIZE;
        return -1;
    }
    struct iovec joined = {
        whole, slices_join(whole, sizeof whole, datagram->slices, datagram->slice_count)};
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

static struct msghdr *begin_message(struct batch *batch, unsigned index,
                                    const struct datagram *datagram) {
    struct msghdr *header = &batch->messages[index].msg_hdr;
    *header = (struct msghdr){.msg_name = datagram->peer ? &batch->peers[index] : NULL,
                              .msg_iov = (struct iovec *)(void *)datagram->slices,
                              .msg_iovlen = (int)SMALLER(datagram->slice_count, INT_MAX)};
    /* Not every system sends an empty datagram for an empty array. */
    if (datagram->slice_count == 0) {
        static struct iovec empty;
        header->msg_iov = &empty;
        header->msg_iovlen = 1;
    }
    return header;
}

static ssize_t receive_datagrams(struct request *request, struct batch *batch) {
    if (request->flags & REQUEST_START_COALESCING)
        udp_start_coalescing(posix_descriptor(request));
    unsigned wanted = 0;
    do {
        const struct datagram *datagram = &request->datagrams[wanted];
        struct msghdr *header = begin_message(batch, wanted, datagram);
        header->msg_namelen = datagram->peer ? sizeof *batch->peers : 0;
        if (datagram->message) {
            header->msg_control = &batch->controls[wanted];
            header->msg_controllen = sizeof *batch->controls;
        }
    } while (++wanted < request->datagram_count);

    int count = move(request, batch->messages, wanted, true);
    if (count < 0)
        return -1;
    size_t total = 0;
    for (unsigned i = 0; i < SMALLER((unsigned)count, wanted); i++) {
        const struct datagram *datagram = &request->datagrams[i];
        total += *datagram->received = batch->messages[i].msg_len;
        if (batch->messages[i].msg_hdr.msg_flags & MSG_TRUNC)
            *datagram->flags = QUERN_TRUNCATED;
        if (datagram->peer)
            address_from_system(&batch->peers[i].any, datagram->peer);
        if (datagram->message)
            udp_read_control(&batch->messages[i].msg_hdr, datagram->message);
    }
    request->outcome.datagrams = (unsigned)count;
    return (ssize_t)total;
}

static bool same_address(const quern_address *a, const quern_address *b) {
    return a == b || (a && b && memcmp(a, b, sizeof *a) == 0);
}

static bool same_flow(const struct datagram *a, const struct datagram *b) {
    return same_address(a->peer, b->peer) &&
           (a->message == b->message ||
            (a->message && b->message && a->message->ecn == b->message->ecn &&
             same_address(&a->message->local, &b->message->local)));
}

static bool can_follow(const struct datagram *datagram, const struct datagram *first) {
    return datagram[-1].size == first->size && datagram->size != 0 &&
           datagram->size <= first->size && same_flow(datagram, first);
}

/* How many datagrams from `first` on can be sent as one message. */
static unsigned measure_run(const struct batch *batch, const struct datagram *first,
                            const struct datagram *end) {
    size_t bytes = first->size, vectors = batch->vectors_used + (size_t)first->slice_count;
    const struct datagram *next = first + 1;
    for (; next < end && can_follow(next, first); next++) {
        bytes += next->size;
        vectors += next->slice_count;
        if (first->size > MOST_RUN_BYTES || bytes > MOST_RUN_BYTES || vectors > MOST_RUN_VECTORS)
            break;
    }
    return (unsigned)(next - first);
}

/* Joins neighbours in memory, which the kernel then copies in one step. */
static void gather_run(struct batch *batch, struct msghdr *header, const struct datagram *first,
                       unsigned length) {
    struct iovec *vectors = &batch->vectors[batch->vectors_used], *last = NULL;
    unsigned count = 0;
    for (const struct datagram *datagram = first; datagram < first + length; datagram++) {
        for (uint32_t i = 0; i < datagram->slice_count; i++) {
            quern_slice slice = datagram->slices[i];
            if (last && (char *)last->iov_base + last->iov_len == slice.data) {
                last->iov_len += slice.size;
            } else if (slice.size != 0) {
                last = &vectors[count++];
                *last = (struct iovec){slice.data, slice.size};
            }
        }
    }
    batch->vectors_used += count;
    header->msg_iov = vectors;
    header->msg_iovlen = (int)count;
}

/* Returns how many messages it has made. */
static unsigned make_sends(const struct request *request, struct batch *batch,
                           uint16_t refused_size) {
    const struct datagram *first = request->datagrams, *end = first + request->datagram_count;
    struct traffic_classes classes = {{false}, {0}};
    unsigned count = 0;
    batch->vectors_used = 0;
    do {
        bool may_run = refused_size == 0 || first->size < refused_size;
        unsigned length = may_run ? measure_run(batch, first, end) : 1;
        /* The rest of a long flow waits for the next request, which can make a full run of it. */
        if (count != 0 && batch->lengths[count - 1] > length && first + length == end &&
            request->datagram_count == REQUEST_MOST_DATAGRAMS && can_follow(first, first - 1))
            break;
        struct msghdr *header = begin_message(batch, count, first);
        if (first->peer)
            header->msg_namelen = (socklen_t)address_to_system(first->peer, &batch->peers[count]);
        header->msg_control = &batch->controls[count];
        if (first->message)
            udp_write_message(header, request->name.endpoint, first, &classes);
        if (length > 1) {
            gather_run(batch, header, first, length);
            udp_write_segment_size(header, (uint16_t)first->size);
        }
        if (header->msg_controllen == 0)
            header->msg_control = NULL;
        batch->lengths[count++] = length;
        first += length;
    } while (first < end);
    return count;
}

/* A device without checksum offload gives EIO, and some options EINVAL. Segments above the path's
 * MTU give EMSGSIZE, or EINVAL on older kernels. A run also needs more memory at once. */
static bool may_concern_only_a_run(int error) {
    return error == EIO || error == EINVAL || error == EMSGSIZE || error == ENOBUFS ||
           error == ENOMEM;
}

static ssize_t send_datagrams(struct request *request, struct batch *batch) {
    struct outcome *outcome = &request->outcome;
    bool offloads = request->name.endpoint->traits & TRAIT_OFFLOAD;
    unsigned wanted =
        make_sends(request, batch, offloads ? request->refused_segment_size : EVERY_SEGMENT_SIZE);
    int count = move(request, batch->messages, wanted, false);
    if (UNLIKELY(count < 0) && batch->lengths[0] > 1 && may_concern_only_a_run(errno)) {
        int error = errno;
        wanted = make_sends(request, batch, EVERY_SEGMENT_SIZE);
        count = move(request, batch->messages, wanted, false);
        /* If the datagram fails by itself too, as one to port 0 does, offload is not to blame. */
        if (count > 0 && error == EMSGSIZE)
            outcome->refused_segment_size = (uint16_t)request->datagrams->size;
        else if (count > 0 && (error == EIO || error == EINVAL))
            outcome->refused_segment_size = EVERY_SEGMENT_SIZE;
    }
    if (count < 0)
        return -1;
    size_t total = 0;
    for (unsigned i = 0; i < SMALLER((unsigned)count, wanted); i++) {
        total += batch->messages[i].msg_len;
        outcome->datagrams += batch->lengths[i];
    }
    return (ssize_t)total;
}

ssize_t posix_call_datagrams(struct request *request) {
    struct batch batch;
    return request->name.verb == VERB_RECEIVE_DATAGRAMS ? receive_datagrams(request, &batch)
                                                        : send_datagrams(request, &batch);
}
