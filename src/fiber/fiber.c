/* Spawning and joining fibers, and their scopes. */
#include "fiber/fiber.h"

static void free_fibers(struct resource *resource) {
    struct fibers *fibers = QUERN_CONTAINER_OF(resource, struct fibers, resource);
    stack_pool_destroy(&fibers->stacks);
    slab_destroy(&fibers->records);
    memory_release(resource->scheduler->allocator, fibers);
}

/* A program that is linked statically and spawns no fiber holds none of this folder. */
static struct fibers *find_fibers(struct scheduler *scheduler) {
    static const struct resource_type type = {.free = free_fibers};
    /* Pairs with the exchange below. */
    struct fibers *fibers = LOAD_ACQUIRE(&scheduler->operations->fibers);
    struct fibers *created = fibers ? NULL : memory_zeroed(scheduler->allocator, sizeof *created);
    if (LIKELY(!created))
        return fibers;
    created->step = fiber_step;
    slab_init(&created->records, scheduler->allocator,
              sizeof(quern_fiber) + QUERN_CHECKS * sizeof(struct local_ops), 0);
    const struct slab *scopes = &scheduler->operations->scopes; /* A fiber begins with one. */
    slab_manage(&created->records, &scopes->layout, scopes->on_surplus, scopes->context);
    stack_pool_init(&created->stacks, scheduler);
    resource_add(&created->resource, &type, scheduler);
    if (atomic_compare_exchange_strong(&scheduler->operations->fibers, &fibers, created))
        return created;
    resource_release(&created->resource);
    return fibers;
}

/* Frees a fiber that has ended, and returns the status of its join. */
static int collect(quern_fiber *fiber, quern_op *join) {
    int status = fiber->scope.failure;
    if (join && status == 0)
        join->bytes = (size_t)fiber->result;
    slab_give(&fibers_of(fiber)->records, fiber);
    return status;
}

/* The slot is marked first, or a late cancel would lock whichever fiber has the record by then. */
static void finish_join(quern_fiber *fiber, quern_op *join) {
    struct cancel_slot *slot = op_state(join)->slot;
    if (slot && !slot->is_scope) {
        spin_lock(&slot->lock);
        slot->completed = true;
        spin_unlock(&slot->lock);
    }
    op_post(join, collect(fiber, join));
}

static void on_end(quern_scope *scope) {
    quern_fiber *fiber = QUERN_CONTAINER_OF(scope, quern_fiber, scope);
    stack_give(&fibers_of(fiber)->stacks, fiber->stack);
    quern_executor_release(fiber->executor);
    spin_lock(&scope->slot.lock);
    quern_op *join = scope->waiter;
    bool is_unwatched = scope->is_unwatched;
    scope->waiter = NULL;
    fiber->has_ended = true;
    spin_unlock(&scope->slot.lock);
    if (join)
        finish_join(fiber, join);
    else if (is_unwatched)
        collect(fiber, NULL);
}

int quern_fiber_spawn(quern_executor *executor, quern_scope *scope, quern_fiber_fn *run,
                      void *argument, quern_fiber **fiber) {
    quern_fiber *caller = current_fiber;
    if (caller && !executor)
        executor = caller->executor;
    if (scope == QUERN_NO_SCOPE)
        scope = NULL;
    else if (caller && !scope && executor->scheduler == caller->executor->scheduler)
        scope = caller->current_scope;
    if (!executor || !run || (scope && scope->slot.scheduler != executor->scheduler))
        return QUERN_EINVAL;
    struct scheduler *scheduler = executor->scheduler;
    if (scheduler_is_forked(scheduler))
        return QUERN_EFORKED;
    struct fibers *fibers = find_fibers(scheduler);
    quern_fiber *created = fibers ? slab_take(&fibers->records) : NULL;
    if (!created)
        return QUERN_ENOMEM;
    int status = stack_reserve(&fibers->stacks);
    if (status < 0) {
        slab_give(&fibers->records, created);
        return status;
    }

    quern_executor_retain(executor);
    scope_begin_setup(&created->scope, scheduler, scope, false, QUERN_FOREVER);
    memset(&created->step, 0, sizeof *created - offsetof(quern_fiber, step));
    created->step.run = fiber_step;
    created->mailbox.executor = (quern_executor){&fiber_mailbox_type, scheduler};
    created->executor = executor;
    created->run = run;
    created->argument = argument;
    created->current_scope = &created->scope;
    created->scope.on_end = on_end;
    created->scope.holds = 1;
    created->scope.mailbox = &created->mailbox.executor;
    created->scope.is_fiber = true;
    created->scope.is_unwatched = !fiber;
    scope_end_setup(&created->scope);
    if (fiber)
        *fiber = created;
    executor_post(executor, &created->step, POST_SPAWNED);
    return 0;
}

