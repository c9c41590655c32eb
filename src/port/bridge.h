/* A runtime's libuv bridges, which quern/uv.h declares. */
#ifndef PORT_BRIDGE_H
#define PORT_BRIDGE_H

#include "base/list.h"
#include "base/spin.h"

struct bridges {
    struct spin lock;
    /* Guarded by the lock. A closed bridge stays listed while anything refers to it. */
    struct link all;
    uint32_t open;
};

uint32_t bridges_open(struct bridges *bridges);

/* Whether the calling thread runs the loop of an open one. */
bool bridges_need_this_thread(struct bridges *bridges);

/* From the monitor: does the transfers that wait for callbacks on a loop to return. */
void bridges_relieve(struct bridges *bridges);

/* All are closed. Frees those that are left. */
void bridges_destroy(struct bridges *bridges);

#endif
