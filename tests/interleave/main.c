#include "scenarios.h"

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    DEFAULT_SEEDS = 500
};

static atomic_int racy_count;

static void add_racily(void *unused) {
    (void)unused;
    atomic_store(&racy_count, atomic_load(&racy_count) + 1);
}

static void race(void) {
    atomic_store(&racy_count, 0);
    int other = spawn(add_racily, NULL);
    add_racily(NULL);
    join(other);
}

/* Without this, a compiler that bypassed the switch points would make every scenario pass. */
static void check_that_atomics_switch(void) {
    static const struct scenario scenario = {"race", race};
    bool lost_an_update = false;
    for (uint64_t seed = 1; seed <= DEFAULT_SEEDS; seed++) {
        explore(&scenario, seed);
        lost_an_update |= racy_count == 1;
    }
    REQUIRE(lost_an_update);
}

static void on_crash(int number) {
    /* NOLINTNEXTLINE(bugprone-signal-handler): there is one thread, and it ends here. */
    explorer_fail(number == SIGABRT ? "aborted" : "crashed");
}

static bool parse(const char *text, uint64_t *number) {
    char *end;
    *number = strtoull(text, &end, 10);
    return *text >= '0' && *text <= '9' && *end == '\0';
}

static void run_seeds(const struct scenario *scenario, uint64_t first, uint64_t count) {
    uint64_t hash = explore(scenario, first);
    for (uint64_t i = 1; i < count; i++)
        explore(scenario, first + i);
    if (explore(scenario, first) != hash)
        explorer_fail("the same seed gave other switches");
    printf("%s: %" PRIu64 " seeds passed\n", scenario->name, count);
    fflush(stdout);
}

int main(int argc, char **argv) {
    const struct scenario *lists[] = {scope_scenarios,    queue_scenarios, scheduler_scenarios,
                                      hand_off_scenarios, fork_scenarios,  cancel_scenarios};
    const char *wanted = argc > 1 ? argv[1] : "all";
    uint64_t first = 1, count = DEFAULT_SEEDS;
    if (argc > 4 || (argc > 2 && !parse(argv[2], &first)) ||
        (argc > 3 && (!parse(argv[3], &count) || count == 0))) {
        fprintf(stderr, "usage: %s [SCENARIO | all] [FIRST SEED] [HOW MANY SEEDS]\n", argv[0]);
        return 2;
    }
    check_that_atomics_switch();
    signal(SIGABRT, on_crash);
    signal(SIGSEGV, on_crash);
    signal(SIGBUS, on_crash);
    bool found = false;
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        for (const struct scenario *scenario = lists[i]; scenario->name; scenario++) {
            if (strcmp(wanted, "all") == 0 || strcmp(wanted, scenario->name) == 0) {
                run_seeds(scenario, first, count);
                found = true;
            }
        }
    }
    if (!found)
        fprintf(stderr, "%s: no scenario is named '%s'\n", argv[0], wanted);
    return found ? 0 : 2;
}
