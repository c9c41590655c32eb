/* The dump: its totals, handles and jobs. Work goes on meanwhile, and each object is read under its
 * own lock. */
#include "observe/dump.h"

#include "observe/describe.h"
#include "op/operations.h"
#include "stream/file.h"

#include <inttypes.h>
#include <quern/debug.h>
#include <quern/handle.h>
#include <quern/stats.h>
#include <stdio.h>

void dump_add_seconds(struct dump *dump, uint64_t duration_ns) {
    text_add(&dump->text, "%" PRIu64 ".%u s", duration_ns / QUERN_SECOND,
             (unsigned)(duration_ns % QUERN_SECOND / (QUERN_SECOND / 10)));
}

void dump_add_name_and_age(struct dump *dump, const char *name, uint64_t started_ns) {
    if (name && *name) {
        text_add(&dump->text, " ");
        text_add_json_string(&dump->text, name, DUMP_NAME_BYTES);
    }
    text_add(&dump->text, ", age ");
    dump_add_seconds(dump, dump->now_ns - SMALLER(started_ns, dump->now_ns));
}

static void add_age(struct dump *dump, uint32_t time) {
    uint32_t age = (uint32_t)(clock_now() >> HANDLE_TIME_SHIFT) - time;
    text_add(&dump->text, ", age ");
    dump_add_seconds(dump, (uint64_t)age << HANDLE_TIME_SHIFT);
}

/* With the handle's lock held. */
static void add_queue(struct dump *dump, const struct op_queue *queue, uint32_t since) {
    uint64_t count = 0;
    for (const struct op_state *state = queue->first; state; state = op_queue_next(queue, state))
        count++;
    if (count == 0)
        return;
    text_add(&dump->text, "  %s", op_kind_name((enum op_kind)queue->first->kind));
    add_age(dump, since);
    if (count > 1)
        text_add(&dump->text, ", and %" PRIu64 " behind it", count - 1);
    text_add(&dump->text, "\n");
}

static void add_handle(void *object, void *context) {
    quern_handle *handle = object;
    struct dump *dump = context;
    if (!handle_lock_if_live(handle))
        return;
    handle->strand.references++;
    spin_unlock(&handle->strand.lock);
    text_add(&dump->text, "handle 0x%" PRIxPTR ": ", (uintptr_t)handle);
    describe_handle(&dump->text, handle);

    handle_lock(handle);
    add_age(dump, handle->opened_at);
    text_add(&dump->text, "%s\n", handle->state == HANDLE_OPEN ? "" : ", closing");
    for (int side = DIRECTION_IN; side <= DIRECTION_OUT; side++)
        add_queue(dump, &handle->sides[side].queue, handle->pending_since[side]);
    for (size_t i = 0; handle->endpoint.kind == ENDPOINT_FILE && file_queue(handle, i); i++)
        add_queue(dump, file_queue(handle, i), handle->pending_since[0]);
    spin_unlock(&handle->strand.lock);
    quern_handle_release(handle);
}

static void add_job(quern_job *job, bool is_running, void *context) {
    struct dump *dump = context;
    text_add(&dump->text, "job");
    dump_add_name_and_age(dump, entry_of(&job->entry)->name, entry_of(&job->entry)->submitted_ns);
    text_add(&dump->text, ", %s\n", is_running ? "running" : "queued");
}

static void add_totals(struct dump *dump) {
    struct scheduler *scheduler = &dump->io->scheduler;
    quern_stats stats = {0};
    quern_runtime_stats(quern_executor_runtime(scheduler_pool(scheduler)), &stats);
    uint64_t queued = 0;
    for (int i = 0; i < QUERN_LANE_COUNT; i++)
        queued += stats.lanes[i].tasks_queued;
    text_add(&dump->text,
             "pending operations: %" PRIu64 ", queued tasks: %" PRIu64 ", blocking calls: %" PRIu64
             "\n",
             scheduler_balance(scheduler, COUNTER_OPS_STARTED, COUNTER_OPS_DELIVERED), queued,
             stats.blocking_jobs);
}

char *dump_create(struct io *io) {
    struct scheduler *scheduler = &io->scheduler;
    /* Nothing may be allocated under a lock, so it starts again if the text does not fit. */
    for (size_t size = (size_t)64 * 1024;;) {
        char *room = memory_allocate(scheduler->allocator, size);
        if (!room)
            return NULL;
        struct dump dump = {text_in(room, size), io, clock_now()};
        add_totals(&dump);
        bool is_whole = dump_add_tree(&dump);
        jobs_visit(scheduler, add_job, &dump);
        slab_visit(&io->handles, add_handle, &dump);
        if (is_whole && dump.text.length < size)
            return room;
        memory_release(scheduler->allocator, room);
        if (!is_whole || dump.text.length > SIZE_MAX / 2)
            return NULL;
        size = 2 * dump.text.length;
    }
}

int quern_runtime_dump(quern_runtime *runtime, quern_dump_fn *receive, void *context) {
    int status = runtime_check(runtime);
    if (status < 0)
        return status;
    struct scheduler *scheduler = scheduler_of(runtime);
    char *text = dump_create(io_of(scheduler_pool(scheduler)));
    if (!text)
        return QUERN_ENOMEM;
    if (receive)
        receive(text, context);
    else if (fputs(text, stderr) < 0)
        status = QUERN_EIO;
    memory_release(scheduler->allocator, text);
    return status;
}
