/* The life of one test: its memory, threads, files and test data. */
#include "harness.h"

#include "os.h"

#include <stdio.h>

struct deferred {
    struct deferred *next;
    void (*clean_up)(void *);
    void *argument;
};

struct thread {
    struct thread *next;
    void (*run)(void *);
    void *argument;
    uv_thread_t id;
    quern_fiber *fiber; /* In its place, in a simulation. */
    bool joined;
};

/* Prime, so that bytes misplaced by a round number never match. */
#define PATTERN_PERIOD 1048573

static char pattern[PATTERN_PERIOD + PATTERN_SPAN];
static struct deferred *deferred;
static struct thread *threads;
static uint64_t seed = 1;

static bool names_a_test(const char *filter, const struct CMUnitTest *tests, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (strcmp(filter, tests[i].name) == 0)
            return true;
    return false;
}

void ignore_misuse(int status, const char *message, void *context) {
    (void)status, (void)message, (void)context;
}

bool harness_start(int argc, char **argv, const struct CMUnitTest *tests, size_t count) {
    if (argc > 2 || (argc == 2 && !strchr(argv[1], '*') && !names_a_test(argv[1], tests, count))) {
        fprintf(stderr, "usage: %s [NAME OF A TEST | PATTERN WITH * | -PATTERN TO LEAVE OUT]\n",
                argv[0]);
        return false;
    }
    if (argc == 2 && *argv[1] == '-')
        cmocka_set_skip_filter(argv[1] + 1);
    else if (argc == 2)
        cmocka_set_test_filter(argv[1]);

    char text[32];
    size_t size = sizeof text;
    if (uv_os_getenv("QUERN_TEST_SEED", text, &size) == 0)
        seed = strtoull(text, NULL, 10);
    printf("QUERN_TEST_SEED=%llu\n", (unsigned long long)seed);

    uint64_t state = 1;
    for (size_t i = 0; i < PATTERN_PERIOD; i++)
        pattern[i] = (char)random_below(&state, 256);
    for (size_t i = PATTERN_PERIOD; i < sizeof pattern; i += PATTERN_PERIOD)
        memcpy(pattern + i, pattern,
               sizeof pattern - i < PATTERN_PERIOD ? sizeof pattern - i : PATTERN_PERIOD);
    quern_set_misuse_hook(ignore_misuse, NULL);
    counters_init();
    os_init();
    return true;
}

void harness_run(const char *test, void (*body)(void)) {
    const char *defect = is_simulated() ? simulation_lacks(test) : os_known_defect(test);
    if (defect) {
        print_message("%s\n", defect);
        skip();
    }
    if (is_simulated())
        simulation_run(test, body);
    else
        body();
}

int harness_end(void **state) {
    (void)state;
    gates_force_open(true);
    for (; threads; threads = threads->next)
        join_thread(threads);
    bool clean = end_all_runtimes();
    clean &= probes_completed_at_most_once();
    gates_force_open(false);
    while (deferred) {
        struct deferred *entry = deferred;
        deferred = entry->next;
        entry->clean_up(entry->argument);
        free(entry);
    }
    simulation_end();
    return clean ? 0 : -1;
}

static const char *name_of(int status) {
    return status == PROBE_STUCK ? "no completion" : quern_status_name(status);
}

bool status_is(int actual, int expected) {
    if (actual != expected)
        print_error("got %s (%d), expected %s\n", name_of(actual), actual, name_of(expected));
    return actual == expected;
}

void defer(void (*clean_up)(void *), void *argument) {
    struct deferred *entry = malloc(sizeof *entry);
    if (!entry)
        abort();
    *entry = (struct deferred){deferred, clean_up, argument};
    deferred = entry;
}

void *scratch(size_t size) {
    void *memory = calloc(size ? size : 1, 1);
    if (!memory)
        abort();
    defer(free, memory);
    return memory;
}

void sleep_ms(unsigned delay_ms) {
    if (is_simulated())
        simulation_sleep(delay_ms * QUERN_MILLISECOND);
    else
        uv_sleep(delay_ms);
}

