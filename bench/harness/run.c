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
    double values[RUN_MAX_ROUNDS][BENCH_MAX_METRICS];
    report_figure figures[BENCH_MAX_METRICS];
};

static bool run_trial(bench_trial_fn *run, const bench_trial *trial, double *values) {
    size_t size = BENCH_MAX_METRICS * sizeof *values;
    double *shared = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED)
        bench_fail("out of memory");
    pid_t child = bench_fork();
    if (child == 0) {
        alarm(TRIAL_TIMEOUT_SECONDS);
        signal(SIGPIPE, SIG_IGN); /* libuv leaves this to its user. */
        run(trial, shared);
        _exit(0);
    }
    int status;
    bench_check_os(waitpid(child, &status, 0), "waitpid");
    memcpy(values, shared, size);
    munmap(shared, size);
    if (WIFSIGNALED(status) && WTERMSIG(status) == SIGALRM)
        fprintf(stderr, "quern-bench: no result after %d s\n", TRIAL_TIMEOUT_SECONDS);
    else if (WIFSIGNALED(status))
        fprintf(stderr, "quern-bench: %s\n", strsignal(WTERMSIG(status)));
    return status == 0;
}

static void start_runtime(const bench_trial *trial, double *values) {
    (void)values;
    bench_runtime(trial);
}

bool run_backend_works(const char *backend) {
    double values[BENCH_MAX_METRICS];
    return run_trial(start_runtime, &(bench_trial){.backend = backend}, values);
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
    for (int round = 0; round < rounds; round++) {
        for (size_t turn = 0; turn <= backends; turn++) {
            struct side *side = &sides[(turn + (size_t)round) % (backends + 1)];
            if (!side->run || run_trial(side->run, &side->trial, side->values[round]))
                continue;
            fprintf(stderr, "quern-bench: %s, variant %s, failed on %s\n", definition->name,
                    variant->name, side == peer ? variant->peer_name : side->trial.backend);
            side->run = NULL;
            succeeded = false;
        }
    }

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
