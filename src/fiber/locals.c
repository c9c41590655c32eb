#include "fiber/locals.h"

/* An address above the stack wraps round, and so counts as deeper than any in it. */
static bool is_deeper(const struct local_ops *locals, const quern_op *op, const void *frame) {
    return locals->stack_top - (uintptr_t)op > locals->stack_top - (uintptr_t)frame;
}

void local_ops_add(struct local_ops *locals, quern_op *op, const void *frame) {
    if (!is_deeper(locals, op, frame) && locals->count < COUNT_OF(locals->entries))
        locals->entries[locals->count++] = (struct local_op){op, op_name(op_state(op))};
}

void local_ops_remove(struct local_ops *locals, const quern_op *op) {
    for (unsigned i = locals->count; i-- > 0;)
        if (locals->entries[i].op == op)
            locals->entries[i] = locals->entries[--locals->count];
}

void local_ops_check(struct local_ops *locals, const quern_executor *mailbox, const void *frame) {
    for (unsigned i = locals->count; i-- > 0;) {
        struct local_op entry = locals->entries[i];
        if (is_deeper(locals, entry.op, frame) || op_state(entry.op)->executor != mailbox) {
            local_ops_remove(locals, entry.op);
            misuse_report(QUERN_EINFLIGHT,
                          "'%s' was never awaited, and its quern_op has gone out of scope or been "
                          "overwritten",
                          entry.name);
        }
    }
}
