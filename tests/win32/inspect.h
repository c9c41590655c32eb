/* The backend's private state, whose headers cannot be included beside the harness's. */
#ifndef QUERN_TESTS_INSPECT_H
#define QUERN_TESTS_INSPECT_H

#include <quern/handle.h>

/* What listen() is given for @p backlog. */
int inspect_backlog_argument(uint32_t backlog);
/* How many clients have been connected by the pending calls of @p listener, and are not accepted.
 */
size_t inspect_waiting_clients(quern_handle *listener);
/* The handle of Winsock's driver that @p socket is polled through. */
void *inspect_driver(quern_handle *socket);

#endif
