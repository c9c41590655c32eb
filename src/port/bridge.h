/* A runtime's libuv bridges, which quern/uv.h declares. */
#ifndef PORT_BRIDGE_H
#define PORT_BRIDGE_H

#include "sched/scheduler.h"

/* Whether the calling thread runs the loop of an open one. */
bool bridges_need_this_thread(struct scheduler *scheduler);

#endif
