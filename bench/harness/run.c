/* A round is one trial of Quern on each backend and one of the peer. The order rotates from round
 * to round, so that neither a drifting machine nor the trial before favours one side. */
#include "run.h"

#include "report.h"

#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    TRIAL_TIMEOUT_SECONDS = 30
};

/* Quern on one backend, or the peer. */
struct side {
    bench_trial_fn *run; /* NULL if it is skipped or has failed. */
    bench_trial trial;
    pid_t process;  /* Of the trial in progress, or 0. */
    double *shared; /* Where that trial stores its values. */
    double values[RUN_MAX_ROUNDS][BENCH_MAX_METRICS];
    report_figure figures[BENCH_MAX_METRICS];
};

void bench_pass_turn(void) {
    raise(SIGSTOP);
}

static void start_trial(struct side *side) {
    side->shared = mmap(NULL, sizeof side->values[0], PROT_READ | PROT_WRITE,
                        MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (side->shared == MAP_FAILED)
        bench_fail("out of memory");
    side->process = bench_fork();
    if (side->process == 0) {
        alarm(TRIAL_TIMEOUT_SECONDS);
        signal(SIGPIPE, SIG_IGN); /* libuv leaves this to its user. */
        side->run(&side->trial, side->shared);
        _exit(0);
    }
}

/* Starts or resumes the side's trial, until it passes its turn or ends. False if it failed. */
static bool take_turn(struct side *side, int round) {
    if (side->process == 0)
        start_trial(side);
    else
        bench_check_os(kill(side->process, SIGCONT), "kill");
    int status;
    bench_check_os(waitpid(side->process, &status, WUNTRACED), "waitpid");
    if (WIFSTOPPED(status))
        return true;

    side->process = 0;
    memcpy(side->values[round], side->shared, sizeof side->values[0]);
    munmap(side->shared, sizeof side->values[0]);
    if (WIFSIGNALED(status) && WTERMSIG(status) == SIGALRM)
        fprintf(stderr, "quern-bench: no result after %d s\n", TRIAL_TIMEOUT_SECONDS);
    else if (WIFSIGNALED(status))
        fprintf(stderr, "quern-bench: %s\n", strsignal(WTERMSIG(status)));
    return status == 0;
}

static bool run_round(struct side *sides, size_t count, int round, const bench_case *definition,
                      const bench_variant *variant) {
    bool succeeded = true;
    for (bool first = true, unfinished = true; unfinished; first = false) {
        unfinished = false;
        for (size_t turn = 0; turn < count; turn++) {
            struct side *side = &sides[(turn + (size_t)round) % count];
            if (!side->run || (!first && side->process == 0))
                continue;
            if (!take_turn(side, round)) {
                fprintf(stderr, "quern-bench: %s, variant %s, failed on %s\n", definition->name,
                        variant->name,
                        side->trial.backend ? side->trial.backend : variant->peer_name);
                side->run = NULL;
                succeeded = false;
            }
            unfinished = unfinished || side->process != 0;
        }
    }
    return succeeded;
}

static void start_runtime(const bench_trial *trial, double *values) {
    (void)values;
    bench_runtime(trial);
}

bool run_backend_works(const char *backend) {
    struct side side = {.run = start_runtime, .trial = {.backend = backend}};
    return take_turn(&side, 0);
}

bool run_selects(const char *filter, const bench_variant *variant) {
    if (!filter || strcmp(filter, variant->name) == 0)
        return true;
    if (!variant->setting)
        return false;
    char both[128];
    snprintf(both, sizeof both, "%s/%s", variant->name, variant->setting);
    return strcmp(filter, variant->setting) == 0 || strcmp(filter, both) == 0;
}

static void summarise(struct side *side, int rounds) {
    for (size_t metric = 0; metric < BENCH_MAX_METRICS; metric++) {
        side->figures[metric] = (report_figure){NAN, NAN};
        if (!side->run)
            continue;
        double values[RUN_MAX_ROUNDS];
        size_t count = (size_t)rounds;
        for (size_t round = 0; round < count; round++)
            values[round] = side->values[round][metric];
        double median = bench_quantile(values, count, 0.5);
        double range = bench_quantile(values, count, 0.75) - bench_quantile(values, count, 0.25);
        side->figures[metric] = (report_figure){median, range == 0 ? 0 : range / median};
    }
}

static bool run_variant(const bench_case *definition, const bench_variant *variant,
                        const run_options *options, int rounds) {
    size_t backends = definition->per_backend && !options->skip_quern ? options->backend_count : 1;
    struct side sides[RUN_MAX_BACKENDS + 1];
    for (size_t i = 0; i < backends; i++)
        sides[i] = (struct side){.run = options->skip_quern ? NULL : variant->quern,
                                 .trial = {options->backends[i], variant->parameter}};
    struct side *peer = &sides[backends];
    *peer = (struct side){.run = options->skip_peer ? NULL : variant->peer,
                          .trial = {NULL, variant->parameter}};

    bool succeeded = true;
    for (int round = 0; round < rounds; round++)
        if (!run_round(sides, backends + 1, round, definition, variant))
            succeeded = false;

    summarise(peer, rounds);
    for (size_t i = 0; i < backends; i++) {
        summarise(&sides[i], rounds);
        report_row row = {.definition = definition,
                          .variant = variant,
                          .backend = options->backends[i],
                          .rounds = rounds,
                          .quern = sides[i].figures,
                          .peer = peer->figures};
        (options->json ? report_json_row : report_table_row)(&row);
    }
    return succeeded;
}

bool run_case(const bench_case *definition, const run_options *options) {
    int rounds = options->rounds ? options->rounds : definition->rounds;
    bool needs_heading = !options->json;
    bool succeeded = true;
    for (size_t i = 0; i < definition->variant_count; i++) {
        if (!run_selects(options->variant, &definition->variants[i]))
            continue;
        if (needs_heading)
            report_table_heading(definition, rounds);
        needs_heading = false;
        if (!run_variant(definition, &definition->variants[i], options, rounds))
            succeeded = false;
    }
    return succeeded;
}
