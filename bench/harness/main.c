/* quern-bench: the list of cases, and the command line. */
#include "run.h"

#include "common/descriptors.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_CASES = 128
};

#define FAIL_USAGE(format, ...)                                                                    \
    (fprintf(stderr, "quern-bench: " format " (see --help)\n", __VA_ARGS__), exit(2))

/* In order of name. */
static const bench_case *cases[MOST_CASES];
static size_t case_count;

/* What the command line chooses, beyond run_options. */
static struct {
    const char *backend;
    bool wide;
    bool help;
    bool list;
} command;

void bench_register(const bench_case *definition) {
    if (case_count == MOST_CASES)
        bench_fail("more than %d cases", MOST_CASES);
    if (definition->rounds < 1 || definition->rounds > RUN_MAX_ROUNDS)
        bench_fail("%s must have 1 to %d rounds", definition->name, RUN_MAX_ROUNDS);
    size_t place = case_count++;
    for (; place > 0 && strcmp(cases[place - 1]->name, definition->name) > 0; place--)
        cases[place] = cases[place - 1];
    cases[place] = definition;
}

static void print_help(void) {
    puts(
        "Usage: quern-bench [CASE...] [OPTION...]\n"
        "Runs Quern and a peer in turn, several rounds, and reports medians. A ratio above 1\n"
        "means that Quern is better. With no CASE it runs all, each in under 40 s. The exit\n"
        "status is 1 if a trial failed, but 0 if a target was merely missed.\n"
        "\n"
        "  --wide             the sweep: other cases, each through every interface, against libuv\n"
        "  --interface NAME   only callback, port, bridge or win32; may be repeated\n"
        "  --json             print one JSON object a row\n"
        "  --backend NAME     only this backend (default: $QUERN_BACKEND, or else each)\n"
        "  --variant FILTER   only variants with this NAME, SETTING or NAME/SETTING\n"
        "  --only quern|peer  only one side, as for a profile\n"
        "  --rounds N         1 to 100 rounds (default: the case's own number)\n"
        "  --list             print the names of the cases\n"
        "  --help             print this; with --wide, it lists the sweep's cases\n"
        "\n"
        "Cases, with their variants:");
    for (size_t i = 0; i < case_count; i++) {
        printf("  %-16s %s\n%18s", cases[i]->name, cases[i]->summary, "");
        for (size_t j = 0; j < cases[i]->variant_count; j++) {
            const bench_variant *variant = &cases[i]->variants[j];
            printf(" %s", variant->name);
            if (variant->setting)
                printf("/%s", variant->setting);
        }
        putchar('\n');
    }
}

static int parse_rounds(const char *text) {
    char *end;
    long rounds = strtol(text, &end, 10);
    if (*end != '\0' || rounds < 1 || rounds > RUN_MAX_ROUNDS)
        FAIL_USAGE("--rounds takes a number from 1 to %d, not '%s'", RUN_MAX_ROUNDS, text);
    return (int)rounds;
}

static unsigned parse_interface(const char *name) {
    for (unsigned i = 0; i < BENCH_INTERFACE_COUNT; i++)
        if (strcmp(name, run_interface_names[i]) == 0)
            return 1u << i;
    FAIL_USAGE("unknown interface '%s'", name);
}

