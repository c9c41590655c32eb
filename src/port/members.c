/* The threads that wait on ports, and the concurrency limit.
 *
 * A thread and its port may end in either order, so one lock for the whole process guards who is a
 * member of what. A thread that keeps to one port takes it only when it is about to block. */
#include "port/port.h"

#include "base/clock.h"
#include "base/process_lock.h"
#include "sched/parking.h"

#include <assert.h>

static struct {
    struct process_lock lock;
    struct link members;
    uint64_t last_id;
} process = {.members = {&process.members, &process.members}};

static THREAD_LOCAL struct member *own_member;

static void lock_membership(void) {
    if (process_lock(&process.lock))
        list_init(&process.members);
}

static bool holds_slot(enum member_state state) {
    return state == MEMBER_GRANTED || state == MEMBER_RUNNING;
}

void member_set_state(quern_port *port, struct member *member, enum member_state state) {
    assert(port->slots_held >= holds_slot(member->state));
    assert(state != MEMBER_GRANTED || member->state == MEMBER_WAITING);
    port->slots_held += (uint32_t)(holds_slot(state) - holds_slot(member->state));
    port->seem_blocked +=
        (uint32_t)((state == MEMBER_SEEMS_BLOCKED) - (member->state == MEMBER_SEEMS_BLOCKED));
    STORE_RELAXED(&port->is_full, port->slots_held >= port->concurrency);
    bool had_waiters = !list_is_empty(&port->waiters);
    if (member->state == MEMBER_WAITING)
        link_remove(&member->in_waiters);
    if (state == MEMBER_WAITING)
        list_prepend(&port->waiters, &member->in_waiters);
    if (had_waiters == list_is_empty(&port->waiters) && !port->closed)
        port_queue_set_gated(&port->queue, !had_waiters);
    member->state = state;
}

static bool has_work_for_a_waiter(quern_port *port, bool promise) {
    return !list_is_empty(&port->waiters) && port_queue_has_spare(&port->queue, promise);
}

void members_grant(quern_port *port) {
    while (port->slots_held < port->concurrency && has_work_for_a_waiter(port, true)) {
        struct member *member = QUERN_CONTAINER_OF(port->waiters.next, struct member, in_waiters);
        member_set_state(port, member, MEMBER_GRANTED);
        parking_dismiss(&member->worker);
    }
    /* Members still leave a closed port once the scheduler has been destroyed. */
    if (!LOAD_RELAXED(&port->watched) && !port->closed &&
        UNLIKELY(port->seem_blocked != 0 ||
                 (port->slots_held >= port->concurrency && has_work_for_a_waiter(port, false)))) {
        STORE_RELAXED(&port->watched, true);
        parking_wake_monitor(port->executor.scheduler);
    }
}

/* A member that seemed blocked and has woken takes its slot back, even beyond the limit. */
bool members_examine(quern_port *port, uint64_t elapsed_ns) {
    FOR_EACH_IN_LIST(struct member, member, &port->members, in_port) {
        if (member->state != MEMBER_RUNNING && member->state != MEMBER_SEEMS_BLOCKED)
            continue;
        thread_examine(&member->status, &member->probe, elapsed_ns);
        /* Read afterwards: a member sets this before it can block on the mutex held here. */
        if (LOAD_RELAXED(&member->returning))
            member->status.state = THREAD_MOVING;
        member_set_state(port, member,
                         member->status.state == THREAD_BLOCKED ? MEMBER_SEEMS_BLOCKED
                                                                : MEMBER_RUNNING);
    }
    members_grant(port);
    STORE_RELAXED(&port->watched, has_work_for_a_waiter(port, false));
    return LOAD_RELAXED(&port->watched);
}

/* With the membership lock held. */
static void leave(struct member *member) {
    quern_port *port = LOAD_RELAXED(&member->port);
    if (!port)
        return;
    uv_mutex_lock(&port->mutex);
    member_set_state(port, member, MEMBER_IDLE);
    link_remove(&member->in_port);
    members_grant(port);
    uv_mutex_unlock(&port->mutex);
    STORE_RELAXED(&member->port, NULL);
}

