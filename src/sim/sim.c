#include "sim/sim.h"

#include "base/clock.h"
#include "services/signal.h"
#include "sim/disk.h"
#include "sim/machine.h"
#include "sim/socket.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    /* Each reading takes time, so that loops which watch the clock end. */
    CLOCK_READ_NS = 200,
    SOON_NS = 4000,
    MOST_OVERLAP_DEPTH = 4
};

#define HOUR_NS (3600 * QUERN_SECOND)

void *sim_resize(void *memory, size_t size) {
    void *resized = realloc(memory, size);
    if (!resized) {
        fputs("quern: the simulation ran out of memory\n", stderr);
        abort();
    }
    return resized;
}

void *sim_zeroed(size_t size) {
    return memset(sim_resize(NULL, size), 0, size);
}

/* SplitMix64's mixing function. */
static uint64_t mix(uint64_t bits) {
    bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
    return bits ^ bits >> 31;
}

uint64_t quern_sim_random(quern_sim *sim, uint64_t bound) {
    return bound == 0 ? 0 : mix(sim->random += UINT64_C(0x9e3779b97f4a7c15)) % bound;
}

uint64_t sim_below(uint64_t bound) {
    return quern_sim_random(sim_current(), bound);
}

bool sim_chance(double chance) {
    const uint64_t scale = UINT64_C(1) << 52;
    return chance > 0 && (double)sim_below(scale) < chance * (double)scale;
}

size_t sim_shorten(size_t size) {
    return size > 1 && sim_chance(sim_faults()->short_transfers) ? 1 + (size_t)sim_below(size - 1)
                                                                 : size;
}

void sim_scatter(const quern_slice *slices, const void *data, size_t size) {
    for (size_t done = 0, part; done < size; done += part, slices++)
        if ((part = SMALLER(slices->size, size - done)) != 0)
            memcpy(slices->data, (const char *)data + done, part);
}

void sim_at(struct actor *actor, uint64_t time_ns) {
    quern_sim *sim = sim_current();
    time_ns = LARGER(time_ns, sim->now_ns);
    if (actor->is_set && actor->time_ns <= time_ns)
        return;
    sim_unset(actor);
    if (sim->agenda.count == sim->agenda_room) {
        sim->agenda_room = 2 * sim->agenda_room + 64;
        sim->agenda.slots =
            sim_resize(sim->agenda.slots, sim->agenda_room * sizeof *sim->agenda.slots);
    }
    actor->is_set = true;
    actor->time_ns = time_ns;
    int64_t key = (int64_t)(time_ns ^ UINT64_C(1) << 63); /* Keys are signed. */
    heap_add(&sim->agenda, (struct heap_slot){key, ++sim->times_set, &actor->position});
}

void sim_within(struct actor *actor, uint64_t most_ns) {
    sim_at(actor, clock_add(sim_current()->now_ns, 1 + sim_below(most_ns)));
}

void sim_soon(struct actor *actor) {
    sim_within(actor, sim_below(8) == 0 ? 16 * SOON_NS : SOON_NS);
}

void sim_unset(struct actor *actor) {
    if (actor->is_set)
        heap_remove(&sim_current()->agenda, actor->position);
    actor->is_set = false;
}

void sim_note(const char *what, uint64_t id, int64_t value) {
    quern_sim *sim = sim_current();
    uint64_t hash = sim->hash;
    for (const char *letter = what; *letter; letter++)
        hash = hash * 31 + (unsigned char)*letter;
    sim->hash = mix(mix(mix(hash + sim->now_ns) + id) + (uint64_t)value);
    if (sim->config.on_trace) {
        char line[128];
        snprintf(line, sizeof line, "%" PRIu64 ".%09" PRIu64 " #%" PRIu64 " %s %" PRId64,
                 sim->now_ns / QUERN_SECOND, sim->now_ns % QUERN_SECOND, id, what, value);
        sim->config.on_trace(line, sim->config.context);
    }
}

