/* The log: group commit, and rewriting it when it has grown.
 *
 * Changes gather in a batch while a fiber writes and syncs the one before. Batches are numbered.
 * A reply that depends on the store waits until the batch with the latest change is durable. */
#ifndef KV_LOG_H
#define KV_LOG_H

#include "options.h"
#include "store.h"

struct log;

/* On a fiber of the store's strand. Locks the directory, fills `store` from the log, and logs its
 * changes from then on. If that ever fails, it reports why and cancels `serving`.
 * Returns a status, which it has reported unless that is QUERN_ECANCELED. */
int log_open(const struct options *options, struct store *store, quern_scope *serving,
             struct log **opened);

/* Commits what is left, and frees `log`, which may be NULL. Call it in a shielded scope.
 * Returns its failure, or 0. */
int log_close(struct log *log);

/* The batch that has the latest change. */
uint64_t log_latest_batch(const struct log *log);

/* 0 if `batch` is durable, QUERN_EAGAIN if it is not yet, or the error for which it never will be.
 */
int log_batch_status(const struct log *log, uint64_t batch);

/* Starts waiting until the status of `batch` is no longer QUERN_EAGAIN, as it must be now. */
int log_wait(quern_op *op, struct log *log, uint64_t batch, quern_op_fn *done);

#endif