static void on_thread_exit(void *argument) {
    struct member *member = argument;
    if (member->fork_generation != system_fork_generation)
        return;
    lock_membership();
    leave(member);
    link_remove(&member->in_process);
    process_unlock(&process.lock);
    own_member = NULL;
    system_probe_close(&member->probe);
    uv_cond_destroy(&member->worker.woken);
    memory_release(&memory_default, member);
}

/* The calling thread's record, if it has one. */
static struct member *find_own(void) {
    struct member *member = own_member;
    return member && member->fork_generation == system_fork_generation ? member : NULL;
}

/* It belongs to no runtime, so its memory is the C library's. */
static struct member *make_own(void) {
    struct member *member = find_own();
    if (member || system_watch_forks() < 0)
        return member;
    member = memory_zeroed(&memory_default, sizeof *member);
    if (!member || uv_cond_init(&member->worker.woken) != 0) {
        memory_release(&memory_default, member);
        return NULL;
    }
    member->fork_generation = system_fork_generation;
    system_probe_open(&member->probe);
    lock_membership();
    member->id = ++process.last_id;
    list_append(&process.members, &member->in_process);
    process_unlock(&process.lock);
    own_member = member;
    if (!system_at_thread_exit(on_thread_exit, member))
        on_thread_exit(member);
    return own_member;
}

/* A member outlives a simulation, which must not depend on what came before it. */
static void forget_history(struct member *member) {
    member->waits = member->worker.shard = member->worker.shard_turn = 0;
    member->worker.now_ns = clock_now();
}

struct member *member_join(quern_port *port) {
    struct member *member = make_own();
    if (member && UNLIKELY(LOAD_RELAXED(&member->port) != port)) {
        if (current_simulator)
            forget_history(member);
        lock_membership();
        leave(member);
        uv_mutex_lock(&port->mutex);
        list_append(&port->members, &member->in_port);
        uv_mutex_unlock(&port->mutex);
        STORE_RELAXED(&member->port, port);
        process_unlock(&process.lock);
    }
    return member;
}

void members_forget(quern_port *port) {
    lock_membership();
    FOR_EACH_IN_LIST(struct member, member, &process.members, in_process) {
        if (LOAD_RELAXED(&member->port) == port)
            leave(member);
        quern_port *expected = port;
        atomic_compare_exchange_strong(&member->interrupted, &expected, NULL);
    }
    process_unlock(&process.lock);
}

void quern_port_leave(void) {
    struct member *member = find_own();
    if (member) {
        lock_membership();
        leave(member);
        process_unlock(&process.lock);
    }
}

static void set_blocked(struct member *member, bool blocked) {
    if (!LOAD_RELAXED(&member->port))
        return;
    lock_membership();
    quern_port *port = LOAD_RELAXED(&member->port);
    if (port) {
        uv_mutex_lock(&port->mutex);
        if (member->state != MEMBER_IDLE)
            member_set_state(port, member, blocked ? MEMBER_BLOCKED : MEMBER_RUNNING);
        member->status.state = THREAD_MOVING;
        members_grant(port);
        uv_mutex_unlock(&port->mutex);
    }
    process_unlock(&process.lock);
}

void quern_port_block_begin(void) {
    struct member *member = find_own();
    if (member && member->blocking_depth++ == 0)
        set_blocked(member, true);
}

void quern_port_block_end(void) {
    struct member *member = find_own();
    if (member && member->blocking_depth != 0 && --member->blocking_depth == 0)
        set_blocked(member, false);
}

uint64_t quern_port_thread(void) {
    struct member *member = make_own();
    return member ? member->id : 0;
}

int quern_port_interrupt(quern_port *port, uint64_t thread) {
    int status = port ? runtime_check(quern_executor_runtime(&port->executor)) : QUERN_EINVAL;
    if (status < 0)
        return status;
    status = QUERN_ESRCH;
    lock_membership();
    FOR_EACH_IN_LIST(struct member, member, &process.members, in_process) {
        if (member->id != thread)
            continue;
        status = 0;
        uv_mutex_lock(&port->mutex);
        atomic_store(&member->interrupted, port);
        if (LOAD_RELAXED(&member->port) == port && member->state == MEMBER_WAITING)
            parking_dismiss(&member->worker);
        uv_mutex_unlock(&port->mutex);
    }
    process_unlock(&process.lock);
    return status;
}