void settle(void) {
    sleep_ms(10);
}

static uint64_t cpu_time_ns(void) {
    uv_rusage_t used;
    assert_int_equal(uv_getrusage(&used), 0);
    return (uint64_t)(used.ru_utime.tv_sec + used.ru_stime.tv_sec) * QUERN_SECOND +
           (uint64_t)(used.ru_utime.tv_usec + used.ru_stime.tv_usec) * QUERN_MICROSECOND;
}

bool process_rests(void) {
    settle();
    if (is_simulated())
        return simulation_rests();
    uint64_t started_ns = uv_hrtime();
    uint64_t before_ns = cpu_time_ns();
    uv_sleep(100);
    uint64_t used_ns = cpu_time_ns() - before_ns;
    return used_ns < (uv_hrtime() - started_ns) / 2;
}

unsigned this_thread(void) {
    static atomic_uint last;
    static _Thread_local unsigned number;
    if (number == 0)
        number = atomic_fetch_add_explicit(&last, 1, memory_order_relaxed) + 1;
    return number;
}

static int run_as_fiber(void *argument) {
    const struct thread *thread = argument;
    thread->run(thread->argument);
    return 0;
}

struct thread *start_thread(void (*run)(void *), void *argument) {
    struct thread *thread = NEW(struct thread);
    thread->run = run;
    thread->argument = argument;
    if (is_simulated())
        thread->fiber = simulation_spawn(run_as_fiber, thread);
    else
        assert_int_equal(uv_thread_create(&thread->id, run, argument), 0);
    thread->next = threads;
    threads = thread;
    return thread;
}

void join_thread(struct thread *thread) {
    if (thread->joined)
        return;
    if (thread->fiber)
        simulation_join(thread->fiber);
    else
        uv_thread_join(&thread->id);
    thread->joined = true;
}

uint64_t random_seed(unsigned stream) {
    return (seed * 1000003 + stream) * UINT64_C(0x9E3779B97F4A7C15);
}

size_t random_below(uint64_t *state, size_t bound) {
    *state = *state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (size_t)(*state >> 33) % bound;
}

char *pattern_at(uint64_t offset) {
    return pattern + offset % PATTERN_PERIOD;
}

bool is_pattern(const void *data, size_t size, uint64_t offset) {
    return size <= PATTERN_SPAN && memcmp(data, pattern_at(offset), size) == 0;
}

const char *path_in(const char *folder, const char *name) {
    size_t size = strlen(folder) + strlen(name) + 2;
    char *path = scratch(size);
    snprintf(path, size, "%s/%s", folder, name);
    return path;
}

/* A link is removed by the first call, and so never followed. */
void remove_path(const char *path) {
    uv_fs_t request;
    int error = uv_fs_unlink(NULL, &request, path, NULL);
    uv_fs_req_cleanup(&request);
    if (error == 0)
        return;
    uv_dirent_t entry;
    if (uv_fs_scandir(NULL, &request, path, 0, NULL) > 0)
        while (uv_fs_scandir_next(&request, &entry) == 0)
            remove_path(path_in(path, entry.name));
    uv_fs_req_cleanup(&request);
    uv_fs_rmdir(NULL, &request, path, NULL);
    uv_fs_req_cleanup(&request);
}

static void remove_folder(void *path) {
    remove_path(path);
}

const char *new_folder(void) {
    if (is_simulated())
        return simulation_new_folder();
    char root[1024];
    size_t size = sizeof root;
    assert_int_equal(uv_os_tmpdir(root, &size), 0);
    uv_fs_t request;
    assert_int_equal(uv_fs_mkdtemp(NULL, &request, path_in(root, "quern-test-XXXXXX"), NULL), 0);
    size = strlen(request.path) + 1;
    char *folder = memcpy(scratch(size), request.path, size);
    uv_fs_req_cleanup(&request);
    defer(remove_folder, folder);
    return folder;
}

const char *temporary_path(const char *name) {
    return path_in(new_folder(), name);
}
