/* A round is one trial of Quern on each backend, through each interface, and one of the peer. The
 * order rotates from round to round, so that neither a drifting machine nor the trial before
 * favours one side. */
#include "run.h"

#include "report.h"

#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    TRIAL_TIMEOUT_SECONDS = 120, /* The turns of the other sides count too. */
    MOST_SIDES = BENCH_INTERFACE_COUNT * RUN_MAX_BACKENDS + 1,
    VALUES_SIZE = BENCH_MAX_METRICS * sizeof(double)
};

const char *const run_interface_names[] = {"callback", "port", "bridge", "win32"};

/* Quern on one backend through one interface, or the peer. */
struct side {
    const bench_case *definition;
    const bench_variant *variant;
    bench_trial_fn *run; /* NULL if it is skipped or has failed. */
    bench_trial trial;
    pid_t process; /* Of the trial in progress, or 0. */
    int results;   /* The file in memory where that trial stores its values. */
    double values[RUN_MAX_ROUNDS][BENCH_MAX_METRICS];
    report_figure figures[BENCH_MAX_METRICS];
};

void bench_pass_turn(void) {
    raise(SIGSTOP);
}

static void run_trial(bench_trial_fn *run, const bench_trial *trial, int results) {
    double values[BENCH_MAX_METRICS] = {0};
    run(trial, values);
    bench_check_os(pwrite(results, values, VALUES_SIZE, 0), "pwrite");
    _exit(0);
}

static void start_trial(struct side *side) {
    side->results = (int)bench_check_os(memfd_create("results", MFD_CLOEXEC), "memfd_create");
    side->process = bench_fork();
    if (side->process != 0)
        return;
    alarm(TRIAL_TIMEOUT_SECONDS);
    signal(SIGPIPE, SIG_IGN); /* libuv leaves this to its user. */
    if (side->trial.interface == BENCH_WIN32)
        bench_check_os(setenv("QUERN_BACKEND", side->trial.backend, 1), "setenv");
    run_trial(side->run, &side->trial, side->results);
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
    bench_check_os(pread(side->results, side->values[round], VALUES_SIZE, 0), "pread");
    close(side->results);
    if (status != 0)
        side->run = NULL;
    if (WIFSIGNALED(status) && WTERMSIG(status) == SIGALRM)
        fprintf(stderr, "quern-bench: no result after %d s\n", TRIAL_TIMEOUT_SECONDS);
    else if (WIFSIGNALED(status))
        fprintf(stderr, "quern-bench: %s\n", strsignal(WTERMSIG(status)));
    return status == 0 || (WIFEXITED(status) && WEXITSTATUS(status) == BENCH_SKIPPED);
}

static bool run_round(struct side *sides, size_t count, int round) {
    bool succeeded = true;
    for (bool first = true, unfinished = true; unfinished; first = false) {
        unfinished = false;
        for (size_t turn = 0; turn < count; turn++) {
            struct side *side = &sides[(turn + (size_t)round) % count];
            if (!side->run || (!first && side->process == 0))
                continue;
            if (!take_turn(side, round)) {
                fprintf(stderr, "quern-bench: %s, variant %s, failed on %s (%s)\n",
                        side->definition->name, side->variant->name,
                        side->trial.backend ? side->trial.backend : side->variant->peer_name,
                        run_interface_names[side->trial.interface]);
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

/* How many of the backends `interface` is measured on. */
static size_t backends_for(const bench_case *definition, const bench_variant *variant,
                           const run_options *options, bench_interface interface) {
    unsigned chosen =
        definition->wide ? options->interfaces & ~variant->omitted : 1u << BENCH_CALLBACK;
    if (!(chosen & 1u << interface) || (interface == BENCH_WIN32 && !variant->win32))
        return 0;
    return definition->per_backend ? options->backend_count : 1;
}

static bool run_variant(const bench_case *definition, const bench_variant *variant,
                        const run_options *options, int rounds) {
    static struct side sides[MOST_SIDES];
    size_t count = 0;
    for (bench_interface interface = 0; interface < BENCH_INTERFACE_COUNT; interface++) {
        bench_trial_fn *run = interface == BENCH_WIN32 ? variant->win32 : variant->quern;
        for (size_t i = 0; i < backends_for(definition, variant, options, interface); i++)
            sides[count++] = (struct side){
                definition, variant, options->skip_quern ? NULL : run,
                .trial = {options->backends[i], variant->parameter, variant->plan, interface}};
    }
    if (count == 0)
        return true;
    if (options->skip_quern)
        count = 1;
    struct side *peer = &sides[count];
    *peer = (struct side){definition, variant, options->skip_peer ? NULL : variant->peer,
                          .trial = {.parameter = variant->parameter, .plan = variant->plan}};

    bool succeeded = true;
    for (int round = 0; round < rounds; round++)
        if (!run_round(sides, count + 1, round))
            succeeded = false;

    summarise(peer, rounds);
    for (struct side *side = sides; side < peer; side++) {
        if (!side->run && !options->skip_quern)
            continue;
        summarise(side, rounds);
        report_row row = {.definition = definition,
                          .variant = variant,
                          .backend = side->trial.backend,
                          .interface = run_interface_names[side->trial.interface],
                          .rounds = rounds,
                          .quern = side->figures,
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
