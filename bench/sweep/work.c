/* post, packet, job and blocking: handing over work that does next to nothing.
 *
 * Work for one thread, or in order, goes to libuv's loop by chain_mail(); work for a pool goes to
 * uv_queue_work(), which knows nothing of a job's size. */
#include "chain.h"

#include "win32/chains.h"

enum {
    MOST_STRANDS = 100,
    PACKETS = 64
};

struct caller {
    chain head;
    uint32_t runs;
    union {
        quern_task task;
        quern_op op;
        uv_work_t work;
        quern_job job;
    };
};

#define CALLER_UP_TO(field) (offsetof(struct caller, field) + sizeof((struct caller *)0)->field)

static struct caller *caller_of(chain *self) {
    return QUERN_CONTAINER_OF(self, struct caller, head);
}

static void verify_runs(chain *self) {
    if (caller_of(self)->runs != self->steps)
        bench_fail("work ran too often, or too seldom");
}

static void run_work(uv_work_t *work) {
    QUERN_CONTAINER_OF(work, struct caller, work)->runs++;
}

static void after_work(uv_work_t *work, int status) {
    bench_check_uv(status, "queued work");
    chain_continue(&QUERN_CONTAINER_OF(work, struct caller, work)->head);
}

static void queue_work(chain *self) {
    bench_check_uv(uv_queue_work(uv_default_loop(), &caller_of(self)->work, run_work, after_work),
                   "uv_queue_work");
}

static void run_task(quern_task *task) {
    struct caller *caller = QUERN_CONTAINER_OF(task, struct caller, task);
    caller->runs++;
    chain_continue(&caller->head);
}

static void post_task(chain *self) {
    bench_check(quern_post(&caller_of(self)->task, chain_executor, run_task), "quern_post");
}

static quern_executor *strands[MOST_STRANDS];

static void open_strand(chain *self) {
    if (self->index < chain_current->input)
        bench_check(quern_strand_create(chain_executor, &strands[self->index]), "a strand");
}

static void post_to_strand(chain *self) {
    quern_executor *strand = strands[self->index % (uint32_t)chain_current->input];
    bench_check(quern_post(&caller_of(self)->task, strand, run_task), "quern_post");
}

static const chain_work serial_tasks = {.chain_size = CALLER_UP_TO(task),
                                        .quern = {.start = post_task},
                                        .libuv = {.start = chain_mail},
                                        .is_brief = true};
static const chain_work strand_tasks = {.chain_size = CALLER_UP_TO(task),
                                        .quern = {.start = post_to_strand, .open = open_strand},
                                        .libuv = {.start = chain_mail},
                                        .is_brief = true};
static const chain_work pool_tasks = {.chain_size = CALLER_UP_TO(work),
                                      .quern = {.start = post_task},
                                      .libuv = {.start = queue_work},
                                      .verify = verify_runs,
                                      .is_brief = true};

static const chain_plan post_plans[] = {
    {.name = "inside, 1", .work = &serial_tasks, .chains = 1},
    {.name = "inside, 1,000", .work = &serial_tasks, .chains = 1000},
    {.name = "outside, 1", .work = &serial_tasks, .chains = 1, .outside = true},
    {.name = "outside, 1,000", .work = &serial_tasks, .chains = 1000, .outside = true},
    {.name = "1,000 on a strand", .work = &strand_tasks, .chains = 1000, .input = 1},
    {.name = "100 strands", .work = &strand_tasks, .chains = 100, .input = MOST_STRANDS},
    {.name = "2 workers", .work = &pool_tasks, .chains = 1000, .workers = 2, .libuv_threads = 2},
};
CHAIN_CASE("post", post_plans, "tasks, so many at a time, from their executor or another thread")

static quern_port *port;

static void open_port(chain *self) {
    if (self->index == 0)
        bench_check(quern_port_create(bench_runtime(chain_trial), 0, &port), "quern_port_create");
}

static void post_packet(chain *self) {
    bench_check(quern_port_post(port, self, self->steps, NULL), "quern_port_post");
}