static bool is_inside(const struct cancel_slot *slot, const quern_fiber *fiber) {
    while (slot && slot != &fiber->scope.slot && slot != fiber->scope.slot.parent)
        slot = slot->is_scope ? slot->parent : NULL;
    return slot == &fiber->scope.slot;
}

static bool has_ended(quern_fiber *fiber) {
    spin_lock(&fiber->scope.slot.lock);
    assert(!fiber->scope.waiter && !fiber->scope.is_unwatched);
    bool ended = fiber->has_ended;
    spin_unlock(&fiber->scope.slot.lock);
    return ended;
}

/* Goes on with a prepared operation. */
static int start_join(quern_op *op, quern_fiber *fiber) {
    struct op_state *state = op_state(op);
    if (has_ended(fiber))
        return op_finish_early(op, collect(fiber, op));
    op_hold_executor(op);
    state->data = &fiber->scope;
    /* Without memory for that, the join only waits. */
    bool is_armed = op_arm(op, cancel_slot_cancel_join) == 0 && state->slot;

    spin_lock(&fiber->scope.slot.lock);
    bool ended = fiber->has_ended;
    int reason = is_armed ? LOAD_RELAXED(&state->slot->reason) : 0;
    fiber->scope.waiter = ended ? NULL : op;
    if (!ended && reason < 0)
        cancel_slot_cancel_locked(&fiber->scope.slot, reason);
    spin_unlock(&fiber->scope.slot.lock);
    if (ended)
        finish_join(fiber, op);
    return 0;
}

int quern_fiber_join(quern_op *op, quern_fiber *fiber, quern_executor *executor,
                     quern_op_fn *done) {
    if (!op || !fiber || !executor || executor->scheduler != fiber->scope.slot.scheduler)
        return QUERN_EINVAL;
    struct op_state *state = op_state(op);
    if (!LOAD_ACQUIRE(&state->in_flight) && is_inside(state->parent, fiber))
        return QUERN_EDEADLK;
    int status = op_prepare(op, OP_JOIN, executor, done);
    return status < 0 ? status : start_join(op, fiber);
}

int quern_fiber_run(quern_op *op, quern_executor *executor, quern_fiber_fn *run, void *argument,
                    quern_op_fn *done) {
    int status = run ? op_prepare(op, OP_JOIN, executor, done) : QUERN_EINVAL;
    if (status < 0)
        return status;
    struct cancel_slot *parent = op_state(op)->parent;
    quern_scope *scope = parent && parent->is_scope ? scope_of(parent) : QUERN_NO_SCOPE;
    quern_fiber *fiber = NULL;
    status = op_why_not_start(op);
    if (status == 0)
        status = quern_fiber_spawn(executor, scope, run, argument, &fiber);
    return fiber ? start_join(op, fiber) : op_finish_early(op, status);
}

quern_scope *quern_fiber_scope(quern_fiber *fiber) {
    return fiber ? &fiber->scope : NULL;
}

quern_executor *quern_current_executor(void) {
    return current_fiber ? current_fiber->executor : NULL;
}

quern_scope *quern_current_scope(void) {
    return current_fiber ? current_fiber->current_scope : NULL;
}

void quern_fiber_set_name(const char *name) {
    quern_fiber *fiber = current_fiber;
    if (fiber) {
        spin_lock(&fiber->scope.slot.lock);
        size_t length = name ? strnlen(name, sizeof fiber->name - 1) : 0;
        fiber->name[length] = '\0';
        fiber->scope.slot.name = length != 0 ? memcpy(fiber->name, name, length) : NULL;
        spin_unlock(&fiber->scope.slot.lock);
    }
}

int quern_scope_enter(const quern_scope_config *config) {
    quern_fiber *fiber = current_fiber;
    if (!fiber)
        return QUERN_EINVAL;
    return quern_scope_create(quern_executor_runtime(fiber->executor), fiber->current_scope, config,
                              &fiber->current_scope);
}

int quern_scope_leave(void) {
    quern_fiber *fiber = current_fiber;
    if (!fiber || fiber->current_scope == &fiber->scope)
        return QUERN_EINVAL;
    quern_scope *scope = fiber->current_scope;
    fiber->current_scope = scope_parent(scope);
    quern_op op = {0};
    return QUERN_AWAIT(quern_scope_close, &op, scope, fiber->executor);
}
