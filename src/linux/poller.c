/* Readiness by epoll.
 *
 * A socket is registered once, edge-triggered, for both directions, so waiting costs no call. The
 * wake event and the timer are edge-triggered too and never read: each write or expiry is an edge.
 * The timer keeps deadlines, since epoll_wait counts whole milliseconds.
 *
 * Each queue is an epoll of its own. A sleeper waits for several with poll(): an epoll around them
 * would have its lock taken for every event, also while nobody sleeps. */
#include "linux/poller.h"

#include "base/compiler.h"
#include "base/status.h"

#include <errno.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/timerfd.h>
#include <unistd.h>

enum {
    MOST_EVENTS = 256,
    ALL_EVENTS = EPOLLIN | EPOLLOUT | EPOLLRDHUP | EPOLLPRI
};

static struct poller *poller_of(struct backend *backend) {
    return QUERN_CONTAINER_OF(backend, struct poller, backend);
}

static int epoll_for(struct backend *backend, const struct endpoint *endpoint) {
    uint32_t queue = sharding_place((uint32_t)endpoint->native, backend->queue_count);
    return poller_of(backend)->epolls[queue];
}

static int watch(int epoll, int descriptor, uint32_t events, void *tag) {
    struct epoll_event event = {.events = events | EPOLLET, .data.ptr = tag};
    return epoll_ctl(epoll, EPOLL_CTL_ADD, descriptor, &event);
}

/* Sets errno if it fails. */
static bool open_descriptors(struct poller *poller, uint32_t queues) {
    for (uint32_t *count = &poller->backend.queue_count; *count < queues; ++*count)
        if ((poller->epolls[*count] = epoll_create1(EPOLL_CLOEXEC)) < 0)
            return false;
    poller->wake_event = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (poller->wake_event >= 0)
        poller->timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
    return poller->timer >= 0 &&
           watch(poller->epolls[0], poller->wake_event, EPOLLIN, &poller->wake_event) == 0 &&
           watch(poller->epolls[0], poller->timer, EPOLLIN, &poller->timer) == 0;
}

int poller_open(struct backend *backend, const quern_config *config, const char **step) {
    struct poller *poller = poller_of(backend);
    poller->wake_event = poller->timer = -1;
    atomic_init(&poller->timer_ns, QUERN_FOREVER);
    if (open_descriptors(poller, sharding_count(config->workers)))
        return 0;
    int status = status_from_system(errno);
    *step = "setting up epoll";
    poller_close(backend);
    return status;
}

void poller_close(struct backend *backend) {
    struct poller *poller = poller_of(backend);
    if (poller->timer >= 0)
        close(poller->timer);
    if (poller->wake_event >= 0)
        close(poller->wake_event);
    for (uint32_t i = 0; i < backend->queue_count; i++)
        close(poller->epolls[i]);
}

int poller_attach(struct backend *backend, struct endpoint *endpoint) {
    if (!endpoint_has_readiness(endpoint) ||
        watch(epoll_for(backend, endpoint), (int)endpoint->native, ALL_EVENTS, endpoint) == 0)
        return 0;
    if (errno != EPERM || endpoint->kind != ENDPOINT_FOREIGN)
        return status_from_system(errno);
    endpoint->traits |= TRAIT_ALWAYS_READY; /* As poll says of what epoll refuses. */
    return 0;
}

/* Closing is not enough: a copy of the descriptor, in a child say, would keep it registered. */
void poller_detach(struct backend *backend, struct endpoint *endpoint) {
    if (endpoint_has_readiness(endpoint))
        epoll_ctl(epoll_for(backend, endpoint), EPOLL_CTL_DEL, (int)endpoint->native, NULL);
}

bool poller_set_level(struct backend *backend, struct endpoint *endpoint, unsigned event_flags) {
    uint32_t level = (event_flags & EVENT_READABLE ? EPOLLIN : 0) |
                     (event_flags & EVENT_WRITABLE ? EPOLLOUT : 0);
    struct epoll_event event = {.events = level != 0 ? level : ALL_EVENTS | EPOLLET,
                                .data.ptr = endpoint};
    return endpoint_has_readiness(endpoint) &&
           epoll_ctl(epoll_for(backend, endpoint), EPOLL_CTL_MOD, (int)endpoint->native, &event) ==
               0;
}

static void set_timer(struct poller *poller, uint64_t deadline_ns) {
    struct itimerspec setting = {
        .it_value = {.tv_sec = (time_t)SMALLER(deadline_ns / QUERN_SECOND, INT32_MAX),
                     .tv_nsec = (long)(deadline_ns % QUERN_SECOND)}};
    /* First, since the monitor may take the expiry at once, and its note of that must stand. */
    poller->timer_ns = deadline_ns;
    timerfd_settime(poller->timer, TFD_TIMER_ABSTIME, &setting, NULL);
}

/* A TCP socket that has yet to connect reports a bare hang-up, which says nothing of its data. */
static unsigned flags_of(uint32_t events) {
    return (events & (EPOLLIN | EPOLLERR | EPOLLHUP) ? EVENT_READABLE : 0) |
           (events & (EPOLLOUT | EPOLLERR | EPOLLHUP) ? EVENT_WRITABLE : 0) |
           (events & (EPOLLRDHUP | EPOLLERR | EPOLLPRI) ? EVENT_IRREGULAR : 0);
}

static size_t take_events(struct poller *poller, uint32_t queue, bool wait, struct event *events,
                          size_t capacity) {
    struct epoll_event found[MOST_EVENTS];
    int count = epoll_wait(poller->epolls[queue], found, (int)SMALLER(capacity, MOST_EVENTS),
                           wait ? -1 : 0);
    size_t stored = 0;
    for (int i = 0; i < count; i++) {
        if (found[i].data.ptr == &poller->timer) {
            poller->timer_ns = QUERN_FOREVER;
        } else if (found[i].data.ptr != &poller->wake_event) {
            events[stored].flags = flags_of(found[i].events);
            events[stored++].name.endpoint = found[i].data.ptr;
        }
    }
    return stored;
}

/* An edge goes to one caller only, so this may overlap another thread's poll of a later queue. */
static size_t wait_for_any(struct poller *poller, struct event *events, size_t capacity) {
    uint32_t count = poller->backend.queue_count;
    struct pollfd queues[MOST_SHARDS];
    for (uint32_t i = 0; i < count; i++)
        queues[i] = (struct pollfd){poller->epolls[i], POLLIN, 0};
    int ready = poll(queues, count, -1);
    size_t stored = 0, share = capacity / (ready > 0 ? (size_t)ready : MOST_SHARDS);
    for (uint32_t i = 0; i < count; i++)
        if (ready < 0 || queues[i].revents)
            stored += take_events(poller, i, false, events + stored, share);
    return stored;
}

size_t poller_poll(struct backend *backend, uint32_t queue, uint64_t deadline_ns,
                   struct event *events, size_t capacity) {
    struct poller *poller = poller_of(backend);
    bool wait = deadline_ns != 0;
    /* Most timeouts never pass. A timer that is set too early is left, at the price of one wake-up.
     */
    if (wait && deadline_ns < poller->timer_ns)
        set_timer(poller, deadline_ns);
    if (wait && backend->queue_count > 1)
        return wait_for_any(poller, events, capacity);
    return take_events(poller, queue, wait, events, capacity);
}

void poller_wake(struct backend *backend) {
    eventfd_write(poller_of(backend)->wake_event, 1);
}
