/* Event ports, over epoll.
 *
 * The port's descriptor is an epoll instance, in which an association is a one-shot entry. User
 * events and spurious readiness wait in a queue beside it, with an eventfd as its bell. Events are
 * fetched under the lock, so that replacing or ending an association drops its unfetched event. */
#include "internal.h"

#include <fcntl.h>
#include <poll.h>
#include <port.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>

enum {
    DEFAULT_LIMIT = 65536,
    FETCH_BATCH = 128
};

struct queued {
    struct link link;
    port_event_t event;
};

struct association {
    bool live, in_epoll;
    void *user;
    struct queued *spurious;
};

struct port {
    struct link link; /* First, so that a link is its port. */
    int descriptor, bell;
    bool ringing, closed;
    size_t waiters;
    struct association *associations; /* By descriptor. */
    size_t table_size, live_count;
    struct link queue;
    size_t user_count;
    port_event_t alert; /* On while it has events. */
};

static pthread_mutex_t lock;
static struct link ports;
static size_t limit = DEFAULT_LIMIT;

/* Also runs in the child of a fork, which must leave its parent's ports alone. */
static void reset(void) {
    pthread_mutex_init(&lock, NULL);
    list_init(&ports);
}

__attribute__((constructor)) static void set_up(void) {
    reset();
    pthread_atfork(NULL, NULL, reset);
}

/* Takes the lock, whether or not there is such a port. */
static struct port *lock_port(int descriptor) {
    pthread_mutex_lock(&lock);
    for (struct link *link = ports.next; link != &ports; link = link->next) {
        struct port *port = (struct port *)link;
        if (port->descriptor == descriptor)
            return port;
    }
    return NULL;
}

static void update_bell(struct port *port) {
    bool ring = port->closed || port->alert.portev_events != 0 || !list_is_empty(&port->queue);
    eventfd_t count;
    if (ring && !port->ringing)
        eventfd_write(port->bell, 1);
    else if (!ring && port->ringing)
        eventfd_read(port->bell, &count);
    port->ringing = ring;
}

static struct queued *dequeue(struct port *port) {
    struct link *first = port->queue.next;
    port->queue.next = first->next;
    first->next->previous = &port->queue;
    return CONTAINER_OF(first, struct queued, link);
}

static void destroy_if_unused(struct port *port) {
    if (!port->closed || port->waiters != 0)
        return;
    while (!list_is_empty(&port->queue))
        free(dequeue(port));
    __real_close(port->bell);
    free(port->associations);
    free(port);
}

static int unlock_port(struct port *port, int error) {
    if (port) {
        update_bell(port);
        destroy_if_unused(port);
    }
    pthread_mutex_unlock(&lock);
    return result_of(error);
}

int port_create(void) {
    struct port *port = calloc(1, sizeof *port);
    if (!port)
        return result_of(EAGAIN);
    list_init(&port->queue);
    int descriptor = port->descriptor = epoll_create1(0);
    port->bell = descriptor < 0 ? -1 : eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (port->bell < 0) {
        int error = errno;
        if (descriptor >= 0)
            __real_close(descriptor);
        free(port);
        return result_of(error);
    }
    pthread_mutex_lock(&lock);
    list_append(&ports, &port->link);
    pthread_mutex_unlock(&lock);
    return descriptor;
}

static bool is_full(const struct port *port) {
    return port->live_count + port->user_count >= limit;
}

static struct queued *enqueue(struct port *port, port_event_t event) {
    struct queued *queued = malloc(sizeof *queued);
    if (!queued)
        abort();
    queued->event = event;
    list_append(&port->queue, &queued->link);
    return queued;
}

static struct association *association_of(struct port *port, uintptr_t object) {
    if (object >= port->table_size) {
        size_t size = 2 * object + 1;
        struct association *table = realloc(port->associations, size * sizeof *table);
        if (!table)
            abort();
        memset(table + port->table_size, 0, (size - port->table_size) * sizeof *table);
        port->associations = table;
        port->table_size = size;
    }
    return &port->associations[object];
}

