/* How workers and descriptors are divided among shards, which sched/shard.h describes. */
#ifndef BASE_SHARDING_H
#define BASE_SHARDING_H

#include "base/compiler.h"

enum {
#ifdef QUERN_TINY_QUEUES
    WORKERS_A_SHARD = 1,
#else
    WORKERS_A_SHARD = 4,
#endif
    MOST_SHARDS = 64
};

static inline uint32_t sharding_count(uint32_t workers) {
    return 1 + SMALLER((workers - 1) / WORKERS_A_SHARD, MOST_SHARDS - 1);
}

/* Multiplying by the golden ratio spreads evenly even if numbers come in strides. */
static inline uint32_t sharding_place(uint32_t descriptor, uint32_t count) {
    return (uint32_t)((uint64_t)(uint32_t)(descriptor * UINT32_C(0x9e3779b9)) * count >> 32);
}

#endif
