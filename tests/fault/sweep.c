#include "faults.h"

#include "census.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

enum {
    MOST_OPS = 64,
    /* For calls that are repeated while the runtime waits. */
    MOST_POLLS = 3
};

const char *first_path, *second_path;
static struct probe probes[MOST_OPS];
static size_t probe_count;
static char run_name[128];

#define CHECK(condition, what)                                                                     \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            faults_armed = false;                                                                  \
            fail_msg("%s, %s", what, run_name);                                                    \
        }                                                                                          \
    } while (0)

bool went_well(int status) {
    int error = injected_error;
    const char *name = quern_status_name(status);
    CHECK(status == QUERN_OK || (error != 0 && error != EINTR), name);
    CHECK(status == QUERN_OK || strcmp(name, uv_err_name(-error)) == 0 ||
              (status == QUERN_ENOSTACK && error == ENOMEM),
          name);
    return status == QUERN_OK;
}

quern_op *fresh_op(void) {
    CHECK(probe_count < MOST_OPS, "too many operations");
    struct probe *probe = &probes[probe_count++];
    quern_op_set_ticket(&probe->op, &probe->ticket);
    quern_op_set_timeout(&probe->op, NEVER_NS);
    return &probe->op;
}

int finished(quern_op *op) {
    int status = probe_wait(QUERN_CONTAINER_OF(op, struct probe, op));
    if (status == PROBE_STUCK)
        quern_runtime_dump(runtime(), NULL, NULL);
    CHECK(status != PROBE_STUCK, "an operation hangs");
    return status;
}

static void run_once(void (*scenario)(void), bool bare) {
    memset(probes, 0, sizeof probes);
    probe_count = 0;
    injected_error = 0;
    for (struct site *site = sites; site; site = site->next)
        site->calls = 0;
    if (!bare)
        runtime();
    faults_armed = true;
    scenario();
    bool clean = end_all_runtimes();
    faults_armed = false;
    CHECK(clean, "memory or a thread is left");
    for (size_t i = 0; i < probe_count; i++)
        CHECK(counter_value(&probes[i].completions) == 1, "an operation did not complete once");
    remove(first_path);
    remove(second_path);
}

static void disarm(void) {
    faults_armed = false;
    for (struct site *site = sites; site; site = site->next)
        site->failing_call = 0;
}

void sweep(void (*scenario)(void), bool bare) {
    disarm();
    first_path = temporary_path("first");
    second_path = temporary_path("second");
    snprintf(run_name, sizeof run_name, "without a fault");
    run_once(scenario, bare);
    /* libuv and the sanitizers keep what they set up at their first use. */
    size_t descriptors = census_descriptors(), threads = census_threads(), injected = 0;
    for (struct site *site = sites; site; site = site->next)
        site->usual_calls = site->error == EINTR && site->calls ? MOST_POLLS : site->calls;

    for (struct site *site = sites; site; site = site->next) {
        unsigned ways = site->interruptible ? 2 : 1;
        for (unsigned run = 0; run < site->usual_calls * ways; run++) {
            site->failing_call = 1 + run / ways;
            site->failing_with = run % ways == 0 ? site->error : EINTR;
            snprintf(run_name, sizeof run_name, "when call %u of %s fails with %s",
                     site->failing_call, site->name, uv_err_name(-site->failing_with));
            run_once(scenario, bare);
            injected += injected_error != 0;
            CHECK(census_falls_to(census_descriptors, descriptors), "a descriptor is left");
            CHECK(census_falls_to(census_threads, threads), "a thread is left");
        }
        disarm();
    }
    print_message("%zu faults injected\n", injected);
    assert_int_not_equal(injected, 0);
}
