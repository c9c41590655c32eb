/* Running chains. */
#include "chain.h"

#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    BRIEF_STEPS_UNTIMED = 64
};

const chain_plan *chain_current;
quern_executor *chain_executor;
const bench_trial *chain_trial;

static const chain_side *side;
static char *chains;
static char folder[PATH_MAX];
static uint64_t deadline_ns;
static bool is_late;
static uv_sem_t feeder_called;

/* Written often, so kept off the lines that every step reads. */
static struct __attribute__((aligned(128))) {
    uint64_t steps;
    uint32_t running;
} slice;

static struct __attribute__((aligned(128))) {
    uv_mutex_t mutex;
    chain *first, **end;
    uv_async_t bell;
} mailbox;

static chain *chain_at(size_t index) {
    return (chain *)(void *)(chains + index * chain_current->work->chain_size);
}

static void for_each_chain(chain_fn *visit) {
    for (size_t i = 0; visit && i < chain_current->chains; i++)
        visit(chain_at(i));
}

static void hand_back(chain *self) {
    /* Pairs with the load in feed(). */
    __atomic_store_n(&self->is_back, true, __ATOMIC_RELEASE);
}

static void end_chain(chain *self) {
    __atomic_fetch_add(&slice.steps, self->steps - self->steps_counted, __ATOMIC_RELAXED);
    self->steps_counted = self->steps;
    if (__atomic_sub_fetch(&slice.running, 1, __ATOMIC_ACQ_REL) != 0 || side->pump)
        return;
    if (chain_executor)
        sweep_stop();
    else
        uv_stop(uv_default_loop());
}

void chain_continue(chain *self) {
    const chain_work *work = chain_current->work;
    if (++self->phase < work->phases) {
        side->start(self);
        return;
    }
    self->phase = 0;
    self->steps++;
    if ((!work->is_brief || (self->steps + self->index) % BRIEF_STEPS_UNTIMED == 0) &&
        bench_now_ns() >= deadline_ns)
        __atomic_store_n(&is_late, true, __ATOMIC_RELAXED);
    if (__atomic_load_n(&is_late, __ATOMIC_RELAXED))
        end_chain(self);
    else if (chain_current->outside)
        hand_back(self);
    else
        side->start(self);
}

static bool is_running(void) {
    return __atomic_load_n(&slice.running, __ATOMIC_ACQUIRE) != 0;
}

static void feed(void *unused) {
    (void)unused;
    bench_pin(BENCH_LOAD_CORE);
    for (;;) {
        while (is_running()) {
            for (size_t i = 0; i < chain_current->chains; i++) {
                chain *self = chain_at(i);
                if (__atomic_load_n(&self->is_back, __ATOMIC_ACQUIRE)) {
                    self->is_back = false;
                    side->start(self);
                }
            }
        }
        uv_sem_wait(&feeder_called);
    }
}

static void begin(quern_task *task) {
    (void)task;
    for_each_chain(chain_current->outside ? hand_back : side->start);
    if (chain_current->outside)
        uv_sem_post(&feeder_called);
}

static double run_slice(const bench_server *server, uint64_t end_ns) {
    (void)server;
    deadline_ns = end_ns;
    is_late = false;
    slice.steps = 0;
    __atomic_store_n(&slice.running, chain_current->chains, __ATOMIC_RELEASE);
    if (chain_executor) {
        sweep_run(begin);
    } else {
        begin(NULL);
        while (side->pump && is_running())
            side->pump();
        if (!side->pump)
            uv_run(uv_default_loop(), UV_RUN_DEFAULT);
    }
    return (double)slice.steps;
}

void chain_mail(chain *self) {
    self->next = NULL;
    uv_mutex_lock(&mailbox.mutex);
    bool was_empty = !mailbox.first;
    *mailbox.end = self;
    mailbox.end = &self->next;
    uv_mutex_unlock(&mailbox.mutex);
    if (was_empty)
        bench_check_uv(uv_async_send(&mailbox.bell), "uv_async_send");
}

static void read_mail(uv_async_t *bell) {
    (void)bell;
    uv_mutex_lock(&mailbox.mutex);
    chain *first = mailbox.first;
    mailbox.first = NULL;
    mailbox.end = &mailbox.first;
    uv_mutex_unlock(&mailbox.mutex);
    for (chain *next; first; first = next) {
        next = first->next;
        chain_continue(first);
    }
}

