/* Shards, which keep many workers from contending for one event queue and one timer wheel.
 *
 * Every few workers share a shard: a timer wheel and, if the driver has that many, one of its
 * queues. Whoever takes its `polling` lock takes its events and expires its alarms. A worker polls
 * its own shard and one other in turn, so none depends on workers that are stuck. The one thread
 * that sleeps in the driver holds the first shard, and wakes for all of them. */
#ifndef SCHED_SHARD_H
#define SCHED_SHARD_H

#include "sched/executor.h"
#include "sched/wheel.h"

struct worker;

struct shard {
    struct scheduler *scheduler;
    uint32_t index;
    struct spin polling;  /* Only ever tried. */
    struct spin expiring; /* The same. It keeps alarms in order during shards_force_poll. */
    atomic_bool polled;   /* Since the monitor last asked. */
    char padding[CACHE_LINE_BYTES];
    struct wheel wheel;
    char more_padding[CACHE_LINE_BYTES];
};

/* The calling worker's shard; for other threads, each in turn. */
uint32_t shard_nearest(struct scheduler *scheduler);

/* Where to keep an alarm that ends in a post to `executor`. One that keeps order always gets the
 * same shard, so that its alarms expire in order. */
struct shard *shard_for(quern_executor *executor);

void shard_set_alarm(struct shard *shard, struct alarm *alarm, uint64_t deadline_ns,
                     alarm_fn *on_alarm);

static inline bool shard_try_to_hold(struct shard *shard) {
    return !LOAD_RELAXED(&shard->polling.held) && spin_try_lock(&shard->polling);
}

/* Take events and due alarms without waiting, from shards that no other thread is polling: the
 * worker's own; that and the next of the others; or all. */
void shards_poll_own(struct worker *worker);
void shards_poll_some(struct worker *worker);
void shards_poll_all(struct scheduler *scheduler, uint64_t now_ns);

/* Polls every shard, even one that is held by a thread that cannot run. */
void shards_force_poll(struct scheduler *scheduler, uint64_t now_ns);

/* Whether every shard has been polled since the last call. */
bool shards_were_polled(struct scheduler *scheduler);

/* The steps of a sleep in the driver, by the holder of the first shard. The first returns when it
 * must wake; until the second, an earlier alarm wakes the driver. The last hands out what the wait
 * found, and gives the shard up. */
uint64_t shards_begin_sleep(struct scheduler *scheduler);
void shards_end_sleep(struct scheduler *scheduler);
void shards_finish_wait(struct scheduler *scheduler, size_t events, uint64_t now_ns);

#endif
