#include "sched/fair.h"

#include "base/clock.h"
#include "base/compiler.h"

#include <math.h>
#include <quern/status.h>

#define LONGEST_SPAN_NS (UINT64_C(1) << 62)

enum {
    FIRST_ROOM = 64,
    LEARNING_RATE = 8,
    MOST_SURPRISE = 4
};

static bool default_weight(double *weight, double fallback) {
    if (*weight == 0)
        *weight = fallback;
    /* The range keeps every ratio and product of weights and times finite. */
    return *weight >= 1e-100 && *weight <= 1e100;
}

const char *fair_resolve_config(quern_fair_config *config) {
    if ((unsigned)config->mode > QUERN_FAIR_FIFO ||
        !memory_is_zero(config->reserved, sizeof config->reserved))
        return "the job queue's config has an unknown mode, or was not zeroed";
    if (!default_weight(&config->most_weight, LARGER(100, config->least_weight)) ||
        !default_weight(&config->least_weight, SMALLER(0.01, config->most_weight)) ||
        !default_weight(&config->default_weight,
                        SMALLER(LARGER(1, config->least_weight), config->most_weight)))
        return "job weights must be between 1e-100 and 1e100";
    if (config->least_weight > config->default_weight ||
        config->default_weight > config->most_weight)
        return "the default job weight must lie between the least and the most";
    if (config->head_start_ns > LONGEST_SPAN_NS && config->head_start_ns != QUERN_FOREVER)
        return "the head start of jobs can be at most 2^62 ns";
    if (config->head_start_ns == 0) {
        double head_start_ns = 100.0 * QUERN_MILLISECOND * config->most_weight;
        config->head_start_ns =
            (uint64_t)LARGER(1, SMALLER(head_start_ns, (double)LONGEST_SPAN_NS));
    }
    if (config->capacity == 0)
        config->capacity = 1 << 20;
    if (config->least_remaining_ns == 0)
        config->least_remaining_ns = 10 * QUERN_MICROSECOND;
    if (config->default_estimate_ns == 0)
        config->default_estimate_ns = config->least_remaining_ns;
    return NULL;
}

void fair_init(quern_fair_queue *queue, const quern_fair_config *config,
               const quern_allocator *allocator, const char *name) {
    queue->config = *config;
    queue->allocator = allocator;
    queue->name = name;
}

void fair_free(quern_fair_queue *queue) {
    memory_release(queue->allocator, queue->waiting.slots);
}

int quern_fair_create(const quern_fair_config *config, quern_fair_queue **queue) {
    quern_fair_config resolved = config ? *config : (quern_fair_config){0};
    if (!queue || fair_resolve_config(&resolved))
        return QUERN_EINVAL;
    *queue = memory_zeroed(&memory_default, sizeof **queue);
    if (!*queue)
        return QUERN_ENOMEM;
    fair_init(*queue, &resolved, &memory_default, NULL);
    return 0;
}

void quern_fair_destroy(quern_fair_queue *queue) {
    if (queue) {
        fair_free(queue);
        memory_release(queue->allocator, queue);
    }
}

uint64_t fair_remaining_ns(const quern_fair_queue *queue, const struct entry *entry,
                           uint64_t used_ns) {
    uint64_t left_ns = used_ns > entry->estimate_ns ? used_ns : entry->estimate_ns - used_ns;
    return LARGER(left_ns, queue->config.least_remaining_ns);
}