static void parse_options(int argc, char **argv, run_options *options) {
    static const struct option known[] = {{"json", no_argument, NULL, 'j'},
                                          {"wide", no_argument, NULL, 'w'},
                                          {"interface", required_argument, NULL, 'i'},
                                          {"backend", required_argument, NULL, 'b'},
                                          {"variant", required_argument, NULL, 'v'},
                                          {"only", required_argument, NULL, 'o'},
                                          {"rounds", required_argument, NULL, 'r'},
                                          {"help", no_argument, NULL, 'h'},
                                          {"list", no_argument, NULL, 'l'},
                                          {0}};
    for (int option; (option = getopt_long(argc, argv, "h", known, NULL)) != -1;) {
        switch (option) {
        case 'j':
            options->json = true;
            break;
        case 'b':
            command.backend = optarg;
            break;
        case 'w':
            command.wide = true;
            break;
        case 'i':
            options->interfaces |= parse_interface(optarg);
            break;
        case 'v':
            options->variant = optarg;
            break;
        case 'o':
            options->skip_peer = strcmp(optarg, "quern") == 0;
            options->skip_quern = strcmp(optarg, "peer") == 0;
            if (!options->skip_peer && !options->skip_quern)
                FAIL_USAGE("--only takes quern or peer, not '%s'", optarg);
            break;
        case 'r':
            options->rounds = parse_rounds(optarg);
            break;
        case 'l':
            command.list = true;
            break;
        case 'h':
            command.help = true;
            break;
        default:
            exit(2); /* getopt_long has said why. */
        }
    }
    if (options->interfaces && !command.wide)
        FAIL_USAGE("%s needs --wide", "--interface");
    if (!options->interfaces)
        options->interfaces = ~0u;
}

static void keep_cases(bool wide) {
    size_t kept = 0;
    for (size_t i = 0; i < case_count; i++)
        if (cases[i]->wide == wide)
            cases[kept++] = cases[i];
    case_count = kept;
}

static size_t find_case(const char *name) {
    for (size_t i = 0; i < case_count; i++)
        if (strcmp(cases[i]->name, name) == 0)
            return i;
    fprintf(stderr, "quern-bench: unknown case '%s'; the cases are", name);
    for (size_t i = 0; i < case_count; i++)
        fprintf(stderr, " %s", cases[i]->name);
    fputc('\n', stderr);
    exit(2);
}

static void choose_cases(char **names, const char *filter, bool *chosen) {
    for (size_t i = 0; i < case_count; i++)
        chosen[i] = !names[0];
    for (char **name = names; *name; name++)
        chosen[find_case(*name)] = true;
    for (size_t i = 0; i < case_count; i++)
        for (size_t j = 0; chosen[i] && j < cases[i]->variant_count; j++)
            if (run_selects(filter, &cases[i]->variants[j]))
                return;
    FAIL_USAGE("no variant '%s' in the chosen cases", filter);
}

static void choose_backends(const char *wanted, run_options *options) {
    bool built_in = false;
    for (size_t i = 0; i < RUN_MAX_BACKENDS && quern_backend_name(i); i++) {
        const char *name = quern_backend_name(i);
        if (wanted && *wanted && strcmp(wanted, name) != 0)
            continue;
        built_in = true;
        if (options->skip_quern || run_backend_works(name))
            options->backends[options->backend_count++] = name;
        else
            fprintf(stderr, "quern-bench: leaving out %s, which does not start here\n", name);
    }
    if (!built_in)
        FAIL_USAGE("the backend '%s' is not built in", wanted);
    if (options->backend_count == 0)
        bench_fail("no backend to measure");
}

int main(int argc, char **argv) {
    run_options options = {0};
    command.backend = getenv("QUERN_BACKEND");
    bool chosen[MOST_CASES] = {0};
    parse_options(argc, argv, &options);
    keep_cases(command.wide);
    if (command.help) {
        print_help();
        return 0;
    }
    if (command.list) {
        for (size_t i = 0; i < case_count; i++)
            puts(cases[i]->name);
        return 0;
    }
    choose_cases(argv + optind, options.variant, chosen);

    setvbuf(stdout, NULL, _IOLBF, 0);
    descriptors_raise_limit();
    bench_pin(BENCH_BOTH_CORES);
    choose_backends(command.backend, &options);

    bool succeeded = true;
    for (size_t i = 0; i < case_count; i++)
        if (chosen[i] && !run_case(cases[i], &options))
            succeeded = false;
    return succeeded ? 0 : 1;
}
