/* aioread, aiowrite, aiowait and aiocancel, behaving as they do in illumos's libc.
 *
 * Each worker has a queue of its own, from which nobody steals. A request goes to an idle worker,
 * or else behind the next in turn; a worker is added only if that one has two waiting already. So a
 * request that blocks holds up others, however few workers there are.
 *
 * A request that is cancelled while it runs is disowned, and its worker is interrupted but not
 * waited for: whatever it has moved is lost. */
#include "internal.h"

#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/asynch.h>
#include <unistd.h>

#define CANCEL_SIGNAL SIGRTMAX

enum {
    FIRST_WORKERS = 4,
    MOST_WORKERS = 255,
    LONGEST_QUEUE = 2,
    STACK_BYTES = 128 * 1024
};

struct request {
    struct link outstanding;
    struct link queued; /* With its worker, or with the finished. */
    enum {
        QUEUED,
        RUNNING,
        DISOWNED,
        FINISHED
    } state;
    struct worker *worker;
    bool write, blocking;
    int descriptor;
    char *data;
    size_t size;
    off_t offset;
    aio_result_t *result;
};

struct worker {
    pthread_t thread;
    pthread_cond_t roused;
    struct link queue;
    size_t queue_length;
    bool busy;
};

static struct {
    pthread_mutex_t lock;
    pthread_cond_t finishing, resuming;
    struct link outstanding, finished;
    struct worker workers[MOST_WORKERS];
    size_t turn;
    bool stalled, retiring;
    struct model_census census;
} aio;

/* Also runs in the child of a fork, which has no requests and no workers. */
static void reset(void) {
    memset(&aio, 0, sizeof aio);
    pthread_condattr_t monotonic;
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_mutex_init(&aio.lock, NULL);
    pthread_cond_init(&aio.finishing, &monotonic);
    pthread_cond_init(&aio.resuming, NULL);
    pthread_condattr_destroy(&monotonic);
    list_init(&aio.outstanding);
    list_init(&aio.finished);
}

__attribute__((constructor)) static void set_up(void) {
    reset();
    pthread_atfork(NULL, NULL, reset);
}

/* Returns false if the request is cancelled first. The signal gets through only here. */
static bool wait_until_ready(const struct request *request) {
    struct pollfd entry = {request->descriptor, request->write ? POLLOUT : POLLIN, 0};
    sigset_t blocked;
    sigfillset(&blocked);
    sigdelset(&blocked, CANCEL_SIGNAL);
    bool disowned = false;
    for (bool ready = false; !ready && !disowned;) {
        ready = ppoll(&entry, 1, NULL, &blocked) > 0;
        pthread_mutex_lock(&aio.lock);
        disowned = request->state == DISOWNED;
        pthread_mutex_unlock(&aio.lock);
    }
    return !disowned;
}

/* Writes go in pieces that a ready stream has room for, so that they too can be interrupted. */
static ssize_t transfer_blocking(const struct request *request) {
    size_t moved = 0;
    while (moved < request->size && wait_until_ready(request)) {
        if (!request->write)
            return read(request->descriptor, request->data, request->size);
        size_t left = request->size - moved;
        ssize_t count =
            write(request->descriptor, request->data + moved, left < PIPE_BUF ? left : PIPE_BUF);
        if (count < 0)
            return moved != 0 ? (ssize_t)moved : -1;
        moved += (size_t)count;
    }
    return (ssize_t)moved;
}

static ssize_t transfer(const struct request *request) {
    int descriptor = request->descriptor;
    if (fault_strikes(FAULT_TRANSFER_EINTR))
        return result_of(EINTR);
    ssize_t count = request->write
                        ? pwrite(descriptor, request->data, request->size, request->offset)
                        : pread(descriptor, request->data, request->size, request->offset);
    if (count >= 0 || errno != ESPIPE)
        return count;
    if (request->blocking)
        return transfer_blocking(request);
    if (request->write)
        return write(descriptor, request->data, request->size);
    return fault_strikes(FAULT_READ_EAGAIN) ? result_of(EAGAIN)
                                            : read(descriptor, request->data, request->size);
}