int64_t fair_key(const quern_fair_queue *queue, const struct entry *entry) {
    const quern_fair_config *config = &queue->config;
    bool running = entry->state == ENTRY_RUNNING, fifo = config->mode == QUERN_FAIR_FIFO;
    uint64_t enqueued_ns = running && !fifo ? queue->now_ns : entry->enqueued_ns;
    int64_t key = (int64_t)SMALLER(enqueued_ns - queue->origin_ns, LONGEST_SPAN_NS);
    if (fifo)
        return key;
    uint64_t used_ns = entry->used_ns + (running ? queue->now_ns - entry->since_ns : 0);
    double remaining_ns = (double)fair_remaining_ns(queue, entry, used_ns);
    if (config->head_start_ns == QUERN_FOREVER) {
        /* The bits of positive doubles are in the same order as their values. */
        double cost = remaining_ns / entry->weight;
        memcpy(&key, &cost, sizeof key);
        return key;
    }
    double share =
        entry->weight / config->most_weight * ((double)config->least_remaining_ns / remaining_ns);
    uint64_t head_start_ns = (uint64_t)(SMALLER(share, 1) * (double)config->head_start_ns + 0.5);
    return key - (int64_t)SMALLER(head_start_ns, config->head_start_ns);
}

static void enqueue(quern_fair_queue *queue, struct entry *entry, bool keeps_place) {
    if (!keeps_place) {
        entry->enqueued_ns = queue->now_ns;
        entry->sequence = ++queue->enqueued;
    }
    entry->state = ENTRY_WAITING;
    entry->since_ns = queue->now_ns;
    heap_add(&queue->waiting,
             (struct heap_slot){fair_key(queue, entry), entry->sequence, &entry->position});
}

static void set_time(quern_fair_queue *queue, uint64_t now_ns) {
    queue->now_ns = LARGER(queue->now_ns, now_ns);
}

static int make_room(quern_fair_queue *queue) {
    if (queue->unfinished >= queue->config.capacity)
        return QUERN_ENOBUFS;
    if (queue->unfinished < queue->room)
        return 0;
    uint64_t room = SMALLER(LARGER(2 * (uint64_t)queue->room, FIRST_ROOM), queue->config.capacity);
    uint64_t bytes = room * sizeof(struct heap_slot);
    struct heap_slot *heap =
        bytes == (size_t)bytes ? memory_allocate(queue->allocator, (size_t)bytes) : NULL;
    if (!heap)
        return QUERN_ENOMEM;
    if (queue->waiting.count != 0)
        memcpy(heap, queue->waiting.slots, queue->waiting.count * sizeof *heap);
    fair_free(queue);
    queue->waiting.slots = heap;
    queue->room = (uint32_t)room;
    return 0;
}

/* A class's estimate, or 0 until it has one. Updates may race, which at worst loses a sample. */
static atomic_size_t *learned_ns(quern_job_class *job_class) {
    return (atomic_size_t *)(void *)job_class->internal;
}

/* A moving average. One sample counts for only so much, since the OS may have paused its job. */
static void learn(quern_job_class *job_class, uint64_t used_ns) {
    double before = (double)LOAD_RELAXED(learned_ns(job_class)), after = (double)used_ns;
    if (before != 0)
        after = before +
                (SMALLER(after, MOST_SURPRISE * before + LEARNING_RATE) - before) / LEARNING_RATE;
    STORE_RELAXED(learned_ns(job_class), (size_t)LARGER(1, SMALLER(after, (double)(SIZE_MAX / 2))));
}

static void describe(const quern_fair_config *config, struct entry *entry,
                     const quern_job_spec *spec) {
    entry->name = spec->name;
    entry->job_class = spec->job_class;
    entry->weight = config->default_weight;
    entry->estimate_ns = config->default_estimate_ns;
    if (config->mode != QUERN_FAIR_SRPT && spec->has_weight && !isnan(spec->weight)) {
        entry->weight = SMALLER(LARGER(spec->weight, config->least_weight), config->most_weight);
        entry->weight_source = QUERN_ORIGIN_GIVEN;
    }
    size_t known_ns = spec->job_class ? LOAD_RELAXED(learned_ns(spec->job_class)) : 0;
    if (spec->has_estimate || known_ns != 0) {
        entry->estimate_ns = spec->has_estimate ? spec->estimate_ns : known_ns;
        entry->estimate_source = spec->has_estimate ? QUERN_ORIGIN_GIVEN : QUERN_ORIGIN_LEARNED;
    }
}

