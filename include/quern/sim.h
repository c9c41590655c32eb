/** @file
 *  Deterministic simulation: runtimes on one thread, with a virtual clock, network and disks.
 *
 *  @snippet integration.c sim.h
 *
 *  While a thread is in a simulation, each runtime that it creates is simulated. No thread starts.
 *  Callbacks run only inside quern_sim_run() and the calls that would block: quern_sim_wait(),
 *  quern_main(), awaits, quern_runtime_wait(), quern_wait_group_wait(), quern_port_wait() and
 *  shutdown. The seed decides every order and every fault, so the same program and config give the
 *  same run.
 *
 *  A wait without a timeout that can never end returns `QUERN_EDEADLK`, and such a shutdown
 *  `QUERN_ETIMEDOUT`. Only the simulation's thread may use it and its runtimes, and that thread
 *  must leave real runtimes alone meanwhile. If the simulation's own memory runs out, it aborts. */
#ifndef QUERN_SIM_H
#define QUERN_SIM_H

#include <quern/fiber.h>

QUERN_BEGIN_DECLS

/** A simulation. */
typedef struct quern_sim quern_sim;

/** Hosts are numbered from 1 to this. Host N has a disk, a loopback, and the addresses `10.0.0.N`
 *  and `fd00::N` (N in hexadecimal). */
#define QUERN_SIM_HOSTS 254

/** What goes wrong. Each `double` is a chance from 0 to 1. Zeroed, nothing does. */
typedef struct quern_sim_faults {
    uint64_t latency_ns;      /**< The most that a packet takes; 100 microseconds by default. */
    uint64_t disk_latency_ns; /**< The same for a disk request or blocking task. */
    uint64_t disk_bytes;      /**< What the files of one host may hold; 1 GiB by default. */
    double stalls;            /**< A worker loses up to 5 ms before a step. */
    /** Other threads run while one is in a system call. Leave it 0 if callbacks block. */
    double overlaps;
    double short_transfers; /**< A send, receive, read or write moves only a part. */
    double resets;          /**< A send resets its connection. */
    double refusals;        /**< A connection is refused. */
    double lost_datagrams;  /**< A datagram never arrives. */
    double late_datagrams;  /**< A datagram takes up to ten times as long, and is overtaken. */
    double disk_errors;     /**< A read, write or sync fails with `QUERN_EIO`. */
    double lookup_failures; /**< A lookup fails with `QUERN_ELOOKUP`. */
    uint64_t reserved[7];   /**< Room to grow. Leave it zero. */
} quern_sim_faults;

/** How to set up a simulation. Zero means the default. */
typedef struct quern_sim_config {
    uint64_t seed;           /**< Decides everything. */
    quern_sim_faults faults; /**< Until quern_sim_set_faults(). */
    /** Waits without a timeout count as hung once this much virtual time has passed since the
     *  start, the last quern_sim_run() or the last hang; an hour by default. */
    uint64_t time_limit_ns;
    /** Is given each line of the trace, without a newline. It must not call Quern. */
    void (*on_trace)(const char *line, void *context);
    void *context;        /**< Passed to #on_trace. */
    uint64_t reserved[8]; /**< Room to grow. Leave it zero. */
} quern_sim_config;

/** Creates a simulation, and puts the calling thread in it. @p config may be NULL, and is copied.
 *  @return 0; `QUERN_EINVAL`; `QUERN_ENOMEM`; `QUERN_EBUSY` if the thread is in a simulation
 *  already, or in a callback. */
QUERN_API int quern_sim_create(const quern_sim_config *config, quern_sim **sim);

/** Frees @p sim, and takes the thread out of it. Runtimes that are left, as after a hang, are freed
 *  without running their callbacks. A directory listing that has been stored, even by an operation
 *  that has not completed, is still yours to free. NULL is ignored.
 *  @return 0; `QUERN_EINVAL` on another thread; `QUERN_EDEADLK` in a callback. */
QUERN_API int quern_sim_destroy(quern_sim *sim);

