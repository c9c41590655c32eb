/* Making the load and measuring it. */
#ifndef TOOLS_LOAD_TRAFFIC_H
#define TOOLS_LOAD_TRAFFIC_H

#include "common/histogram.h"
#include "common/resolve.h"

#include <quern.h>

/** What to do. */
struct plan {
    struct addresses server;         /**< Tried in order; the first that connects is used. */
    const quern_stream_layer *layer; /**< TLS, or NULL. */
    uint64_t connections;
    uint64_t size;  /**< Of one request, in bytes. */
    double seconds; /**< For how long requests are made. */
    double rate;    /**< Requests a second over all connections; 0 means a closed loop. */
    double timeout; /**< How many seconds the server may leave a connection waiting. */
};

/** What happened. */
struct outcome {
    quern_address server;
    const char *backend;
    uint32_t workers;
    bool complete;   /**< It was not cut short by a failure or a signal. */
    double seconds;  /**< From the first request to the last reply, and at least the plan's. */
    uint64_t unsent; /**< Requests that fell due but were given up, since sending lagged. */
    struct histogram latency_ns; /**< One value for each request that was answered. */
};

/** Carries out @p plan on the runtime from program_start(), ends with program_finish(), and fills
 *  in @p outcome, which must be zeroed. It can be called once.
 *  @return the exit status. */
int traffic_run(quern_runtime *runtime, const struct plan *plan, struct outcome *outcome);

#endif
