/* What the runtime learns from Windows about the process. */
#include "harness.h"

static void restore_affinity(void *mask) {
    SetProcessAffinityMask(GetCurrentProcess(), *(DWORD_PTR *)mask);
}

TEST(the_affinity_mask_limits_the_default_workers) {
    DWORD_PTR *mask = NEW(DWORD_PTR), system_mask;
    assert_true(GetProcessAffinityMask(GetCurrentProcess(), mask, &system_mask));
    defer(restore_affinity, mask);
    assert_true(SetProcessAffinityMask(GetCurrentProcess(), *mask & ~(*mask - 1)));
    quern_runtime *limited;
    assert_ok(try_start_runtime((quern_config){0}, &limited));
    assert_int_equal(quern_runtime_workers(limited), 1);
}
