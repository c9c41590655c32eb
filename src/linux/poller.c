/* Readiness by epoll.
 *
 * A socket is registered once, edge-triggered, for both directions, so waiting costs no call. The
 * wake event and the timer are edge-triggered too and never read: each write or expiry is an edge.
 * The timer keeps deadlines, since epoll_wait counts whole milliseconds. */
#include "linux/poller.h"

#include "base/compiler.h"
#include "base/memory.h"
#include "base/status.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/timerfd.h>
#include <unistd.h>

enum {
    MOST_EVENTS = 256
};

static struct poller *poller_of(struct backend *backend) {
    return QUERN_CONTAINER_OF(backend, struct poller, backend);
}

static int watch(struct poller *poller, int descriptor, uint32_t events, void *tag) {
    struct epoll_event event = {.events = events | EPOLLET, .data.ptr = tag};
    return epoll_ctl(poller->epoll, EPOLL_CTL_ADD, descriptor, &event);
}

int poller_open(const struct backend_type *type, const quern_config *config, size_t size,
                struct backend **backend, const char **step) {
    struct poller *poller = memory_zeroed(&config->allocator, size);
    if (!poller)
        return QUERN_ENOMEM;
    *poller = (struct poller){{.type = type}, &config->allocator, -1, -1, -1, QUERN_FOREVER};
    poller->epoll = epoll_create1(EPOLL_CLOEXEC);
    if (poller->epoll >= 0)
        poller->wake_event = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (poller->wake_event >= 0)
        poller->timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
    if (poller->timer < 0 || watch(poller, poller->wake_event, EPOLLIN, &poller->wake_event) < 0 ||
        watch(poller, poller->timer, EPOLLIN, &poller->timer) < 0) {
        int status = status_from_system(errno);
        *step = "setting up epoll";
        poller_close(&poller->backend);
        return status;
    }
    *backend = &poller->backend;
    return 0;
}

void poller_close(struct backend *backend) {
    struct poller *poller = poller_of(backend);
    int descriptors[] = {poller->timer, poller->wake_event, poller->epoll};
    for (size_t i = 0; i < COUNT_OF(descriptors); i++)
        if (descriptors[i] >= 0)
            close(descriptors[i]);
    memory_release(poller->allocator, poller);
}

int poller_attach(struct backend *backend, struct endpoint *endpoint) {
    uint32_t events = EPOLLIN | EPOLLOUT | EPOLLRDHUP | EPOLLPRI;
    if (!endpoint_has_readiness(endpoint) ||
        watch(poller_of(backend), (int)endpoint->native, events, endpoint) == 0)
        return 0;
    if (errno != EPERM || endpoint->kind != ENDPOINT_FOREIGN)
        return status_from_system(errno);
    endpoint->traits |= TRAIT_ALWAYS_READY; /* As poll says of what epoll refuses. */
    return 0;
}

/* Closing is not enough: a copy of the descriptor, in a child say, would keep it registered. */
void poller_detach(struct backend *backend, struct endpoint *endpoint) {
    if (endpoint_has_readiness(endpoint))
        epoll_ctl(poller_of(backend)->epoll, EPOLL_CTL_DEL, (int)endpoint->native, NULL);
}

static void set_timer(struct poller *poller, uint64_t deadline_ns) {
    struct itimerspec setting = {{0, 0}, {0, 0}};
    if (deadline_ns != QUERN_FOREVER) {
        setting.it_value.tv_sec = (time_t)SMALLER(deadline_ns / QUERN_SECOND, INT32_MAX);
        setting.it_value.tv_nsec = (long)(deadline_ns % QUERN_SECOND);
    }
    timerfd_settime(poller->timer, TFD_TIMER_ABSTIME, &setting, NULL);
    poller->timer_ns = deadline_ns;
}

/* A TCP socket that has yet to connect reports a bare hang-up, which says nothing of its data. */
static unsigned flags_of(uint32_t events) {
    return (events & (EPOLLIN | EPOLLERR | EPOLLHUP) ? EVENT_READABLE : 0) |
           (events & (EPOLLOUT | EPOLLERR | EPOLLHUP) ? EVENT_WRITABLE : 0) |
           (events & (EPOLLRDHUP | EPOLLERR | EPOLLPRI) ? EVENT_IRREGULAR : 0);
}

size_t poller_poll(struct backend *backend, uint64_t deadline_ns, struct event *events,
                   size_t capacity) {
    struct poller *poller = poller_of(backend);
    if (deadline_ns != 0 && deadline_ns != poller->timer_ns)
        set_timer(poller, deadline_ns);
    struct epoll_event found[MOST_EVENTS];
    int count =
        epoll_wait(poller->epoll, found, (int)SMALLER(capacity, MOST_EVENTS), deadline_ns ? -1 : 0);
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

void poller_wake(struct backend *backend) {
    eventfd_write(poller_of(backend)->wake_event, 1);
}
