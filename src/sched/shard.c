#include "sched/shard.h"

#include "sched/parking.h"
#include "sched/queues.h"
#include "sched/strand.h"

uint32_t shard_nearest(struct scheduler *scheduler) {
    struct worker *worker = scheduler_own_worker(scheduler);
    if (worker || scheduler->shard_count == 1)
        return worker ? worker->shard : 0;
    return atomic_fetch_add_explicit(&scheduler->outside_turn, 1, memory_order_relaxed) %
           scheduler->shard_count;
}

struct shard *shard_for(quern_executor *executor) {
    struct scheduler *scheduler = executor->scheduler;
    if (executor_is_strand(executor))
        return &scheduler->shards[strand_of(executor)->shard];
    return &scheduler->shards[executor->type->post == queues_post ? shard_nearest(scheduler) : 0];
}

void shard_set_alarm(struct shard *shard, struct alarm *alarm, uint64_t deadline_ns,
                     alarm_fn *on_alarm) {
    struct scheduler *scheduler = shard->scheduler;
    bool is_earliest = deadline_ns < LOAD_RELAXED(&shard->wheel.next_ns);
    if (wheel_set(&shard->wheel, alarm, deadline_ns, on_alarm))
        scheduler->driver->wake(scheduler->driver);
    /* The driver may have been left free for a port thread that is busy. */
    else if (is_earliest && !scheduler_own_worker(scheduler))
        parking_find_poller(scheduler);
}

static void note_polled(struct shard *shard) {
    if (!LOAD_RELAXED(&shard->polled))
        STORE_RELAXED(&shard->polled, true);
}

static void expire_alarms(struct shard *shard, uint64_t now_ns) {
    if (wheel_is_due(&shard->wheel, now_ns) && spin_try_lock(&shard->expiring)) {
        wheel_expire(&shard->wheel, now_ns);
        spin_unlock(&shard->expiring);
    }
}

static void take_events(struct shard *shard, uint64_t now_ns) {
    struct driver *driver = shard->scheduler->driver;
    if (shard->index < driver->queue_count)
        driver->poll(driver, shard->index);
    expire_alarms(shard, now_ns);
}

static bool shard_poll(struct shard *shard, uint64_t now_ns) {
    if (!shard_try_to_hold(shard))
        return false;
    note_polled(shard);
    take_events(shard, now_ns);
    spin_unlock(&shard->polling);
    return true;
}

/* Where one queue has all the events, it is every worker's. */
void shards_poll_own(struct worker *worker) {
    struct scheduler *scheduler = worker->scheduler;
    shard_poll(&scheduler->shards[worker->shard], worker->now_ns);
    if (worker->shard >= scheduler->driver->queue_count)
        shard_poll(&scheduler->shards[0], worker->now_ns);
}

void shards_poll_some(struct worker *worker) {
    struct scheduler *scheduler = worker->scheduler;
    uint32_t count = scheduler->shard_count;
    shards_poll_own(worker);
    if (count > 1) {
        uint32_t other = (worker->shard + 1 + worker->shard_turn++ % (count - 1)) % count;
        shard_poll(&scheduler->shards[other], worker->now_ns);
    }
}

void shards_poll_all(struct scheduler *scheduler, uint64_t now_ns) {
    for (uint32_t i = 0; i < scheduler->shard_count; i++)
        shard_poll(&scheduler->shards[i], now_ns);
}

void shards_force_poll(struct scheduler *scheduler, uint64_t now_ns) {
    for (uint32_t i = 0; i < scheduler->shard_count; i++) {
        if (!shard_poll(&scheduler->shards[i], now_ns)) {
            take_events(&scheduler->shards[i], now_ns);
            /* That may have taken a wake-up that was meant for the holder. */
            if (i == 0)
                scheduler->driver->wake(scheduler->driver);
        }
    }
}

bool shards_were_polled(struct scheduler *scheduler) {
    bool all = true;
    for (uint32_t i = 0; i < scheduler->shard_count; i++)
        all &= atomic_exchange_explicit(&scheduler->shards[i].polled, false, memory_order_relaxed);
    return all;
}

uint64_t shards_begin_sleep(struct scheduler *scheduler) {
    uint64_t end_ns = QUERN_FOREVER;
    for (uint32_t i = 0; i < scheduler->shard_count; i++)
        end_ns = SMALLER(end_ns, wheel_begin_sleep(&scheduler->shards[i].wheel));
    /* With a deadline of 0, the driver would look at its first queue only. */
    return scheduler->driver->queue_count > 1 ? LARGER(end_ns, 1) : end_ns;
}

void shards_end_sleep(struct scheduler *scheduler) {
    for (uint32_t i = 0; i < scheduler->shard_count; i++)
        wheel_end_sleep(&scheduler->shards[i].wheel);
}

void shards_finish_wait(struct scheduler *scheduler, size_t events, uint64_t now_ns) {
    if (events != 0)
        scheduler->driver->dispatch(scheduler->driver, events);
    for (uint32_t i = 0; i < scheduler->shard_count; i++) {
        note_polled(&scheduler->shards[i]);
        expire_alarms(&scheduler->shards[i], now_ns);
    }
    spin_unlock(&scheduler->shards[0].polling);
}
