#ifndef BENCH_STUCK_WORKERS_H
#define BENCH_STUCK_WORKERS_H

#include "bench.h"

QUERN_BEGIN_DECLS

enum {
    STUCK_PROBES = 2000,
    STUCK_MOST_WORKERS = 2
};

/* A runtime under test. All of these are called from a thread outside it. */
typedef struct stuck_subject {
    /* Starts `workers` threads that take over `socket` and pass what arrives to stuck_received().
     */
    void (*start)(const bench_trial *trial, unsigned workers, int socket);
    /* Posts an ordinary task that calls stuck_hold(). */
    void (*post_hold)(unsigned worker);
    /* Each makes stuck_arrived() run: from a new timer, or from a task as urgent as there is. */
    void (*start_timer)(size_t probe, uint64_t delay_ns);
    void (*post_urgent)(size_t probe);
    /* Joins the threads and closes the socket. */
    void (*stop)(void);
} stuck_subject;

extern const stuck_subject stuck_asio;

void stuck_hold(void);
void stuck_arrived(size_t probe);
void stuck_received(size_t bytes);

QUERN_END_DECLS

#endif
