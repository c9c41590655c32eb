/** @file
 *  Channels: bounded queues of fixed-size items, whose waits are operations.
 *
 *  @snippet coordination.c channel.h
 *
 *  Items, and waiting senders and receivers, are served in order. A send or receive that fails has
 *  moved no item. */
#ifndef QUERN_CHANNEL_H
#define QUERN_CHANNEL_H

#include <quern/op.h>

QUERN_BEGIN_DECLS

/** A channel. */
typedef struct quern_channel quern_channel;

/** Creates a channel that holds up to @p capacity items. With 0, each send waits for a receive.
 *  With `SIZE_MAX` there is no limit: it grows as needed, and a send never waits but can fail with
 *  `QUERN_ENOMEM`. Any thread.
 *  @return 0; `QUERN_EINVAL` if @p item_size is 0; `QUERN_ENOMEM`; `QUERN_EFORKED`. */
QUERN_API int quern_channel_create(quern_runtime *runtime, size_t item_size, size_t capacity,
                                   quern_channel **channel);

/** Ends sending: waiting and later sends fail with `QUERN_ECLOSED`, and so do receives once the
 *  items that it holds have been received. Any thread. */
QUERN_API void quern_channel_close(quern_channel *channel);

/** Closes @p channel and frees it with its items. NULL is ignored. Any thread. */
QUERN_API void quern_channel_destroy(quern_channel *channel);

/** Starts copying @p item into the channel, waiting while it is full.
 *  @completion `op->status` is 0, and `op->bytes` is the size of an item; or the status is
 *  `QUERN_ECLOSED` if the channel is closed. */
QUERN_API int quern_channel_send(quern_op *op, quern_channel *channel, const void *item,
                                 quern_executor *executor, quern_op_fn *done);

/** Starts moving the oldest item into @p item, waiting while there is none.
 *  @completion `op->status` is 0, and `op->bytes` is the size of an item; or the status is
 *  `QUERN_ECLOSED` if the channel is closed and empty. */
QUERN_API int quern_channel_receive(quern_op *op, quern_channel *channel, void *item,
                                    quern_executor *executor, quern_op_fn *done);

/** Sends without waiting. Any thread.
 *  @return 0; `QUERN_EAGAIN`; `QUERN_ECLOSED`; `QUERN_ENOMEM`; `QUERN_EINVAL`; `QUERN_EFORKED`. */
QUERN_API int quern_channel_try_send(quern_channel *channel, const void *item);

/** Receives without waiting. Any thread. Errors are those of quern_channel_try_send(). */
QUERN_API int quern_channel_try_receive(quern_channel *channel, void *item);

QUERN_END_DECLS

#endif
