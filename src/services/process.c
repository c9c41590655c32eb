/* Child processes. A process lingers for as long as its child runs, so that the child is collected.
 *
 * The service thread starts, signals and collects every child. It also lives as long as the
 * runtime, which matters to a child that asks Linux for a signal when its parent thread ends. */
#include "base/files.h"
#include "base/process_state.h"
#include "services/child.h"
#include "services/service_handle.h"
#include "stream/handle.h"

#include <assert.h>
#include <quern/process.h>

struct quern_process {
    struct service_handle base;
    struct child child;
    bool awaited; /* Shutdown has killed it. The service thread's own. */
    /* Guarded by the service handle's lock. */
    bool given_up; /* It was destroyed before shutdown began to cancel. */
    bool ended;
    int status;
    quern_exit result;
};

static quern_process *process_of(struct service_handle *base) {
    return QUERN_CONTAINER_OF(base, quern_process, base);
}

static void close_child(quern_process *process) {
    service_handle_close_handle(&process->base, &process->child.handle.any);
    child_release(&process->child);
}

static void note_exit(struct child *child, int status, quern_exit result) {
    quern_process *process = QUERN_CONTAINER_OF(child, quern_process, child);
    assert(process->base.lingers);
    close_child(process);
    spin_lock(&process->base.waiting.lock);
    process->ended = true;
    process->status = status;
    process->result = result;
    service_handle_serve_and_unlock(&process->base);
    if (process->awaited)
        scheduler_count(process->base.waiting.resource.scheduler, COUNTER_OPS_DELIVERED, 1);
    service_handle_stop_lingering(&process->base);
}

static int start(struct service_handle *base, uv_loop_t *loop, const void *options) {
    quern_process *process = process_of(base);
    if (scheduler_is_cancelling(base->waiting.resource.scheduler))
        return QUERN_ECANCELED;
    process->child.ended = note_exit;
    int status = child_start(&process->child, loop, options);
    base->lingers = status == 0;
    return status;
}

static bool take(void *base, quern_op *op) {
    quern_process *process = process_of(base);
    if (process->ended) {
        *(quern_exit *)op_state(op)->data = process->result;
        op->status = process->status;
    }
    return process->ended;
}

static int send_signal(quern_process *process, int number) {
    return process->base.lingers ? child_signal(&process->child, number) : QUERN_ESRCH;
}

/* Its end counts as an operation, so shutdown waits for it, and reports a child that is stuck. */
static void cancel(struct service_handle *base) {
    quern_process *process = process_of(base);
    spin_lock(&base->waiting.lock);
    bool given_up = process->given_up;
    spin_unlock(&base->waiting.lock);
    process->awaited = !given_up && send_signal(process, QUERN_SIGKILL) == 0;
    if (process->awaited)
        scheduler_count(base->waiting.resource.scheduler, COUNTER_OPS_STARTED, 1);
}

static void stop(struct service_handle *base) {
    if (base->lingers)
        child_detach(&process_of(base)->child);
    if (!uv_is_closing(base->handle))
        close_child(process_of(base));
}

static bool is_valid(const quern_process_config *config, bool has_streams) {
    for (int i = 0; i < CHILD_STREAM_COUNT; i++)
        if ((unsigned)config->stdio[i] > QUERN_STDIO_PIPE ||
            (config->stdio[i] == QUERN_STDIO_PIPE && !has_streams))
            return false;
    return config->arguments && config->arguments[0] &&
           memory_is_zero(config->reserved, sizeof config->reserved);
}

/* Only this process's end is non-blocking: few programs expect that of their standard streams. */
static int open_pipe(quern_executor *executor, bool child_reads, int *child_end,
                     quern_handle **stream) {
    uv_file ends[2];
    int status =
        pipe_create(ends, child_reads ? 0 : UV_NONBLOCK_PIPE, child_reads ? UV_NONBLOCK_PIPE : 0);
    if (status < 0)
        return status;
    *child_end = ends[!child_reads];
    status = handle_take_pipe_end(executor, ends[child_reads], stream);
    if (status < 0)
        descriptor_close(*child_end);
    return status;
}

