/* Streams made from descriptors of the C library. */
#ifndef STREAM_DESCRIPTOR_H
#define STREAM_DESCRIPTOR_H

#include "stream/handle.h"

/* Makes a stream of one end of a uv_pipe() that was created with UV_NONBLOCK_PIPE. It closes
 * `descriptor`, whether it succeeds or not. */
int local_take_pipe_end(quern_executor *executor, int descriptor, quern_handle **stream);

#endif