static void take_packet(void *key, size_t bytes) {
    if (bytes != ((chain *)key)->steps)
        bench_fail("a packet has changed");
    chain_continue((chain *)key);
}

static void pump_port(void) {
    quern_packet packets[PACKETS];
    int count = quern_port_wait(port, packets, PACKETS, QUERN_FOREVER);
    bench_check(count, "quern_port_wait");
    for (int i = 0; i < count; i++)
        take_packet(packets[i].key, packets[i].bytes);
}

static void open_win32(chain *self) {
    if (self->index == 0)
        win32_open_port(NULL);
}

static void post_win32(chain *self) {
    win32_post(self, self->steps);
}

static void pump_win32(void) {
    win32_pump(take_packet);
}

static const chain_work packets = {.chain_size = sizeof(chain),
                                   .quern = {post_packet, open_port, pump_port},
                                   .libuv = {.start = chain_mail},
                                   .win32 = {post_win32, open_win32, pump_win32},
                                   .is_brief = true};

#define PACKET_PLAN(title, count, from_outside)                                                    \
    {                                                                                              \
        .name = (title), .work = &packets, .chains = (count), .outside = (from_outside),           \
        .omitted = ~(1u << BENCH_PORT | 1u << BENCH_WIN32)                                         \
    }

static const chain_plan packet_plans[] = {
    PACKET_PLAN("inside, 1", 1, false), PACKET_PLAN("inside, 1,000", 1000, false),
    PACKET_PLAN("outside, 1", 1, true), PACKET_PLAN("outside, 1,000", 1000, true)};
CHAIN_CASE("packet", packet_plans, "packets posted to a port, by its waiter or another thread")

/* A job begins with its operation. */
static void on_done(quern_op *op) {
    bench_check(op->status, "a job");
    chain_continue(&QUERN_CONTAINER_OF(op, struct caller, op)->head);
}

static int run_blocking(quern_op *op) {
    QUERN_CONTAINER_OF(op, struct caller, op)->runs++;
    return 0;
}

static int run_job(quern_job *job) {
    return run_blocking(&job->op);
}

static void submit_job(chain *self) {
    quern_job *job = &caller_of(self)->job;
    quern_job_spec spec = {.estimate_ns = bench_random(&self->random, 1000) * QUERN_MICROSECOND,
                           .has_estimate = true};
    quern_executor *pool = quern_pool(quern_executor_runtime(chain_executor));
    if (pool != chain_executor)
        quern_op_set_executor(&job->op, chain_executor);
    bench_check(quern_job_submit(job, pool, &spec, run_job, sweep_then(&job->op, on_done)),
                "quern_job_submit");
}

static const chain_work jobs = {.chain_size = sizeof(struct caller),
                                .quern = {.start = submit_job},
                                .libuv = {.start = queue_work},
                                .verify = verify_runs,
                                .is_brief = true};

static const chain_plan job_plans[] = {
    {.name = "1", .work = &jobs, .chains = 1},
    {.name = "1,000", .work = &jobs, .chains = 1000},
    {.name = "100,000", .work = &jobs, .chains = 100000, .is_large = true},
    {.name = "1,000, 8 workers", .work = &jobs, .chains = 1000, .workers = 8, .libuv_threads = 8},
};
CHAIN_CASE("job", job_plans, "jobs with random estimates, so many at a time")

static void start_blocking(chain *self) {
    quern_op *op = &caller_of(self)->op;
    bench_check(quern_run_blocking(op, chain_executor, run_blocking, sweep_then(op, on_done)),
                "quern_run_blocking");
}

static const chain_work blocking = {.chain_size = sizeof(struct caller),
                                    .quern = {.start = start_blocking},
                                    .libuv = {.start = queue_work},
                                    .verify = verify_runs,
                                    .is_brief = true};

static const chain_plan blocking_plans[] = {
    {.name = "1", .work = &blocking, .chains = 1},
    {.name = "50", .work = &blocking, .chains = 50},
    {.name = "10,000", .work = &blocking, .chains = 10000},
};
CHAIN_CASE("blocking", blocking_plans, "work on the blocking pool, so many at a time")
