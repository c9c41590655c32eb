/* Ports.
 *
 * A port queues tasks like any executor, and a waiting thread runs them. The tasks of posted
 * packets, and of operations that have no callback, do nothing but fill in the waiter's next
 * packet. Once a port is closed its tasks run on the pool, where they find no waiter. */
#include "runtime/port.h"

#include "base/clock.h"
#include "base/status.h"
#include "sched/worker.h"

enum {
    WAITS_A_CLOCK_READING = 16,
    POLL_PERIOD_NS = 400000 /* Well within a tick of the monitor. */
};

struct posted_packet {
    quern_task task;
    quern_port *port; /* Retained. */
    quern_packet packet;
};

struct waiter {
    quern_port *port;
    quern_packet *packets;
    int capacity;
    int count;
};

static THREAD_LOCAL struct waiter *current_waiter;

static quern_port *port_of(quern_executor *executor) {
    return QUERN_CONTAINER_OF(executor, quern_port, executor);
}

static bool give_to_waiter(quern_port *port, quern_packet packet) {
    struct waiter *waiter = current_waiter;
    if (!waiter || waiter->port != port || waiter->count == waiter->capacity)
        return false;
    waiter->packets[waiter->count++] = packet;
    return true;
}

static bool hand_out(quern_executor *executor, quern_op *op, void *key) {
    return give_to_waiter(port_of(executor), (quern_packet){op, key, op->bytes, op});
}

/* The threads that hold the slots poll when they run out of work. Another that went on polling for
 * them would wake for each event, only to queue it. */
static void leave_polling_to_holders(quern_port *port) {
    struct worker *poller = scheduler_own_worker(port->executor.scheduler);
    if (poller)
        poller->polled_for_others = true;
}

static bool try_to_post(quern_port *port, quern_task *task) {
    uv_mutex_lock(&port->mutex);
    bool open = !port->closed;
    if (open) {
        task_list_append(&port->queue, task);
        port->length++;
        members_grant(port);
        if (port->slots_held >= port->concurrency)
            leave_polling_to_holders(port);
    }
    uv_mutex_unlock(&port->mutex);
    return open;
}

static void post(quern_executor *executor, quern_task *task, enum post_kind kind) {
    if (!try_to_post(port_of(executor), task))
        executor_post(io_pool(io_of(executor)), task, kind);
}

static void free_port(quern_port *port) {
    members_forget(port);
    uv_mutex_destroy(&port->mutex);
    memory_release(&runtime_of(&port->executor)->config.allocator, port);
}

static void retain(quern_executor *executor) {
    atomic_fetch_add_explicit(&port_of(executor)->references, 1, memory_order_relaxed);
}

static void release(quern_executor *executor) {
    quern_port *port = port_of(executor);
    quern_runtime *runtime = runtime_of(executor);
    /* Orders every holder's use before the freeing. */
    if (atomic_fetch_sub_explicit(&port->references, 1, memory_order_acq_rel) != 1)
        return;
    spin_lock(&runtime->ports_lock);
    link_remove(&port->link);
    spin_unlock(&runtime->ports_lock);
    free_port(port);
}

int quern_port_create(quern_runtime *runtime, uint32_t concurrency, quern_port **port) {
    static const struct executor_type type = {
        .post = post, .retain = retain, .release = release, .hand_out = hand_out};
    int status = port ? runtime_check(runtime) : QUERN_EINVAL;
    if (status < 0)
        return status;
    quern_port *created = memory_zeroed(&runtime->config.allocator, sizeof *created);
    status = created ? status_from_uv(uv_mutex_init(&created->mutex)) : QUERN_ENOMEM;
    if (status < 0) {
        memory_release(&runtime->config.allocator, created);
        return status;
    }
    created->executor = (quern_executor){&type, &runtime->io.scheduler};
    created->concurrency = concurrency != 0 ? concurrency : system_cpu_count();
    list_init(&created->members);
    list_init(&created->waiters);
    atomic_init(&created->references, 1);
    spin_lock(&runtime->ports_lock);
    created->closed = scheduler_is_cancelling(&runtime->io.scheduler);
    list_append(&runtime->ports, &created->link);
    spin_unlock(&runtime->ports_lock);
    *port = created;
    return 0;
}

