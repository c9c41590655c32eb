/** @file
 *  The fair queue, which orders jobs by size and weight. The pool has one for each lane (see
 *  job.h); this is the same queue by itself, on the caller's clock.
 *
 *      priority = weight / remaining + aging * wait
 *
 *  @snippet scheduling.c fair.h
 *
 *  A queue needs no runtime and has no lock: one thread at a time may use it. Every time is in
 *  nanoseconds, and a time earlier than the latest given counts as the latest. */
#ifndef QUERN_FAIR_H
#define QUERN_FAIR_H

#include <quern/stats.h>

QUERN_BEGIN_DECLS

/** What a queue orders by. */
typedef enum quern_fair_mode {
    QUERN_FAIR_SMITH, /**< Weight over remaining time, with aging. The default. */
    QUERN_FAIR_SRPT,  /**< Shortest remaining time, with aging. Given weights are ignored. */
    QUERN_FAIR_FIFO   /**< Arrival. A job that yields keeps its place. */
} quern_fair_mode;

/** Where a weight or an estimate came from. */
typedef enum quern_origin {
    QUERN_ORIGIN_DEFAULT, /**< The queue's config. */
    QUERN_ORIGIN_GIVEN,   /**< The caller. */
    QUERN_ORIGIN_LEARNED, /**< Earlier jobs of the same class. */
    QUERN_ORIGIN_OVERRUN  /**< The job has overrun, so the time that it has used stands in. */
} quern_origin;

/** Jobs of a similar size, whose estimate is learned from those that have finished. Zero it, and
 *  keep it while any of them is unfinished. Queues on any threads may share it. */
typedef struct quern_job_class {
    size_t internal[2]; /**< Private. */
} quern_job_class;

/** What the caller knows of a job. Zero means nothing. */
typedef struct quern_job_spec {
    /** For evidence and traces. It must stay valid until the job has finished. */
    const char *name;
    /** Learns from this job, and gives the estimate unless one is given. */
    quern_job_class *job_class;
    /** How long it will run, if #has_estimate. */
    uint64_t estimate_ns;
    /** How much it matters, if #has_weight. It is clamped to the queue's range, so 0 becomes the
     *  least weight. NaN counts as not given. */
    double weight;
    bool has_estimate;    /**< #estimate_ns is given. */
    bool has_weight;      /**< #weight is given. */
    uint64_t reserved[2]; /**< Room to grow. Leave it zero. */
} quern_job_spec;

/** A job's place in a queue. The caller owns it and zeroes it before its first use. */
typedef struct quern_fair_entry {
    uint64_t internal[13]; /**< Private. */
} quern_fair_entry;

/** Why a job was chosen. */
typedef enum quern_reason {
    QUERN_REASON_SHORTEST,    /**< No candidate had less left. */
    QUERN_REASON_WEIGHT,      /**< A shorter one had less weight for its time. */
    QUERN_REASON_AGING,       /**< One with more weight for its time had not waited as long. */
    QUERN_REASON_FIFO,        /**< It came first: by the mode, or among equals. */
    QUERN_REASON_CONTINUATION /**< It had just yielded, and was still the best. */
} quern_reason;

/** How a tie for the highest priority was broken. */
typedef enum quern_tie {
    QUERN_TIE_NONE,    /**< There was none. */
    QUERN_TIE_EARLIER, /**< It had been enqueued at an earlier time. */
    QUERN_TIE_ORDER    /**< It had been enqueued first, at the same time. */
} quern_tie;

/** One waiting job, at the moment of a decision. */
typedef struct quern_candidate {
    const quern_fair_entry *entry; /**< The job. */
    uint64_t id;                   /**< Counts the queue's submissions from 1. */
    const char *name;              /**< Or NULL. */
    double weight;                 /**< As it counts: clamped; in SRPT mode, the default. */
    uint64_t remaining_ns;         /**< As it counts: at least the least remaining time. */
    uint64_t wait_ns;              /**< Since it was last enqueued. */
    double priority;               /**< With times in milliseconds. In FIFO mode, the wait. */
    double loss;                   /**< `1 / max(priority, least weight)`. */
    quern_origin weight_source;    /**< Of #weight. */
    quern_origin estimate_source;  /**< Of #remaining_ns. */
    uint64_t reserved[2];          /**< Room to grow. */
} quern_candidate;

