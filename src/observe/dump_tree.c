/* The dump's tree of scopes, fibers and operations: a copy of the tree of cancel slots.
 *
 * Each slot is copied under its own lock, and the copies are linked afterwards. One whose parent
 * has gone meanwhile is shown as a root. */
#include "fiber/fiber.h"
#include "observe/describe.h"
#include "observe/dump.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    DEEPEST_INDENT = 32
};

struct node {
    uintptr_t slot, parent_slot;
    struct node *parent, *first_child, *next_sibling;
    const char *kind;
    const char *state;   /* Or NULL. */
    const char *subject; /* What kind of thing an operation is on, or NULL. */
    uintptr_t subject_at;
    any_fn *code; /* A fiber's function, or an operation's callback. */
    uint64_t started_ns;
    uint64_t deadline_ns;
    int reason;
    bool is_scope;
    char name[DUMP_NAME_BYTES];
};

struct nodes {
    const quern_allocator *allocator;
    struct node *all;
    size_t count, room;
    bool lacks_memory;
};

static bool make_room(struct nodes *nodes) {
    if (nodes->count < nodes->room || nodes->lacks_memory)
        return !nodes->lacks_memory;
    size_t room = LARGER(2 * nodes->room, 64);
    struct node *all = room < SIZE_MAX / sizeof *all
                           ? memory_allocate(nodes->allocator, room * sizeof *all)
                           : NULL;
    nodes->lacks_memory = !all;
    if (!all)
        return false;
    if (nodes->all)
        memcpy(all, nodes->all, nodes->count * sizeof *all);
    memory_release(nodes->allocator, nodes->all);
    nodes->all = all;
    nodes->room = room;
    return true;
}

static void copy_op(struct node *node, const struct cancel_slot *slot) {
    const struct op_state *state = op_state(slot->op);
    node->kind = slot->kind == OP_CUSTOM ? "operation" : op_kind_name((enum op_kind)slot->kind);
    node->code = op_is_awaited(state) ? NULL : (any_fn *)state->done;
    node->subject = slot->kind == OP_JOIN ? "of fiber" : slot->handle ? "on handle" : NULL;
    node->subject_at = slot->kind == OP_JOIN ? (uintptr_t)state->data : (uintptr_t)slot->handle;
}

static void copy_scope(struct node *node, quern_scope *scope) {
    node->kind = scope->is_fiber ? "fiber" : "scope";
    if (!scope->is_fiber) {
        node->state = scope->on_end ? "closing" : NULL;
        return;
    }
    quern_fiber *fiber = QUERN_CONTAINER_OF(scope, quern_fiber, scope);
    bool waits = LOAD_RELAXED(&fiber->mailbox.posted) == mailbox_asleep_mark(&fiber->mailbox);
    node->state = scope->holds == 0 ? "returned" : waits ? "waiting" : "runnable";
    node->code = (any_fn *)fiber->run;
}

static void copy_slot(void *object, void *context) {
    struct cancel_slot *slot = object;
    struct nodes *nodes = context;
    if (!make_room(nodes))
        return;
    spin_lock(&slot->lock);
    if ((slot->op || slot->is_scope) && !slot->completed) {
        struct node *node = &nodes->all[nodes->count++];
        *node = (struct node){.slot = (uintptr_t)slot,
                              .parent_slot = (uintptr_t)slot->parent,
                              .started_ns = slot->started_ns,
                              .deadline_ns = slot->shard ? slot->deadline_ns : QUERN_FOREVER,
                              .reason = LOAD_RELAXED(&slot->reason),
                              .is_scope = slot->is_scope};
        if (slot->name)
            memcpy(node->name, slot->name, strnlen(slot->name, sizeof node->name - 1));
        if (slot->is_scope)
            copy_scope(node, scope_of(slot));
        else
            copy_op(node, slot);
    }
    spin_unlock(&slot->lock);
}

static int compare_slots(const void *left, const void *right) {
    uintptr_t a = ((const struct node *)left)->slot, b = ((const struct node *)right)->slot;
    return (a > b) - (a < b);
}

/* Returns the first root. */
static struct node *link_nodes(struct nodes *nodes) {
    struct node *roots = NULL;
    qsort(nodes->all, nodes->count, sizeof *nodes->all, compare_slots);
    for (size_t i = nodes->count; i-- > 0;) {
        struct node *node = &nodes->all[i], key = {.slot = node->parent_slot};
        node->parent = bsearch(&key, nodes->all, nodes->count, sizeof key, compare_slots);
        struct node **siblings = node->parent ? &node->parent->first_child : &roots;
        node->next_sibling = *siblings;
        *siblings = node;
    }
    return roots;
}

static void add_node(struct dump *dump, const struct node *node, size_t depth) {
    struct text *text = &dump->text;
    text_add(text, "%*s%s", 2 * (int)SMALLER(depth, DEEPEST_INDENT), "", node->kind);
    if (node->is_scope)
        text_add(text, " 0x%" PRIxPTR, node->slot);
    if (node->subject)
        text_add(text, " %s 0x%" PRIxPTR, node->subject, node->subject_at);
    dump_add_name_and_age(dump, node->name, node->started_ns);
    if (node->state)
        text_add(text, ", %s", node->state);
    if (node->reason < 0) {
        text_add(text, ", %s", node->reason == QUERN_ETIMEDOUT ? "timed out" : "cancelled");
    } else if (node->deadline_ns != QUERN_FOREVER) {
        text_add(text, ", due in ");
        dump_add_seconds(dump, node->deadline_ns - SMALLER(dump->now_ns, node->deadline_ns));
    }
    if (node->code) {
        text_add(text, ", code ");
        describe_code(text, node->code);
    }
    text_add(text, "\n");
}

static void add_nodes(struct dump *dump, const struct node *node) {
    for (size_t depth = 0; node;) {
        add_node(dump, node, depth);
        if (node->first_child) {
            node = node->first_child;
            depth++;
            continue;
        }
        for (; node->parent && !node->next_sibling; node = node->parent)
            depth--;
        node = node->next_sibling;
    }
}

bool dump_add_tree(struct dump *dump) {
    struct operations *operations = dump->io->scheduler.operations;
    struct fibers *fibers = LOAD_ACQUIRE(&operations->fibers); /* Pairs with the first spawn. */
    struct nodes nodes = {.allocator = dump->io->scheduler.allocator};
    slab_visit(&operations->scopes, copy_slot, &nodes);
    slab_visit(&operations->cancel_slots, copy_slot, &nodes);
    if (fibers)
        slab_visit(&fibers->records, copy_slot, &nodes);
    if (nodes.count != 0 && !nodes.lacks_memory)
        add_nodes(dump, link_nodes(&nodes));
    memory_release(nodes.allocator, nodes.all);
    return !nodes.lacks_memory;
}