/** Runs for @p duration_ns of virtual time; with `QUERN_FOREVER`, until nothing is left to happen.
 *  @return 0; `QUERN_EINVAL`; `QUERN_ETIMEDOUT` if that reaches quern_sim_config::time_limit_ns. */
QUERN_API int quern_sim_run(quern_sim *sim, uint64_t duration_ns);

/** Replaces the faults. NULL means none.
 *  @return 0, or `QUERN_EINVAL` for a chance outside 0 to 1, or a latency above an hour. */
QUERN_API int quern_sim_set_faults(quern_sim *sim, const quern_sim_faults *faults);

/** Puts the runtimes that are created from now on on @p host. At first that is host 1.
 *  @return 0, or `QUERN_EINVAL`. */
QUERN_API int quern_sim_use_host(quern_sim *sim, unsigned host);

/** Cuts the link between two hosts, or mends it. Meanwhile datagrams are lost, and TCP tries again;
 *  after a minute of that, the sender's connection fails with `QUERN_ETIMEDOUT`.
 *  @return 0, or `QUERN_EINVAL`. */
QUERN_API int quern_sim_partition(quern_sim *sim, unsigned host, unsigned other_host, bool cut);

/** Cuts the power of @p host. What was not synced is kept, lost or torn. Its peers hear nothing
 *  until they send. Its runtimes are stopped as by quern_runtime_stop(), and no longer reach the
 *  disk or the network: destroy them, and create new ones to restart the host. Waits on their
 *  signal watches fail with `QUERN_EIO`, so a main fiber is cancelled.
 *  @return 0, or `QUERN_EINVAL`. */
QUERN_API int quern_sim_power_loss(quern_sim *sim, unsigned host);

/** Starts a program on @p host as quern_main() would, and returns at once. A host has one such
 *  program at a time: end it with quern_sim_wait(). @p config may be NULL.
 *  @return 0; `QUERN_EBUSY`; `QUERN_EINVAL`; or an error of quern_runtime_create(). */
QUERN_API int quern_sim_start(quern_sim *sim, unsigned host, const quern_config *config,
                              quern_fiber_fn *run, void *argument);

/** Runs until the main fiber of the program on @p host has returned, and then shuts its runtime
 *  down. @p result, unless it is NULL, gets what quern_main() would return.
 *  @return 0; `QUERN_ETIMEDOUT` if it still runs after @p timeout_ns; `QUERN_EDEADLK` if it hangs,
 *  and in a callback or fiber; `QUERN_ESRCH` if there is no such program; `QUERN_EINVAL`. */
QUERN_API int quern_sim_wait(quern_sim *sim, unsigned host, uint64_t timeout_ns, int *result);

/** Delivers a signal to each ::quern_signal on @p host that watches it. The real process gets none.
 *  @return 0; `QUERN_ESRCH` if none watches it, and then nothing happens; `QUERN_EINVAL`. */
QUERN_API int quern_sim_signal(quern_sim *sim, unsigned host, int number);

/** Makes lookups of @p name, on every host, find the numeric @p address after those that it has
 *  already. An address's own name is the first that it was given. Both strings are copied. At first
 *  there is only `localhost`.
 *  @return 0, or `QUERN_EINVAL`. */
QUERN_API int quern_sim_add_name(quern_sim *sim, const char *name, const char *address);

/** Removes @p name, with all its addresses.
 *  @return 0; `QUERN_ENONAME`; `QUERN_EINVAL`. */
QUERN_API int quern_sim_remove_name(quern_sim *sim, const char *name);

/** A number below @p bound, or 0 if that is 0, from the seed: for the program's own choices. */
QUERN_API uint64_t quern_sim_random(quern_sim *sim, uint64_t bound);

/** A hash of the trace so far. Runs that differ in any step, time or transfer size differ in it. */
QUERN_API uint64_t quern_sim_hash(const quern_sim *sim);

/** How many steps have run: rounds of workers, blocking tasks, arrivals of packets and so on. */
QUERN_API uint64_t quern_sim_steps(const quern_sim *sim);

QUERN_END_DECLS

#endif
