/* Servers that answer each byte with many, and their load. */
#ifndef BENCH_REPLY_H
#define BENCH_REPLY_H

#include "rate.h"

QUERN_BEGIN_DECLS

enum {
    REPLY_PERIOD = 256 * 1024, /* After which a reply's bytes repeat. No piece is larger. */
    REPLY_MOST_STREAMS = 8
};

typedef enum reply_way {
    REPLY_IN_TURN,  /* A send for each piece, once the last has completed. */
    REPLY_QUEUED,   /* A send for each piece, all at once. */
    REPLY_VECTORED, /* One send of all the pieces. */
    REPLY_FROM_FILE /* One send from a cached file, of the one piece, which may be any size. */
} reply_way;

typedef struct reply_plan {
    reply_way way;
    size_t piece_size;
    size_t pieces;
    size_t streams;
} reply_plan;

/* Where a piece lies. Those that go together are not neighbours, which Quern would join. */
char *reply_piece(const reply_plan *plan, size_t index);

/* For REPLY_FROM_FILE: the descriptor of the file, which has no name. */
extern int reply_file;

bench_serve_fn reply_serve_quern;
bench_serve_fn reply_serve_libuv;
bench_serve_fn reply_serve_win32;

/* Starts `serve` with the trial's plan, and connects to it. */
bench_server reply_start(bench_serve_fn *serve, const bench_trial *trial);

/* Counts the pieces that arrive. */
rate_load_fn reply_load;

QUERN_END_DECLS

#endif
