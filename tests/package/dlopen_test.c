/* A program that loads the shared library while it runs, as an interpreter loads an extension. */
#include <quern.h>

#include <dlfcn.h>

#include "../support/cmocka_compat.h"

static void a_runtime_starts_in_a_library_that_was_loaded_late(void **state) {
    (void)state;
    void *library = dlopen(SHARED_LIBRARY, RTLD_NOW);
    if (!library) {
        fail_msg("%s", dlerror());
        return;
    }
    int (*create)(const quern_config *, quern_runtime **);
    int (*destroy)(quern_runtime *);
    *(void **)&create = dlsym(library, "quern_runtime_create");
    *(void **)&destroy = dlsym(library, "quern_runtime_destroy");
    quern_runtime *runtime;
    assert_int_equal(create(NULL, &runtime), QUERN_OK);
    assert_int_equal(destroy(runtime), QUERN_OK);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_runtime_starts_in_a_library_that_was_loaded_late)};
    return cmocka_run_group_tests(tests, NULL, NULL) != 0;
}
