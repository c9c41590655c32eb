/* Peers that are written in Go or Rust, and so are programs of their own.
 *
 * peers/go/cmd/NAME/ is the program "go/NAME", and peers/rust/src/bin/NAME.rs is "rust/NAME".
 * scripts/bench builds them all. Each gets one argument, and stays on the caller's cores. */
#ifndef BENCH_PEER_H
#define BENCH_PEER_H

#include "bench.h"

QUERN_BEGIN_DECLS

/* Runs the program, which prints a number for each of the case's metrics. */
void peer_measure(const char *program, long argument, double *values);

/* For a bench_serve_fn: becomes the program, with `socket` as its standard input. */
__attribute__((noreturn)) void peer_serve(const char *program, long argument, int socket);

QUERN_END_DECLS

#endif
