/* The two ends of udp-flow. A sender sends a burst of datagrams on a connected socket, and waits
 * for the one byte with which the receiver acknowledges it, so that none is dropped. */
#ifndef BENCH_UDP_FLOW_H
#define BENCH_UDP_FLOW_H

#include "bench.h"

enum {
    FLOW_SIZE = 1200,
    FLOW_BURST = 1024,
    FLOW_RUN = 65507 / FLOW_SIZE /* The most datagrams in one GSO send. */
};

typedef struct flow_plan {
    bool sends_runs;       /* The program hands over many datagrams in one call. */
    bool receives_batches; /* Quern's receiver only. */
} flow_plan;

typedef struct flow_ends {
    void (*receive)(const bench_trial *trial, int socket); /* Never returns. */
    void (*open_sender)(const bench_trial *trial, int socket);
    void (*send)(void); /* Sends bursts, the first at once, while flow_goes_on(). */
} flow_ends;

extern const flow_ends flow_quern, flow_libuv, flow_bare;

/* The burst as separate packets, and as one block. */
char *flow_packet(size_t index);
char *flow_block(void);

/* Checks datagrams that came together. Returns whether they end a burst. */
bool flow_check(const char *data, size_t size, size_t segment_size);

/* Counts a burst that has been acknowledged. */
bool flow_goes_on(void);

#endif