quern_executor *quern_port_executor(quern_port *port) {
    return port ? &port->executor : NULL;
}

static int check(const quern_port *port) {
    return port ? runtime_check(runtime_of(&port->executor)) : QUERN_EINVAL;
}

static void free_posted(struct posted_packet *posted) {
    quern_port *port = posted->port;
    slab_give(&runtime_of(&port->executor)->packets, posted);
    atomic_fetch_sub_explicit(&port->posted_packets, 1, memory_order_relaxed);
    release(&port->executor);
}

static void run_posted(quern_task *task) {
    struct posted_packet *posted = QUERN_CONTAINER_OF(task, struct posted_packet, task);
    give_to_waiter(posted->port, posted->packet);
    free_posted(posted);
}

int quern_port_post(quern_port *port, void *key, size_t bytes, void *pointer) {
    int status = check(port);
    if (status < 0)
        return status;
    quern_runtime *runtime = runtime_of(&port->executor);
    struct posted_packet *posted = slab_take(&runtime->packets);
    if (!posted)
        return QUERN_ENOMEM;
    *posted = (struct posted_packet){{NULL, run_posted}, port, {NULL, key, bytes, pointer}};
    retain(&port->executor);
    if (atomic_fetch_add_explicit(&port->posted_packets, 1, memory_order_relaxed) >=
        runtime->config.port_packet_limit)
        status = QUERN_ENOBUFS;
    else if (!try_to_post(port, &posted->task))
        status = QUERN_ECLOSED;
    if (status < 0)
        free_posted(posted);
    return status;
}

int quern_port_emit(quern_port *port, void *key, size_t bytes, void *pointer) {
    if (port && give_to_waiter(port, (quern_packet){NULL, key, bytes, pointer}))
        return 0;
    return quern_port_post(port, key, bytes, pointer);
}

/* With the mutex held. Takes one task at a time, so that none waits behind a slow callback here
 * while other threads are idle; and only as many as were queued at first, so that it ends. */
static int run_queued(struct waiter *waiter) {
    quern_port *port = waiter->port;
    struct waiter *outer_waiter = current_waiter;
    quern_runtime *outer_runtime = current_runtime;
    current_waiter = waiter;
    current_runtime = runtime_of(&port->executor);
    for (size_t left = port->length;
         left > 0 && port->length > port->promised && waiter->count < waiter->capacity; left--) {
        quern_task *task = task_list_pop(&port->queue);
        port->length--;
        uv_mutex_unlock(&port->mutex);
        scheduler_run(port->executor.scheduler, task);
        uv_mutex_lock(&port->mutex);
    }
    current_waiter = outer_waiter;
    current_runtime = outer_runtime;
    return waiter->count;
}

/* With the mutex held. */
static int why_not_wait(quern_port *port, struct member *member) {
    quern_port *expected = port;
    if (port->closed)
        return QUERN_ECLOSED;
    if (UNLIKELY(LOAD_RELAXED(&member->interrupted) == port) &&
        atomic_compare_exchange_strong(&member->interrupted, &expected, NULL))
        return QUERN_EAGAIN;
    return 0;
}

/* With the mutex held. Returns 0 once the member holds a slot, and there is work for it. */
static int await_work(quern_port *port, struct member *member, uint64_t timeout_ns) {
    member_set_state(port, member, MEMBER_IDLE);
    member->verdict = VERDICT_MOVING;
    int status = why_not_wait(port, member);
    if (status == 0 && (port->length <= port->promised || port->slots_held >= port->concurrency)) {
        worker_prepare_guest(&member->worker, port->executor.scheduler);
        member_set_state(port, member, MEMBER_WAITING);
        members_grant(port);
        uv_mutex_unlock(&port->mutex);
        worker_run_guest(&member->worker, timeout_ns);
        uv_mutex_lock(&port->mutex);
        if (member->state != MEMBER_GRANTED || port->closed) {
            status = why_not_wait(port, member);
            /* An interruption for another port may have replaced the one that woke it. */
            if (status == 0 && !current_simulator && LOAD_RELAXED(&member->worker.leave))
                status = QUERN_EAGAIN;
            if (status == 0)
                status = current_simulator && timeout_ns == QUERN_FOREVER ? QUERN_EDEADLK
                                                                          : QUERN_ETIMEDOUT;
        }
    }
    member_set_state(port, member, status == 0 ? MEMBER_RUNNING : MEMBER_IDLE);
    if (status < 0)
        members_grant(port);
    return status;
}

