/** @file
 *  Ports: executors that the program's own threads pull from.
 *
 *  @snippet scheduling.c port.h */
#ifndef QUERN_PORT_H
#define QUERN_PORT_H

#include <quern/op.h>

QUERN_BEGIN_DECLS

/** A private queue of completions. */
typedef struct quern_port quern_port;

/** What quern_port_wait() hands out: an operation that has no callback, or a posted packet. */
typedef struct quern_packet {
    /** The completed operation, or NULL for a posted packet. */
    quern_op *op;
    /** The context of the operation's handle; the operation's own if it has no handle or was
     *  directed here by quern_op_set_executor(); or the posted key. */
    void *key;
    /** The operation's byte count, or the posted one. */
    size_t bytes;
    /** The posted pointer, or the operation. */
    void *pointer;
} quern_packet;

/** Creates a port. End it with quern_port_destroy(). Any thread.
 *
 *  At most @p concurrency threads work for it at once; 0 means as many as there are CPUs. A thread
 *  holds one of those slots from a wait that returns work until its next wait on any port,
 *  quern_port_leave(), or its exit. One that blocks meanwhile gives its slot up within a few
 *  milliseconds, and takes it back when it wakes, so the limit can be exceeded briefly.
 *  @return 0; `QUERN_EINVAL`; `QUERN_ENOMEM`; `QUERN_EFORKED`. */
QUERN_API int quern_port_create(quern_runtime *runtime, uint32_t concurrency, quern_port **port);

/** The executor that queues work on @p port. Any thread. */
QUERN_API quern_executor *quern_port_executor(quern_port *port);

/** Queues a packet with these values. Any thread.
 *  @return 0; `QUERN_ENOBUFS` if quern_config::port_packet_limit posted packets are waiting;
 *  `QUERN_ECLOSED`; `QUERN_ENOMEM`; `QUERN_EFORKED`. */
QUERN_API int quern_port_post(quern_port *port, void *key, size_t bytes, void *pointer);

/** Like quern_port_post(). But from a callback that a wait on @p port is running, it stores the
 *  packet straight into that wait's results if there is room, which costs no second trip through
 *  the queue. */
QUERN_API int quern_port_emit(quern_port *port, void *key, size_t bytes, void *pointer);

/** Waits until @p port has work, and takes it in order: up to @p capacity packets are stored, and
 *  tasks, timers and operations that have callbacks are run on this thread. Several threads may
 *  wait at once, and the one that began last is woken first. While it waits, a thread itself polls
 *  and transfers for the runtime, so its completions pass through no other.
 *
 *  Threads work on their packets side by side, so one may get a close's packet while another still
 *  holds an earlier one of that handle. By then `op->handle` is valid only if it was retained.
 *  @return how many packets were stored, which is 0 if only callbacks ran; `QUERN_ETIMEDOUT`;
 *  `QUERN_ECLOSED`; `QUERN_EAGAIN` if it was interrupted; `QUERN_ENOMEM`; `QUERN_EINVAL` if
 *  @p capacity is less than 1; `QUERN_EFORKED`. */
QUERN_API int quern_port_wait(quern_port *port, quern_packet *packets, int capacity,
                              uint64_t timeout_ns);

/** Gives up the calling thread's slot, if it holds one. */
QUERN_API void quern_port_leave(void);

/** Says that the calling thread is about to block, so that its slot is free at once. Calls nest. */
QUERN_API void quern_port_block_begin(void);

/** Ends what quern_port_block_begin() began. */
QUERN_API void quern_port_block_end(void);

/** A number for the calling thread, never given to another; or 0 when memory has run out. */
QUERN_API uint64_t quern_port_thread(void);

/** Makes the current or else the next wait of @p thread on @p port return `QUERN_EAGAIN`. A thread
 *  remembers only its latest interruption. Any thread.
 *  @return 0; `QUERN_ESRCH` if that thread has exited; `QUERN_EINVAL`; `QUERN_EFORKED`. */
QUERN_API int quern_port_interrupt(quern_port *port, uint64_t thread);

/** Closes @p port: current and later waits return `QUERN_ECLOSED`. Nobody pulls from it any more,
 *  so callbacks that were or will be sent to it run on the pool, and packets are dropped (with the
 *  buffers and new handles that they carry). Shutdown closes every port when it starts cancelling.
 *  Any thread. */
QUERN_API void quern_port_close(quern_port *port);

/** Closes @p port and gives it up. Threads that are inside quern_port_wait() return safely; no new
 *  call may begin. NULL is ignored. Any thread. */
QUERN_API void quern_port_destroy(quern_port *port);

QUERN_END_DECLS

#endif
