/* An overflow of Windows's own buffer. The service thread empties that too fast for a test to fill
 * it, so the linker puts in a libuv that reports one as each watch starts. */
#include "harness.h"

int __real_uv_fs_event_start(uv_fs_event_t *handle, uv_fs_event_cb callback, const char *path,
                             unsigned flags);
int __wrap_uv_fs_event_start(uv_fs_event_t *handle, uv_fs_event_cb callback, const char *path,
                             unsigned flags);

int __wrap_uv_fs_event_start(uv_fs_event_t *handle, uv_fs_event_cb callback, const char *path,
                             unsigned flags) {
    int error = __real_uv_fs_event_start(handle, callback, path, flags);
    if (error == 0)
        callback(handle, NULL, UV_CHANGE, 0);
    return error;
}

TEST(an_overflow_of_the_systems_buffer_is_reported_as_an_overflow) {
    quern_watch *watch;
    assert_ok(quern_watch_create(runtime(), new_folder(), 0, &watch));
    struct probe *probe = new_probe();
    quern_watch_event *event = NEW(quern_watch_event);
    assert_ok(quern_watch_next(&probe->op, watch, event, pool(), probe_done));
    assert_completes(probe, QUERN_OK);
    assert_int_equal(event->changes, QUERN_WATCH_OVERFLOW);
}