/** A fair queue. */
typedef struct quern_fair_queue quern_fair_queue;

/** The evidence for one choice. It is valid only during the callback that is given it. */
typedef struct quern_decision {
    const quern_fair_queue *queue; /**< That made it. */
    const char *queue_name;        /**< For the pool, the lane's name; otherwise NULL. */
    uint64_t time_ns;              /**< When. */
    quern_reason reason;           /**< Why. */
    quern_tie tie;                 /**< How a tie was broken. */
    size_t candidate_count;        /**< How many jobs were waiting. The first was chosen. */
} quern_decision;

/** Is called with each decision. It must not use the queue. On the pool, it must not submit, resume
 *  or cancel jobs, or take statistics. */
typedef void quern_decision_fn(const quern_decision *decision, void *context);

/** How to set up a queue. Zero means the default, in every field. */
typedef struct quern_fair_config {
    /** What to order by. */
    quern_fair_mode mode;
    /** The most unfinished jobs; 2^20 by default. */
    uint32_t capacity;
    /** The head start of the heaviest, shortest job, which sets the aging: nothing enqueued more
     *  than this after a job overtakes it. The default is 100 ms times #most_weight.
     *  ::QUERN_FOREVER turns aging off. */
    uint64_t head_start_ns;
    /** Less remaining time counts as this much; 10 microseconds by default. */
    uint64_t least_remaining_ns;
    /** For a job with no other estimate. The default is #least_remaining_ns, so that a job is taken
     *  to be short until it shows otherwise. */
    uint64_t default_estimate_ns;
    double least_weight;   /**< 0.01 by default. */
    double most_weight;    /**< 100 by default. */
    double default_weight; /**< 1 by default. */
    /** Turns evidence on, which makes each decision take time in proportion to the queue. */
    quern_decision_fn *on_decision;
    /** Passed to #on_decision. */
    void *context;
    /** Given estimates are exact, so a job with nothing remaining finishes at once, without a turn:
     *  see ::QUERN_FAIR_FINISHED. By default they are guesses, and such a job may still have work
     *  to do. Not for the pool, whose jobs must run. */
    bool exact_estimates;
    /** Room to grow. Leave it zero. */
    uint64_t reserved[4];
} quern_fair_config;

/** With quern_fair_config::exact_estimates, what a call returns if the job has nothing remaining.
 *  It has been finished, and its entry is free. */
#define QUERN_FAIR_FINISHED 1

/** What a queue has done since it was created, by the times that it was given. */
typedef struct quern_fair_stats {
    uint64_t submitted;         /**< Accepted. */
    uint64_t rejected;          /**< Because the queue was full. */
    uint64_t completed;         /**< Finished. */
    uint64_t cancelled;         /**< Removed by quern_fair_cancel(). */
    uint64_t preempted;         /**< Times that a job yielded and another went ahead. */
    uint64_t waiting;           /**< Now. */
    uint64_t unfinished;        /**< Now: waiting, running or suspended. */
    uint64_t service_ns;        /**< How long the completed jobs ran, in all. */
    quern_percentiles wait;     /**< Of completed jobs: the time spent waiting, over all turns. */
    quern_percentiles response; /**< Of completed jobs: from submission to the finish. */
    uint64_t reserved[8];       /**< Room to grow. */
} quern_fair_stats;

/** Creates an empty queue. @p config may be NULL, and is copied.
 *  @return 0; `QUERN_EINVAL` for a weight that is negative, not finite or out of order, an unknown
 *  mode, or a head start above 2^62; `QUERN_ENOMEM`. */
