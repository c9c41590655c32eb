/* The OS's resolver. Each OS folder implements it. The calls block, and return a status. */
#ifndef NET_RESOLVER_H
#define NET_RESOLVER_H

#include "net/address.h"

#include <quern/resolve.h>
#include <quern/status.h>

/* `host` is ASCII. On success, the caller frees `*entries` with resolver_free(). */
int resolver_find_addresses(const char *host, const struct addrinfo *hints,
                            struct addrinfo **entries);
void resolver_free(struct addrinfo *entries);

/* Stores the name as UTF-8. */
int resolver_find_name(const quern_address *address, char name[QUERN_HOST_NAME_SIZE]);

#endif
