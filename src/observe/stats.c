/* The statistics snapshot, and its Prometheus text. */
#include "base/text.h"
#include "op/operations.h"
#include "sched/monitor.h"
#include "sched/parking.h"
#include "sched/queues.h"

#include <inttypes.h>
#include <quern/stats.h>

static void read_lane(struct job_lane *lane, quern_lane_stats *stats) {
    stats->tasks_queued = queues_depth(lane->lane);
    quern_fair_stats jobs;
    spin_lock(&lane->lock);
    quern_fair_get_stats(&lane->queue, &jobs);
    spin_unlock(&lane->lock);
    stats->jobs_queued = jobs.waiting;
    stats->jobs_submitted = jobs.submitted;
    stats->jobs_rejected = jobs.rejected;
    stats->jobs_completed = jobs.completed;
    stats->jobs_cancelled = jobs.cancelled;
    stats->jobs_preempted = jobs.preempted;
    stats->wait = jobs.wait;
    stats->response = jobs.response;
}

int quern_runtime_stats(quern_runtime *runtime, quern_stats *stats) {
    int status = stats ? runtime_check(runtime) : QUERN_EINVAL;
    if (status < 0)
        return status;
    struct scheduler *scheduler = scheduler_of(runtime);
    struct thread_pool_state stand_ins = thread_pool_state(&scheduler->monitor->stand_in_threads);
    struct thread_pool_state blocking = thread_pool_state(blocking_pool_of(scheduler));
    /* Read first, so that it never exceeds the number started. */
    uint64_t completed = scheduler_total(scheduler, COUNTER_OPS_DELIVERED);
    *stats = (quern_stats){
        .tasks_run = scheduler_total(scheduler, COUNTER_TASKS_RUN),
        .steals = scheduler_total(scheduler, COUNTER_STEALS),
        .wake_ups = parking_state(scheduler).wake_ups,
        .ops_started = scheduler_total(scheduler, COUNTER_OPS_STARTED),
        .ops_completed = completed,
        .socket_requests = scheduler_total(scheduler, COUNTER_SOCKET_REQUESTS),
        .file_requests = scheduler_total(scheduler, COUNTER_FILE_REQUESTS),
        .accepts = scheduler_total(scheduler, COUNTER_ACCEPTS),
        .bytes_received = scheduler_total(scheduler, COUNTER_BYTES_RECEIVED),
        .bytes_sent = scheduler_total(scheduler, COUNTER_BYTES_SENT),
        .bytes_read = scheduler_total(scheduler, COUNTER_BYTES_READ),
        .bytes_written = scheduler_total(scheduler, COUNTER_BYTES_WRITTEN),
        .stand_ins_lent = stand_ins.posted,
        .slow_callbacks = scheduler_total(scheduler, COUNTER_SLOW_CALLBACKS),
        .workers = scheduler->worker_count,
        .stand_ins = stand_ins.unfinished,
        .blocking_threads = blocking.threads,
        .blocking_jobs = blocking.unfinished,
    };
    for (int i = 0; i < QUERN_LANE_COUNT; i++)
        read_lane(&scheduler->operations->jobs[i], &stats->lanes[i]);
    return 0;
}

struct metric {
    const char *name;
    bool is_counter;
    size_t offset;
    const char *help;
};

