#include "runtime/trimmer.h"

#include "base/clock.h"
#include "fiber/fiber.h"
#include "runtime/runtime.h"
#include "sched/timer.h"
#include "stream/handle.h"

enum {
    SHORTEST_PERIOD_NS = 1000000,
    LONGEST_PERIOD_NS = 1000000000,
    BYTES_A_TURN = 512 * 1024 /* Then other tasks get the worker. */
};

/* Objects that the program holds pointers to are poisoned, except for what late visitors read. */
static const struct {
    size_t offset;
    struct slab_layout layout;
} slabs[] = {
    {offsetof(quern_runtime, io.handles),
     {.has_late_visitors = true,
      .lock_offset = offsetof(quern_handle, strand.lock),
      .is_poisoned = true,
      .readable_from = offsetof(quern_handle, strand.lock),
      .readable_to = offsetof(quern_handle, state) + 1}},
    {offsetof(quern_runtime, io.scheduler.timers),
     {.has_late_visitors = true,
      .lock_offset = offsetof(quern_timer, lock),
      .is_poisoned = true,
      .readable_from = offsetof(quern_timer, alarm_ns),
      .readable_to = offsetof(quern_timer, alarm)}},
    {offsetof(quern_runtime, operations.cancel_slots),
     {.has_late_visitors = true,
      .lock_offset = offsetof(struct cancel_slot, lock),
      .generation_offset = offsetof(struct cancel_slot, generation)}},
    {offsetof(quern_runtime, operations.scopes),
     {.has_late_visitors = true, .lock_offset = offsetof(quern_scope, slot.lock)}},
    {offsetof(quern_runtime, io.extras), {.has_late_visitors = true}},
    {offsetof(quern_runtime, io.buffers.slab), {.is_poisoned = true}},
    {offsetof(quern_runtime, io.scheduler.strands), {.is_poisoned = true}},
    {offsetof(quern_runtime, io.scheduler.pooled_tasks), {0}},
    {offsetof(quern_runtime, io.files), {0}},
    {offsetof(quern_runtime, io.blocking_requests), {0}},
};

/* Those of the table, and then that of fibers, which exists only once one has been spawned. NULL
 * past the last. */
static struct slab *slab_at(struct trimmer *trimmer, size_t index) {
    quern_runtime *runtime = QUERN_CONTAINER_OF(trimmer, quern_runtime, trimmer);
    if (index < COUNT_OF(slabs))
        return (struct slab *)(void *)((char *)runtime + slabs[index].offset);
    struct fibers *fibers = atomic_load(&runtime->operations.fibers);
    return fibers && index == COUNT_OF(slabs) ? &fibers->records : NULL;
}

static void post(struct trimmer *trimmer) {
    if (scheduler_phase(trimmer->scheduler) == PHASE_RUNNING)
        executor_post(scheduler_shared_lane(trimmer->scheduler), &trimmer->task, POST_QUEUED);
}

static void on_alarm(struct alarm *alarm, uint64_t now_ns) {
    (void)now_ns;
    post(QUERN_CONTAINER_OF(alarm, struct trimmer, alarm));
}

static void request(void *context) {
    struct trimmer *trimmer = context;
    struct scheduler *scheduler = trimmer->scheduler;
    if (atomic_load(&trimmer->is_due) || atomic_exchange(&trimmer->is_due, true) ||
        scheduler_phase(scheduler) != PHASE_RUNNING)
        return;
    uint64_t period_ns = SMALLER(scheduler->config->thread_linger_ns / 2, LONGEST_PERIOD_NS);
    shard_set_alarm(&scheduler->shards[0], &trimmer->alarm,
                    clock_after(LARGER(period_ns, SHORTEST_PERIOD_NS)), on_alarm);
}

static void run(quern_task *task) {
    struct trimmer *trimmer = QUERN_CONTAINER_OF(task, struct trimmer, task);
    for (size_t i = 0; slab_at(trimmer, i); i++) {
        struct slab *slab = slab_at(trimmer, i);
        if (slab_trim(slab, BYTES_A_TURN / slab->object_size + 1)) {
            post(trimmer);
            return;
        }
    }
    /* Cleared first: a surplus that the look below misses then makes a request of its own. */
    atomic_store(&trimmer->is_due, false);
    bool has_surplus = false;
    for (size_t i = 0; slab_at(trimmer, i); i++)
        has_surplus |= slab_end_trim(slab_at(trimmer, i));
    if (has_surplus)
        request(trimmer);
}

void trimmer_init(quern_runtime *runtime) {
    struct trimmer *trimmer = &runtime->trimmer;
    trimmer->scheduler = scheduler_of(runtime);
    trimmer->task.run = run;
    /* A simulation's clock and trace must not depend on how much memory is free. */
    for (size_t i = 0; i < COUNT_OF(slabs); i++)
        slab_manage(slab_at(trimmer, i), &slabs[i].layout, current_simulator ? NULL : request,
                    trimmer);
}
