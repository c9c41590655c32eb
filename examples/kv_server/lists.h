/* RPUSH and BLPOP.
 *
 * A push gives nothing away: it wakes the client that has waited longest, which pops for itself and
 * wakes the next. So one that has left takes no element with it. */
#ifndef KV_LISTS_H
#define KV_LISTS_H

#include "client.h"

void lists_push(struct client *client);

/* It either replies, or blocks the client. */
void lists_pop(struct client *client);

static inline bool lists_block(const struct client *client) {
    return client->awaited_lists.all.first != NULL;
}

/* For a client that is blocked: waits, and sends the reply. Returns a status. */
int lists_wait(struct client *client);

/* Unblocks the client, if it is blocked. */
void lists_leave(struct client *client);

#endif
