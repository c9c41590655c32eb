/* Ports.
 *
 * A port queues tasks like any executor, and a waiting thread runs them. The task of an
 * operation that has no callback does nothing but fill in the waiter's next packet. Once a port is
 * closed its tasks run on the pool, where they find no waiter. */
#include "port/port.h"

#include "base/clock.h"
#include "base/status.h"
#include "sched/parking.h"
#include "sched/timer.h"
#include "sched/worker.h"

enum {
    WAITS_A_CLOCK_READING = 16,
    POLL_PERIOD_NS = 400000 /* Well within a tick of the monitor. */
};

static THREAD_LOCAL struct port_batch *current_batch;

static quern_port *port_of(quern_executor *executor) {
    return QUERN_CONTAINER_OF(executor, quern_port, executor);
}

static bool give_to_waiter(quern_port *port, quern_packet packet) {
    struct port_batch *batch = current_batch;
    if (!batch || batch->port != port || batch->count == batch->capacity)
        return false;
    batch->packets[batch->count++] = packet;
    return true;
}

static bool hand_out(quern_executor *executor, quern_op *op, void *key) {
    return give_to_waiter(port_of(executor), (quern_packet){op, key, op->bytes, op});
}

/* The threads that hold the slots poll when they run out of work. Another that went on polling for
 * them would wake for each event, only to queue it. */
static void leave_polling_if_full(quern_port *port) {
    if (LOAD_RELAXED(&port->is_full))
        parking_leave_polling_to_others(port->executor.scheduler);
}

static NEVER_INLINE int add_through_gate(quern_port *port, quern_task *task,
                                         const quern_packet *packet) {
    mutex_lock_soon(&port->mutex);
    int status = port->closed ? QUERN_ECLOSED : port_queue_add(&port->queue, task, packet, true);
    members_grant(port);
    leave_polling_if_full(port);
    uv_mutex_unlock(&port->mutex);
    return status;
}

/* As port_queue_add. The port may be gone as soon as that has succeeded. */
static int add(quern_port *port, quern_task *task, const quern_packet *packet) {
    leave_polling_if_full(port);
    int status = port_queue_add(&port->queue, task, packet, false);
    return status == QUERN_EAGAIN ? add_through_gate(port, task, packet) : status;
}

/* A drain waits for the tasks that are counted. A timer's is counted only once it runs, since it
 * must not delay shutdown on a port that nobody serves. */
static bool counts_while_queued(const quern_task *task) {
    return task->run != timer_run;
}

static void move_to_pool(struct scheduler *scheduler, quern_task *task, enum post_kind kind) {
    bool counted = counts_while_queued(task);
    executor_post(scheduler_pool(scheduler), task, kind);
    scheduler_count(scheduler, COUNTER_PORT_TASKS_ENDED, counted);
}

static void post(quern_executor *executor, quern_task *task, enum post_kind kind) {
    struct scheduler *scheduler = executor->scheduler;
    scheduler_count(scheduler, COUNTER_PORT_TASKS_POSTED, counts_while_queued(task));
    if (add(port_of(executor), task, NULL) < 0)
        move_to_pool(scheduler, task, kind);
}

static quern_port *port_of_resource(struct resource *resource) {
    return QUERN_CONTAINER_OF(resource, quern_port, resource);
}

static void on_phase(struct resource *resource, enum phase phase) {
    if (phase == PHASE_CANCELLING)
        quern_port_close(port_of_resource(resource));
}

static bool on_tick(struct resource *resource, uint64_t elapsed_ns) {
    quern_port *port = port_of_resource(resource);
    if (!LOAD_RELAXED(&port->watched))
        return false;
    uv_mutex_lock(&port->mutex);
    bool needed = members_examine(port, elapsed_ns);
    uv_mutex_unlock(&port->mutex);
    return needed;
}

static void free_port(struct resource *resource) {
    quern_port *port = port_of_resource(resource);
    members_forget(port);
    port_queue_close(&port->queue);
    uv_mutex_destroy(&port->mutex);
    memory_release(resource->scheduler->allocator, port);
}

static void retain(quern_executor *executor) {
    resource_retain(&port_of(executor)->resource);
}

static void release(quern_executor *executor) {
    resource_release(&port_of(executor)->resource);
}

