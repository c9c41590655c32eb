/** @file
 *  Relaying bytes between two streams.
 *
 *  @snippet networking.c relay.h */
#ifndef QUERN_RELAY_H
#define QUERN_RELAY_H

#include <quern/op.h>

QUERN_BEGIN_DECLS

/** What a relay has moved in one direction. */
typedef struct quern_relay_counts {
    /** Bytes taken from the source. */
    uint64_t received;
    /** Bytes that the destination took. After a failure it may be less; the rest were dropped. */
    uint64_t sent;
    /** How many of those were spliced, and so never copied into this process. */
    uint64_t spliced;
} quern_relay_counts;

/** How to relay. Zero means the default, in every field. */
typedef struct quern_relay_config {
    /** Relay only from the first stream to the second. The other direction stays yours. */
    bool one_way;
    /** The relay fails with `QUERN_ETIMEDOUT` when no byte has moved either way for this long;
     *  never by default. A stall in the middle of a send may take twice as long to show. */
    uint64_t idle_timeout_ns;
    /** Where to store the counts from the first stream to the second, as the relay completes. */
    quern_relay_counts *forward;
    /** The same, from the second to the first. */
    quern_relay_counts *backward;
    /** Room to grow. Leave it zero. */
    uint64_t reserved[4];
} quern_relay_config;

/** Starts sending what each stream receives to the other, until both have ended. @p done runs on
 *  the executor of @p first. @p config is copied, and may be NULL.
 *
 *  Bytes that a buffered receive has left are relayed first, behind any sends that are queued. Do
 *  not start transfers of your own in a direction that is being relayed. The streams stay yours:
 *  close them once the relay has completed.
 *
 *  The end of one stream is passed on as by quern_shutdown(), and the other direction goes on. A
 *  stream that cannot be half closed, such as a pipe, sees the end only when you close it, so from
 *  then on the idle timeout is 10 s unless you have set one.
 *
 *  After a failure part-way, **any close of a stream that it was sending to is abortive**. The peer
 *  then sees a reset, and cannot mistake a truncated stream for a complete one.
 *
 *  On `io_uring` and `epoll`, bulk data between plain sockets is spliced through pipes. A runtime
 *  keeps at most 64 of those, in at most a sixteenth of the process's descriptors, and copies when
 *  it has none. A relay holds a pipe or a buffer only while there are bytes in it.
 *  @completion `op->bytes` is the total sent in both directions, up to `SIZE_MAX`. `op->status` is
 *  0; the first error of a receive or a send on either stream; `QUERN_ETIMEDOUT` at the idle
 *  timeout; or `QUERN_ENOTSUP` for a handle that is not a stream. */
QUERN_API int quern_relay(quern_op *op, quern_handle *first, quern_handle *second,
                          const quern_relay_config *config, quern_op_fn *done);

QUERN_END_DECLS

#endif
