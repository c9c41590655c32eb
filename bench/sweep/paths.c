/* paths: operations on names. A step is a short run of them, which leaves things as they were. */
#include "chain.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum action {
    STAT,
    OPEN,
    CREATE,
    STAT_OPEN,
    CLOSE,
    UNLINK,
    MKDIR,
    RENAME,
    RMDIR,
    LIST
};

enum {
    ACTION_BITS = 4,
    FILE_SIZE = 1234,
    NAME_SIZE = 32
};

struct caller {
    chain head;
    union {
        quern_op op;
        uv_fs_t request;
    };
    quern_handle *file;
    int descriptor;
    quern_file_info info;
    quern_listing *listing;
    char name[NAME_SIZE], new_name[NAME_SIZE];
};

static const char existing[] = "file 0", listed[] = ".";

static struct caller *caller_of(chain *self) {
    return QUERN_CONTAINER_OF(self, struct caller, head);
}

static enum action action_of(const struct caller *caller) {
    unsigned actions = chain_current->work->kind >> ACTION_BITS * caller->head.phase;
    return (enum action)(actions % (1 << ACTION_BITS));
}

/* The folder gets `input` names. */
static void open_caller(chain *self) {
    snprintf(caller_of(self)->name, NAME_SIZE, "made %u", self->index);
    snprintf(caller_of(self)->new_name, NAME_SIZE, "renamed %u", self->index);
    if (self->index != 0)
        return;
    chain_enter_folder();
    int file = (int)bench_check_os(open(existing, O_WRONLY | O_CREAT, 0600), existing);
    bench_check_os(ftruncate(file, FILE_SIZE), existing);
    close(file);
    for (size_t i = 1; i < chain_current->input; i++) {
        char name[NAME_SIZE];
        snprintf(name, sizeof name, "file %zu", i);
        bench_check_os(link(existing, name), name);
    }
}

static void expect(bool holds) {
    if (!holds)
        bench_fail("a size or a listing is wrong");
}

static void on_done(quern_op *op) {
    struct caller *caller = QUERN_CONTAINER_OF(op, struct caller, op);
    enum action action = action_of(caller);
    bench_check(op->status, "an operation on a path");
    if (action == OPEN || action == CREATE) {
        caller->file = op->opened;
    } else if (action == STAT || action == STAT_OPEN) {
        expect(caller->info.size == FILE_SIZE);
        caller->info.size = 0;
    } else if (action == LIST) {
        expect(caller->listing->count == chain_current->input &&
               strcmp(caller->listing->entries[0].name, existing) == 0);
        quern_listing_free(caller->listing);
    }
    chain_continue(&caller->head);
}

static int start_operation(struct caller *caller, quern_op *op, quern_op_fn *done) {
    quern_executor *executor = chain_executor;
    switch (action_of(caller)) {
    case STAT:
        return quern_stat(op, executor, existing, true, &caller->info, done);
    case OPEN:
        return quern_file_open(op, executor, existing, QUERN_OPEN_READ, done);
    case CREATE:
        return quern_file_open(op, executor, caller->name, QUERN_OPEN_WRITE | QUERN_OPEN_EXCLUSIVE,
                               done);
    case STAT_OPEN:
        return quern_file_stat(op, caller->file, &caller->info, done);
    case CLOSE:
        return quern_close(op, caller->file, done);
    case UNLINK:
        return quern_unlink(op, executor, caller->name, done);
    case MKDIR:
        return quern_mkdir(op, executor, caller->name, done);
    case RENAME:
        return quern_rename(op, executor, caller->name, caller->new_name, done);
    case RMDIR:
        return quern_rmdir(op, executor, caller->new_name, done);
    default:
        return quern_directory_list(op, executor, listed, &caller->listing, done);
    }
}

static void start_quern(chain *self) {
    quern_op *op = &caller_of(self)->op;
    bench_check(start_operation(caller_of(self), op, sweep_then(op, on_done)), "starting");
}

static void on_request(uv_fs_t *request) {
    struct caller *caller = QUERN_CONTAINER_OF(request, struct caller, request);
    enum action action = action_of(caller);
    bench_check_uv((int)request->result, "an operation on a path");
    if (action == OPEN || action == CREATE) {
        caller->descriptor = (int)request->result;
    } else if (action == STAT || action == STAT_OPEN) {
        expect(request->statbuf.st_size == FILE_SIZE);
    } else if (action == LIST) {
        size_t count = 0;
        for (uv_dirent_t entry; uv_fs_scandir_next(request, &entry) == 0; count++)
            expect(count != 0 || strcmp(entry.name, existing) == 0);
        expect(count == chain_current->input);
    }
    uv_fs_req_cleanup(request);
    chain_continue(&caller->head);
}

static int start_request(struct caller *caller, uv_loop_t *loop, uv_fs_t *request) {
    switch (action_of(caller)) {
    case STAT:
        return uv_fs_stat(loop, request, existing, on_request);
    case OPEN:
        return uv_fs_open(loop, request, existing, O_RDONLY, 0, on_request);
    case CREATE:
        return uv_fs_open(loop, request, caller->name, O_WRONLY | O_CREAT | O_EXCL, 0666,
                          on_request);
    case STAT_OPEN:
        return uv_fs_fstat(loop, request, caller->descriptor, on_request);
    case CLOSE:
        return uv_fs_close(loop, request, caller->descriptor, on_request);
    case UNLINK:
        return uv_fs_unlink(loop, request, caller->name, on_request);
    case MKDIR:
        return uv_fs_mkdir(loop, request, caller->name, 0777, on_request);
    case RENAME:
        return uv_fs_rename(loop, request, caller->name, caller->new_name, on_request);
    case RMDIR:
        return uv_fs_rmdir(loop, request, caller->new_name, on_request);
    default:
        return uv_fs_scandir(loop, request, listed, 0, on_request);
    }
}

static void start_libuv(chain *self) {
    bench_check_uv(start_request(caller_of(self), uv_default_loop(), &caller_of(self)->request),
                   "starting");
}

#define WORK(count, first, second, third)                                                          \
    {                                                                                              \
        .chain_size = sizeof(struct caller), .quern = {.start = start_quern, .open = open_caller}, \
        .libuv = {.start = start_libuv, .open = open_caller}, .phases = (count),                   \
        .kind = (first) | (second) << ACTION_BITS | (third) << 2 * ACTION_BITS                     \
    }

static const chain_work stats = WORK(1, STAT, 0, 0), listings = WORK(1, LIST, 0, 0);
static const chain_work opens = WORK(3, OPEN, STAT_OPEN, CLOSE);
static const chain_work creations = WORK(3, CREATE, CLOSE, UNLINK);
static const chain_work folders = WORK(3, MKDIR, RENAME, RMDIR);

static const chain_plan plans[] = {
    {.name = "stat", .work = &stats, .chains = 1},
    {.name = "50 of stat", .work = &stats, .chains = 50, .libuv_threads = 4},
    {.name = "open, stat, close", .work = &opens, .chains = 1},
    {.name = "50 of open, stat, close", .work = &opens, .chains = 50, .libuv_threads = 4},
    {.name = "10 of create, close, unlink", .work = &creations, .chains = 10},
    {.name = "mkdir, rename, rmdir", .work = &folders, .chains = 1},
    {.name = "list 10 names", .work = &listings, .chains = 1, .input = 10},
    {.name = "list 10,000 names", .work = &listings, .chains = 1, .input = 10000},
};
CHAIN_CASE("paths", plans, "operations on names, one or so many at a time")
