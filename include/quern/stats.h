/** @file
 *  A snapshot of what a runtime has done, and is doing.
 *
 *  @snippet core.c stats.h */
#ifndef QUERN_STATS_H
#define QUERN_STATS_H

#include <quern/executor.h>

QUERN_BEGIN_DECLS

/** A distribution of times since the runtime was created. Percentiles are at most 7% high. */
typedef struct quern_percentiles {
    uint64_t count;   /**< Of samples. */
    uint64_t sum_ns;  /**< Of all samples. */
    uint64_t p50_ns;  /**< The median. */
    uint64_t p90_ns;  /**< The 90th percentile. */
    uint64_t p99_ns;  /**< The 99th. */
    uint64_t p999_ns; /**< The 99.9th. */
    uint64_t max_ns;  /**< The longest. */
} quern_percentiles;

/** One lane. */
typedef struct quern_lane_stats {
    uint64_t tasks_queued;      /**< Tasks, strands and completions that wait now. */
    uint64_t jobs_queued;       /**< Jobs that wait for a worker now. */
    uint64_t jobs_submitted;    /**< Accepted. */
    uint64_t jobs_rejected;     /**< Because the queue was full. */
    uint64_t jobs_completed;    /**< Returned a status. */
    uint64_t jobs_cancelled;    /**< Or timed out. */
    uint64_t jobs_preempted;    /**< Times that a job yielded and a waiting one went ahead. */
    quern_percentiles wait;     /**< Of completed jobs: the time spent queued, over all slices. */
    quern_percentiles response; /**< Of completed jobs: from submission to the last slice's end. */
    uint64_t reserved[8];       /**< Room to grow. */
} quern_lane_stats;

/** Counts are totals since the runtime was created, unless they say "now". */
typedef struct quern_stats {
    uint64_t tasks_run;                       /**< By workers; a strand's turn counts as one. */
    uint64_t steals;                          /**< Times that a worker took another's work. */
    uint64_t wake_ups;                        /**< Of sleeping workers. */
    uint64_t ops_started;                     /**< Operations of every kind. */
    uint64_t ops_completed;                   /**< Whose callbacks have returned. */
    uint64_t socket_requests;                 /**< Given to the backend. */
    uint64_t file_requests;                   /**< Reads and writes of files. */
    uint64_t accepts;                         /**< Connections accepted. */
    uint64_t bytes_received;                  /**< From sockets. */
    uint64_t bytes_sent;                      /**< To sockets. */
    uint64_t bytes_read;                      /**< From files. */
    uint64_t bytes_written;                   /**< To files. */
    uint64_t stand_ins_lent;                  /**< In all. */
    uint64_t slow_callbacks;                  /**< See quern_config::slow_callback_ns. */
    uint64_t workers;                         /**< Permanent ones. */
    uint64_t stand_ins;                       /**< Lent now. */
    uint64_t blocking_threads;                /**< Alive now. */
    uint64_t blocking_jobs;                   /**< Queued or running on them now. */
    quern_lane_stats lanes[QUERN_LANE_COUNT]; /**< By ::quern_lane. */
    uint64_t reserved[16];                    /**< Room to grow. */
} quern_stats;

/** Takes a snapshot. Work goes on meanwhile, so its fields are from slightly different moments. It
 *  takes time in proportion to the tasks that are queued. Any thread.
 *  @return 0; `QUERN_EINVAL`; `QUERN_EFORKED`. */
QUERN_API int quern_runtime_stats(quern_runtime *runtime, quern_stats *stats);

/** Writes @p stats in Prometheus's text format, in the manner of `snprintf`. If @p name is not
 *  NULL, each sample has it as the label `runtime`. Any thread.
 *  @return the length of the whole text. */
QUERN_API size_t quern_stats_prometheus(const quern_stats *stats, const char *name, char *text,
                                        size_t size);

QUERN_END_DECLS

#endif