/* With the lock held, which it releases meanwhile. */
static void serve(struct request *request) {
    request->state = RUNNING;
    while (aio.stalled)
        pthread_cond_wait(&aio.resuming, &aio.lock);
    pthread_mutex_unlock(&aio.lock);
    ssize_t count = transfer(request);
    int error = count < 0 ? errno : 0;
    pthread_mutex_lock(&aio.lock);
    if (request->state == DISOWNED) {
        free(request);
        return;
    }
    *request->result = (aio_result_t){count, error};
    request->state = FINISHED;
    list_append(&aio.finished, &request->queued);
    aio.census.finished++;
    pthread_cond_broadcast(&aio.finishing);
}

static void *run_worker(void *argument) {
    struct worker *worker = argument;
    pthread_mutex_lock(&aio.lock);
    for (;;) {
        while (worker->queue_length == 0 && !aio.retiring)
            pthread_cond_wait(&worker->roused, &aio.lock);
        if (worker->queue_length == 0)
            break;
        struct request *request = CONTAINER_OF(worker->queue.next, struct request, queued);
        link_remove(&request->queued);
        worker->queue_length--;
        worker->busy = true;
        aio.census.busy_workers++;
        serve(request);
        aio.census.busy_workers--;
        worker->busy = false;
    }
    pthread_mutex_unlock(&aio.lock);
    return NULL;
}

/* Workers block every signal, SIGPIPE included, and never exit. */
static bool add_worker(void) {
    struct worker *worker = &aio.workers[aio.census.workers];
    list_init(&worker->queue);
    pthread_cond_init(&worker->roused, NULL);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    bool added = pthread_create(&worker->thread, &attributes, run_worker, worker) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
    aio.census.workers += added;
    return added;
}

static struct worker *choose_worker(void) {
    while (aio.census.workers < FIRST_WORKERS)
        if (!add_worker())
            return NULL;
    size_t count = aio.census.workers, chosen = aio.turn % count;
    for (size_t i = 0; i < count; i++) {
        size_t index = (aio.turn + i) % count;
        if (!aio.workers[index].busy && aio.workers[index].queue_length == 0) {
            chosen = index;
            break;
        }
    }
    aio.turn = chosen + 1;
    if (aio.workers[chosen].queue_length >= LONGEST_QUEUE && count < MOST_WORKERS && add_worker())
        chosen = count;
    return &aio.workers[chosen];
}

static struct request *find(const aio_result_t *result) {
    for (struct link *link = aio.outstanding.next; link != &aio.outstanding; link = link->next)
        if (CONTAINER_OF(link, struct request, outstanding)->result == result)
            return CONTAINER_OF(link, struct request, outstanding);
    return NULL;
}

/* With the lock held. Returns an errno. */
static int enqueue(const struct request *wanted) {
    if (find(wanted->result))
        return EINVAL;
    struct worker *worker =
        aio.retiring || fault_strikes(FAULT_SUBMIT_EAGAIN) ? NULL : choose_worker();
    struct request *request = worker ? malloc(sizeof *request) : NULL;
    if (!request)
        return EAGAIN;
    *request = *wanted;
    request->worker = worker;
    list_append(&aio.outstanding, &request->outstanding);
    list_append(&worker->queue, &request->queued);
    worker->queue_length++;
    aio.census.outstanding++;
    aio.census.reads += !request->write;
    aio.census.writes += request->write;
    pthread_cond_signal(&worker->roused);
    return 0;
}

/* Offsets from the position or the end are not modelled. */
static int submit(bool write, int descriptor, char *data, int size, off_t offset, int whence,
                  aio_result_t *result) {
    int flags = fcntl(descriptor, F_GETFL);
    if (flags < 0 || (flags & O_ACCMODE) == (write ? O_RDONLY : O_WRONLY))
        return result_of(EBADF);
    if (whence != SEEK_SET || offset < 0 || size < 0)
        return result_of(EINVAL);
    pthread_mutex_lock(&aio.lock);
    int error = enqueue(&(struct request){.write = write,
                                          .blocking = !(flags & O_NONBLOCK),
                                          .descriptor = descriptor,
                                          .data = data,
                                          .size = (size_t)size,
                                          .offset = offset,
                                          .result = result});
    pthread_mutex_unlock(&aio.lock);
    return result_of(error);
}

int aioread(int descriptor, caddr_t data, int size, off_t offset, int whence,
            aio_result_t *result) {
    return submit(false, descriptor, data, size, offset, whence, result);
}

int aiowrite(int descriptor, caddr_t data, int size, off_t offset, int whence,
             aio_result_t *result) {
    return submit(true, descriptor, data, size, offset, whence, result);
}

