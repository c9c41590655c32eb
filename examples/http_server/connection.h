/* One client's connection. */
#ifndef HTTP_SERVER_CONNECTION_H
#define HTTP_SERVER_CONNECTION_H

#include <quern.h>

struct site {
    const char *root;
    uint64_t idle_ns;
    uint64_t header_ns;
};

/* Serves `socket`, and closes it in the end. False, with nothing started, if memory is short. */
bool connection_start(const struct site *site, quern_handle *socket);

#endif
