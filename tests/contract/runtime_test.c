/* Creating a runtime: backends, the config, hooks, and waiting for it to stop. */
#include "harness.h"

TEST(the_runtime_uses_the_backend_that_the_environment_names) {
    const char *used = quern_runtime_backend(runtime());
    size_t index = 0;
    while (quern_backend_name(index) && strcmp(quern_backend_name(index), used) != 0)
        index++;
    assert_non_null(quern_backend_name(index));
    assert_null(quern_backend_name(SIZE_MAX));

    char wanted[64];
    size_t size = sizeof wanted;
    if (uv_os_getenv("QUERN_BACKEND", wanted, &size) != 0)
        skip();
    assert_string_equal(used, wanted);
    assert_null(quern_runtime_fallback_reason(runtime()));
}

static void restore_backend_variable(void *name) {
    uv_os_setenv("QUERN_BACKEND", name);
}

TEST(a_backend_in_the_config_overrides_the_environment) {
    const char *working = quern_runtime_backend(runtime());
    defer(restore_backend_variable, (void *)working);
    assert_int_equal(uv_os_setenv("QUERN_BACKEND", "abacus"), 0);
    quern_runtime *other;
    assert_status(try_start_runtime((quern_config){0}, &other), QUERN_ENOTSUP);
    other = start_runtime((quern_config){.backend = working});
    assert_string_equal(quern_runtime_backend(other), working);
}

TEST(a_backend_that_is_not_built_in_is_refused_by_name) {
    char text[256] = "";
    quern_config config = {.backend = "abacus", .error_text = text, .error_text_size = sizeof text};
    quern_runtime *created;
    assert_status(try_start_runtime(config, &created), QUERN_ENOTSUP);
    assert_non_null(strstr(text, "abacus"));
}

TEST(the_error_text_is_cut_to_fit) {
    char text[16] = "###############";
    quern_config config = {.backend = "abacus", .error_text = text, .error_text_size = 8};
    quern_runtime *created;
    assert_status(try_start_runtime(config, &created), QUERN_ENOTSUP);
    assert_int_equal(strlen(text), 7);
    assert_string_equal(text + 8, "#######");
}

static void *never_allocate(void *context, size_t size) {
    (void)context;
    (void)size;
    return NULL;
}

