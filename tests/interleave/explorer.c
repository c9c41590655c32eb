/* Odd seeds switch at random. Even ones run the thread of highest priority, and now and then demote
 * it, as PCT does (Burckhardt and others, 2010): that finds what needs one thread to stall long. */
#include "explorer.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

enum {
    STACK_BYTES = 256 * 1024,
    LOCALS_BYTES = 1024,
    MOST_STEPS = 2000000,
    STEPS_A_LEAP = 200,
    LONGEST_LEAP_NS = 2000000,
    LONGEST_READING_NS = 16000,
    SLOWED_READING_NS = 500
};

struct thread {
    ucontext_t context;
    void (*run)(void *), (*at_exit)(void *);
    void *argument, *exit_argument;
    const int *awaited;
    int target, ended, priority;
    uint64_t deadline_ns;
    char locals[LOCALS_BYTES];
};

extern char __start_explorer_locals[], __stop_explorer_locals[];
#define LOCALS_SIZE                                                                                \
    ((size_t)((uintptr_t)__stop_explorer_locals - (uintptr_t)__start_explorer_locals))

static struct thread threads[MOST_THREADS];
static _Alignas(16) char stacks[MOST_THREADS][STACK_BYTES];
static char first_locals[LOCALS_BYTES];
static ucontext_t outside;

static struct exploration {
    const struct scenario *scenario;
    uint64_t seed, random, now_ns, hash;
    int count, current, steps, steps_a_change, lowest_priority;
    bool deadlines_held, clock_slowed;
} run;

_Noreturn void explorer_fail(const char *why) {
    fprintf(stderr, "%s\nat step %d, on thread %d. Replay: interleave %s %" PRIu64 " 1\n", why,
            run.steps, run.current, run.scenario->name, run.seed);
    _Exit(1);
}

int choose(int bound) {
    run.random = run.random * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (int)(((run.random >> 32) * (uint64_t)bound) >> 32);
}

bool explorer_is_runnable(int number) {
    const struct thread *thread = &threads[number];
    return !thread->ended && (!thread->awaited || *thread->awaited >= thread->target ||
                              (!run.deadlines_held && thread->deadline_ns <= run.now_ns));
}

/* Moves the clock to the next deadline, if there is one within @p most_ns. */
static bool leap(uint64_t most_ns) {
    uint64_t next_ns = QUERN_FOREVER;
    for (int i = 0; i < run.count; i++)
        if (threads[i].awaited && threads[i].deadline_ns > run.now_ns)
            next_ns = SMALLER(next_ns, threads[i].deadline_ns);
    if (run.deadlines_held || next_ns == QUERN_FOREVER || next_ns - run.now_ns > most_ns)
        return false;
    run.now_ns = next_ns;
    return true;
}

static int most_urgent(void) {
    int best = -1;
    for (int i = 0; i < run.count; i++)
        if ((best < 0 || threads[i].priority > threads[best].priority) && explorer_is_runnable(i))
            best = i;
    return best;
}

static bool all_have_ended(void) {
    for (int i = 0; i < run.count; i++)
        if (!threads[i].ended)
            return false;
    return true;
}

static void demote(void) {
    threads[run.current].priority = --run.lowest_priority;
}

static void change_priorities(void) {
    if (run.seed % 2 == 0)
        demote();
    else
        for (int i = 0; i < run.count; i++)
            threads[i].priority = choose(1000);
}

void explorer_switch(void) {
    if (++run.steps > MOST_STEPS)
        explorer_fail("livelock: threads run, but the scenario does not end");
    if (choose(run.steps_a_change) == 0)
        change_priorities();
    if (choose(STEPS_A_LEAP) == 0)
        leap(LONGEST_LEAP_NS);
    int next;
    while ((next = most_urgent()) < 0) {
        if (all_have_ended())
            setcontext(&outside);
        if (!leap(QUERN_SECOND))
            explorer_fail("deadlock: every thread waits");
    }
    if (next == run.current)
        return;
    struct thread *from = &threads[run.current];
    run.current = next;
    run.hash = (run.hash ^ (uint64_t)(run.steps * MOST_THREADS + next)) * UINT64_C(0x100000001B3);
    memcpy(from->locals, __start_explorer_locals, LOCALS_SIZE);
    memcpy(__start_explorer_locals, threads[next].locals, LOCALS_SIZE);
    swapcontext(&from->context, &threads[next].context);
}

void explorer_yield(void) {
    demote();
    explorer_switch();
}

void await_until(const int *value, int target, uint64_t deadline_ns) {
    struct thread *self = &threads[run.current];
    self->awaited = value;
    self->target = target;
    self->deadline_ns = deadline_ns;
    explorer_switch();
    self->awaited = NULL;
}

static void run_thread(void) {
    struct thread *self = &threads[run.current];
    self->run(self->argument);
    if (self->at_exit)
        self->at_exit(self->exit_argument);
    self->ended = 1;
    explorer_switch();
}

int spawn(void (*function)(void *), void *argument) {
    REQUIRE(run.count < MOST_THREADS);
    struct thread *thread = &threads[run.count];
    *thread = (struct thread){.run = function, .argument = argument, .priority = choose(1000)};
    memcpy(thread->locals, first_locals, LOCALS_SIZE);
    getcontext(&thread->context);
    thread->context.uc_stack = (stack_t){.ss_sp = stacks[run.count], .ss_size = STACK_BYTES};
    makecontext(&thread->context, run_thread, 0);
    return run.count++;
}

void join(int thread) {
    await(&threads[thread].ended, 1);
}

int explorer_self(void) {
    return run.current;
}

void explorer_at_exit(void (*function)(void *), void *argument) {
    threads[run.current].at_exit = function;
    threads[run.current].exit_argument = argument;
}

uint64_t explorer_now(void) {
    return run.now_ns +=
           run.clock_slowed ? SLOWED_READING_NS : (uint64_t)choose(LONGEST_READING_NS);
}

void slow_clock(bool slowed) {
    run.clock_slowed = slowed;
}

void hold_deadlines(bool held) {
    run.deadlines_held = held;
}

static void run_scenario(void *unused) {
    (void)unused;
    run.scenario->run();
}

uint64_t explore(const struct scenario *scenario, uint64_t seed) {
    run = (struct exploration){scenario, seed, seed * UINT64_C(0x9E3779B97F4A7C15),
                               .now_ns = QUERN_SECOND};
    run.steps_a_change = seed % 2 ? 2 << choose(5) : 16 << choose(6);
    REQUIRE(LOCALS_SIZE <= LOCALS_BYTES);
    memcpy(first_locals, __start_explorer_locals, LOCALS_SIZE);
    spawn(run_scenario, NULL);
    swapcontext(&outside, &threads[0].context);
    memcpy(__start_explorer_locals, first_locals, LOCALS_SIZE);
    return run.hash;
}
