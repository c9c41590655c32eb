/** @file
 *  Fork-join: two functions, or the items of a loop, computed in parallel.
 *
 *  @snippet scheduling.c parallel.h
 *
 *  There is no grain size to choose. Work is divided only as idle workers come for it, so all of it
 *  may run on one thread: no part may wait for another part. Each function here may be called
 *  inside any other, to any depth.
 *
 *  Other threads take their share on the lane that @p executor is, or runs on; for a port, a bridge
 *  or the blocking pool, on the normal lane. They do not hold a strand.
 *
 *  A function that you pass must return: an await inside a join fails with `QUERN_EDEADLK`, and no
 *  C++ exception or `longjmp` may leave it. */
#ifndef QUERN_PARALLEL_H
#define QUERN_PARALLEL_H

#include <quern/op.h>

QUERN_BEGIN_DECLS

/** One side of quern_parallel_join(). */
typedef void quern_fork_fn(void *context);

/** Calls @p first on this thread, and @p second on this thread afterwards or on another meanwhile.
 *  Returns when both have, with their writes visible. Neither may be NULL.
 *
 *  While it waits for @p second, the thread runs only work that @p second has forked; so it may
 *  hold a lock that neither function takes. It cannot fail: if memory has run out, if @p executor
 *  is NULL, or in the child of a fork, it makes the two calls in turn. Any thread. */
QUERN_API void quern_parallel_join(quern_executor *executor, quern_fork_fn *first,
                                   void *first_context, quern_fork_fn *second,
                                   void *second_context);

/** Does the items from @p begin up to, but not including, @p end; there is at least one. It
 *  returns 0, or a negative status, which stops the loop. Calls are sized to take about 10 µs. */
typedef int quern_range_fn(size_t begin, size_t end, void *context);

/** Starts a loop over the items from 0 up to @p count. Each is given to @p body once, unless the
 *  loop is stopped. It runs in slices, between which workers do their other work.
 *
 *  A cancel takes effect between calls of @p body, and @p done runs on @p executor after the last
 *  has returned.
 *  @completion `op->bytes` is how many items were done. `op->status` is 0 if all were; otherwise
 *  the first failure of @p body, `QUERN_ECANCELED`, `QUERN_ETIMEDOUT` or `QUERN_ENOMEM`. */
QUERN_API int quern_parallel_for(quern_op *op, quern_executor *executor, size_t count,
                                 quern_range_fn *body, void *context, quern_op_fn *done);

/** Runs such a loop now, with this thread taking part as in quern_parallel_join(). Any thread.
 *  @return 0; the first failure of @p body; `QUERN_EINVAL` for a NULL argument; `QUERN_EFORKED`. */
QUERN_API int quern_parallel_for_sync(quern_executor *executor, size_t count, quern_range_fn *body,
                                      void *context);

/** How a range of items is reduced to one value. */
typedef struct quern_reducer {
    /** The size of a value, which is aligned as by `malloc`. */
    size_t size;
    /** Makes @p value that of no items. If NULL, that value is all zero bytes. */
    void (*init)(void *value, void *context);
    /** Adds a range to @p value, which holds the items just before it. As ::quern_range_fn. */
    int (*fold)(void *value, size_t begin, size_t end, void *context);
    /** Adds @p right to @p left, whose items come before. It must be associative, but need not be
     *  commutative. @p right is never used again, so release what it owns. */
    void (*combine)(void *left, void *right, void *context);
} quern_reducer;

/** Like quern_parallel_for(), and adds the items, in order, to the value that you have put in
 *  @p result. @p reducer is copied; it is misuse if it lacks a size, `fold` or `combine`.
 *
 *  Every other value is combined into @p result even if the loop is stopped, so @p result is the
 *  only value that you must release. The grouping varies between runs, and with it the rounding of
 *  a floating-point sum.
 *  @completion The value is in @p result. The rest is as for quern_parallel_for(). */
QUERN_API int quern_parallel_reduce(quern_op *op, quern_executor *executor, size_t count,
                                    const quern_reducer *reducer, void *context, void *result,
                                    quern_op_fn *done);

/** Runs such a reduction now, as quern_parallel_for_sync() runs a loop. */
QUERN_API int quern_parallel_reduce_sync(quern_executor *executor, size_t count,
                                         const quern_reducer *reducer, void *context, void *result);

QUERN_END_DECLS

#endif
