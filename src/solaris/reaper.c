/* The reaper.
 *
 * libc has one completion queue for the whole process, so one thread calls aiowait for every
 * runtime. A transfer takes a slot, and enters libc, under the lock that the thread needs in order
 * to end it. So a slot that is taken always stands for a request that aiowait will return, and
 * while none is, the thread sleeps on its condition: aiowait would fail at once, and cannot be
 * woken.
 *
 * libc queues requests behind each other on its workers, and adds workers that never exit. The
 * shares bound those, and keep files and sockets from using up each other's turns.
 *
 * aiocancel is never called: it can lose data that has been read, and returns while the buffer is
 * still in use. A request that has entered libc runs to its end. */
#include "solaris/reaper.h"

#include "base/status.h"
#include "base/system.h"
#include "base/thread.h"
#include "posix/calls.h"

#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <sys/asynch.h>
#include <sys/time.h>
#include <unistd.h>

enum {
    SLOT_COUNT = REAPER_SOCKET_SHARE + REAPER_FILE_SHARE,
    /* aiowait can sleep on after a rival has taken the last request. */
    LONGEST_WAIT_MICROSECONDS = 250000,
    BACK_OFF_NS = 1000000
};

_Static_assert(SLOT_COUNT <= 64, "the slots are the bits of a word");
_Static_assert(REQUEST_MOST_BYTES <= INT_MAX, "libc takes a length as an int");

struct share {
    unsigned room;
    struct link waiting;
};

static struct reaper {
    /* Guarded by `membership`, which is taken first. */
    pthread_mutex_t membership;
    size_t members;
    uv_thread_t thread;

    /* Guarded by the lock. */
    pthread_mutex_t lock;
    pthread_cond_t roused;
    bool stop;
    struct share sockets, files;
    uint64_t taken;
    struct transfer *transfers[SLOT_COUNT];
    aio_result_t results[SLOT_COUNT]; /* libc's, while the slot is taken. */

    atomic_bool has_rival;
} reaper;

static int fork_error;

/* Also runs in the child of a fork, which has neither the thread nor libc's requests. */
static void reset(void) {
    memset(&reaper, 0, sizeof reaper);
    pthread_mutex_init(&reaper.membership, NULL);
    pthread_mutex_init(&reaper.lock, NULL);
    pthread_cond_init(&reaper.roused, NULL);
    reaper.sockets.room = REAPER_SOCKET_SHARE;
    reaper.files.room = REAPER_FILE_SHARE;
    list_init(&reaper.sockets.waiting);
    list_init(&reaper.files.waiting);
}

static void set_up(void) {
    reset();
    fork_error = pthread_atfork(NULL, NULL, reset);
}

static struct share *share_of(const struct transfer *transfer) {
    return transfer->request.name.endpoint->kind == ENDPOINT_FILE ? &reaper.files : &reaper.sockets;
}

/* With the lock held, which keeps the runtime from leaving before it has been woken. */
static void deliver(struct transfer *transfer) {
    struct mailbox *mailbox = transfer->mailbox;
    spin_lock(&mailbox->lock);
    bool first = list_is_empty(&mailbox->ended);
    list_append(&mailbox->ended, &transfer->link);
    spin_unlock(&mailbox->lock);
    if (first)
        mailbox->backend->type->wake(mailbox->backend);
}

static void stop_waiting(struct transfer *transfer) {
    link_remove(&transfer->link);
    transfer->waiting = false;
}

static bool enter_libc(const struct request *request, aio_result_t *result) {
    bool input = request->name.verb == VERB_RECEIVE || request->name.verb == VERB_READ;
    result->aio_return = AIO_INPROGRESS;
    return (input ? aioread : aiowrite)(posix_descriptor(request), request->slices->data,
                                        (int)request->size, (off_t)request->offset, SEEK_SET,
                                        result) == 0;
}

/* With the lock held. Whatever libc's reason for a refusal, the plain call that follows either
 * works or gives the true error. */
static void admit(struct share *share) {
    while (share->room != 0 && !list_is_empty(&share->waiting)) {
        struct transfer *transfer = QUERN_CONTAINER_OF(share->waiting.next, struct transfer, link);
        unsigned slot = lowest_bit(~reaper.taken);
        stop_waiting(transfer);
        if (!reaper_has_rival() && enter_libc(&transfer->request, &reaper.results[slot])) {
            reaper.transfers[slot] = transfer;
            reaper.taken |= UINT64_C(1) << slot;
            share->room--;
        } else {
            transfer->request.outcome.status = STATUS_UNSUPPORTED;
            deliver(transfer);
        }
    }
}