struct host *sim_host(unsigned number) {
    struct host **host = &sim_current()->hosts[number];
    if (!*host) {
        *host = sim_zeroed(sizeof **host);
        (*host)->number = number;
        (*host)->disk = sim_disk_create();
        for (int i = 0; i < PORT_BUCKETS; i++)
            list_init(&(*host)->bound[i]);
    }
    return *host;
}

static uint64_t read_clock(void) {
    quern_sim *sim = sim_current();
    return sim->now_ns = clock_add(sim->now_ns, CLOCK_READ_NS);
}

/* Returns false if no actor is due by then. */
static bool run_next(quern_sim *sim, uint64_t end_ns) {
    if (sim->agenda.count == 0)
        return false;
    struct actor *actor = QUERN_CONTAINER_OF(sim->agenda.slots->position, struct actor, position);
    if (actor->time_ns > end_ns)
        return false;
    sim->now_ns = LARGER(sim->now_ns, actor->time_ns);
    sim_unset(actor);

    struct worker *outer_worker = current_worker;
    current_worker = NULL;
    struct caller caller = callbacks_begin(NULL);
    sim->steps++;
    sim->hooks.depth++;
    actor->run(actor);
    sim->hooks.depth--;
    current_worker = outer_worker;
    callbacks_end(caller);
    return true;
}

static void run_until(quern_sim *sim, uint64_t end_ns) {
    while (run_next(sim, end_ns)) {
    }
    sim->now_ns = LARGER(sim->now_ns, end_ns);
}

static void renew_limit(quern_sim *sim) {
    sim->limit_ns = clock_add(sim->now_ns, sim->config.time_limit_ns);
}

static bool step(uint64_t deadline_ns) {
    quern_sim *sim = sim_current();
    if (run_next(sim, deadline_ns == QUERN_FOREVER ? sim->limit_ns : deadline_ns))
        return true;
    if (deadline_ns != QUERN_FOREVER) {
        sim->now_ns = LARGER(sim->now_ns, deadline_ns);
        return true;
    }
    sim_note("hang", 0, sim->agenda.count != 0);
    renew_limit(sim);
    /* A thread that waits on a port would otherwise go back to sleep. */
    if (current_worker && current_worker->slot == NO_SLOT)
        STORE_RELAXED(&current_worker->leave, true);
    return false;
}

void sim_overlap(uint64_t most_ns) {
    quern_sim *sim = sim_current();
    if (sim->hooks.depth < MOST_OVERLAP_DEPTH && sim_chance(sim->config.faults.overlaps))
        run_until(sim, clock_add(sim->now_ns, sim_below(most_ns)));
}

static bool resolve_faults(quern_sim_faults *faults) {
    const double chances[] = {faults->stalls,         faults->overlaps,    faults->short_transfers,
                              faults->resets,         faults->refusals,    faults->lost_datagrams,
                              faults->late_datagrams, faults->disk_errors, faults->lookup_failures};
    for (size_t i = 0; i < COUNT_OF(chances); i++)
        if (!(chances[i] >= 0 && chances[i] <= 1))
            return false;
    if (faults->latency_ns == 0)
        faults->latency_ns = 100 * QUERN_MICROSECOND;
    if (faults->disk_latency_ns == 0)
        faults->disk_latency_ns = 100 * QUERN_MICROSECOND;
    if (faults->disk_bytes == 0)
        faults->disk_bytes = UINT64_C(1) << 30;
    return faults->latency_ns <= HOUR_NS && faults->disk_latency_ns <= HOUR_NS &&
           memory_is_zero(faults->reserved, sizeof faults->reserved);
}

