/** @file
 *  Jobs: work that the pool orders by size and weight, and runs in slices.
 *
 *  @snippet scheduling.c job.h
 *
 *  A job is an operation, and follows the rules of op.h: give `job->op` a deadline, a ticket or an
 *  executor before submitting it.
 *
 *  No C++ exception or `longjmp` may leave a job or any other callback. Catch it inside, and return
 *  a status. */
#ifndef QUERN_JOB_H
#define QUERN_JOB_H

#include <quern/fair.h>
#include <quern/op.h>

QUERN_BEGIN_DECLS

/** A job. The caller owns it, and zeroes it before its first use. */
typedef struct quern_job {
    quern_op op;            /**< Its completion. */
    quern_fair_entry entry; /**< Its place in its lane's queue; see quern_candidate. */
    uint64_t internal[11];  /**< Private. */
} quern_job;

/** What a slice returns when the job is not over. */
enum quern_job_step {
    QUERN_JOB_MORE = 1, /**< There is more to do. */
    QUERN_JOB_WAIT = 2  /**< There is more to do after quern_job_resume(). */
};

/** Runs one slice, until quern_job_should_yield(). It returns a ::quern_job_step, or else the job's
 *  status: 0, or any negative value. Slices never overlap, but may run on different threads. */
typedef int quern_job_fn(quern_job *job);

/** Starts a job on a lane of the pool. @p spec may be NULL, and is copied. A cancel takes effect
 *  between slices; for a job that waits, when it is resumed.
 *  @completion `job->op.status` is what the last slice returned; `QUERN_ENOBUFS` if the lane's
 *  queue is full; or `QUERN_EINVAL` if @p lane is another kind of executor, or a slice returned a
 *  positive value that is no ::quern_job_step. */
QUERN_API int quern_job_submit(quern_job *job, quern_executor *lane, const quern_job_spec *spec,
                               quern_job_fn *run, quern_op_fn *done);

/** Whether the running slice should return: its time is up, something more urgent has come, or the
 *  job was cancelled. It takes a few nanoseconds. Only from the job's own slice. */
QUERN_API bool quern_job_should_yield(quern_job *job);

/** Gives a new estimate of what the job has left. Only from the job's own slice. */
QUERN_API void quern_job_set_remaining(quern_job *job, uint64_t remaining_ns);

/** Lets a job go on after ::QUERN_JOB_WAIT, typically from the callback of the operation that it
 *  waits for. Call it once for each wait; the slice need not have returned yet. Any thread.
 *  @return 0; `QUERN_EINVAL` if the job is neither waiting nor running; `QUERN_EFORKED`. */
QUERN_API int quern_job_resume(quern_job *job);

QUERN_END_DECLS

#endif