/* The OS would report a missing directory just as it does a missing program. */
static int check_directory(const char *path) {
    uv_stat_t facts;
    int status = path_stat(path, &facts);
    bool is_other = status == 0 && (facts.st_mode & S_IFMT) != S_IFDIR;
    return status == QUERN_ENOENT || is_other ? QUERN_ENOTDIR : status;
}

static int spawn(quern_runtime *runtime, const struct child_options *options,
                 quern_process **process) {
    static const struct service_handle_type type = {
        .start = start, .take = take, .cancel = cancel, .stop = stop};
    const quern_process_config *config = options->config;
    int status = config->directory ? check_directory(config->directory) : 0;
    if (status < 0)
        return status;
    quern_process *created = memory_zeroed(scheduler_of(runtime)->allocator, sizeof *created);
    if (!created)
        return QUERN_ENOMEM;
    status = service_handle_start(runtime, &created->base, &type, &created->child.handle, options);
    if (status == 0)
        *process = created;
    return status;
}

int quern_process_spawn(quern_executor *executor, const quern_process_config *config,
                        quern_process **process, quern_handle *streams[3]) {
    int status = io_check(executor, config && process && is_valid(config, streams != NULL));
    if (status < 0)
        return status;
    quern_runtime *runtime = quern_executor_runtime(executor);
    struct child_options options = {.config = config,
                                    .allocator = scheduler_of(runtime)->allocator};
    quern_handle *piped[CHILD_STREAM_COUNT] = {NULL};
    /* A pipe must not take the number of a stream that the child is to inherit. */
    process_state_fill_standard_descriptors();
    for (int i = 0; i < CHILD_STREAM_COUNT && status == 0; i++) {
        options.descriptors[i] = config->stdio[i] == QUERN_STDIO_IGNORE ? CHILD_NULL_DEVICE : i;
        if (config->stdio[i] == QUERN_STDIO_PIPE)
            status = open_pipe(executor, i == QUERN_STDIN, &options.descriptors[i], &piped[i]);
    }
    if (status == 0)
        status = spawn(runtime, &options, process);
    for (int i = 0; i < CHILD_STREAM_COUNT; i++) {
        if (piped[i])
            descriptor_close(options.descriptors[i]);
        if (piped[i] && status < 0)
            quern_discard(piped[i]);
        if (streams)
            streams[i] = status < 0 ? NULL : piped[i];
    }
    return status;
}

int quern_process_wait(quern_op *op, quern_process *process, quern_exit *result,
                       quern_executor *executor, quern_op_fn *done) {
    return service_handle_wait(process && result ? &process->base : NULL, op, result, executor,
                               done);
}

struct kill {
    quern_process *process;
    int number;
    int status;
};

static void answer_kill(void *argument, uv_loop_t *loop) {
    (void)loop;
    struct kill *call = argument;
    call->status = send_signal(call->process, call->number);
}

int quern_process_kill(quern_process *process, int number) {
    struct kill call = {process, number, QUERN_EINVAL};
    if (process && (call.status = wait_list_check(&process->base.waiting)) == 0)
        service_call(service_handle_service(&process->base), answer_kill, &call);
    return call.status;
}

int64_t quern_process_id(const quern_process *process) {
    return process->child.id;
}

void quern_process_destroy(quern_process *process) {
    if (!process || wait_list_check(&process->base.waiting) < 0)
        return;
    /* The callback of a wait that shutdown has cancelled may get here before the kill. */
    spin_lock(&process->base.waiting.lock);
    process->given_up = !scheduler_is_cancelling(process->base.waiting.resource.scheduler);
    spin_unlock(&process->base.waiting.lock);
    service_handle_destroy(&process->base);
}
