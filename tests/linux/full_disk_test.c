/* A real file system that fills up: a small one in memory, which only a child can see. */
#include "child.h"
#include "files.h"

#include <sched.h>
#include <sys/mount.h>

static void fill_disk(void *folder) {
    if (unshare(CLONE_NEWNS) != 0 || mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) != 0 ||
        mount("tmpfs", folder, "tmpfs", 0, "size=256k") != 0)
        child_skip();
    quern_handle *file = open_file(pool(), path_in(folder, "log"), OPEN_BOTH_WAYS);
    assert_completes(start_preallocate(new_probe(), file, MIB), QUERN_ENOSPC);
    struct probe *write = start_write(new_probe(), file, MIB, 0);
    assert_completes(write, QUERN_ENOSPC);
    assert_int_equal(write->op.bytes, 256 * KIB);

    assert_completes(start_truncate(new_probe(), file, 10), QUERN_OK);
    struct probe *torn = start_append(new_probe(), file, MIB, 10);
    assert_completes(torn, QUERN_ENOSPC);
    assert_int_equal(torn->op.bytes, 256 * KIB - 10);
    assert_completes(start_truncate(new_probe(), file, torn->op.offset), QUERN_OK);
    assert_transfers(start_append(new_probe(), file, 10, 10), 10);
    check_read(file, 100, 0, 20);
    assert_true(end_all_runtimes());
}

TEST(a_disk_that_fills_up_fails_each_kind_of_change_and_can_be_used_again) {
    assert_true(child_succeeds(fill_disk, (void *)new_folder()));
}