static void do_nothing(int signal) {
    (void)signal;
}

/* With the lock held. aiowait will not return the request, and is not woken. */
static void forget(struct request *request) {
    link_remove(&request->outstanding);
    aio.census.outstanding--;
    if (request->state == RUNNING) {
        request->state = DISOWNED;
        sigaction(CANCEL_SIGNAL, &(struct sigaction){.sa_handler = do_nothing}, NULL);
        pthread_kill(request->worker->thread, CANCEL_SIGNAL);
        return;
    }
    if (request->state == QUEUED)
        request->worker->queue_length--;
    else
        aio.census.finished--;
    link_remove(&request->queued);
    free(request);
}

static void cancel(struct request *request) {
    *request->result = (aio_result_t){-1, ECANCELED};
    forget(request);
}

/* With the lock held. Once asleep it does not look again whether anything is outstanding. */
static aio_result_t *await_result(const struct timeval *timeout) {
    if (aio.census.outstanding == 0 || fault_strikes(FAULT_AIOWAIT_EINTR)) {
        errno = aio.census.outstanding == 0 ? EINVAL : EINTR;
        return (aio_result_t *)-1;
    }
    struct timespec deadline =
        timespec_of(timeout ? now_ns() + timeout->tv_sec * SECOND_NS + timeout->tv_usec * 1000 : 0);
    aio.census.waiters++;
    for (int error = 0; aio.census.finished == 0 && error == 0;)
        error = timeout ? pthread_cond_timedwait(&aio.finishing, &aio.lock, &deadline)
                        : pthread_cond_wait(&aio.finishing, &aio.lock);
    aio.census.waiters--;
    if (aio.census.finished == 0)
        return NULL;
    struct request *request = CONTAINER_OF(aio.finished.next, struct request, queued);
    aio_result_t *result = request->result;
    forget(request);
    return result;
}

aio_result_t *aiowait(struct timeval *timeout) {
    if (timeout && (timeout->tv_sec < 0 || timeout->tv_usec < 0 || timeout->tv_usec >= 1000000)) {
        errno = EINVAL;
        return (aio_result_t *)-1;
    }
    pthread_mutex_lock(&aio.lock);
    aio.census.aiowait_calls++;
    aio_result_t *result = await_result(timeout);
    pthread_mutex_unlock(&aio.lock);
    return result;
}

int aiocancel(aio_result_t *result) {
    pthread_mutex_lock(&aio.lock);
    struct request *request = find(result);
    int error = 0;
    if (request && request->state != FINISHED)
        cancel(request);
    else
        error = aio.census.outstanding == aio.census.finished ? EINVAL : EACCES;
    pthread_mutex_unlock(&aio.lock);
    return result_of(error);
}

/* While any request is unfinished, even the descriptor's finished ones are lost. */
void aio_note_close(int descriptor) {
    pthread_mutex_lock(&aio.lock);
    if (aio.census.outstanding != aio.census.finished) {
        for (struct link *link = aio.outstanding.next; link != &aio.outstanding;) {
            struct request *request = CONTAINER_OF(link, struct request, outstanding);
            link = link->next;
            if (request->descriptor == descriptor)
                cancel(request);
        }
    }
    pthread_mutex_unlock(&aio.lock);
}

void aio_retire_if_idle(void) {
    pthread_mutex_lock(&aio.lock);
    if (!aio.retiring && aio.census.outstanding == 0 && aio.census.busy_workers == 0) {
        aio.retiring = true;
        while (aio.census.workers != 0) {
            struct worker *worker = &aio.workers[--aio.census.workers];
            pthread_cond_signal(&worker->roused);
            pthread_mutex_unlock(&aio.lock);
            pthread_join(worker->thread, NULL);
            pthread_mutex_lock(&aio.lock);
        }
        aio.retiring = false;
    }
    pthread_mutex_unlock(&aio.lock);
}

void model_stall(bool stalled) {
    pthread_mutex_lock(&aio.lock);
    aio.stalled = stalled;
    pthread_cond_broadcast(&aio.resuming);
    pthread_mutex_unlock(&aio.lock);
}

struct model_census model_census(void) {
    pthread_mutex_lock(&aio.lock);
    struct model_census census = aio.census;
    pthread_mutex_unlock(&aio.lock);
    return census;
}
