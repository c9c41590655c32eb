/* Accepting connections, which every TCP server here does alike. Neither function returns. */
#ifndef BENCH_SERVE_H
#define BENCH_SERVE_H

#include "sweep.h"

#include <uv.h>

QUERN_BEGIN_DECLS

/* `executor` is from sweep_open(). */
void serve_quern(quern_executor *executor, int listener, void (*greet)(quern_handle *stream));

/* Each of `threads` has a loop, and its share of the connections. `greet` gets a stream at the
 * start of `size` bytes from malloc. */
void serve_libuv(int listener, uint32_t threads, size_t size, void (*greet)(uv_tcp_t *stream));

/* Lends the calling thread's one buffer. */
void serve_lend_buffer(uv_handle_t *handle, size_t suggested, uv_buf_t *buffer);

/* Close callbacks, for what starts a block from malloc. */
void serve_free_op(quern_op *op);
void serve_free_handle(uv_handle_t *handle);

QUERN_END_DECLS

#endif
