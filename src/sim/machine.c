/* Virtual threads.
 *
 * Each runs the real code of its kind, cut where the real thread would block. One that sleeps is
 * off the agenda until that code wakes it, so a wake-up that is dropped shows as a hang. Other
 * threads can act between a worker's last look for work and its announcing sleep, and between its
 * being woken and its running.
 *
 * There are no stand-ins: the monitor has no probe of a virtual worker, so finds none blocked. */
#include "sim/machine.h"

#include "base/clock.h"
#include "sched/worker.h"

enum {
    STALL_NS = 5000000
};

static struct machine *machine_of_scheduler(struct scheduler *scheduler) {
    return machine_of(QUERN_CONTAINER_OF(scheduler, struct io, scheduler)->backend);
}

static void go_on(struct virtual_worker *self) {
    if (sim_chance(sim_faults()->stalls))
        sim_within(&self->actor, STALL_NS);
    else
        sim_soon(&self->actor);
}

/* One turn of a spin, or else the first half of a sleep. */
static void rest(struct virtual_worker *self) {
    struct worker *worker = self->worker;
    if (sim_below(4) == 0 && parking_offers_to_poll(worker) && parking_begin_search(worker)) {
        worker->now_ns = clock_now();
        shards_poll_some(worker);
        worker_end_idle(worker);
        self->stage = WORKER_BUSY;
        go_on(self);
        return;
    }
    self->plan = parking_begin_sleep(worker, QUERN_FOREVER);
    self->stage = WORKER_ASLEEP;
    if (self->plan.in_driver)
        self->machine->poller = self;
    if (!self->plan.sleeps || (self->plan.in_driver && sim_machine_has_events(self->machine)))
        go_on(self);
    else if (self->plan.end_ns != QUERN_FOREVER)
        sim_at(&self->actor, self->plan.end_ns);
}

static void resume(struct virtual_worker *self) {
    if (self->plan.in_driver)
        self->machine->poller = NULL;
    self->plan.end_ns = 0;
    self->stage = WORKER_BUSY;
    parking_finish_sleep(self->worker, self->plan);
    worker_end_idle(self->worker);
    go_on(self);
}

static void run_worker(struct actor *actor) {
    static const char *const names[] = {"worker steps", "worker rests", "worker wakes"};
    struct virtual_worker *self = QUERN_CONTAINER_OF(actor, struct virtual_worker, actor);
    current_worker = self->worker;
    current_scheduler = self->worker->scheduler;
    sim_note(names[self->stage], self->machine->id, self->worker->slot);
    if (self->stage == WORKER_BUSY) {
        if (!worker_step(self->worker))
            self->stage = WORKER_IDLE;
        go_on(self);
    } else if (self->stage == WORKER_IDLE) {
        rest(self);
    } else {
        resume(self);
    }
}

static void run_monitor(struct actor *actor) {
    struct machine *machine = QUERN_CONTAINER_OF(actor, struct machine, monitor);
    if (machine->monitor_may_sleep && monitor_sleep(&machine->runtime->monitor)) {
        machine->monitor_may_sleep = false;
        return;
    }
    sim_note("monitor ticks", machine->id, 0);
    machine->monitor_may_sleep = !monitor_tick(&machine->runtime->monitor);
    sim_at(actor, clock_add(sim_current()->now_ns, machine->runtime->monitor.interval_ns));
}

static void take_task(struct blocking_thread *self) {
    self->task = thread_pool_take(&self->machine->runtime->blocking);
    if (self->task)
        sim_within(&self->actor, sim_faults()->disk_latency_ns);
}

static void run_blocking_thread(struct actor *actor) {
    struct blocking_thread *self = QUERN_CONTAINER_OF(actor, struct blocking_thread, actor);
    quern_runtime *runtime = self->machine->runtime;
    current_scheduler = scheduler_of(runtime);
    sim_note("blocking task", self->machine->id, self - self->machine->threads);
    scheduler_run(&runtime->io.scheduler, self->task);
    thread_pool_finish(&runtime->blocking);
    take_task(self);
}

void sim_machine_call_thread(struct scheduler *scheduler) {
    struct machine *machine = machine_of_scheduler(scheduler);
    uint32_t count = SMALLER(machine->runtime->blocking.limit, MOST_BLOCKING_THREADS);
    for (uint32_t i = 0; i < count; i++) {
        if (!machine->threads[i].task) {
            take_task(&machine->threads[i]);
            return;
        }
    }
}

/* A guest is the main program, which looks for itself after each step. */
void sim_machine_wake(struct scheduler *scheduler, struct worker *worker) {
    struct machine *machine = machine_of_scheduler(scheduler);
    if (!worker)
        sim_soon(&machine->monitor);
    else if (worker->slot != NO_SLOT)
        go_on(&machine->workers[worker->slot]);
}

void sim_machine_wake_poller(struct machine *machine) {
    if (machine->poller)
        go_on(machine->poller);
}

void sim_machine_start(quern_runtime *runtime) {
    struct scheduler *scheduler = &runtime->io.scheduler;
    struct machine *machine = machine_of_scheduler(scheduler);
    scheduler->simulator = current_simulator;
    for (uint32_t i = 0; i < scheduler->worker_count; i++) {
        struct virtual_worker *self = &machine->workers[i];
        self->actor.run = run_worker;
        self->machine = machine;
        self->worker = scheduler_worker(scheduler, i);
        self->worker->now_ns = clock_now();
        parking_join(scheduler);
        go_on(self);
    }
    for (int i = 0; i < MOST_BLOCKING_THREADS; i++)
        machine->threads[i] = (struct blocking_thread){{.run = run_blocking_thread}, machine, NULL};
    machine->monitor.run = run_monitor;
    sim_soon(&machine->monitor);
}

void sim_machine_stop(struct machine *machine) {
    for (uint32_t i = 0; i < machine->runtime->config.workers; i++)
        sim_unset(&machine->workers[i].actor);
    for (int i = 0; i < MOST_BLOCKING_THREADS; i++)
        sim_unset(&machine->threads[i].actor);
    sim_unset(&machine->monitor);
}