int quern_sim_create(const quern_sim_config *config, quern_sim **sim) {
    quern_sim_config resolved = config ? *config : (quern_sim_config){0};
    if (!sim || !resolve_faults(&resolved.faults) ||
        !memory_is_zero(resolved.reserved, sizeof resolved.reserved))
        return QUERN_EINVAL;
    if (current_simulator || current_scheduler)
        return QUERN_EBUSY;
    quern_sim *created = calloc(1, sizeof *created);
    if (!created)
        return QUERN_ENOMEM;
    if (resolved.time_limit_ns == 0)
        resolved.time_limit_ns = HOUR_NS;
    created->hooks = (struct simulator){.now = read_clock,
                                        .step = step,
                                        .track_memory = sim_track_memory,
                                        .open_backend = sim_backend_open,
                                        .start = sim_machine_start,
                                        .wake = sim_machine_wake,
                                        .call_thread = sim_machine_call_thread,
                                        .find_addresses = sim_find_addresses,
                                        .find_name = sim_find_name};
    created->config = resolved;
    created->random = mix(resolved.seed);
    created->now_ns = QUERN_SECOND;
    created->host_in_use = 1;
    renew_limit(created);
    list_init(&created->machines);
    current_simulator = &created->hooks;
    quern_sim_add_name(created, "localhost", "127.0.0.1");
    quern_sim_add_name(created, "localhost", "::1");
    *sim = created;
    return 0;
}

int quern_sim_destroy(quern_sim *sim) {
    if (!sim_is_current(sim))
        return sim ? QUERN_EINVAL : 0;
    if (sim->hooks.depth != 0 || current_scheduler)
        return QUERN_EDEADLK;
    sim_free_runtimes(sim);
    /* Datagrams are still on their way, and are freed as they find nobody. */
    while (run_next(sim, QUERN_FOREVER)) {
    }
    for (unsigned i = 1; i <= QUERN_SIM_HOSTS; i++) {
        if (sim->hosts[i])
            sim_disk_destroy(sim->hosts[i]->disk);
        free(sim->hosts[i]);
    }
    current_simulator = NULL;
    free(sim->names);
    free(sim->agenda.slots);
    free(sim);
    return 0;
}

int quern_sim_run(quern_sim *sim, uint64_t duration_ns) {
    if (!sim_is_current(sim))
        return QUERN_EINVAL;
    uint64_t end_ns = clock_add(sim->now_ns, duration_ns);
    renew_limit(sim);
    if (end_ns != QUERN_FOREVER)
        run_until(sim, end_ns);
    else
        while (run_next(sim, sim->limit_ns)) {
        }
    renew_limit(sim);
    return end_ns == QUERN_FOREVER && sim->agenda.count != 0 ? QUERN_ETIMEDOUT : 0;
}

int quern_sim_set_faults(quern_sim *sim, const quern_sim_faults *faults) {
    quern_sim_faults resolved = faults ? *faults : (quern_sim_faults){0};
    if (!sim_is_current(sim) || !resolve_faults(&resolved))
        return QUERN_EINVAL;
    sim->config.faults = resolved;
    return 0;
}

int quern_sim_use_host(quern_sim *sim, unsigned host) {
    if (!sim_has_host(sim, host))
        return QUERN_EINVAL;
    sim->host_in_use = host;
    return 0;
}

int quern_sim_partition(quern_sim *sim, unsigned host, unsigned other_host, bool cut) {
    if (!sim_has_host(sim, host) || !sim_has_host(sim, other_host) || host == other_host)
        return QUERN_EINVAL;
    sim_note(cut ? "cut from" : "joined to", host, other_host);
    sim_host(host)->cut_from[other_host] = cut;
    sim_host(other_host)->cut_from[host] = cut;
    return 0;
}

int quern_sim_power_loss(quern_sim *sim, unsigned host) {
    if (!sim_has_host(sim, host))
        return QUERN_EINVAL;
    sim_note("power loss", 0, host);
    FOR_EACH_IN_LIST(struct machine, machine, &sim->machines, link) {
        if (machine->host->number == host && !machine->dead) {
            machine->dead = true;
            sim_sockets_lose_power(machine);
            signals_simulate_failure(scheduler_of(machine->runtime), QUERN_EIO);
            quern_runtime_stop(machine->runtime);
        }
    }
    sim_disk_lose_power(sim_host(host)->disk);
    return 0;
}

uint64_t quern_sim_hash(const quern_sim *sim) {
    return sim->hash;
}

uint64_t quern_sim_steps(const quern_sim *sim) {
    return sim->steps;
}