QUERN_API int quern_fair_create(const quern_fair_config *config, quern_fair_queue **queue);

/** Frees @p queue, forgetting its entries. NULL is ignored. */
QUERN_API void quern_fair_destroy(quern_fair_queue *queue);

/** Adds a job, in O(log n). @p spec may be NULL. @p entry must stay valid until it is finished or
 *  cancelled.
 *  @return 0; ::QUERN_FAIR_FINISHED; `QUERN_ENOBUFS` if the queue is full; `QUERN_EINFLIGHT` if
 *  @p entry is in use; `QUERN_EINVAL`; `QUERN_ENOMEM`. */
QUERN_API int quern_fair_submit(quern_fair_queue *queue, quern_fair_entry *entry,
                                const quern_job_spec *spec, uint64_t now_ns);

/** Takes the waiting job of the highest priority, in O(log n), or returns NULL if none waits. It is
 *  running from @p now_ns. Any number may be running. */
QUERN_API quern_fair_entry *quern_fair_pick(quern_fair_queue *queue, uint64_t now_ns);

/** Whether a waiting job would be chosen if @p running yielded now. */
QUERN_API bool quern_fair_should_yield(quern_fair_queue *queue, const quern_fair_entry *running,
                                       uint64_t now_ns);

/** Enqueues a running or suspended job again, with a new age.
 *  @return 0; ::QUERN_FAIR_FINISHED; `QUERN_EINVAL` if it is neither. */
QUERN_API int quern_fair_requeue(quern_fair_queue *queue, quern_fair_entry *entry, uint64_t now_ns);

/** Stops a running job's clock, until it is requeued.
 *  @return 0, or `QUERN_EINVAL` if it is not running. */
QUERN_API int quern_fair_suspend(quern_fair_queue *queue, quern_fair_entry *entry, uint64_t now_ns);

/** Gives a new estimate of what a running job has left after @p now_ns.
 *  @return 0; ::QUERN_FAIR_FINISHED; `QUERN_EINVAL` if it is not running. */
QUERN_API int quern_fair_set_remaining(quern_fair_queue *queue, quern_fair_entry *entry,
                                       uint64_t remaining_ns, uint64_t now_ns);

/** Ends a running job. Its class learns how long it ran.
 *  @return 0, or `QUERN_EINVAL` if it is not running. */
QUERN_API int quern_fair_finish(quern_fair_queue *queue, quern_fair_entry *entry, uint64_t now_ns);

/** Removes a job, whatever its state, in O(log n).
 *  @return 0, or `QUERN_EINVAL` if it is not in @p queue. */
QUERN_API int quern_fair_cancel(quern_fair_queue *queue, quern_fair_entry *entry);

/** How many jobs wait, not counting those that are running or suspended. */
QUERN_API size_t quern_fair_waiting(const quern_fair_queue *queue);

/** Fills in @p stats. */
QUERN_API void quern_fair_get_stats(const quern_fair_queue *queue, quern_fair_stats *stats);

/** Simulates one server on which every job takes exactly its estimate, so that one with nothing
 *  left takes no time. It moves `*now_ns` on until a job finishes, and returns that job; or to
 *  @p until_ns, where the job being served yields, and returns NULL. */
QUERN_API quern_fair_entry *quern_fair_advance(quern_fair_queue *queue, uint64_t *now_ns,
                                               uint64_t until_ns);

/** The candidate at @p index. The first is the one chosen; the rest are in no order.
 *  @return 0, or `QUERN_EINVAL` past the last. */
QUERN_API int quern_decision_candidate(const quern_decision *decision, size_t index,
                                       quern_candidate *candidate);

/** Writes @p decision as one line of JSON, newline included, in the manner of `snprintf`.
 *  @return the length of the whole line. */
QUERN_API size_t quern_decision_json(const quern_decision *decision, char *text, size_t size);

QUERN_END_DECLS

#endif
