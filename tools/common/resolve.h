/* Turning a host's name into addresses. */
#ifndef TOOLS_COMMON_RESOLVE_H
#define TOOLS_COMMON_RESOLVE_H

#include <quern/net.h>

enum {
    ADDRESSES_MOST = 8
};

/** At least one address, those of IPv4 first. */
struct addresses {
    quern_address list[ADDRESSES_MOST];
    size_t count;
};

/** Reads or looks up @p host, which blocks. NULL means 127.0.0.1.
 *  @return NULL, or a static description of what went wrong. */
const char *resolve(const char *host, uint16_t port, struct addresses *found);

#endif
