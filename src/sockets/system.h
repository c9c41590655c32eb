/* What BSD sockets and Winsock do differently. Each family of systems implements it. */
#ifndef SOCKETS_SYSTEM_H
#define SOCKETS_SYSTEM_H

#include "stream/backend.h"

#include <uv.h>

/* Why the calling thread's last socket call failed. */
int socket_last_status(void);

/* Before binding: a listener can have its port again at once after a restart, and shares it with
 * no other socket unless the plan says so. */
int socket_claim_address(uv_os_sock_t socket, const struct socket_plan *plan);

/* What to give listen() so that `backlog` connections may wait; 0 stands for the system's most. */
int socket_backlog_argument(uint32_t backlog);

/* Sets or reads the silence before keep-alive probes. */
int socket_access_keep_idle(const struct endpoint *endpoint, bool set, uint64_t *seconds);

/* Sets or reads QUERN_OPTION_UNSENT_LIMIT. */
int socket_access_unsent_limit(uv_os_sock_t socket, bool set, uint64_t *bytes);

/* Sets or reads QUERN_OPTION_DONT_FRAGMENT for one version of IP. */
int socket_access_dont_fragment(uv_os_sock_t socket, quern_family family, bool set, uint64_t *on);

/* Sets or reads an IPv4 multicast option, which is a byte on some systems and a word on others. */
int socket_access_byte(uv_os_sock_t socket, int name, bool set, uint64_t *value);

#endif
