/* Scopes.
 *
 * A scope is a cancel slot whose children are its members. A member whose callback is running has
 * left that list, and holds the scope instead. A scope ends once it is closing and has neither
 * children nor holds. It then leaves its parent, which may end in turn.
 *
 * A fiber's own scope is closing from the start, and the fiber holds it until it has returned. */
#ifndef OP_SCOPE_H
#define OP_SCOPE_H

#include "op/cancel_slot.h"

struct quern_scope {
    struct cancel_slot slot;

    /* Guarded by the slot's lock. */
    /* Set once it is closing. It is called with no lock held, and frees the scope. */
    void (*on_end)(quern_scope *scope);
    quern_op *waiter; /* Its close, or its fiber's join. */
    uint32_t holds;
    int failure; /* The first error of a member that nobody else is told of. */
    bool cancel_on_failure;
    bool is_fiber;
    bool is_unwatched; /* Nobody will close or join it, so its failure goes to its parent. */
    bool
        is_cancelled_by_join; /* A walk that cancels it goes back to `waiter`, not to its parent. */

    /* A fiber's scope keeps one slot listed between its awaits, which spares each of them four
     * locks. Only the fiber touches `spare`, for operations that complete on `mailbox`. */
    const quern_executor *mailbox; /* Fixed. NULL in other scopes. */
    struct cancel_slot *spare;
};

static inline quern_scope *scope_of(struct cancel_slot *slot) {
    assert(!slot || slot->is_scope);
    return (quern_scope *)slot;
}

static inline quern_scope *scope_parent(const quern_scope *scope) {
    return scope_of(scope->slot.parent);
}

/* Readies a scope with the defaults and leaves it locked, with its parent. The caller fills in the
 * rest, and calls scope_end_setup. */
void scope_begin_setup(quern_scope *scope, struct scheduler *scheduler, quern_scope *parent,
                       bool is_shielded, uint64_t deadline_ns);
void scope_end_setup(quern_scope *scope);

/* Fails for the scope of a fiber that has ended. */
bool scope_try_hold(quern_scope *scope);
void scope_release(quern_scope *scope);

/* Unlocks it, and ends it if it is closing and empty. */
void scope_unlock(quern_scope *scope);

/* Closes it with nobody waiting. */
void scope_abandon(quern_scope *scope);

#endif