static void end_association(struct port *port, struct association *association) {
    if (association->spurious) {
        link_remove(&association->spurious->link);
        free(association->spurious);
        association->spurious = NULL;
    }
    port->live_count -= association->live;
    association->live = false;
}

/* Returns an errno. */
static int dissociate(struct port *port, uintptr_t object) {
    if (object >= port->table_size)
        return ENOENT;
    struct association *association = &port->associations[object];
    int error = association->live ? 0 : ENOENT;
    end_association(port, association);
    if (association->in_epoll)
        epoll_ctl(port->descriptor, EPOLL_CTL_DEL, (int)object, NULL);
    association->in_epoll = false;
    return error;
}

/* Returns an errno. Linux gives poll's and epoll's events the same values. */
static int associate(struct port *port, uintptr_t object, int events, void *user) {
    if (fcntl((int)object, F_GETFD) < 0)
        return EBADFD;
    struct association *association = association_of(port, object);
    if (!association->live && (is_full(port) || fault_strikes(FAULT_ASSOCIATE_EAGAIN)))
        return EAGAIN;
    end_association(port, association);
    if (fault_strikes(FAULT_SPURIOUS_READY)) {
        dissociate(port, object);
        association->spurious =
            enqueue(port, (port_event_t){events, PORT_SOURCE_FD, 0, object, user});
    } else {
        struct epoll_event entry = {(uint32_t)events | EPOLLONESHOT, {.u64 = object}};
        if (epoll_ctl(port->descriptor, association->in_epoll ? EPOLL_CTL_MOD : EPOLL_CTL_ADD,
                      (int)object, &entry) < 0)
            return EBADFD;
        association->in_epoll = true;
    }
    association->live = true;
    association->user = user;
    port->live_count++;
    return 0;
}

int port_associate(int descriptor, int source, uintptr_t object, int events, void *user) {
    if (source != PORT_SOURCE_FD)
        return result_of(EINVAL);
    struct port *port = lock_port(descriptor);
    return unlock_port(port, port ? associate(port, object, events, user) : EBADF);
}

int port_dissociate(int descriptor, int source, uintptr_t object) {
    if (source != PORT_SOURCE_FD)
        return result_of(EINVAL);
    struct port *port = lock_port(descriptor);
    return unlock_port(port, port ? dissociate(port, object) : EBADF);
}

int port_send(int descriptor, int events, void *user) {
    struct port *port = lock_port(descriptor);
    if (!port || is_full(port) || fault_strikes(FAULT_SEND_EAGAIN))
        return unlock_port(port, port ? EAGAIN : EBADF);
    enqueue(port, (port_event_t){events, PORT_SOURCE_USER, 0, 0, user});
    port->user_count++;
    return unlock_port(port, 0);
}

int port_alert(int descriptor, int flags, int events, void *user) {
    struct port *port = lock_port(descriptor);
    if (!port || (flags == PORT_ALERT_UPDATE && events != 0 && port->alert.portev_events != 0))
        return unlock_port(port, port ? EBUSY : EBADF);
    port->alert = (port_event_t){events, PORT_SOURCE_ALERT, 0, 0, user};
    return unlock_port(port, 0);
}

static uint_t fetch(struct port *port, port_event_t *list, uint_t capacity) {
    uint_t count = 0;
    for (; !list_is_empty(&port->queue) && count < capacity; count++) {
        struct queued *queued = dequeue(port);
        list[count] = queued->event;
        if (queued->event.portev_source == PORT_SOURCE_FD) {
            struct association *association = &port->associations[queued->event.portev_object];
            association->spurious = NULL;
            end_association(port, association);
        } else {
            port->user_count--;
        }
        free(queued);
    }
    struct epoll_event found[FETCH_BATCH];
    int room = capacity - count < FETCH_BATCH ? (int)(capacity - count) : FETCH_BATCH;
    int ready = room == 0 ? 0 : epoll_wait(port->descriptor, found, room, 0);
    for (int i = 0; i < ready; i++) {
        struct association *association = &port->associations[found[i].data.u64];
        list[count++] = (port_event_t){(int)found[i].events, PORT_SOURCE_FD, 0, found[i].data.u64,
                                       association->user};
        end_association(port, association);
    }
    return count;
}