static void remove_entry(quern_fair_queue *queue, struct entry *entry) {
    if (entry->state == ENTRY_WAITING)
        heap_remove(&queue->waiting, entry->position);
    queue->yielded_is_first &= entry->id != queue->yielded_id;
    entry->state = ENTRY_UNUSED;
    queue->unfinished--;
}

static void finish(quern_fair_queue *queue, struct entry *entry) {
    if (entry->job_class)
        learn(entry->job_class, entry->used_ns);
    queue->service_ns += entry->used_ns;
    distribution_add(&queue->wait, entry->waited_ns);
    distribution_add(&queue->response, queue->now_ns - entry->submitted_ns);
    remove_entry(queue, entry);
}

static bool finish_if_nothing_remains(quern_fair_queue *queue, struct entry *entry) {
    if (!queue->config.exact_estimates || entry->estimate_source != QUERN_ORIGIN_GIVEN ||
        entry->used_ns < entry->estimate_ns)
        return false;
    finish(queue, entry);
    return true;
}

int quern_fair_submit(quern_fair_queue *queue, quern_fair_entry *entry, const quern_job_spec *spec,
                      uint64_t now_ns) {
    static const quern_job_spec nothing_known;
    spec = spec ? spec : &nothing_known;
    if (!queue || !entry || (spec->reserved[0] | spec->reserved[1]) != 0)
        return QUERN_EINVAL;
    struct entry *state = entry_of(entry);
    int status = state->state == ENTRY_UNUSED ? make_room(queue) : QUERN_EINFLIGHT;
    queue->rejected += status == QUERN_ENOBUFS;
    if (status < 0)
        return status;
    set_time(queue, now_ns);
    if (queue->unfinished++ == 0)
        queue->origin_ns = queue->now_ns;
    *state =
        (struct entry){.queue = queue, .id = ++queue->submitted, .submitted_ns = queue->now_ns};
    describe(&queue->config, state, spec);
    if (finish_if_nothing_remains(queue, state))
        return QUERN_FAIR_FINISHED;
    enqueue(queue, state, false);
    return 0;
}

quern_fair_entry *quern_fair_pick(quern_fair_queue *queue, uint64_t now_ns) {
    set_time(queue, now_ns);
    if (queue->waiting.count == 0)
        return NULL;
    if (UNLIKELY(queue->config.on_decision))
        fair_explain(queue);
    struct entry *entry = fair_entry_at(queue, 0);
    heap_remove(&queue->waiting, entry->position);
    entry->state = ENTRY_RUNNING;
    entry->waited_ns += queue->now_ns - entry->since_ns;
    entry->since_ns = queue->now_ns;
    queue->preempted += queue->yielded_is_first && entry->id != queue->yielded_id;
    queue->yielded_is_first = false;
    queue->yielded_id = 0;
    return entry_public(entry);
}

static bool is_in(const quern_fair_queue *queue, const quern_fair_entry *entry,
                  enum entry_state state) {
    return entry && entry_of(entry)->queue == queue && entry_of(entry)->state == state;
}

bool quern_fair_should_yield(quern_fair_queue *queue, const quern_fair_entry *running,
                             uint64_t now_ns) {
    set_time(queue, now_ns);
    if (queue->waiting.count == 0 || !is_in(queue, running, ENTRY_RUNNING))
        return false;
    struct entry *entry = entry_of(running);
    uint64_t sequence = queue->config.mode == QUERN_FAIR_FIFO ? entry->sequence : UINT64_MAX;
    return heap_goes_before(queue->waiting.slots,
                            &(struct heap_slot){fair_key(queue, entry), sequence, NULL});
}