#define COUNTER(type, field, help)                                                                 \
    { #field "_total", true, offsetof(type, field), help }
#define GAUGE(type, field, help)                                                                   \
    { #field, false, offsetof(type, field), help }

static const struct metric runtime_metrics[] = {
    COUNTER(quern_stats, tasks_run, "Tasks that workers have run."),
    COUNTER(quern_stats, steals, "Times that a worker took another's work."),
    COUNTER(quern_stats, wake_ups, "Wake-ups of sleeping workers."),
    COUNTER(quern_stats, ops_started, "Operations started."),
    COUNTER(quern_stats, ops_completed, "Operations completed."),
    COUNTER(quern_stats, socket_requests, "Socket requests given to the backend."),
    COUNTER(quern_stats, file_requests, "Reads and writes of files."),
    COUNTER(quern_stats, accepts, "Connections accepted."),
    COUNTER(quern_stats, bytes_received, "Bytes received from sockets."),
    COUNTER(quern_stats, bytes_sent, "Bytes sent to sockets."),
    COUNTER(quern_stats, bytes_read, "Bytes read from files."),
    COUNTER(quern_stats, bytes_written, "Bytes written to files."),
    COUNTER(quern_stats, stand_ins_lent, "Stand-ins lent for stuck workers."),
    COUNTER(quern_stats, slow_callbacks, "Callbacks that held a worker too long."),
    GAUGE(quern_stats, workers, "Permanent workers."),
    GAUGE(quern_stats, stand_ins, "Stand-ins that are lent."),
    GAUGE(quern_stats, blocking_threads, "Threads of the blocking pool."),
    GAUGE(quern_stats, blocking_jobs, "Tasks queued or running on the blocking pool."),
};

static const struct metric lane_metrics[] = {
    GAUGE(quern_lane_stats, tasks_queued, "Tasks and completions that wait for a worker."),
    GAUGE(quern_lane_stats, jobs_queued, "Jobs that wait for a worker."),
    COUNTER(quern_lane_stats, jobs_submitted, "Jobs accepted."),
    COUNTER(quern_lane_stats, jobs_rejected, "Jobs refused by a full queue."),
    COUNTER(quern_lane_stats, jobs_completed, "Jobs that returned a status."),
    COUNTER(quern_lane_stats, jobs_cancelled, "Jobs cancelled or timed out."),
    COUNTER(quern_lane_stats, jobs_preempted, "Times that a job yielded to another."),
};

struct labels {
    const char *runtime;
    const char *lane;
    const char *quantile;
};

static void begin_family(struct text *text, const char *name, const char *type, const char *help) {
    text_add(text, "# HELP quern_%s %s\n# TYPE quern_%s %s\n", name, help, name, type);
}

static void begin_sample(struct text *text, const char *name, const char *suffix,
                         struct labels labels) {
    const char *names[] = {"runtime", "lane", "quantile"};
    const char *values[] = {labels.runtime, labels.lane, labels.quantile};
    bool any = false;
    text_add(text, "quern_%s%s", name, suffix);
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (values[i]) {
            text_add(text, "%c%s=", any ? ',' : '{', names[i]);
            text_add_label_value(text, values[i]);
            any = true;
        }
    }
    text_add(text, "%s ", any ? "}" : "");
}

static void add_count(struct text *text, const struct metric *metric, const void *stats,
                      struct labels labels) {
    begin_sample(text, metric->name, "", labels);
    text_add(text, "%" PRIu64 "\n", *(const uint64_t *)((const char *)stats + metric->offset));
}

static void add_seconds(struct text *text, uint64_t time_ns) {
    text_add_number(text, (double)time_ns / (double)QUERN_SECOND);
    text_add(text, "\n");
}

static void add_summary(struct text *text, const char *name, const quern_percentiles *times,
                        struct labels labels) {
    const char *quantiles[] = {"0.5", "0.9", "0.99", "0.999", "1"};
    uint64_t values[] = {times->p50_ns, times->p90_ns, times->p99_ns, times->p999_ns,
                         times->max_ns};
    for (size_t i = 0; i < COUNT_OF(quantiles); i++) {
        begin_sample(text, name, "", (struct labels){labels.runtime, labels.lane, quantiles[i]});
        add_seconds(text, values[i]);
    }
    begin_sample(text, name, "_sum", labels);
    add_seconds(text, times->sum_ns);
    begin_sample(text, name, "_count", labels);
    text_add(text, "%" PRIu64 "\n", times->count);
}

size_t quern_stats_prometheus(const quern_stats *stats, const char *name, char *text, size_t size) {
    struct text page = text_in(text, size);
    for (size_t i = 0; i < COUNT_OF(runtime_metrics); i++) {
        const struct metric *metric = &runtime_metrics[i];
        begin_family(&page, metric->name, metric->is_counter ? "counter" : "gauge", metric->help);
        add_count(&page, metric, stats, (struct labels){name, NULL, NULL});
    }
    for (size_t i = 0; i < COUNT_OF(lane_metrics); i++) {
        const struct metric *metric = &lane_metrics[i];
        begin_family(&page, metric->name, metric->is_counter ? "counter" : "gauge", metric->help);
        for (int lane = 0; lane < QUERN_LANE_COUNT; lane++)
            add_count(&page, metric, &stats->lanes[lane],
                      (struct labels){name, lane_names[lane], NULL});
    }
    begin_family(&page, "job_wait_seconds", "summary", "Time that completed jobs spent queued.");
    for (int lane = 0; lane < QUERN_LANE_COUNT; lane++)
        add_summary(&page, "job_wait_seconds", &stats->lanes[lane].wait,
                    (struct labels){name, lane_names[lane], NULL});
    begin_family(&page, "job_response_seconds", "summary", "Time from submission to completion.");
    for (int lane = 0; lane < QUERN_LANE_COUNT; lane++)
        add_summary(&page, "job_response_seconds", &stats->lanes[lane].response,
                    (struct labels){name, lane_names[lane], NULL});
    return page.length;
}
