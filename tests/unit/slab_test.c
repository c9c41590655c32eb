#include "base/slab.h"
#include "unit.h"

enum {
    THREADS = 4,
    STEPS = 100000,
    PLACES = 2000
};

struct object {
    void *slab_link;
    atomic_bool held;
    atomic_uint uses;
};

static struct slab slab;
static _Atomic(struct object *) places[PLACES];
static atomic_uint chunks, takes, faults;
static bool out_of_memory;
static size_t visited, visited_uses;

static void *allocate(void *context, size_t size) {
    (void)context;
    void *memory = out_of_memory ? NULL : malloc(size);
    if (!memory)
        return NULL;
    atomic_fetch_add(&chunks, 1);
    return memset(memory, 1, size);
}

static void release(void *context, void *memory) {
    (void)context;
    atomic_fetch_sub(&chunks, 1);
    free(memory);
}

static const quern_allocator allocator = {allocate, release, NULL};

/* Objects pass through shared places, so one thread gives back what another took. */
static void churn(void *argument) {
    for (int i = 0; i < STEPS; i++) {
        struct object *object = random_below(argument, 2) ? slab_take(&slab) : NULL;
        if (object) {
            atomic_fetch_add(&faults, atomic_exchange(&object->held, true));
            atomic_fetch_add(&object->uses, 1);
            atomic_fetch_add(&takes, 1);
        }
        object = atomic_exchange(&places[random_below(argument, PLACES)], object);
        if (object) {
            atomic_store(&object->held, false);
            slab_give(&slab, object);
        }
    }
}

static void visit(void *memory, void *context) {
    (void)context;
    struct object *object = memory;
    visited++;
    visited_uses += atomic_load(&object->uses);
}

static void objects_have_one_holder_and_keep_their_contents(void **state) {
    (void)state;
    uv_thread_t threads[THREADS];
    uint64_t randoms[THREADS];
    slab_init(&slab, &allocator, sizeof(struct object), 0);
    for (unsigned i = 0; i < THREADS; i++) {
        randoms[i] = random_seed(i);
        assert_int_equal(uv_thread_create(&threads[i], churn, &randoms[i]), 0);
    }
    for (int i = 0; i < THREADS; i++)
        uv_thread_join(&threads[i]);
    slab_visit(&slab, visit, NULL);
    slab_destroy(&slab);

    assert_int_equal(atomic_load(&faults), 0);
    assert_int_equal(visited_uses, atomic_load(&takes));
    assert_in_range(visited, 1, 4 * PLACES);
    assert_int_equal(atomic_load(&chunks), 0);
}

static void running_out_of_memory_is_not_final(void **state) {
    (void)state;
    slab_init(&slab, &allocator, sizeof(struct object), 1 << 20);
    void *first = slab_take(&slab);
    assert_non_null(first);
    out_of_memory = true;
    assert_null(slab_take(&slab));
    slab_give(&slab, first);
    assert_ptr_equal(slab_take(&slab), first);
    out_of_memory = false;
    assert_non_null(slab_take(&slab));
    slab_destroy(&slab);
    assert_int_equal(atomic_load(&chunks), 0);
}

struct visited {
    void *slab_link;
    struct spin lock;
    uint64_t generation;
    bool in_use;
    unsigned inside; /* How many threads hold the lock. */
};

static struct visited *taken[PLACES];
static _Atomic(struct visited *) known[PLACES];
static atomic_bool finished;

static void count_surplus(void *count) {
    ++*(size_t *)count;
}

static void init_managed(size_t *surpluses) {
    struct slab_layout layout = {.has_late_visitors = true,
                                 .lock_offset = offsetof(struct visited, lock),
                                 .generation_offset = offsetof(struct visited, generation)};
    slab_init(&slab, &allocator, sizeof(struct visited), 0);
    slab_manage(&slab, &layout, count_surplus, surpluses);
}

static void trim_period(void) {
    while (slab_trim(&slab, 100))
        continue;
    slab_end_trim(&slab);
}

static void lock_alone(struct visited *object) {
    spin_lock(&object->lock);
    atomic_fetch_add(&faults, object->inside++ != 0);
}

static void unlock_alone(struct visited *object) {
    atomic_fetch_add(&faults, --object->inside != 0);
    spin_unlock(&object->lock);
}

static void visit_late(void *random) {
    while (!atomic_load(&finished)) {
        struct visited *object = atomic_load(&known[random_below(random, PLACES)]);
        if (object) {
            lock_alone(object);
            unlock_alone(object);
        }
    }
}

static void count_visit(void *object, void *context) {
    (void)context;
    (void)object;
    visited++;
}

static void locks_and_generations_survive_trimming(void **state) {
    (void)state;
    size_t surpluses = 0;
    uint64_t random = random_seed(0), newest = 0;
    uv_thread_t visitor;
    init_managed(&surpluses);
    assert_int_equal(uv_thread_create(&visitor, visit_late, &random), 0);
    for (int round = 0; round < 50; round++) {
        uint64_t before = newest;
        for (size_t i = 0; i < PLACES; i++) {
            struct visited *object = taken[i] = slab_take(&slab);
            lock_alone(object);
            atomic_fetch_add(&faults, object->in_use || object->generation < before);
            object->in_use = true;
            newest = LARGER(newest, ++object->generation);
            unlock_alone(object);
            atomic_store(&known[i], object);
        }
        for (size_t i = 0; i < PLACES; i++) {
            lock_alone(taken[i]);
            taken[i]->in_use = false;
            unlock_alone(taken[i]);
            slab_give(&slab, taken[i]);
        }
        trim_period();
        trim_period();
        visited = 0;
        slab_visit(&slab, count_visit, NULL);
        atomic_fetch_add(&faults, visited != 0);
    }
    atomic_store(&finished, true);
    uv_thread_join(&visitor);
    slab_destroy(&slab);
    assert_int_equal(atomic_load(&faults), 0);
}

static void only_what_a_whole_period_did_not_need_is_trimmed(void **state) {
    (void)state;
    size_t surpluses = 0;
    init_managed(&surpluses);
    slab_give(&slab, slab_take(&slab));
    assert_int_equal(surpluses, 0);
    for (int period = 0; period < 3; period++) {
        for (size_t i = 0; i < PLACES; i++)
            taken[i] = slab_take(&slab);
        for (size_t i = 0; i < PLACES; i++)
            slab_give(&slab, taken[i]);
        assert_false(slab_trim(&slab, 1));
        assert_true(slab_end_trim(&slab));
    }
    assert_int_not_equal(surpluses, 0);
    assert_false(slab_trim(&slab, SIZE_MAX));
    assert_false(slab_end_trim(&slab));
    slab_destroy(&slab);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(objects_have_one_holder_and_keep_their_contents),
        cmocka_unit_test(locks_and_generations_survive_trimming),
        cmocka_unit_test(only_what_a_whole_period_did_not_need_is_trimmed),
        cmocka_unit_test(running_out_of_memory_is_not_final),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
