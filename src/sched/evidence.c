/* Explaining a fair queue's decisions. */
#include "base/text.h"
#include "sched/fair.h"

#include <inttypes.h>
#include <quern/status.h>

static double in_milliseconds(uint64_t time_ns) {
    return (double)time_ns / (double)QUERN_MILLISECOND;
}

static double aging(const quern_fair_config *config) {
    if (config->head_start_ns == QUERN_FOREVER)
        return 0;
    return config->most_weight / in_milliseconds(config->head_start_ns) /
           in_milliseconds(config->least_remaining_ns);
}

/* The part of its priority that does not come from waiting. */
static double merit(const quern_candidate *candidate) {
    return candidate->weight / in_milliseconds(candidate->remaining_ns);
}

static quern_candidate candidate_at(const quern_fair_queue *queue, size_t index) {
    const struct entry *entry = fair_entry_at(queue, index);
    bool overrun = entry->used_ns > entry->estimate_ns;
    quern_candidate candidate = {
        .entry = entry_public(entry),
        .id = entry->id,
        .name = entry->name,
        .weight = entry->weight,
        .remaining_ns = fair_remaining_ns(queue, entry, entry->used_ns),
        .wait_ns = queue->now_ns - entry->enqueued_ns,
        .weight_source = (quern_origin)entry->weight_source,
        .estimate_source = overrun ? QUERN_ORIGIN_OVERRUN : (quern_origin)entry->estimate_source,
    };
    candidate.priority = in_milliseconds(candidate.wait_ns);
    if (queue->config.mode != QUERN_FAIR_FIFO)
        candidate.priority = merit(&candidate) + aging(&queue->config) * candidate.priority;
    candidate.loss = 1 / LARGER(candidate.priority, queue->config.least_weight);
    return candidate;
}

int quern_decision_candidate(const quern_decision *decision, size_t index,
                             quern_candidate *candidate) {
    if (!decision || !candidate || index >= decision->candidate_count)
        return QUERN_EINVAL;
    *candidate = candidate_at(decision->queue, index);
    return 0;
}

static quern_reason find_reason(const quern_fair_queue *queue) {
    quern_candidate chosen = candidate_at(queue, 0);
    if (chosen.id == queue->yielded_id)
        return QUERN_REASON_CONTINUATION;
    if (queue->config.mode == QUERN_FAIR_FIFO)
        return QUERN_REASON_FIFO;
    bool equalled = false, undercut = false;
    for (size_t i = 1; i < queue->waiting.count; i++) {
        quern_candidate other = candidate_at(queue, i);
        if (merit(&other) > merit(&chosen) && aging(&queue->config) != 0)
            return QUERN_REASON_AGING;
        equalled |= merit(&other) >= merit(&chosen);
        undercut |= other.remaining_ns < chosen.remaining_ns;
    }
    if (equalled)
        return QUERN_REASON_FIFO;
    return undercut ? QUERN_REASON_WEIGHT : QUERN_REASON_SHORTEST;
}

/* The runner-up is one of the root's children. */
static quern_tie find_tie(const quern_fair_queue *queue) {
    const struct heap_slot *heap = queue->waiting.slots;
    quern_tie tie = QUERN_TIE_NONE;
    for (size_t i = 1; i <= HEAP_CHILDREN && i < queue->waiting.count; i++) {
        if (heap[i].key != heap[0].key)
            continue;
        if (fair_entry_at(queue, i)->enqueued_ns == fair_entry_at(queue, 0)->enqueued_ns)
            return QUERN_TIE_ORDER;
        tie = QUERN_TIE_EARLIER;
    }
    return tie;
}

void fair_explain(const quern_fair_queue *queue) {
    quern_decision decision = {queue,           queue->name,
                               queue->now_ns,   find_reason(queue),
                               find_tie(queue), queue->waiting.count};
    queue->config.on_decision(&decision, queue->config.context);
}

static void add_candidate(struct text *text, const quern_candidate *candidate) {
    static const char *const sources[] = {"default", "given", "learned", "overrun"};
    text_add(text, "{\"id\":%" PRIu64 ",\"name\":", candidate->id);
    text_add_json_string(text, candidate->name, SIZE_MAX);
    text_add(text, ",\"weight\":");
    text_add_number(text, candidate->weight);
    text_add(text, ",\"remaining_ns\":%" PRIu64 ",\"wait_ns\":%" PRIu64 ",\"priority\":",
             candidate->remaining_ns, candidate->wait_ns);
    text_add_number(text, candidate->priority);
    text_add(text, ",\"loss\":");
    text_add_number(text, candidate->loss);
    text_add(text, ",\"weight_source\":\"%s\",\"estimate_source\":\"%s\"}",
             sources[candidate->weight_source], sources[candidate->estimate_source]);
}

size_t quern_decision_json(const quern_decision *decision, char *text, size_t size) {
    static const char *const reasons[] = {"shortest", "weight", "aging", "fifo", "continuation"};
    static const char *const ties[] = {"none", "earlier", "order"};
    struct text line = text_in(text, size);
    text_add(&line, "{\"time_ns\":%" PRIu64 ",\"queue\":", decision->time_ns);
    text_add_json_string(&line, decision->queue_name, SIZE_MAX);
    text_add(&line, ",\"chosen\":%" PRIu64 ",\"reason\":\"%s\",\"tie\":\"%s\",\"candidates\":[",
             fair_entry_at(decision->queue, 0)->id, reasons[decision->reason], ties[decision->tie]);
    for (size_t i = 0; i < decision->candidate_count; i++) {
        quern_candidate candidate = candidate_at(decision->queue, i);
        text_add(&line, "%s", i == 0 ? "" : ",");
        add_candidate(&line, &candidate);
    }
    text_add(&line, "]}\n");
    return line.length;
}