TEST(a_bad_config_is_refused_with_its_cause) {
    static const struct {
        quern_config config;
        const char *cause;
    } cases[] = {
        {{.workers = 1025}, "worker"},
        {{.stand_ins = 1025}, "stand"},
        {{.buffer_size = (1 << 30) + 1}, "buffer"},
        {{.workers = 2, .lanes = {{.workers = 2}, {.workers = 1}}}, "lane"},
        {{.lanes = {{.workers = UINT32_MAX}, {.workers = 2}}}, "worker"},
        {{.workers = 2, .lanes = {{.isolated = true}}}, "isolated"},
        {{.workers = 1, .lanes = {{.workers = 1, .isolated = true}}}, "lane"},
        {{.allocator = {.allocate = never_allocate}}, "allocator"},
        {{.reserved = {[1] = 1}}, "zeroed"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char text[256] = "";
        quern_config config = cases[i].config;
        config.error_text = text;
        config.error_text_size = sizeof text;
        quern_runtime *created;
        assert_status(quern_runtime_create(&config, &created), QUERN_EINVAL);
        if (!strstr(text, cases[i].cause) || strchr(text, '\n'))
            fail_msg("\"%s\" is not one line about \"%s\"", text, cases[i].cause);
    }
    assert_status(quern_runtime_create(NULL, NULL), QUERN_EINVAL);
}

TEST(no_config_and_a_zeroed_config_give_working_defaults) {
    const quern_config zeroed = {0};
    const quern_config *configs[] = {NULL, &zeroed};
    for (size_t i = 0; i < COUNT_OF(configs); i++) {
        quern_runtime *created;
        assert_ok(quern_runtime_create(configs[i], &created));
        assert_in_range(quern_runtime_workers(created), 1, uv_available_parallelism());
        assert_completes(start_sleep(new_probe(), quern_pool(created), 1), QUERN_OK);
        assert_ok(quern_runtime_destroy(created));
    }
    assert_ok(quern_runtime_destroy(NULL));
}

TEST(the_default_worker_count_grows_to_what_the_lanes_need) {
    uint32_t many = uv_available_parallelism() + 1;
    quern_runtime *created;
    assert_ok(try_start_runtime((quern_config){.lanes[QUERN_LANE_LOW] = {many, true}}, &created));
    assert_int_equal(quern_runtime_workers(created), many + 1);
    assert_completes(post_probe(quern_pool(created)), QUERN_OK);
}

TEST(the_runtime_starts_the_workers_that_it_was_asked_for) {
    assert_int_equal(quern_runtime_workers(start_runtime((quern_config){.workers = 5})), 5);
    assert_reaches(&usage.started[QUERN_THREAD_WORKER], 5);
    assert_ok(end_runtime(runtime(), 0, PATIENCE_NS, NULL));
    assert_int_equal(counter_value(&usage.stopped[QUERN_THREAD_WORKER]), 5);
}

TEST(hooks_have_run_on_each_kind_of_thread_before_its_callbacks) {
    start_runtime((quern_config){.workers = 1});
    struct hold *first = hold_thread(pool(), BLOCKING), *second = hold_thread(pool(), BLOCKING);
    struct probe *blocking = post_probe(quern_blocking_pool(runtime()));
    assert_completes(blocking, QUERN_OK);
    release_hold(first);
    release_hold(second);
    assert_int_equal(first->probe.role, QUERN_THREAD_WORKER);
    assert_int_equal(second->probe.role, QUERN_THREAD_STAND_IN);
    assert_int_equal(blocking->role, QUERN_THREAD_BLOCKING);
}

static void count_hook(quern_thread_role role, void *context) {
    if (role == QUERN_THREAD_WORKER)
        counter_add(context);
}

TEST(thread_hooks_are_given_the_context) {
    struct counter *calls = NEW(struct counter);
    start_runtime((quern_config){
        .on_thread_start = count_hook, .on_thread_stop = count_hook, .context = calls});
    assert_reaches(calls, 2);
    assert_ok(end_runtime(runtime(), 0, PATIENCE_NS, NULL));
    assert_int_equal(counter_value(calls), 4);
}

static void use_much_stack(void *argument) {
    /* More than any OS gives a thread by default. */
    volatile char frame[12 * MIB];
    size_t *pages = argument;
    for (size_t end = sizeof frame; end > 0; end -= 4 * KIB) {
        frame[end - 1] = 1;
        *pages += (size_t)frame[end - 1];
    }
}

TEST(callbacks_get_the_configured_stack) {
    start_runtime((quern_config){.workers = 1, .thread_stack_size = 24 * MIB});
    size_t *pages = NEW(size_t);
    run_on(pool(), use_much_stack, pages);
    run_on(quern_blocking_pool(runtime()), use_much_stack, pages);
    assert_int_equal(*pages, 24 * MIB / (4 * KIB));
}

static void wait_for_stop(void *argument) {
    struct probe *probe = argument;
    probe->op.status = quern_runtime_wait(probe->op.context);
    probe_done(&probe->op);
}

static void stop_runtime(void *stopping) {
    quern_runtime_stop(stopping);
}

TEST(stop_ends_every_wait_now_and_later_while_work_goes_on) {
    struct probe *waits[2] = {new_probe(), new_probe()};
    for (size_t i = 0; i < COUNT_OF(waits); i++) {
        waits[i]->op.context = runtime();
        start_thread(wait_for_stop, waits[i]);
    }
    bool waited = probe_stays_pending(waits[0]);
    run_on(pool(), stop_runtime, runtime());
    assert_true(waited);
    assert_completes(waits[0], QUERN_OK);
    assert_completes(waits[1], QUERN_OK);
    assert_ok(quern_runtime_wait(runtime()));
    assert_ok(quern_runtime_wait(runtime()));
    assert_completes(start_sleep(new_probe(), pool(), 1), QUERN_OK);
}

struct self_wait {
    quern_runtime *runtime;
    int wait, shutdown, destroy;
};

static void wait_for_own_runtime(void *argument) {
    struct self_wait *self = argument;
    self->wait = quern_runtime_wait(self->runtime);
    self->shutdown = quern_runtime_shutdown(self->runtime, 0, 0, NULL);
    self->destroy = quern_runtime_destroy(self->runtime);
}

TEST(a_runtimes_own_threads_cannot_wait_for_it_or_destroy_it) {
    quern_executor *executors[] = {pool(), quern_blocking_pool(runtime())};
    for (size_t i = 0; i < COUNT_OF(executors); i++) {
        struct self_wait *self = NEW(struct self_wait);
        self->runtime = runtime();
        run_on(executors[i], wait_for_own_runtime, self);
        assert_status(self->wait, QUERN_EDEADLK);
        assert_status(self->shutdown, QUERN_EDEADLK);
        assert_status(self->destroy, QUERN_EDEADLK);
    }
    assert_completes(start_sleep(new_probe(), pool(), 1), QUERN_OK);
}
