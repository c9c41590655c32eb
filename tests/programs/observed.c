/* What test_observing.py looks at. It runs one job for each of some awkward names, and prints:
 *
 *     evidence    each decision, as JSON Lines
 *     metrics     the Prometheus text, once under each name
 *     runtimes    nothing; it uses two runtimes at once, and then a third
 *     linger      a line, and then waits to be killed */
#include <quern.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static char long_name[1000];
static const char *const names[] = {"say \"hi\"",
                                    "two\nlines\r\t\x01",
                                    "back\\slash\\n\\",
                                    "caf\xC3\xA9 \xF0\x9F\x98\x80",
                                    "bad \xFF \xC0\x80 \xED\xA0\x80 \xE2\x82",
                                    "\"} 1\n# ]",
                                    long_name};

enum {
    NAMES = sizeof names / sizeof *names,
    TASKS = 2000 /* Enough to fill the trace's buffer several times. */
};

static void check(int status, const char *cause) {
    if (status < 0) {
        fprintf(stderr, "observed: %s\n", *cause ? cause : quern_strerror(status));
        exit(EXIT_FAILURE);
    }
}

static void print_decision(const quern_decision *decision, void *context) {
    (void)context;
    static char line[1 << 15];
    quern_decision_json(decision, line, sizeof line);
    fputs(line, stdout);
}

static quern_runtime *start(quern_decision_fn *on_decision) {
    char cause[512] = "";
    quern_config config = {.workers = 2,
                           .jobs = {.on_decision = on_decision},
                           .error_text = cause,
                           .error_text_size = sizeof cause};
    quern_runtime *runtime;
    check(quern_runtime_create(&config, &runtime), cause);
    return runtime;
}

static quern_wait_group *group;

static int run_job(quern_job *job) {
    (void)job;
    return 0;
}

static void on_done(quern_op *op) {
    check(op->status, "");
    quern_wait_group_done(group);
}

static void run_task(quern_task *task) {
    (void)task;
    quern_wait_group_done(group);
}

static void work(quern_runtime *runtime) {
    static quern_job jobs[NAMES];
    static quern_task tasks[TASKS];
    check(quern_wait_group_create(runtime, &group), "");
    quern_wait_group_add(group, NAMES + TASKS);
    for (size_t i = 0; i < TASKS; i++)
        quern_post(&tasks[i], quern_pool(runtime), run_task);
    for (size_t i = 0; i < NAMES; i++)
        quern_job_submit(&jobs[i], quern_pool(runtime), &(quern_job_spec){.name = names[i]},
                         run_job, on_done);
    check(quern_wait_group_wait(group, QUERN_FOREVER), "");
    quern_wait_group_destroy(group);
}

static void on_received(quern_op *op) {
    (void)op;
}

static int talk_to_itself(void *argument) {
    quern_executor *pool = argument;
    quern_handle *listener;
    quern_address address;
    quern_op op = {0};
    static quern_op receive;
    static char byte;
    quern_fiber_set_name(names[0]);
    quern_yield();
    check(quern_address_parse(&address, NULL, 0), "");
    check(quern_listen(pool, &address, NULL, &listener), "");
    check(quern_local_address(listener, &address), "");
    check(QUERN_AWAIT(quern_connect, &op, pool, &address, NULL), "");
    printf("%u", (unsigned)address.port);
    return quern_receive(&receive, op.opened, &byte, 1, on_received);
}

static void print_metrics(quern_runtime *runtime) {
    static char page[1 << 20];
    quern_stats stats;
    check(quern_runtime_stats(runtime, &stats), "");
    for (size_t i = 0; i <= NAMES; i++) {
        quern_stats_prometheus(&stats, i < NAMES ? names[i] : NULL, page, sizeof page);
        printf("%s\f", page);
    }
}

int main(int argc, char **argv) {
    const char *mode = argc == 2 ? argv[1] : "";
    memset(long_name, '\x02', sizeof long_name - 1);
    quern_runtime *runtime = start(strcmp(mode, "evidence") == 0 ? print_decision : NULL);
    work(runtime);
    if (strcmp(mode, "metrics") == 0) {
        print_metrics(runtime);
    } else if (strcmp(mode, "runtimes") == 0) {
        quern_runtime *second = start(NULL);
        work(second);
        quern_runtime_destroy(runtime);
        work(second);
        quern_runtime_destroy(second);
        work(runtime = start(NULL));
    } else if (strcmp(mode, "fiber") == 0) {
        quern_op op = {0};
        quern_executor *pool = quern_pool(runtime);
        check(QUERN_AWAIT(quern_fiber_run, &op, pool, talk_to_itself, pool), "");
    } else if (strcmp(mode, "linger") == 0) {
        puts("done");
        fflush(stdout);
        quern_runtime_wait(runtime);
    }
    return quern_runtime_destroy(runtime) < 0;
}
