/* The executor of quern_io_executor().
 *
 * What a batch of events or transfers, or an inline cancel, completes is kept until that ends, when
 * the thread holds no lock and is inside no call that starts an operation. What is posted at any
 * other time, also by those callbacks, goes to a lane. */
#ifndef STREAM_IO_EXECUTOR_H
#define STREAM_IO_EXECUTOR_H

#include "stream/io.h"

struct io_batch {
    struct io *io;
    struct io_batch *outer;
    struct task_list completions;
};

extern const struct executor_type io_executor_type;

void io_batch_begin(struct io_batch *batch, struct io *io);
void io_batch_end(struct io_batch *batch);

#endif
