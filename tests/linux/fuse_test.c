/* A file system that behaves as FUSE and NFS may: its reads stop short at any byte, and it tells of
 * a failed write only when the file is closed. Mounting it needs root, so others skip these. */
#include "child.h"
#include "files.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/fuse.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

enum {
    FILE_SIZE = 20011,
    MOST_READ = 333,
    FILE_NODE = 2
};

static void reply(int device, const struct fuse_in_header *request, int error, void *data,
                  size_t size) {
    struct fuse_out_header header = {(uint32_t)(sizeof header + size), -error, request->unique};
    struct iovec parts[] = {{&header, sizeof header}, {data, size}};
    if (writev(device, parts, 2) < 0 && errno != ENOENT)
        _exit(1);
}

static struct fuse_attr attributes_of(uint64_t node) {
    bool is_file = node == FILE_NODE;
    return (struct fuse_attr){.ino = node,
                              .size = is_file ? FILE_SIZE : 0,
                              .mode = (is_file ? S_IFREG : S_IFDIR) | 0700,
                              .nlink = 1};
}

#define REPLY(type, ...) reply(device, request, 0, &(struct type){__VA_ARGS__}, sizeof(struct type))

/* Every name is the same file, which holds the pattern. */
static void answer(int device, const struct fuse_in_header *request) {
    static bool was_written;
    const struct fuse_read_in *range = (const void *)(request + 1);
    if (request->opcode == FUSE_INIT) {
        REPLY(fuse_init_out, .major = FUSE_KERNEL_VERSION, .minor = 26, .max_write = 4096);
    } else if (request->opcode == FUSE_LOOKUP) {
        REPLY(fuse_entry_out, .nodeid = FILE_NODE, .attr = attributes_of(FILE_NODE));
    } else if (request->opcode == FUSE_GETATTR) {
        REPLY(fuse_attr_out, .attr = attributes_of(request->nodeid));
    } else if (request->opcode == FUSE_OPEN) {
        REPLY(fuse_open_out, .open_flags = FOPEN_DIRECT_IO);
    } else if (request->opcode == FUSE_READ) {
        size_t left = range->offset < FILE_SIZE ? FILE_SIZE - (size_t)range->offset : 0;
        size_t size = range->size < MOST_READ ? range->size : MOST_READ;
        reply(device, request, 0, pattern_at(range->offset), size < left ? size : left);
    } else if (request->opcode == FUSE_WRITE) {
        was_written = true;
        REPLY(fuse_write_out, .size = range->size);
    } else if (request->opcode == FUSE_FLUSH) {
        reply(device, request, was_written ? ENOSPC : 0, NULL, 0);
        was_written = false;
    } else if (request->opcode != FUSE_FORGET && request->opcode != FUSE_BATCH_FORGET) {
        reply(device, request, ENOSYS, NULL, 0);
    }
}

/* Mounts it where only this process sees it, and returns the path of its file. */
static const char *mount_file_system(const char *folder) {
    char options[128];
    int device = open("/dev/fuse", O_RDWR | O_CLOEXEC);
    snprintf(options, sizeof options, "fd=%d,rootmode=%o,user_id=%u,group_id=%u", device, S_IFDIR,
             getuid(), getgid());
    if (device < 0 || unshare(CLONE_NEWNS) != 0 ||
        mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) != 0 ||
        mount("quern-test", folder, "fuse", 0, options) != 0)
        child_skip();
    pid_t server = fork();
    assert_true(server >= 0);
    if (server == 0) {
        static uint64_t request[16 * KIB];
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        alarm(2 * PATIENCE_NS / QUERN_SECOND);
        while (read(device, request, sizeof request) > 0)
            answer(device, (const void *)request);
        _exit(0);
    }
    close(device);
    return path_in(folder, "file");
}

static void read_with_and_without_the_cache(void *folder) {
    const char *path = mount_file_system(folder);
    const size_t block = QUERN_DIRECT_ALIGNMENT;
    char *data = aligned_alloc(block, 8 * block);
    assert_non_null(data);
    for (unsigned direct = 0; direct <= QUERN_OPEN_DIRECT; direct += QUERN_OPEN_DIRECT) {
        quern_handle *file = open_file(pool(), path, QUERN_OPEN_READ | direct);
        struct probe *whole = new_probe(), *pieces = new_probe();
        memset(data, 0, 8 * block);
        assert_ok(quern_file_read(&whole->op, file, data, 8 * block, 0, probe_done));
        assert_transfers(whole, FILE_SIZE);
        assert_true(is_pattern(data, FILE_SIZE, 0));

        quern_slice slices[] = {{data + 4 * block, block}, {data, 2 * block}};
        assert_ok(quern_file_read_vectored(&pieces->op, file, slices, 2, block, probe_done));
        assert_transfers(pieces, 3 * block);
        assert_true(is_pattern(slices[0].data, block, block));
        assert_true(is_pattern(slices[1].data, 2 * block, 2 * block));
    }
    assert_true(end_all_runtimes());
    free(data);
}

TEST(reads_that_the_file_system_cuts_short_still_give_all_the_right_bytes) {
    assert_true(child_succeeds(read_with_and_without_the_cache, (void *)new_folder()));
}

static void write_and_close(void *folder) {
    const char *path = mount_file_system(folder);
    quern_handle *file = open_file(pool(), path, QUERN_OPEN_WRITE), *output;
    assert_transfers(start_write(new_probe(), file, 10, 0), 10);
    assert_completes(start_close(file), QUERN_ENOSPC);

    int redirected = open_descriptor(path, UV_FS_O_WRONLY);
    for (int graceful = 0; graceful <= 1; graceful++) {
        struct probe *send = new_probe(), *closing = new_probe();
        assert_ok(quern_descriptor_open(pool(), redirected, &output));
        assert_ok(quern_send(&send->op, output, "x", 1, probe_done));
        assert_transfers(send, 1);
        assert_ok(graceful ? quern_close_gracefully(&closing->op, output, NEVER_NS, probe_done)
                           : quern_close(&closing->op, output, probe_done));
        assert_completes(closing, QUERN_ENOSPC);
    }
    close_descriptor(redirected);
    assert_true(end_all_runtimes());
}

TEST(a_write_error_that_only_close_reports_reaches_the_program) {
    assert_true(child_succeeds(write_and_close, (void *)new_folder()));
}
