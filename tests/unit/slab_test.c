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

static void visit(void *memory) {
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
    slab_visit(&slab, visit);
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

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(objects_have_one_holder_and_keep_their_contents),
        cmocka_unit_test(running_out_of_memory_is_not_final),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