/* With the lock held, which it releases meanwhile. Returns false if a signal was handled. */
static bool sleep_in(struct port *port, const struct timespec *timeout) {
    struct pollfd entries[] = {{port->descriptor, POLLIN, 0}, {port->bell, POLLIN, 0}};
    update_bell(port);
    port->waiters++;
    pthread_mutex_unlock(&lock);
    bool interrupted = ppoll(entries, 2, timeout, NULL) < 0 && errno == EINTR;
    pthread_mutex_lock(&lock);
    port->waiters--;
    return !interrupted;
}

/* Returns an errno. Only success and ETIME store the count. */
static int collect(struct port *port, port_event_t *list, uint_t capacity, uint_t *count,
                   const struct timespec *timeout) {
    int64_t timeout_ns = timeout ? timeout->tv_sec * SECOND_NS + timeout->tv_nsec : -1;
    int64_t deadline_ns = now_ns() + timeout_ns;
    uint_t fetched = 0;
    while (!port->closed) {
        if (port->alert.portev_events != 0 && fetched == 0) {
            list[0] = port->alert;
            *count = 1;
            return 0;
        }
        fetched += fetch(port, list + fetched, capacity - fetched);
        int64_t left_ns = deadline_ns - now_ns();
        bool enough = fetched >= *count || port->alert.portev_events != 0;
        if (enough || (timeout && left_ns <= 0)) {
            *count = fetched;
            return timeout_ns > 0 && (!enough || fault_strikes(FAULT_GETN_ETIME)) ? ETIME : 0;
        }
        struct timespec left = timespec_of(left_ns);
        if (!sleep_in(port, timeout ? &left : NULL) && fetched == 0)
            return EINTR;
    }
    return EBADFD;
}

/* A capacity of 0, which only counts the events, is not modelled. */
int port_getn(int descriptor, port_event_t list[], uint_t capacity, uint_t *count,
              struct timespec *timeout) {
    if (*count > capacity)
        return result_of(EINVAL);
    if (*count == 0)
        return 0;
    if (fault_strikes(FAULT_GETN_EINTR))
        return result_of(EINTR);
    struct port *port = lock_port(descriptor);
    return unlock_port(port, port ? collect(port, list, capacity, count, timeout) : EBADF);
}

void port_note_close(int descriptor) {
    struct port *closing = lock_port(descriptor);
    for (struct link *link = ports.next; link != &ports; link = link->next)
        dissociate((struct port *)link, (uintptr_t)descriptor);
    if (closing) {
        link_remove(&closing->link);
        closing->closed = true;
    }
    unlock_port(closing, 0);
}

void model_set_port_limit(size_t wanted) {
    pthread_mutex_lock(&lock);
    limit = wanted != 0 ? wanted : DEFAULT_LIMIT;
    pthread_mutex_unlock(&lock);
}

size_t model_associations(void) {
    size_t count = 0;
    pthread_mutex_lock(&lock);
    for (struct link *link = ports.next; link != &ports; link = link->next)
        count += ((struct port *)link)->live_count;
    pthread_mutex_unlock(&lock);
    return count;
}

size_t model_port_sleepers(void) {
    size_t count = 0;
    pthread_mutex_lock(&lock);
    for (struct link *link = ports.next; link != &ports; link = link->next)
        count += ((struct port *)link)->waiters;
    pthread_mutex_unlock(&lock);
    return count;
}
