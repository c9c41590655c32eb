/* The table of commands. */
#ifndef KV_COMMANDS_H
#define KV_COMMANDS_H

#include "client.h"

/* Runs the client's request, which is complete and not empty. It never awaits. Returns false, and
 * does nothing, if the earlier replies must be sent first. */
bool command_run(struct client *client);

#endif
