/* stuck-workers: how long new work waits while every worker is held for 200 ms.
 *
 * A thread outside the pool sends a probe every 100 us of the hold, whatever became of the earlier
 * ones, and a probe's delay counts from when it was meant to be due. Bytes on a socket, timers and
 * urgent tasks each get a hold and a runtime of their own, so that one kind cannot raise the alarm
 * for another. The result is the worst of the three p99s. Since probes are spread evenly, a p99
 * forgives the first 2 ms of a hold; `max` does not.
 *
 * In `main` the pool has one core, and so one worker, and the probes come from the other. In
 * `both-cores` two workers compute, and the probing thread has to compete with them. */
#include "stuck_workers.h"

#include "server.h"

#include <math.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#define HOLD_NS (200 * QUERN_MILLISECOND)
#define PROBE_INTERVAL_NS (HOLD_NS / STUCK_PROBES)
#define TIMER_DELAY_NS (500 * QUERN_MICROSECOND)

enum hold {
    ASLEEP,
    COMPUTING,
    IN_FSYNC,
    COMPUTING_ON_BOTH_CORES
};

enum probe_kind {
    PROBE_IO,
    PROBE_TIMER,
    PROBE_TASK,
    PROBE_KINDS
};

static enum hold hold;
static int scratch_file;
static atomic_uint holding;
static atomic_uint arrivals;
static size_t bytes_received;
static uint64_t arrival_ns[STUCK_PROBES];

void stuck_hold(void) {
    static char block[65536];
    uint64_t end_ns = bench_now_ns() + HOLD_NS;
    atomic_fetch_add(&holding, 1);
    if (hold == ASLEEP)
        bench_sleep_until(end_ns);
    while (bench_now_ns() < end_ns) {
        if (hold == IN_FSYNC) {
            bench_check_os(pwrite(scratch_file, block, sizeof block, 0), "pwrite");
            bench_check_os(fsync(scratch_file), "fsync");
        }
    }
}

void stuck_arrived(size_t probe) {
    if (probe >= STUCK_PROBES || arrival_ns[probe] != 0)
        bench_fail("a probe arrived twice");
    arrival_ns[probe] = bench_now_ns();
    atomic_fetch_add(&arrivals, 1);
}

void stuck_received(size_t bytes) {
    for (size_t i = 0; i < bytes; i++)
        stuck_arrived(bytes_received++);
}

static void send_probe(const stuck_subject *subject, enum probe_kind kind, int stream, size_t probe,
                       uint64_t due_ns) {
    if (kind == PROBE_IO) {
        bench_check_os(send(stream, "p", 1, 0), "send");
    } else if (kind == PROBE_TIMER) {
        uint64_t now_ns = bench_now_ns();
        subject->start_timer(probe, due_ns > now_ns ? due_ns - now_ns : 0);
    } else {
        subject->post_urgent(probe);
    }
}

static void probe_one_hold(const stuck_subject *subject, const bench_trial *trial,
                           enum probe_kind kind, double *delays_ms) {
    atomic_store(&holding, 0);
    atomic_store(&arrivals, 0);
    bytes_received = 0;
    memset(arrival_ns, 0, sizeof arrival_ns);

    struct sockaddr_in address;
    int listener = bench_listen(&address);
    int stream = bench_connect(&address);
    int accepted = (int)bench_check_os(accept4(listener, NULL, NULL, SOCK_CLOEXEC), "accept");
    close(listener);

    bool shared = hold == COMPUTING_ON_BOTH_CORES;
    unsigned workers = shared ? STUCK_MOST_WORKERS : 1;
    bench_pin(shared ? BENCH_BOTH_CORES : BENCH_SERVER_CORE);
    subject->start(trial, workers, accepted);
    bench_pin(shared ? BENCH_BOTH_CORES : BENCH_LOAD_CORE);
    bench_sleep(10 * QUERN_MILLISECOND); /* The hold finds the pool idle. */
    for (unsigned i = 0; i < workers; i++)
        subject->post_hold(i);
    while (atomic_load(&holding) < workers)
        bench_sleep(10 * QUERN_MICROSECOND);

    uint64_t start_ns = bench_now_ns();
    uint64_t lead_ns = kind == PROBE_TIMER ? TIMER_DELAY_NS : 0;
    for (size_t i = 0; i < STUCK_PROBES; i++) {
        uint64_t send_ns = start_ns + i * PROBE_INTERVAL_NS;
        bench_sleep_until(send_ns);
        send_probe(subject, kind, stream, i, send_ns + lead_ns);
    }
    while (atomic_load(&arrivals) < STUCK_PROBES)
        bench_sleep(QUERN_MILLISECOND);
    subject->stop();
    close(stream);

    for (size_t i = 0; i < STUCK_PROBES; i++) {
        uint64_t due_ns = start_ns + i * PROBE_INTERVAL_NS + lead_ns;
        if (arrival_ns[i] < due_ns)
            bench_fail("a probe arrived before it was due");
        delays_ms[i] = (double)(arrival_ns[i] - due_ns) / QUERN_MILLISECOND;
    }
}

