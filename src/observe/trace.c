/* The trace.
 *
 * Each write ends with the array's closing bracket, and the next write starts on top of it. The
 * file is therefore valid JSON between writes, and so after the process has been killed. */
#include "observe/trace.h"

#include "base/clock.h"
#include "base/files.h"
#include "base/process_lock.h"
#include "base/text.h"
#include "base/thread.h"
#include "observe/describe.h"

#include <inttypes.h>

enum {
    BUFFER_BYTES = 64 * 1024,
    MOST_NAME_BYTES = 200,
    EVENT_BYTES = 6 * (2 * MOST_NAME_BYTES + DESCRIPTION_BYTES) + 300,
    MOST_FILE_BYTES = 1 << 30
};

static const char ending[] = "\n]\n";

/* Guarded by the lock. */
static struct {
    struct process_lock lock;
    unsigned users;
    uv_file file;
    int process;
    int64_t offset; /* Where the ending starts. */
    size_t used;
    char path[TRACE_PATH_BYTES];
    char buffer[BUFFER_BYTES + sizeof ending];
} trace;

/* What a forked child inherits is its parent's to write. */
static void lock_trace(void) {
    if (process_lock(&trace.lock))
        trace.users = 0;
}

static int write_at_offset(size_t size) {
    uv_fs_t request;
    uv_buf_t buffer = uv_buf_init(trace.buffer, (unsigned)size);
    int written = uv_fs_write(NULL, &request, trace.file, &buffer, 1, trace.offset, NULL);
    uv_fs_req_cleanup(&request);
    return written < 0 ? status_from_uv(written) : (size_t)written < size ? QUERN_ENOSPC : 0;
}

/* Events that cannot be written are dropped, and the ending is put back. */
static int flush(void) {
    size_t used = trace.offset < MOST_FILE_BYTES ? trace.used : 0;
    trace.used = 0;
    if (used == 0)
        return 0;
    memcpy(trace.buffer + used, ending, sizeof ending);
    int status = write_at_offset(used + strlen(ending));
    if (status == 0) {
        trace.offset += (int64_t)used;
        return 0;
    }
    uv_fs_t request;
    uv_fs_ftruncate(NULL, &request, trace.file, trace.offset, NULL);
    uv_fs_req_cleanup(&request);
    memcpy(trace.buffer, ending, sizeof ending);
    write_at_offset(strlen(ending));
    return status;
}

/* A later runtime of the same process goes on where the last left off. */
static int open_file(const char *path) {
    bool again = strcmp(path, trace.path) == 0;
    uv_fs_t request;
    int flags = UV_FS_O_WRONLY | UV_FS_O_CREAT | (again ? 0 : UV_FS_O_TRUNC);
    trace.file = uv_fs_open(NULL, &request, path, flags, 0666, NULL);
    uv_fs_req_cleanup(&request);
    if (trace.file < 0)
        return status_from_uv(trace.file);
    again = again && uv_fs_fstat(NULL, &request, trace.file, NULL) == 0 &&
            request.statbuf.st_size == (uint64_t)trace.offset + strlen(ending);
    uv_fs_req_cleanup(&request);
    if (again)
        return 0;

    uv_fs_ftruncate(NULL, &request, trace.file, 0, NULL);
    uv_fs_req_cleanup(&request);
    struct text start = text_in(trace.buffer, BUFFER_BYTES);
    trace.process = (int)uv_os_getpid();
    text_add(&start,
             "[\n{\"ph\":\"M\",\"name\":\"process_name\",\"pid\":%d,\"args\":{\"name\":\"%s\"}}",
             trace.process, "Quern");
    trace.offset = 0;
    trace.used = start.length;
    int status = flush();
    if (status < 0)
        descriptor_close(trace.file);
    else
        memcpy(trace.path, path, strlen(path) + 1);
    return status;
}

/* `%p` stands for the process's id. A forked child adds its id in any case, to spare its parent's
 * file. Returns 0 with an empty path if no trace is wanted. */
static int find_path(char path[TRACE_PATH_BYTES]) {
    char given[TRACE_PATH_BYTES];
    size_t size = sizeof given;
    struct text text = text_in(path, TRACE_PATH_BYTES);
    int error = uv_os_getenv("QUERN_TRACE", given, &size);
    if (error != 0 || size == 0 || system_is_privileged())
        return error == UV_ENOBUFS ? QUERN_ENAMETOOLONG : 0;
    const char *mark = strstr(given, "%p");
    if (mark)
        text_add(&text, "%.*s%d%s", (int)(mark - given), given, (int)uv_os_getpid(), mark + 2);
    else if (system_fork_generation != 0)
        text_add(&text, "%s.%d", given, (int)uv_os_getpid());
    else
        text_add(&text, "%s", given);
    return text.length < TRACE_PATH_BYTES ? 0 : QUERN_ENAMETOOLONG;
}

void trace_close(void) {
    lock_trace();
    flush();
    if (--trace.users == 0)
        descriptor_close(trace.file);
    process_unlock(&trace.lock);
}

static void trace_flush(void) {
    lock_trace();
    flush();
    process_unlock(&trace.lock);
}

static void add_event(struct text *event) {
    text_add(event, ",\"pid\":%d,\"tid\":%u}", trace.process, thread_number());
    lock_trace();
    if (trace.used + event->length > BUFFER_BYTES)
        flush();
    memcpy(trace.buffer + trace.used, event->data, event->length);
    trace.used += event->length;
    process_unlock(&trace.lock);
}

static void trace_name_thread(const char *name) {
    char room[EVENT_BYTES];
    struct text event = text_in(room, sizeof room);
    text_add(&event, ",\n{\"ph\":\"M\",\"name\":\"thread_name\",\"args\":{\"name\":\"%s\"}", name);
    add_event(&event);
}

static void trace_add(const struct span *span) {
    uint64_t end_ns = clock_now();
    char room[EVENT_BYTES];
    struct text event = text_in(room, sizeof room);
    uint64_t duration_ns = end_ns - span->start_ns;
    text_add(&event, ",\n{\"ph\":\"X\",\"name\":");
    text_add_json_string(&event, span->name ? span->name : span->kind, MOST_NAME_BYTES);
    text_add(&event, ",\"cat\":");
    text_add_json_string(&event, span->kind, MOST_NAME_BYTES);
    text_add(&event,
             ",\"ts\":%" PRIu64 ".%03u,\"dur\":%" PRIu64
             ".%03u,\"args\":{\"callback\":\"0x%" PRIxPTR "\",\"code\":",
             span->start_ns / 1000, (unsigned)(span->start_ns % 1000), duration_ns / 1000,
             (unsigned)(duration_ns % 1000), (uintptr_t)span->callback);
    char code_room[DESCRIPTION_BYTES];
    struct text code = text_in(code_room, sizeof code_room);
    describe_code(&code, span->callback);
    text_add_json_string(&event, code_room, sizeof code_room);
    text_add(&event, "}");
    add_event(&event);
}

int trace_open(const struct tracer **tracer, char path[TRACE_PATH_BYTES]) {
    static const struct tracer functions = {trace_name_thread, trace_add, trace_flush};
    int status = find_path(path);
    if (status == 0 && *path) {
        lock_trace();
        status = trace.users == 0 ? open_file(path) : 0;
        trace.users += status == 0;
        process_unlock(&trace.lock);
        *tracer = status == 0 ? &functions : NULL;
    }
    return status;
}