/* With the mutex held. A thread that always finds packets would never poll, and the monitor would
 * wake another to do so. */
static void poll_if_overdue(quern_port *port, struct member *member) {
    if (++member->waits % WAITS_A_CLOCK_READING != 0 || port->closed ||
        clock_now() - member->worker.now_ns < POLL_PERIOD_NS)
        return;
    worker_prepare_guest(&member->worker, port->executor.scheduler);
    uv_mutex_unlock(&port->mutex);
    worker_run_guest(&member->worker, 0);
    uv_mutex_lock(&port->mutex);
}

int quern_port_wait(quern_port *port, quern_packet *packets, int capacity, uint64_t timeout_ns) {
    int status = packets && capacity > 0 ? check(port) : QUERN_EINVAL;
    if (status < 0)
        return status;
    /* A simulation's one thread can be only one member, and that is its main program. */
    if (UNLIKELY(current_simulator) && current_simulator->depth != 0)
        return QUERN_ENOTSUP;
    struct scheduler *scheduler = port->executor.scheduler;
    scheduler_count(scheduler, COUNTER_PORT_WAITS_BEGUN, 1);
    retain(&port->executor);

    struct member *member = member_join(port);
    status = member ? 0 : QUERN_ENOMEM;
    if (member) {
        uv_mutex_lock(&port->mutex);
        poll_if_overdue(port, member);
        status = await_work(port, member, timeout_ns);
        if (status == 0)
            status = run_queued(&(struct waiter){port, packets, capacity, 0});
        uv_mutex_unlock(&port->mutex);
    }

    release(&port->executor);
    /* Last, since a shutdown may then free the runtime. */
    scheduler_count(scheduler, COUNTER_PORT_WAITS_ENDED, 1);
    return status;
}

void quern_port_close(quern_port *port) {
    if (check(port) < 0)
        return;
    quern_executor *pool = io_pool(io_of(&port->executor));
    uv_mutex_lock(&port->mutex);
    port->closed = true;
    port->length = 0;
    struct task_list left = task_list_take(&port->queue);
    members_wake_all(port);
    uv_mutex_unlock(&port->mutex);
    for (quern_task *task; (task = task_list_pop(&left));)
        executor_post(pool, task, POST_EVENT);
}

void quern_port_destroy(quern_port *port) {
    quern_port_close(port);
    quern_executor_release(quern_port_executor(port));
}

void ports_init(quern_runtime *runtime) {
    list_init(&runtime->ports);
    slab_init(&runtime->packets, &runtime->config.allocator, sizeof(struct posted_packet), 0);
}

/* A port cannot be freed while it is listed and this holds the lock. */
void ports_close(quern_runtime *runtime) {
    spin_lock(&runtime->ports_lock);
    for (struct link *link = runtime->ports.next; link != &runtime->ports; link = link->next)
        quern_port_close(QUERN_CONTAINER_OF(link, quern_port, link));
    spin_unlock(&runtime->ports_lock);
}

bool ports_examine(quern_runtime *runtime, uint64_t elapsed_ns) {
    if (!LOAD_RELAXED(&runtime->ports_need_watching))
        return false;
    /* Cleared first: a port that asks meanwhile sets it again, or else is seen below. */
    atomic_store(&runtime->ports_need_watching, false);
    bool needed = false;
    spin_lock(&runtime->ports_lock);
    for (struct link *link = runtime->ports.next; link != &runtime->ports; link = link->next) {
        quern_port *port = QUERN_CONTAINER_OF(link, quern_port, link);
        uv_mutex_lock(&port->mutex);
        needed |= port->watched && members_examine(port, elapsed_ns);
        uv_mutex_unlock(&port->mutex);
    }
    spin_unlock(&runtime->ports_lock);
    if (needed)
        atomic_store(&runtime->ports_need_watching, true);
    return needed;
}

void ports_destroy(quern_runtime *runtime) {
    for (struct link *link = runtime->ports.next, *next; link != &runtime->ports; link = next) {
        next = link->next;
        free_port(QUERN_CONTAINER_OF(link, quern_port, link));
    }
    slab_destroy(&runtime->packets);
}