int quern_port_create(quern_runtime *runtime, uint32_t concurrency, quern_port **port) {
    static const struct executor_type type = {
        .post = post, .retain = retain, .release = release, .hand_out = hand_out};
    static const struct resource_type resource_type = {
        .on_phase = on_phase, .on_tick = on_tick, .free = free_port};
    int status = port ? runtime_check(runtime) : QUERN_EINVAL;
    if (status < 0)
        return status;
    quern_port *created = memory_zeroed(scheduler_of(runtime)->allocator, sizeof *created);
    status = created ? status_from_uv(uv_mutex_init(&created->mutex)) : QUERN_ENOMEM;
    if (status < 0) {
        memory_release(scheduler_of(runtime)->allocator, created);
        return status;
    }
    created->executor = (quern_executor){&type, scheduler_of(runtime)};
    created->concurrency = concurrency != 0 ? concurrency : system_cpu_count();
    created->queue.config = scheduler_of(runtime)->config;
    list_init(&created->members);
    list_init(&created->waiters);
    resource_add(&created->resource, &resource_type, scheduler_of(runtime));
    if (scheduler_is_cancelling(scheduler_of(runtime)))
        quern_port_close(created);
    *port = created;
    return 0;
}

quern_executor *quern_port_executor(quern_port *port) {
    return port ? &port->executor : NULL;
}

static int check(const quern_port *port) {
    return port ? runtime_check(quern_executor_runtime(&port->executor)) : QUERN_EINVAL;
}

int quern_port_post(quern_port *port, void *key, size_t bytes, void *pointer) {
    int status = check(port);
    return status < 0 ? status : add(port, NULL, &(quern_packet){NULL, key, bytes, pointer});
}

int quern_port_emit(quern_port *port, void *key, size_t bytes, void *pointer) {
    if (port && give_to_waiter(port, (quern_packet){NULL, key, bytes, pointer}))
        return 0;
    return quern_port_post(port, key, bytes, pointer);
}

/* Takes one callback at a time, so that none waits behind a slow one here while other threads are
 * idle; and only as many as were queued at first, so that it ends. */
static int run_queued(quern_port *port, struct port_batch *batch) {
    struct port_batch *outer_batch = current_batch;
    struct scheduler *scheduler = port->executor.scheduler;
    current_batch = batch;
    struct caller caller = callbacks_begin(scheduler);
    uint64_t ran = 0;
    do {
        for (quern_task *task; (task = task_list_pop(&batch->tasks)); ran++) {
            if (!counts_while_queued(task))
                scheduler_count(scheduler, COUNTER_PORT_TASKS_POSTED, 1);
            scheduler_run(scheduler, task);
        }
    } while (batch->allowance != 0 && batch->count < batch->capacity &&
             port_queue_take(&port->queue, batch, false));
    if (ran != 0)
        scheduler_count(scheduler, COUNTER_PORT_TASKS_ENDED, ran);
    current_batch = outer_batch;
    callbacks_end(caller);
    return batch->count;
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

/* With the mutex held. Returns 0 once the member holds a slot, and has taken its first work. */
static int await_work(quern_port *port, struct member *member, struct port_batch *batch,
                      uint64_t timeout_ns) {
    member_set_state(port, member, MEMBER_IDLE);
    member->status.state = THREAD_MOVING;
    int status = why_not_wait(port, member);
    if (status == 0 &&
        (port->slots_held >= port->concurrency || !port_queue_take(&port->queue, batch, false))) {
        worker_prepare_guest(&member->worker, port->executor.scheduler);
        member_set_state(port, member, MEMBER_WAITING);
        members_grant(port);
        uv_mutex_unlock(&port->mutex);
        worker_run_guest(&member->worker, timeout_ns);
        mutex_lock_soon(&port->mutex);
        if (member->state == MEMBER_GRANTED && !port->closed) {
            port_queue_take(&port->queue, batch, true);
        } else {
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
        STORE_RELAXED(&member->returning, true);
        mutex_lock_soon(&port->mutex);
        poll_if_overdue(port, member);
        STORE_RELAXED(&member->returning, false);
        struct port_batch batch = {port, packets, capacity, .allowance = SIZE_MAX};
        status = await_work(port, member, &batch, timeout_ns);
        uv_mutex_unlock(&port->mutex);
        if (status == 0)
            status = run_queued(port, &batch);
    }

    release(&port->executor);
    /* Last, since a shutdown may then free the runtime. */
    scheduler_count(scheduler, COUNTER_PORT_WAITS_ENDED, 1);
    return status;
}

void quern_port_close(quern_port *port) {
    if (check(port) < 0)
        return;
    struct scheduler *scheduler = port->executor.scheduler;
    uv_mutex_lock(&port->mutex);
    port->closed = true;
    struct task_list left = port_queue_close(&port->queue);
    FOR_EACH_IN_LIST(struct member, member, &port->waiters, in_waiters)
        parking_dismiss(&member->worker);
    uv_mutex_unlock(&port->mutex);
    for (quern_task *task; (task = task_list_pop(&left));)
        move_to_pool(scheduler, task, POST_EVENT);
}

void quern_port_destroy(quern_port *port) {
    quern_port_close(port);
    quern_executor_release(quern_port_executor(port));
}