static void enqueue(struct transfer *transfer) {
    list_append(&share_of(transfer)->waiting, &transfer->link);
    transfer->waiting = true;
}

/* With the lock held, once libc has given up the slot's request. */
static void end(unsigned slot) {
    struct transfer *transfer = reaper.transfers[slot];
    struct share *share = share_of(transfer);
    const aio_result_t *result = &reaper.results[slot];
    reaper.taken &= ~(UINT64_C(1) << slot);
    share->room++;
    if (result->aio_return < 0 && result->aio_errno == EINTR) {
        enqueue(transfer);
    } else {
        posix_set_outcome(&transfer->request,
                          result->aio_return < 0 ? -result->aio_errno : result->aio_return);
        deliver(transfer);
    }
    admit(share);
}

/* A result that is not in the table belongs to a rival, and there is no way to hand it back. */
static void take_result(const aio_result_t *result) {
    uintptr_t slot = ((uintptr_t)result - (uintptr_t)reaper.results) / sizeof *result;
    if (slot < SLOT_COUNT && (reaper.taken >> slot & 1))
        end((unsigned)slot);
    else
        STORE_RELAXED(&reaper.has_rival, true);
}

/* libc has said that it holds none of the requests in `slots`, so a rival's aiowait has taken them,
 * or a close. Their results are still true. */
static void recover(uint64_t slots) {
    for (; slots != 0; slots &= slots - 1) {
        if (reaper.results[lowest_bit(slots)].aio_return != AIO_INPROGRESS) {
            STORE_RELAXED(&reaper.has_rival, true);
            end(lowest_bit(slots));
        }
    }
}

/* With the lock held, which it releases meanwhile. */
static void reap_one(void) {
    uint64_t expected = reaper.taken;
    pthread_mutex_unlock(&reaper.lock);
    aio_result_t *result = aiowait(&(struct timeval){0, LONGEST_WAIT_MICROSECONDS});
    bool failed = result == (aio_result_t *)-1, emptied = failed && errno == EINVAL;
    if (failed && errno != EINTR)
        system_sleep(BACK_OFF_NS);
    pthread_mutex_lock(&reaper.lock);
    if (emptied)
        recover(expected);
    else if (result && !failed)
        take_result(result);
}

static void run_thread(void *argument) {
    (void)argument;
    pthread_mutex_lock(&reaper.lock);
    while (!reaper.stop) {
        if (reaper.taken != 0)
            reap_one();
        else
            pthread_cond_wait(&reaper.roused, &reaper.lock);
    }
    reaper.stop = false;
    pthread_mutex_unlock(&reaper.lock);
}

int reaper_join(const char **step) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, set_up);
    if (reaper_has_rival()) {
        *step = "claiming aiowait, which something else in the process uses,";
        return QUERN_EBUSY;
    }
    pthread_mutex_lock(&reaper.membership);
    int status = status_from_system(fork_error);
    if (status == 0 && reaper.members == 0)
        status = thread_start(&reaper.thread, 0, run_thread, NULL);
    if (status == 0)
        reaper.members++;
    else
        *step = "starting the thread that calls aiowait";
    pthread_mutex_unlock(&reaper.membership);
    return status;
}

void reaper_leave(void) {
    pthread_mutex_lock(&reaper.membership);
    bool last = --reaper.members == 0;
    /* Also waits for a delivery that is still waking the runtime that leaves. */
    pthread_mutex_lock(&reaper.lock);
    reaper.stop = last;
    pthread_mutex_unlock(&reaper.lock);
    if (last) {
        pthread_cond_signal(&reaper.roused);
        uv_thread_join(&reaper.thread);
    }
    pthread_mutex_unlock(&reaper.membership);
}

bool reaper_has_rival(void) {
    return LOAD_RELAXED(&reaper.has_rival);
}

void reaper_submit(struct transfer *transfer) {
    struct share *share = share_of(transfer);
    pthread_mutex_lock(&reaper.lock);
    bool was_idle = reaper.taken == 0;
    enqueue(transfer);
    admit(share);
    pthread_mutex_unlock(&reaper.lock);
    if (was_idle)
        pthread_cond_signal(&reaper.roused);
}

void reaper_withdraw_receive(struct transfer *transfer, const struct endpoint *endpoint) {
    const struct request_name *name = &transfer->request.name;
    pthread_mutex_lock(&reaper.lock);
    if (transfer->waiting && name->endpoint == endpoint && name->verb == VERB_RECEIVE) {
        stop_waiting(transfer);
        transfer->request.outcome.status = QUERN_ECANCELED;
        deliver(transfer);
    }
    pthread_mutex_unlock(&reaper.lock);
}
