/* The DLL. Every other test links the static library. */
#include <quern.h>
#include <uv.h>

#include "../support/cmocka_compat.h"

typedef void any_function(void);
typedef int create_function(const quern_config *, quern_runtime **);
typedef int shutdown_function(quern_runtime *, uint64_t, uint64_t, quern_shutdown_report *);

static any_function *find(HMODULE library, const char *name) {
    return (any_function *)GetProcAddress(library, name);
}

static void the_dll_runs_a_runtime_and_exports_only_the_api(void **state) {
    (void)state;
    HMODULE library = LoadLibraryA(LIBRARY_NAME);
    assert_non_null(library);
    assert_true(find(library, "slab_take") == NULL);
    create_function *create = (create_function *)find(library, "quern_runtime_create");
    shutdown_function *shut_down = (shutdown_function *)find(library, "quern_runtime_shutdown");
    quern_runtime *runtime = NULL;
    assert_true(create && create(&(quern_config){0}, &runtime) == QUERN_OK);
    assert_true(shut_down && shut_down(runtime, 0, 30 * QUERN_SECOND, NULL) == QUERN_OK);
    assert_true(FreeLibrary(library));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_dll_runs_a_runtime_and_exports_only_the_api)};
    return cmocka_run_group_tests(tests, NULL, NULL) != 0;
}
