/* A client's fiber: receive requests, run them, send the replies. */
#ifndef KV_SESSION_H
#define KV_SESSION_H

#include <quern.h>

/* A quern_client_fn, whose context is the `struct server`. */
int session_run(quern_handle *stream, void *server);

#endif
