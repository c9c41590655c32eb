#include "sched/idle.h"

#include "base/clock.h"
#include "sched/scheduler.h"

enum {
    /* The CPU time of a sleep and its wake-up. */
    SLEEP_COST_NS = 5000,
    /* Longer than that, so that two threads which wake each other can get back to spinning. */
    SPIN_NS = 2 * SLEEP_COST_NS,
    MOST_WASTED_NS = 2 * SPIN_NS,
    SLEEPS_BEFORE_RETRY = 256,
    /* A longer gap in a spin means that another thread was given the CPU. */
    LOST_CPU_NS = 500000
};

/* A thread that polls counts as awake, and a shutdown waits for all to sleep. */
static bool polls_busily(struct scheduler *scheduler) {
    return scheduler->config->busy_poll_ns != 0 && !scheduler->simulator &&
           !LOAD_RELAXED(&scheduler->shutting_down);
}

bool idle_should_spin(struct idle_history *history, struct scheduler *scheduler) {
    if (history->sleeps_left != 0) {
        history->sleeps_left--;
        return false;
    }
    return scheduler->cpu_count > 1 || polls_busily(scheduler);
}

static void back_off(struct idle_history *history) {
    *history = (struct idle_history){.sleeps_left = SLEEPS_BEFORE_RETRY};
}

static void record_spin(struct idle_history *history, uint64_t spun_ns, bool found_work) {
    uint64_t wasted_ns = history->wasted_ns + SMALLER(spun_ns, SPIN_NS);
    wasted_ns -= found_work ? SMALLER(wasted_ns, SLEEP_COST_NS) : 0;
    history->wasted_ns = (uint32_t)wasted_ns;
    if (wasted_ns >= MOST_WASTED_NS)
        back_off(history);
}

bool idle_spin(struct idle_history *history, struct scheduler *scheduler, uint64_t deadline_ns,
               bool (*has_work)(void *context, uint64_t now_ns), void *context) {
    uint64_t start_ns = clock_now(), now_ns = start_ns;
    bool found_work;
    while (!(found_work = has_work(context, now_ns)) && now_ns < deadline_ns &&
           now_ns - start_ns <
               (polls_busily(scheduler) ? scheduler->config->busy_poll_ns : SPIN_NS)) {
        /* The thread that will make the work may be waiting for this CPU. */
        if (now_ns - start_ns >= SPIN_NS || scheduler->cpu_count == 1)
            system_yield();
        else
            for (int i = 0; i < 8; i++)
                cpu_relax();
        uint64_t before_ns = now_ns;
        now_ns = clock_now();
        /* On a shared CPU, a thread that wakes is run sooner than one that has yielded. */
        if (now_ns - before_ns > LOST_CPU_NS && polls_busily(scheduler)) {
            back_off(history);
            return false;
        }
    }
    if (!polls_busily(scheduler))
        record_spin(history, now_ns - start_ns, found_work);
    return found_work;
}
