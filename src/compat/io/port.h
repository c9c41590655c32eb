/* Completion ports, over Quern's. */
#ifndef COMPAT_PORT_H
#define COMPAT_PORT_H

#include "compat/handle.h"

struct port {
    struct object object;
    quern_port *native;
    quern_executor *executor;
    /* If not NULL, it is given the completions, and there is no native port. */
    void (*deliver)(struct port *port, const OVERLAPPED_ENTRY *entry);
};

/* From a task on the port's executor: hands `entry` to the wait that is running it. */
void compat_port_deliver(struct port *port, const OVERLAPPED_ENTRY *entry);

#endif
