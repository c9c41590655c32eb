#include "sim/agenda.h"

#include "sim/sim.h"

static bool is_before(const struct appointment *a, const struct appointment *b) {
    return a->time_ns != b->time_ns ? a->time_ns < b->time_ns : a->order < b->order;
}

static void put(struct agenda *agenda, size_t place, struct appointment appointment) {
    agenda->heap[place] = appointment;
    appointment.actor->place = place;
}

/* Fills the hole at `place`. */
static void sift(struct agenda *agenda, size_t place, struct appointment appointment) {
    struct appointment *heap = agenda->heap;
    for (; place > 1 && is_before(&appointment, &heap[place / 2]); place /= 2)
        put(agenda, place, heap[place / 2]);
    for (size_t child; (child = 2 * place) <= agenda->count; place = child) {
        child += child < agenda->count && is_before(&heap[child + 1], &heap[child]);
        if (!is_before(&heap[child], &appointment))
            break;
        put(agenda, place, heap[child]);
    }
    put(agenda, place, appointment);
}

void agenda_set(struct agenda *agenda, struct actor *actor, uint64_t time_ns) {
    if (actor->place != 0 && agenda->heap[actor->place].time_ns <= time_ns)
        return;
    if (agenda->count + 1 >= agenda->capacity) {
        agenda->capacity = 2 * agenda->capacity + 64;
        agenda->heap = sim_resize(agenda->heap, agenda->capacity * sizeof *agenda->heap);
    }
    size_t place = actor->place != 0 ? actor->place : ++agenda->count;
    sift(agenda, place, (struct appointment){time_ns, ++agenda->last_order, actor});
}

void agenda_remove(struct agenda *agenda, struct actor *actor) {
    size_t place = actor->place;
    if (place == 0)
        return;
    actor->place = 0;
    struct appointment last = agenda->heap[agenda->count--];
    if (place <= agenda->count)
        sift(agenda, place, last);
}