void chain_enter_folder(void) {
    char name[] = "quern-bench-XXXXXX";
    bench_check_os(chdir(bench_scratch_folder()), bench_scratch_folder());
    if (!mkdtemp(name) || chdir(name) != 0 || !getcwd(folder, sizeof folder))
        bench_check_os(-1, "making a folder in TMPDIR");
}

static int remove_entry(const char *path, const struct stat *facts, int kind, struct FTW *place) {
    (void)facts, (void)kind, (void)place;
    return remove(path);
}

static void take_plan(const bench_trial *trial) {
    chain_trial = trial;
    chain_current = (const chain_plan *)trial->plan;
    if (chain_current->outside)
        bench_pin(BENCH_SERVER_CORE);
}

static void measure(const chain_side *chosen, double *values) {
    side = chosen;
    chains = (char *)bench_allocate(chain_current->chains, chain_current->work->chain_size);
    for (uint32_t i = 0; i < chain_current->chains; i++)
        chain_at(i)->random = chain_at(i)->index = i;
    for_each_chain(side->open);
    if (chain_current->outside) {
        uv_thread_t feeder;
        bench_check_uv(uv_sem_init(&feeder_called, 0), "uv_sem_init");
        bench_check_uv(uv_thread_create(&feeder, feed, NULL), "uv_thread_create");
    }
    if (chain_current->is_large)
        rate_measure(NULL, run_slice, 1, 40 * QUERN_MILLISECOND, values);
    else
        sweep_measure(NULL, run_slice, values);
    for_each_chain(chain_current->work->verify);
    if (*folder)
        bench_check_os(nftw(folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS), folder);
}

static uint32_t at_least_one(uint32_t count) {
    return count ? count : 1;
}

static void with_quern(const bench_trial *trial, double *values) {
    take_plan(trial);
    if (!chain_current->work->quern.pump)
        chain_executor = sweep_open(trial, at_least_one(chain_current->workers));
    measure(&chain_current->work->quern, values);
}

static void with_win32(const bench_trial *trial, double *values) {
    take_plan(trial);
    measure(&chain_current->work->win32, values);
}

static void with_libuv(const bench_trial *trial, double *values) {
    take_plan(trial);
    char threads[16];
    snprintf(threads, sizeof threads, "%u", at_least_one(chain_current->libuv_threads));
    bench_check_os(setenv("UV_THREADPOOL_SIZE", threads, 0), "setenv");
    mailbox.end = &mailbox.first;
    bench_check_uv(uv_mutex_init(&mailbox.mutex), "uv_mutex_init");
    bench_check_uv(uv_async_init(uv_default_loop(), &mailbox.bell, read_mail), "uv_async_init");
    measure(&chain_current->work->libuv, values);
}

static bench_variant variant_of(const chain_plan *plan) {
    bench_variant variant = {SWEEP_PLANNED(plan->name, *plan, with_quern, with_libuv),
                             .win32 = plan->work->win32.start ? with_win32 : NULL,
                             .omitted = plan->omitted};
    if (plan->workers > 1)
        variant.omitted |= 1u << BENCH_PORT | 1u << BENCH_BRIDGE;
    if (plan->is_large)
        variant.omitted = ~(1u << BENCH_CALLBACK);
    return variant;
}

/* On the default backend alone: none of this work reaches the part in which they differ. */
void chain_register(const char *name, const char *summary, const chain_plan *plans, size_t count) {
    bench_variant *variants = (bench_variant *)bench_allocate(count, sizeof *variants);
    for (size_t i = 0; i < count; i++)
        variants[i] = variant_of(&plans[i]);
    bench_case definition = {
        .name = name,
        .summary = summary,
        .rounds = plans[count - 1].is_large ? 3 : 5,
        .metrics = {{.name = "rate", .unit = "steps/s", .better = BENCH_HIGHER},
                    {.name = "cpu", .unit = "ns/step"}},
        .variants = variants,
        .variant_count = count,
        .wide = true};
    bench_case *kept = (bench_case *)bench_allocate(1, sizeof *kept);
    *kept = definition;
    bench_register(kept);
}
