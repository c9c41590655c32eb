#include "files.h"

static int finish(uv_fs_t *request, int result) {
    uv_fs_req_cleanup(request);
    return result;
}

int open_descriptor(const char *path, int flags) {
    uv_fs_t request;
    return finish(&request, uv_fs_open(NULL, &request, path, flags, 0666, NULL));
}

void close_descriptor(int descriptor) {
    uv_fs_t request;
    assert_int_equal(finish(&request, uv_fs_close(NULL, &request, descriptor, NULL)), 0);
}

int read_descriptor(int descriptor, void *data, size_t size) {
    uv_fs_t request;
    uv_buf_t buffer = uv_buf_init(data, (unsigned)size);
    return finish(&request, uv_fs_read(NULL, &request, descriptor, &buffer, 1, -1, NULL));
}

int write_descriptor(int descriptor, const void *data, size_t size) {
    uv_fs_t request;
    uv_buf_t buffer = uv_buf_init((char *)data, (unsigned)size);
    return finish(&request, uv_fs_write(NULL, &request, descriptor, &buffer, 1, -1, NULL));
}

const char *make_file(const char *path, size_t size) {
    if (is_simulated()) {
        simulation_write_file(path, pattern_at(0), size);
        return path;
    }
    int descriptor = open_descriptor(path, UV_FS_O_WRONLY | UV_FS_O_CREAT | UV_FS_O_TRUNC);
    assert_true(descriptor >= 0);
    if (size != 0)
        assert_int_equal(write_descriptor(descriptor, pattern_at(0), size), size);
    close_descriptor(descriptor);
    return path;
}

static int read_file(const char *path, void *data, size_t size) {
    int descriptor = open_descriptor(path, UV_FS_O_RDONLY);
    if (descriptor < 0)
        return descriptor;
    int count = read_descriptor(descriptor, data, size);
    close_descriptor(descriptor);
    return count;
}

bool file_is_pattern(const char *path, size_t size) {
    char *data = scratch(size + 1);
    int count = (is_simulated() ? simulation_read_file : read_file)(path, data, size + 1);
    return count == (int)size && is_pattern(data, size, 0);
}

struct probe *start_open(struct probe *probe, const char *path, unsigned flags) {
    assert_ok(quern_file_open(&probe->op, pool(), path, flags, probe_done));
    return probe;
}

struct probe *start_write(struct probe *probe, quern_handle *file, size_t size, uint64_t offset) {
    assert_ok(quern_file_write(&probe->op, file, pattern_at(offset), size, offset, probe_done));
    return probe;
}

struct probe *start_append(struct probe *probe, quern_handle *file, size_t size, uint64_t offset) {
    assert_ok(quern_file_append(&probe->op, file, pattern_at(offset), size, probe_done));
    return probe;
}

struct probe *start_sync(struct probe *probe, quern_handle *file, quern_sync what) {
    assert_ok(quern_file_sync(&probe->op, file, what, probe_done));
    return probe;
}

struct probe *start_truncate(struct probe *probe, quern_handle *file, uint64_t size) {
    assert_ok(quern_file_truncate(&probe->op, file, size, probe_done));
    return probe;
}

struct probe *start_preallocate(struct probe *probe, quern_handle *file, uint64_t size) {
    assert_ok(quern_file_preallocate(&probe->op, file, size, probe_done));
    return probe;
}

struct probe *start_lock(struct probe *probe, quern_handle *file, unsigned flags) {
    assert_ok(quern_file_lock(&probe->op, file, flags, probe_done));
    return probe;
}

struct probe *start_send_file(struct probe *probe, quern_handle *stream, quern_handle *file,
                              uint64_t offset, size_t size) {
    assert_ok(quern_send_file(&probe->op, stream, file, offset, size, probe_done));
    return probe;
}

quern_file_info *info_of(quern_handle *file) {
    quern_file_info *info = NEW(quern_file_info);
    struct probe *probe = new_probe();
    assert_ok(quern_file_stat(&probe->op, file, info, probe_done));
    assert_completes(probe, QUERN_OK);
    return info;
}

void check_read(quern_handle *file, size_t size, uint64_t offset, size_t expected) {
    struct probe *read = start_read(new_probe(), file, size, offset);
    assert_transfers(read, expected);
    assert_true(is_pattern(read->data, expected, offset));
}

struct scattered scatter_pattern(size_t count, uint64_t offset) {
    struct scattered scattered = {NEW_ARRAY(quern_slice, count), count, 0};
    char *memory = scratch(8 * count);
    for (size_t i = 0; i < count; i++) {
        size_t size = i % 7;
        memcpy(memory + 8 * i, pattern_at(offset + scattered.size), size);
        scattered.slices[i] = (quern_slice){memory + 8 * i, size};
        scattered.size += size;
    }
    return scattered;
}

bool slices_are_pattern(struct scattered scattered, uint64_t offset) {
    for (size_t i = 0; i < scattered.count; offset += scattered.slices[i++].size)
        if (!is_pattern(scattered.slices[i].data, scattered.slices[i].size, offset))
            return false;
    return true;
}

void use_one_blocking_thread(void) {
    quern_runtime *started = start_runtime((quern_config){.blocking_threads = 1});
    assert_ptr_equal(started, runtime());
}