static void measure(const stuck_subject *subject, const bench_trial *trial, double *values) {
    hold = (enum hold)trial->parameter;
    if (hold == IN_FSYNC)
        scratch_file = bench_scratch_file();
    double worst_p99_ms = 0;
    double longest_ms = 0;
    for (enum probe_kind kind = 0; kind < PROBE_KINDS; kind++) {
        double delays_ms[STUCK_PROBES];
        probe_one_hold(subject, trial, kind, delays_ms);
        values[1 + kind] = bench_quantile(delays_ms, STUCK_PROBES, 0.99);
        worst_p99_ms = fmax(worst_p99_ms, values[1 + kind]);
        longest_ms = fmax(longest_ms, bench_quantile(delays_ms, STUCK_PROBES, 1));
    }
    values[0] = worst_p99_ms;
    values[1 + PROBE_KINDS] = longest_ms;
}

static quern_runtime *runtime;
static quern_timer *timers[STUCK_PROBES];
static quern_task urgent_tasks[STUCK_PROBES];

static void on_received(quern_op *op) {
    if (op->status == QUERN_ECANCELED)
        return;
    bench_check(op->status, "receive");
    stuck_received(op->bytes);
    quern_buffer_release(op->buffer);
    bench_check(quern_receive_pooled(op, op->handle, on_received), "quern_receive_pooled");
}

static void on_timer(quern_timer *timer, void *probe) {
    (void)timer;
    stuck_arrived((uintptr_t)probe);
}

static void start_quern(const bench_trial *trial, unsigned workers, int socket) {
    static quern_op receiving;
    runtime = bench_runtime(trial);
    if (quern_runtime_workers(runtime) != workers)
        bench_fail("Quern chose %u workers, not %u", quern_runtime_workers(runtime), workers);
    for (uintptr_t i = 0; i < STUCK_PROBES; i++)
        bench_check(quern_timer_create(quern_pool(runtime), on_timer, (void *)i, &timers[i]),
                    "quern_timer_create");
    quern_handle *stream;
    bench_check(quern_socket_adopt(quern_pool(runtime), socket, &stream), "quern_socket_adopt");
    bench_check(quern_receive_pooled(&receiving, stream, on_received), "quern_receive_pooled");
}

static void run_hold(quern_task *task) {
    (void)task;
    stuck_hold();
}

static void post_quern_hold(unsigned worker) {
    static quern_task tasks[STUCK_MOST_WORKERS];
    bench_check(quern_post(&tasks[worker], quern_pool(runtime), run_hold), "quern_post");
}

static void start_quern_timer(size_t probe, uint64_t delay_ns) {
    bench_check(quern_timer_start(timers[probe], delay_ns, 0), "quern_timer_start");
}

static void run_urgent(quern_task *task) {
    stuck_arrived((size_t)(task - urgent_tasks));
}

static void post_quern_urgent(size_t probe) {
    quern_executor *lane = quern_pool_lane(runtime, QUERN_LANE_HIGH);
    bench_check(quern_post(&urgent_tasks[probe], lane, run_urgent), "quern_post");
}

static void stop_quern(void) {
    bench_check(quern_runtime_destroy(runtime), "quern_runtime_destroy");
}

static void with_quern(const bench_trial *trial, double *values) {
    static const stuck_subject subject = {start_quern, post_quern_hold, start_quern_timer,
                                          post_quern_urgent, stop_quern};
    measure(&subject, trial, values);
}

static void with_asio(const bench_trial *trial, double *values) {
    measure(&stuck_asio, trial, values);
}

#define SIDES .quern = with_quern, .peer = with_asio, .peer_name = "Asio"
#define TARGET .target = 50, .limit = 4

static const bench_variant variants[] = {
    {.name = "main", .setting = "asleep", .parameter = ASLEEP, SIDES, TARGET},
    {.name = "main", .setting = "computing", .parameter = COMPUTING, SIDES, TARGET},
    {.name = "main", .setting = "fsync", .parameter = IN_FSYNC, SIDES, TARGET},
    {.name = "both-cores", .setting = "computing", .parameter = COMPUTING_ON_BOTH_CORES, SIDES},
};

static const bench_case stuck_workers = {
    .name = "stuck-workers",
    .summary = "the delay of new I/O, timers and urgent tasks while every worker is held 200 ms",
    .per_backend = true,
    .rounds = 3,
    .metrics = {{.name = "p99", .unit = "ms"},
                {.name = "io_p99", .unit = "ms"},
                {.name = "timer_p99", .unit = "ms"},
                {.name = "task_p99", .unit = "ms"},
                {.name = "max", .unit = "ms"}},
    .variants = variants,
    .variant_count = BENCH_COUNT(variants),
};
BENCH_REGISTER(stuck_workers)
