/* How tests steer and observe the model of Solaris. Any thread.
 *
 * Faults are on from the start. QUERN_TEST_SEED seeds them, and QUERN_MODEL_FAULT_PERIOD is the
 * mean number of calls from one fault of a kind to the next: 32 by default, and 0 for no faults. */
#ifndef SOLARIS_MODEL_H
#define SOLARIS_MODEL_H

#include <stdbool.h>
#include <stddef.h>

enum model_fault {
    FAULT_SUBMIT_EAGAIN,    /* aioread or aiowrite refuses. */
    FAULT_READ_EAGAIN,      /* A non-blocking read finds nothing, although there is data. */
    FAULT_TRANSFER_EINTR,   /* A request ends with EINTR, having moved nothing. */
    FAULT_AIOWAIT_EINTR,    /* aiowait is interrupted. */
    FAULT_ASSOCIATE_EAGAIN, /* port_associate finds the port full. */
    FAULT_SPURIOUS_READY,   /* An association fires for no reason. */
    FAULT_SEND_EAGAIN,      /* port_send finds the port full. */
    FAULT_GETN_EINTR,       /* port_getn is interrupted. */
    FAULT_GETN_ETIME,       /* port_getn's time runs out just as events come. */
    FAULT_COUNT
};

/* Makes one call in `period` meet the fault, on average; 0 is never. */
void model_set_fault(enum model_fault fault, unsigned period);
void model_set_all_faults(unsigned period);
/* Exempts the calling thread's calls from faults. */
void model_spare_this_thread(bool spare);
size_t model_faults_injected(enum model_fault fault);

/* The most associations and user events in one port; 0 restores the default, 65536. */
void model_set_port_limit(size_t wanted);
/* How many descriptors are associated, in all ports. */
size_t model_associations(void);
/* How many threads are asleep in port_getn. */
size_t model_port_sleepers(void);

/* While stalled, a worker waits before it transfers, as if for a slow disk. */
void model_stall(bool stalled);

struct model_census {
    size_t workers;
    size_t busy_workers;
    size_t outstanding;   /* Requests that have been submitted, and not yet reaped or cancelled. */
    size_t finished;      /* Those of them that aiowait could return. */
    size_t waiters;       /* Threads asleep in aiowait. */
    size_t reads, writes; /* Accepted so far. */
    size_t aiowait_calls;
};

struct model_census model_census(void);

#endif