/* Charges a running job for its time so far. Returns NULL if it is not running. */
static struct entry *charge(quern_fair_queue *queue, quern_fair_entry *entry, uint64_t now_ns) {
    set_time(queue, now_ns);
    if (!is_in(queue, entry, ENTRY_RUNNING))
        return NULL;
    struct entry *state = entry_of(entry);
    state->used_ns += queue->now_ns - state->since_ns;
    state->since_ns = queue->now_ns;
    return state;
}

int quern_fair_requeue(quern_fair_queue *queue, quern_fair_entry *entry, uint64_t now_ns) {
    struct entry *running = charge(queue, entry, now_ns);
    if (!running && !is_in(queue, entry, ENTRY_SUSPENDED))
        return QUERN_EINVAL;
    if (finish_if_nothing_remains(queue, entry_of(entry)))
        return QUERN_FAIR_FINISHED;
    enqueue(queue, entry_of(entry), running && queue->config.mode == QUERN_FAIR_FIFO);
    if (running) {
        queue->yielded_id = running->id;
        queue->yielded_is_first = running->position == 0;
        queue->preempted += running->position != 0;
    }
    return 0;
}

int quern_fair_suspend(quern_fair_queue *queue, quern_fair_entry *entry, uint64_t now_ns) {
    struct entry *running = charge(queue, entry, now_ns);
    if (running)
        running->state = ENTRY_SUSPENDED;
    return running ? 0 : QUERN_EINVAL;
}

int quern_fair_set_remaining(quern_fair_queue *queue, quern_fair_entry *entry,
                             uint64_t remaining_ns, uint64_t now_ns) {
    struct entry *running = charge(queue, entry, now_ns);
    if (!running)
        return QUERN_EINVAL;
    running->estimate_ns = clock_add(running->used_ns, remaining_ns);
    running->estimate_source = QUERN_ORIGIN_GIVEN;
    return finish_if_nothing_remains(queue, running) ? QUERN_FAIR_FINISHED : 0;
}

int quern_fair_cancel(quern_fair_queue *queue, quern_fair_entry *entry) {
    struct entry *state = entry ? entry_of(entry) : NULL;
    if (!state || state->queue != queue || state->state == ENTRY_UNUSED)
        return QUERN_EINVAL;
    remove_entry(queue, state);
    queue->cancelled++;
    return 0;
}

int quern_fair_finish(quern_fair_queue *queue, quern_fair_entry *entry, uint64_t now_ns) {
    struct entry *running = charge(queue, entry, now_ns);
    if (running)
        finish(queue, running);
    return running ? 0 : QUERN_EINVAL;
}

void quern_fair_get_stats(const quern_fair_queue *queue, quern_fair_stats *stats) {
    *stats = (quern_fair_stats){.submitted = queue->submitted,
                                .rejected = queue->rejected,
                                .completed = queue->response.count,
                                .cancelled = queue->cancelled,
                                .preempted = queue->preempted,
                                .waiting = queue->waiting.count,
                                .unfinished = queue->unfinished,
                                .service_ns = queue->service_ns,
                                .wait = distribution_summary(&queue->wait),
                                .response = distribution_summary(&queue->response)};
}

size_t quern_fair_waiting(const quern_fair_queue *queue) {
    return queue->waiting.count;
}

quern_fair_entry *quern_fair_advance(quern_fair_queue *queue, uint64_t *now_ns, uint64_t until_ns) {
    quern_fair_entry *entry = quern_fair_pick(queue, *now_ns);
    *now_ns = LARGER(queue->now_ns, until_ns);
    if (!entry)
        return NULL;
    const struct entry *running = entry_of(entry);
    uint64_t left_ns = running->estimate_ns - SMALLER(running->used_ns, running->estimate_ns);
    if (left_ns > *now_ns - queue->now_ns) {
        quern_fair_requeue(queue, entry, *now_ns);
        return NULL;
    }
    *now_ns = queue->now_ns + left_ns;
    quern_fair_finish(queue, entry, *now_ns);
    return entry;
}
