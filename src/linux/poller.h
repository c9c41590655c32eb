/* Readiness by epoll, which both Linux backends wait in. */
#ifndef LINUX_POLLER_H
#define LINUX_POLLER_H

#include "base/sharding.h"
#include "stream/backend.h"

/* The first field of both backends' structs. */
struct poller {
    struct backend backend;
    int epolls[MOST_SHARDS]; /* The first also has the next two. */
    int wake_event;
    int timer;
    _Atomic uint64_t timer_ns; /* What `timer` is set to. */
};

/* These are the backend functions of the same names. */
int poller_open(struct backend *backend, const quern_config *config, const char **step);
void poller_close(struct backend *backend);
int poller_attach(struct backend *backend, struct endpoint *endpoint);
void poller_detach(struct backend *backend, struct endpoint *endpoint);
bool poller_set_level(struct backend *backend, struct endpoint *endpoint, unsigned event_flags);
size_t poller_poll(struct backend *backend, uint32_t queue, uint64_t deadline_ns,
                   struct event *events, size_t capacity);
void poller_wake(struct backend *backend);

#endif
